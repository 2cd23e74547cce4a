"""The local claim: Krawczyk's test, which rules out the members near one, and says nothing of the others."""

from fractions import Fraction

from ...certificates import MemberCertificate, Neighbourhood, Observation, Rank
from ...failures.members import RadiusTooSmall
from ...formulas import Family, outputs
from ...models import Vector
from ...work import Work
from ..arithmetic import above, dot
from ..families.ranks import check_rank
from ..families.reals import Reals
from ..inverses import INVERSE_GROWTH


def misfit(family: Family, member: Vector, observation: Observation, reals: Reals) -> Fraction:
    """At least the distance from the member's output to the middle of the answer."""
    formula = family.formula_for(observation.x)
    reals.work.spend(8 * len(formula.steps))
    y = outputs(formula, reals, [*map(reals.of, member)], [*map(reals.of, observation.x)])[observation.output]
    low, high = reals.ends(y)
    middle = (observation.answer[0] + observation.answer[1]) / 2
    return max(high - middle, middle - low)


def local_radius(certificate: MemberCertificate, near: Neighbourhood, work: Work) -> Fraction:
    """A rival at distance h has outputs that differ by some e = Jh, so ‖h‖ ≤ ‖Ze‖ + ‖h‖/2."""
    family, member, reals = certificate.family, certificate.members[0], Reals(near.bits, work)
    used = [certificate.transcript[k] for k in near.rows]
    rows = tuple((observation.x, observation.output) for observation in used)
    check_rank(
        family, Rank(member, near.reach, near.bits, rows, tuple(range(len(member))), near.inverse), work
    )
    errors = [above(misfit(family, member, x, reals) + (x.answer[1] - x.answer[0]) / 2) for x in used]
    # The rank's test is of Z in fixed point, so the same Z is used here.
    sizes = ([Fraction(abs(reals.of(z).middle), 1 << near.bits) for z in row] for row in near.inverse)
    return INVERSE_GROWTH * max(dot(zip(row, errors, strict=True), work) for row in sizes)


def check_neighbourhood(certificate: MemberCertificate, near: Neighbourhood, work: Work) -> None:
    if (needed := local_radius(certificate, near, work)) > certificate.radius:
        raise RadiusTooSmall(certificate.radius, needed)
