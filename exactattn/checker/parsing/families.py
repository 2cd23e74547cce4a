"""A certificate of the kind "family". Whatever parses has all the evidence that its verdict needs."""

from typing import Any

from ..certificates import FamilyCertificate, Rank, Symmetries, Twins
from ..errors import Unreadable
from ..formulas import Family
from ..models import Vector
from ..work import Work
from .formulas import LEAST_BITS, MAX_BITS, MAX_PARAMETERS, read_family, read_formula, read_input
from .members import read_census
from .numbers import integer, positive, square, vector
from .text import Object, fields, items, require_third_format

MAX_INPUTS = 2_000

Inputs = tuple[Vector, ...] | None


def _inputs(value: Any, place: str, family: Family, work: Work) -> tuple[Vector, ...]:
    """With at least one of each length."""
    listed = tuple(read_input(x, place, family, work) for x in items(value, place, most=MAX_INPUTS))
    if {len(x) // family.dim for x in listed} != family.formulas.keys():
        raise Unreadable(f"{place}: expected an input for each of the family's lengths")
    return listed


def _rank(value: Any, size: int, family: Family, inputs: Inputs, work: Work) -> Rank:
    value = fields(value, "rank", {"point", "radius", "bits", "rows", "columns", "inverse"})
    rows, count = [], len(family.names)
    for index, row in enumerate(items(value["rows"], "rank.rows", size)):
        row = fields(row, place := f"rank.rows[{index}]", {"input", "output"})
        x = read_input(row["input"], f"{place}.input", family, work)
        if inputs is not None and x not in inputs:
            raise Unreadable(f"{place}.input: is not among the certificate's inputs")
        rows.append((x, integer(row["output"], f"{place}.output", 0, len(family.formula_for(x).outputs) - 1)))
    columns = [
        integer(x, "rank.columns", 0, count - 1) for x in items(value["columns"], "rank.columns", size)
    ]
    if len(set(columns)) < size:
        raise Unreadable("rank.columns: one appears twice")
    return Rank(
        vector(value["point"], "rank.point", count, work),
        positive(value["radius"], "rank.radius", work),
        integer(value["bits"], "rank.bits", LEAST_BITS, MAX_BITS),
        tuple(rows),
        tuple(columns),
        square(value["inverse"], "rank.inverse", size, work),
    )


def _twins(value: Any, place: str, family: Family, inputs: Inputs, work: Work) -> Twins:
    value = fields(value, place, {"left", "right", *(["defined_on"] if inputs is None else [])})
    return Twins(
        vector(value["left"], f"{place}.left", len(family.names), work),
        read_formula(value["right"], f"{place}.right", work, outputs=len(family.names)),
        inputs or _inputs(value["defined_on"], f"{place}.defined_on", family, work),
    )


def _symmetries(value: Any, count: int, missing: int, work: Work) -> Symmetries:
    value = fields(value, "symmetries", {"fields", "inverse"}, {"invariants"})
    directions = tuple(
        read_formula(field, f"symmetries.fields[{index}]", work, parameters=count, outputs=count)
        for index, field in enumerate(items(value["fields"], "symmetries.fields", missing))
    )
    invariants = None
    if "invariants" in value:
        invariants = read_formula(value["invariants"], "symmetries.invariants", work, parameters=count)
    return Symmetries(directions, square(value["inverse"], "symmetries.inverse", missing, work), invariants)


def read_family_certificate(document: Object, work: Work) -> FamilyCertificate:
    require_third_format(document)
    claim = fields(document.get("claim"), "claim", {"verdict", "rank"})
    family = read_family(document.get("family"), work)
    count = len(family.names)
    if claim["verdict"] == "locally-identifiable":
        size, needed = integer(claim["rank"], "claim.rank", count, count), {"rank"}
    elif claim["verdict"] == "not-identifiable":
        size = integer(claim["rank"], "claim.rank", 0, count - 1)
        needed = {"witnesses", "rank"} if size else {"witnesses"}
    else:
        raise Unreadable("claim.verdict: expected locally-identifiable or not-identifiable")
    optional = {"inputs", "symmetries"} if 0 < size < count else {"inputs"}
    if size == count and "inputs" not in document:
        optional.add("census")
    fields(document, "the certificate", {"format", "kind", "claim", "family", *needed}, optional)
    inputs = _inputs(document["inputs"], "inputs", family, work) if "inputs" in document else None
    witnesses = items(document["witnesses"], "witnesses", most=MAX_PARAMETERS) if size < count else []
    rank = _rank(document["rank"], size, family, inputs, work) if size else None
    return FamilyCertificate(
        family,
        inputs,
        rank,
        tuple(_twins(x, f"witnesses[{index}]", family, inputs, work) for index, x in enumerate(witnesses)),
        _symmetries(document["symmetries"], count, count - size, work) if "symmetries" in document else None,
        read_census(document["census"], family, rank.point, work) if rank and "census" in document else None,
    )
