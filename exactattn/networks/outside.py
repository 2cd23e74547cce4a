"""What a verdict leaves out: tensors, settings, norms and files, and a mask that only one side states."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactattn.equivalence.distance.tolerance import is_rounding
from exactattn.equivalence.outside import Outside
from exactattn.errors import some_of
from exactattn.keywords import keyword
from exactattn.models import AnyModel, Model
from exactattn.models.masks import MaskKind
from exactattn.models.origins import Stored
from exactattn.networks.checkpoints.reader import Checkpoint

Side = Checkpoint | AnyModel

# Settings that do not change what a network computes from its inputs in evaluation mode.
_IDLE_SETTING = re.compile(
    r"architectures|dtype|use_cache|id2label|label2id|task_specific_params|gradient_checkpointing"
    r"|.*(drop|dropout\w*|_token_id)|init\w*|output_\w+|return_dict"
)
_IDLE_TENSOR = re.compile(r".*(attn|attention)\.(masked_)?bias|.*inv_freq|.*position_ids")  # never loaded


def _mask_kinds(side: Side, layers: Sequence[int]) -> list[MaskKind | None]:
    if isinstance(side, Checkpoint):
        return [side.plans[layer].scoring.mask.kind for layer in layers]
    return [side.formula.mask]


def _mask_notes(left: Sequence[MaskKind | None], right: Sequence[MaskKind | None]) -> list[str]:
    """Masks that differ are part of the verdict, and need no note."""
    shared = left == right and len(set(left)) == 1 and left[0]
    return [f"Both have a {left[0]} mask."] if shared else []


def _name(side: Side) -> str | None:
    """Of the checkpoint that a side is, or was read from."""
    if isinstance(side, Checkpoint):
        return side.name
    return side.context.checkpoint if isinstance(side, Model) and side.context else None


def _reading_notes(side: Checkpoint, layers: Sequence[int]) -> list[str]:
    notes = side.notes(list(layers))
    crossing = [number for number, plan in enumerate(side.plans) if plan.block.mask == "cross"]
    if crossing and not set(crossing) & set(layers):
        notes.append(f"cross-attention starts at layer {crossing[0]}, and is not compared")
    return [f"In {side.name}, {note}." for note in notes]


def _same_tensor(A: Checkpoint, B: Checkpoint, name: str) -> bool | None:
    """Whether both store these values under this name, or None if NumPy cannot read them."""
    if name not in A.names or name not in B.names:
        return False
    left, right = (side.tensors.entries[side.names[name]] for side in (A, B))
    if left.shape != right.shape:
        return False
    if not (left.readable and right.readable):
        return None
    pieces = zip(A.tensors.pieces(A.names[name]), B.tensors.pieces(B.names[name]), strict=True)
    # Looking for NaN is the slow part, so it comes second.
    return all(np.array_equal(a, b) or np.array_equal(a, b, equal_nan=True) for a, b in pieces)


def _is_cast(A: Checkpoint, B: Checkpoint, name: str, rtol: float | None) -> bool:
    """Whether a tensor that differs does so by rounding alone, or within a tolerance that was given."""
    if name not in A.names or name not in B.names:
        return name == "lm_head.weight" and all(x.config.others.get("tie_word_embeddings") for x in (A, B))
    left, right = (side.tensors.entries[side.names[name]] for side in (A, B))
    if left.shape != right.shape or not (left.format and right.format):
        return False
    for a, b in zip(A.tensors.pieces(A.names[name]), B.tensors.pieces(B.names[name]), strict=True):
        a, b = (x.reshape(len(x) if x.ndim > 1 else 1, -1) for x in (a, b))
        near = rtol is not None and np.linalg.norm(a - b) <= rtol * np.linalg.norm(a)
        if not (near or (rtol is None and is_rounding(Stored(a, left.format), Stored(b, right.format)))):
            return False
    return True


def _uncovered(side: Checkpoint, layers: Sequence[int], with_norm: bool) -> set[str]:
    covered = {name for layer in layers for name in side.plans[layer].tensors()}
    norms = {name for layer in layers for name in side.norm_tensors(layer) if with_norm}
    return side.names.keys() - covered - norms


def _norms_differ(A: Checkpoint, B: Checkpoint, layers: Sequence[int], tensors: Sequence[str]) -> bool:
    """Whether both have norms in front of these layers, and not the same ones."""
    left, right = ({name for layer in layers for name in side.norm_tensors(layer)} for side in (A, B))
    kinds = [(c.family.norm, c.family.gain_from_one, c.eps) for c in (A.config, B.config)]
    return bool(left and right) and (kinds[0] != kinds[1] or not (left | right).isdisjoint(tensors))


def _other_settings(side: Checkpoint, with_norm: bool) -> dict[str, Any]:
    return {
        key: x for key, x in side.config.others.items() if not (with_norm and key == side.config.family.eps)
    }


def _outside_pair(
    A: Checkpoint, B: Checkpoint, layers: Sequence[int], with_norm: bool, rtol: float | None
) -> Outside:
    rest = _uncovered(A, layers, with_norm) | _uncovered(B, layers, with_norm)
    same = {name: _same_tensor(A, B, name) for name in sorted(rest)}
    tensors = [name for name in same if same[name] is False]
    left, right = _other_settings(A, with_norm), _other_settings(B, with_norm)
    settings = sorted(key for key in left.keys() | right.keys() if left.get(key) != right.get(key))

    notes = _mask_notes(_mask_kinds(A, layers), _mask_kinds(B, layers))
    if unlike := [n for n in layers if A.label(n) != B.label(n)]:
        notes.append(
            f"Number {unlike[0]} is {A.label(unlike[0])} on the left, and {B.label(unlike[0])} on the right."
        )
    on_norms = None
    norms_differ = _norms_differ(A, B, layers, tensors)
    if not with_norm and norms_differ:
        on_norms = (
            "The norms in front of the layers differ, and are outside this verdict. "
            f"To include them, as after folding one into the weights, use {keyword('with_norm')}."
        )
        notes.append(on_norms)
    if tensors:
        notes.append(f"Tensors outside this verdict differ, or are on one side only: {some_of(tensors)}.")
    if unreadable := [name for name in same if same[name] is None]:
        notes.append(f"Tensors in formats that cannot be read were not looked at: {some_of(unreadable)}.")
    if settings:
        notes.append(f"Settings outside this verdict differ: {some_of(settings)}.")
    notes += _reading_notes(A, layers) + _reading_notes(B, layers)
    changed = [
        x for x in (*tensors, *unreadable) if not (_IDLE_TENSOR.fullmatch(x) or _is_cast(A, B, x, rtol))
    ]
    changed += [key for key in settings if not _IDLE_SETTING.fullmatch(key)]
    layer_norms = all(
        side.config.family.norm == "layer"
        and (names := side.norm_tensors(n))
        and side.names.keys() >= {*names}
        for side in (A, B)
        for n in layers
    )
    return Outside(
        tensors, settings, notes, None, on_norms, changed, layer_norms and not (with_norm or norms_differ)
    )


def _outside_layers(sides: Sequence[Side], number: int | None) -> Outside | None:
    """For one pair of layers, of which at most one is still in its checkpoint."""
    masks, notes = [], []
    for side in sides:
        layers = [side.number(number)] if isinstance(side, Checkpoint) else []
        masks += _mask_kinds(side, layers)
        if isinstance(side, Checkpoint):
            notes.append(f"The other tensors and settings of {side.name} were not looked at.")
            notes += _reading_notes(side, layers)
    if masks.count(None) == 1 and "cross" not in masks:
        index = 0 if masks[0] else 1
        unmatched = (
            f"{_name(sides[index]) or ('The left side', 'The right side')[index]} has a {masks[index]} mask, "
            "and the other side states none, so only the last token is compared."
        )
        return Outside(None, None, [unmatched, *notes], unmatched)
    return Outside(None, None, _mask_notes(masks[:1], masks[1:]) + notes) if any(map(_name, sides)) else None


def outside_of(
    sides: Sequence[Side], numbers: Sequence[int | None], with_norm: bool, rtol: float | None
) -> Outside | None:
    """What comparing these layers leaves out, if anything."""
    A, B = sides
    if isinstance(A, Checkpoint) and isinstance(B, Checkpoint):
        layers = sorted({side.number(number) for side in (A, B) for number in numbers})
        return _outside_pair(A, B, layers, with_norm, rtol)
    return _outside_layers(sides, numbers[0])
