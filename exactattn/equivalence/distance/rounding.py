"""The default tolerance for layers that are not plain. The rules are those of `tolerance`, part by part."""

from collections.abc import Iterator

import numpy as np

from exactattn.equivalence.distance.distances import RESOLUTION, Difference, Fault
from exactattn.equivalence.distance.matching import Matched, allowed
from exactattn.equivalence.distance.settings import FLOAT32_SETTING, qk_norm_of, rotary_of
from exactattn.equivalence.distance.tolerance import (
    SIXTEEN_BITS,
    changed_tensors,
    formats_in,
    is_rebalanced,
    is_rounding,
    loosest_rtol,
    summing_allowance,
)
from exactattn.models import Head, Model
from exactattn.models.origins import Origin, Stored
from exactattn.numbers.matrices import floats

_MOST_REBALANCED = 2.0**-6  # four roundings of bfloat16, all in one direction
_GAINS = ("key_gain", "query_gain", "gain")
_SOURCES = {  # the origins from which each part is computed, in a head or in its layer
    "W": ("W", "K", "Q", *_GAINS),
    "u": ("u", "W", "K", "Q", "query_bias", "shift", *_GAINS),
    "key_bias": ("K", "Q", "key_bias", "query_bias", "shift", *_GAINS),
    "qk_norm": ("K", "Q", "key_bias", "query_bias", "shift", "gain"),
    "offset_bias": ("offset_bias",),
    "v": ("v", "gain"),
}

Counterparts = list[tuple[Origin | None, Origin | None]]


def _counterparts(left: dict[str, Origin], right: dict[str, Origin], names: tuple[str, ...]) -> Counterparts:
    return [(left.get(name), right.get(name)) for name in names if name in left or name in right]


def _changed(origins: Counterparts) -> list[tuple[Stored, Stored]] | None:
    """The tensors that are no rounding of their counterparts, each once; None if they do not pair off."""
    found: list[tuple[Stored, Stored]] = []
    for mine, theirs in origins:
        if (changed := changed_tensors(mine, theirs)) is None:
            return None
        found += [x for x in changed if not any(np.array_equal(x[0].values, A.values) for A, _ in found)]
    return found if origins else None


def _read_alike(a: Head, b: Head) -> bool:
    """Whether equal tensors would make equal scores."""
    mine, theirs = rotary_of(a.score), rotary_of(b.score)
    if not (mine and theirs):
        return a.scale == b.scale and mine is theirs
    numbers = [floats([*rotary.frequencies, rotary.amplitude]) for rotary in (mine, theirs)]
    alike = (a.scale, mine.pairing, len(numbers[0])) == (b.scale, theirs.pairing, len(numbers[1]))
    return alike and np.allclose(numbers[0], numbers[1], rtol=FLOAT32_SETTING, atol=0)


def _is_centring(A: Stored, B: Stored) -> bool:
    return is_rounding(Stored(A.values + (B.values - A.values).mean(axis=1, keepdims=True), A.format), B)


def _is_rebalanced(a: Head, mine: dict[str, Origin], theirs: dict[str, Origin]) -> bool:
    """Whether keys and queries were only rescaled against each other, pair by pair, and cast to 16 bits."""
    changed = _changed(_counterparts(mine, theirs, ("K", "Q"))) or []
    if len(changed) != 2 or qk_norm_of(a.score) or _changed(_counterparts(mine, theirs, ("gain", "shift"))):
        return False
    (K, new_K), (Q, new_Q) = changed
    labels = np.arange(len(K.values))
    if rotary := rotary_of(a.score):
        labels[rotary.rows[1]] = labels[rotary.rows[0]]
    products = [((K, Q), (new_K, new_Q))]
    for name, weight, new_weight in (("query_bias", K, new_K), ("key_bias", Q, new_Q)):
        if name in mine and name in theirs:
            bias, new_bias = (side[name].tensors[-1].transposed() for side in (mine, theirs))
            if bias.values.any() or new_bias.values.any():
                products.append(((weight, bias), (new_weight, new_bias)))
    return bool({K.format, new_K.format} & SIXTEEN_BITS) and all(is_rebalanced(*x, labels) for x in products)


def _explains(part: str, difference: Difference, origins: Counterparts, alike: bool, layer: Model) -> bool:
    changed = _changed(origins) if alike else None
    if changed == []:
        return True
    formats = formats_in(origin for pair in origins for origin in pair if origin)
    # If just one tensor changed, no other has made up for it. But zeros may have been folded away, offset
    # biases shifted, and rows centred behind a LayerNorm.
    if changed and len(changed) == 1 and formats & SIXTEEN_BITS and not difference.within(RESOLUTION):
        centred = layer.norm and layer.norm.kind == "layer" and _is_centring(*changed[0])
        if all(tensor.values.any() for tensor in changed[0]) and part != "offset_bias" and not centred:
            return False
    rtol = allowed(part, max(float(loosest_rtol(formats)), RESOLUTION))
    return difference.within(rtol) and difference.worst_piece <= 2 * rtol


def _constant_is_explained(matched: Matched) -> bool:
    """The terms of c may cancel, so it is also measured against them."""
    left, right = matched.left.model, matched.right.model
    origins = _counterparts(dict(left.origins), dict(right.origins), ("c", "shift"))
    terms = [summing_allowance(model.origins["c"]) for model in (left, right) if "c" in model.origins]
    if any(model.norm and model.norm.shift.any() for model in (left, right)):
        heads = [(left.heads[pair.left], right.heads[pair.right]) for pair in matched.pairs]
        origins += [(a.origins.get("v"), b.origins.get("v")) for a, b in heads]
    difference = matched.c._replace(distance=max(0.0, matched.c.distance - max(terms, default=0.0)))
    alone = len(_changed(origins) or ()) == 1
    return _explains("c", matched.c if alone else difference, origins, True, left)


def beyond_rounding(matched: Matched) -> Iterator[Fault]:
    """The parts whose differences the formats do not account for, each with its head on the left."""
    left, right = matched.left.model, matched.right.model
    for pair in matched.pairs:
        a, b = left.heads[pair.left], right.heads[pair.right]
        mine, theirs, alike = {**left.origins, **a.origins}, {**right.origins, **b.origins}, _read_alike(a, b)
        for part, difference in pair.parts.items():
            origins = _counterparts(mine, theirs, _SOURCES[part])
            if difference.distance and not _explains(part, difference, origins, alike or part == "v", left):
                slight = part in ("W", "u", "key_bias") and difference.within(_MOST_REBALANCED)
                if not (slight and alike and _is_rebalanced(a, mine, theirs)):
                    yield pair.left, part
    if matched.c.distance and not _constant_is_explained(matched):
        yield None, "c"


def values_are_cast(left: Model, right: Model) -> bool:
    """Whether the heads stand in one order, even if a cast has silenced some."""
    origins = [
        (a.origins.get("v"), b.origins.get("v")) for a, b in zip(left.heads, right.heads, strict=False)
    ]
    return len(left.heads) == len(right.heads) and all(changed_tensors(*pair) == [] for pair in origins)
