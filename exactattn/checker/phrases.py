"""Numbers in sentences."""

from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

from .work import height

# Past these lengths, a number would be harder to read than its rounded form or its name.
EXACT_BITS = 48
ROUNDED_DIGITS = 12
SPELLED_OUT_POWER_OF_TWO = 16
SHOWN = 4  # heads, rows and columns


def counted(count: int, noun: str) -> str:
    """Such as "1 head" and "4,096 tokens"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def lengths(length: int | None) -> str:
    return "of every length" if length is None else f"of at most {counted(length, 'token')}"


def number(x: Fraction, rounding: str = ROUND_HALF_EVEN) -> str:
    """Exact if it is short, and otherwise rounded."""
    return str(x) if height(x) < EXACT_BITS else decimal(x, rounding)


def decimal(x: Fraction, rounding: str) -> str:
    digits = Context(prec=ROUNDED_DIGITS, rounding=rounding)
    return f"{digits.normalize(digits.divide(x.numerator, x.denominator)):g}"


def whole_number(n: int) -> str:
    """Exactly, however long: rounding a bound on denominators either way could make a statement false."""
    exponent = n.bit_length() - 1
    if n == 2**exponent and exponent > SPELLED_OUT_POWER_OF_TWO:
        return f"2^{exponent}"
    return str(Decimal(n))  # str() refuses a long integer


def plain(text: str) -> str:
    """The text of a number or scale that has been read, in ASCII and without its spaces or line breaks."""
    return "".join(text.split()).replace("−", "-")
