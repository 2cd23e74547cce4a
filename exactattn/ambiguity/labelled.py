"""Pairs of models from the search over labels: each label is given a W, and the puzzle gives the v."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq_mat

from exactattn.ambiguity.labels import add_fresh, label_heads
from exactattn.ambiguity.obstacles import grounds
from exactattn.ambiguity.puzzle import Puzzle, Row, Side, needed_labels
from exactattn.ambiguity.request import DEFAULT_BOUND, MOST_COUNT, Pair, Request
from exactattn.ambiguity.search import solutions
from exactattn.ambiguity.solver import Z3
from exactattn.errors import NoWitness, counted
from exactattn.models import Head, Model
from exactattn.numbers.matrices import fractions
from exactattn.numbers.scalars import to_fmpq

_MOST_FAILURES = 8  # solutions that cannot be completed, before a table of scores is given up
_PAIRS_PER_GRID = 8  # on the coarsest grid; each finer one has room for twice as many
_SOLVED_AT_ONCE = 16  # up to this many entries in a v, the first solve takes them all


def _first_coordinates(given: Side, size: int) -> list[int]:
    """Coordinates of the given v that span all the others: what holds of them extends linearly."""
    if size <= _SOLVED_AT_ONCE:
        return list(range(size))
    reduced, rank = fmpq_mat([[to_fmpq(x) for x in v] for _, v in given]).rref()
    pivots = {next(k for k, x in enumerate(row) if x) for row in reduced.tolist()[:rank]}
    largest = max(range(size), key=lambda k: max(abs(v[k]) for _, v in given))  # the first to meet a bound
    return sorted(pivots | {largest})


def _averaging_head(dim: int) -> Head:
    return Head(np.zeros((dim, dim)), [0] * dim)


def _build(side: Side, table: dict[int, Head], request: Request) -> Model:
    heads = [table[label].with_value(np.array(v, dtype=object).reshape(request.dim, -1)) for label, v in side]
    return Model(heads, request.given.c if request.given else 0)


def _pairs(solver: Z3, request: Request, table: dict[int, Head], puzzle: Puzzle) -> Iterator[Pair | None]:
    """The puzzle's solutions as models, with None for each that could not be completed."""
    failures = 0
    for solution in solutions(solver, puzzle):
        if solution is not None:
            left, right = solution
            yield request.given or _build(left, table, request), _build(right, table, request)
            continue
        failures += 1
        if failures > _MOST_FAILURES:
            return
        yield None


def _puzzle(request: Request, **more: Any) -> Puzzle:
    return Puzzle(
        heads=(request.heads, request.twin_heads),
        kind=request.kind,
        length=request.length,
        distinct=request.distinct,
        **more,
    )


def free_pairs(solver: Z3, request: Request) -> Iterator[Pair | None]:
    """Whole entries first, and ever finer fractions once those run out."""
    reach, most_heads = request.reach, max(request.heads, request.twin_heads)
    for step in itertools.count():
        grid, first = request.coarsest_grid * 2**step, range(min(request.dim, 2))
        table: dict[int, Head] = {}
        add_fresh(table, most_heads + 1, request.dim, request.rank, reach, grid, solver.rng, solver.deadline)
        if request.length == 2 and {request.heads, request.twin_heads} == {1, 2}:  # the only way
            table[0] = _averaging_head(request.dim)
        bound = request.bound or DEFAULT_BOUND
        puzzle = _puzzle(request, size=request.dim, labels=list(table), bound=bound, grid=grid, first=first)
        if request.kind == "cancelling" and request.twin_heads <= min(2, request.heads - 1):
            puzzle = replace(puzzle, shown_left=True)  # the right side has no room for such heads
        # With too few W to go round, z3 would be left with a pigeonhole problem.
        if len(table) >= 2 * most_heads or not request.distinct:
            yield from itertools.islice(_pairs(solver, request, table, puzzle), _PAIRS_PER_GRID * 2**step)


def _twins_among(
    solver: Z3, request: Request, rows: Side, known: dict[int, Head], first: list[int], shown_left: bool
) -> Iterator[Pair | None]:
    """Twins whose W are among the known ones or new, and not zero if they are new."""

    def allowed(head: Head) -> bool:
        solver.deadline.check()  # the rank of a wide W takes a while
        return request.allows(head)

    usable, size, found = [n for n, head in known.items() if allowed(head)], len(rows[0].v), False
    # Each head that the canonical form leaves spare may take a new W; later rounds draw other ones.
    spare = max(0, request.twin_heads - len(needed_labels(rows, request.length, request.kind)))
    for attempt in range(MOST_COUNT if spare else 1):
        table, grid = dict(known), request.coarsest_grid * (1 + attempt // 4)
        while (missing := spare - (len(table) - len(known)) // 2) > 0:
            add_fresh(
                table, missing, request.dim, request.rank, request.reach, grid, solver.rng, solver.deadline
            )
            grid *= 2
        open_labels = usable + [n for n in table if n not in known]
        puzzle = _puzzle(
            request, size=size, labels=open_labels, bound=request.bound, grid=None, first=first, given=rows
        )
        for pair in _pairs(solver, request, table, replace(puzzle, shown_left=shown_left)):
            found = True
            yield pair
        if not found:
            return


def twins(solver: Z3, request: Request, given: Model) -> Iterator[Pair | None]:
    """The search is complete: a twin's W is one of the model's, the opposite of one, zero, or new.

    New W are interchangeable, so those that are drawn stand for all, and the v range over the reals.
    """
    labels, known = label_heads(given.heads, request.allows)
    rows = [Row(n, tuple(fractions(h.value.exact()).flat)) for n, h in zip(labels, given.heads, strict=True)]
    size, found = given.dim * given.outputs, False
    first = _first_coordinates(rows, size)
    # A zero W makes a dull twin, and so does a left side that is all that shows the kind. Both come last.
    tables = [known] if 0 in known else [known, known | {0: _averaging_head(request.dim)}]
    sides = [False, True] if request.kind in ("silent", "cancelling") else [False]
    for shown_left, table in itertools.product(sides, tables):
        for pair in _twins_among(solver, request, rows, table, first, shown_left):
            found = True
            yield pair
    # Unsat over the reals is final, unless a bound makes the coordinates that were left out matter.
    if not found and (request.bound is None or len(first) == size):
        later = f", and differs only past length {request.length}" if request.length else ""
        raise NoWitness(
            f"no witness exists: z3 shows that no twin of kind '{request.kind}' has "
            f"{counted(request.twin_heads, 'head')}, meets the options with the model's scores as "
            f"written{later}. {grounds(request.length)}"
        )
