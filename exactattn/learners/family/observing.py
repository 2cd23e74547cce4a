"""Random inputs on which a family is defined, and the oracle's answers on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactattn.checker.certificates import Observation
from exactattn.checker.formulas import Family, evaluate
from exactattn.errors import InputError, counted
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import BITS, Point, balls_of
from exactattn.keywords import keyword
from exactattn.numbers.balls import Ball, arb_precision
from exactattn.numbers.scalars import log2, to_fraction
from exactattn.numbers.tokens import query_from
from exactattn.oracle.asking import Oracle

_STEPS = 64  # an entry is a multiple of 1/64 up to 1, times a power of 2, which every float format holds
_SIGNED_TRIES = 4


@dataclass(frozen=True)
class Inputs:
    oracle: Oracle
    family: Family
    typical: Point  # any member, by which the family's domain is judged
    rng: np.random.Generator

    def _is_defined(self, x: Point) -> bool:
        """A length that has no formula is judged by its last tokens."""
        x = x[-max(self.family.formulas) * self.family.dim :]
        with arb_precision(BITS):
            values = evaluate(self.family.formula_for(x), BALLS, balls_of(self.typical), balls_of(x))
        return all(y.is_finite() for y in values)

    def allowed(self, exponent: int) -> int:
        """The exponent, or the largest below it that the limit on norms and the format allow."""
        oracle = self.oracle
        if oracle.format is not None:
            exponent = min(exponent, oracle.format.max_exponent // 4)
        if oracle.max_token_norm is None:
            return exponent
        return min(exponent, log2(oracle.max_token_norm) - 1 - math.ceil(math.log2(oracle.dim) / 2))

    def draw(self, length: int, exponent: int) -> Point:
        """With entries of at most 2^exponent, and positive ones if the family takes roots or logarithms."""
        count, unit = length * self.family.dim, Fraction(2) ** self.allowed(exponent) / _STEPS
        sizes = [unit * int(n) for n in self.rng.integers(1, _STEPS + 1, count)]
        for _ in range(_SIGNED_TRIES):
            if self._is_defined(x := tuple(size * int(self.rng.choice([-1, 1])) for size in sizes)):
                return x
        return tuple(sizes)

    def both_signs(self, length: int, exponent: int) -> list[Point]:
        """Large tokens that point nearly one way, so that their scores are alike; and their opposites."""
        half, dim = Fraction(2) ** self.allowed(exponent) / 2, self.family.dim
        drawn = self.draw(length, self.allowed(exponent) - 1)
        x = tuple((abs(entry) + half) * (1 if drawn[k % dim] > 0 else -1) for k, entry in enumerate(drawn))
        opposite = tuple(-entry for entry in x)
        return [x, opposite] if self._is_defined(opposite) else [x]

    def batch(self, count: int, exponent: int) -> list[Point]:
        """Longer inputs are drawn more often, since they say more."""
        lengths = [length for length in self.family.formulas for _ in range(min(length, 3))]
        return [self.draw(lengths[-1 - k % len(lengths)], exponent) for k in range(max(count, len(lengths)))]


def ask(oracle: Oracle, x: Point, bits: int, outputs: int) -> Sequence[Ball]:
    """A ball around each output, of which the family has so many."""
    balls = oracle.ask_outputs(rows := query_from(x, oracle.dim), bits)
    if len(balls) != outputs:
        raise InputError(
            f"the target has {counted(len(balls), 'output')} on {counted(len(rows), 'token')}, and "
            f"the family {outputs}; change the family, or keep one output with {keyword('output')}"
        )
    return balls


def observe(oracle: Oracle, family: Family, inputs: Sequence[Point], bits: int) -> list[Observation]:
    return [
        Observation(x, output, (to_fraction(mid - rad), to_fraction(mid + rad)))
        for x in inputs
        for output, (mid, rad) in enumerate(ask(oracle, x, bits, len(family.formula_for(x).outputs)))
    ]
