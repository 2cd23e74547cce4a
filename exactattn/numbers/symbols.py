"""The arithmetic of sympy's expressions. It stands apart from the others, since sympy is slow to import."""

from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from exactattn.numbers.arithmetics import Arithmetic, Frequencies, each
from exactattn.numbers.matrices import Array
from exactattn.numbers.scalars import Scale


class Symbols(Arithmetic):
    hidden = -sympy.oo

    def number(self, x: Fraction | Scale) -> Any:
        if isinstance(x, Scale):
            square = sympy.Rational(x.signed_square)
            return sympy.sign(square) * sympy.sqrt(abs(square))
        return sympy.Rational(x)

    def array(self, parameters: Array) -> Array:
        return np.asarray(each(self.number, parameters))

    def exp(self, x: Array) -> Array:
        return np.asarray(each(sympy.exp, x))

    def tanh(self, x: Array) -> Array:
        return np.asarray(each(sympy.tanh, x))

    def sqrt(self, x: Any) -> Any:
        return each(sympy.sqrt, x)

    def shift(self, scores: Array) -> Array:
        return np.zeros(1, dtype=object)

    def turns(self, places: Array, frequencies: Frequencies) -> tuple[Array, Array]:
        angles = np.outer(places.astype(object), [*map(self.number, frequencies)])
        return each(sympy.cos, angles), each(sympy.sin, angles)
