"""Choosing the layers to compare, where a side may be a checkpoint or a module."""

from functools import partial
from typing import Any

from flint import fmpq

from exactattn.equivalence.comparing import LayerPair, Models, compare_layers
from exactattn.equivalence.reporting.comparison import Comparison
from exactattn.errors import InputError
from exactattn.formats.sources import refuse_layer_options
from exactattn.keywords import keyword
from exactattn.networks.checkpoints.reader import Checkpoint
from exactattn.networks.modules import is_module
from exactattn.networks.outside import Side, outside_of
from exactattn.networks.sources import open_side
from exactattn.numbers.arguments import whole
from exactattn.progress import Progress


def _read(sides: list[Side], number: int | None, with_norm: bool) -> Models:
    left, right = (x.layer(number, with_norm) if isinstance(x, Checkpoint) else x for x in sides)
    return left, right


def _layer_numbers(checkpoints: list[Checkpoint], layer: int | None) -> list[int | None]:
    if layer is not None or len(checkpoints) < 2:
        return [layer if layer is None else whole(layer, keyword("layer"), 0)]
    A, B = checkpoints
    if A.layers != B.layers:
        raise InputError(
            f"{A.name} has {A.layers} layers and {B.name} has {B.layers}; choose one with {keyword('layer')}"
        )
    return list(range(A.layers))


def compare_sources(
    left: Any, right: Any, rtol: fmpq | None, layer: int | None, with_norm: bool, progress: Progress | None
) -> Comparison:
    """Each side is anything that `load` reads. Two checkpoints are compared layer by layer."""
    sides = [open_side(left), open_side(right)]
    checkpoints = [side for side in sides if isinstance(side, Checkpoint)]
    if not checkpoints:
        refuse_layer_options(layer, with_norm)
    numbers = _layer_numbers(checkpoints, layer)
    outside = outside_of(sides, numbers, with_norm, None if rtol is None else float(rtol))
    pairs = [
        LayerPair(
            partial(_read, sides, number, with_norm),
            number,
            checkpoints[0].label(number) if checkpoints else "",
            partial(_read, sides, number, True) if outside and outside.same_layer_norms else None,
        )
        for number in numbers
    ]
    real = bool(checkpoints) or is_module(left) or is_module(right)
    return compare_layers(pairs, rtol, real=real, outside=outside, progress=progress)
