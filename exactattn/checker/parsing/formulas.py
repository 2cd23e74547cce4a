"""Formulas, and the family that they make. A step can name only earlier ones, so there is no cycle."""

from fractions import Fraction
from typing import Any

from ..errors import Unreadable
from ..formulas import FUNCTIONS, Family, Formula, Step
from ..models import Vector
from ..work import Work
from .numbers import integer, number, vector
from .text import fields, items

MAX_STEPS, MAX_PARAMETERS, MAX_DIM, MAX_LENGTH, MAX_NAME = 100_000, 200, 16, 16, 200
LEAST_BITS, MAX_BITS = 32, 2**14  # in which formulas are evaluated
_OPERANDS = {"parameter": 1, "input": 1, "number": 1, "sum": 2, "product": 2, **dict.fromkeys(FUNCTIONS, 1)}


def _index(value: Any, place: str, count: int, of: str) -> int:
    if not count:
        raise Unreadable(f"{place}: there is no {of} to name here")
    return integer(value, f"{place}, which names one {of}", 0, count - 1)


def _step(value: Any, place: str, earlier: int, parameters: int, inputs: int, work: Work) -> Step:
    operation, *rest = items(value, place, most=3)
    if not isinstance(operation, str) or _OPERANDS.get(operation) != len(rest):
        raise Unreadable(f"{place}: expected one of {', '.join(_OPERANDS)}, and then its operands")
    if operation == "number":
        return Step(operation, detail=number(rest[0], place, work))
    if operation in ("parameter", "input"):
        count = parameters if operation == "parameter" else inputs
        return Step(operation, detail=_index(rest[0], place, count, operation))
    return Step(operation, tuple(_index(x, place, earlier, "earlier step") for x in rest))


def read_formula(
    value: Any, place: str, work: Work, *, parameters: int = 0, inputs: int = 0, outputs: int | None = None
) -> Formula:
    value = fields(value, place, {"steps", "outputs"})
    steps = [
        _step(step, f"{place}.steps[{index}]", index, parameters, inputs, work)
        for index, step in enumerate(items(value["steps"], f"{place}.steps", most=MAX_STEPS))
    ]
    listed = items(value["outputs"], f"{place}.outputs", outputs)
    return Formula(steps, [_index(x, f"{place}.outputs", len(steps), "step") for x in listed])


def _fixed(value: Any, names: list[str], work: Work) -> dict[str, Fraction]:
    if not isinstance(value, dict) or len(value) > MAX_PARAMETERS or not value.keys().isdisjoint(names):
        raise Unreadable("family.fixed: expected an object from further names to numbers")
    if any(len(name) > MAX_NAME for name in value):
        raise Unreadable(f"family.fixed: expected names of at most {MAX_NAME} characters")
    return {name: number(x, "family.fixed", work) for name, x in value.items()}


def read_family(value: Any, work: Work) -> Family:
    value = fields(value, "family", {"dim", "parameters", "signs", "formulas"}, {"fixed"})
    dim = integer(value["dim"], "family.dim", 1, MAX_DIM)
    names = items(value["parameters"], "family.parameters", most=MAX_PARAMETERS)
    if not all(isinstance(x, str) and len(x) <= MAX_NAME for x in names) or len(set(names)) < len(names):
        raise Unreadable(f"family.parameters: expected different names, of at most {MAX_NAME} characters")
    signs = [integer(x, "family.signs", -1, 1) for x in items(value["signs"], "family.signs", len(names))]
    if not isinstance(value["formulas"], dict) or not value["formulas"]:
        raise Unreadable("family.formulas: expected an object from lengths to formulas")
    written = {integer(n, "family.formulas", 1, MAX_LENGTH): x for n, x in value["formulas"].items()}
    formulas = {
        n: read_formula(written[n], f"family.formulas.{n}", work, parameters=len(names), inputs=n * dim)
        for n in sorted(written)
    }
    return Family(dim, names, signs, formulas, _fixed(value.get("fixed", {}), names, work))


def read_input(value: Any, place: str, family: Family, work: Work) -> Vector:
    tokens = items(value, place, most=MAX_LENGTH)
    if len(tokens) not in family.formulas:
        raise Unreadable(f"{place}: the family has no formula for {len(tokens)} tokens")
    return tuple(entry for token in tokens for entry in vector(token, place, family.dim, work))
