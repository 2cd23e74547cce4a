"""Certificates of the kind `recovery`."""

from typing import Any

from ..certificates import (
    Assumptions,
    Bounds,
    Cross,
    Design,
    Evidence,
    Grid,
    Plan,
    Query,
    RecoveryCertificate,
    Spelling,
)
from ..errors import Rejected, Unreadable
from ..kernel.assumptions import require_in_class
from ..work import Work
from .designs import read_design, read_zeros
from .models import read_model, written_scale
from .numbers import MAX_TOKENS, integer, interval, number, square, tokens
from .text import FORMATS, MAX_PARTS, Object, fields, flag, items, require_third_format

_KEYS = {"format", "kind", "claim", "assumptions", "model", "plan", "queries", "transcript"}
_QUERY_KEYS = {"input", "answer"}


def read_recovery(document: Object, work: Work) -> RecoveryCertificate:
    return RecoveryCertificate(_evidence(document, work), read_bounds(document, work))


def read_bounds(document: Object, work: Work) -> Bounds:
    """The model must have been read."""
    claim = fields(document["claim"], "claim", {"status", "radius"}, {"max_denominator"})
    exact = "max_denominator" in claim
    if claim["status"] != ("exact" if exact else "enclosed"):
        raise Unreadable('claim.status: expected "exact" with a max_denominator, or "enclosed" without')
    radius = number(claim["radius"], "claim.radius", work)
    max_denominator = number(claim["max_denominator"], "claim.max_denominator", work) if exact else None
    spelling = Spelling(scale=written_scale(document["model"]), radius=claim["radius"])
    return Bounds(radius, max_denominator, spelling)


def _evidence(document: Object, work: Work) -> Evidence:
    fields(document, "certificate", _KEYS, {"cross"})
    model = read_model(document["model"], "model", work)
    assumptions = _assumptions(document["assumptions"], model.dim, document["format"])
    rank = assumptions.max_rank
    if ("cross" in document) != (rank is not None):
        raise Unreadable("cross: must be given exactly when a rank is assumed")
    # The kernel checks this for itself. Here it names a wrong model or rank, and not the parts sized by them.
    require_in_class(model, assumptions, work)
    transcript = read_transcript(document["transcript"], document["queries"], model.dim, work)
    plan: Plan | Design | Grid
    if "max_heads" in document["assumptions"]:
        plan = _grid(document["plan"], model.dim, assumptions.bias, work)
    elif isinstance(document["plan"], dict) and "values" in document["plan"] and rank is None:
        require_third_format(document)
        plan = read_design(document["plan"], model.dim, assumptions, len(transcript), work)
    else:
        plan = _plan(document["plan"], model.dim)
    if (assumptions.zero_rows or assumptions.zero_columns) and not isinstance(plan, Design):
        raise Unreadable("assumptions: zero rows and columns go only with a plan of systems")
    cross = None if rank is None else _cross(document["cross"], rank, model.dim, work)
    return Evidence(model, assumptions, plan, cross, transcript)


def _assumptions(value: Any, dim: int, version: str) -> Assumptions:
    later = ["max_heads"] * (version != FORMATS[0]) + ["zero_rows", "zero_columns"] * (version == FORMATS[2])
    assumed = fields(value, "assumptions", {"bias", "max_rank"}, set(later))
    zeros = [
        read_zeros(assumed.get(key, []), f"assumptions.{key}", dim) for key in ("zero_rows", "zero_columns")
    ]
    bias = flag(assumed["bias"], "assumptions.bias")
    heads = integer(assumed.get("max_heads", "1"), "assumptions.max_heads", 1, MAX_TOKENS // 2)
    if assumed["max_rank"] is None:
        return Assumptions(bias, None, heads, *zeros)
    if "max_heads" in assumed:
        raise Unreadable("assumptions.max_rank: must be null beside max_heads")
    return Assumptions(bias, integer(assumed["max_rank"], "assumptions.max_rank", 0, dim), heads, *zeros)


def _plan(value: Any, dim: int) -> Plan:
    plan = fields(value, "plan", {"pivot", "signs"})
    pivot = integer(plan["pivot"], "plan.pivot", 0, dim - 1)
    signs = items(plan["signs"], "plan.signs", dim)
    return Plan(pivot, tuple(integer(sign, "plan.signs", -1, 1) for sign in signs))


def _grid(value: Any, dim: int, bias: bool, work: Work) -> Grid:
    plan, columns = fields(value, "plan", {"a", "b", "a_inverse", "b_inverse", "line"}), dim + bias
    return Grid(
        tokens(items(plan["a"], "plan.a", dim), "plan.a", dim, work),
        tokens(items(plan["b"], "plan.b", columns), "plan.b", dim, work),
        square(plan["a_inverse"], "plan.a_inverse", dim, work),
        square(plan["b_inverse"], "plan.b_inverse", columns, work),
        number(plan["line"], "plan.line", work),
    )


def listed_queries(value: Any, count: Any) -> list[Any]:
    listed = items(value, "transcript", most=MAX_PARTS)
    if integer(count, "queries", 0, MAX_PARTS) != len(listed):
        raise Rejected(f"queries: claimed {count}, but the transcript holds {len(listed)}")
    return listed


def read_transcript(value: Any, count: Any, dim: int, work: Work) -> tuple[Query, ...]:
    listed = enumerate(listed_queries(value, count))
    return tuple(_query(query, f"transcript[{index}]", dim, work) for index, query in listed)


def _query(value: Any, place: str, dim: int, work: Work) -> Query:
    query = fields(value, place, _QUERY_KEYS)
    return Query(tokens(query["input"], place, dim, work), interval(query["answer"], place, work))


def _cross(value: Any, rank: int, dim: int, work: Work) -> Cross:
    cross = fields(value, "cross", {"rows", "columns", "inverse"})
    if rank == 0:
        if any(part != [] for part in cross.values()):
            raise Unreadable("cross: must be empty for rank 0")
        return Cross((), (), ())
    rows = _coordinates(cross["rows"], "cross.rows", rank, dim)
    columns = _coordinates(cross["columns"], "cross.columns", rank, dim)
    return Cross(rows, columns, square(cross["inverse"], "cross.inverse", rank, work))


def _coordinates(value: Any, place: str, count: int, dim: int) -> tuple[int, ...]:
    return tuple(integer(k, place, 0, dim - 1) for k in items(value, place, count))
