"""What a term means to sympy, and whether an equation is an identity.

Vectors and matrices have every size at once. A dot product is multiplied out, and each product that
remains, such as aᵀWb, becomes a real unknown. That forgets how the products are related, so it may
miss an identity but cannot invent one.
"""

import operator
from collections.abc import Callable, Hashable
from typing import Any

import sympy

from exactattn.prover import elementary
from exactattn.prover.terms import Term, unfolded

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
}


def determinant(matrix: Any) -> Any:
    """Without division: elimination could divide by a pivot that is zero in disguise."""
    return matrix.det(method="berkowitz")


def _inverse(matrix: Any) -> Any:
    if isinstance(matrix, sympy.MatrixBase):
        return matrix.adjugate(method="berkowitz") / determinant(matrix)
    return matrix.inv()


_OPERATIONS: dict[str, Callable[..., Any]] = ARITHMETIC | {
    "exp": elementary.exp,
    "log": elementary.log,
    "sqrt": elementary.sqrt,
    "cos": elementary.cos,
    "sin": elementary.sin,
    "abs": sympy.Abs,
    "sign": sympy.sign,
    # Not sympy's Max and Min, which simplify some nestings of one another wrongly.
    "max": lambda x, y: (x + y + sympy.Abs(x - y)) / 2,
    "min": lambda x, y: (x + y - sympy.Abs(x - y)) / 2,
    "transpose": lambda x: x.T,
    "inverse": _inverse,
}


def vanishes(x: Any) -> bool:
    """Whether sympy reduces this scalar to zero."""
    return bool(sympy.expand(sympy.together(x).as_numer_denom()[0]) == 0)


def _products(matrix: Any) -> dict[Any, Any]:
    """A matrix expression multiplied out: each product of matrices, with its coefficient."""
    found: dict[Any, Any] = {}
    expanded = matrix.expand().doit()
    for summand in expanded.args if isinstance(expanded, sympy.MatAdd) else [expanded]:
        if not summand.is_ZeroMatrix:
            coefficient, product = summand.as_coeff_mmul()
            found[product.doit()] = found.get(product.doit(), 0) + coefficient
    return found


class Algebra:
    """Translates terms, giving the same unknown to the same product each time."""

    def __init__(self) -> None:
        self.unknowns: dict[Hashable, Any] = {}
        self._values: dict[Term, Any] = {}

    def unknown(self, key: Hashable, shape: tuple[Any, ...] = ()) -> Any:
        if key not in self.unknowns:
            name = f"u{len(self.unknowns)}"
            self.unknowns[key] = sympy.MatrixSymbol(name, *shape) if shape else sympy.Symbol(name, real=True)
        return self.unknowns[key]

    def value(self, x: Term) -> Any:
        if x not in self._values:
            self._values[x] = self.translate(x)
        return self._values[x]

    def translate(self, x: Term) -> Any:
        if x.op == "number":
            return sympy.Rational(x.data.numerator, x.data.denominator)
        if x.op in ("symbol", "integer"):
            return self.unknown(x, tuple(sympy.Symbol(n) if isinstance(n, str) else n for n in x.shape))
        if x.op == "call":
            return self.value(unfolded(x))
        args = [self.value(arg) for arg in x.args]
        if x.op == "power":
            return args[0] ** x.data
        if x.op == "matrix":
            return sympy.ImmutableMatrix(*x.shape, args)
        if x.op in ("dot", "det", "softmax") or (x.op == "abs" and x.shape):
            return self.of_matrices(x.op, *args)
        return _OPERATIONS[x.op](*args)

    def of_matrices(self, op: str, *args: Any) -> Any:
        if op == "dot":
            return sympy.Add(
                *(
                    coefficient * self.unknown(frozenset([product, product.T]))
                    for product, coefficient in _products(args[0].T * args[1]).items()
                )
            )
        # All that is used of these functions: equal arguments give equal values, and |−y| = |y|.
        spellings = [args[0], -args[0]] if op == "abs" else [args[0]]
        key = frozenset(frozenset(_products(spelling).items()) for spelling in spellings)
        return self.unknown((op, args[0].shape, key), () if op == "det" else args[0].shape)


def is_identity(claim: Term) -> bool:
    """Whether sympy shows that an equation, or each of several, holds wherever it is defined."""
    if claim.op == "and":
        return all(map(is_identity, claim.args))
    if claim.op != "=":
        return False
    difference = Algebra().value(claim.args[0] - claim.args[1])
    return all(map(vanishes, _products(difference).values() if claim.args[0].shape else [difference]))
