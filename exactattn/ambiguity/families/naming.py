"""Saying things in the user's own symbols. Their names are text: never evaluated, and escaped in LaTeX."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, count, permutations, product
from typing import Any

import numpy as np
import sympy

from exactattn.ambiguity.families.flows import AMOUNT, Flow
from exactattn.display import latex
from exactattn.display.blocks import Block
from exactattn.display.parameters import grid
from exactattn.numbers.scalars import number_text

_SHOWN_TWINS = 3
_SHORT = 2**64  # past this denominator, a value is most likely a decimal
_ENTRY = re.compile(r"(.+?)(?:\[(\d{1,3}), (\d{1,3})\]|_(\d{1,3})_(\d{1,3})|_?(\d)(\d))", re.ASCII)
_COORDINATE = re.compile(r"(.+?)(?:\[(\d{1,3})\]|_?(\d{1,3}))", re.ASCII)
_GREEK = dict(zip("αβγδεηθκλμνξρστφχψω", [
    "alpha", "beta", "gamma", "delta", "epsilon", "eta", "theta", "kappa", "lambda", "mu", "nu", "xi", "rho",
    "sigma", "tau", "phi", "chi", "psi", "omega",
], strict=True))  # fmt: skip


def _parts(name: str) -> tuple[str, tuple[int, ...]]:
    """("W", (0, 1)) for W_0_1, W01 or W[0, 1]; ("v", (2,)) for v_2, v2 or v[2]."""
    if match := _ENTRY.fullmatch(name) or _COORDINATE.fullmatch(name):
        return match[1], tuple(int(index) for index in match.groups()[1:] if index is not None)
    return name, ()


def arrays(names: Sequence[str]) -> dict[str, list[list[int]]]:
    """The parameters' positions: as matrices and vectors where their names make whole ones."""
    stems: dict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(names):
        stems[_parts(name)[0]].append(position)
    result = {}
    for stem, members in stems.items():
        places = {_parts(names[k])[1]: k for k in members}
        axes = [sorted(set(axis)) for axis in zip(*places, strict=False)]
        if 1 < len(members) == len(places) and places.keys() == set(product(*axes)):
            rows = [[places[i, j] for j in axes[1]] for i in axes[0]] if len(axes) == 2 else []
            result[stem] = rows or [[places[i,]] for i in axes[0]]
        else:
            result |= {names[k]: [[k]] for k in members}
    return result


def plain_text(expression: sympy.Expr) -> str:
    return str(expression).replace("**", "^").replace("*", "·")


def value_blocks(values: Mapping[str, Any], unless: Mapping[str, Any] | None = None) -> list[Block]:
    """Array by array, leaving out those that are as in `unless`."""
    blocks: list[Block] = []
    every = list(values)
    for label, rows in arrays(every).items():
        names = [every[k] for row in rows for k in row]
        if unless and all(values[name] == unless[name] for name in names):
            continue
        if any(isinstance(values[name], sympy.Expr) for name in names):
            blocks += [f"{name} = {plain_text(values[name])}" for name in names]
        else:
            array = np.array([values[name] for name in names], dtype=object).reshape(len(rows), -1)
            blocks.append(grid(label, array.T if array.shape[1] == 1 else array))
    return blocks


def twin_blocks(values: Mapping[str, Any], twins: Sequence[Mapping[str, Any]]) -> list[Block]:
    blocks: list[Block] = []
    for twin in twins[:_SHOWN_TWINS]:
        blocks += ["A twin, where it differs:", *value_blocks(twin, unless=values)]
    return blocks + [f"{len(twins) - _SHOWN_TWINS} more are in `twins`."] * (len(twins) > _SHOWN_TWINS)


def texts(values: Mapping[str, Any]) -> dict[str, str]:
    """For JSON."""
    return {
        name: str(number_text(x) if isinstance(x, Fraction) and x.denominator > _SHORT else x)
        for name, x in values.items()
    }


@dataclass(frozen=True)
class Change:
    """What moves, and where to."""

    moves: Sequence[tuple[sympy.Symbol, sympy.Expr]]
    factor: str | None  # the letter of a scaling, which must be positive

    def __str__(self) -> str:
        return ", ".join(f"{x} → {plain_text(y)}" for x, y in self.moves)

    def in_full(self) -> str:
        return f"{self}, for {self.factor} > 0" if self.factor else str(self)

    def latex(self) -> str:
        moves = ", ".join(rf"${latex_formula(x)} \mapsto {latex_formula(y)}$" for x, y in self.moves)
        return f"{moves}, for ${latex_name(self.factor)} > 0$" if self.factor else moves


def change_along(flow: Flow, names: Sequence[str]) -> Change:
    """A matrix whose entries all change alike is named once."""
    taken = {*names, *arrays(names)}
    letter = next(x for x in chain(flow.letters, (f"t{k}" for k in count())) if x not in taken)
    symbols = [sympy.Symbol(name) for name in names]
    formulas = [x.xreplace({AMOUNT: sympy.Symbol(letter)}) for x in flow.formulas(symbols)]
    moves: list[tuple[sympy.Symbol, sympy.Expr]] = []
    for label, rows in arrays(names).items():
        members, whole = [k for row in rows for k in row], sympy.Symbol(label)
        alike = {formulas[k].xreplace({symbols[k]: whole}) for k in members}
        moves += [(whole, *alike)] if len(alike) == 1 else [(symbols[k], formulas[k]) for k in members]
    return Change([(x, y) for x, y in moves if x != y], letter if flow.positive else None)


def latex_name(name: str) -> str:
    stem, indices = _parts(name)
    stem = _GREEK.get(stem, stem)
    if stem in _GREEK.values():
        base = rf"\{stem}"
    else:
        base = stem if re.fullmatch("[A-Za-z]", stem) else rf"\texttt{{{latex.text(stem)}}}"
    return f"{{{base}}}_{{{','.join(map(str, indices))}}}" if indices else f"{{{base}}}"


def latex_formula(formula: sympy.Expr) -> str:
    return str(sympy.latex(formula, symbol_names={x: latex_name(x.name) for x in formula.free_symbols}))


def _products(names: Sequence[str]) -> Iterator[tuple[str, set[sympy.Expr]]]:
    """Products and quotients of the parameters' arrays, each with its entries."""
    matrices = {
        label: sympy.Matrix([[sympy.Symbol(names[k]) for k in row] for row in rows])
        for label, rows in arrays(names).items()
    }
    for (one, A), (other, B) in permutations(matrices.items(), 2):
        if len(A) > 1 == len(B):
            yield from ((f"{one}/{other}", {*(A / B[0])}), (f"{other}·{one}", {*(A * B[0])}))
            yield f"exp({other})·{one}", {*(A * sympy.exp(B[0]))}
        if min(len(A), len(B)) > 1 and A.rows == B.rows:
            yield f"{one}ᵀ{other}", {*(A.T * B)}
        if min(len(A), len(B)) > 1 and A.cols == B.rows:
            yield f"{one}·{other}", {*(A * B)}


def in_short(expressions: Sequence[sympy.Expr], names: Sequence[str]) -> list[str]:
    """Those that are all the entries of an array, such as KᵀQ or W/T, are named once."""
    left, short = list(expressions), []
    for label, entries in _products(names) if left else ():
        if entries <= set(left):
            short.append(label)
            left = [x for x in left if x not in entries]
    return [*short, *map(plain_text, left)]
