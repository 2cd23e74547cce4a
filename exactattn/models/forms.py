"""The product of a key and a query, before any scale, cap or offset bias. It has two forms."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from exactattn.models.masks import Layout, Offsets
from exactattn.models.norms import unit_rms
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.matrices import Array, Matrix

Pairing = Literal["halves", "adjacent"]
PAIRINGS: tuple[Pairing, ...] = get_args(Pairing)


@dataclass(frozen=True)
class Rotary:
    """With n frequencies, the first 2n rows of k and of q rotate, in pairs (j, j + n) or (2j, 2j + 1).

    Read a pair as one complex number. At offset δ it adds amplitude·Re(conj(kⱼ)·qⱼ·e^(iθⱼδ)) to the product.
    """

    frequencies: tuple[Fraction, ...]
    pairing: Pairing = "halves"
    amplitude: Fraction = Fraction(1)

    @property
    def rows(self) -> tuple[range, range]:
        """The rows that hold the pairs' real parts, and those that hold their imaginary parts."""
        n = len(self.frequencies)
        if self.pairing == "halves":
            return range(n), range(n, 2 * n)
        return range(0, 2 * n, 2), range(1, 2 * n, 2)

    def _turned(self, arithmetic: Arithmetic, x: Array, cos: Any, sin: Any) -> Array:
        """Keys and queries each take the root of the amplitude, as they do in real code."""
        round, gain = arithmetic.round, arithmetic.sqrt(arithmetic.number(self.amplitude))
        cos, sin = round(cos * gain), round(sin * gain)
        first, second = (slice(rows.start, rows.stop, rows.step) for rows in self.rows)
        real, imaginary, turned = x[..., first], x[..., second], x.copy()
        turned[..., first] = round(real * cos) - round(imaginary * sin)
        turned[..., second] = round(real * sin) + round(imaginary * cos)
        return round(turned)

    def at(self, arithmetic: Arithmetic, x: Array, places: Offsets) -> Array:
        """Keys or queries, turned to these places."""
        return self._turned(arithmetic, x, *arithmetic.turns(places, self.frequencies))

    def along(self, arithmetic: Arithmetic, k: Array, q: Array, places: Offsets) -> Array:
        """The B×N products of B×r turned queries with B×r keys that stand at each of N places.

        They are linear in the cosines and sines, so a key is turned twice, and not N times.
        """
        pairs, total = 2 * len(self.frequencies), (k * q)[:, 2 * len(self.frequencies) :].sum(axis=1)[:, None]
        if (k[:, :pairs] == 0).all():
            return np.broadcast_to(total, (len(total), len(places)))
        for unit, table in zip(((1, 0), (0, 1)), arithmetic.turns(places, self.frequencies), strict=True):
            terms = self._turned(arithmetic, k, *unit) * q
            total = total + (terms[:, self.rows[0]] + terms[:, self.rows[1]]) @ table.T
        return np.asarray(total)


@dataclass(frozen=True, eq=False)
class QKNorm:
    """k ↦ key_gain ⊙ k/√(mean k² + ε), and likewise q, before any rotation."""

    eps: Fraction
    key_gain: Array
    query_gain: Array


@dataclass(frozen=True, eq=False)
class Projections:
    """k·q for k = Kx + key_bias and q = Qb + query_bias, each perhaps normalised and then rotated."""

    K: Array
    Q: Array
    key_bias: Array
    query_bias: Array
    rotary: Rotary | None = None
    norm: QKNorm | None = None

    @property
    def dim(self) -> int:
        return int(self.K.shape[1])

    @property
    def projections(self) -> "Projections":
        return self

    def _projected(self, arithmetic: Arithmetic, X: Array, weight: Array, bias: Array, gain: Any) -> Array:
        x = arithmetic.affine(X, arithmetic.matrix(weight).T, arithmetic.array(bias))
        return (
            arithmetic.round(unit_rms(arithmetic, x, self.norm.eps) * arithmetic.array(gain))
            if self.norm
            else x
        )

    def keys(self, arithmetic: Arithmetic, X: Array, layout: Layout) -> Array:
        """Those of runs are left unturned, since a run has many places."""
        k = self._projected(arithmetic, X, self.K, self.key_bias, self.norm and self.norm.key_gain)
        return self.rotary.at(arithmetic, k, layout.keys) if self.rotary and layout.runs is None else k

    def queries(self, arithmetic: Arithmetic, b: Array, layout: Layout) -> Array:
        q = self._projected(arithmetic, b, self.Q, self.query_bias, self.norm and self.norm.query_gain)
        return self.rotary.at(arithmetic, q, layout.queries) if self.rotary else q


@dataclass(frozen=True, eq=False)
class Bilinear:
    """xᵀ(Wb + u)."""

    W: Matrix
    u: Array

    @property
    def dim(self) -> int:
        return self.W.shape[0]

    @cached_property
    def projections(self) -> Projections:
        """The same product in the other form. A last row, with k = u·x and q = 1, carries any u."""
        *first, Q = self.W.factors
        K = first[0].T if first else np.eye(self.dim)
        if not self.u.any():
            return Projections(K, Q, np.zeros(len(K)), np.zeros(len(K)))
        last_row = np.append(np.zeros(len(K)), 1)
        return Projections(np.vstack([K, self.u]), np.vstack([Q, np.zeros(self.dim)]), 0 * last_row, last_row)

    def keys(self, arithmetic: Arithmetic, X: Array, layout: Layout) -> Array:
        return X

    def queries(self, arithmetic: Arithmetic, b: Array, layout: Layout) -> Array:
        for factor in reversed(self.W.factors):
            b = arithmetic.times(b, arithmetic.matrix(factor).T)
        return arithmetic.round(b + arithmetic.array(self.u))


Form = Bilinear | Projections


def products(form: Form, arithmetic: Arithmetic, keys: Array, queries: Array, layout: Layout) -> Array:
    """B×T×N, from the form's own keys and queries."""
    if layout.runs is None:
        return arithmetic.round(queries @ keys.mT)
    if not (isinstance(form, Projections) and form.rotary):
        return np.repeat(queries @ keys.mT, layout.runs, axis=-1)
    runs = enumerate(np.split(layout.keys, layout.runs.cumsum()[:-1]))
    return np.hstack([form.rotary.along(arithmetic, keys[:, n], queries[:, 0], at) for n, at in runs])[
        :, None
    ]
