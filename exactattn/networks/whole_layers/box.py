"""The target with its norm and residual undone, so that what is left is a sum of plain heads."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct

from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.models.norms import NormKind
from exactattn.numbers.floating import Format
from exactattn.numbers.matrices import Floats, floats
from exactattn.oracle.asking import Oracle

_REACH = 0.98  # a norm's output has a size below 1
_ENTRIES_AT_ONCE = 2**21


def size(x: Floats) -> float:
    """The root mean square of the entries."""
    return float(np.sqrt(np.mean(x * x)))


def directions(rng: np.random.Generator, count: int, dim: int) -> Floats:
    """Random rows of size 1."""
    rows = rng.standard_normal((count, dim))
    return floats(rows / np.sqrt(np.mean(rows * rows, axis=1, keepdims=True)))


def orthogonal_rows(rng: np.random.Generator, dim: int) -> Floats:
    """A random basis of size 1. Unlike a QR's, its last bits do not vary with the number of threads."""
    rows = np.eye(dim) * math.sqrt(dim)
    for _ in range(3):
        rows = dct(rows[:, rng.permutation(dim)] * rng.choice([-1, 1], dim), norm="ortho")
    return rows


@dataclass(frozen=True)
class Box:
    """Its tokens are those that leave the norm. Those of a LayerNorm sum to 0, so have d − 1 coordinates."""

    oracle: Oracle
    norm: NormKind | None
    eps: float
    residual: bool
    report: Callable[[str], None]  # is told each stage

    @property
    def format(self) -> Format:
        assert self.oracle.format is not None
        return self.oracle.format

    @property
    def dim(self) -> int:
        return self.oracle.dim - (self.norm == "layer")

    @property
    def reach(self) -> float:
        """The largest size of a token."""
        return math.inf if self.norm is None else _REACH

    def require_fit(self, outputs: int) -> None:
        if self.residual and outputs != self.oracle.dim:
            raise InputError(
                f"{keyword('residual')} needs as many outputs as the width {self.oracle.dim}, and the target "
                f"has {outputs}; leave it out"
            )

    def lift(self, rows: Floats) -> Floats:
        """From these coordinates to the target's. It keeps lengths, so it also lifts linear forms."""
        if self.norm != "layer":
            return rows
        return floats(idct(np.insert(rows, 0, 0, axis=-1), norm="ortho"))

    def ask_raw(self, X: Floats) -> Floats:
        """The answers to B×N×d tokens in front of the norm, less the residual."""
        X = self.format.round(X)
        return self.oracle.ask_vectors(X) - (X[:, -1] if self.residual else 0)

    def ask(self, Z: Floats) -> Floats:
        """The B×m answers to B×N tokens."""
        X = self.lift(Z)
        if self.norm is not None:
            X = X * np.sqrt(self.eps / (1 - np.mean(X * X, axis=-1, keepdims=True)))
        return self.ask_raw(X)

    def probe(self, keys: Floats, queries: Floats) -> Floats:
        """The answers to [a₁ + b; …; aₙ + b; b], for B×n keys a and B queries b. Either B may be 1."""
        count = max(len(keys), len(queries))
        keys = np.broadcast_to(keys, (count, *keys.shape[1:]))
        queries = np.broadcast_to(queries, (count, self.dim))
        step = max(1, _ENTRIES_AT_ONCE // keys[0].size)
        answers = []
        for start in range(0, count, step):
            a, b = keys[start : start + step], queries[start : start + step, None]
            answers.append(self.ask(np.concatenate([a + b, b], axis=1)))
        return np.concatenate(answers)

    def shortened(self, keys: Floats, queries: Floats) -> Floats:
        """Each query b, shortened if need be until b and its a + b are within reach. Rows pair off."""
        if self.norm is None:
            return queries
        aa, ab, bb = (np.mean(x * y, axis=-1) for x, y in ((keys, keys), (keys, queries), (queries, queries)))
        longest = np.minimum((np.sqrt(ab**2 + bb * (_REACH**2 - aa)) - ab) / bb, _REACH / np.sqrt(bb))
        return floats(queries * np.minimum(1, longest)[:, None])
