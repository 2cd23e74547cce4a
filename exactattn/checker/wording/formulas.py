"""A formula in writing. A step that is used once stands in its place, and any other gets a name."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..formulas import Formula, Step

_LONGEST = 100  # characters; a longer part gets a name too, so that no line runs on
_SUM, _PRODUCT, _ATOM = range(3)  # how tightly a text binds


@dataclass(frozen=True)
class Notation:
    """Each text with {} is filled in by `format`."""

    parameters: Sequence[str]
    dim: int
    number: Callable[[Fraction], str]  # of one that is not negative
    entry: str = "X[{},{}]"
    step: str = "#{}"
    function: str = "{}({})"
    times: str = "*"
    root: str = "sqrt({})"
    reciprocal: str = "({})^-1"


def _added(one: str, other: str) -> str:
    return f"{one} - {other[1:]}" if other.startswith("-") else f"{one} + {other}"


def _square_of(formula: Formula, index: int) -> Fraction | None:
    """q, if this step is exp(log(q)/2) for a positive number q."""
    steps = formula.steps
    if steps[index].operation != "exp" or (inner := steps[steps[index].operands[0]]).operation != "product":
        return None
    half, log = (steps[k] for k in inner.operands)
    if half != Step("number", detail=Fraction(1, 2)) or log.operation != "log":
        return None
    square = steps[log.operands[0]]
    return square.detail if square.operation == "number" and square.detail > 0 else None


def written(formula: Formula, notation: Notation) -> tuple[list[tuple[str, str]], list[str]]:
    """Each name with what it stands for, and the outputs."""
    uses = Counter([*formula.outputs, *(k for step in formula.steps for k in step.operands)])
    texts: list[tuple[str, int]] = []
    definitions: list[tuple[str, str]] = []

    def factor(index: int) -> str:
        text, binding = texts[index]
        return text if binding >= _PRODUCT else f"({text})"

    for index, (operation, operands, detail) in enumerate(formula.steps):
        if operation == "parameter":
            text, binding = notation.parameters[detail], _ATOM
        elif operation == "input":
            text, binding = notation.entry.format(*divmod(detail, notation.dim)), _ATOM
        elif operation == "number":
            text = "-" * (detail < 0) + notation.number(abs(detail))
            binding = _ATOM if detail >= 0 and detail.denominator == 1 else _SUM
        elif operation == "sum":
            text, binding = _added(*(texts[k][0] for k in operands)), _SUM
        elif operation == "product" and formula.steps[operands[0]] == Step("number", detail=-1):
            text, binding = f"-{factor(operands[1])}", _SUM
        elif (square := _square_of(formula, index)) is not None:
            text, binding = notation.root.format(notation.number(square)), _ATOM
        elif operation == "product":
            text, binding = notation.times.join(map(factor, operands)), _PRODUCT
        elif operation == "reciprocal":
            text, binding = notation.reciprocal.format(texts[operands[0]][0]), _ATOM
        else:
            text, binding = notation.function.format(operation, texts[operands[0]][0]), _ATOM
        # A step that nothing uses is shown too, since the formula is undefined where that step is.
        if operands and (uses[index] != 1 or len(text) > _LONGEST):
            definitions.append((name := notation.step.format(len(definitions) + 1), text))
            text, binding = name, _ATOM
        texts.append((text, binding))
    return definitions, [texts[k][0] for k in formula.outputs]
