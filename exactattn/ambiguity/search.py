"""Solving a puzzle in two rounds.

The first solve finds the labels and a few coordinates of each v. Given the labels, every other
coordinate is a small linear problem of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
import z3

from exactattn.ambiguity.puzzle import Puzzle, Row, Side, balances, needed_labels, share, witness_rules
from exactattn.ambiguity.solver import Z3

_WISHED_STEPS = 3  # of the grid, either side of zero: entries that a reader can add up by hand
_FREE_HEADS = 2  # of the smaller side, where none is given


@dataclass
class _Unknowns:
    """The unknowns of one solve, with the rules that they must meet and the values that we wish for."""

    solver: Z3
    puzzle: Puzzle
    terms: list[Any] = field(default_factory=list)
    rules: list[Any] = field(default_factory=list)
    wishes: list[Any] = field(default_factory=list)

    def entry(self, name: str) -> Any:
        """An entry within the bound, with a wish that it be one random small number."""
        solver, grid, bound = self.solver, self.puzzle.grid, self.puzzle.bound
        solver.deadline.check()
        x = z3.Real(name, solver.context) if grid is None else z3.ToReal(z3.Int(name, solver.context)) / grid
        steps = _WISHED_STEPS
        if bound is not None:
            self.rules.append(z3.Abs(x) <= solver.number(bound))
            steps = max(1, min(steps, int(bound * (grid or 1))))
        wished = Fraction(int(solver.rng.integers(-steps, steps + 1)), grid or 1)
        self.wishes.append(x == solver.number(wished))
        self.terms.append(x)
        return x

    def label(self, name: str, choices: list[int]) -> Any:
        if len(choices) == 1:
            return choices[0]
        label = z3.Int(name, self.solver.context)
        self.rules.append(self.solver.any(label == n for n in choices))
        self.terms.append(label)
        return label

    def side(self, name: str, heads: int) -> Side:
        side = []
        for h, choices in enumerate(_label_choices(self.puzzle, heads)):
            label = self.label(f"label{name}_{h}", choices)
            side.append(Row(label, tuple(self.entry(f"v{name}_{h}_{k}") for k in self.puzzle.first)))
        return side


def _label_choices(puzzle: Puzzle, heads: int) -> list[list[int]]:
    """The labels open to each head of a side that we choose."""
    if puzzle.given is None:
        # Left alone, z3 gives every head one W. A few heads are free, and the rest have a W of their own.
        fewer, more = sorted(puzzle.heads)
        own = [[n] for n in puzzle.labels if _FREE_HEADS < n <= fewer]
        common = [n for n in puzzle.labels if abs(n) <= _FREE_HEADS and (n or heads == 1)]
        # The heads that only the larger side has need a W of their own only if none may be shared.
        extra = [n for n in puzzle.labels if [abs(n)] not in own] if puzzle.distinct else common
        pinned = [common] * _FREE_HEADS + own + [extra] * (more - fewer)
    else:
        # The order of heads is free, so fixing it loses nothing and spares z3 a pigeonhole argument.
        needed = needed_labels(puzzle.given, puzzle.length, puzzle.kind)
        either_sign = puzzle.length == 2
        pinned = [[m for m in puzzle.labels if m == n or (either_sign and m == -n)] for n in needed]
    unpinned = [list(puzzle.labels)] * heads
    return (pinned + unpinned)[:heads]


def _first_solves(solver: Z3, puzzle: Puzzle) -> Iterator[tuple[Side, Side]]:
    """Every choice of labels and first coordinates, one after another."""
    unknowns = _Unknowns(solver, puzzle)
    if puzzle.given:
        left = [Row(label, tuple(solver.number(v[k]) for k in puzzle.first)) for label, v in puzzle.given]
    else:
        left = unknowns.side("0", puzzle.heads[0])
    right = unknowns.side("1", puzzle.heads[1])
    rules = unknowns.rules + witness_rules(solver, puzzle, left, right)
    if not puzzle.given and puzzle.kind == "shared":  # a pair that cancels is a kind of its own
        columns = zip(*(head.v for head in left[:_FREE_HEADS]), strict=True)
        rules.append(solver.any(z3.Sum(list(column)) != 0 for column in columns))

    while (model := solver.solve(rules)) is not None:
        # With the labels settled the rest is linear, and wishes for varied small entries are cheap.
        settled = [(x, model.eval(x, model_completion=True)) for x in unknowns.terms if x.is_int()]
        linear = z3.simplify(z3.substitute(solver.all(rules), *settled))
        model = solver.solve([*(x == n for x, n in settled), linear], unknowns.wishes)
        rules.append(solver.any(x != model.eval(x, model_completion=True) for x in unknowns.terms))
        yield _read(solver, model, left), _read(solver, model, right)


def _read(solver: Z3, model: Any, side: Side) -> Side:
    return [Row(int(solver.value(model, n)), tuple(solver.value(model, x) for x in v)) for n, v in side]


def _cancelled_labels(side: Side) -> list[int]:
    totals: dict[int, Any] = {}
    for label, v in side:
        totals[label] = totals.get(label, 0) + np.array(v, dtype=object)
    return [label for label, total in totals.items() if not total.any()]


def _fill(solver: Z3, puzzle: Puzzle, left: Side, right: Side, k: int) -> list[Fraction] | None:
    """Coordinate k of every head. Heads and sums that were zero stay zero, and equal heads stay equal."""
    unknowns, column = _Unknowns(solver, puzzle), []
    seen: dict[Row, Any] = {}
    for h, head in enumerate(left + right):
        if puzzle.given and h < len(left):
            x = solver.number(puzzle.given[h].v[k])
        else:
            x = unknowns.entry(f"x{h}")
            if not any(head.v):
                unknowns.rules.append(x == 0)
            if puzzle.kind == "permutation" and head in seen:
                unknowns.rules.append(x == seen[head])
        seen.setdefault(head, x)
        column.append(Row(head.label, (x,)))

    new_left, new_right = column[: len(left)], column[len(left) :]
    labels = sorted({head.label for head in column})
    rules = unknowns.rules + balances(solver, new_left, new_right, labels, puzzle.length)
    if puzzle.kind == "cancelling":
        for old, new in ((left, new_left), (right, new_right)):
            rules += [share(solver, new, n, 0) == 0 for n in _cancelled_labels(old)]
    model = solver.solve(rules, unknowns.wishes)
    return None if model is None else [solver.value(model, head.v[0]) for head in column]


def _complete(solver: Z3, puzzle: Puzzle, left: Side, right: Side) -> tuple[Side, Side] | None:
    heads, columns = left + right, []
    for k in range(puzzle.size):
        if k in puzzle.first:
            columns.append([head.v[puzzle.first.index(k)] for head in heads])
        elif (column := _fill(solver, puzzle, left, right, k)) is not None:
            columns.append(column)
        else:
            return None
    whole = [Row(head.label, v) for head, v in zip(heads, zip(*columns, strict=True), strict=True)]
    return whole[: len(left)], whole[len(left) :]


def solutions(solver: Z3, puzzle: Puzzle) -> Iterator[tuple[Side, Side] | None]:
    """Solutions of the first solve, one after another: each completed, or None if it cannot be."""
    for left, right in _first_solves(solver, puzzle):
        yield _complete(solver, puzzle, left, right)
