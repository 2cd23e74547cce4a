"""From sympy's formulas to a circuit, node by node. What is not on the list here is refused by name."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from exactattn.ambiguity.families.circuits import DERIVATIVES, Circuit, Node
from exactattn.ambiguity.families.rounded import Rounded, rounding_error
from exactattn.errors import InputError, quote

MOST_NODES, MOST_POWER = 50_000, 1_000
# By type, since a subclass or a namesake may compute something else.
_FUNCTIONS = {getattr(sympy, name): name for name in DERIVATIVES}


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
    mend = "; a softmax needs no maximum subtracted here" if isinstance(x, sympy.Max) else ""
    return InputError(
        f"the family uses {quote(x.func.__name__ if x.args else x)}, and must be real and analytic: it "
        f"may use sums, products, quotients, powers, {', '.join(DERIVATIVES)}{mend}"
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


class _Translator:
    """Lists the distinct parts of some formulas, the inner ones first."""

    def __init__(self, X: sympy.Matrix) -> None:
        self.inputs = {symbol: k for k, symbol in enumerate(X)}
        self.nodes: list[Node] = []
        self._places: dict[Any, int] = {}

    def add(self, x: Any) -> int:
        if x not in self._places:
            self.nodes.append(self._node(x))
            self._places[x] = len(self.nodes) - 1
            if len(self.nodes) > MOST_NODES:
                raise InputError(f"the family's formulas have over {MOST_NODES:,} parts; use a smaller size")
        return self._places[x]

    def _node(self, x: Any) -> Node:
        if x in self.inputs:
            return Node("input", detail=self.inputs[x])
        if (parameter := parameter_of(x)) is not None:
            return Node("parameter", detail=parameter)  # numbered once all are known
        if (value := _value(x)) is not None:
            return Node("rounded" if _is_rounded(x, value) else "number", detail=value)
        if x is sympy.pi:
            return Node("pi")
        if x is sympy.E:
            return Node("function", (self.add(sympy.S.One),), "exp")
        match x.args:
            case terms if type(x) is sympy.Add:
                return Node("sum", tuple(map(self.add, terms)))
            case factors if type(x) is sympy.Mul:
                return Node("product", tuple(map(self.add, factors)))
            case base, exponent if type(x) is sympy.Pow:
                return self._power(base, exponent)
            case argument, base if type(x) is sympy.log:
                below = sympy.Pow(sympy.log(base, evaluate=False), -1, evaluate=False)
                return Node("product", (self.add(sympy.log(argument, evaluate=False)), self.add(below)))
            case (argument,) if type(x) in _FUNCTIONS:
                return Node("function", (self.add(argument),), _FUNCTIONS[type(x)])
        raise _not_allowed(x)

    def _power(self, base: Any, exponent: Any) -> Node:
        if (power := _value(exponent)) is None or _is_rounded(exponent, power):
            product = sympy.Mul(exponent, sympy.log(base, evaluate=False), evaluate=False)
            return Node("function", (self.add(product),), "exp")
        if abs(power) > MOST_POWER:
            raise InputError(f"the family has a power past {MOST_POWER:,}; use a smaller one")
        return Node("power", (self.add(base),), power)


def translate(formulas: Iterable[Any], X: sympy.Matrix) -> Circuit:
    """The circuit of these formulas in the tokens X. Its parameters are still sympy's symbols."""
    translator = _Translator(X)
    try:
        outputs = [translator.add(formula) for formula in formulas]
    except RecursionError:
        raise InputError("the family's formulas are nested too deeply; use a smaller size") from None
    return Circuit(translator.nodes, outputs, len(X))
