"""The arithmetics over which attention runs: float64, a rounded format, Arb's balls, and symbols.

Numbers are held in NumPy arrays, so +, −, × and ÷ are the arrays' own. An arithmetic supplies the rest: it
takes in exact parameters, and has the functions that are not rational.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx

from exactattn.numbers.floating import Format
from exactattn.numbers.matrices import Array, floats, nearest_float
from exactattn.numbers.operands import Operand
from exactattn.numbers.scalars import Scale, to_fmpq

# No wider format could measure float64's rounding, so a somewhat coarser one stands in for it.
_NEARLY_FLOAT64 = Format("float64", 44, 1023, "float64")
_ONE_ROUNDING = 12**-0.5  # the standard deviation of its error, in units of the last place
_FREQUENCY_SLIP = np.float32(1 + 2.0**-23)  # formulas for one frequency differ in its last bit
_LIMB_BITS = 40  # of the pieces into which a ball's midpoint is cut, so that floats hold them

Frequencies = tuple[Fraction, ...]


class Arithmetic:
    """float64. An instance converts each array of parameters once, so keep it while you use a model."""

    hidden: Any = -np.inf  # the score of a key that is not seen

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Any]] = {}

    def _once(self, convert: Callable[[Any], Any], value: Any) -> Any:
        original, converted = self._known.get(id(value), (None, None))
        if original is not value:
            self._known[id(value)] = value, (converted := convert(value))
        return converted

    def number(self, x: Fraction | Scale) -> Any:
        return nearest_float(x)

    def array(self, parameters: Array) -> Array:
        return parameters if parameters.dtype == np.float64 else self._once(floats, parameters)

    def matrix(self, parameters: Array) -> Array:
        """Parameters for `times`, which may be transposed on the way."""
        return self.array(parameters)

    def round(self, x: Array) -> Array:
        """The result of one step, as it is stored."""
        return x

    def times(self, X: Array, matrix: Array) -> Array:
        """X @ matrix as one product; NumPy would take a batch's products one by one."""
        product: Array = X.reshape(-1, X.shape[-1]) @ matrix
        return product.reshape(*X.shape[:-1], -1)

    def affine(self, X: Array, matrix: Array, bias: Array) -> Array:
        return self.round(self.times(X, matrix) + bias)

    def exp(self, x: Array) -> Array:
        return np.asarray(np.exp(x))

    def tanh(self, x: Array) -> Array:
        return np.asarray(np.tanh(x))

    def sqrt(self, x: Any) -> Any:
        return np.sqrt(x)

    def shift(self, scores: Array) -> Array:
        """For each row, a number whose subtraction keeps exp from overflowing."""
        return np.asarray(scores.max(axis=-1, keepdims=True))

    def turns(self, places: Array, frequencies: Frequencies) -> tuple[Array, Array]:
        """The cosine and the sine of each place times each frequency."""
        angles = np.outer(places, self._once(floats, frequencies))
        return np.cos(angles), np.sin(angles)


class Rounded(Arithmetic):
    """As faithful code computes in a format: it sums in float32 or wider, and rounds each step's result."""

    def __init__(self, format: Format) -> None:
        super().__init__()
        self.format = _NEARLY_FLOAT64 if format.name == "float64" else format
        self.dtype = "float64" if format.name == "float64" else "float32"

    def array(self, parameters: Array) -> Array:
        return np.asarray(self._once(lambda x: self.round(floats(x)), parameters))

    def round(self, x: Array) -> Array:
        return np.asarray(x if self.format.name == "float32" else self.format.round(floats(x)), self.dtype)

    def drift(self, terms: int) -> float:
        """The typical error of a sum that starts from its bias, relative to that. Many kernels sum so."""
        return float(np.finfo(self.dtype).eps) * math.sqrt(terms) * _ONE_ROUNDING

    def affine(self, X: Array, matrix: Array, bias: Array) -> Array:
        """Random errors stand in for the drift."""
        sums = self.times(X, matrix)
        if bias.any():
            errors = np.random.default_rng(0).standard_normal(sums.shape, np.float32)
            sums = sums + self.drift(len(matrix)) * bias * errors
        return self.round(sums + bias)

    def turns(self, places: Array, frequencies: Frequencies) -> tuple[Array, Array]:
        """Real code takes the angles in float32, whatever its format."""
        slipped = floats(frequencies).astype(np.float32) * _FREQUENCY_SLIP
        angles = np.outer(places.astype(np.float32), slipped)
        return self.round(np.cos(angles)), self.round(np.sin(angles))


def each(function: Callable[[Any], Any], x: Any) -> Any:
    return np.frompyfunc(function, 1, 1)(x)


def _limbs(row: Array) -> tuple[Array, list[arb], arb]:
    """Rows of floats and their units, whose sum is within the third part of each ball of this row."""
    if not all(x.is_finite() for x in row):
        return np.zeros((1, len(row))), [arb(0)], arb.pos_inf()
    mantissa, exponent = map(int, max(abs(x.mid()) for x in row).man_exp())
    count = ctx.prec // _LIMB_BITS + 1
    units = [arb(2) ** (exponent + mantissa.bit_length() - _LIMB_BITS * k) for k in range(1, count + 1)]
    steps = [x.mid() / units[-1] for x in row]
    wholes = np.array([int(step.floor().unique_fmpz()) for step in steps], dtype=object)
    error = max(x.rad() for x in row) + (0 if all(step.is_integer() for step in steps) else units[-1])
    limbs = [wholes >> _LIMB_BITS * k for k in reversed(range(count))]
    return floats([limbs[0], *(limb % 2**_LIMB_BITS for limb in limbs[1:])]), units, error


class Balls(Arithmetic):
    """Arb's rigorous enclosures. An instance holds balls, so it lasts for one precision."""

    hidden = arb.neg_inf()

    def __init__(self) -> None:
        super().__init__()
        self._turns: dict[tuple[bytes, Frequencies], tuple[Array, Array]] = {}

    def number(self, x: Fraction | Scale) -> arb:
        return x.enclose() if isinstance(x, Scale) else arb(to_fmpq(x))

    def array(self, parameters: Array) -> Array:
        return np.asarray(self._once(lambda x: each(self.number, x), parameters))

    def matrix(self, parameters: Array) -> Array:
        """It stays exact: a real layer has millions of weights, and each ball would be a Python object."""
        return parameters

    def times(self, X: Array, matrix: Array) -> Array:
        """The midpoints' product is taken exactly, and the radii are bounded by the largest weight."""
        rows = self._once(lambda X: [_limbs(row) for row in X.reshape(-1, X.shape[-1])], X)
        stacked = np.vstack([limbs for limbs, _, _ in rows])
        used = stacked.any(axis=0) | (np.arange(len(matrix)) == 0)  # tokens are often sparse
        products = iter(Operand(stacked[:, used]).gram(Operand(matrix[used].T)).tolist())
        reach, results = self.number(max(matrix.max(), -matrix.min())) * len(matrix), []
        for _, units, error in rows:
            parts = [np.array(next(products), dtype=object) * unit for unit in units]
            results.append(sum(parts, arb(0, (error * reach).upper())))
        return np.array(results, dtype=object).reshape(*X.shape[:-1], -1)

    def shift(self, scores: Array) -> Array:
        return super().shift(each(arb.mid, scores))

    def turns(self, places: Array, frequencies: Frequencies) -> tuple[Array, Array]:
        if (key := (places.tobytes(), frequencies)) not in self._turns:  # heads nearly always share them
            angles = np.outer(places.astype(object), [*map(to_fmpq, frequencies)])
            sines, cosines = np.frompyfunc(lambda angle: arb(angle).sin_cos(), 1, 2)(angles)
            self._turns[key] = cosines, sines
        return self._turns[key]
