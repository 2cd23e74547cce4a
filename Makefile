PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# Containers often set this, and then each of the many commands that the tests start compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-lowest lint coq bench

# One stamp for each set of extras, so that every target creates what it needs and no more.
$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

# eslint and axe, which check the book.
node_modules: package-lock.json
	npm ci --silent
	touch $@

demo: $(VENV)/has-core
	mkdir -p build
	$(BIN)/exactattn certify examples/head.json -o build/certificate.json
	$(PYTHON) -S -m exactattn.checker build/certificate.json

test: $(VENV)/has-test
	$(BIN)/python -m pytest -q -n 2

# What `test` leaves out: it needs coqc, pdflatex, chromium, npm, torch, transformers and Hugging Face.
test-all: $(VENV)/has-all $(VENV)/has-torch node_modules
	$(BIN)/python -m pytest -q -n 2 -m "coq or torch or hub or cvc5 or notebooks or browser or docs or latex or slow"

# Two cases of each test of `test`, on the lowest versions that pyproject.toml allows. The checker uses no library.
test-lowest: | $(BIN)/python
	$(BIN)/python -m pip install -q uv
	$(BIN)/python -m uv venv -q --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/python -m uv pip install -q --python $(VENV)/lowest --resolution lowest-direct -e ".[test]"
	$(VENV)/lowest/bin/python -m pytest -q -n 2 --few-cases --ignore tests/checker

lint: $(VENV)/has-all node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy exactattn proofs
	$(BIN)/lint-imports
	npx eslint exactattn/course/scripts

# The theory, and then Certified/, whose soundness theorems are compiled and audited by using them.
coq: $(VENV)/has-core
	bash proofs/coq/check.sh
	$(BIN)/exactattn check tests/samples/certificate-1-exact.json --coq
	$(BIN)/exactattn check tests/samples/certificate-1-witness.json --coq
	$(BIN)/exactattn check tests/samples/certificate-3-family-rank.json --coq
	$(BIN)/exactattn check tests/samples/certificate-3-family-witness.json --coq
	$(BIN)/exactattn check tests/samples/certificate-3-family-exact.json --coq

bench: $(VENV)/has-all $(VENV)/has-torch
	$(BIN)/python -m benchmarks
