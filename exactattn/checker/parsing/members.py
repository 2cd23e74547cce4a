"""A certificate of the kind "member", and the census in one of the kind "family"."""

from fractions import Fraction
from typing import Any

from ..certificates import Census, MemberCertificate, Neighbourhood, Observation
from ..eliminations import Elimination
from ..errors import Unreadable
from ..formulas import Family
from ..models import Rows, Vector
from ..work import Work
from .eliminations import read_elimination
from .formulas import LEAST_BITS, MAX_BITS, read_family, read_input
from .numbers import integer, interval, number, positive, square, vector
from .text import Object, fields, items, require_third_format

MAX_MEMBERS, MAX_ANSWERS = 256, 1_000_000
_KEYS = {"format", "kind", "claim", "family", "members", "transcript"}


def _members(value: Any, place: str, family: Family, work: Work) -> Rows:
    return tuple(vector(x, place, len(family.names), work) for x in items(value, place, most=MAX_MEMBERS))


def _observation(value: Any, place: str, family: Family, work: Work) -> Observation:
    value = fields(value, place, {"input", "output", "answer"})
    x = read_input(value["input"], f"{place}.input", family, work)
    output = integer(value["output"], f"{place}.output", 0, len(family.formula_for(x).outputs) - 1)
    return Observation(x, output, interval(value["answer"], f"{place}.answer", work))


def _transcript(value: Any, family: Family, work: Work) -> tuple[Observation, ...]:
    listed = items(value, "transcript", most=MAX_ANSWERS)
    return tuple(_observation(x, f"transcript[{index}]", family, work) for index, x in enumerate(listed))


def _neighbourhood(value: Any, parameters: int, answers: int, work: Work) -> Neighbourhood:
    value = fields(value, "neighbourhood", {"reach", "bits", "rows", "inverse"})
    rows = items(value["rows"], "neighbourhood.rows", parameters)
    return Neighbourhood(
        positive(value["reach"], "neighbourhood.reach", work),
        integer(value["bits"], "neighbourhood.bits", LEAST_BITS, MAX_BITS),
        tuple(integer(k, "neighbourhood.rows", 0, answers - 1) for k in rows),
        square(value["inverse"], "neighbourhood.inverse", parameters, work),
    )


def _two_members(document: Object, work: Work) -> MemberCertificate:
    fields(document, "the certificate", _KEYS)
    family = read_family(document["family"], work)
    members = _members(items(document["members"], "members", 2), "members", family, work)
    return MemberCertificate(
        family, members, _transcript(document["transcript"], family, work), None, Fraction(0), None
    )


def read_member_certificate(document: Object, work: Work) -> MemberCertificate:
    require_third_format(document)
    if document.get("claim") == {"status": "not-identifiable"}:
        return _two_members(document, work)
    claim = fields(document.get("claim"), "claim", {"status", "radius"}, {"max_denominator"})
    is_exact, is_local = "max_denominator" in claim, claim["status"] == "local"
    if claim["status"] not in (["exact"] if is_exact else ["enclosed", "local"]):
        raise Unreadable('claim.status: expected "exact" with a max_denominator, or "enclosed" or "local"')
    key = "neighbourhood" if is_local else "elimination"
    fields(document, "the certificate", {*_KEYS, key})
    family = read_family(document["family"], work)
    members = _members(document["members"], "members", family, work)
    transcript = _transcript(document["transcript"], family, work)
    radius, count = positive(claim["radius"], "claim.radius", work), len(family.names)
    proof: Elimination | Neighbourhood
    if is_local:
        proof = _neighbourhood(document[key], count, len(transcript), work)
        if len(members) > 1 or radius >= proof.reach:
            raise Unreadable(
                "claim: a local one has one member, and a radius below the neighbourhood's reach"
            )
    else:
        proof = read_elimination(document[key], count, len(members), len(transcript), work)
    most = number(claim["max_denominator"], "claim.max_denominator", work) if is_exact else None
    return MemberCertificate(family, members, transcript, proof, radius, most)


def read_census(value: Any, family: Family, point: Vector, work: Work) -> Census:
    value = fields(value, "census", {"radius", "members", "inverses", "transcript", "elimination"})
    members, count = _members(value["members"], "census.members", family, work), len(point)
    if members[0] != point:
        raise Unreadable("census.members: the first must be the rank's point")
    transcript = _transcript(value["transcript"], family, work)
    elimination = read_elimination(value["elimination"], count, len(members), len(transcript), work)
    radius = positive(value["radius"], "census.radius", work)
    inverses = items(value["inverses"], "census.inverses", len(members))
    return Census(
        MemberCertificate(family, members, transcript, elimination, radius, None),
        tuple(square(x, "census.inverses", count, work) for x in inverses),
    )
