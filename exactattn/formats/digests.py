"""The digest by which a journal knows a hidden model again. Its bytes are part of the journal format."""

import hashlib
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from exactattn.formats.model_data import model_to_data
from exactattn.models import AnyModel, Model


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, numbers.Rational):
        yield f"{int(value.numerator):x}/{int(value.denominator):x}"
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield value.shape, hashlib.blake2b(value.tobytes()).digest()
    elif isinstance(value, list | tuple | np.ndarray):
        yield "["
        for item in value.flat if isinstance(value, np.ndarray) else value:
            yield from _parts(item)
        yield getattr(value, "shape", "]")
    elif value is not None:
        yield value


def model_digest(model: AnyModel) -> str:
    formula = model.formula
    content: list[Any]
    if isinstance(model, Model) and formula.features:
        content = [repr(model_to_data(model))]
    else:
        heads = [[score.factors, score.u, str(score.scale), value.factors] for score, value in formula.heads]
        content = [heads, formula.c, formula.readout]
    digest = hashlib.blake2b(digest_size=16)
    for part in _parts(content):
        digest.update(repr(part).encode() + b"\n")
    return digest.hexdigest()
