"""Recovery, steps 3 to 5: the radii of one head's W and u, from probes of two tokens.

The output on [a + b; b] is B + p·A, where B = c + b·v, A = a·v and p = sigmoid(s·aᵀ(Wb + u)).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..certificates import Plan
from ..failures.recovery import SignAtPivot
from ..models import Entry, Rows, Token, Vector
from ..work import Work, height
from .arithmetic import ONE, ZERO, dot, ratio, root_bounds, round_up
from .matrices import row_times
from .transcript import Bound, EntryBound, Exchange, Sharpest

# Only a weight's distance from 0 and 1 matters, so it is counted in steps of 1/GRAIN and rounded down.
# A finer grain would only admit probes that are all but saturated.
GRAIN = 2**40


@dataclass(frozen=True)
class Values:
    """The model's c and v, with their radii from steps 1 and 2."""

    c: Fraction
    v: Vector
    c_radius: Fraction
    v_radii: Vector
    exact: bool  # every radius is 0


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


def bound_readings(
    exchanges: list[Exchange], plan: Plan, scale: Fraction, bias: bool, values: Values, work: Work
) -> Readings:
    """Step 4: a_i·u has radius τ/|α|, and T_ij has radius (τ/|α| + the radius of a_i·u)/|β|."""
    if plan.signs[plan.pivot]:
        raise (SignAtPivot)
    least_scale, _ = root_bounds(scale)
    readings = Readings(Sharpest(), Sharpest())
    # Probes with b = 0 go first, since the others need their radii.
    pairs = [exchange for exchange in exchanges if len(exchange.input) == 2 and len(exchange.input[1]) <= 1]
    for exchange in sorted(pairs, key=lambda exchange: len(exchange.input[1])):
        first, b = exchange.input
        probe = _as_probe(first, b, plan)
        if probe is None:
            continue
        radius = _logit_radius(probe, exchange, least_scale, values, work)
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


def _logit_radius(
    probe: Probe, exchange: Exchange, least_scale: Fraction, values: Values, work: Work
) -> Fraction | None:
    """Step 3: at least τ/|αβ|, where τ = g/(e(1 − e)|s|). None if the probe bounds nothing."""
    A = row_times(values.v, probe.a, work)
    if not A:
        return None
    B = ZERO if probe.j is None else probe.beta * values.v[probe.j]
    if values.c:
        B += values.c
    slack = exchange.outcome.miss  # g·|A|
    if not values.exact:
        slack += _value_error(probe, values, work)

    # The true weight and the model's both lie within g of (y − B)/A.
    y_top, y_bottom = exchange.outcome.output.as_integer_ratio()
    B_top, B_bottom = B.as_integer_ratio()
    weight_top = (y_top * B_bottom - B_top * y_bottom) * A.denominator
    weight_bottom = y_bottom * B_bottom * A.numerator
    g_top, g_bottom = ratio(slack, A)
    work.spend(20, weight_top.bit_length() + g_bottom.bit_length() + height(least_scale))

    # e, in steps of 1/GRAIN: at most the distance from that range to 0 and to 1.
    weight_below = weight_top * GRAIN // weight_bottom
    weight_above = weight_below + 1
    g_above = g_top * GRAIN // g_bottom + 1
    e = min(weight_below, GRAIN - weight_above) - g_above
    if e <= 0:
        return None

    # The logit's slope is 1/(p(1 − p)), which on the range is at most 1/(e(1 − e)).
    top, bottom = ratio(slack, A, least_scale, probe.alpha, probe.beta)
    return round_up(top * GRAIN**2, bottom * e * (GRAIN - e))


def _value_error(probe: Probe, values: Values, work: Work) -> Fraction:
    """ρ_c + Σₖ (|aₖ| + |bₖ|)·ρ_vₖ: how far the true c and v can move the output."""
    terms = [(abs(x_k), values.v_radii[k]) for x in (probe.a, probe.b) for k, x_k in x.items()]
    return values.c_radius + dot(terms, work)


def bound_u(u: Vector, plan: Plan, readings: Readings) -> Iterator[EntryBound]:
    """Step 5: u_i = a_i·u − σ_i·a_pivot·u, so the radii add."""
    for i, sign in enumerate(plan.signs):
        entry = Entry("u", (i,))
        bound = readings.of_u.require(i, entry)
        if sign:
            bound = _widened(bound, readings.of_u.require(plan.pivot, entry))
        yield EntryBound(entry, u[i], bound)


def bound_W(W: Rows, plan: Plan, readings: Readings) -> Iterator[EntryBound]:
    """Step 5: W_ij = T_ij − σ_i·T_pivot,j, so the radii add."""
    for j in range(len(W)):
        for i, sign in enumerate(plan.signs):
            entry = Entry("W", (i, j))
            bound = readings.of_T.require((i, j), entry)
            if sign:
                bound = _widened(bound, readings.of_T.require((plan.pivot, j), entry))
            yield EntryBound(entry, W[i][j], bound)


def _widened(bound: Bound, by: Bound) -> Bound:
    return Bound(bound.radius + by.radius, bound.source)
