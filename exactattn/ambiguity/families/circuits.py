"""A family's formulas as straight-line programs, and their gradients in the parameters."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
from flint import arb

from exactattn.ambiguity.families.rounded import rounding_error
from exactattn.numbers.scalars import to_fmpq

# A "rounded" number was written as a float, and may stand for one nearby.
Operation = Literal["parameter", "input", "number", "rounded", "pi", "sum", "product", "power", "function"]


class Node(NamedTuple):
    operation: Operation
    arguments: tuple[int, ...] = ()  # earlier nodes
    detail: Any = None  # an index, a Fraction, a power's exponent, or a function's name


@dataclass(frozen=True)
class Circuit:
    """The outputs on inputs of one length. Input k is entry k of the tokens, row by row."""

    nodes: Sequence[Node]
    outputs: Sequence[int]
    inputs: int

    @property
    def has_floats(self) -> bool:
        return any(node.operation == "rounded" for node in self.nodes)

    @property
    def logged(self) -> set[int]:
        """The parameters whose logarithm is taken, as for the base of a logarithm or of a power."""
        inner = (self.nodes[node.arguments[0]] for node in self.nodes if node.detail == "log")
        return {node.detail for node in inner if node.operation == "parameter"}

    @property
    def has_branches(self) -> bool:
        """Whether a parameter stands under a root, a log or an atan, as in √(a²), which is a or −a."""
        varies: list[bool] = []
        for operation, arguments, detail in self.nodes:
            varies.append(operation == "parameter" or any(varies[k] for k in arguments))
            is_root = operation == "power" and detail.denominator > 1
            if varies[-1] and (is_root or (operation == "function" and detail in ("log", "atan"))):
                return True
        return False


class Arithmetic(NamedTuple):
    number: Callable[[Fraction], Any]
    rounded: Callable[[Fraction], Any]
    pi: Callable[[], Any]
    apply: Callable[[str, Any], Any]


def _in_numpy(name: str, x: Any) -> Any:
    return np.vectorize(math.erf)(x) if name == "erf" else getattr(np, name.replace("atan", "arctan"))(x)


def _ball(x: Fraction) -> arb:
    return arb(to_fmpq(x))


BALLS = Arithmetic(_ball, _ball, arb.pi, lambda name, x: getattr(x, name)())
WIDE_BALLS = BALLS._replace(rounded=lambda x: arb(to_fmpq(x), to_fmpq(rounding_error(x))))
FLOATS = Arithmetic(np.float64, np.float64, lambda: np.pi, _in_numpy)

# The functions that a family may use, each with its derivative from the argument x and the value y.
DERIVATIVES: dict[str, Callable[[Arithmetic, Any, Any], Any]] = {
    "exp": lambda a, x, y: y,
    "log": lambda a, x, y: 1 / x,
    "sin": lambda a, x, y: a.apply("cos", x),
    "cos": lambda a, x, y: -a.apply("sin", x),
    "tan": lambda a, x, y: 1 + y * y,
    "atan": lambda a, x, y: 1 / (1 + x * x),
    "sinh": lambda a, x, y: a.apply("cosh", x),
    "cosh": lambda a, x, y: a.apply("sinh", x),
    "tanh": lambda a, x, y: 1 - y * y,
    "erf": lambda a, x, y: 2 * a.apply("exp", -x * x) / a.apply("sqrt", a.pi()),
}


def _power(arithmetic: Arithmetic, x: Any, exponent: Fraction) -> Any:
    if exponent.denominator == 1:
        return x ** int(exponent)
    return arithmetic.apply("exp", arithmetic.apply("log", x) * arithmetic.number(exponent))


def evaluate(circuit: Circuit, arithmetic: Arithmetic, theta: Sequence[Any], x: Sequence[Any]) -> list[Any]:
    """The value of every node. Where a formula is undefined, some are not finite."""
    values: list[Any] = []
    for operation, arguments, detail in circuit.nodes:
        operands = [values[k] for k in arguments]
        match operation:
            case "parameter" | "input":
                values.append((theta if operation == "parameter" else x)[detail])
            case "number":
                values.append(arithmetic.number(detail))
            case "rounded":
                values.append(arithmetic.rounded(detail))
            case "pi":
                values.append(arithmetic.pi())
            case "sum":
                values.append(sum(operands[1:], operands[0]))
            case "product":
                values.append(math.prod(operands[1:], start=operands[0]))
            case "power":
                values.append(_power(arithmetic, operands[0], detail))
            case "function":
                values.append(arithmetic.apply(detail, operands[0]))
    return values


def _slopes(node: Node, arithmetic: Arithmetic, operands: list[Any], value: Any) -> list[Any]:
    """The derivative of a node in each of its arguments."""
    match node.operation:
        case "product":
            return [math.prod(operands[:k] + operands[k + 1 :]) for k in range(len(operands))]
        case "power":
            return [arithmetic.number(node.detail) * _power(arithmetic, operands[0], node.detail - 1)]
        case "function":
            return [DERIVATIVES[node.detail](arithmetic, operands[0], value)]
    return [1] * len(operands)


def gradient(
    circuit: Circuit, arithmetic: Arithmetic, values: Sequence[Any], weights: Sequence[Any], parameters: int
) -> list[Any]:
    """Of the weighted sum of the outputs, by one pass backwards over the nodes' `values`."""
    zero = arithmetic.number(Fraction(0))
    result, pulls = [zero] * parameters, [zero] * len(circuit.nodes)
    for output, weight in zip(circuit.outputs, weights, strict=True):
        pulls[output] = pulls[output] + weight
    for index, node in reversed(list(enumerate(circuit.nodes))):
        if node.operation == "parameter":
            result[node.detail] = result[node.detail] + pulls[index]
        slopes = _slopes(node, arithmetic, [values[k] for k in node.arguments], values[index])
        for argument, slope in zip(node.arguments, slopes, strict=True):
            pulls[argument] = pulls[argument] + pulls[index] * slope
    return result
