"""Picking rows that span a space, well-conditioned ones first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from flint import fmpq, fmpq_mat

from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.tokens import Token, dot, token_rows

_CLEAR, _FAINTEST = 1e-9, 1e-4  # the least part of a row that counts as new, for sharp and for noisy answers
_NOISE_ROOM = 64


@dataclass(frozen=True)
class Resolution:
    """How small a new part of a row can be told from noise in the answers."""

    noise: float  # relative

    @property
    def is_sharp(self) -> bool:
        """Then any part counts, however small."""
        return self.noise * _NOISE_ROOM < _CLEAR**2

    @property
    def cut(self) -> float:
        return min(max(_CLEAR, _NOISE_ROOM * self.noise), _FAINTEST)


def normals(rows: Sequence[Token], size: int) -> list[list[fmpq]]:
    """A basis of the vectors that are orthogonal to these rows, in whole numbers."""
    matrix = token_rows(rows, size) if rows else fmpq_mat(1, size)
    kernel, count = matrix.numer_denom()[0].nullspace()
    return [[fmpq(kernel[i, k]) for i in range(size)] for k in range(count)]


def unit_rows(rows: Floats) -> Floats:
    scaled = rows / np.maximum(abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
    return floats(scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1))


@dataclass
class Span:
    """The rows so far, exactly, and an orthonormal basis of the parts of them that floats can see."""

    size: int
    resolution: Resolution
    rows: list[Token] = field(default_factory=list)
    _basis: list[Floats] = field(default_factory=list)

    @property
    def lacks(self) -> int:
        return self.size - len(self.rows)

    @property
    def is_fragile(self) -> bool:
        """Whether some row is new only beyond what floats can see."""
        return len(self._basis) < len(self.rows)

    def outside(self, rows: Floats) -> Floats:
        """What is left of each row, scaled to length 1, outside the span."""
        rest = unit_rows(rows)
        for _ in range(2 if self._basis else 0):  # a second pass removes what rounding left
            rest -= rest @ floats(self._basis).T @ floats(self._basis)
        return rest

    def extend(self, rows: Floats, merits: Floats, exact: Callable[[int], Token]) -> list[int]:
        """Take in rows until none adds anything, and return their numbers. A merit is log₂ of a weight."""
        if not self.lacks or not len(rows):
            return []
        rest, chosen = self.outside(rows), list[int]()
        # Floats cannot tell what is new beside a row that only exact arithmetic saw.
        while self.lacks and not self.is_fragile:
            lengths = np.linalg.norm(rest, axis=1)
            if not len(clear := np.flatnonzero(lengths > self.resolution.cut)):
                break
            k = int(clear[(np.log2(lengths[clear]) + merits[clear]).argmax()])
            self._basis.append(unit := rest[k] / lengths[k])
            rest -= np.outer(rest @ unit, unit)
            self.rows.append(exact(k))
            chosen.append(k)
        waiting = iter(map(int, np.argsort(-merits, kind="stable")) if self.resolution.is_sharp else ())
        while self.lacks and self.resolution.is_sharp:
            normal = self.some_normal()
            if (found := next((k for k in waiting if dot(exact(k), normal)), None)) is None:
                break
            self.rows.append(exact(found))
            chosen.append(found)
        return chosen

    def some_normal(self) -> list[fmpq]:
        """A random one, so that a row which is orthogonal to it is all but surely in the span."""
        every = normals(self.rows, self.size)
        weights = np.random.default_rng(0).integers(1, 2**62, len(every)).tolist()
        return list((fmpq_mat([weights]) * fmpq_mat(every)).entries())
