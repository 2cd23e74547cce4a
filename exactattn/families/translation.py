"""From sympy's expressions to a `Formula`, node by node. What is not on the list here is refused by name."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from exactattn.checker.formulas import Formula, Step
from exactattn.checker.parsing.formulas import MAX_STEPS
from exactattn.errors import InputError, quote
from exactattn.families.rounded import Rounded, rounding_error

MOST_POWER = 1_000
FUNCTIONS = ("exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "Abs")
# By type, since a subclass or a namesake may compute something else. sympy brings in re and im by itself.
_NAMES = {getattr(sympy, name): name for name in (*FUNCTIONS, "re", "im")}


def _entry(x: Any, indices: Iterable[Any], shape: Iterable[Any]) -> tuple[int, ...]:
    """The indices counted from the front, so that W[-1, -1] and W[1, 1] are one parameter."""
    places = []
    for index, size in zip(indices, shape, strict=True):
        if not (size.is_Integer and -size <= index < size):
            raise InputError(f"the family uses {quote(str(x))}; give the array a size that holds this entry")
        places.append(int(index % size))
    return tuple(places)


def parameter_of(x: Any) -> Any:
    """The parameter that this part of a formula is, under its one name; or None."""
    if isinstance(x, sympy.Symbol):
        return x
    if (
        type(x) is MatrixElement
        and type(x.parent) is sympy.MatrixSymbol
        and x.i.is_Integer
        and x.j.is_Integer
    ):
        return x.parent[_entry(x, (x.i, x.j), x.parent.shape)]
    if type(x) is sympy.Indexed and all(k.is_Integer for k in x.indices):
        # Without a shape there is no last entry, and −1 is a label like any other, such as an offset.
        return x if x.base.shape is None else x.base[_entry(x, x.indices, x.shape)]
    return None


def _not_allowed(x: Any) -> InputError:
    return InputError(
        f"the family uses {quote(x.func.__name__ if x.args else x)}, and must be real and analytic in "
        f"pieces: it may use sums, products, quotients, powers, {', '.join(FUNCTIONS)}, Max and Min"
    )


def _value(x: Any) -> Fraction | None:
    """Of a fraction or a float."""
    if isinstance(x, Rounded):
        return x.value
    if isinstance(x, sympy.Float) and x._prec < 53 and x._prec != 24:  # neither a float64 nor a float32
        raise InputError(f"the family has the short decimal {x}; write it exactly, or as a Python float")
    if isinstance(x, sympy.Rational | sympy.Float):
        exact = sympy.Rational(x)
        return Fraction(int(exact.p), int(exact.q))
    return None


def _is_rounded(x: Any, value: Fraction) -> bool:
    return not x.is_Rational and bool(rounding_error(value))


class Translator:
    """Lists the distinct steps of some expressions. A parameter's step holds its symbol, until `formula`."""

    def __init__(self, X: Iterable[Any] = ()) -> None:
        self.inputs = {symbol: k for k, symbol in enumerate(X)}
        self.rounded: set[Fraction] = set()
        self._steps: dict[Step, int] = {}
        self._places: dict[Any, int] = {}
        self._outputs: list[int] = []

    def read(self, expressions: Iterable[Any]) -> "Translator":
        try:
            self._outputs += map(self._place, expressions)
        except RecursionError:
            raise InputError("the family's formulas are nested too deeply; use a smaller size") from None
        return self

    @property
    def parameters(self) -> set[Any]:
        return {step.detail for step in self._steps if step.operation == "parameter"}

    def formula(self, symbols: Sequence[Any] = (), fixed: Mapping[str, Fraction] | None = None) -> Formula:
        """With the parameters numbered as they stand among these symbols, or else at their fixed values."""

        def placed(symbol: Any) -> Step:
            if fixed and str(symbol) in fixed:
                return Step("number", detail=fixed[str(symbol)])
            return Step("parameter", detail=symbols.index(symbol))

        return Formula(
            [placed(x.detail) if x.operation == "parameter" else x for x in self._steps], self._outputs
        )

    def _step(self, operation: str, *operands: int, detail: Any = None) -> int:
        if len(self._steps) >= MAX_STEPS:
            raise InputError(f"the family's formulas have over {MAX_STEPS:,} steps; use a smaller size")
        return self._steps.setdefault(Step(operation, operands, detail), len(self._steps))

    def _number(self, value: Fraction | int) -> int:
        return self._step("number", detail=Fraction(value))

    def _times(self, factor: Fraction | int, x: int) -> int:
        return x if factor == 1 else self._step("product", self._number(factor), x)

    def _place(self, x: Any) -> int:
        if x not in self._places:
            self._places[x] = self._translated(x)
        return self._places[x]

    def _translated(self, x: Any) -> int:
        if x in self.inputs:
            return self._step("input", detail=self.inputs[x])
        if (parameter := parameter_of(x)) is not None:
            return self._step("parameter", detail=parameter)
        if (value := _value(x)) is not None:
            self.rounded |= {value} if _is_rounded(x, value) else set()
            return self._number(value)
        if x is sympy.pi:
            return self._times(4, self._step("atan", self._number(1)))
        if x is sympy.E:
            return self._step("exp", self._number(1))
        match x.args:
            case terms if type(x) in (sympy.Add, sympy.Mul):
                operation = "sum" if x.is_Add else "product"
                return reduce(lambda a, b: self._step(operation, a, b), map(self._place, terms))
            case terms if type(x) in (sympy.Max, sympy.Min):
                sign = 1 if type(x) is sympy.Max else -1
                return reduce(lambda a, b: self._extreme(sign, a, b), map(self._place, terms))
            case base, exponent if type(x) is sympy.Pow:
                return self._power(self._place(base), exponent)
            case argument, base if type(x) is sympy.log:
                above, below = (self._step("log", self._place(part)) for part in (argument, base))
                return self._step("product", above, self._step("reciprocal", below))
            case (argument,) if type(x) in _NAMES:
                return self._function(_NAMES[type(x)], self._place(argument))
        raise _not_allowed(x)

    def _extreme(self, sign: int, a: int, b: int) -> int:
        """(a + b ± |a − b|)/2."""
        total, difference = b, b  # as for a ReLU, whose 0 sympy puts first
        if a != self._steps.get(Step("number", detail=0)):
            total, difference = self._step("sum", a, b), self._step("sum", a, self._times(-1, b))
        return self._times(
            Fraction(1, 2), self._step("sum", total, self._times(sign, self._step("abs", difference)))
        )

    def _function(self, name: str, x: int) -> int:
        match name:
            case "tan":
                return self._step(
                    "product", self._step("sin", x), self._step("reciprocal", self._step("cos", x))
                )
            case "sinh" | "cosh":
                falling = self._times(1 if name == "cosh" else -1, self._step("exp", self._times(-1, x)))
                return self._times(Fraction(1, 2), self._step("sum", self._step("exp", x), falling))
            case "tanh":  # 1 − 2/(exp(2x) + 1)
                below = self._step("sum", self._step("exp", self._times(2, x)), self._number(1))
                return self._step("sum", self._number(1), self._times(-2, self._step("reciprocal", below)))
            case "re" | "im":
                return x if name == "re" else self._times(0, x)
        return self._step(name.lower(), x)

    def _whole_power(self, base: int, power: int) -> int:
        if power <= 1:
            return base if power else self._number(1)
        root = self._whole_power(base, power // 2)
        square = self._step("product", root, root)
        return self._step("product", square, base) if power % 2 else square

    def _power(self, base: int, exponent: Any) -> int:
        if (power := _value(exponent)) is not None and abs(power) > MOST_POWER:
            raise InputError(f"the family has a power past {MOST_POWER:,}; use a smaller one")
        if power is None or power.denominator > 1:
            return self._step("exp", self._step("product", self._place(exponent), self._step("log", base)))
        return self._whole_power(base if power >= 0 else self._step("reciprocal", base), abs(int(power)))


def formula_of(expressions: Iterable[Any], symbols: Sequence[Any] = ()) -> Formula:
    """For expressions without inputs."""
    return Translator().read(expressions).formula(symbols)
