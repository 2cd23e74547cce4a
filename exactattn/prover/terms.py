"""Formulas exactly as written: the one object that is both checked and shown.

Nothing here simplifies. sympy would reorder a sum and cancel x/x on sight, losing the shape of the
formula and the condition x ≠ 0 with it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn

from exactattn.errors import InputError
from exactattn.numbers.scalars import to_fraction
from exactattn.prover.sorts import Shape, Sort, described, fits, kind_of, mend_for

USE_EQ = (
    "== and != only compare how two formulas are written. Write eq(x, y) for x = y, and ne(x, y) for x ≠ y."
)


@dataclass(frozen=True)
class Term:
    """A number, vector, matrix or statement. `==` compares the writing; `eq` states an equation.

    Making a term checks it against the rules of `sorts`, so one that is ill-typed raises TypeError.
    """

    op: str
    args: tuple["Term", ...] = ()
    shape: Shape = ()
    data: Any = None  # a number's value, a symbol's name, or the Function that is called
    sort: Sort = field(init=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.args, tuple) and any(isinstance(arg, bool) for arg in self.args):
            raise TypeError(USE_EQ)
        if not isinstance(self.args, tuple) or not all(isinstance(arg, Term) for arg in self.args):
            raise TypeError(f"the arguments of {self.op} must be a tuple of terms")
        if self.op == "call":
            sort, shape = _kind_of_call(self.data, self.args)
        else:
            sort, shape = kind_of(self.op, self.args, self.shape, self.data)
        if not isinstance(self.shape, tuple) or self.shape != shape:
            raise TypeError(f"this {self.op} has the shape {shape}, not {self.shape}")
        object.__setattr__(self, "sort", sort)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Kept, since every translation looks up every subterm."""
        return hash((self.op, self.args, self.shape, self.data))

    @cached_property
    def _unfolded(self) -> "Term":
        return substituted(self.data.body, dict(zip(self.data.symbols, self.args, strict=True)))

    def __add__(self, other: "Like") -> "Term":
        return Term("+", (self, term(other)), self.shape)

    def __sub__(self, other: "Like") -> "Term":
        return Term("-", (self, term(other)), self.shape)

    def __mul__(self, other: "Like") -> "Term":
        left, right = self.shape, term(other).shape
        return Term("*", (self, term(other)), (left[0], right[1]) if left and right else left or right)

    def __matmul__(self, other: "Term") -> "Term":
        """The product of matrices, except that a row times a column is a number: a.T @ W @ b is aᵀWb."""
        other = term(other)
        if not self.shape or not other.shape:
            raise TypeError("@ multiplies vectors and matrices; multiply by a number with *")
        if self.shape[1] == 1 and self.shape == other.shape:
            return dot(self, other)
        if self.shape[1] == 1 and self.shape[0] == other.shape[0] != 1:
            raise TypeError("a vector is a column; to put it left of a matrix, write a.T @ W")
        product = self * other
        return _row_times(self, other) if product.shape == (1, 1) else product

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
        return Term("power", (self,), data=exponent)

    def __xor__(self, exponent: int) -> NoReturn:
        raise TypeError("a power is written x**2, not x^2")

    def __call__(self, *args: object) -> NoReturn:
        raise TypeError("a product needs its sign, as in t * (t - 1) or W @ (a + b)")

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


MOST_DIGITS = 1_000  # Python neither prints nor reads integers of over 4,300


def term(value: Any) -> Term:
    """A number, a list (a column) or a list of rows as a term."""
    if isinstance(value, Term):
        return value
    if not isinstance(value, list):
        number = to_fraction(value)
        if max(abs(number.numerator), number.denominator) >= 10**MOST_DIGITS:
            raise InputError(
                f"a number in a formula may have up to {MOST_DIGITS:,} digits; use a shorter one"
            )
        return Term("number", data=number)
    rows = value if any(isinstance(row, list) for row in value) else [[entry] for entry in value]
    if not rows or not all(isinstance(row, list) and len(row) == len(rows[0]) > 0 for row in rows):
        raise TypeError("a matrix needs rows of one length, and at least one entry")
    return Term("matrix", tuple(term(x) for row in rows for x in row), (len(rows), len(rows[0])))


def decimal(digits: str) -> Term:
    """A number to be shown with these very digits, and not computed with."""
    return Term("decimal", data=digits)


def shown_as(x: Term, value: Term, *, exact: bool = True) -> Term:
    """The line "x = value" or "x ≈ value", to be shown and not checked."""
    return Term(":=" if exact else "≈", (x, value))


def reals(names: str) -> list[Term]:
    return [Term("symbol", data=name) for name in names.split()]


def integers(names: str) -> list[Term]:
    return [Term("integer", data=name) for name in names.split()]


def matrices(names: str, rows: str = "d", columns: str | int = "d") -> list[Term]:
    return [Term("symbol", shape=(rows, columns), data=name) for name in names.split()]


def vectors(names: str, size: str = "d") -> list[Term]:
    return matrices(names, size, 1)


def _on_numbers(op: str, *args: Like) -> Term:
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
    return Term("dot", (x, y))


def _row_times(row: Term, column: Term) -> Term:
    """As a dot product, regrouped so that (aᵀW)b is written like a·(Wb)."""
    if row.op == "*" and all(factor.shape for factor in row.args):
        return _row_times(row.args[0], row.args[1] * column)
    return dot(_as_column(row), column)


def _as_column(row: Term) -> Term:
    """The transpose of a row, written so that 2aᵀ becomes 2a."""
    if row.op == "transpose":
        return row.args[0]
    is_multiple = row.op in ("*", "/") and not all(arg.shape for arg in row.args)
    if is_multiple or row.op in ("+", "-", "neg"):
        return Term(row.op, tuple(_as_column(arg) if arg.shape else arg for arg in row.args), row.shape[::-1])
    return row.T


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


def norm(x: Term) -> Term:
    """The Euclidean length of a vector."""
    return sqrt(dot(x, x))


def parts(x: Term) -> Iterator[Term]:
    """Every subterm, the inner ones first."""
    for inner in x.args:
        yield from parts(inner)
    yield x


def is_symbol(x: object) -> bool:
    return isinstance(x, Term) and x.op in ("symbol", "integer")


def symbols_of(*terms: Term) -> list[Term]:
    return list(dict.fromkeys(p for x in terms for p in parts(x) if is_symbol(p)))


def require_fit(symbol: Term, new: Term) -> None:
    """Refuse to put `new` in the place of `symbol`, unless that is a symbol of the same kind."""
    if not is_symbol(symbol):
        raise TypeError("only a symbol can be replaced by a term")
    if not fits(new, symbol):
        raise TypeError(
            f"{symbol.data} can be replaced only by a term of its own kind, "
            f"{described(symbol)}, not by {described(new)}{mend_for([new])}"
        )


def substituted(x: Term, changes: Mapping[Term, Term]) -> Term:
    """x with symbols replaced, all at once, by terms of their own kind."""
    if not is_symbol(x):
        return replace(x, args=tuple(substituted(arg, changes) for arg in x.args)) if x.args else x
    new = changes.get(x, x)
    require_fit(x, new)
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        if not all(map(is_symbol, self.parameters)) or len(set(self.parameters)) != len(self.parameters):
            raise TypeError(f"the parameters of {self.template} must be distinct symbols")
        if not isinstance(self.body, Term) or self.body.sort == "display":
            raise TypeError(f"the body of {self.template} must be a term that can be computed with")

    @cached_property
    def symbols(self) -> tuple[Term, ...]:
        """The parameters, then the symbols that a call leaves unwritten, as f(X) does W and v."""
        return (*self.parameters, *(s for s in symbols_of(self.body) if s not in self.parameters))

    def __call__(self, *args: Like) -> Term:
        if len(args) != len(self.parameters):
            raise TypeError(f"{self.template} takes {len(self.parameters)} arguments")
        return Term("call", (*map(term, args), *self.symbols[len(args) :]), self.body.shape, self)


def _kind_of_call(function: Function, args: tuple[Term, ...]) -> tuple[Sort, Shape]:
    if not isinstance(function, Function) or len(args) != len(function.symbols):
        raise TypeError("a call needs a Function, and an argument for each of its symbols")
    for symbol, arg in zip(function.symbols, args, strict=True):
        require_fit(symbol, arg)
    return function.body.sort, function.body.shape


def named(name: str, body: Term) -> Term:
    """An abbreviation: written as the name, and meaning the body."""
    return Function(name, (), body)()


def unfolded(call: Term) -> Term:
    """The body of the function, with the call's arguments in place."""
    return call._unfolded
