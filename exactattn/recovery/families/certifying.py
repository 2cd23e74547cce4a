"""The two claims about a learned member: among all within the bound, or else among those near it."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from exactattn import checker, limits
from exactattn.checker.certificates import MemberCertificate, Neighbourhood, Observation
from exactattn.checker.claims import Membership
from exactattn.checker.kernel.members.nearby import local_radius
from exactattn.checker.work import Work
from exactattn.errors import Undecided
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Point
from exactattn.families.elimination.effort import Effort, OutOfReach
from exactattn.families.elimination.searching import eliminate
from exactattn.families.ranks import Row, minor, precision_for, short_inverse
from exactattn.formats.certificates import Certificate
from exactattn.formats.families import member_certificate_bytes
from exactattn.keywords import keyword
from exactattn.learners.family.learner import Estimate, finer
from exactattn.learners.family.observing import ask
from exactattn.learners.problem import Problem
from exactattn.numbers.balls import Ball, arb_precision, interval_of, shorten
from exactattn.numbers.scalars import log2, power_of_two, scientific, to_fmpq, to_fraction
from exactattn.oracle.asking import Oracle

_ENCLOSED = Fraction(1, 10**20)
_LOCAL_BITS = 192  # of exact answers, beyond what the inverse loses
_REACHES = [Fraction(digits, 10**power) for power in range(2, 42) for digits in (70, 50, 30, 20, 15, 10)]
_FOR_COQ = Fraction(3, 2)  # its slopes are a little wider than the checker's


@dataclass(frozen=True)
class Proved:
    certificate: Certificate
    claim: Membership


def accepted(evidence: MemberCertificate) -> Proved:
    claim = checker.establish(data := member_certificate_bytes(evidence))
    assert isinstance(claim, Membership)
    return Proved(Certificate(data), claim)


def prove_globally(
    oracle: Oracle, problem: Problem, estimate: Estimate, bound: Fraction, effort: Effort
) -> Proved:
    """Raises OutOfReach. The answers that the elimination needs are asked once it is found."""
    family, Q = estimate.samples.family, problem.max_denominator
    radius = Fraction(1, 10 ** len(str(to_fmpq(4 * max(Q, 2**64) ** 2)))) if estimate.exact else _ENCLOSED
    plan = eliminate(
        family, bound, estimate.theta if estimate.exact else finer(oracle, estimate), radius, effort
    )
    if (max(plan.orders.values()) + 1) * plan.elimination.scale > limits.BITS:
        raise OutOfReach(f"the elimination needs answers of over {limits.BITS:,} bits")
    evidence = plan.answered(lambda x, bits: ask(oracle, x, bits, len(family.formula_for(x).outputs)))
    try:
        return accepted(replace(evidence, max_denominator=Fraction(Q) if estimate.exact else None))
    except checker.Unreadable as failure:
        raise OutOfReach(f"the elimination is past the checker's limits ({failure})") from None
    except checker.Rejected as failure:  # the plan was made for this member, so the answers are another's
        raise Undecided(
            f"on tiny tokens, the answers do not confirm the member that was found ({failure})"
        ) from None


def _shortened(y: Observation, bits: int) -> Observation:
    low, high = map(to_fmpq, y.answer)
    ball = Ball((low + high) / 2, (high - low) / 2)
    return replace(y, answer=interval_of(ball, min(bits, 8 - log2(ball.rad)) if ball.rad else bits))


def _short_member(estimate: Estimate, bits: int) -> Point:
    errors = [max(to_fmpq(float(error)), power_of_two(-bits)) for error in estimate.errors]
    pairs = zip(estimate.theta, errors, strict=True)
    return (
        estimate.theta
        if estimate.exact
        else tuple(to_fraction(shorten(Ball(to_fmpq(x), e))) for x, e in pairs)
    )


def _local(estimate: Estimate, rows: Sequence[int]) -> MemberCertificate:
    """With the widest reach that the checker's test passes. The radius may exceed it."""
    family, used = estimate.samples.family, [estimate.samples.observations[k] for k in rows]
    with arb_precision(2 * precision_for(estimate.theta)):
        found = short_inverse(
            minor(family, estimate.theta, [Row(y.x, y.output) for y in used], estimate.columns, BALLS)
        )
    if found is None:
        raise OutOfReach("the Jacobian is too near to singular")
    inverse, bits = found[0], found[1] + _LOCAL_BITS
    near = Neighbourhood(Fraction(0), bits + 64, tuple(range(len(used))), inverse)
    transcript = tuple(_shortened(y, bits) for y in used)
    evidence = MemberCertificate(
        family, (_short_member(estimate, bits),), transcript, near, Fraction(0), None
    )

    def radius_within(reach: Fraction) -> Fraction | None:
        try:
            return local_radius(evidence, replace(near, reach=reach), Work(2**20))
        except checker.Rejected:
            return None

    first = bisect_left(_REACHES, True, key=lambda reach: radius_within(reach * _FOR_COQ) is not None)
    if first == len(_REACHES) or (radius := radius_within(reach := _REACHES[first])) is None:
        raise OutOfReach("the Jacobian is not shown to be invertible near the member")
    return replace(
        evidence, proof=replace(near, reach=reach), radius=Fraction(scientific(radius * _FOR_COQ, up=True))
    )


def prove_locally(estimate: Estimate, rows: Sequence[int], tolerance: Fraction) -> Proved:
    """From these of its answers. Raises OutOfReach."""
    evidence = _local(estimate, rows)
    near = evidence.proof
    assert isinstance(near, Neighbourhood)
    if evidence.radius >= near.reach:
        enough = scientific(tolerance * near.reach / evidence.radius / 2, 1)
        raise OutOfReach(
            f"the answers leave room for a distance of {scientific(evidence.radius)}, and the test holds "
            f"only within {scientific(near.reach)}"
            + f"; a {keyword('tolerance')} of about {enough} would do"
            * bool(tolerance)
        )
    try:
        return accepted(evidence)
    except checker.Rejected as failure:
        raise OutOfReach(str(failure)) from None
