"""The ReLU network of a Transformer: what one-token queries show of it, and a candidate for it.

Vectors are NumPy arrays of flint fractions, whether the answers are exact or floats. The two kinds
differ only in `OneToken.noise`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from exactattn.errors import Mismatch, NotIdentifiable, Undecided
from exactattn.learners.problem import Problem
from exactattn.learners.validation import ask_fresh, fresh_queries
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Array, Floats, floats
from exactattn.numbers.scalars import power_of_two, to_fmpq, to_fraction
from exactattn.numbers.tokens import token
from exactattn.oracle import Oracle

_CHECK_POINTS = 256
# Relative to the largest answer: the error that an estimate may have, and the rounding that it can bear.
_TOLERANCE, _NOISIEST = power_of_two(-33), power_of_two(-36)


def rational(array: Any) -> Array:
    """The exact values of an array's entries."""
    return np.asarray(np.frompyfunc(lambda entry: to_fmpq(to_fraction(entry)), 1, 1)(array), dtype=object)


def rounded(array: Array) -> Floats:
    return floats(np.frompyfunc(to_fraction, 1, 1)(array))


@dataclass(frozen=True, eq=False)
class Network:
    """x ↦ wᵀReLU(Aᵀx). It is `exact` if it claims to be the target's function, and not merely near it."""

    A: Array
    w: Array
    exact: bool

    def __call__(self, x: Array) -> fmpq:
        return np.maximum(x @ self.A, ZERO) @ self.w

    def estimate(self) -> "Network":
        return Network(rational(rounded(self.A)), rational(rounded(self.w)), exact=False)


class OneToken:
    """g(x) = f([x]), the bare network, on vectors with entries up to about 1.

    Construction asks the check points, to which nothing is ever fitted. `size` is the largest answer
    among them, and `noise` bounds the error of one answer: it is zero if the answers are points.
    """

    def __init__(self, oracle: Oracle, problem: Problem) -> None:
        self.oracle, self._rng = oracle, problem.rng("one token")
        denominator_bits = max(64, (problem.max_denominator - 1).bit_length())
        self.depth = 2 * denominator_bits + 32  # kinks are told apart down to a distance of 2^-depth
        # An entry of wₖAₖ has a denominator up to Q², and is read from a step as short as 2^-depth.
        self.bits = 4 * denominator_bits + 72 + self.depth
        self.points = [self.draw() for _ in range(_CHECK_POINTS)]
        self.answers = [self._ask_finely(x) for x in self.points]
        self.peak = max(range(_CHECK_POINTS), key=lambda k: abs(self.answers[k].mid))
        self.size = abs(self.answers[self.peak].mid)
        if all(answer.holds(ZERO) for answer in self.answers):
            raise self._zero(problem)
        self.tolerance = self.size * _TOLERANCE
        self.noise = self._measure_noise()
        if self.noise > self.size:  # the answers are nothing but the rounding of units that cancel
            raise self._zero(problem)
        if self.noise > self.size * _NOISIEST:
            raise Undecided(
                "rounding hides the ReLU units, as when large units cancel or the target computes in less "
                "than float64; use exact answers"
            )

    def _zero(self, problem: Problem) -> Mismatch | NotIdentifiable:
        longer = ask_fresh(self.oracle, fresh_queries(self.oracle, problem, []), self.bits)
        if not all(answer.meets(Ball(ZERO, 16 * self.size)) for answer in longer):
            return Mismatch("one-token answers are zero, but longer inputs change the output")
        return NotIdentifiable("the output is zero to the precision of the answers, whatever W is")

    def draw(self) -> Array:
        """A random vector, with enough bits that no coincidence puts it on a kink."""
        return rational(self._rng.integers(-(2**40), 2**40, self.oracle.dim) / 2**40)

    def ask(self, x: Array, more_bits: int = 0) -> Ball:
        return self.oracle.ask([[token(x)]], self.bits + more_bits)[0]

    def __call__(self, x: Array) -> fmpq:
        return self.ask(x).mid

    def _ask_finely(self, x: Array) -> Ball:
        # Finer than any learner's answers, so that a fraction which merely lies near a number is found out.
        return self.ask(x, 256)

    def _measure_noise(self) -> fmpq:
        """g(cx) = c·g(x) for c > 0. Doubling leaves the rounding as it was, and other factors redraw it."""
        samples = [(self.points[k], self.answers[k].mid) for k in (self.peak, *range(23))]

        def defect(factor: fmpq, count: int) -> fmpq:
            return max(abs(self(x * factor) / factor - y) for x, y in samples[:count])

        if defect(fmpq(2), 8) > self.tolerance + power_of_two(-self.bits):
            raise Mismatch("doubling a lone token does not double the answer")
        if self.oracle.format is None:
            return power_of_two(-self.bits) if any(answer.rad for answer in self.answers) else ZERO
        return 4 * max(defect(fmpq(6, 7), len(samples)), self.size * power_of_two(-52))

    def misfit(self, network: Network) -> tuple[fmpq, Array]:
        """The largest error that the answers' own radii do not explain, and the worst check point.

        A point on each unit's kink is asked too: a slightly misplaced kink shows nowhere else.
        """
        on_kinks = [x - a * ((a @ x) / (a @ a)) for a in network.A.T if a.any() for x in [self.draw()]]
        answers = self.answers + [self._ask_finely(x) for x in on_kinks]
        errors = [
            abs(network(x) - y.mid) - y.rad for x, y in zip(self.points + on_kinks, answers, strict=True)
        ]
        return max(ZERO, *errors), self.points[max(range(_CHECK_POINTS), key=errors.__getitem__)]
