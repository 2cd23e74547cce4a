"""When two lists of heads are a witness, as z3 formulas over their labels and their v.

A head's score function is a signed label: heads share W when their labels are equal, and have opposite
W when their labels are opposite.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import z3

from exactattn.ambiguity.request import WitnessKind
from exactattn.ambiguity.solver import Z3


class Row(NamedTuple):
    """A head. Its parts are numbers once they are known, and z3 terms until then."""

    label: Any
    v: tuple[Any, ...]


Side = list[Row]


@dataclass(frozen=True)
class Puzzle:
    heads: tuple[int, int]  # on the left and on the right
    size: int  # entries in one v
    labels: Sequence[int]  # those that a head we choose may take
    kind: WitnessKind
    length: int | None  # 1 or 2: agree up to there, and differ later. None: agree everywhere
    distinct: bool
    bound: Fraction | None  # on the entries that we choose
    grid: int | None  # entries are multiples of 1/grid; None allows any real
    first: Sequence[int]  # the coordinates of the first solve
    given: Side | None = None
    shown_left: bool = False  # the silent or cancelling heads are on the left, and not on the right


def share(solver: Z3, side: Side, label: int, k: int) -> Any:
    """The sum of coordinate k over the heads with this label."""
    solver.deadline.check()
    zero, terms = solver.number(0), []
    for head in side:
        if not isinstance(head.label, int):
            terms.append(z3.If(head.label == label, head.v[k], zero))
        elif head.label == label:
            terms.append(head.v[k])
    return z3.Sum(zero, *terms)


def balances(solver: Z3, left: Side, right: Side, labels: Sequence[int], length: int | None) -> list[Any]:
    """The equations under which two sides agree up to this length: the canonical form's, or fewer."""
    equations = []
    for k in range(len(left[0].v)):
        gap = {n: share(solver, left, n, k) - share(solver, right, n, k) for n in labels}
        if length is None:
            equations += [difference == 0 for difference in gap.values()]
            continue
        equations.append(z3.Sum([head.v[k] for head in left]) == z3.Sum([head.v[k] for head in right]))
        if length == 2:
            unsigned = sorted({abs(n) for n in labels} - {0})
            equations += [gap.get(n, 0) == gap.get(-n, 0) for n in unsigned]
    return equations


def _same(solver: Z3, one: Row, other: Row) -> Any:
    solver.deadline.check()
    return solver.all([one.label == other.label, *(x == y for x, y in zip(one.v, other.v, strict=True))])


def _permuted(solver: Z3, left: Side, right: Side) -> Any:
    def copies(head: Row, side: Side) -> Any:
        # Two labels that are already numbers compare to a plain False.
        candidates = [other for other in side if (head.label == other.label) is not False]
        return z3.Sum([z3.If(_same(solver, head, other), 1, 0) for other in candidates] or [0])

    if len(left) != len(right):
        return solver.any([])
    return solver.all(copies(head, left) == copies(head, right) for head in right)


def _silent(solver: Z3, head: Row) -> Any:
    return solver.all(x == 0 for x in head.v)


def _cancels(solver: Z3, side: Side, label: int) -> Any:
    members = z3.Sum(solver.number(0), *(z3.If(head.label == label, 1, 0, solver.context) for head in side))
    return solver.all([members >= 2, *(share(solver, side, label, k) == 0 for k in range(len(side[0].v)))])


def witness_rules(solver: Z3, puzzle: Puzzle, left: Side, right: Side) -> list[Any]:
    """What makes a pair a witness of the kind asked for."""
    labels = sorted({*puzzle.labels, *(head.label for head in puzzle.given or ())})
    chosen = [right] if puzzle.given else [left, right]
    rules = balances(solver, left, right, labels, puzzle.length)

    if puzzle.kind == "permutation":
        in_order = solver.all(_same(solver, *heads) for heads in zip(left, right, strict=True))
        rules += [_permuted(solver, left, right), z3.Not(in_order)]
    elif puzzle.length is None:
        rules.append(z3.Not(_permuted(solver, left, right)))
    else:
        rules.append(z3.Not(solver.all(balances(solver, left, right, labels, None))))

    showing = left if puzzle.shown_left else right
    if puzzle.kind == "silent":
        rules.append(solver.any(_silent(solver, head) for head in showing))
    elif not (puzzle.kind == "permutation" and puzzle.given):
        rules += [z3.Not(_silent(solver, head)) for side in chosen for head in side]

    if puzzle.kind == "cancelling":
        rules.append(solver.any(_cancels(solver, showing, n) for n in labels))
    if puzzle.distinct:
        for side in chosen:
            rules += [one.label != other.label for i, one in enumerate(side) for other in side[:i]]
    return rules


def needed_labels(given: Side, length: int | None, kind: WitnessKind) -> list[int]:
    """The labels of the given side that a twin cannot do without; up to sign at length 2."""
    if length == 1 or kind == "permutation":
        return []
    totals: dict[int, Any] = {}
    for label, v in given:
        key, sign = (abs(label), np.sign(label).item()) if length == 2 else (label, 1)
        totals[key] = totals.get(key, 0) + sign * np.array(v, dtype=object)
    return [label for label, total in totals.items() if total.any()]
