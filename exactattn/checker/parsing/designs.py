"""The plan of a recovery from any tokens. Each system that parses is square."""

from typing import Any

from ..certificates import Assumptions, Design, System
from ..errors import Unreadable
from ..models import Token
from ..work import Work
from .numbers import integer, token
from .text import fields, items


def read_zeros(value: Any, place: str, dim: int) -> tuple[int, ...]:
    listed = tuple(
        integer(k, place, 0, dim - 1) for k in ([] if value == [] else items(value, place, most=dim - 1))
    )
    if len(set(listed)) < len(listed):
        raise Unreadable(f"{place}: one appears twice")
    return listed


def _inverse(value: Any, place: str, size: int, work: Work) -> tuple[Token, ...]:
    return tuple(token(row, place, size, work) for row in items(value, place, size))


def _system(value: Any, place: str, size: int, zeros: int, answers: int, work: Work) -> System:
    value = fields(value, place, {"answers", "inverse"})
    used = items(value["answers"], f"{place}.answers", size - zeros)
    return System(
        tuple(integer(k, f"{place}.answers", 0, answers - 1) for k in used),
        _inverse(value["inverse"], f"{place}.inverse", size, work),
    )


def read_design(value: Any, dim: int, assumptions: Assumptions, answers: int, work: Work) -> Design:
    plan, width = fields(value, "plan", {"values", "scores"}, {"last_inverse"}), dim + assumptions.bias
    rows, columns = len(assumptions.zero_rows), len(assumptions.zero_columns)
    values = _system(plan["values"], "plan.values", width, columns, answers, work)
    if "last_inverse" not in plan:
        [whole] = items(plan["scores"], "plan.scores", 1)
        return Design(values, (_system(whole, "plan.scores[0]", dim * width, 0, answers, work),), None)
    listed = enumerate(items(plan["scores"], "plan.scores", width - columns))
    scores = tuple(_system(x, f"plan.scores[{index}]", dim, rows, answers, work) for index, x in listed)
    return Design(values, scores, _inverse(plan["last_inverse"], "plan.last_inverse", width, work))
