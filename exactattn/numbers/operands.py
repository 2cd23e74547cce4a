"""Exact products of wide matrices, at the speed of floats where the entries allow it.

A matrix of floats is cut into slices of short integers. A product of two slices has only sums below 2⁵³,
in whatever order they are taken, so float64 computes it without rounding.
"""

from dataclasses import dataclass
from functools import cached_property
from operator import mul

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from exactattn.numbers.matrices import Array, Floats, floats, integers
from exactattn.numbers.scalars import power_of_two

_MOST_SLICES = 6  # beyond this, flint's integers are quicker
_Slices = list[tuple[Floats, int]]  # Σ slice·2^exponent


def _slices(rest: Floats) -> _Slices | None:
    bits, slices = (53 - rest.shape[1].bit_length()) // 2, []
    for _ in range(_MOST_SLICES):
        exponent = int(np.frexp(abs(rest).max())[1]) - bits
        leading = np.trunc(np.ldexp(rest, -exponent))
        slices.append((leading, exponent))
        rest = rest - np.ldexp(leading, exponent)
        if not rest.any():
            return slices
    return None


def _fits_float32(array: Array) -> bool:
    with np.errstate(over="ignore"):
        return array.dtype != object and np.array_equal(array.astype(np.float32), array)


@dataclass(frozen=True, eq=False)
class Operand:
    """A matrix, with each column times its entry of `gain`."""

    matrix: Array
    gain: Array | None = None

    @cached_property
    def _slices(self) -> _Slices | None:
        if self.matrix.dtype == object:
            return None
        if self.gain is None or (self.gain == 1).all():
            return _slices(floats(self.matrix))
        is_exact = _fits_float32(self.matrix) and _fits_float32(self.gain)  # 48 bits
        return _slices(np.multiply(self.matrix, self.gain, dtype=np.float64)) if is_exact else None

    @cached_property
    def _integers(self) -> tuple[fmpz_mat, fmpq]:
        matrix, unit = integers(self.matrix)
        if self.gain is None:
            return matrix, unit
        (gain, gain_unit), (rows, columns) = integers(self.gain), self.matrix.shape
        folded = list(map(mul, matrix.entries(), gain.entries() * rows))
        return fmpz_mat(rows, columns, folded), unit * gain_unit

    def gram(self, other: "Operand") -> fmpq_mat:
        """self·otherᵀ: the inner products of the rows."""
        if other._slices is None or self._slices is None:
            (A, A_unit), (B, B_unit) = self._integers, other._integers
            return fmpq_mat(A * B.transpose()) * (A_unit * B_unit)
        lowest = self._slices[-1][1] + other._slices[-1][1]
        total = sum(
            (left @ right.T).astype(np.int64).astype(object) << (i + j - lowest)
            for left, i in self._slices
            for right, j in other._slices
        )
        return fmpq_mat(fmpz_mat(np.asarray(total).tolist())) * power_of_two(lowest)
