"""A model as real code holds it: with keys and queries of its own in each head, and perhaps a residual."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from exactattn.equivalence.distance.weights import Rows, Weights
from exactattn.models import AnyModel, Model, attention
from exactattn.models.attention import Attending, Formula
from exactattn.models.masks import Layout, MaskKind
from exactattn.models.score import Score
from exactattn.numbers.arithmetics import Arithmetic, Rounded
from exactattn.numbers.floating import Format
from exactattn.numbers.matrices import Array, Matrix, floats

HeadEdit = Callable[[Score, Matrix], tuple[Score, Matrix]]


def _as_stored(score: Score, query: Rows, key: Rows) -> Score:
    """With the biases that a checkpoint stores, whose rounding real code suffers even where they cancel."""
    form = score.form.projections
    return replace(
        score, form=replace(form, K=key.weight, Q=query.weight, key_bias=key.bias, query_bias=query.bias)
    )


def _terms_of_c(model: AnyModel, weights: Weights) -> Array:
    """A value bias passes through the output weights, and is rounded even where it leaves c near 0."""
    c = abs(floats(model.formula.c))
    if not (isinstance(model, Model) and "c" in model.origins):
        return np.maximum(c, np.median(c))
    pairs = zip(weights.value, weights.output, strict=True)
    squares = (rows.bias**2 @ output**2 for rows, output in pairs if rows.bias.any())
    return np.maximum(c, np.sqrt(sum(squares, weights.output_bias**2)))


@dataclass(frozen=True, eq=False)
class Layer:
    formula: Formula
    terms_of_c: Array  # for each output, the size of the terms that real code adds up to get c
    residual: bool  # each token is added to its output
    arithmetic: Arithmetic = field(default_factory=Arithmetic)

    @classmethod
    def of(cls, model: AnyModel, residual: bool = False) -> "Layer":
        weights = Weights.of(model if isinstance(model, Model) else Model(model.heads))
        scores = map(_as_stored, weights.scores, weights.query, weights.key)
        values = (Matrix(tuple(map(floats, head.value.factors))) for head in model.heads)
        formula = replace(
            model.formula, heads=list(zip(scores, values, strict=True)), c=floats(model.formula.c)
        )
        return cls(formula, _terms_of_c(model, weights), residual)

    @property
    def scores(self) -> list[Score]:
        return [score for score, _ in self.formula.heads]

    @property
    def dim(self) -> int:
        return self.scores[0].dim

    @property
    def outputs(self) -> int:
        return len(self.formula.c)

    @property
    def mask(self) -> MaskKind | None:
        return self.formula.mask

    def rounded(self, format: Format) -> "Layer":
        return replace(self, arithmetic=Rounded(format))

    def edited(self, edit: HeadEdit, heads: Sequence[int] = ()) -> "Layer":
        """These heads edited, or all of them."""
        old = enumerate(self.formula.heads)
        new = [edit(*head) if not heads or index in heads else head for index, head in old]
        return replace(self, formula=replace(self.formula, heads=new))

    def with_mask(self, **changes: Any) -> "Layer":
        return self.edited(lambda score, v: (replace(score, mask=replace(score.mask, **changes)), v))

    def attending(self, X: Array, places: Array) -> Iterator[Attending]:
        """Each head on B×N×d tokens, with the queries at these places."""
        X = self.arithmetic.round(X)
        return attention.attending(
            self.formula, self.arithmetic, X, X[:, places], Layout.of(X.shape[1], places)
        )

    def finish(self, total: Array, X: Array, places: Array) -> Array:
        """From the sum of the heads to the layer's outputs."""
        outputs = attention.finish(self.formula, self.arithmetic, total)
        return self.arithmetic.round(outputs + X[:, places]) if self.residual else outputs

    def __call__(self, X: Array, places: Array) -> Array:
        """The B×T×m outputs at T places. Overflow gives NaN or infinity."""
        return self.finish(reduce(np.add, (head.outputs() for head in self.attending(X, places))), X, places)


def outputs_at_scale(head: Attending, factor: float) -> Array:
    """The head's outputs if its scale were this many times larger."""
    return replace(head, score=head.score.times(Fraction(factor))).outputs()
