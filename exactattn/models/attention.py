"""Attention, written once. Every function takes the arithmetic in which to compute.

    tokens → norm → keys, queries, values → scores → softmax → mean → Σ heads + c

Only the checker has a second copy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.models.forms import products
from exactattn.models.masks import Layout, MaskKind
from exactattn.models.norms import Norm
from exactattn.models.score import Score
from exactattn.numbers.arguments import whole
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.matrices import Array, Matrix

_QUERIES_AT_ONCE = 128  # keeps a block of scores in the processor's cache


@dataclass(frozen=True)
class Formula:
    """c + Σ heads, or with a `readout` w the one number c + wᵀReLU(Σ heads). A head is (score, v)."""

    heads: Sequence[tuple[Score, Matrix]]
    c: Array
    readout: Array | None = None
    norm: Norm | None = None  # in front of the heads

    @property
    def mask(self) -> MaskKind | None:
        return self.heads[0][0].mask.kind

    @property
    def features(self) -> list[str]:
        """What keeps it from being made of plain heads alone, in words."""
        of_scores = dict.fromkeys(name for score, _ in self.heads for name in score.features)
        return [*of_scores, *([f"a {self.norm} in front"] if self.norm else [])]

    def place(self, at: Any, length: int) -> int:
        """The token that a caller's `at` means, counted from 0, if the output is defined there."""
        place = whole(at, keyword("at"), -length, length - 1) % length
        if self.mask is None and place != length - 1:
            raise InputError("the model states no mask, so only its last token has an output; give it a mask")
        if self.mask == "cross" and length == 1:
            raise InputError("X: cross-attention needs a key besides its query; give two tokens or more")
        return place

    def as_queries(self, arithmetic: Arithmetic, b: Array) -> Array:
        return self.norm.of(arithmetic, b) if self.norm else b

    def as_keys(self, arithmetic: Arithmetic, X: Array) -> Array:
        """Under a cross mask they come from another network, and pass no norm of this one."""
        return X if self.mask == "cross" else self.as_queries(arithmetic, X)


def softmax(arithmetic: Arithmetic, scores: Array, copies: Any = None) -> Array:
    """Along the last axis. A score may stand for several `copies` of its token, whose weights it then has."""
    weights = arithmetic.exp(scores - arithmetic.shift(scores))
    if copies is not None:
        weights = weights * copies
    return arithmetic.round(weights / weights.sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Attending:
    """One head at work on one batch."""

    arithmetic: Arithmetic
    score: Score
    value: Matrix
    keys: Array
    queries: Array
    values: Array  # through the first factor of v
    layout: Layout

    @cached_property
    def products(self) -> Array:
        return products(self.score.form, self.arithmetic, self.keys, self.queries, self.layout)

    @cached_property
    def scores(self) -> Array:
        """B×T×N."""
        return self.score.of_products(self.arithmetic, self.products, self.layout.offsets)

    def _means(self, scores: Array) -> Array:
        weights, runs = softmax(self.arithmetic, scores), self.layout.runs
        if runs is not None:
            weights = np.add.reduceat(weights, runs.cumsum() - runs, axis=-1)
        return self.arithmetic.round(weights @ self.values)

    def written(self, means: Array) -> Array:
        """Means of the values, through the rest of v."""
        return reduce(self.arithmetic.times, map(self.arithmetic.matrix, self.value.factors[1:]), means)

    def under(self, scores: Array) -> Array:
        """The head's B×T×m outputs if it had these scores."""
        return self.written(self._means(scores))

    def _block(self, rows: slice) -> "Attending":
        """Some of the queries, which stand in rising order, without the keys that a causal mask hides."""
        places = self.layout.queries[rows]
        seen = slice(places[-1] + 1 if self.score.mask.kind == "causal" else None)
        keys, values, layout = (
            self.keys[:, seen],
            self.values[:, seen],
            Layout(places, self.layout.keys[seen]),
        )
        return replace(self, keys=keys, queries=self.queries[:, rows], values=values, layout=layout)

    def outputs(self) -> Array:
        if len(self.layout.queries) == 1:
            return self.under(self.scores)
        starts = range(0, len(self.layout.queries), _QUERIES_AT_ONCE)
        blocks = (self._block(slice(start, start + _QUERIES_AT_ONCE)) for start in starts)
        return self.written(np.concatenate([block._means(block.scores) for block in blocks], axis=1))


def attending(
    formula: Formula, arithmetic: Arithmetic, X: Array, b: Array, layout: Layout
) -> Iterator[Attending]:
    """Each head on the B×N×d tokens X, or one for each run, and on the B×T×d queries b."""
    X, b = formula.as_keys(arithmetic, X), formula.as_queries(arithmetic, b)
    for score, value in formula.heads:
        keys, queries = score.form.keys(arithmetic, X, layout), score.form.queries(arithmetic, b, layout)
        values = arithmetic.round(arithmetic.times(X, arithmetic.matrix(value.factors[0])))
        yield Attending(arithmetic, score, value, keys, queries, values, layout)


def finish(formula: Formula, arithmetic: Arithmetic, total: Array) -> Array:
    """From the sum of the heads to the outputs."""
    if formula.readout is not None:
        z = arithmetic.round(total)
        total = (z + abs(z)) / 2 @ arithmetic.array(formula.readout)[:, None]
    return arithmetic.round(total + arithmetic.array(formula.c))


def outputs(formula: Formula, arithmetic: Arithmetic, X: Array, b: Array, layout: Layout) -> Array:
    """B×T×m. In floats, overflow gives NaN or infinity."""
    heads = attending(formula, arithmetic, X, b, layout)
    return finish(formula, arithmetic, reduce(np.add, (head.outputs() for head in heads)))
