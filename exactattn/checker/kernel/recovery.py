"""Recovery: how far from the model can another be that gives these answers?

This file follows "The check" in docs/certificates.md from step 1 to step 9.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from ..certificates import Evidence, Grid, Plan, RecoveryCertificate
from ..claims import Enclosed, Exact
from ..failures.recovery import RadiusTooSmall
from ..models import Entry, Model, Vector
from ..work import Work
from .arithmetic import ZERO
from .assumptions import require_in_class
from .contradiction import Radii, require_within_reach
from .cross import cross_radius
from .many_heads import Points, bound_heads
from .scores import Values, bound_readings, bound_u, bound_W
from .transcript import Bound, EntryBound, Exchange, compare_transcript, multiplied_out, require_every_answer
from .uniqueness import require_unique
from .values import bound_c, bound_v


@dataclass(frozen=True)
class Derivation:
    """What steps 1 to 7 find, whatever the certificate claims."""

    model: Model  # multiplied out
    exchanges: list[Exchange]
    widest: tuple[EntryBound, ...]  # the entry with the largest radius in each of c, v, u and W


def check_recovery(certificate: RecoveryCertificate, work: Work) -> Enclosed | Exact:
    evidence, radius = certificate.evidence, certificate.radius
    derivation = derive(evidence, work)

    # Step 8: every ρ must be at most δ.
    for widest in derivation.widest:
        derived, source = widest.bound
        if derived > radius:
            citation = None if source is None else source.citation()
            raise RadiusTooSmall(widest.entry, widest.value, radius, derived, citation)
    enclosed = Enclosed(
        evidence.model, evidence.assumptions, evidence.transcript, radius, certificate.spelling
    )
    if certificate.max_denominator is None:
        return enclosed

    # Step 9: no other such fractions lie within δ, and the model is itself admissible.
    max_denominator = require_unique(_rows(derivation.model), radius, certificate.max_denominator)
    require_every_answer(derivation.exchanges)
    return Exact(enclosed, max_denominator)


def smallest_radius(evidence: Evidence, work: Work) -> Fraction:
    """The least δ that step 8 would accept."""
    return max(widest.bound.radius for widest in derive(evidence, work).widest)


def derive(evidence: Evidence, work: Work) -> Derivation:
    require_in_class(evidence.model, evidence.assumptions, work)
    model = multiplied_out(evidence.model, work)
    exchanges = compare_transcript(evidence.model, model, evidence.transcript, work)

    # Steps 1 and 2: c and v.
    c_bound = bound_c(exchanges, evidence.assumptions.bias)
    v_bounds = bound_v(exchanges, model.dim, c_bound.radius)

    # Steps 3 to 6, or for a sum of heads their counterpart.
    if isinstance(evidence.plan, Plan):
        others = _one_head(evidence, evidence.plan, model, exchanges, c_bound.radius, v_bounds, work)
    else:
        points = Points(model, exchanges, c_bound.radius, [bound.radius for bound in v_bounds], work)
        others = _many_heads(evidence.plan, evidence.assumptions.bias, points, model.dim, work)

    # Step 7: contradictions.
    widest = (EntryBound(Entry("c"), model.c[0], c_bound), *others)
    require_within_reach(exchanges, model, Radii(*(each.bound.radius for each in widest)), work)
    return Derivation(model, exchanges, widest)


def _one_head(
    evidence: Evidence,
    plan: Plan,
    model: Model,
    exchanges: list[Exchange],
    c_radius: Fraction,
    v_bounds: list[Bound],
    work: Work,
) -> list[EntryBound]:
    """The widest bounds on v, u and W."""
    bias, [head], [c] = evidence.assumptions.bias, model.heads, model.c
    [W], [[v]] = head.W, head.v
    widest_v = _widest(EntryBound(Entry("v", (i,)), v[i], bound) for i, bound in enumerate(v_bounds))

    # Steps 3 and 4: logits, and the readings that they give.
    v_radii = tuple(bound.radius for bound in v_bounds)
    values = Values(c, v, c_radius, v_radii, exact=not c_radius and not any(v_radii))
    readings = bound_readings(exchanges, plan, head.scale, bias, values, work)

    # Steps 5 and 6: u, and W from every reading or from a cross.
    widest_u = _widest(bound_u(head.u, plan, readings)) if bias else EntryBound(Entry("u"), ZERO, Bound(ZERO))
    if evidence.cross is None:
        widest_W = _widest(bound_W(W, plan, readings))
    else:
        widest_W = EntryBound(Entry("W"), None, Bound(cross_radius(W, plan, evidence.cross, readings, work)))
    return [widest_v, widest_u, widest_W]


def _many_heads(grid: Grid, bias: bool, points: Points, dim: int, work: Work) -> list[EntryBound]:
    """Bounds on every v, u and W."""
    v_radius, score_radius = bound_heads(points, grid, bias, dim, work)
    return [
        EntryBound(Entry("v", head="every"), None, Bound(v_radius)),
        EntryBound(Entry("u", head="every"), None, Bound(score_radius if bias else ZERO)),
        EntryBound(Entry("W", head="every"), None, Bound(score_radius)),
    ]


def _widest(bounds: Iterable[EntryBound]) -> EntryBound:
    return max(bounds, key=lambda each: each.bound.radius)


def _rows(model: Model) -> list[tuple[Entry, Vector]]:
    """Every parameter of a model that is multiplied out."""
    rows = [(Entry("c"), model.c)]
    for index, head in enumerate(model.heads):
        [W], [[v]], h = head.W, head.v, index if len(model.heads) > 1 else None
        rows += [(Entry("v", head=h), v), (Entry("u", head=h), head.u)]
        rows += [(Entry("W", (i,), h), row) for i, row in enumerate(W)]
    return rows
