"""The arithmetics in which the search runs a family's formulas: Arb's balls, and arrays of floats."""

from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb
from scipy.special import erf

from exactattn.families.rounded import rounding_error
from exactattn.numbers.scalars import to_fmpq


class _Operators:
    def add(self, x: Any, y: Any) -> Any:
        return x + y

    def multiply(self, x: Any, y: Any) -> Any:
        return x * y


@dataclass(frozen=True)
class Balls(_Operators):
    """Where a formula is undefined, some step is not finite."""

    rounded: Collection[Fraction] = ()  # these were written as floats, and stand for any number nearby

    def number(self, x: Fraction) -> arb:
        return arb(to_fmpq(x), to_fmpq(rounding_error(x))) if x in self.rounded else arb(to_fmpq(x))

    def apply(self, function: str, x: arb) -> Any:
        return 1 / x if function == "reciprocal" else abs(x) if function == "abs" else getattr(x, function)()


class _Floats(_Operators):
    def number(self, x: Fraction) -> Any:
        return np.float64(x)

    def apply(self, function: str, x: Any) -> Any:
        return (erf if function == "erf" else getattr(np, function))(x)


BALLS, FLOATS = Balls(), _Floats()
