"""Counting the members that are the same function as one whose rank is full."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from exactattn import checker
from exactattn.ambiguity.families.certifying import Certified
from exactattn.checker.certificates import Census, FamilyCertificate, Rank
from exactattn.checker.claims import Identifiability
from exactattn.checker.formulas import Family
from exactattn.checker.models import Rows
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Design, Point
from exactattn.families.elimination.effort import Effort, OutOfReach
from exactattn.families.elimination.searching import eliminate
from exactattn.families.members import beyond, enclosures
from exactattn.families.ranks import Row, minor, precision_for, short_inverse
from exactattn.formats.certificates import Certificate
from exactattn.formats.families import family_certificate_bytes
from exactattn.keywords import keyword
from exactattn.numbers.balls import Ball, arb_precision

_EFFORT = 30_000_000  # enough for two heads of width 3; the verdict should not wait much longer
_RADIUS = Fraction(1, 10**40)


def _inverse_at(family: Family, member: Point, rank: Rank) -> Rows:
    with arb_precision(2 * precision_for(member)):
        found = short_inverse(minor(family, member, [Row(*row) for row in rank.rows], rank.columns, BALLS))
    if found is None:
        raise OutOfReach("the rank is not full at a twin")
    return found[0]


def _census(evidence: FamilyCertificate, design: Design, bound: Fraction, deadline: float) -> Census:
    family, rank = evidence.family, evidence.rank
    assert rank is not None
    if evidence.inputs is not None:
        raise OutOfReach(f"they are counted on all inputs, and not on {keyword('queries')}")
    if design.rounded:
        raise OutOfReach("the count could be due to the rounding of the family's floats")
    if large := beyond(family, rank.point, bound):
        raise OutOfReach(f"the member has {large}")

    def answer(x: Point, bits: int) -> Sequence[Ball]:
        if (balls := enclosures(family.formula_for(x), rank.point, x, bits)) is None:
            raise OutOfReach("the member is undefined on small tokens")
        return balls

    plan = eliminate(family, bound, rank.point, min(_RADIUS, rank.radius), Effort(_EFFORT, deadline))
    members = (rank.point, *plan.members[1:])
    if not design.defined_on(*members):
        raise OutOfReach("a twin is undefined on inputs on which the member is defined")
    inverses = tuple(_inverse_at(family, member, rank) for member in members)
    return Census(replace(plan.answered(answer), members=members), inverses)


def counted_members(local: Certified, design: Design, bound: Fraction, deadline: float) -> Certified:
    """The same claim with a census, or with the reason why there is none."""
    evidence = local.claim.evidence
    try:
        data = family_certificate_bytes(replace(evidence, census=_census(evidence, design, bound, deadline)))
        claim = checker.establish(data)
    except OutOfReach as reason:
        return replace(local, uncounted=str(reason))
    except checker.Rejected as failure:  # as for a twin that is irrational, and so only approximated
        return replace(local, uncounted=f"the checker did not accept the count ({failure})")
    assert isinstance(claim, Identifiability)
    return replace(local, certificate=Certificate(data), claim=claim)
