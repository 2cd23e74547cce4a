"""The parts that LaTeX statements about sums of heads have in common."""

from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, Context
from fractions import Fraction

import numpy as np

from exactattn.display import latex
from exactattn.formats.model_data import head_arrays
from exactattn.models import Model
from exactattn.numbers.matrices import Array
from exactattn.numbers.scalars import Scale

Spelling = Callable[[Fraction], str]
Definition = tuple[str, float]  # an aligned equation, and about how wide it is

_LINE = 32  # em, a little under the text width of an article
_MOST_LISTED = 144  # entries, in a matrix that is too wide and is given entry by entry


def _scaled(models: Sequence[Model]) -> bool:
    return any(head.scale != Scale() for model in models for head in model.heads)


def attention(models: Sequence[Model], biased: bool) -> str:
    """The definition of f, with s, u and c only if they are needed."""
    scale = "s_h " if _scaled(models) else ""
    constant, pull = ("c + ", "(W_h x_N + u_h)") if biased else ("", "W_h x_N")
    weight = rf"\operatorname{{softmax}}_i({scale}x_i^\top {pull})"
    return (
        rf"attention computes \[ f(X) = {constant}\sum_h \sum_{{i=1}}^N {weight}\, v_h^\top x_i, \] "
        r"where $h$ counts the heads and the rows of $X$ are tokens $x_1, \dots, x_N$ "
        f"of width ${models[0].dim}$"
    )


def conventions(models: Sequence[Model], biased: bool) -> list[str]:
    """How to read the values that `parameters` gives."""
    written = {key for model in models for head in model.heads for key in head_arrays(head)}
    notes = [
        ("K" in written, r"Factors stand for $W_h = K_h^\top Q_h$."),
        ("V" in written, r"Factors stand for $v_h = V_h^\top O_h^\top$."),
        (_scaled(models), "An $s_h$ that is not shown is $1$."),
        (biased, "A $u_h$ or $c$ that is not shown is $0$."),
    ]
    return [note for needed, note in notes if needed]


def upper_bound(x: Fraction) -> str:
    """A number that is not negative, rounded up to two digits."""
    rounded = Context(prec=2, rounding=ROUND_CEILING).divide(x.numerator, x.denominator)
    digits, _, power = f"{rounded:e}".partition("e")
    return f"{rounded:f}" if abs(int(power)) < 3 else rf"{digits} \cdot 10^{{{int(power)}}}"


def _width(cell: str) -> float:
    """In em, with the space between columns. A fraction stacks its halves, in smaller type."""
    digits = max(sum(map(str.isdigit, half)) for half in cell.split("}{"))
    return (
        1
        + 0.8 * cell.startswith("-")
        + 0.3 * ("." in cell or "{" in cell)
        + digits * (0.4 if "{" in cell else 0.5)
    )


def definitions(name: str, array: Array, spell: Spelling = latex.number) -> list[Definition]:
    """One equation for an array, or one for each entry if they are too long to stand side by side."""
    cells = np.array([[spell(x) for x in row] for row in array.reshape(len(array), -1).tolist()])
    width = 4 + sum(max(map(_width, column)) for column in cells.T)
    if width <= _LINE + 4 or cells.size > _MOST_LISTED:
        return [(f"{name} &= {latex.matrix(array, spell)}", width)]
    return [
        (f"({name})_{{{i + 1},{j + 1}}} &= {cell}", 5 + _width(cell))
        for (i, j), cell in np.ndenumerate(cells)
    ]


def parameters(model: Model, mark: str = "", spell: Spelling = latex.number) -> list[list[Definition]]:
    """The definitions of each head, counted from 1, and then of c."""
    groups = []
    for h, head in enumerate(model.heads, 1):
        arrays = head_arrays(head).items()
        group = [each for key, array in arrays for each in definitions(f"{key}{mark}_{{{h}}}", array, spell)]
        if head.scale != Scale():
            group.append((f"s{mark}_{{{h}}} &= {latex.scale(head.scale)}", 7))
        groups.append(group)
    if model.c.any():
        c = spell(model.c[0]) if model.outputs == 1 else latex.matrix(model.c, spell)
        groups.append([(f"c{mark} &= {c}", 7)])
    return groups


def lines(groups: Sequence[Sequence[Definition]]) -> list[str]:
    """The groups, each starting a line, in as many columns as fit the page."""

    def rows(columns: int) -> list[Sequence[Definition]]:
        return [group[start : start + columns] for group in groups for start in range(0, len(group), columns)]

    def fits(columns: int) -> bool:
        widths = ([row[k][1] for row in rows(columns) if k < len(row)] for k in range(columns))
        return sum(max(column, default=0) for column in widths) <= _LINE

    columns = next(filter(fits, (4, 3, 2)), 1)
    return [" & ".join(equation for equation, _ in row) for row in rows(columns)]
