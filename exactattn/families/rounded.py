"""Floats in a family's formula.

sympy rounds each product of a float on its own, so 0.1·(p + 3q) would no longer depend on p + 3q alone.
While a family is called, each float therefore enters as an atom that sympy leaves as it is.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import sympy
from sympy.core.cache import clear_cache
from sympy.core.sympify import converter

_SHORT_BITS = 12  # a number as short as 0.5 or 0.375 is meant as it stands
_SPARE_BITS = 4  # for the few operations that made the float
_CONVERTER = threading.RLock()  # sympy has one table of converters for all threads


class Rounded(sympy.AtomicExpr):  # type: ignore[misc]
    """A positive float, at its exact value."""

    is_number = is_commutative = is_positive = True
    value: Fraction

    def __new__(cls, value: Fraction) -> "Rounded":
        atom: Rounded = super().__new__(cls)
        atom.value = value
        return atom

    def _hashable_content(self) -> tuple[Fraction]:
        return (self.value,)

    def _eval_evalf(self, precision: int) -> Any:
        return sympy.Float(sympy.Rational(self.value), precision=precision)

    def _sympystr(self, printer: Any) -> str:
        return repr(float(self.value))


def rounding_error(value: Fraction) -> Fraction:
    """How far a float may be from the number that its author meant, judged by the bits that it uses."""
    bits = abs(value.numerator).bit_length()
    if bits <= _SHORT_BITS or (value.denominator == 1 and bits <= 53):
        return Fraction(0)
    return abs(value) / (1 << ((24 if bits <= 24 else 53) - _SPARE_BITS))


@contextmanager
def floats_kept_apart() -> Iterator[None]:
    """Inside, this thread's Python floats become fractions if they are short, and otherwise `Rounded`."""
    thread, converted = threading.get_ident(), False

    def convert(x: float) -> Any:
        nonlocal converted
        if threading.get_ident() != thread or not math.isfinite(x):
            return sympy.Float(x)
        converted, value = True, Fraction(x)
        if not rounding_error(value):
            return sympy.Rational(value)
        return Rounded(value) if value > 0 else -Rounded(-value)

    with _CONVERTER:
        before = converter.get(float)
        converter[float] = convert
        try:
            yield
        finally:
            del converter[float]
            if before is not None:
                converter[float] = before
            if converted:  # or the user's own exp(0.1) would later get our atom
                clear_cache()
