"""An exercise: a goal with a blank, its solution, and the slips that are to be expected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from exactattn.prover.algebra import is_identity
from exactattn.prover.steps import Instance, Method, Step, require_statements
from exactattn.prover.terms import (
    Function,
    Like,
    Numbers,
    Term,
    substituted,
    symbols_of,
    term,
)


def blank(like: Term | None = None) -> Term:
    """The gap in a goal, written "?". It stands for a number, or for something of the shape of `like`."""
    return Term("symbol", shape=() if like is None else like.shape, data="?")


@dataclass(frozen=True, eq=False)
class Slip:
    """A wrong answer that is to be expected, and what to tell whoever gives it."""

    answer: Like
    hint: str


@dataclass(frozen=True, eq=False)
class Exercise:
    """A statement with a blank, to be filled so that it follows from `given` and the steps in `using`.

    An answer is written with the symbols and functions in `names`, each under its name in Python. It must
    equal `answer`, unless `unique` is false. `answer`, `explanation`, `using` and `slips` give the
    solution away; the other fields are for the student.
    """

    text: str
    goal: Term
    names: Mapping[str, Term | Function]
    answer: Like
    explanation: str
    slips: Sequence[Slip] = ()
    given: Sequence[Term] = ()
    using: Sequence[Step | Instance] = ()
    numbers: Numbers = field(default_factory=dict)
    unique: bool = True

    def __post_init__(self) -> None:
        require_statements(self.goal, *self.given)
        if not isinstance(self.names, Mapping) or not all(str(name).isidentifier() for name in self.names):
            raise TypeError('`names` gives each symbol its name in Python, as in {"a": a, "W": W}')
        if not all(isinstance(slip, Slip) for slip in self.slips):
            raise TypeError("`slips` can hold only what Slip(answer, hint) makes")
        if sum(symbol.data == "?" for symbol in symbols_of(self.goal)) != 1:
            raise TypeError("the goal of an exercise needs a gap to fill; write blank() in its place")
        for answer in [self.answer, *(slip.answer for slip in self.slips)]:
            self.filled(answer)  # refuses an answer of the wrong shape

    @property
    def blank(self) -> Term:
        return next(symbol for symbol in symbols_of(self.goal) if symbol.data == "?")

    def filled(self, answer: Like) -> Term:
        """The goal with this in its blank."""
        return substituted(self.goal, {self.blank: term(answer)})

    @cached_property
    def solution(self) -> Step:
        """An identity if it is algebra alone, and otherwise a deduction."""
        claim = self.filled(self.answer)
        method = Method.SYMPY if not self.using and is_identity(claim) else Method.Z3
        return Step(method, self.explanation, claim, self.given, self.using, self.numbers)
