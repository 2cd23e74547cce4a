"""How far apart layers are, and where, for the report and for JSON."""

import math
from collections.abc import Sequence
from typing import Any

from exactattn.display.blocks import Block, Grid
from exactattn.equivalence.causes import Cause
from exactattn.equivalence.distance.distances import PARTS, RESOLUTION
from exactattn.equivalence.distance.outputs import LONGEST
from exactattn.equivalence.verdicts import LayerVerdict
from exactattn.keywords import keyword
from exactattn.numbers.scalars import scientific

_HEADS_ACROSS = 12  # in one table
_MARGIN = 1.001  # so that a distance which float64 rounds down still passes


def _cell(number: float | None) -> str:
    return "-" if number is None else scientific(number)


def _name(layer: LayerVerdict) -> str:
    return f"{layer.layer} ({layer.label})" if layer.label != f"layer {layer.layer}" else str(layer.layer)


def passing_rtol(layers: Sequence[LayerVerdict]) -> float | None:
    """A round tolerance within which every layer is close, if some are not and all are near."""
    failing = [layer for layer in layers if layer.verdict not in ("equal", "close")]
    if not failing or not all(layer.near for layer in failing):
        return None
    least = max(layer.least_rtol for layer in layers)
    rtol = float(scientific(_MARGIN * least + RESOLUTION, up=True))
    return rtol if rtol < 1 else None


def cause_with_remedy(worst: LayerVerdict, layers: Sequence[LayerVerdict]) -> Cause | None:
    """A small difference is given with its distance, and with the tolerance that would pass all layers."""
    if not (worst.cause and (rtol := passing_rtol(layers))):
        return worst.cause
    distance = max(layer.distance or 0 for layer in layers)
    amount = f"{scientific(100 * distance)}%" if distance > 1e-3 else scientific(distance)
    words = f"Heads pair off, at a distance of {amount}. {worst.cause} {keyword('rtol', rtol)} would pass it."
    return Cause(worst.cause.kind, words)


def extent_json(layer: LayerVerdict) -> dict[str, Any]:
    heads = [
        {
            "left": pair.left,
            "right": pair.right,
            "distance": pair.distance,
            "differences": {part: difference.relative for part, difference in pair.parts.items()},
        }
        for pair in layer.pairs
    ]
    gap = layer.gap.relative if layer.gap else 0.0 if layer.verdict == "equal" else None
    return {"distance": layer.distance, "output_gap": gap, "heads": heads}


def layers_grid(layers: Sequence[LayerVerdict]) -> Grid:
    rows = [("layer", "verdict", "distance", "measured gap", "detail")]
    first_with: dict[str, LayerVerdict] = {}
    for layer in layers:
        first = first_with.setdefault(layer.cause, layer) if layer.cause else layer
        detail = layer.detail() if first is layer else f"as in layer {first.layer}"
        gap = extent_json(layer)["output_gap"]
        rows.append((_name(layer), layer.verdict, _cell(layer.distance), _cell(gap), detail))
    return Grid("layers", rows, header=True)


def _by_layer_and_head(layers: Sequence[LayerVerdict]) -> list[Block]:
    distances = [{pair.left: pair.distance for pair in layer.pairs} for layer in layers]
    heads = sorted(set().union(*distances))
    blocks: list[Block] = ["Distance by layer, and by head on the left:"]
    across = math.ceil(len(heads) / math.ceil(len(heads) / _HEADS_ACROSS))
    for start in range(0, len(heads), across):
        shown = heads[start : start + across]
        rows = [
            (str(layer.layer), *(_cell(found.get(head)) for head in shown))
            for layer, found in zip(layers, distances, strict=True)
        ]
        blocks.append(Grid("distances", [("layer", *(f"head {head}" for head in shown)), *rows], header=True))
    return blocks


def _by_head_and_part(layer: LayerVerdict) -> Grid:
    parts = [part for part in PARTS if part in ("W", "v") or (part != "c" and layer.differences.get(part))]
    rows = [
        (
            str(pair.left),
            str(pair.right),
            *(_cell(pair.parts[x].relative if x in pair.parts else None) for x in parts),
        )
        for pair in layer.pairs
    ]
    return Grid("distances", [("left head", "right head", *parts), *rows], header=True)


def _figures(layers: Sequence[LayerVerdict]) -> str:
    def place(layer: LayerVerdict) -> str:
        return f", in layer {layer.layer}" if len(layers) > 1 else ""

    worst = max(layers, key=lambda layer: layer.distance or 0)
    if worst.distance is None:
        return ""
    part = max(worst.differences, key=worst.differences.__getitem__)
    where = f" ({part}{place(worst)})" if worst.distance else ""
    text = f"The distance, the largest relative difference in parameters, is {_cell(worst.distance)}{where}."
    widest = max(layers, key=lambda layer: layer.gap.relative if layer.gap else -1)
    if gap := widest.gap:
        text += (
            f" The gap in outputs is {_cell(gap.relative)} of their size{place(widest)}. It was "
            f"measured on random inputs of up to {LONGEST} tokens "
            f"with entries near {_cell(gap.token_size)}."
        )
    return text


def _worst_case(layers: Sequence[LayerVerdict]) -> list[Block]:
    close = [layer.closeness for layer in layers if layer.closeness]
    bounded = [closeness for closeness in close if closeness.coefficients]
    blocks: list[Block] = []
    if bounded:
        bound = "a layer's bound above" if len(layers) > 1 else bounded[0].formula()
        blocks.append(
            "In the worst case, which is proved and may be far above any real gap, outputs on tokens of norm "
            f"at most R differ by {bound}, at every length."
        )
    if len(bounded) < len(close):
        blocks.append("There is no worst-case bound, since one is known only for plain heads without a norm.")
    return blocks


def extent_blocks(layers: Sequence[LayerVerdict]) -> list[Block]:
    if all(layer.verdict == "equal" for layer in layers):
        return []
    blocks: list[Block] = [text] if (text := _figures(layers)) else []
    uneven = [
        layer for layer in layers if len(layer.pairs) > 1 and any(pair.distance for pair in layer.pairs)
    ]
    if uneven:
        blocks += _by_layer_and_head(uneven) if len(layers) > 1 else [_by_head_and_part(layers[0])]
    return blocks + _worst_case(layers)
