"""The lessons on how many queries are needed, against the oracle and against numpy."""

import math
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from exactattn.proofs import compressed_sensing
from sympy import Matrix

import exactattn
from exactattn.prover.values import Values

BOUND, DENOMINATOR = 3, 5  # the promise on the entries
COMMON = math.lcm(*range(1, DENOMINATOR + 1))
EPS = Fraction(1, 4 * COMMON * BOUND + 1)


def digits(number, count):
    found, rest = [], COMMON * number
    for _ in range(count):
        found.append(Fraction(round(rest), COMMON))
        rest = (rest - round(rest)) / EPS
    return found


def logit(weight, bits):
    with mpmath.workprec(bits):
        odds = weight / (1 - weight)
        return Fraction(
            int(mpmath.ldexp(mpmath.log(mpmath.mpf(odds.numerator) / odds.denominator), bits)), 2**bits
        )


def learn_in_two_queries(ask, bits=None):
    d = ask.dim
    bits = bits or (d * d + d) * EPS.denominator.bit_length() + 64
    x = np.array([EPS**i for i in range(d)])
    y = x**d
    v = digits(ask([list(x)], bits=bits), d)
    weight = (ask([list(x + y), list(y)], bits=bits) - y @ v) / (x @ v)
    entries = digits(logit(weight, bits), d * d)
    return {"W": [entries[i::d] for i in range(d)], "v": v}


def draw_head(d, seed):
    rng = random.Random(seed)

    def entry():
        q = rng.randint(1, DENOMINATOR)
        return Fraction(rng.randint(-BOUND * q, BOUND * q), q)

    v = [entry() for _ in range(d)]
    return {"W": [[entry() for _ in range(d)] for _ in range(d)], "v": v if any(v) else [1] * d}


HARD = [
    {"W": [[-BOUND] * 4] * 4, "v": [0, 0, 0, Fraction(1, DENOMINATOR)]},  # the weakest signal
    {"W": [[BOUND] * 3] * 3, "v": [Fraction(-1, DENOMINATOR), BOUND, BOUND]},  # the largest rests
    {"W": [[0, 0], [0, 0]], "v": [0, -1]},
]


@pytest.mark.parametrize(
    "hidden", [*HARD, *(draw_head(d, seed) for d in (1, 2, 3, 5, 8) for seed in range(4))]
)
def test_two_queries_recover_bounded_fractions(hidden):
    ask = exactattn.open_oracle(hidden, max_queries=2)
    assert learn_in_two_queries(ask) == hidden and ask.queries == 2


def test_two_queries_fail_without_the_promise_or_the_bits():
    carrying = {"W": [[0, 0], [1 / EPS, 0]], "v": [1, 1]}
    assert learn_in_two_queries(exactattn.open_oracle(carrying))["W"] == [[1, 0], [0, 0]]
    hidden = draw_head(4, seed=0)
    assert learn_in_two_queries(exactattn.open_oracle(hidden), bits=64)["W"] != hidden["W"]


def test_one_probe_too_few_leaves_a_line_of_heads():
    d, rng = 3, np.random.default_rng(0)
    probes = rng.integers(-3, 4, size=(d * d, 2, d))
    (missed,) = Matrix([np.outer(a, b).ravel() for a, b in probes[:-1]]).nullspace()
    hidden = {"W": [[0] * d] * d, "v": [1, 10, 100]}
    rival = hidden | {
        "W": [[str(x) for x in row] for row in (missed / max(abs(missed))).reshape(d, d).tolist()]
    }
    asks = [exactattn.open_oracle(head) for head in (hidden, rival)]
    gaps = [abs(asks[0](X) - asks[1](X)) for X in ([(a + b).tolist(), b.tolist()] for a, b in probes)]
    assert max(gaps[:-1]) < 2**-250 and gaps[-1] > 1e-3


def test_the_formula_for_the_nuclear_norm_is_numpys():
    for entries in np.random.default_rng(0).integers(-5, 6, size=(20, 4)):
        formula = Values({}).value(compressed_sensing.nuclear(*entries.tolist()))
        assert float(formula) == pytest.approx(np.linalg.norm(entries.reshape(2, 2), "nuc"))
