"""The shipped lessons, and the command that proves them."""

import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from exactattn.proofs import NAMES, antisymmetry, continuation, model, noise, two_tokens
from typer.testing import CliRunner

import exactattn
from exactattn.cli import app
from exactattn.course.catalogue import lessons
from exactattn.prover import solver
from exactattn.prover.checking import Checker
from exactattn.prover.lesson import Step, deduction, identity
from exactattn.prover.terms import both, eq, negation, reals, symbols_of
from exactattn.prover.values import Values
from tests import reference

(SPARE,) = reals("spare")
each_lesson = pytest.mark.parametrize("lesson", lessons(), ids=NAMES)


def test_every_lesson_file_is_listed():
    files = {path.stem for path in Path(model.__file__).parent.glob("*.py")}
    assert files - {"__init__", "model", "learner"} == {name.replace("-", "_") for name in NAMES}
    assert tuple(lesson.name for lesson in lessons()) == NAMES


@each_lesson
def test_the_false_variant_cannot_pass_as_a_step(lesson):
    variant = lesson.false_variant
    for kind in (identity, deduction):
        step = kind("", variant.claim, *variant.given, numbers=variant.numbers)
        assert Checker().check(step).status == "refuted"
        # With numbers missing, it is the solvers that must refuse it.
        assert not Checker().check(replace(step, claim=both(step.claim, eq(SPARE, SPARE))))


@each_lesson
def test_the_opposite_of_the_conclusion_is_refuted(lesson):
    for step in lesson.conclusion:
        if isinstance(step, Step):
            assert (
                Checker().check(replace(step, claim=both(negation(step.claim), eq(SPARE, SPARE)))).status
                == "refuted"
            )


@each_lesson
def test_no_step_fails_at_random_numbers(lesson):
    """Explicit matrices and the true exp, against the translations for sympy and z3."""
    rng = random.Random(1)

    def draw(shape):
        return [draw(shape[1:]) for _ in range(1 if shape[0] == 1 else 2)] if shape else rng.randint(-2, 3)

    tried = []
    for step in (s for s in [*lesson.steps, lesson.solution] if isinstance(s, Step)):
        for start in (step.numbers, {}):
            values = Values({s: draw(s.shape) for s in symbols_of(step.claim, *step.given)} | start)
            if all(map(values.holds, step.given)):
                tried.append(values.holds(step.claim))
    assert True in tried and False not in tried  # an exact tie may be too close to call


def test_the_definitions_are_the_model():
    data = {"W": [["1/2", -1], [2, "1/3"]], "v": [3, "-1/2"]}
    network = {"W": data["W"], "A": [[1, -2, 0], [1, 1, -1]], "w": [2, -1, 3]}
    X = [[1, 2], ["-1/2", 1], ["-1/2", 1]]
    values = Values(
        {model.W: data["W"], model.v: data["v"], model.X: X, model.e_N: [0, 0, 1], continuation.n: 2}
        | {model.a: ["3/2", 1], model.b: X[1], antisymmetry.A: network["A"], antisymmetry.w: network["w"]}
    )
    for formula, truth in [
        (model.f(model.a + model.b, model.b, model.b), data),
        (model.head(model.X, model.W, model.v), data),
        (continuation.copies(model.a, model.b), data),
        (antisymmetry.transformer(model.X), network),
    ]:
        assert float(values.value(formula)) == pytest.approx(float(reference.output(truth, X)), rel=1e-13)


def test_the_noise_bound_is_within_a_factor_of_four_of_the_worst_case():
    numbers = {model.W: [[0, 1], [0, 0]], model.v: [1, 0], noise.B: 1, noise.tau: "1/100"}
    numbers |= {noise.eta: "1/100", noise.delta_i: "-1/100", noise.delta_j: "-1/100"}
    smaller = abs(noise.estimate - model.W_ij) <= 13 * noise.B**2 * noise.tau / noise.mu
    step = replace(noise.entry, numbers=noise.NUMBERS | numbers)
    assert Checker().check(step)
    assert Checker().check(replace(step, claim=smaller)).status == "refuted"


@pytest.mark.slow
def test_prove_runs_the_listed_lessons(monkeypatch, tmp_path):
    """That all of them are proved is tested with the book, so as to check them only once."""
    monkeypatch.setattr("exactattn.proofs.NAMES", NAMES[:3])
    done = CliRunner().invoke(app, ["prove", "--json", "--smtlib", str(tmp_path / "queries")])
    assert done.exit_code == 0
    found = [(x["name"], x["status"]) for x in json.loads(done.stdout)["lessons"]]
    assert found == [(name, "proved") for name in NAMES[:3]]
    saved = (tmp_path / "queries" / "logit-0001.smt2").read_text(encoding="utf-8")
    assert "(check-sat)" in saved and "z3 answered: unsat" in saved


@pytest.mark.slow
def test_an_unknown_lesson_exits_with_the_names(cli):
    assert ", ".join(NAMES) in cli("prove", "logits", code=2).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dim": 0}, "from 1 to 12"),
        ({"dim": 13}, "from 1 to 12"),
        ({"dim": 2.0}, "whole number"),
        ({"lesson": "learner"}, "choose from"),
        ({"lesson": "../model"}, "choose from"),
        ({"lesson": 3}, "choose from"),
        ({"smtlib": 3}, "folder"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(exactattn.InputError, match=words):
        exactattn.prove(**options)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["prove", "explain"])
def test_exit_codes(monkeypatch, command):
    def run():
        done = CliRunner().invoke(app, [command, "two-tokens"])
        return done.exit_code, done.output

    with monkeypatch.context() as patch:
        patch.setattr(solver, "EFFORT", (("qfnra-nlsat", 1),))
        code, output = run()
        assert code == 3 and "undecided" in output
    wrong = identity("", two_tokens.LESSON.false_variant.claim)
    monkeypatch.setattr(two_tokens, "LESSON", replace(two_tokens.LESSON, body=[wrong], conclusion=[wrong]))
    code, output = run()
    assert code == 1 and "refuted: false at" in output


_CVC5 = """
import sys, cvc5
for path in sys.argv[1:]:
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("rlimit-per", "100000")
    parser = cvc5.InputParser(solver)
    parser.setFileInput(cvc5.InputLanguage.SMT_LIB_2_6, path)
    while not (command := parser.nextCommand()).isNull():
        print(command.invoke(solver, parser.getSymbolManager()), end="", flush=True)
"""


@pytest.mark.cvc5
def test_cvc5_agrees_with_z3(tmp_path):
    assert exactattn.prove(smtlib=tmp_path) and exactattn.prove(dim=3, smtlib=tmp_path)
    paths = sorted(p for p in tmp_path.iterdir() if "z3 answered: unsat" in p.read_text(encoding="utf-8"))
    # cvc5 can overrun its own limits, so it gets a process that can be killed.
    done = subprocess.run([sys.executable, "-c", _CVC5, *paths], capture_output=True, text=True, timeout=600)
    answers = [line.split()[0] for line in done.stdout.splitlines()]
    assert len(answers) == len(paths), done.stderr
    assert set(answers) <= {"unsat", "unknown"}
    assert answers.count("unsat") >= 0.9 * len(paths)
