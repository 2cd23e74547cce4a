"""Numbers, and the vectors, matrices, intervals and inputs made of them."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ..errors import Unreadable
from ..models import Input, Interval, Rows, Token, Vector
from ..work import Work
from .text import MAX_WIDTH, items

MAX_DIGITS = 10_000
MAX_EXPONENT = 1_000
MAX_TOKENS = 1_024

MAX_CHARACTERS = 3 * MAX_DIGITS  # room for p/q and spaces
INT_DIGITS = 600  # Python can be set to refuse int() of as few as 640 digits
BITS_PER_DIGIT = 4  # above log₂ 10
FREE_BITS = 600  # a shorter number takes no longer to build than its text takes to read
CACHED_CHARACTERS = 32  # probes repeat a few short numbers, which then share their memory too
CACHED_ENTRIES = 2**16  # every value that weights of 16 bits can take

_NUMBER = re.compile(
    r"""([+-]?[0-9]+)
        (?: /([0-9]+)                                     # a divisor,
          | (?:\.([0-9]+))? (?:[eE]([+-]?[0-9]{1,4}))? )  # or decimals and an exponent""",
    re.VERBOSE,
)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,9}")
_ROOT = re.compile(r"(-?)(1/)?sqrt\(([0-9/]+)\)")


def number(value: Any, place: str, work: Work) -> Fraction:
    """An integer, a decimal or p/q."""
    parsed = None
    if isinstance(value, str) and len(value) < MAX_CHARACTERS:
        parsed = _parse_cached(value) if len(value) < CACHED_CHARACTERS else _parse(value)
    if parsed is None:
        raise Unreadable(
            f"{place}: expected a finite number of at most {MAX_DIGITS:,} digits, "
            f"with an exponent of at most {MAX_EXPONENT}"
        )
    x, bits = parsed
    if bits > FREE_BITS:
        work.spend(8, bits)
    return x


def positive(value: Any, place: str, work: Work) -> Fraction:
    if (x := number(value, place, work)) <= 0:
        raise Unreadable(f"{place}: expected a positive number")
    return x


def _parse(text: str) -> tuple[Fraction, int] | None:
    """The number and a bound on its length in bits; None if it is malformed or past the limits."""
    match = _NUMBER.fullmatch(text) or _NUMBER.fullmatch(_tidied(text))
    if match is None:
        return None
    whole, divisor, decimals, exponent = match.groups("")
    digits, power = whole + decimals, int(exponent or 0)
    if len(digits) > MAX_DIGITS or len(divisor) > MAX_DIGITS or abs(power) > MAX_EXPONENT:
        return None
    bits = BITS_PER_DIGIT * (len(text) + abs(power))
    top = _long_integer(digits)
    if divisor:
        bottom = _long_integer(divisor)
        return (Fraction(top, bottom), bits) if bottom else None
    power -= len(decimals)
    if power >= 0:
        return Fraction(top * 10**power), bits
    return Fraction(top, 10**-power), bits


_parse_cached = lru_cache(MAX_WIDTH)(_parse)


def _tidied(text: str) -> str:
    """With an ASCII minus, and no spaces at the ends or around a slash."""
    return "/".join(part.strip() for part in text.replace("−", "-").split("/"))


def _long_integer(digits: str) -> int:
    return int(digits) if len(digits) < INT_DIGITS else int(Decimal(digits))


def integer(value: Any, place: str, least: int, most: int) -> int:
    """An integer from `least` to `most`, written plainly, so that it has only one spelling."""
    n = _plain_integer(value) if isinstance(value, str) and len(value) < CACHED_CHARACTERS else None
    if n is None or not least <= n <= most:
        raise Unreadable(f"{place}: expected an integer from {least} to {most}")
    return n


@lru_cache(MAX_WIDTH)  # every token repeats its coordinates
def _plain_integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) else None


def signed_square(value: Any, place: str, work: Work) -> Fraction:
    """s·|s| for a scale s, written as a number, [-]sqrt(r) or [-]1/sqrt(r)."""
    match = _ROOT.fullmatch(value) if isinstance(value, str) else None
    if match is None:
        scale = number(value, place, work)
        return scale * abs(scale)
    negative, inverted, text = match.groups()
    radicand = number(text, place, work)
    if not radicand:
        raise Unreadable(f"{place}: expected the root of a positive number")
    size = 1 / radicand if inverted else radicand
    return -size if negative else size


def vector(value: Any, place: str, length: int | None, work: Work) -> Vector:
    listed = items(value, place, length)
    try:
        return tuple(map(_short_number, listed))
    except (TypeError, ValueError):  # the slower way pays for a long entry, and names a malformed one
        return tuple(number(x, f"{place}[{i}]", work) for i, x in enumerate(listed))


@lru_cache(CACHED_ENTRIES)
def _short_number(value: Any) -> Fraction:
    parsed = _parse(value) if isinstance(value, str) and len(value) * BITS_PER_DIGIT <= FREE_BITS else None
    if parsed is None or parsed[1] > FREE_BITS:
        raise ValueError
    return parsed[0]


def matrix(value: Any, place: str, work: Work) -> Rows:
    rows = items(value, place)
    width = len(items(rows[0], f"{place}[0]"))
    return tuple(vector(row, f"{place}[{i}]", width, work) for i, row in enumerate(rows))


def square(value: Any, place: str, size: int, work: Work) -> Rows:
    rows = matrix(items(value, place, size), place, work)
    items(value[0], f"{place}[0]", size)  # the rows have one length
    return rows


def interval(value: Any, place: str, work: Work) -> Interval:
    first, second = items(value, place, 2)
    low, high = number(first, place, work), number(second, place, work)
    if low > high:
        raise Unreadable("an interval has its lower end above its upper end")
    return low, high


def tokens(value: Any, place: str, dim: int, work: Work) -> Input:
    return tuple([token(x, place, dim, work) for x in items(value, place, most=MAX_TOKENS)])


def token(value: Any, place: str, dim: int, work: Work) -> Token:
    """An object from coordinates to entries. Zeros are dropped."""
    if not isinstance(value, dict):
        raise Unreadable(f"{place}: expected each token as an object from coordinates to entries")
    entries = {}
    for key, text in value.items():
        coordinate = integer(key, place, 0, dim - 1)
        if entry := number(text, place, work):
            entries[coordinate] = entry
    return entries
