"""Which members of a family give some answers. docs/family-certificates.md has the arguments."""

from fractions import Fraction

from ...certificates import MemberCertificate, Observation
from ...claims import Membership
from ...eliminations import Elimination
from ...failures.families import NotAMember, SameMember
from ...failures.members import AnswerMissed, BeyondTheBound, LongDenominator
from ...formulas import Family
from ...models import Vector
from ...work import Work
from ..families.reals import Reals
from ..uniqueness import require_separated
from .lines import check_elimination
from .nearby import check_neighbourhood, misfit

_SPARE_BITS = 64  # beyond the width of an answer


def require_within(bound: Fraction, member: Vector, place: str) -> None:
    for parameter, x in enumerate(member):
        if abs(x) > bound:
            raise BeyondTheBound(place, parameter)


def _gives(family: Family, member: Vector, observation: Observation, work: Work) -> bool:
    low, high = observation.answer
    width = high - low
    bits = _SPARE_BITS + max(0, width.denominator.bit_length() - width.numerator.bit_length())
    return 2 * misfit(family, member, observation, Reals(bits, work)) <= width


def _require_answers(certificate: MemberCertificate, which: int, work: Work) -> None:
    family, member = certificate.family, certificate.members[which]
    for parameter, (sign, x) in enumerate(zip(family.signs, member, strict=True)):
        if sign and sign * x <= 0:
            raise NotAMember(f"members[{which}]", parameter)
    for index, observation in enumerate(certificate.transcript):
        if not _gives(family, member, observation, work):
            raise AnswerMissed(which, index)


def require_admissible(certificate: MemberCertificate, elimination: Elimination, work: Work) -> None:
    """Of the first member."""
    require_within(elimination.bound, certificate.members[0], "members[0]")
    _require_answers(certificate, 0, work)


def _require_unique(member: Vector, radius: Fraction, Q: Fraction) -> int:
    most = require_separated(radius, Q)
    for parameter, x in enumerate(member):
        if x.denominator > most:
            raise LongDenominator(parameter)
    return most


def check_member(certificate: MemberCertificate, work: Work) -> Membership:
    proof, Q = certificate.proof, certificate.max_denominator
    if proof is None:
        if certificate.members[0] == certificate.members[1]:
            raise SameMember("members")
        for which in (0, 1):
            _require_answers(certificate, which, work)
        return Membership(certificate, None)
    if not isinstance(proof, Elimination):
        check_neighbourhood(certificate, proof, work)
        return Membership(certificate, None)
    check_elimination(certificate, proof, work)
    if Q is None:
        return Membership(certificate, None)
    require_admissible(certificate, proof, work)
    return Membership(certificate, _require_unique(certificate.members[0], certificate.radius, Q))
