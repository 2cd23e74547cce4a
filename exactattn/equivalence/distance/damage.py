"""The limit of the default tolerance: rounding that spoils a layer does not make it close."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from flint import arb, fmpq

from exactattn.equivalence.distance.bound import Gaps
from exactattn.models import Model
from exactattn.models.evaluate import float_outputs

# Of a layer's output. Without cancellation or underflow, two casts to bfloat16 cost at most half of this.
MOST_DAMAGE = fmpq(1, 32)
_SAMPLES = 32  # enough that twice the measured output of heads that do not cancel exceeds each v


def _typical_output(model: Model) -> float:
    """The root mean square of the output's norm, on pairs of tokens with entries near 1."""
    inputs = np.random.default_rng(0).normal(size=(_SAMPLES, 2, model.dim))
    return math.hypot(*float_outputs(model)(inputs).flat) / math.sqrt(_SAMPLES)


def _largest(sizes: Sequence[arb]) -> arb:
    return reduce(arb.max, sizes, arb(0))


def _together(sizes: Sequence[arb]) -> arb:
    """The size of a sum of unrelated terms."""
    return sum((size * size for size in sizes), arb(0)).abs_upper().sqrt()


def damaged(left: Model, right: Model, gaps: Gaps) -> list[str]:
    """The parameters whose gaps change the layer too much to be close, even if rounding caused them.

    On tokens with entries near 1, a head's outputs are about as large as its v, and its scores as its W.
    Scores below 1 leave attention nearly even, so tiny scores may be lost, and so may a faint head,
    though not many that add up.
    """
    effects = {"W": [], "u": [], "v": [head["v"].distance for head in gaps.heads], "c": [gaps.c.distance]}
    for head in gaps.heads:
        scores = head["W"].size.max(head["u"].size).max(arb(1))
        for name in "Wu":
            effects[name].append(head["v"].size * head[name].distance / scores)
    sizes = [gaps.c.size, *(head["v"].size for head in gaps.heads)]
    typical = max(_typical_output(left), _typical_output(right))

    def harmless(parts: Sequence[arb], combined: Callable[[Sequence[arb]], arb]) -> bool:
        output = combined(sizes)
        if 0 < typical < math.inf:  # heads can cancel one another, which their sizes do not show
            output = output.min(2 * arb(typical))
        return bool(combined(parts) <= MOST_DAMAGE * output)

    return [
        name
        for name, parts in effects.items()
        if not (harmless(parts, _largest) and harmless(parts, _together))
    ]
