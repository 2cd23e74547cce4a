"""Targets over a vocabulary. The oracle sees a token of width 1, which is the number of a row."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactattn.formats.vocabularies import Vocabulary
from exactattn.numbers.matrices import Floats
from exactattn.oracle.sources import ExactSource, FloatSource, Source
from exactattn.targets.boxes import Box
from exactattn.targets.functions import ROW_NUMBERS


def taking_rows(box: Box) -> Box:
    """The user's function gets a list of whole numbers in place of X, or a list of such lists."""

    def by_rows(X: Any, *bits: int) -> Any:
        return box.function(np.array(X)[..., 0].astype(int).tolist(), *bits)

    by_rows.__name__ = getattr(box.function, "__name__", type(box.function).__name__)
    vars(by_rows).update(takes=ROW_NUMBERS, dtype_taken="float64")
    return replace(box, function=by_rows, dim=1)


def looking_up(source: Source, vocabulary: Vocabulary) -> Source:
    """For a hidden model, which takes the tokens themselves."""
    if isinstance(source, ExactSource):
        enclose = source.enclose
        return ExactSource(
            lambda query, bits: enclose([vocabulary[int(x.get(0, 0))].entries for x in query], bits)
        )

    def evaluate(X: Floats) -> Floats:
        return source.evaluate(np.array([[vocabulary[int(x[0])].floats for x in rows] for rows in X]))

    return FloatSource(evaluate, source.format)
