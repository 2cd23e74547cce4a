"""A family of models as data, and its values and derivatives in any arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple, Protocol, TypeVar

from .models import Vector

FUNCTIONS = ("reciprocal", "exp", "log", "sin", "cos", "atan", "erf", "abs")

Value = TypeVar("Value")


class Step(NamedTuple):
    """A "parameter", an "input" or a "number"; the "sum" or "product" of two steps; or a function of one."""

    operation: str
    operands: tuple[int, ...] = ()  # earlier steps
    detail: Any = None  # which parameter or entry of the input, or the number


@dataclass(frozen=True)
class Formula:
    """It is defined where every step is. Input k is entry k of the tokens, row by row."""

    steps: Sequence[Step]
    outputs: Sequence[int]


@dataclass(frozen=True)
class Family:
    """A member is a real number for each parameter, of the sign that `signs` asks for, if that is not 0."""

    dim: int
    names: Sequence[str]
    signs: Sequence[int]
    formulas: Mapping[int, Formula]  # by the number of tokens
    # Former parameters, whose values now stand in the formulas. Like the names, this is only a label.
    fixed: Mapping[str, Fraction] = field(default_factory=dict)

    def formula_for(self, x: Vector) -> Formula:
        return self.formulas[len(x) // self.dim]


class Arithmetic(Protocol[Value]):
    def number(self, x: Fraction, /) -> Value: ...

    def add(self, x: Value, y: Value, /) -> Value: ...

    def multiply(self, x: Value, y: Value, /) -> Value: ...

    def apply(self, function: str, x: Value, /) -> Value: ...


def evaluate(
    formula: Formula, arithmetic: Arithmetic[Value], theta: Sequence[Value] = (), x: Sequence[Value] = ()
) -> list[Value]:
    """The value of every step."""
    values: list[Value] = []
    for operation, operands, detail in formula.steps:
        match operation:
            case "parameter":
                value = theta[detail]
            case "input":
                value = x[detail]
            case "number":
                value = arithmetic.number(detail)
            case "sum":
                value = arithmetic.add(values[operands[0]], values[operands[1]])
            case "product":
                value = arithmetic.multiply(values[operands[0]], values[operands[1]])
            case _:
                value = arithmetic.apply(operation, values[operands[0]])
        values.append(value)
    return values


def outputs(
    formula: Formula, arithmetic: Arithmetic[Value], theta: Sequence[Value] = (), x: Sequence[Value] = ()
) -> list[Value]:
    values = evaluate(formula, arithmetic, theta, x)
    return [values[k] for k in formula.outputs]


def _derivative(arithmetic: Arithmetic[Value], function: str, x: Value, y: Value) -> Value:
    """Of a function at x, where its value is y. That of abs is undefined at 0."""
    add, multiply, apply = arithmetic.add, arithmetic.multiply, arithmetic.apply

    def times(factor: Fraction | int, value: Value) -> Value:
        return multiply(arithmetic.number(Fraction(factor)), value)

    match function:
        case "reciprocal":
            return times(-1, multiply(y, y))
        case "exp":
            return y
        case "log":
            return apply("reciprocal", x)
        case "sin":
            return apply("cos", x)
        case "cos":
            return times(-1, apply("sin", x))
        case "atan":
            return apply("reciprocal", add(arithmetic.number(Fraction(1)), multiply(x, x)))
        case "erf":  # 2/√π·exp(−x²)
            log_pi = apply("log", times(4, apply("atan", arithmetic.number(Fraction(1)))))
            return times(2, apply("exp", add(times(-1, multiply(x, x)), times(Fraction(-1, 2), log_pi))))
        case _:
            return multiply(y, apply("reciprocal", x))


def _passed_on(
    formula: Formula,
    arithmetic: Arithmetic[Value],
    values: Sequence[Value],
    index: int,
    place: int,
    change: Value,
) -> Value:
    """`change` times the derivative of a step in its operand at this place."""
    operation, operands, _ = formula.steps[index]
    if operation == "sum":
        return change
    if operation == "product":
        return arithmetic.multiply(change, values[operands[1 - place]])
    return arithmetic.multiply(change, _derivative(arithmetic, operation, values[operands[0]], values[index]))


def varying(formula: Formula, leaf: str = "parameter") -> list[bool]:
    """For each step, whether it is computed from such a leaf."""
    found: list[bool] = []
    for step in formula.steps:
        found.append(step.operation == leaf or any(found[k] for k in step.operands))
    return found


def gradient(
    formula: Formula, arithmetic: Arithmetic[Value], values: Sequence[Value], output: int, parameters: int
) -> list[Value]:
    """Of one output in the parameters, by one pass backwards over the steps' `values`."""
    result, varies = [arithmetic.number(Fraction(0))] * parameters, varying(formula)
    pulls = {formula.outputs[output]: arithmetic.number(Fraction(1))}
    for index in reversed(range(len(formula.steps))):
        if index not in pulls:
            continue
        step, pull = formula.steps[index], pulls.pop(index)
        if step.operation == "parameter":
            result[step.detail] = arithmetic.add(result[step.detail], pull)
        for place, operand in enumerate(step.operands):
            if varies[operand]:
                part = _passed_on(formula, arithmetic, values, index, place, pull)
                pulls[operand] = arithmetic.add(pulls[operand], part) if operand in pulls else part
    return result


def derivatives_along(
    formula: Formula, arithmetic: Arithmetic[Value], values: Sequence[Value], direction: Sequence[Value]
) -> list[Value]:
    """Of each output, as the parameters move in a direction. Going forwards, what cancels does so early."""
    zero = arithmetic.number(Fraction(0))
    changes: list[Value] = []
    for index, step in enumerate(formula.steps):
        change = direction[step.detail] if step.operation == "parameter" else zero
        for place, operand in enumerate(step.operands):
            if changes[operand] != zero:
                part = _passed_on(formula, arithmetic, values, index, place, changes[operand])
                change = arithmetic.add(change, part)
        changes.append(change)
    return [changes[k] for k in formula.outputs]
