"""A formula in writing. A step that is used once stands in its place, and any other gets a name."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..formulas import Formula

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
    reciprocal: str = "({})^-1"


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
            text, binding = " + ".join(texts[k][0] for k in operands), _SUM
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
