"""Real numbers to within a known error, in fixed point. See "Balls" in docs/layer-certificates.md."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import isqrt
from typing import NamedTuple

from ..work import Work, height
from .exponential import exp_minus

TANH_ERROR = 5  # the exponential's 2 at a slope of at most 2, and 1 from the division


class Ball(NamedTuple):
    """A real number within `radius` of `middle`, both in units of 2^−bits."""

    middle: int
    radius: int


EXACT_ZERO = Ball(0, 0)


def add(balls: Iterable[Ball]) -> Ball:
    middle = radius = 0
    for ball in balls:
        middle += ball.middle
        radius += ball.radius
    return Ball(middle, radius)


@dataclass(frozen=True)
class Precision:
    """The operations that round. Zero stays exact, so that a key which does not rotate is seen not to."""

    bits: int
    work: Work

    def of(self, x: Fraction) -> Ball:
        return self.scaled(x, Ball(1 << self.bits, 0))

    def scaled(self, factor: Fraction, x: Ball) -> Ball:
        if not factor or x == EXACT_ZERO:
            return EXACT_ZERO
        top, bottom = factor.as_integer_ratio()
        self.work.spend(16, _size(x) + height(factor), height(factor))
        return Ball(x.middle * top // bottom, x.radius * abs(top) // bottom + 2)

    def product(self, x: Ball, y: Ball) -> Ball:
        if EXACT_ZERO in (x, y):
            return EXACT_ZERO
        self.work.spend(16, _size(x), _size(y))
        spread = abs(x.middle) * y.radius + abs(y.middle) * x.radius + x.radius * y.radius
        return Ball((x.middle * y.middle) >> self.bits, (spread >> self.bits) + 2)

    def root(self, square: Fraction) -> Ball:
        """The s with s·|s| = square."""
        self.work.spend(16, 2 * self.bits + height(square))
        size = isqrt((abs(square.numerator) << (2 * self.bits)) // square.denominator)
        return Ball(size if square > 0 else -size, 1)

    def inverse_rms(self, entries: list[Ball], eps: Fraction) -> Ball:
        """1/√(mean x² + ε). It falls as the sum of squares grows, so the two ends of that sum bound it."""
        squares = add(self.product(x, x) for x in entries)
        self.work.spend(80, _size(squares) + self.bits + height(eps))
        ends = max(0, squares.middle - squares.radius), squares.middle + squares.radius
        high, low = (self.root(1 / (Fraction(end, len(entries) << self.bits) + eps)) for end in ends)
        return Ball(low.middle, high.middle - low.middle + 1)

    def tanh(self, x: Ball) -> Ball:
        """(1 − e)/(1 + e) with e = exp(−2|x|), and the sign of x. The slope of tanh is at most 1."""
        self.work.spend(16, self.bits)
        one, e = 1 << self.bits, exp_minus(2 * abs(x.middle), self.bits, self.work)
        size = ((one - e) << self.bits) // (one + e)
        return Ball(size if x.middle > 0 else -size, x.radius + TANH_ERROR)


def _size(x: Ball) -> int:
    return (abs(x.middle) + x.radius).bit_length()
