"""A Transformer's ReLU network in reduced form, which is all that its function determines."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactattn.models.parameters import Transformer
from exactattn.numbers.arithmetics import each
from exactattn.numbers.balls import ONE, ZERO
from exactattn.numbers.matrices import Array
from exactattn.numbers.scalars import to_fmpq


class Kinked(NamedTuple):
    """z ↦ (v·z + Σₖ signs[k]·|B[k]·z|)/2."""

    v: Array
    signs: Array
    B: Array

    def gradient(self, x: Array) -> Array:
        sides = np.array([1 if t >= 0 else -1 for t in self.B @ x], dtype=object)
        return np.asarray((self.v + (self.signs * sides) @ self.B) / 2)

    def room(self, x: Array) -> fmpq:
        """No kink is nearer to x in the sum norm."""
        return min([ONE, *(abs(row @ x) / abs(row).max() for row in self.B)])


def reduced(model: Transformer) -> Kinked:
    """Parallel units are merged, and those that then cancel are dropped."""
    A, w = each(to_fmpq, model.A), each(to_fmpq, model.w)
    weights: dict[tuple[fmpq, ...], fmpq] = defaultdict(fmpq)
    for column, w_k in zip(A.T, w, strict=True):
        if lead := next((x for x in column if x), ZERO):
            weights[tuple(column / lead)] += w_k * abs(lead)
    kinks = [(1 if total > 0 else -1, np.array(n) * abs(total)) for n, total in weights.items() if total]
    B = np.array([row for _, row in kinks], dtype=object).reshape(len(kinks), model.dim)
    return Kinked(A @ w, np.array([sign for sign, _ in kinks], dtype=object), B)
