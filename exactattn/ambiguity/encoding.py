"""When two lists of heads are a witness, as z3 formulas over every entry of every W and v.

Over the reals these formulas are complete: each witness that meets the request satisfies them.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import z3

from exactattn.ambiguity.condition import SymbolicHead
from exactattn.ambiguity.request import Request
from exactattn.ambiguity.solver import Z3

Heads = Sequence[SymbolicHead]
_MULTIPLES = (0, 1, -1, 2, -2)


def _equal(solver: Z3, xs: Sequence[Any], ys: Sequence[Any], sign: int = 1) -> Any:
    solver.deadline.check()
    return solver.all(x == (y if sign == 1 else -y) for x, y in zip(xs, ys, strict=True))


def same_W(solver: Z3, one: SymbolicHead, other: SymbolicHead, sign: int = 1) -> Any:
    return solver.all(_equal(solver, *rows, sign) for rows in zip(one.W, other.W, strict=True))


def is_zero(solver: Z3, entries: Sequence[Any]) -> Any:
    return solver.all(x == 0 for x in entries)


def attends(solver: Z3, head: SymbolicHead) -> Any:
    """Its W is not zero."""
    return z3.Not(is_zero(solver, [x for row in head.W for x in row]))


def total(side: Heads) -> list[Any]:
    return [z3.Sum(list(column)) for column in zip(*(head.v for head in side), strict=True)]


def _merged(solver: Z3, side: Heads, head: SymbolicHead, sign: int = 1) -> list[Any]:
    """The sum of the v on this side whose W is sign times the head's."""
    members = [(same_W(solver, other, head, sign), other.v) for other in side]
    return [z3.Sum([z3.If(member, v[k], 0) for member, v in members]) for k in range(len(head.v))]


def _odd_part(solver: Z3, side: Heads, head: SymbolicHead) -> list[Any]:
    """v(W) − v(−W), which is what two tokens show of the heads with ±W."""
    plus, minus = _merged(solver, side, head), _merged(solver, side, head, -1)
    return [x - y for x, y in zip(plus, minus, strict=True)]


def _agree(solver: Z3, left: Heads, right: Heads, length: int | None) -> Any:
    equations = [_equal(solver, total(left), total(right))]
    if length != 1:
        shown = _odd_part if length == 2 else _merged
        equations += [
            _equal(solver, shown(solver, left, h), shown(solver, right, h)) for h in (*left, *right)
        ]
    return solver.all(equations)


def _permuted(solver: Z3, left: Heads, right: Heads) -> Any:
    def copies(head: SymbolicHead, side: Heads) -> Any:
        return z3.Sum([z3.If(_equal(solver, head.entries, other.entries), 1, 0) for other in side])

    return solver.all(
        [len(left) == len(right), *(copies(head, left) == copies(head, right) for head in right)]
    )


def _cancels(solver: Z3, side: Heads) -> Any:
    """Two or more heads have one W, and the v of all that have it add up to zero."""
    return solver.any(
        solver.all([same_W(solver, one, other), is_zero(solver, _merged(solver, side, one))])
        for one, other in itertools.combinations(side, 2)
    )


def witness_rules(solver: Z3, request: Request, left: Heads, right: Heads) -> list[Any]:
    """All that the request asks, except its rank and orthogonality, which are not linear."""
    sides = [right] if request.given else [left, right]
    chosen = [head for side in sides for head in side]
    rules = [_agree(solver, left, right, request.length)]

    if request.kind == "permutation":
        in_order = solver.all(_equal(solver, a.entries, b.entries) for a, b in zip(left, right, strict=True))
        rules += [_permuted(solver, left, right), z3.Not(in_order)]
    elif request.length is None:
        rules.append(z3.Not(_permuted(solver, left, right)))
    else:
        rules.append(z3.Not(_agree(solver, left, right, None)))

    if request.kind == "silent":
        rules.append(solver.any(is_zero(solver, head.v) for head in (*left, *right)))
    elif not (request.kind == "permutation" and request.given):
        rules += [z3.Not(is_zero(solver, head.v)) for head in chosen]
    if request.orthogonal:
        rules += [attends(solver, head) for head in chosen]

    if request.kind == "cancelling":
        rules.append(solver.any([_cancels(solver, left), _cancels(solver, right)]))
    if request.distinct or request.orthogonal:
        rules += [z3.Not(same_W(solver, *two)) for side in sides for two in itertools.combinations(side, 2)]
    if request.bound is not None:
        rules += [z3.Abs(x) <= solver.number(request.bound) for head in chosen for x in head.entries]
    return rules


def _dot(xs: Sequence[Any], ys: Sequence[Any]) -> Any:
    return z3.Sum([x * y for x, y in zip(xs, ys, strict=True)])


def _fresh_rows(solver: Z3, count: int, size: int) -> list[list[Any]]:
    return [[z3.FreshReal("factor", solver.context) for _ in range(size)] for _ in range(count)]


def low_rank(solver: Z3, head: SymbolicHead, rank: int, linear: bool) -> Any:
    """Each row of W is a combination of `rank` rows. If `linear`, it is a small multiple of one of them."""
    solver.deadline.check()
    dim = len(head.v)
    basis = _fresh_rows(solver, rank, dim)
    if linear:
        allowed = [[n * x for x in row] for row in basis for n in _MULTIPLES]
        return solver.all(solver.any(_equal(solver, row, other) for other in allowed) for row in head.W)
    columns = list(zip(*basis, strict=True))
    products = [[_dot(weights, column) for column in columns] for weights in _fresh_rows(solver, dim, rank)]
    return solver.all(_equal(solver, *rows) for rows in zip(head.W, products, strict=True))


def orthogonal(solver: Z3, one: SymbolicHead, other: SymbolicHead, linear: bool) -> Any:
    """The heads' rows, columns and v are orthogonal. If `linear`, the heads share no coordinate."""
    solver.deadline.check()
    spans = [[*head.W, *zip(*head.W, strict=True), head.v] for head in (one, other)]
    if linear:
        return solver.all(
            solver.any(is_zero(solver, [vector[i] for vector in span]) for span in spans)
            for i in range(len(one.v))
        )
    return solver.all(_dot(x, y) == 0 for x, y in itertools.product(*spans))
