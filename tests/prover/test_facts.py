"""The inequalities that z3 is told, and their neighbours that are false."""

import re
from pathlib import Path

import pytest
from exactattn.proofs.model import W, a, b, sigma, t

from exactattn.lessons import Function, check, deduction, dot, exp, norm, reals, vectors
from exactattn.prover import coq, facts
from exactattn.prover.notation import text

(s,), (other,) = reals("s"), vectors("z", "n")
steeper = Function("σ({0})", (t,), 1 / (1 + exp(-2 * t)), opaque=True)


@pytest.mark.parametrize(
    "claim",
    [
        a.T @ a >= 0,
        dot(W * a, W * a) + dot(other, other) >= 0,
        abs(dot(a, b)) <= norm(a) * norm(b),
        norm(a + b) <= norm(a) + norm(b),
        norm(a) - norm(b) <= norm(a - b),
        abs(sigma(s) - sigma(t)) <= abs(s - t) / 4,
    ],
    ids=text,
)
def test_a_known_inequality_is_proved(claim):
    assert check(deduction("", claim)).status == "proved"


@pytest.mark.parametrize(
    "claim",
    [
        a.T @ a > 0,
        a.T @ W @ a >= 0,
        2 * abs(dot(a, b)) <= norm(a) * norm(b),
        norm(a + b) < norm(a) + norm(b),
        norm(W * a) <= norm(a),
        abs(sigma(s) - sigma(t)) <= abs(s - t) / 5,
        abs(steeper(s) - steeper(t)) <= abs(s - t) / 4,
    ],
    ids=text,
)
def test_a_stronger_one_is_not(claim):
    assert not check(deduction("", claim, using=[deduction("", t <= t)]))


def test_each_fact_names_its_theorem():
    named = re.findall(r"  # (\w+)$", Path(facts.__file__).read_text(), re.M)
    assert len(named) == 3 and set(named) <= set(coq.statements())
