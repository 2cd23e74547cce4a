"""Recovery: how far from the model can another be that gives these answers?

This file follows "The check" in docs/certificates.md from step 1 to step 9.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from ..certificates import Assumptions, Design, Evidence, Grid, Plan, RecoveryCertificate
from ..claims import Enclosed, Exact
from ..errors import Rejected, Unreadable
from ..failures.recovery import RadiusTooSmall
from ..failures.reductions import InTheReduction
from ..models import Entry, Head, Model, Vector
from ..work import Work
from .arithmetic import ZERO, root_bounds
from .assumptions import require_in_class
from .contradiction import Radii, require_within_range, require_within_reach
from .cross import cross_radius
from .designs import bound_scores, bound_values
from .logits import Logits
from .many_heads import Points, bound_heads
from .scores import bound_readings, bound_u, bound_W, solution_of
from .transcript import Bound, EntryBound, Exchange, compare_transcript, multiplied_out, require_every_answer
from .uniqueness import require_unique
from .values import bound_c, bound_v

_NO_U = EntryBound(Entry("u"), ZERO, Bound(ZERO))


@dataclass(frozen=True)
class Derivation:
    """What steps 1 to 7 find, whatever the certificate claims."""

    model: Model  # multiplied out
    exchanges: list[Exchange]
    widest: tuple[EntryBound, ...]  # the entry with the largest radius in each of c, v, u and W


def check_recovery(certificate: RecoveryCertificate, work: Work) -> Enclosed | Exact:
    evidence, (radius, Q, spelling) = certificate.evidence, certificate.bounds
    derivation = derive(evidence, work)

    # Step 8: every ρ must be at most δ.
    for widest in derivation.widest:
        derived, source = widest.bound
        if derived > radius:
            citation = None if source is None else source.citation()
            raise RadiusTooSmall(widest.entry, widest.value, radius, derived, citation)
    is_admissible = all(exchange.outcome.inside for exchange in derivation.exchanges)
    enclosed = Enclosed(
        evidence.model, evidence.assumptions, evidence.transcript, radius, spelling, is_admissible
    )
    if Q is None:
        return enclosed

    # Step 9: no other such fractions lie within δ, and the model is itself admissible.
    max_denominator = require_unique(parameter_rows(derivation.model), radius, Q)
    require_every_answer(derivation.exchanges)
    return Exact(enclosed, max_denominator)


def smallest_radius(evidence: Evidence, work: Work) -> Fraction:
    """The least δ that step 8 would accept."""
    return max(widest.bound.radius for widest in derive(evidence, work).widest)


def radius_of_reduction(evidence: Evidence, work: Work) -> Fraction:
    """The same, for answers that were derived from a certificate's own."""
    try:
        return smallest_radius(evidence, work)
    except Unreadable:
        raise
    except Rejected as failure:
        raise InTheReduction(failure) from None


def derive(evidence: Evidence, work: Work) -> Derivation:
    require_in_class(evidence.model, evidence.assumptions, work)
    model = multiplied_out(evidence.model, work)
    exchanges = compare_transcript(evidence.model, model, evidence.transcript, work)

    # Steps 1 and 2: c and v.
    plan, assumptions = evidence.plan, evidence.assumptions
    if isinstance(plan, Design):
        c_bound, v_bounds = bound_values(exchanges, plan.values, model.dim, assumptions, work)
    else:
        c_bound = bound_c(exchanges, assumptions.bias)
        v_bounds = bound_v(exchanges, model.dim, c_bound.radius)
    v_radii = tuple(bound.radius for bound in v_bounds)

    # Steps 3 to 6, or for a sum of heads their counterpart.
    if isinstance(plan, Grid):
        points = Points(model, exchanges, c_bound.radius, list(v_radii), work)
        others = _many_heads(plan, assumptions.bias, points, model.dim, work)
    else:
        [head], [c] = model.heads, model.c
        [[v]], is_exact = head.v, not c_bound.radius and not any(v_radii)
        logits = Logits(c, v, c_bound.radius, v_radii, is_exact, root_bounds(head.scale)[0], work)
        widest_v = _widest(EntryBound(Entry("v", (i,)), v[i], bound) for i, bound in enumerate(v_bounds))
        if isinstance(plan, Plan):
            others = [widest_v, *_by_probes(evidence, plan, head, exchanges, logits)]
        else:
            require_within_range(exchanges, logits)  # such an answer would give no equation
            others = [widest_v, *_by_design(assumptions, plan, head, exchanges, logits)]

    # Step 7: contradictions.
    widest = (EntryBound(Entry("c"), model.c[0], c_bound), *others)
    require_within_reach(exchanges, model, Radii(*(each.bound.radius for each in widest)), work)
    return Derivation(model, exchanges, widest)


def _by_probes(
    evidence: Evidence, plan: Plan, head: Head, exchanges: list[Exchange], logits: Logits
) -> tuple[EntryBound, EntryBound]:
    """The widest bounds on u and W. The latter is from every reading, or from a cross."""
    bias, [W], work = evidence.assumptions.bias, head.W, logits.work
    readings, solution = bound_readings(exchanges, plan, bias, logits), solution_of(plan, work)
    widest_u = _widest(bound_u(head.u, solution, readings, work)) if bias else _NO_U
    if evidence.cross is None:
        return widest_u, _widest(bound_W(W, solution, readings, work))
    return widest_u, EntryBound(
        Entry("W"), None, Bound(cross_radius(W, plan, evidence.cross, readings, work))
    )


def _by_design(
    assumptions: Assumptions, design: Design, head: Head, exchanges: list[Exchange], logits: Logits
) -> tuple[EntryBound, EntryBound]:
    [W], dim = head.W, len(head.u)
    rows = list(enumerate(bound_scores(exchanges, design, dim, assumptions, logits)))
    of_u = (EntryBound(Entry("u", (i,)), head.u[i], row[dim]) for i, row in rows)
    of_W = (EntryBound(Entry("W", (i, j)), W[i][j], row[j]) for i, row in rows for j in range(dim))
    return _widest(of_u) if assumptions.bias else _NO_U, _widest(of_W)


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


def parameter_rows(model: Model) -> list[tuple[Entry, Vector]]:
    """Every parameter of a model that is multiplied out."""
    rows = [(Entry("c"), model.c)]
    for index, head in enumerate(model.heads):
        [W], [[v]], h = head.W, head.v, index if len(model.heads) > 1 else None
        rows += [(Entry("v", head=h), v), (Entry("u", head=h), head.u)]
        rows += [(Entry("W", (i,), h), row) for i, row in enumerate(W)]
    return rows
