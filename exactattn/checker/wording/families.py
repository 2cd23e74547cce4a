"""A claim about a family: its formulas, and what is established."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_FLOOR
from fractions import Fraction

from ..certificates import FamilyCertificate, Rank
from ..claims import Identifiability
from ..formulas import Family, Formula
from ..phrases import EXACT_BITS, counted, number
from ..work import height
from .formulas import Notation, written

_SHOWN_NAMES, _SHOWN_LINES = 24, 200


def _marked(x: Fraction) -> str:
    return "~" * (height(x) >= EXACT_BITS) + number(x)


def _notation(family: Family) -> Notation:
    """A name that could pass for part of a formula is quoted."""
    names = [name if name.isascii() and name.isidentifier() else ascii(name) for name in family.names]
    return Notation(names, family.dim, _marked)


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


def family_description(claim: Identifiability) -> list[str]:
    evidence, family = claim.evidence, claim.evidence.family
    notation, signs = _notation(family), {1: " > 0", -1: " < 0", 0: ""}
    parameters = [name + signs[sign] for name, sign in zip(notation.parameters, family.signs, strict=True)]
    lines = [f"family: tokens X of width {family.dim}, and the parameters {', '.join(parameters)}"]
    for length, formula in family.formulas.items():
        lines += _lines(f"on {counted(length, 'token')}:", formula, notation)
    for twins in evidence.twins[:1]:
        lines += [f"left: {_some([*map(_marked, twins.left)])}", *_lines("right:", twins.right, notation)]
    if evidence.rank:
        lines.append(f"point: {_some([*map(_marked, evidence.rank.point)])}")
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
    return sentences + ([_rank(claim, evidence.rank)] if evidence.rank else [])
