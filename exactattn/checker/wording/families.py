"""A claim about a family: its formulas, and what is established."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction

from ..certificates import FamilyCertificate, Rank
from ..claims import Identifiability, Membership
from ..eliminations import Elimination
from ..formulas import Family, Formula
from ..models import Rows, Vector
from ..phrases import EXACT_BITS, counted, decimal, number, whole_number
from ..work import height
from .formulas import Notation, written

_SHOWN_NAMES, _SHOWN_LINES = 24, 200


def _marked(x: Fraction) -> str:
    return "~" * (height(x) >= EXACT_BITS) + number(x)


def _quoted(name: str) -> str:
    """If it could pass for part of a formula."""
    return name if name.isascii() and name.isidentifier() else ascii(name)


def _notation(family: Family) -> Notation:
    return Notation([*map(_quoted, family.names)], family.dim, _marked)


def _some(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _SHOWN_NAMES} more" if len(texts) > _SHOWN_NAMES else ""
    return ", ".join(texts[:_SHOWN_NAMES]) + more


def _lines(title: str, formula: Formula, notation: Notation) -> list[str]:
    definitions, results = written(formula, notation)
    lines = [
        f"{title} {_some(results)}",
        *(f"  {name} = {text}" for name, text in definitions[:_SHOWN_LINES]),
    ]
    return lines + [f"  and {len(definitions) - _SHOWN_LINES} more lines"] * (len(definitions) > _SHOWN_LINES)


def _family_lines(family: Family) -> list[str]:
    notation, signs = _notation(family), {1: " > 0", -1: " < 0", 0: ""}
    parameters = [name + signs[sign] for name, sign in zip(notation.parameters, family.signs, strict=True)]
    lines = [f"family: tokens X of width {family.dim}, and the parameters {', '.join(parameters)}"]
    if fixed := [f"{_quoted(name)} = {_marked(x)}" for name, x in family.fixed.items()]:
        lines.append(f"said to be fixed in the formulas: {_some(fixed)}")
    for length, formula in family.formulas.items():
        lines += _lines(f"on {counted(length, 'token')}:", formula, notation)
    return lines


def _member_lines(family: Family, members: Rows, first: str) -> list[str]:
    def values(member: Vector) -> str:
        return _some(
            [f"{_quoted(name)} = {_marked(x)}" for name, x in zip(family.names, member, strict=True)]
        )

    return [f"{'twin' if index else first}: {values(member)}" for index, member in enumerate(members)]


def member_description(claim: Membership) -> list[str]:
    family = claim.evidence.family
    return _family_lines(family) + _member_lines(family, claim.evidence.members, "member")


def family_description(claim: Identifiability) -> list[str]:
    evidence, family = claim.evidence, claim.evidence.family
    lines, notation = _family_lines(family), _notation(family)
    for twins in evidence.twins[:1]:
        lines += [*_member_lines(family, (twins.left,), "left"), *_lines("right:", twins.right, notation)]
    if evidence.rank:
        members = evidence.census.enclosure.members if evidence.census else (evidence.rank.point,)
        lines += _member_lines(family, members, "point")
    if evidence.symmetries and evidence.symmetries.invariants:
        lines += _lines("invariants:", evidence.symmetries.invariants, notation)
    return lines


def _scope(evidence: FamilyCertificate) -> str:
    if evidence.inputs is not None:
        return f"the {counted(len(evidence.inputs), 'listed input')}"
    *shorter, longest = evidence.family.formulas
    if len(shorter) == longest - 1:
        return f"all inputs of at most {counted(longest, 'token')}"
    return f"all inputs of {' or '.join(map(str, evidence.family.formulas))} tokens"


def _named(family: Family, parameters: Iterable[int]) -> str:
    names = _notation(family).parameters
    return _some([names[k] for k in sorted(parameters)])


def _rank(claim: Identifiability, rank: Rank) -> str:
    family, symmetries = claim.evidence.family, claim.evidence.symmetries
    if len(rank.columns) == len(family.names):
        return (
            f"No two members within {number(rank.radius, ROUND_FLOOR)} of the certificate's point, in each "
            f"parameter, give the same outputs on its {counted(len({x for x, _ in rank.rows}), 'input')}."
        )
    near = "Near the certificate's point, the Jacobian in the parameters has rank"
    if symmetries is None:
        return f"{near} at least {len(rank.columns)}."
    kept = [_named(family, claim.determined)] if claim.determined else []
    kept += (
        [f"the {counted(len(symmetries.invariants.outputs), 'invariant')}"] if symmetries.invariants else []
    )
    agreeing = f" Members there that give the same outputs agree in {', and in '.join(kept)}." if kept else ""
    return f"{near} exactly {len(rank.columns)}.{agreeing}"


def family_statements(claim: Identifiability) -> list[str]:
    evidence, sentences = claim.evidence, []
    if evidence.twins:
        pairs = (
            "Two members"
            if len(evidence.twins) == 1
            else f"In each of {len(evidence.twins)} pairs, two members"
        )
        sentences.append(
            f"{pairs} give the same outputs on {_scope(evidence)}, wherever both are defined. They differ in "
            f"{_named(evidence.family, claim.undetermined)}{', between them' * (len(evidence.twins) > 1)}."
        )
    sentences += [_rank(claim, evidence.rank)] if evidence.rank else []
    if evidence.census and isinstance(proof := evidence.census.enclosure.proof, Elimination):
        twins = len(evidence.census.enclosure.members) - 1
        others = f"the point and its {counted(twins, 'twin')} give" if twins else "the point gives"
        where = _scope(evidence) + ", wherever both are defined" * bool(twins)
        sentences.append(f"Among members {_within(proof)}, only {others} its outputs on {where}.")
    return sentences


def _within(elimination: Elimination) -> str:
    return f"with no parameter larger than {number(elimination.bound, ROUND_FLOOR)} in size"


def member_statements(claim: Membership) -> list[str]:
    evidence, proof = claim.evidence, claim.evidence.proof
    if proof is None:
        apart = [k for k, (x, y) in enumerate(zip(*evidence.members, strict=True)) if x != y]
        answers = counted(len(evidence.transcript), "answer")
        return [
            f"Two members both give the certificate's {answers}. They differ in "
            f"{_named(evidence.family, apart)}."
        ]
    gives = f"that gives the certificate's {counted(len(evidence.transcript), 'answer')}"
    near = f"is within {decimal(evidence.radius, ROUND_CEILING)}"
    if not isinstance(proof, Elimination):
        return [
            f"Every member of the family within {decimal(proof.reach, ROUND_FLOOR)} of this one {gives} "
            f"{near} of it, in each parameter. Distant members are not ruled out."
        ]
    twins = len(evidence.members) - 1
    listed = {0: "this one", 1: "this one or of its twin"}.get(
        twins, f"this one or of one of its {twins} twins"
    )
    sentences = [
        f"Every member of the family {_within(proof)} {gives} {near} of {listed}, in each parameter."
    ]
    if claim.max_denominator is not None:
        sentences.append(
            f"This member gives those answers, and is the only such member{' near it' * bool(twins)} "
            f"whose values are fractions with denominators at most {whole_number(claim.max_denominator)}."
        )
    return sentences
