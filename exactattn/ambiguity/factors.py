"""Witnesses of the kind "factors": (K, Q) and (GᵀK, G⁻¹Q) have one W."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import z3

from exactattn.ambiguity.labels import draw
from exactattn.ambiguity.orthogonal import blocks
from exactattn.ambiguity.request import DEFAULT_BOUND, Pair, Request
from exactattn.ambiguity.solver import Z3
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.models import Head, Model
from exactattn.models.canonical import merged_heads
from exactattn.numbers.matrices import exact, fractions


def _refactorings(solver: Z3, model: Model, bound: Fraction | None) -> Iterator[Model]:
    """The model with one head's K and Q changed by a G that z3 finds, acting on their first two rows."""
    factored = [h for h, head in enumerate(model.heads) if len(head.score.factors) == 2]
    if not factored:
        raise InputError(f"{keyword('kind', 'factors')} needs a model with a head given by K and Q")
    head = model.heads[factored[0]]
    K, Q = fractions(exact(head.score.factors[0].T)), fractions(exact(head.score.factors[1]))
    r = min(2, len(K))
    for grid in (1, 2, 6):
        G, inverse = (
            np.array(
                [
                    [z3.ToReal(z3.Int(f"{name}{i}{j}", solver.context)) / grid for j in range(r)]
                    for i in range(r)
                ]
            )
            for name in "GH"
        )
        rules = [x == int(i == j) for (i, j), x in np.ndenumerate(G @ inverse)]
        rules += [z3.Abs(x) <= 3 for x in itertools.chain(G.flat, inverse.flat)]
        old = np.vectorize(solver.number, otypes=[object])(np.vstack([K[:r], Q[:r]]))
        new = np.vstack([G.T @ old[:r], inverse @ old[r:]])
        rules.append(z3.Or([x != y for x, y in zip(new.flat, old.flat, strict=True)]))
        rules += [] if bound is None else [z3.Abs(x) <= solver.number(bound) for x in new.flat]
        wishes = [G[0, -1] != 0, G[0, -1] * grid == int(solver.rng.choice([-2, -1, 1, 2]))]
        while (found := solver.solve(rules, wishes)) is not None:
            rules.append(z3.Or([x != found.eval(x, model_completion=True) for x in G.flat]))
            rows = np.array([[solver.value(found, x) for x in row] for row in new], dtype=object)
            K_new, Q_new = np.vstack([rows[:r], K[r:]]), np.vstack([rows[r:], Q[r:]])
            twin = Head.of(head.score.with_factors(K_new.T, Q_new), head.value)
            yield Model([twin if other is head else other for other in model.heads], model.c)


def refactored_pairs(solver: Z3, request: Request) -> Iterator[Pair]:
    if request.given:
        if not all(map(request.allows, request.given.heads)):
            raise InputError(
                f"{keyword('kind', 'factors')} keeps the other parameters, "
                f"which are past {keyword('max_entry')} or {keyword('rank')}"
            )
        yield from ((request.given, twin) for twin in _refactorings(solver, request.given, request.bound))
        return
    rows, reach = min(request.rank or 2, request.dim), min(request.reach, Fraction(2))
    coordinates = np.arange(request.dim)
    supports = blocks(coordinates, request.heads) if request.orthogonal else [coordinates] * request.heads
    for attempt in itertools.count():
        grid = request.coarsest_grid * (1 + attempt // 20)
        sizes = int(reach * grid), grid
        heads = []
        for support in supports:
            solver.deadline.check()
            K, Q, v = (np.zeros((*lead, request.dim), dtype=object) for lead in ((rows,), (rows,), ()))
            for array in (K, Q, v):
                array[..., support] = draw(solver.rng, array[..., support].shape, *sizes)
            heads.append(Head(K=K, Q=Q, v=v))
        if all(head.W.any() for head in heads) and len(merged_heads(left := Model(heads))) == len(heads):
            yield left, next(_refactorings(solver, left, request.bound or DEFAULT_BOUND))
