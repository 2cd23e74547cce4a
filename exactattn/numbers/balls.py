"""Rational enclosures, and the step from an enclosure to the one fraction inside it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from flint import arb, ctx, fmpq

from exactattn.numbers.scalars import log2, power_of_two

ZERO = fmpq(0)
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
    with _ARB_LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def to_grid(value: arb, bits: int) -> fmpq:
    """Arb's midpoint rounded down to a multiple of 2^-bits, however small the midpoint is."""
    mantissa, exponent = map(int, value.mid().man_exp())
    shift = exponent + bits
    if shift < 0:
        return fmpq(mantissa >> min(-shift, mantissa.bit_length() + 1), 1 << bits)
    return fmpq(mantissa << shift, 1 << bits)


def snap(ball: Ball, max_denominator: int) -> fmpq | None:
    """The fraction in a narrow ball whose denominator is at most the bound, if there is one.

    A fraction p/q within 1/(2q²) of the midpoint is one of its convergents (Legendre).
    """
    top, bottom = int(ball.mid.p), int(ball.mid.q)
    p, q, p_before, q_before = 1, 0, 0, 1
    while bottom:
        whole, rest = divmod(top, bottom)
        if whole * q + q_before > max_denominator:
            break
        p, q, p_before, q_before = whole * p + p_before, whole * q + q_before, p, q
        top, bottom = bottom, rest
    candidate = fmpq(p, q)
    return candidate if ball.holds(candidate) else None


def shorten(ball: Ball) -> fmpq:
    """The midpoint as a decimal, with three digits more than the radius supports."""
    if not ball.rad:
        return ball.mid
    unit = fmpq(10) ** (log2(ball.rad) * 30103 // 100000 - 3)
    return (ball.mid / unit + power_of_two(-1)).floor() * unit
