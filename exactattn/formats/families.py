"""Certificates about a family: see docs/family-certificates.md."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from exactattn.checker.certificates import Census, FamilyCertificate, MemberCertificate, Rank, Symmetries
from exactattn.checker.eliminations import Elimination
from exactattn.checker.formulas import Family, Formula
from exactattn.checker.models import Vector
from exactattn.formats.certificates import certificate_bytes
from exactattn.formats.eliminations import elimination_data
from exactattn.numbers.scalars import fraction_text, number_text


def _numbers(entries: Iterable[Fraction]) -> list[str]:
    return [*map(fraction_text, entries)]


def _formula(formula: Formula) -> dict[str, Any]:
    steps = [
        [operation, *(_numbers([detail]) if operation == "number" else operands or [detail])]
        for operation, operands, detail in formula.steps
    ]
    return {"steps": steps, "outputs": list(formula.outputs)}


def _input(x: Vector, family: Family) -> list[list[str]]:
    return [_numbers(x[start : start + family.dim]) for start in range(0, len(x), family.dim)]


def _rank(rank: Rank, family: Family) -> dict[str, Any]:
    return {
        "point": _numbers(rank.point),
        "radius": fraction_text(rank.radius),
        "bits": rank.bits,
        "rows": [{"input": _input(x, family), "output": output} for x, output in rank.rows],
        "columns": list(rank.columns),
        "inverse": [*map(_numbers, rank.inverse)],
    }


def _symmetries(symmetries: Symmetries) -> dict[str, Any]:
    data = {"fields": [*map(_formula, symmetries.fields)], "inverse": [*map(_numbers, symmetries.inverse)]}
    return data | ({"invariants": _formula(symmetries.invariants)} if symmetries.invariants else {})


def _family(family: Family) -> dict[str, Any]:
    return {
        "dim": family.dim,
        "parameters": list(family.names),
        "signs": list(family.signs),
        **({"fixed": {name: fraction_text(x) for name, x in family.fixed.items()}} if family.fixed else {}),
        "formulas": {str(length): _formula(formula) for length, formula in family.formulas.items()},
    }


def _evidence(certificate: MemberCertificate) -> dict[str, Any]:
    proof, family = certificate.proof, certificate.family
    data: dict[str, Any] = {
        "members": [*map(_numbers, certificate.members)],
        "transcript": [
            {"input": _input(y.x, family), "output": y.output, "answer": [*map(number_text, y.answer)]}
            for y in certificate.transcript
        ],
    }
    if proof is None:
        return data
    if isinstance(proof, Elimination):
        return data | {"elimination": elimination_data(proof)}
    near = {"reach": fraction_text(proof.reach), "bits": proof.bits, "rows": list(proof.rows)}
    return data | {"neighbourhood": near | {"inverse": [*map(_numbers, proof.inverse)]}}


def _census(census: Census) -> dict[str, Any]:
    inverses = [[*map(_numbers, inverse)] for inverse in census.inverses]
    return {
        "radius": fraction_text(census.enclosure.radius),
        "inverses": inverses,
        **_evidence(census.enclosure),
    }


def member_certificate_bytes(certificate: MemberCertificate) -> bytes:
    claim = {"status": "enclosed", "radius": number_text(certificate.radius)}
    if certificate.proof is None:
        claim = {"status": "not-identifiable"}
    elif not isinstance(certificate.proof, Elimination):
        claim["status"] = "local"
    elif certificate.max_denominator is not None:
        claim |= {"status": "exact", "max_denominator": fraction_text(certificate.max_denominator)}
    return certificate_bytes(
        "member", 3, claim=claim, family=_family(certificate.family), **_evidence(certificate)
    )


def family_certificate_bytes(certificate: FamilyCertificate) -> bytes:
    family, inputs, rank = certificate.family, certificate.inputs, certificate.rank
    witnesses = [
        {"left": _numbers(twins.left), "right": _formula(twins.right)}
        | ({} if inputs else {"defined_on": [_input(x, family) for x in twins.defined_on]})
        for twins in certificate.twins
    ]
    verdict = "not-identifiable" if witnesses else "locally-identifiable"
    parts = {
        "claim": {"verdict": verdict, "rank": len(rank.rows) if rank else 0},
        "family": _family(family),
        "inputs": inputs and [_input(x, family) for x in inputs],
        "rank": rank and _rank(rank, family),
        "witnesses": witnesses,
        "symmetries": certificate.symmetries and _symmetries(certificate.symmetries),
        "census": certificate.census and _census(certificate.census),
    }
    return certificate_bytes("family", 3, **{key: part for key, part in parts.items() if part})
