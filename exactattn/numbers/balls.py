"""Rational enclosures, and the way to and from Arb's."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

from flint import arb, ctx, fmpq

from exactattn.numbers.scalars import log2, power_of_two, to_fraction

ZERO, ONE = fmpq(0), fmpq(1)
_SPARE_DIGITS = 3  # so that shortening moves a midpoint by a small share of its radius
_ARB_LOCK = threading.RLock()


class Ball(NamedTuple):
    """The real numbers within `rad` of `mid`. A radius of zero is one rational number."""

    mid: fmpq
    rad: fmpq = ZERO

    def holds(self, value: fmpq) -> bool:
        return bool(abs(value - self.mid) <= self.rad)

    def meets(self, other: "Ball") -> bool:
        return bool(abs(other.mid - self.mid) <= self.rad + other.rad)


@contextmanager
def arb_precision(bits: int) -> Iterator[None]:
    """Run Arb at this precision. Its setting is global, so threads take turns and put it back."""
    with _ARB_LOCK, ctx.workprec(bits):
        yield


def to_grid(value: arb, bits: int) -> fmpq:
    """Arb's midpoint rounded down to a multiple of 2^-bits, however small the midpoint is."""
    mantissa, exponent = map(int, value.mid().man_exp())
    shift = exponent + bits
    if shift < 0:
        return fmpq(mantissa >> min(-shift, mantissa.bit_length() + 1), 1 << bits)
    return fmpq(mantissa << shift, 1 << bits)


def interval_of(ball: Ball, bits: int) -> tuple[Fraction, Fraction]:
    """Decimals around a ball, at least 2^-bits outside it, which leaves the checker room."""
    wider = ball.rad + 2 * power_of_two(-bits)
    low, high = (shorten(Ball(ball.mid + sign * wider, power_of_two(-bits))) for sign in (-1, 1))
    return to_fraction(low), to_fraction(high)


def shorten(ball: Ball) -> fmpq:
    """The midpoint as a decimal, with a few digits more than the radius supports."""
    if not ball.rad:
        return ball.mid
    decimal_exponent = log2(ball.rad) * 30103 // 100000  # log₁₀2 is about 0.30103
    unit = fmpq(10) ** (decimal_exponent - _SPARE_DIGITS)
    return (ball.mid / unit + power_of_two(-1)).floor() * unit
