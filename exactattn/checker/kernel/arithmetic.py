"""Exact sums, and roundings that go a stated way.

Inner loops work on a fraction as two integers, `top` and `bottom`, since a Fraction reduces at every step.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from math import gcd, isqrt

from ..models import Token
from ..work import BIT_PAIRS_PER_UNIT, Work, height

ZERO = Fraction(0)
ONE = Fraction(1)

ROUNDING_BITS = 32  # a rounded bound stays short, and loses only about a part in a billion

# Up to these sizes, the flat charge for a term of `dot` covers it.
SHORT_BITS = 2000
SHORT_BIT_PAIRS = 2 * BIT_PAIRS_PER_UNIT


def dot(pairs: Iterable[tuple[Fraction, Fraction]], work: Work) -> Fraction:
    """Σ xy, exactly. The charge also covers the few operations that callers do on the result."""
    top, bottom, terms = 0, 1, 0
    for x, y in pairs:
        x_top, x_bottom = x.as_integer_ratio()
        y_top, y_bottom = y.as_integer_ratio()
        term_top, term_bottom = x_top * y_top, x_bottom * y_bottom
        terms += 1

        term_bits = term_top.bit_length() + term_bottom.bit_length()
        sum_bits = term_bits + bottom.bit_length()
        if sum_bits > SHORT_BITS or term_bits * sum_bits > SHORT_BIT_PAIRS:
            work.spend(4, sum_bits, term_bits)

        common = gcd(bottom, term_bottom)
        top = top * (term_bottom // common) + term_top * (bottom // common)
        bottom = bottom // common * term_bottom
    reduction = 1 + (top.bit_length() + bottom.bit_length()) ** 2 // SHORT_BIT_PAIRS
    work.spend(8 * terms + 20 * reduction)
    return Fraction(top, bottom)


def sum_norm(entries: Iterable[Fraction], work: Work) -> Fraction:
    """Σ |x|."""
    return dot(((abs(x), ONE) for x in entries), work)


def difference(x: Token, y: Token, work: Work) -> Token:
    work.spend(24 * (len(x) + len(y)), max(map(height, (*x.values(), *y.values())), default=0))
    return {k: entry for k in sorted(x | y) if (entry := x.get(k, ZERO) - y.get(k, ZERO))}


def least_gap(numbers: Sequence[Fraction]) -> Fraction | None:
    """Between any two of the numbers; None if there is only one."""
    return min((y - x for x, y in pairwise(sorted(numbers))), default=None)


def scaled_integer(x: Fraction, y: Fraction, scale: tuple[int, int], bits: int) -> int:
    """An integer within 1 of 2^bits · s·x·y, where `scale` is the signed square s·|s| as a ratio."""
    x_top, x_bottom = x.as_integer_ratio()
    y_top, y_bottom = y.as_integer_ratio()
    top, bottom = (x_top * y_top) << bits, x_bottom * y_bottom
    if scale == (1, 1):
        return top // bottom
    scale_top, scale_bottom = scale
    size = isqrt(top * top * abs(scale_top) // (bottom * bottom * scale_bottom))
    same_sign = (top >= 0) == (scale_top >= 0)
    return size if same_sign else -size


def log2_above(x: Fraction) -> int:
    """An integer k with |x| ≤ 2^k."""
    top, bottom = x.as_integer_ratio()
    return top.bit_length() - bottom.bit_length() + 1


def ratio(x: Fraction, *divisors: Fraction) -> tuple[int, int]:
    """|x| over the product of the |divisors|, as two integers."""
    top, bottom = x.as_integer_ratio()
    for divisor in divisors:
        divisor_top, divisor_bottom = divisor.as_integer_ratio()
        top, bottom = top * divisor_bottom, bottom * divisor_top
    return abs(top), abs(bottom)


def round_up(top: int, bottom: int) -> Fraction:
    """A short fraction at least top/bottom ≥ 0, and at most a part in 2^30 larger."""
    shift = ROUNDING_BITS + bottom.bit_length() - top.bit_length()
    if shift >= 0:
        return Fraction(_ceiling(top << shift, bottom), 1 << shift)
    return Fraction(_ceiling(top, bottom << -shift) << -shift)


def above(x: Fraction) -> Fraction:
    """`round_up` for a fraction."""
    return round_up(x.numerator, x.denominator)


def _ceiling(top: int, bottom: int) -> int:
    return -(-top // bottom)


def root_bounds(square: Fraction) -> tuple[Fraction, Fraction]:
    """Fractions below and above √|square|, by √(p/q) = √(pq)/q."""
    top, bottom = square.as_integer_ratio()
    root = isqrt((abs(top) * bottom) << (2 * ROUNDING_BITS))
    return Fraction(root, bottom << ROUNDING_BITS), Fraction(root + 1, bottom << ROUNDING_BITS)
