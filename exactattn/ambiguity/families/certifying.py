"""The strongest claim about a family that the checker accepts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import sympy
from flint import arb, arb_mat

from exactattn import checker
from exactattn.ambiguity.families.invariants import find_invariants
from exactattn.ambiguity.families.symmetries import Symmetry
from exactattn.checker.certificates import FamilyCertificate, Rank, Symmetries
from exactattn.checker.claims import Identifiability
from exactattn.checker.failures.families import NotAMember, NotInvariant, NotInvertible, Undefined
from exactattn.checker.formulas import outputs
from exactattn.checker.parsing.formulas import MAX_BITS
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Design, balls_of
from exactattn.families.ranks import Ranks, minor, precision_for, short_inverse
from exactattn.families.translation import formula_of
from exactattn.formats.certificates import Certificate
from exactattn.formats.families import family_certificate_bytes
from exactattn.numbers.balls import arb_precision

_SPARE_DIGITS = 4  # by which the first box is smaller than the minor's condition suggests


@dataclass(frozen=True)
class Certified:
    certificate: Certificate
    claim: Identifiability
    invariants: Sequence[sympy.Expr]
    uncounted: str | None = None  # why a full rank has no census


def _boxed(rank: Rank, digits: int) -> Rank:
    return replace(rank, radius=Fraction(1, 10**digits), bits=min(MAX_BITS, 4 * digits + 64))


def _rank(design: Design, ranks: Ranks) -> Rank | None:
    found = (
        short_inverse(minor(design.family, ranks.theta, ranks.rows, ranks.columns, BALLS))
        if ranks.rows
        else None
    )
    if found is None:
        return None
    rank = Rank(ranks.theta, Fraction(0), 0, tuple(ranks.rows), tuple(ranks.columns), found[0])
    return _boxed(rank, math.ceil(found[1] * math.log10(2)) + _SPARE_DIGITS)


def _symmetries(
    rank: Rank, found: Sequence[Symmetry], invariants: Sequence[sympy.Expr], names: Sequence[str]
) -> Symmetries | None:
    """Only if they account for all that the rank lacks."""
    free = [k for k in range(len(names)) if k not in rank.columns]
    if not free or len(found) != len(free):
        return None
    speeds: list[list[arb]] = [outputs(x.field, BALLS, balls_of(rank.point)) for x in found]
    if (inverse := short_inverse(arb_mat([[row[k] for k in free] for row in speeds]))) is None:
        return None
    formula = formula_of(invariants, [*map(sympy.Symbol, names)]) if invariants else None
    return Symmetries(tuple(x.field for x in found), inverse[0], formula)


def _weaker(evidence: FamilyCertificate, failure: checker.Rejected) -> FamilyCertificate | None:
    """What to try next. A claim of two twins needs nothing else, and one of full rank needs the rank."""
    rank, symmetries = evidence.rank, evidence.symmetries
    if rank and isinstance(failure, NotInvertible | NotAMember | Undefined) and rank.bits < MAX_BITS:
        return replace(evidence, rank=_boxed(rank, 2 * round(math.log10(rank.radius.denominator))))
    if symmetries and symmetries.invariants and isinstance(failure, NotInvariant):
        return replace(evidence, symmetries=replace(symmetries, invariants=None))
    if symmetries:
        return replace(evidence, symmetries=None)
    if len(evidence.twins) > 1:
        return replace(evidence, twins=evidence.twins[:1])
    return replace(evidence, rank=None) if rank and evidence.twins else None


def certified(design: Design, ranks: Ranks, found: Sequence[Symmetry]) -> Certified | str:
    """For a full rank, or with some symmetry. If the checker accepts nothing, this gives its last reason."""
    names, inputs = design.family.names, None if design.queries is None else tuple(design.queries)
    complete = len(found) == len(names) - ranks.rank > 0
    invariants = find_invariants([x.field for x in found], names, ranks.theta) if complete else []
    with arb_precision(2 * precision_for(ranks.theta)):  # an inverse loses twice the bits that a rank does
        rank = _rank(design, ranks)
        symmetries = _symmetries(rank, found, invariants, names) if rank else None
    twins = tuple(x.twins for x in found)
    evidence = FamilyCertificate(design.family, inputs, rank, twins, symmetries) if rank or twins else None
    reason = "the Jacobian's entries are too far apart in size"
    while evidence is not None:
        try:
            claim = checker.establish(data := family_certificate_bytes(evidence))
        except checker.Rejected as failure:
            evidence, reason = _weaker(evidence, failure), str(failure)
        else:
            assert isinstance(claim, Identifiability)
            accepted = evidence.symmetries and evidence.symmetries.invariants
            return Certified(Certificate(data), claim, invariants if accepted else [])
    return reason
