"""Running ordinary Python on unknown numbers, down every path that it can take."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from exactattn.errors import Undecided
from exactattn.prover.notation import text
from exactattn.prover.solver import Solver
from exactattn.prover.sorts import described, is_numeric
from exactattn.prover.terms import Term, eq, ne, negation, term

Result = TypeVar("Result")
_DEPTH = 64  # comparisons on one path; a loop on an unknown might never end


def as_term(value: Any) -> Term:
    """The formula behind an Unknown, or an ordinary number as a formula."""
    return value.term if isinstance(value, Unknown) else term(value)


class Path:
    """One run. It repeats the decisions of `script`, and notes each later one that could go either way."""

    def __init__(self, solver: Solver, given: Sequence[Term], script: Sequence[bool]) -> None:
        self.solver, self.script = solver, script
        self.conditions = list(given)
        self.decisions: list[bool] = []
        self.untaken: list[list[bool]] = []

    def unknown(self, x: Term) -> Any:
        return Unknown(x, self)

    def _possible(self, condition: Term) -> bool:
        result = self.solver.ask([*self.conditions, condition]).result
        if result == "unknown":
            raise Undecided(f"z3 cannot tell whether {text(condition)} is possible")
        return result == "sat"

    def decide(self, condition: Term) -> bool:
        if len(self.decisions) >= _DEPTH:
            raise Undecided(f"one run makes more than {_DEPTH} comparisons")
        if len(self.decisions) < len(self.script):
            decision = self.script[len(self.decisions)]
        elif (decision := self._possible(condition)) and self._possible(negation(condition)):
            self.untaken.append([*self.decisions, False])
        self.decisions.append(decision)
        self.conditions.append(condition if decision else negation(condition))
        return decision


def _arithmetic(build: Callable[[Term, Term], Term]) -> Callable[["Unknown", Any], "Unknown"]:
    return lambda self, other: Unknown(build(self.term, as_term(other)), self.path)


def _comparison(build: Callable[[Term, Term], Term]) -> Callable[..., bool]:
    return lambda self, other: bool(self.path.decide(build(self.term, as_term(other))))


class Unknown:
    """A real number that is only a formula. Arithmetic builds on the formula, and a comparison forks."""

    def __init__(self, formula: Term, path: Path) -> None:
        if formula.shape or not is_numeric(formula):
            raise TypeError(f"an unknown is a number, not {described(formula)}")
        self.term, self.path = formula, path

    __add__ = __radd__ = _arithmetic(Term.__add__)
    __mul__ = __rmul__ = _arithmetic(Term.__mul__)
    __sub__, __rsub__ = _arithmetic(Term.__sub__), _arithmetic(lambda x, y: y - x)
    __lt__, __le__ = _comparison(Term.__lt__), _comparison(Term.__le__)
    __gt__, __ge__ = _comparison(Term.__gt__), _comparison(Term.__ge__)
    __eq__, __ne__ = _comparison(eq), _comparison(ne)

    def __truediv__(self, other: Any) -> "Unknown":
        if self.path.decide(eq(as_term(other), 0)):
            raise ZeroDivisionError(f"{text(as_term(other))} can be zero")
        return Unknown(self.term / as_term(other), self.path)

    def __rtruediv__(self, other: Any) -> "Unknown":
        return Unknown(as_term(other), self.path) / self

    def __neg__(self) -> "Unknown":
        return Unknown(-self.term, self.path)

    def __abs__(self) -> "Unknown":
        return Unknown(abs(self.term), self.path)

    def __bool__(self) -> bool:
        return self != 0


def explore(
    solver: Solver, given: Sequence[Term], run: Callable[[Path], Result]
) -> Iterator[tuple[list[Term], Result]]:
    """Each path's conditions and result. Together the paths cover all numbers that satisfy the given."""
    if solver.ask(given).result != "sat":
        raise Undecided("z3 finds no numbers that satisfy the hypotheses")
    scripts: list[list[bool]] = [[]]
    while scripts:
        path = Path(solver, given, scripts.pop())
        result = run(path)
        scripts += path.untaken
        yield path.conditions, result
