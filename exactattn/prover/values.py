"""Terms at concrete numbers, with the true exp. Values stay exact, and Arb decides their signs."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import sympy
from flint import arb, fmpq

from exactattn.numbers.balls import arb_precision
from exactattn.prover import elementary
from exactattn.prover.algebra import Algebra, determinant, vanishes
from exactattn.prover.definedness import side_conditions
from exactattn.prover.sorts import described, is_numeric
from exactattn.prover.terms import (
    Numbers,
    Term,
    decimal,
    is_symbol,
    shown_as,
    symbols_of,
    term,
    unfolded,
)

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "≠": operator.ne,
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}
_ON_BALLS: dict[Any, Callable[..., arb]] = {
    elementary.Exp: arb.exp,
    elementary.Log: arb.log,
    elementary.Radical: lambda n, q: n ** (1 / q),
    elementary.Cos: arb.cos,
    elementary.Sin: arb.sin,
    sympy.Abs: abs,
}


def _enclosure(x: Any) -> Any:
    """A ball around a constant; around everything, if the constant is not understood."""
    if x.is_Rational:
        return arb(fmpq(int(x.p), int(x.q)))
    args = [_enclosure(arg) for arg in x.args]
    if x.is_Add or x.is_Mul:
        return sum(args) if x.is_Add else math.prod(args)
    if x.is_Pow:
        return args[0] ** (int(x.exp) if x.exp.is_Integer else args[1])
    return _ON_BALLS[x.func](*args) if x.func in _ON_BALLS else arb("nan")


def _sign(x: Any) -> int | None:
    if x.is_Rational:
        return int(sympy.sign(x))
    with arb_precision(256):
        ball = _enclosure(x)
    return 1 if ball > 0 else -1 if ball < 0 else 0 if vanishes(x) else None


def sizes_in(numbers: Numbers) -> dict[str | int, int]:
    """The value of each size. Raises TypeError unless the numbers have the shapes of their symbols."""
    sizes: dict[str | int, int] = {}
    for symbol, given in numbers.items():
        if not is_symbol(symbol):
            raise TypeError("numbers can be given only to symbols")
        value = term(given)
        if not is_numeric(value) or symbols_of(value):
            raise TypeError(f"the value of {symbol.data} must be made of numbers alone")
        complaint = f"{symbol.data} is {described(symbol)}, and its value is {described(value)}"
        if len(value.shape) != len(symbol.shape):
            raise TypeError(complaint)
        for size, count in zip(symbol.shape, value.shape, strict=True):
            wanted = sizes.setdefault(size, int(count) if isinstance(size, str) else size)
            if count != wanted:
                raise TypeError(complaint + (f", while {size} = {wanted}" if isinstance(size, str) else ""))
    return sizes


class _Exact(Algebra):
    """The algebra in which symbols have these numbers."""

    def __init__(self, numbers: Numbers) -> None:
        super().__init__()
        self.numbers = numbers

    def translate(self, x: Term) -> Any:
        if x in self.numbers:
            return self.value(term(self.numbers[x]))
        if x.op == "abs" and not x.shape:
            return _size(self.value(x.args[0]))
        if x.op == "sign" and (sign := _sign(self.value(x.args[0]))) is not None:
            return sympy.Integer(sign)
        if x.op in ("max", "min"):
            left, right = map(self.value, x.args)
            return (left + right + (1 if x.op == "max" else -1) * _size(left - right)) / 2
        return super().translate(x)

    def of_matrices(self, op: str, *args: Any) -> Any:
        if op == "softmax":
            weights = args[0].applyfunc(elementary.exp)
            return weights / sum(weights)
        if op == "dot":
            return args[0].dot(args[1])
        return determinant(args[0]) if op == "det" else args[0].applyfunc(_size)


def _size(x: Any) -> Any:
    sign = _sign(x)
    return sympy.Abs(x) if sign is None else sign * x


class Values:
    """Terms where symbols have these numbers. Numbers that do not suit their symbols raise TypeError."""

    def __init__(self, numbers: Numbers) -> None:
        sizes_in(numbers)
        self._exact = _Exact(numbers)
        for symbol, value in numbers.items():
            if not self.defined(term(value)):
                raise TypeError(f"the value of {symbol.data} is not defined")
            if symbol.op == "integer" and not self._exact.value(symbol).is_Integer:
                raise TypeError(f"{symbol.data} must be a whole number")

    def value(self, x: Term) -> Any:
        """A number, vector or matrix as an ordinary sympy expression, to print or plot."""
        return elementary.for_display(self._exact.value(x))

    def defined(self, x: Term) -> bool:
        """Whether x is known to be defined."""
        if x.sort == "statement":
            return self.holds(x) is not None
        return all(self._compare(condition.needs) for condition in side_conditions(x))

    def _compare(self, relation: Term) -> bool | None:
        difference = self._exact.value(relation.args[0] - relation.args[1])
        signs = [_sign(x) for x in (difference if relation.args[0].shape else [difference])]
        return None if None in signs else all(RELATIONS[relation.op](s, 0) for s in signs)

    def holds(self, claim: Term) -> bool | None:
        """True, False, or None where the claim is undefined or too close to call."""
        if claim.sort != "statement":
            raise TypeError(f"only a statement is true or false, not {described(claim)}")
        if claim.op == "call" or claim.op in RELATIONS:
            if not all(map(self.defined, claim.args)):
                return None
            return self.holds(unfolded(claim)) if claim.op == "call" else self._compare(claim)
        if claim.op in ("and", "or"):
            undecisive = claim.op == "and"  # reading goes on past a true part of "and", a false one of "or"
            return next((t for t in map(self.holds, claim.args) if t is not undecisive), undecisive)
        first = self.holds(claim.args[0])
        if first is None:
            return None
        if claim.op == "not":
            return not first
        if claim.op == "⇒":
            return self.holds(claim.args[1]) if first else True
        second = self.holds(claim.args[1])
        return None if second is None else first == second

    def is_moderate(self, x: Term) -> bool:
        """Whether x can be printed: sympy needs as many digits of π as the argument of a sine has."""
        value = self._exact.value(x)
        calls = (call for e in (value if x.shape else [value]) for call in e.atoms(sympy.Function))
        with arb_precision(256):
            return all(abs(_enclosure(call)) < sys.float_info.max for call in calls)

    def equation(self, x: Term) -> Term:
        """The line "x = its value", as a short fraction or to six digits, with ≈ if they are rounded."""
        value = self._exact.value(x)
        entries = [e if e.is_Rational else sympy.cancel(e) for e in (value if x.shape else [value])]
        digits = [f"{float(elementary.for_display(e)):.6g}" for e in entries]
        short = [e.is_Rational and e.q < 100 for e in entries]
        shown = [term(str(e)) if s else decimal(d) for e, s, d in zip(entries, short, digits, strict=True)]
        exact = all(s or e == sympy.Rational(d) for e, s, d in zip(entries, short, digits, strict=True))
        return shown_as(x, Term("matrix", tuple(shown), value.shape) if x.shape else shown[0], exact=exact)
