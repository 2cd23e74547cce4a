"""A layer as its users see it: query, key, value and output weights, head by head, in float64.

The arrays are views of the model's own, so rearranging a large layer costs next to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from exactattn.models import Head, Model
from exactattn.models.forms import Bilinear, Projections
from exactattn.models.origins import IDLE
from exactattn.models.parameters import with_norm
from exactattn.models.score import Score
from exactattn.numbers.matrices import Floats, Matrix, floats


class Rows(NamedTuple):
    """One head's rows of a projection."""

    weight: Floats
    bias: Floats

    def same(self, other: "Rows") -> bool:
        first_rows_agree = np.array_equal(self.weight[0], other.weight[0])
        return first_rows_agree and all(map(np.array_equal, self, other))


def value_factors(head: Head) -> tuple[Floats, Floats]:
    """V and Oᵀ, each with one row for each of the head's inner coordinates."""
    first, *rest = head.value.factors
    return floats(first).T, floats(rest[0]) if rest else np.eye(first.shape[1])


def _query_and_key(head: Head) -> tuple[Rows, Rows]:
    """A plain head has only u = Kᵀ·(query bias), so its biases are taken from its origins if it has them."""
    form, u = head.score.form, head.origins.get("u")
    if isinstance(form, Bilinear) and u and np.array_equal(u.tensors[0].values, form.W.factors[0].T):
        K, query_bias = (tensor.values for tensor in u.tensors)
        key = head.origins.get(IDLE)
        key_bias = key.tensors[-1].values.ravel() if key else np.zeros(len(K))
        return Rows(floats(form.W.factors[-1]), query_bias.ravel()), Rows(K, key_bias)
    rows = form.projections
    return Rows(floats(rows.Q), floats(rows.query_bias)), Rows(floats(rows.K), floats(rows.key_bias))


def _value_biases(model: Model, sizes: Sequence[int]) -> tuple[list[Floats], Floats]:
    """Each head's value bias, and the output bias. Without origins, all of c counts as the output bias."""
    tensors = model.origins["c"].tensors if "c" in model.origins else []
    if len(tensors) == 4 and tensors[0].values.size == sum(sizes):
        return np.split(tensors[0].values.ravel(), np.cumsum(sizes)[:-1]), tensors[3].values.ravel()
    return [np.zeros(size) for size in sizes], floats(model.c)


def with_rows(score: Score, query: Rows, key: Rows) -> Score:
    """The score with other projections, in the form that its other parts call for."""
    old = score.form if isinstance(score.form, Projections) else None
    if old and (old.rotary or old.norm or score.cap):
        form = replace(old, K=key.weight, Q=query.weight, key_bias=key.bias, query_bias=query.bias)
        return replace(score, form=form)
    return replace(score, form=Bilinear(Matrix((key.weight.T, query.weight)), query.bias @ key.weight))


@dataclass(frozen=True, eq=False)
class Weights:
    """`source` supplies all else: positions, masks, scales and norms."""

    source: Model
    scores: Sequence[Score]
    query: Sequence[Rows]
    key: Sequence[Rows]
    value: Sequence[Rows]
    output: Sequence[Floats]  # transposed, so that its rows go with those of the values
    output_bias: Floats

    @classmethod
    def of(cls, model: Model) -> "Weights":
        query, key = zip(*map(_query_and_key, model.heads), strict=True)
        values, output = zip(*map(value_factors, model.heads), strict=True)
        biases, output_bias = _value_biases(model, [len(V) for V in values])
        scores = [head.score for head in model.heads]
        return cls(model, scores, query, key, list(map(Rows, values, biases)), output, output_bias)

    @property
    def uniform(self) -> bool:
        """Whether all heads' queries, keys and values have one size, so that any can stand for another."""
        return len({rows.weight.shape for rows in (*self.query, *self.key, *self.value)}) == 1

    @property
    def group_size(self) -> int:
        """How many heads in a row share one key and value head."""
        count = len(self.key)

        def shared(head: int, first: int) -> bool:
            return self.key[head].same(self.key[first]) and self.value[head].same(self.value[first])

        sizes = (size for size in range(count, 0, -1) if count % size == 0)
        return next(n for n in sizes if all(shared(h, h - h % n) for h in range(count) if h % n))

    def model(self) -> Model:
        scores = map(with_rows, self.scores, self.query, self.key)
        pairs = list(zip(self.value, self.output, strict=True))
        values = [Matrix((rows.weight.T, output)) for rows, output in pairs]
        c = sum((rows.bias @ output for rows, output in pairs if rows.bias.any()), self.output_bias)
        return with_norm(Model(map(Head.of, scores, values), c), self.source.norm)
