"""A layer in float64, with its norm, gains and scale folded into the weights.

A 1 is appended to each token, so the last column of keys and queries is their bias. Behind a LayerNorm
the rows are centred, since its tokens sum to 0. Heads are folded one at a time, when they are asked for.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactattn.equivalence.distance.weights import value_factors
from exactattn.models import Head, Model
from exactattn.models.forms import Rotary
from exactattn.numbers.matrices import Array, Floats, floats


class Factors(NamedTuple):
    """They stand for keysᵀ·queries."""

    keys: Array
    queries: Array


class FoldedScore(NamedTuple):
    turning: Factors  # complex, with a row for each rotary pair, the fastest first
    still: Factors  # the rows that do not rotate
    normalised: Factors | None  # the rows whose sizes a q/k norm takes


def _split(rotary: Rotary | None, keys: Floats, queries: Floats) -> tuple[Factors, Factors]:
    """Into pairs that turn forwards, and other rows. A pair that turns backwards is conjugated."""
    rotary = rotary or Rotary(())
    frequencies, rotated = floats(rotary.frequencies), 2 * len(rotary.frequencies)
    order = np.argsort(-abs(frequencies), kind="stable")
    real, imaginary = (np.array(rows, dtype=int)[order] for rows in rotary.rows)
    unit = np.where(frequencies[order] < 0, -1j, 1j)[:, None]
    k, q = (rows[real] + unit * rows[imaginary] for rows in (keys, queries))
    return Factors(k.conj(), float(rotary.amplitude) * q), Factors(keys[rotated:], queries[rotated:])


@dataclass(frozen=True, eq=False)
class Folded:
    """`heads` are those that count, under their numbers in the model."""

    model: Model
    heads: Mapping[int, Head]

    @classmethod
    def of(cls, model: Model) -> "Folded":
        """Leaves out the heads that a value or output weight of zero silences."""
        heads = enumerate(model.heads)
        return cls(model, {index: head for index, head in heads if all(x.any() for x in head.value.factors)})

    @cached_property
    def _norm(self) -> tuple[Floats, Floats] | None:
        return (floats(norm.gain), floats(norm.shift)) if (norm := self.model.norm) else None

    def _rows(self, weight: Array, bias: Array, of_query: bool = False) -> Floats:
        weight, bias = floats(weight), floats(bias)
        if self._norm and self._normalises(of_query):
            gain, shift = self._norm
            weight, bias = weight * gain, bias + weight @ shift
            if self.model.norm and self.model.norm.kind == "layer":
                weight -= weight.mean(axis=1, keepdims=True)
        return np.column_stack([weight, bias])

    def _normalises(self, query: bool) -> bool:
        return query or self.model.heads[0].score.mask.kind != "cross"

    def score(self, index: int) -> FoldedScore:
        score = self.heads[index].score
        form = score.form.projections
        keys, queries = self._rows(form.K, form.key_bias), self._rows(form.Q, form.query_bias, of_query=True)
        normalised = Factors(keys / len(keys) ** 0.5, queries / len(keys) ** 0.5) if form.norm else None
        if form.norm:
            keys = keys * floats(form.norm.key_gain)[:, None]
            queries = queries * floats(form.norm.query_gain)[:, None]
        turning, still = _split(form.rotary, keys, queries * float(score.scale))
        if not (score.cap or form.norm):  # the key bias of these rows adds one number to every score
            still.keys[:, -1] = 0
        return FoldedScore(turning, still, normalised)

    def value(self, index: int) -> Factors:
        """V and Oᵀ."""
        V, O = value_factors(self.heads[index])
        return Factors(self._rows(V, np.zeros(len(V)))[:, :-1] if self._norm else V, O)

    @cached_property
    def constant(self) -> Floats:
        """c, with what the values make of the norm's shift."""
        c = floats(self.model.c)
        if self._norm and self._normalises(query=False) and (shift := self._norm[1]).any():
            return sum((V @ shift @ O for V, O in map(value_factors, self.heads.values())), c)
        return c
