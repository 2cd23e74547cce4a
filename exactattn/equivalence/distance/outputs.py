"""The gap between two layers' outputs on random inputs of realistic size. It is a sample, not a bound."""

import math
from dataclasses import dataclass

import numpy as np

from exactattn.equivalence.distance.settings import qk_norm_of
from exactattn.models import Model
from exactattn.models.evaluate import float_outputs
from exactattn.models.token_sizes import telling_size
from exactattn.numbers.matrices import Floats

_INPUTS = {2: 16, 16: 8, 256: 2}  # how many of each length
LONGEST = max(_INPUTS)
_SIZING_HEADS, _SIZING_TOKENS = 8, 16


@dataclass(frozen=True)
class OutputGap:
    """Root mean squares over entries, at the length where the gap is largest."""

    absolute: float
    relative: float  # to the outputs of the larger side
    token_size: float


def _rms(values: Floats) -> float:
    return float(np.hypot.reduce(abs(values), axis=None) / math.sqrt(values.size))


def _token_size(model: Model, rng: np.random.Generator) -> float:
    """Entries near 1, or smaller if those would saturate a typical head. Behind a norm, any size will do."""
    if model.norm or qk_norm_of(model.heads[0].score):
        return 1.0
    pilot, formula = rng.normal(size=(2, _SIZING_TOKENS, model.dim)), model.formula
    sizes = [telling_size(formula, score, pilot) for score, _ in formula.heads[:_SIZING_HEADS]]
    return min(1.0, float(np.median(sizes)))


def output_gap(left: Model, right: Model) -> OutputGap:
    rng = np.random.default_rng(0)
    size, masks = _token_size(left, rng), {left.formula.mask, right.formula.mask}
    sees_ahead = "bidirectional" in masks and None not in masks
    outputs = []
    for length, count in _INPUTS.items():
        X, at = size * rng.normal(size=(count, length, left.dim)), (length - 1) // 2 if sees_ahead else -1
        outputs.append([float_outputs(model, at)(X) for model in (left, right)])
    gap = max(_rms(mine - theirs) for mine, theirs in outputs)
    typical = max(_rms(np.vstack(side)) for side in zip(*outputs, strict=True))
    return OutputGap(gap, gap / typical if gap else 0.0, size)
