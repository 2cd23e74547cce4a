"""A model's parameters, as blocks of a report."""

from fractions import Fraction
from typing import Any

import numpy as np

from exactattn.display.blocks import Block, Grid
from exactattn.display.report import WIDTH
from exactattn.formats.model_data import head_arrays, head_settings
from exactattn.models import AnyModel, Head, Transformer
from exactattn.numbers.matrices import Array, Matrix
from exactattn.numbers.scalars import Scale, scientific

_SHOWN = 8  # rows or columns of a matrix


def entry_text(value: Any) -> str:
    """A float to five digits; a short fraction as it is, and a long one to five digits marked ≈."""
    exact = Fraction(value)
    if not isinstance(value, float) and abs(exact.numerator) < 10**8 and exact.denominator < 10**4:
        return str(exact)
    short = scientific(exact, 5)
    return short if isinstance(value, float) or Fraction(short) == exact else f"≈{short}"


def grid(name: str, array: Array, shape: tuple[int, ...] | None = None) -> Grid:
    """The array, or its corner. `shape` is the full size if only a corner is given."""
    shape, rows = shape or array.shape, np.atleast_2d(array)
    cells = [[entry_text(x) for x in row] for row in rows[:_SHOWN, :_SHOWN].tolist()]
    columns = _SHOWN
    while columns > 2 and sum(max(map(len, column)) + 2 for column in zip(*cells, strict=True)) > WIDTH - 24:
        columns -= 1
        cells = [row[:columns] for row in cells]
    wide, tall = shape[-1] > columns, len(shape) == 2 and shape[0] > _SHOWN
    if wide:
        cells = [[*row, "…"] for row in cells]
    if tall:
        cells = [*cells[:4], ["⋮"] * len(cells[0])]
    return Grid(f"{name} ({'×'.join(map(str, shape))})" if wide or tall else name, cells)


def _corner(name: str, matrix: Matrix, rounded: bool) -> Grid:
    part = matrix.corner(_SHOWN, _SHOWN)
    corner = part.floats() if rounded else part.array()
    if matrix.shape[1] == 1 and name != "A":
        return grid(name, corner[:, 0], matrix.shape[:1])
    return grid(name, corner, matrix.shape)


def kind_of(model: AnyModel) -> str:
    """Such as "3 heads of width 8"."""
    heads = "one head" if len(model.heads) == 1 else f"{len(model.heads)} heads"
    outputs = f" with {model.outputs} outputs" if model.outputs > 1 else ""
    kind = "a one-layer Transformer" if isinstance(model, Transformer) else heads
    return f"{kind} of width {model.dim}{outputs}"


def _as_written(head: Head, tag: str) -> list[Block]:
    """A head that W and u do not describe, under the keys of a model file."""
    arrays = [grid(f"{key}{tag}", array) for key, array in head_arrays(head).items() if array.any()]
    settings = [Grid(f"{key}{tag}", [[str(x)[:60]]]) for key, x in head_settings(head.score).items()]
    return [*arrays, *settings]


def model_blocks(model: AnyModel, *, rounded: bool = False, factors: bool = False) -> list[Block]:
    """`rounded` suits estimates, and `factors` shows K and Q beside the W that they make."""
    blocks: list[Block] = []
    for index, head in enumerate(model.heads[:_SHOWN]):
        tag = str(index).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")) if len(model.heads) > 1 else ""
        if head.score.features:
            blocks += _as_written(head, tag)
            continue
        value_name = "A" if isinstance(model, Transformer) else f"v{tag}"
        if factors and len(head.score.factors) == 2:
            blocks += [grid(f"K{tag}", head.score.factors[0].T), grid(f"Q{tag}", head.score.factors[1])]
        blocks += [_corner(f"W{tag}", head.score.W, rounded), _corner(value_name, head.value, rounded)]
        blocks += [grid(f"u{tag}", head.u)] if head.u.any() else []
        blocks += [Grid(f"scale{tag}", [[str(head.scale)[:60]]])] if head.scale != Scale() else []
    if len(model.heads) > _SHOWN:
        blocks.append(f"… and {len(model.heads) - _SHOWN} more heads.")
    if isinstance(model, Transformer):
        return [*blocks, grid("w", model.w)]
    if norm := model.norm:
        blocks += [f"The norm in front is {norm}, with eps = {entry_text(norm.eps)}."]
        blocks += [grid("gain", norm.gain), grid("shift", norm.shift)]
    return [*blocks, grid("c", model.c)] if model.c.any() else blocks
