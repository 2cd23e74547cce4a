"""Calling a family on symbols, to find its formulas and its parameters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy

from exactattn.checker.formulas import Family, Formula
from exactattn.checker.models import Vector
from exactattn.checker.parsing.formulas import MAX_NAME, MAX_PARAMETERS
from exactattn.errors import InputError, quote, some_of
from exactattn.families.rounded import floats_kept_apart
from exactattn.families.translation import Translator, parameter_of
from exactattn.keywords import keyword

# A parameter may appear only in longer inputs than were asked about: on one token a softmax cancels its
# scores, and a far offset needs that many tokens. So these lengths are read too, for their parameters.
_ALWAYS, _FURTHER = (1, 2, 3), (4, 5, 6, 8, 16, 32, 64)
_MOST_PARTS = 400  # a formula as large as this is the last to be read, since sympy is slow to build it
_MOST_ARRIVALS = 4  # lengths that bring parameters; a table of positions would go on for ever


@dataclass(frozen=True)
class Reading:
    """A family, and what its author's code shows besides."""

    family: Family
    rounded: frozenset[Fraction]  # the numbers that were written as floats
    late: Mapping[str, int]  # the parameters that are in none of the formulas, and a length that has each
    lengths_read: Sequence[int]
    function: Callable[..., Any]
    symbols: Sequence[Any]

    def formula_on(self, x: Vector) -> Formula | None:
        """For any length. None if the family does not take this input, or has further parameters on it."""
        family = self.family
        if (length := len(x) // family.dim) in family.formulas:
            return family.formulas[length]
        X = sympy.Matrix(length, family.dim, [*map(sympy.Rational, x)])
        try:
            translator = Translator().read(_formulas(self.function, X))
        except InputError:
            return None
        is_known = all(
            symbol in self.symbols or str(symbol) in family.fixed for symbol in translator.parameters
        )
        return translator.formula(self.symbols, family.fixed) if is_known else None


def _tokens(length: int, dim: int) -> sympy.Matrix:
    return sympy.Matrix(length, dim, lambda i, j: sympy.Dummy(f"x_{i}_{j}", real=True))


def _numbers(length: int, dim: int) -> sympy.Matrix:
    """Tokens on which no parameter drops out by chance. sympy is far quicker on them than on symbols."""
    return sympy.Matrix(length, dim, lambda i, j: sympy.Rational(sympy.sieve[10 + i * dim + j], 10_007))


def _formulas(function: Callable[..., Any], X: sympy.Matrix) -> list[Any]:
    try:
        with floats_kept_apart():
            returned = function(X.copy())
            if isinstance(returned, sympy.MatrixExpr):
                returned = returned.as_explicit()
    except (Exception, SystemExit) as error:
        shape = f"{X.rows}×{X.cols} sympy Matrix"
        raise InputError(
            f"the family raised {quote(error, 200)}; it is called as f(X) with a {shape}"
        ) from error
    formulas = list(returned) if isinstance(returned, sympy.MatrixBase | list | tuple) else [returned]
    formulas = [sympy.Rational(x) if type(x) is int else x for x in formulas]
    if not formulas or not all(isinstance(x, sympy.Expr) and not x.is_Matrix for x in formulas):
        raise InputError(
            f"the family returned {quote(returned)}; return a sympy expression, or a matrix of them"
        )
    return formulas


def _parameters_in(formulas: Iterable[Any]) -> tuple[set[Any], int]:
    """The parameters, whatever functions they stand in, and the number of distinct parts."""
    found, seen, waiting = set(), set(), list(formulas)
    while waiting:
        if (x := waiting.pop()) not in seen:
            seen.add(x)
            if (parameter := parameter_of(x)) is not None:
                found.add(parameter)
            else:
                waiting += x.args
    return found, sum(not x.is_Number for x in seen)


def _look_further(
    function: Callable[..., Any], dim: int, known: set[Any], asked: Iterable[int]
) -> tuple[dict[Any, int], list[int]]:
    """The parameters of other lengths, each with the first that has it; and the lengths that were read."""
    late: dict[Any, int] = {}
    read, parts = list(asked), 0
    for length in (n for n in _ALWAYS + _FURTHER if n not in read):
        if length > _FURTHER[0] and (parts > _MOST_PARTS or len(set(late.values())) >= _MOST_ARRIVALS):
            break
        try:
            found, parts = _parameters_in(_formulas(function, _numbers(length, dim)))
        except InputError:  # it need not work at lengths that were not asked about
            continue
        late = dict.fromkeys(found - known, length) | late
        read.append(length)
    return late, sorted(read)


def _sign(symbol: Any) -> int:
    if (
        symbol.is_real is False
        or not symbol.is_commutative
        or any(getattr(symbol, f"is_{kind}") for kind in ("algebraic", "irrational", "transcendental"))
    ):
        raise InputError(f"the parameter {quote(str(symbol))} must range over an interval; declare it real")
    return 1 if symbol.is_extended_nonnegative else -1 if symbol.is_extended_nonpositive else 0


def _require_few(parameters: set[Any]) -> None:
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(f"the family has over {MAX_PARAMETERS} parameters; use a smaller width")


def _require_fixable(symbols: Sequence[Any], fixed: Mapping[str, Fraction]) -> None:
    signs = {str(symbol): _sign(symbol) for symbol in symbols}
    for name, value in fixed.items():
        if name not in signs:
            raise InputError(
                f"{keyword('fix')}: the family has no parameter {quote(name)}; it has {some_of(list(signs))}"
            )
        if signs[name] and signs[name] * value <= 0:
            raise InputError(
                f"{keyword('fix')}: {quote(name)} is declared {'positive' if signs[name] > 0 else 'negative'}"
            )
    if len(fixed) == len(signs):
        raise InputError(f"{keyword('fix')} leaves no parameter; leave one out")


def read_family(
    function: Callable[..., Any],
    dim: int,
    lengths: Iterable[int],
    fixed: Mapping[str, Fraction] | None = None,
) -> Reading:
    """Raises InputError unless the family can be translated, has parameters, and is within the limits."""
    translators: dict[int, Translator] = {}
    found: set[Any] = set()
    for length in sorted(lengths):
        X = _tokens(length, dim)
        translators[length] = Translator(X).read(_formulas(function, X))
        _require_few(found := found | translators[length].parameters)
    late, lengths_read = _look_further(function, dim, found, translators)
    _require_few(found := found | late.keys())
    if not found:
        raise InputError("the family has no parameters; use sympy symbols for them")
    symbols = sorted(found, key=str)
    names = [str(symbol) for symbol in symbols]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"two different symbols are named {quote(repeated[0])}; declare it one way, by Symbol"
        )
    if len(longest := max(names, key=len)) > MAX_NAME:
        raise InputError(f"the name {quote(longest)} has over {MAX_NAME} characters; shorten it")
    _require_fixable(symbols, fixed := dict(fixed or {}))
    free = [symbol for symbol in symbols if str(symbol) not in fixed]
    formulas = {length: translator.formula(free, fixed) for length, translator in translators.items()}
    return Reading(
        Family(dim, [*map(str, free)], [*map(_sign, free)], formulas, fixed),
        frozenset(value for translator in translators.values() for value in translator.rounded),
        {str(symbol): late[symbol] for symbol in free if symbol in late},
        lengths_read,
        function,
        free,
    )
