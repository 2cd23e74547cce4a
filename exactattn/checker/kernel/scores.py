"""Recovery, steps 4 and 5 for a plan of probes, whose equations are nearly those of single entries."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..certificates import Plan
from ..failures.recovery import SignAtPivot
from ..models import Entry, Rows, Token, Vector
from ..work import Work
from .arithmetic import ONE, ZERO
from .logits import Logits
from .systems import Solution
from .transcript import EntryBound, Exchange, Sharpest


@dataclass(frozen=True)
class Readings:
    """The radii of step 4."""

    of_u: Sharpest[int]  # a_i·u, under i
    of_T: Sharpest[tuple[int, int]]  # T_ij = a_iᵀWe_j, under (i, j)


class Probe(NamedTuple):
    """An input [a + b; b] with a = α·a_i, and b = β·e_j or b = 0."""

    a: Token
    b: Token
    i: int
    alpha: Fraction
    j: int | None  # None if b = 0
    beta: Fraction  # 1 if b = 0


def bound_readings(exchanges: list[Exchange], plan: Plan, bias: bool, logits: Logits) -> Readings:
    """Step 4: a_i·u has radius τ/|α|, and T_ij has radius (τ/|α| + the radius of a_i·u)/|β|."""
    if plan.signs[plan.pivot]:
        raise SignAtPivot
    readings = Readings(Sharpest(), Sharpest())
    # Probes with b = 0 go first, since the others need their radii.
    pairs = [exchange for exchange in exchanges if len(exchange.input) == 2 and len(exchange.input[1]) <= 1]
    for exchange in sorted(pairs, key=lambda exchange: len(exchange.input[1])):
        first, b = exchange.input
        probe = _as_probe(first, b, plan)
        if probe is None:
            continue
        radius = logits.of_pair(probe.a, probe.b, exchange, probe.alpha, probe.beta)
        if radius is None:
            continue
        if probe.j is None:
            readings.of_u.offer(probe.i, radius, exchange)
        elif not bias:
            readings.of_T.offer((probe.i, probe.j), radius, exchange)
        elif probe.i in readings.of_u.bounds:
            u_radius = readings.of_u.bounds[probe.i].radius
            readings.of_T.offer((probe.i, probe.j), radius + u_radius / abs(probe.beta), exchange)
    return readings


def _as_probe(first: Token, b: Token, plan: Plan) -> Probe | None:
    """The input [first; b] as a probe, if it is one. b has at most one entry."""
    a, j, beta = dict(first), None, ONE
    if b:
        [(j, beta)] = b.items()
        first_j = a.pop(j, ZERO)
        if first_j != beta:
            a[j] = first_j - beta

    # Only a_pivot lies wholly on the pivot, and any other a_i has one coordinate besides it.
    i = next((k for k in a if k != plan.pivot), plan.pivot)
    if i not in a:
        return None
    alpha = a[i]
    planned = {i: alpha}
    if plan.signs[i]:
        planned[plan.pivot] = alpha * plan.signs[i]
    return Probe(a, b, i, alpha, j, beta) if a == planned else None


def solution_of(plan: Plan, work: Work) -> Solution:
    """The directions are the rows of I + N, with N² = 0, so I − N is their inverse."""

    def rows(sign: int) -> list[Token]:
        return [
            {i: ONE, plan.pivot: ONE * sign * own} if own else {i: ONE} for i, own in enumerate(plan.signs)
        ]

    return Solution.of(rows(1), rows(-1), work)


def bound_u(u: Vector, solution: Solution, readings: Readings, work: Work) -> Iterator[EntryBound]:
    entries = [Entry("u", (i,)) for i in range(len(u))]
    equations = [readings.of_u.require(i, entry) for i, entry in enumerate(entries)]
    return map(EntryBound, entries, u, solution.bounds(equations, work))


def bound_W(W: Rows, solution: Solution, readings: Readings, work: Work) -> Iterator[EntryBound]:
    for j in range(len(W)):
        entries = [Entry("W", (i, j)) for i in range(len(W))]
        equations = [readings.of_T.require((i, j), entry) for i, entry in enumerate(entries)]
        yield from map(EntryBound, entries, (row[j] for row in W), solution.bounds(equations, work))
