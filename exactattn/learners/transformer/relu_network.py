"""The ReLU network of a Transformer: what one-token queries show of it, and a candidate for it.

Vectors are NumPy arrays of flint fractions, whether the answers are exact or floats. The two kinds
differ only in `OneToken.noise`.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq

from exactattn.errors import Mismatch, NotIdentifiable, Undecided
from exactattn.learners.fresh import ask_fresh
from exactattn.learners.problem import Problem
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Array, Floats, floats
from exactattn.numbers.scalars import power_of_two, to_fmpq, to_fraction
from exactattn.numbers.tokens import token
from exactattn.oracle.asking import Oracle

_CHECK_POINTS = 256
_SWEEP = 512  # points on each segment of a path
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
        return sum((t * w for t, w in zip(x @ self.A, self.w, strict=True) if t > 0), ZERO)

    def estimate(self) -> "Network":
        return Network(rational(rounded(self.A)), rational(rounded(self.w)), exact=False)


class OneToken:
    """g(x) = f([x]), the bare network, on vectors with entries up to about 1.

    Construction asks the check points, to which nothing is fitted. `size` is the largest answer to a
    check, and `peak` its point. `noise` bounds the error of one answer: it is zero if answers are points.
    """

    def __init__(self, oracle: Oracle, problem: Problem) -> None:
        self.oracle, self._rng = oracle, problem.rng("one token")
        denominator_bits = problem.denominator_bits
        self.depth = 2 * denominator_bits + 32  # kinks are told apart down to a distance of 2^-depth
        # An entry of wₖAₖ has a denominator up to Q², and is read from a step as short as 2^-depth.
        self.bits = 4 * denominator_bits + 72 + self.depth
        self.size, self.peak = ZERO, self.draw()
        self._reused: list[tuple[Array, Ball]] = []
        self._checks = [self._check(self.draw()) for _ in range(_CHECK_POINTS)]
        self.noise = self._measure_noise()
        if self._seems_zero():
            self.sweep(problem.hidden or 0)
            self.noise = self._measure_noise()
        if self._seems_zero():
            longer = ask_fresh(oracle, problem, [], self.bits)
            if not all(answer.meets(Ball(ZERO, 16 * self.size)) for _, answer in longer):
                raise Mismatch("one-token answers are zero, but longer inputs change the output")
            raise NotIdentifiable(
                "every answer is zero, to its precision, and then any W fits. That is tested, not proved: "
                "units that cancel outside a narrow wedge would not have shown"
            )
        if self.noise > self.size * _NOISIEST:
            raise Undecided(
                "rounding hides the ReLU units, as when large units cancel or the target computes in less "
                "than float64; use exact answers"
            )

    @property
    def tolerance(self) -> fmpq:
        return self.size * _TOLERANCE

    def draw(self) -> Array:
        """A random vector, with enough bits that no coincidence puts it on a kink."""
        return rational(self._rng.integers(-(2**40), 2**40, self.oracle.dim) / 2**40)

    def path(self, p: Array) -> list[tuple[Array, Array]]:
        """Two random segments from p to −p, which cross every hyperplane through the origin once."""
        q = self.draw()
        return [(p, q - p), (q, -p - q)]  # each is a start and a heading

    def ask(self, x: Array, more_bits: int = 0) -> Ball:
        return self.oracle.ask([[token(x)]], self.bits + more_bits)[0]

    def ask_and_keep(self, x: Array, more_bits: int) -> Ball:
        """For a token of which the network is told only part, so that its answer is a check as well."""
        self._reused.append((x, answer := self.ask(x, more_bits)))
        return answer

    def __call__(self, x: Array) -> fmpq:
        return self.ask(x).mid

    def _check(self, x: Array) -> tuple[Array, Ball]:
        # Finer than any learner's answers, so that a fraction which merely lies near a number is found out.
        answer = self.ask(x, 256)
        if abs(answer.mid) > self.size:
            self.size, self.peak = abs(answer.mid), x
        return x, answer

    def sweep(self, spare_units: int) -> None:
        """Add a fine grid of check points, once, if enough units are unseen to cancel outside a wedge."""
        if spare_units >= 3 and len(self._checks) == _CHECK_POINTS:
            for start, heading in self.path(self.draw()):
                self._checks += [self._check(start + heading * fmpq(k, _SWEEP)) for k in range(_SWEEP)]

    def _seems_zero(self) -> bool:
        """Whether the answers are zero, or nothing but the rounding of units that cancel."""
        return self.noise > self.size or all(answer.holds(ZERO) for _, answer in self._checks)

    def _measure_noise(self) -> fmpq:
        """g(cx) = c·g(x) for c > 0. Doubling leaves the rounding as it was, and other factors redraw it."""
        samples = [self._check(self.peak), *self._checks[:23]]

        def defect(factor: fmpq, count: int) -> fmpq:
            return max(abs(self(x * factor) / factor - y.mid) for x, y in samples[:count])

        if defect(fmpq(2), 8) > self.tolerance + power_of_two(-self.bits):
            raise Mismatch("doubling a lone token does not double the answer")
        if self.oracle.format is None:
            return power_of_two(-self.bits) if any(y.rad for _, y in samples) else ZERO
        return 4 * max(defect(fmpq(6, 7), len(samples)), self.size * power_of_two(-52))

    def misfit(self, network: Network) -> tuple[fmpq, Array]:
        """The largest error that the answers' own radii do not explain, and the worst check point.

        A kink that is slightly misplaced shows only near itself, and one that is split in two only between
        the halves. So a new path is asked on each of the network's kinks, and between them.
        """

        def error(check: tuple[Array, Ball]) -> fmpq:
            return max(ZERO, abs(network(check[0]) - check[1].mid) - check[1].rad)

        worst = max(self._checks + self._reused, key=error)
        errors = [error(worst)]
        for start, heading in self.path(self.draw()):
            pairs = zip(start @ network.A, heading @ network.A, strict=True)
            kinks = sorted({-at / rate for at, rate in pairs if at * (at + rate) < 0})
            between = [(low + high) / 2 for low, high in pairwise(kinks)]
            errors += [error(self._check(start + heading * t)) for t in kinks + between]
        return max(errors), worst[0]
