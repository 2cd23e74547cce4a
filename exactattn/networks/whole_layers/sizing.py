"""The pilot: sizes for the key a and the query b at which attention is neither flat nor hard."""

import math
from typing import NamedTuple

import numpy as np

from exactattn.errors import Mismatch
from exactattn.networks.whole_layers.box import Box, directions, size
from exactattn.networks.whole_layers.single_tokens import Sum
from exactattn.numbers.matrices import Floats

_LEAST_PROBES, _LEAST_ENTRIES = 4, 64  # in fewer, the heads' tilts could cancel by chance
_MOST_BIAS_TILT, _TILT = 0.35, 0.5
_MOST_STEPS = 24
KEY_SHARE = 0.7  # of a norm's reach


class Sizes(NamedTuple):
    key: float
    query: float


def tilts(box: Box, total: Sum, keys: Floats, queries: Floats) -> Floats:
    """Σₕ tₕMₕa for each probe [a + b; b], where tₕ = 2σ(aᵀ(Wₕb + uₕ)) − 1 is the *tilt* of head h."""
    return 2 * (box.probe(keys[:, None], queries) - total.of(queries + keys / 2))


def find_sizes(box: Box, total: Sum, rng: np.random.Generator) -> Sizes:
    """Long keys lift the signal above the rounding of c and of Sb, but u makes them saturate."""
    count = max(_LEAST_PROBES, _LEAST_ENTRIES // box.dim)
    a, b = directions(rng, count, box.dim), directions(rng, count, box.dim)

    def tilt(key: float, query: float) -> float:
        queries = box.shortened(key * a, query * b) if query else 0 * b
        return size(tilts(box, total, key * a, queries)) / (key * total.gain)

    def query_for(key: float, query: float) -> float:
        for _ in range(_MOST_STEPS):
            found = tilt(key, query)
            if found > 1.3 * _TILT:
                query /= 3
            elif found > _TILT / 1.3 or query >= box.reach:
                break
            else:
                query *= 2 ** min(4, round(2 * math.log2(_TILT / max(found, 1e-9))) / 2)
            if query > 2**12 * key:
                break
        return min(query, box.reach)

    def shortened_for_bias(key: float) -> float:
        for _ in range(_MOST_STEPS):
            if tilt(key, 0) <= _MOST_BIAS_TILT:
                return key
            key /= 2
        raise Mismatch(
            "two nearly equal tokens do not share the attention evenly. Likely, it has a residual that is "
            "not as stated, or scores that depend on position"
        )

    longest = KEY_SHARE * box.reach
    wanted = min(longest, 2.0 ** math.ceil(math.log2(max(1, 2 * size(total.c) / total.gain))))
    key = shortened_for_bias(wanted)
    query = query_for(key, key / 2)
    while key == wanted < min(longest, 8 * query, 2**24):
        wanted = min(longest, 4 * key)
        longer = shortened_for_bias(wanted)
        key, query = longer, query_for(longer, query * key / longer)
    return Sizes(key, query)
