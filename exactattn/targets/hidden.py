"""A model hidden behind a source of answers."""

from collections.abc import Callable, Sequence

import numpy as np
from flint import fmpq

from exactattn.errors import Overflow
from exactattn.models import AnyModel
from exactattn.models.evaluate import exact_evaluator, exact_outputs, float_outputs
from exactattn.numbers.balls import Ball
from exactattn.numbers.floating import FORMATS, Format
from exactattn.numbers.matrices import Floats
from exactattn.numbers.tokens import Query, float_tokens
from exactattn.oracle.sources import ExactSource, FloatSource

Enclose = Callable[[Query, int], Sequence[Ball]]
_SIGN_BITS = (80, 1024)  # an output that is still not told from 0 counts as 0


def coarsened(enclose: Enclose, noise: fmpq) -> Enclose:
    """With each answer moved by up to `noise`."""

    def coarse(query: Query, bits: int) -> list[Ball]:
        return [Ball(round(mid / noise) * noise, rad) for mid, rad in enclose(query, bits)]

    return coarse if noise else enclose


def model_source(
    model: AnyModel, format: Format | None, *, labels: bool, noise: fmpq
) -> ExactSource | FloatSource:
    """Exact enclosures, moved by up to `noise`; or float64 outputs, rounded to the format or to signs."""
    if format is None:
        return ExactSource(coarsened(exact_outputs(model), noise))
    outputs = float_outputs(model)

    def answer(X: Floats) -> Floats:
        y = outputs(X)
        if not np.isfinite(rounded := format.round(y)).all():
            raise Overflow(f"the model's output overflows {format.name}; use a wider format")
        return np.where(y > 0, 1.0, -1.0) if labels else rounded

    return FloatSource(answer, format, labels)


def true_labels(model: AnyModel) -> FloatSource:
    """The sign of the real output, on tokens in float64."""
    enclose = exact_evaluator(model)

    def label(X: Floats) -> float:
        for bits in _SIGN_BITS:
            y = enclose(float_tokens(X), bits)
            if not y.rad or abs(y.mid) > y.rad:
                break
        return 1.0 if y.mid > y.rad else -1.0

    return FloatSource(lambda batch: np.array([[label(X)] for X in batch]), FORMATS["float64"], labels=True)
