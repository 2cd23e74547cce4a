"""A certificate about a family, as docs/family-certificates.md specifies it."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from exactattn.checker.certificates import FamilyCertificate, Rank, Symmetries
from exactattn.checker.formulas import Family, Formula
from exactattn.checker.models import Vector
from exactattn.formats.certificates import certificate_bytes
from exactattn.numbers.scalars import to_fmpq


def _numbers(entries: Iterable[Fraction]) -> list[str]:
    return [str(to_fmpq(x)) for x in entries]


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
        "radius": _numbers([rank.radius])[0],
        "bits": rank.bits,
        "rows": [{"input": _input(x, family), "output": output} for x, output in rank.rows],
        "columns": list(rank.columns),
        "inverse": [*map(_numbers, rank.inverse)],
    }


def _symmetries(symmetries: Symmetries) -> dict[str, Any]:
    data = {"fields": [*map(_formula, symmetries.fields)], "inverse": [*map(_numbers, symmetries.inverse)]}
    return data | ({"invariants": _formula(symmetries.invariants)} if symmetries.invariants else {})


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
        "family": {
            "dim": family.dim,
            "parameters": list(family.names),
            "signs": list(family.signs),
            "formulas": {str(length): _formula(formula) for length, formula in family.formulas.items()},
        },
        "inputs": inputs and [_input(x, family) for x in inputs],
        "rank": rank and _rank(rank, family),
        "witnesses": witnesses,
        "symmetries": certificate.symmetries and _symmetries(certificate.symmetries),
    }
    return certificate_bytes("family", 3, **{key: part for key, part in parts.items() if part})
