"""Tying a certificate about a family to the family that a user names."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactattn.ambiguity.families.request import family_function
from exactattn.checker import Rejected, kernel
from exactattn.checker.certificates import FamilyCertificate, MemberCertificate
from exactattn.checker.claims import Claim, Identifiability, Membership
from exactattn.checker.formulas import Family, outputs
from exactattn.checker.kernel.families.polynomials import Polynomials
from exactattn.checker.work import Work
from exactattn.errors import InputError, Undecided, counted, quote, some_of
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import BITS, Design, balls_of
from exactattn.families.reading import read_family
from exactattn.keywords import keyword
from exactattn.numbers.balls import arb_precision


def _require_same_values(ours: Family, theirs: Family, length: int) -> None:
    """On a few random members and inputs."""
    rng, design = np.random.default_rng(0), Design(ours)
    for x in design.inputs(length, rng, 8):
        theta = design.random_parameters(rng)
        with arb_precision(BITS):
            sides = [
                outputs(f.formulas[length], BALLS, balls_of(theta), balls_of(x))
                for f in (ours, theirs)
                if theta
            ]
            if sides and (
                len(sides[0]) != len(sides[1]) or not all(y.overlaps(z) for y, z in zip(*sides, strict=True))
            ):
                raise Rejected(f"its formula for {counted(length, 'token')} is not that of the family named")


def _is_one_function(ours: Family, theirs: Family, length: int) -> bool:
    algebra = Polynomials(Work(0))
    theta, x = algebra.unknowns("parameter", len(ours.names)), algebra.unknowns("input", length * ours.dim)
    try:
        one, other = (outputs(family.formulas[length], algebra, theta, x) for family in (ours, theirs))
        return len(one) == len(other) and all(map(algebra.vanishes, map(algebra.less, one, other)))
    except Rejected:  # too long to multiply out
        return False


def _holds_the_members(ours: Family, evidence: FamilyCertificate | MemberCertificate) -> bool:
    """One function may be written with two domains, and the claim's members must lie in ours."""
    try:
        kernel.check(replace(evidence, family=ours), Work(0))
    except Rejected:
        return False
    return True


def confirm_family(claim: Claim, family: Any) -> str:
    """Raises Rejected if the certificate's formulas are another family's, and Undecided if they may be."""
    if not isinstance(claim, Identifiability | Membership):
        raise InputError(f"{keyword('family')} applies to a certificate about a family; leave it out")
    (name, function), theirs = family_function(family), claim.evidence.family
    ours = read_family(function, theirs.dim, theirs.formulas).family
    signs = dict(zip(ours.names, ours.signs, strict=True))
    if not all(
        name in signs and (not signs[name] or signs[name] * x > 0) for name, x in theirs.fixed.items()
    ):
        raise Rejected("it fixes a parameter that the family named lacks, or at a value of the wrong sign")
    if 0 < len(theirs.fixed) < len(signs):
        ours = read_family(function, theirs.dim, theirs.formulas, theirs.fixed).family
    if (list(ours.names), list(ours.signs)) != (list(theirs.names), list(theirs.signs)):
        raise Rejected("its parameters, or their signs, are not those of the family named")
    rewritten = [length for length, formula in ours.formulas.items() if formula != theirs.formulas[length]]
    for length in rewritten:
        _require_same_values(ours, theirs, length)
    if not all(_is_one_function(ours, theirs, length) for length in rewritten):
        raise Undecided("the formulas are neither proved to be those of the family named, nor to differ")
    if rewritten and not _holds_the_members(ours, claim.evidence):
        raise Undecided(
            "the formulas agree where both are defined, but the claim is not shown of the family named"
        )
    fixed = f" with {some_of(list(theirs.fixed))} fixed" if theirs.fixed else ""
    where = ", wherever both are defined" * bool(rewritten)
    return f"The formulas were compared, and are those of the family {quote(name)}{fixed}{where}."
