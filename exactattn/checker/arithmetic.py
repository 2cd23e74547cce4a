"""Exact sums and bounds on exp, with every step charged to a budget."""

from collections.abc import Iterable
from decimal import ROUND_HALF_EVEN, Context
from fractions import Fraction
from math import gcd, isqrt

from .errors import Unreadable

ZERO = Fraction(0)
ONE = Fraction(1)


class Work:
    """A budget in proportion to the file's size, so that a small file cannot keep the checker busy.

    A unit is about one operation on short integers.
    """

    def __init__(self, size: int) -> None:
        self.left = 40_000_000 + 60 * size

    def spend(self, operations: int, bits: int = 0, other_bits: int | None = None) -> None:
        """Pay for operations on an integer of `bits` bits and one of `other_bits` (the same by default)."""
        other_bits = bits if other_bits is None else other_bits
        self.left -= operations * (1 + (bits + other_bits) // 2048 + bits * other_bits // 100_000)
        if self.left < 0:
            raise Unreadable("checking would take more work than a file of this size is allowed")


def height(x: Fraction) -> int:
    top, bottom = x.as_integer_ratio()
    return top.bit_length() + bottom.bit_length()


def dot(pairs: Iterable[tuple[Fraction, Fraction]], work: Work) -> Fraction:
    """Σ xy, exactly. The charge also covers the few operations that callers do on the result."""
    top, bottom, count = 0, 1, 0
    for x, y in pairs:
        (a, b), (c, d) = x.as_integer_ratio(), y.as_integer_ratio()
        p, q = a * c, b * d
        count += 8
        bits = p.bit_length() + q.bit_length()
        if (size := bits + bottom.bit_length()) > 2000 or bits * size > 200_000:
            work.spend(4, size, bits)
        common = gcd(bottom, q)
        top, bottom = top * (q // common) + p * (bottom // common), bottom // common * q
    work.spend(count + 20 * (1 + (top.bit_length() + bottom.bit_length()) ** 2 // 200_000))
    return Fraction(top, bottom)


def exp_minus(x: int, bits: int, work: Work) -> int:
    """An integer within 2 of 2^bits · exp(−x / 2^bits), for x ≥ 0. It is exact for x = 0."""
    if x == 0:
        return 1 << bits
    if x >= bits << bits:  # exp(−bits) < 2^−bits
        return 0
    # Halve the argument until it is below 2^−small, sum the series, and square back.
    small = 8 + isqrt(bits) // 2
    halvings = max(0, x.bit_length() - bits + small)
    guard = 8 + bits.bit_length()
    wide = bits + halvings + guard
    work.spend(2 * (wide // small + halvings), wide)
    one = total = term = 1 << wide
    y, n = x << guard, 0
    while term:
        n += 1
        term = (term * y >> wide) // n
        total += -term if n % 2 else term
    # Each term is short by under 2, and so is the tail: the error is below 2n + 2 < 2^guard.
    # A squaring within [0, 1] at most doubles it and adds 1, so it ends below 2^(halvings + guard).
    for _ in range(halvings):
        total = min(total, one) ** 2 >> wide
    return total >> (halvings + guard)


def scaled_integer(x: Fraction, y: Fraction, scale: tuple[int, int], bits: int) -> int:
    """An integer within 1 of 2^bits · s·x·y, where `scale` is the signed square s·|s| as a ratio."""
    (a, b), (c, d) = x.as_integer_ratio(), y.as_integer_ratio()
    top, bottom = a * c << bits, b * d
    if scale == (1, 1):
        return top // bottom
    size = isqrt(top * top * abs(scale[0]) // (bottom * bottom * scale[1]))
    return size if (top >= 0) == (scale[0] >= 0) else -size


def log2_above(x: Fraction) -> int:
    """An integer k with |x| ≤ 2^k."""
    top, bottom = x.as_integer_ratio()
    return top.bit_length() - bottom.bit_length() + 1


def ratio(x: Fraction, *divisors: Fraction) -> tuple[int, int]:
    """|x| over the product of the |divisors|, as two integers; quicker than reducing at each step."""
    top, bottom = x.as_integer_ratio()
    for divisor in divisors:
        p, q = divisor.as_integer_ratio()
        top, bottom = top * q, bottom * p
    return abs(top), abs(bottom)


def round_up(top: int, bottom: int) -> Fraction:
    """A short fraction at least top/bottom ≥ 0, and at most a part in 2^30 larger."""
    shift = 32 + bottom.bit_length() - top.bit_length()
    if shift >= 0:
        return Fraction(-(-(top << shift) // bottom), 1 << shift)
    return Fraction(-(-top // (bottom << -shift)) << -shift)


def root_bounds(square: Fraction) -> tuple[Fraction, Fraction]:
    """Fractions below and above √|square|."""
    root = isqrt(abs(square.numerator) * square.denominator << 64)
    return Fraction(root, square.denominator << 32), Fraction(root + 1, square.denominator << 32)


def show(x: Fraction, rounding: str = ROUND_HALF_EVEN) -> str:
    """A number for a message: exact if it is short, and otherwise to 12 digits."""
    if height(x) < 48:
        return str(x)
    digits = Context(prec=12, rounding=rounding)
    return f"{digits.normalize(digits.divide(x.numerator, x.denominator)):g}"
