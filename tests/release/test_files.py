"""Model files and certificates that a release wrote open whole."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

import exactattn as ea

SAMPLES = Path(__file__).parent.parent / "samples"
RECOVERIES = ("exact", "enclosed", "cross")
PAIRS = ("equal", "different", "transformers", "witness", "witness-length-2")


@pytest.mark.parametrize("name", ["model-1.json", "model-1.npz"])
def test_a_model_file_keeps_every_part(name):
    model = ea.load(SAMPLES / name)
    first, second = model.heads
    assert first.W.tolist() == [[Fraction(1, 3), -1], [Fraction(2, 3), -2]]
    assert first.v.tolist() == [[1, 0], [Fraction(1, 2), 2]]
    assert (first.u.tolist(), str(first.scale)) == ([0, 1], "1/sqrt(2)")
    assert (second.W.tolist(), second.v.tolist()) == ([[0, 0], [2, 0]], [[0, 3], [1, 1]])
    assert (second.u.tolist(), str(second.scale)) == ([0, 0], "1")
    assert model.c.tolist() == [1, Fraction(-1, 7)]


@pytest.mark.parametrize("name", RECOVERIES + PAIRS)
def test_a_certificate_is_accepted(name):
    assert ea.check(SAMPLES / f"certificate-1-{name}.json")


@pytest.mark.parametrize("name", RECOVERIES)
def test_a_certificate_is_read_to_its_last_answer(name):
    data = json.loads((SAMPLES / f"certificate-1-{name}.json").read_bytes())
    data["transcript"][-1]["answer"] = ["12345", "12346"]
    assert not ea.check(json.dumps(data).encode())


@pytest.mark.parametrize("name", ["by-last", "at-once", "plane", "answers"])
def test_a_certificate_from_given_tokens_is_accepted(name):
    assert ea.check(SAMPLES / f"certificate-3-given-{name}.json")
