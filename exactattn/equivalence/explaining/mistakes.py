"""The mistakes that people make in porting a layer, as edits that turn the right layer into the wrong one.

An edit is only a candidate. Whoever names it as a cause must first find that the edited layer fits.
Edits work in float64, and share the arrays of the model, so they are cheap even for a large layer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from exactattn.equivalence.causes import CauseKind
from exactattn.equivalence.distance.settings import (
    base_of,
    frequencies_for,
    qk_norm_of,
    rotary_of,
    with_form,
    with_rotary,
    with_scores,
)
from exactattn.equivalence.distance.weights import Rows, Weights
from exactattn.equivalence.explaining.layouts import (
    misread_fused,
    reordered,
    reversed_shards,
    tiling,
    transposed,
)
from exactattn.errors import listed
from exactattn.models import Model
from exactattn.models.parameters import with_norm
from exactattn.models.score import Score
from exactattn.numbers.matrices import floats
from exactattn.numbers.scalars import Scale

_BASES = (10_000, 100_000, 500_000, 1_000_000)
_SHARDS = (2, 4, 8)


@dataclass(frozen=True)
class Mistake:
    """It reads "{title}: the port is the reference with {change}". `edit()` gives that port."""

    kind: CauseKind
    title: str
    change: str
    edit: Callable[[], Model]


def numbered(noun: str, numbers: list[int]) -> str:
    """Such as "heads 1, 2 and 5"."""
    return f"{noun}{'s' * (len(numbers) > 1)} {listed(list(map(str, numbers)))}"


def _of_weights(kind: CauseKind, title: str, change: str, weights: Weights) -> Mistake:
    return Mistake(kind, title, change, weights.model)


def _of_scores(
    kind: CauseKind, title: str, change: str, model: Model, edit: Callable[[Score], Score]
) -> Mistake:
    return Mistake(kind, title, change, partial(with_scores, model, edit))


def _rotation(model: Model) -> Iterator[Mistake]:
    if not (rotary := rotary_of(model.heads[0].score)):
        return
    other, words = ("adjacent", "adjacent") if rotary.pairing == "halves" else ("halves", "two halves")
    change = f"its rotary pairs read as {words}"
    yield _of_scores(
        "rotary", "The rotary pairing differs", change, model, partial(with_rotary, pairing=other)
    )
    backwards = partial(with_rotary, frequencies=tuple(-x for x in rotary.frequencies))
    yield _of_scores(
        "rotary", "The rotation is reversed", "its rotary pairs turned the other way", model, backwards
    )


def _layouts(weights: Weights) -> Iterator[Mistake]:
    heads, size = len(weights.query), weights.group_size
    groups = heads // size
    if 1 < size < heads:
        order = tiling(heads, size)
        wrong = numbered("query head", [head for head in range(heads) if order[head] // size != head // size])
        for parts in (["key", "value"], ["key"], ["value"]):
            change = f"its groups tiled, not repeated, so that {wrong} read the wrong {listed(parts)} head"
            yield _of_weights("layout", "Grouped heads are tiled", change, reordered(weights, order, parts))
    swapped = replace(weights, key=weights.value, value=weights.key)
    yield _of_weights("layout", "Key and value are swapped", "its key and value weights exchanged", swapped)
    for shards in sorted({groups, *(n for n in _SHARDS if groups % n == 0)} - {1}, reverse=True):
        mixed = "interleaved head by head" if shards == groups else f"interleaved in {shards} shards"
        for stacked, stored, read in ((False, mixed, "stacked"), (True, "stacked", mixed)):
            change = f"its fused q, k and v {stored}, but read as {read}"
            yield _of_weights(
                "layout", "The fused layout differs", change, misread_fused(weights, size, shards, stacked)
            )
    for shards in (n for n in _SHARDS if heads % n == 0):
        for parts in (["query"], ["key"], ["value"], ["key", "value"], ["query", "key", "value"]):
            change = f"the {shards} shards of its {listed(parts)} weights joined in reverse order"
            edited = reordered(weights, reversed_shards(heads, shards), parts)
            yield _of_weights("layout", "Shards are in the wrong order", change, edited)


def _transposes(weights: Weights) -> Iterator[Mistake]:
    def edit(parts: list[str]) -> Model:
        return transposed(weights, parts).model()

    model = weights.source
    if model.dim == model.outputs == sum(map(len, weights.output)):
        square = [["query", "key", "value", "output"]] if weights.group_size == 1 else []
        for parts in (["output"], ["query", "output"], *square):
            change = f"its {listed(parts)} weights read as [in, out] in place of [out, in], or the reverse"
            yield Mistake("layout", "Weights are transposed", change, partial(edit, parts))


def _biases(weights: Weights) -> Iterator[Mistake]:
    zeroed: dict[str, dict[str, Any]] = {
        part: {part: [Rows(rows.weight, 0 * rows.bias) for rows in getattr(weights, part)]}
        for part in ("query", "key", "value")
        if any(rows.bias.any() for rows in getattr(weights, part))
    }
    if weights.output_bias.any():
        zeroed["output"] = {"output_bias": 0 * weights.output_bias}
    u, c = "u (from the query bias)", "c (from the value bias and the output bias)"
    effects = {"query": u, "key": "the key bias", "value": c, "output": c}
    for parts in (parts for count in range(1, 5) for parts in combinations(zeroed, count)):
        changed = listed(list(dict.fromkeys(effects[part] for part in parts)))
        edited = replace(weights, **{key: x for part in parts for key, x in zeroed[part].items()})
        change = f"its {listed(parts)} bias{'es' * (len(parts) > 1)} left at 0, which changes only {changed}"
        yield _of_weights("bias", "Biases were not loaded", change, edited)


def _without_qk_gains(score: Score) -> Score:
    if not (norm := qk_norm_of(score)):
        return score
    ones = np.ones(len(norm.key_gain))
    return with_form(score, norm=replace(norm, key_gain=ones, query_gain=ones))


def _gains(model: Model) -> Iterator[Mistake]:
    if qk_norm_of(model.heads[0].score):
        yield _of_scores(
            "norm", "Gains are lost", "the gains of its q/k norm set to 1", model, _without_qk_gains
        )
    if not (norm := model.norm):
        return
    gain, shift = floats(norm.gain), floats(norm.shift)
    ones, zeros = np.ones_like(gain), np.zeros_like(shift)
    for title, change, new_gain, new_shift in (
        ("Gains are lost", f"the gains of its {norm} set to 1, and not folded into the weights", ones, shift),
        (
            "The shift is lost",
            f"the shift of its {norm} set to 0, and not folded into the biases",
            gain,
            zeros,
        ),
        (
            "Gains are lost",
            f"the gains of its {norm} set to 1 and its shift to 0, neither folded",
            ones,
            zeros,
        ),
        ("Gains count twice", f"its {norm} both folded in and kept", gain * gain, gain * shift + shift),
        ("Gains count twice", f"the gains of its {norm} both folded in and kept", gain * gain, gain * shift),
        ("Gains are off by 1", f"1 added to each gain of its {norm}", gain + 1, shift),
        ("Gains are off by 1", f"1 taken from each gain of its {norm}", gain - 1, shift),
    ):
        yield Mistake(
            "norm", title, change, partial(with_norm, model, replace(norm, gain=new_gain, shift=new_shift))
        )


def weight_mistakes(model: Model) -> Iterator[Mistake]:
    """Those that move, drop or misread tensors. Of two that both fit, the earlier is the simpler."""
    weights = Weights.of(model)
    yield from _rotation(model)
    yield from _gains(model)
    yield from _biases(weights)
    swapped = replace(weights, query=weights.key, key=weights.query)
    yield _of_weights("layout", "W is transposed", "its query and key swapped", swapped)
    if weights.uniform:
        yield from _layouts(weights)
        yield from _transposes(weights)


def _with_mask(score: Score, **changes: Any) -> Score:
    return replace(score, mask=replace(score.mask, **changes))


def setting_mistakes(model: Model) -> Iterator[Mistake]:
    """Likely slips in a config. They are guesses, for a port whose own settings cannot be read."""
    score = model.heads[0].score
    edits: list[tuple[CauseKind, str, str, Callable[[Score], Score]]] = []
    if rotary := rotary_of(score):
        for base in (base for base in _BASES if base != base_of(rotary.frequencies)):
            frequencies = frequencies_for(base, len(rotary.frequencies))
            edit = partial(with_rotary, frequencies=frequencies, amplitude=Fraction(1))
            edits.append(("rotary", "Frequencies differ", f"a rotary base (rope_theta) of {base:,}", edit))
        edits.append(("rotary", "Rotation is lost", "no rotary positions", partial(with_form, rotary=None)))
    if score.mask.kind in ("causal", "bidirectional"):
        other = "causal" if score.mask.kind == "bidirectional" else "bidirectional"
        edits.append(("mask", "The masks differ", f"a {other} mask", partial(_with_mask, kind=other)))
    if score.mask.window:
        edits.append(("mask", "The windows differ", "no window", partial(_with_mask, window=None)))
    if score.cap:
        edits.append(("cap", "The soft cap is lost", "no soft cap", partial(replace, cap=None)))
    if score.offset_bias is not None:
        edits.append(
            ("bias", "Position biases are lost", "no offset biases", partial(replace, offset_bias=None))
        )
    if qk_norm_of(score):
        edits.append(("norm", "The q/k norm is lost", "no q/k norm", partial(with_form, norm=None)))
    square, rows = score.scale.signed_square, len(score.form.projections.K)
    for change, scale in (
        ("its scale left out", Scale()),
        ("its scale applied twice", Scale(square * square)),
        (f"a scale of 1/√{rows}", Scale(Fraction(1, rows))),
    ):
        if scale != score.scale:
            edits.append(("scale", "The scales differ", change, partial(replace, scale=scale)))
    return (_of_scores(kind, title, change, model, edit) for kind, title, change, edit in edits)


def pruned_heads(model: Model) -> Iterator[Mistake]:
    weights = Weights.of(model)
    for head in range(len(model.heads) if len(model.heads) > 1 else 0):
        output = [0 * rows if index == head else rows for index, rows in enumerate(weights.output)]
        yield _of_weights(
            "pruned", "A head is pruned", f"head {head} pruned", replace(weights, output=output)
        )


def mistakes(model: Model) -> Iterator[Mistake]:
    """Every candidate that applies to this layer."""
    yield from weight_mistakes(model)
    yield from setting_mistakes(model)
    yield from pruned_heads(model)
