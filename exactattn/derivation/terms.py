"""Formulas exactly as written: the one object that is both checked and shown.

Nothing here simplifies. sympy would reorder a sum and cancel x/x on sight, losing the shape of the
formula and the condition x ≠ 0 with it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn

from exactattn.numbers.scalars import to_fraction

Shape = tuple[str | int, ...]  # () or (rows, columns); a letter stands for every size


@dataclass(frozen=True)
class Term:
    """A number, vector, matrix or statement. `==` compares the writing; `eq` states an equation."""

    op: str
    args: tuple["Term", ...] = ()
    shape: Shape = ()
    data: Any = None  # a number's value, a symbol's name, or the Function that is called

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Kept, since every translation looks up every subterm."""
        return hash((self.op, self.args, self.shape, self.data))

    def __add__(self, other: "Like") -> "Term":
        return Term("+", (self, term(other)), self.shape)

    def __sub__(self, other: "Like") -> "Term":
        return Term("-", (self, term(other)), self.shape)

    def __mul__(self, other: "Like") -> "Term":
        left, right = self.shape, term(other).shape
        return Term("*", (self, term(other)), (left[0], right[1]) if left and right else left or right)

    def __truediv__(self, other: "Like") -> "Term":
        return Term("/", (self, term(other)), self.shape)

    def __radd__(self, other: int) -> "Term":
        return term(other) + self

    def __rsub__(self, other: int) -> "Term":
        return term(other) - self

    def __rmul__(self, other: int) -> "Term":
        return term(other) * self

    def __rtruediv__(self, other: int) -> "Term":
        return term(other) / self

    def __pow__(self, exponent: int) -> "Term":
        if self.shape or not isinstance(exponent, int) or exponent < 1:
            raise TypeError("only a number has powers, and only positive whole ones")
        return Term("power", (self,), data=exponent)

    def __neg__(self) -> "Term":
        return Term("neg", (self,), self.shape)

    def __abs__(self) -> "Term":
        return Term("abs", (self,), self.shape)

    def __lt__(self, other: "Like") -> "Term":
        return _on_numbers("<", self, other)

    def __le__(self, other: "Like") -> "Term":
        return _on_numbers("≤", self, other)

    def __gt__(self, other: "Like") -> "Term":
        return _on_numbers(">", self, other)

    def __ge__(self, other: "Like") -> "Term":
        return _on_numbers("≥", self, other)

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula has no truth value until it is checked; for a ≤ x ≤ b use `between`")

    @property
    def T(self) -> "Term":
        return Term("transpose", (self,), self.shape[::-1])


Like = Term | int
Numbers = Mapping[Term, Any]  # symbol → an integer, a "p/q", a list of them, or a list of rows


def term(value: Any) -> Term:
    """A number, a list (a column) or a list of rows as a term."""
    if isinstance(value, Term):
        return value
    if not isinstance(value, list):
        return Term("number", data=to_fraction(value))
    rows = [row if isinstance(row, list) else [row] for row in value]
    return Term("matrix", tuple(term(x) for row in rows for x in row), (len(rows), len(rows[0])))


def decimal(digits: str) -> Term:
    """A number to be shown with these very digits, and not computed with."""
    return Term("decimal", data=digits)


def reals(names: str) -> list[Term]:
    return [Term("symbol", data=name) for name in names.split()]


def integers(names: str) -> list[Term]:
    return [Term("integer", data=name) for name in names.split()]


def matrices(names: str, rows: str = "d", columns: str | int = "d") -> list[Term]:
    return [Term("symbol", shape=(rows, columns), data=name) for name in names.split()]


def vectors(names: str, size: str = "d") -> list[Term]:
    return matrices(names, size, 1)


def _on_numbers(op: str, *args: Like) -> Term:
    if any(term(x).shape for x in args):
        raise TypeError(f"{op} applies to numbers, not to vectors or matrices")
    return Term(op, tuple(map(term, args)))


def eq(left: Like, right: Like) -> Term:
    return Term("=", (term(left), term(right)))


def ne(left: Like, right: Like) -> Term:
    return _on_numbers("≠", left, right)


def both(*claims: Term) -> Term:
    return Term("and", claims)


def either(*claims: Term) -> Term:
    return Term("or", claims)


def implies(premise: Term, claim: Term) -> Term:
    return Term("⇒", (premise, claim))


def iff(left: Term, right: Term) -> Term:
    return Term("⇔", (left, right))


def negation(claim: Term) -> Term:
    return Term("not", (claim,))


def between(low: Like, x: Term, high: Like) -> Term:
    return both(term(low) <= x, x <= high)


def increasing(low: Like, x: Term, high: Like) -> Term:
    return both(term(low) < x, x < high)


def dot(x: Term, y: Term) -> Term:
    if x.shape != y.shape or x.shape[1:] != (1,):
        raise TypeError("a dot product needs two vectors of one size")
    return Term("dot", (x, y))


def inverse(matrix: Term) -> Term:
    return Term("inverse", (matrix,), matrix.shape)


def det(matrix: Term) -> Term:
    return Term("det", (matrix,))


def softmax(scores: Term) -> Term:
    return Term("softmax", (scores,), scores.shape)


@dataclass(frozen=True)
class _Elementary:
    op: str

    def __call__(self, *args: Like) -> Term:
        return _on_numbers(self.op, *args)


exp, log, sqrt, cos, sin, sign = map(_Elementary, ["exp", "log", "sqrt", "cos", "sin", "sign"])
maximum, minimum = _Elementary("max"), _Elementary("min")
HALF = term(Fraction(1, 2))


def parts(x: Term, *, unfolding: bool = False) -> Iterator[Term]:
    """Every subterm, the inner ones first."""
    for inner in [unfolded(x)] if unfolding and x.op == "call" else x.args:
        yield from parts(inner, unfolding=unfolding)
    yield x


def symbols_of(*terms: Term) -> list[Term]:
    return list(dict.fromkeys(p for x in terms for p in parts(x) if p.op in ("symbol", "integer")))


def _is_whole(x: Term) -> bool:
    return all(
        p.op in ("integer", "+", "-", "*", "neg") or (p.op == "number" and p.data.denominator == 1)
        for p in parts(x)
    )


def substituted(x: Term, changes: Mapping[Term, Term]) -> Term:
    """x with symbols replaced, all at once, by terms of their own kind."""
    if x.op not in ("symbol", "integer"):
        return replace(x, args=tuple(substituted(arg, changes) for arg in x.args))
    new = changes.get(x, x)
    if new.shape != x.shape or (x.op == "integer" and not _is_whole(new)):
        raise TypeError(f"{x.data} can be replaced only by a term of its own kind")
    return new


@dataclass(frozen=True, eq=False)
class Function:
    """A definition. `template` is how a call is written, such as "σ({0})" or "W_ij".

    A deduction from earlier steps is tried first with each `opaque` function of numbers left unopened,
    which keeps z3's polynomials small.
    """

    template: str
    parameters: tuple[Term, ...]
    body: Term
    opaque: bool = False

    @property
    def symbols(self) -> tuple[Term, ...]:
        """The parameters, then the symbols that a call leaves unwritten, as f(X) does W and v."""
        return (*self.parameters, *(s for s in symbols_of(self.body) if s not in self.parameters))

    def __call__(self, *args: Like) -> Term:
        if len(args) != len(self.parameters):
            raise TypeError(f"{self.template} takes {len(self.parameters)} arguments")
        return Term("call", (*map(term, args), *self.symbols[len(args) :]), self.body.shape, self)


def named(name: str, body: Term) -> Term:
    """An abbreviation: written as the name, and meaning the body."""
    return Function(name, (), body)()


def unfolded(call: Term) -> Term:
    return substituted(call.data.body, dict(zip(call.data.symbols, call.args, strict=True)))


def side_conditions(x: Term) -> list[Term]:
    """What must hold for x to be defined, the inner conditions first."""
    needs: dict[str, Callable[[Term], Term]] = {
        "/": lambda last: ne(last, 0),
        "log": lambda last: last > 0,
        "sqrt": lambda last: last >= 0,
        "inverse": lambda last: ne(det(last), 0),
    }
    return list(dict.fromkeys(needs[p.op](p.args[-1]) for p in parts(x, unfolding=True) if p.op in needs))
