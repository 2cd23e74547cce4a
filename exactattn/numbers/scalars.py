"""Reading, writing and converting exact scalars.

Users see `Fraction`; inner loops use flint's `fmpq`, which is ten times faster. Long integers pass
through flint as text because Python refuses to convert more than 4,300 digits.
"""

import math
import re
import sys
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpz

from exactattn import limits
from exactattn.errors import InputError, quote

_TYPESET = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "⁄": "/"})
_RATIO = re.compile(r"([+-]?) *([0-9]+) */ *([+-]?[0-9]+)")
_DECIMAL = re.compile(r"([+-]?) *(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?")
_ROOT = re.compile(r"([^()]*?)([*/]?)sqrt\(([^()]+)\)(?:/([^()/]+))?")


def plain(text: str) -> str:
    """Replace typeset minus signs, slashes and spaces by their ASCII forms."""
    return text if text.isascii() else text.translate(_TYPESET)


def _integer(digits: str, place: str) -> int:
    if len(digits) > limits.DIGITS:
        raise InputError(f"{place}: a number has over {limits.DIGITS:,} digits; shorten it")
    return int(digits) if len(digits) < 600 else int(fmpz(digits.lstrip("+")))


def _parse(text: str, place: str) -> Fraction:
    cleaned = plain(text).strip()
    if match := _RATIO.fullmatch(cleaned):
        sign, top, bottom = match.groups()
        if not (denominator := _integer(bottom, place)):
            raise InputError(f"{place}: {quote(text)} divides by zero; use a non-zero denominator")
        return Fraction(_integer(sign + top, place), denominator)
    if match := _DECIMAL.fullmatch(cleaned):
        sign, whole, decimals, exponent = match.groups("")
        power = _integer(exponent or "0", place)
        if abs(power) > limits.EXPONENT:
            raise InputError(f"{place}: the exponent of {quote(text)} is past ±{limits.EXPONENT}; rescale it")
        top, power = _integer(sign + whole + decimals, place), power - len(decimals)
        return Fraction(top * 10**power) if power >= 0 else Fraction(top, 10**-power)
    raise InputError(f'{place}: {quote(text)} is not a finite number; write it like 3, -0.25 or "2/3"')


def to_fraction(value: Any, place: str = "number") -> Fraction:
    """The exact value of a number or of its text. A float means its binary value."""
    if isinstance(value, Fraction):
        return value
    if isinstance(value, str):
        return _parse(str(value), place)
    if isinstance(value, fmpq):
        return Fraction(int(value.p), int(value.q))
    if isinstance(value, int | np.integer | fmpz) and not isinstance(value, bool):
        return Fraction(int(value))
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return Fraction(*value.as_integer_ratio())
    raise InputError(f'{place}: {quote(value)} is not a finite number; write it like 3, -0.25 or "2/3"')


def to_fmpq(value: Fraction | int | float) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def float_above(value: Fraction) -> float:
    """The least float that is at least the value, so that a bound stays a bound."""
    nearest = float(min(value, Fraction(sys.float_info.max)))
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


@lru_cache(maxsize=256)  # every probe needs the same few radii
def power_of_two(exponent: int) -> fmpq:
    return fmpq(1 << exponent) if exponent >= 0 else fmpq(1, 1 << -exponent)


def log2(value: fmpq) -> int:
    """log₂|value| to within 1, for a non-zero value of any size."""
    return int(value.p.bit_length() - value.q.bit_length())


def floor_log2(value: fmpq) -> int:
    """⌊log₂ value⌋, for a positive value."""
    exponent = log2(value)
    return exponent if power_of_two(exponent) <= value else exponent - 1


def fraction_text(value: Fraction) -> str:
    """As `str` gives it, but of any length."""
    return str(to_fmpq(value))


def number_text(value: Fraction | float) -> int | str:
    """The JSON form of an exact number: a small integer, or the shorter of "p/q" and a decimal."""
    top, bottom = value.as_integer_ratio()
    if bottom == 1:
        return top if abs(top) < 2**53 else str(fmpz(top))
    ratio = f"{fmpz(top)}/{fmpz(bottom)}"
    twos = (bottom & -bottom).bit_length() - 1
    fives = round(math.log(bottom >> twos, 5))
    if bottom != 5**fives << twos:
        return ratio
    places = max(twos, fives)
    return min(ratio, decimal_text(fmpz(top * 10**places // bottom), places), key=len)


def decimal_text(digits: fmpz, places: int) -> str:
    """digits · 10^-places, written out."""
    text = str(abs(digits)).zfill(places + 1)
    cut = len(text) - places
    return ("-" if digits < 0 else "") + text[:cut] + ("." if places else "") + text[cut:]


def scientific(value: Fraction | float, digits: int = 2, *, up: bool = False) -> str:
    """A number of any size to a few significant digits; `up` rounds away from zero, for bounds."""
    size = abs(Fraction(value))
    if not size:
        return "0"
    power = math.floor(math.log10(size.numerator) - math.log10(size.denominator)) + 1
    while size < Fraction(10) ** power:
        power -= 1
    scaled = size / Fraction(10) ** (power - digits + 1)
    rounded = fmpz(math.ceil(scaled) if up else round(scaled))
    power += len(str(rounded)) - digits
    text, sign = str(rounded).rstrip("0"), "-" if value < 0 else ""
    if -4 < power < max(digits, 4):
        return sign + decimal_text(fmpz(text.ljust(power + 1, "0")), max(0, len(text) - power - 1))
    return f"{sign}{decimal_text(fmpz(text), len(text) - 1)}e{power}"


@dataclass(frozen=True)
class Scale:
    """A score scale s, held as s·|s| so that 1/sqrt(32) is exact.

    x ↦ x·|x| is one-to-one and multiplicative, so scaled entries compare exactly without factoring.
    """

    signed_square: Fraction = Fraction(1)

    @classmethod
    def of(cls, value: Any, place: str = "scale") -> "Scale":
        """Read a number, or text such as "1/sqrt(32)", "sqrt(2)/8" or "3*sqrt(1/2)"."""
        if isinstance(value, Scale):
            return value
        if not (isinstance(value, str) and "sqrt" in value):
            number = to_fraction(value, place)
            return cls(number * abs(number))
        text = plain(value).replace(" ", "")
        match = _ROOT.fullmatch(text) if len(text) < 1000 else None
        if match is None:
            raise InputError(f'{place}: cannot read {quote(value)}; write it like "1/8" or "1/sqrt(32)"')
        front, operator, inside, back = match.groups()
        factor = _parse(front + "1" if front in ("", "+", "-") else front, place)
        radicand, divisor = _parse(inside, place), _parse(back or "1", place)
        if radicand <= 0 or not divisor:
            raise InputError(f"{place}: {quote(value)} needs a positive root and a non-zero divisor")
        factor /= divisor
        return cls(factor * abs(factor) * (1 / radicand if operator == "/" else radicand))

    @property
    def rational(self) -> Fraction | None:
        top, bottom = abs(self.signed_square).as_integer_ratio()
        root = Fraction(math.isqrt(top), math.isqrt(bottom))
        if root * root != abs(self.signed_square):
            return None
        return root if self.signed_square >= 0 else -root

    def enclose(self) -> arb:
        """The value, at Arb's current precision."""
        root = arb(to_fmpq(abs(self.signed_square))).sqrt()
        return root if self.signed_square >= 0 else -root

    def approximate(self, bits: int) -> fmpq:
        """The value if it is rational; otherwise a fraction within a relative 2^-bits."""
        if (rational := self.rational) is not None:
            return to_fmpq(rational)
        top, bottom = abs(self.signed_square).as_integer_ratio()
        root = fmpq(math.isqrt(top * bottom << 2 * bits), bottom << bits)
        return root if self.signed_square > 0 else -root

    def __float__(self) -> float:
        return float(to_fraction(self.approximate(64)))

    def __str__(self) -> str:
        if (rational := self.rational) is not None:
            return str(number_text(rational))
        size, sign = abs(self.signed_square), "-" if self.signed_square < 0 else ""
        if size.numerator == 1:
            return f"{sign}1/sqrt({fmpz(size.denominator)})"
        return f"{sign}sqrt({to_fmpq(size)})"
