"""Steps and examples: the things in a lesson that are checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from exactattn.prover.names import require_clear_names
from exactattn.prover.terms import (
    USE_EQ,
    Like,
    Numbers,
    Term,
    both,
    implies,
    require_fit,
    substituted,
    term,
)
from exactattn.prover.values import Values


class Method(Enum):
    """How a step is established, from the weakest to the strongest."""

    CITED = "cited"
    COQ = "Coq name"  # the theorem is only looked up, and `make coq` checks its proof
    NUMERIC = "numeric example"
    SYMPY = "sympy identity"
    Z3 = "z3"


def require_statements(*claims: Term) -> None:
    """Refuse what is not a statement, and statements whose names would mislead."""
    if any(isinstance(claim, bool) for claim in claims):
        raise TypeError(f"a claim or a hypothesis must be a statement. {USE_EQ}")
    if not all(isinstance(claim, Term) and claim.sort == "statement" for claim in claims):
        raise TypeError("a claim or a hypothesis must be a statement, such as eq(x, y) or x < y")
    require_clear_names(claims)


@dataclass(frozen=True, eq=False)
class Step:
    """For all values of the symbols, if everything `given` holds then so does the claim.

    `numbers` are values at which the given holds, where a short search would not find any.
    """

    method: Method
    text: str
    claim: Term
    given: Sequence[Term] = ()
    using: Sequence["Step | Instance"] = ()
    numbers: Numbers = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "given", tuple(self.given))
        if isinstance(self.text, Term):
            raise TypeError('a step starts with its reason in words, as in identity("why", eq(x, y))')
        object.__setattr__(self, "using", tuple(self.using))
        require_statements(self.claim, *self.given)
        if not all(isinstance(used, Step | Instance) for used in self.using):
            raise TypeError("a step can use only identities, deductions, cited steps and their instances")
        Values(self.numbers)  # refuses numbers that do not suit their symbols

    def at(self, changes: Mapping[Term, Like]) -> "Instance":
        """This step with terms in place of its symbols, for a later step to use."""
        return Instance(self, {symbol: term(value) for symbol, value in changes.items()})

    @property
    def statement(self) -> Term:
        return implies(both(*self.given), self.claim) if self.given else self.claim

    @property
    def instances(self) -> list["Instance"]:
        return [used.at({}) if isinstance(used, Step) else used for used in self.using]


@dataclass(frozen=True, eq=False)
class Instance:
    """A step with terms in place of its symbols."""

    step: Step
    changes: Mapping[Term, Term]

    def __post_init__(self) -> None:
        if not isinstance(self.step, Step):
            raise TypeError("only an identity, a deduction or a cited step has instances")
        for symbol, new in self.changes.items():
            require_fit(symbol, new)

    @property
    def statement(self) -> Term:
        return substituted(self.step.statement, self.changes)


@dataclass(frozen=True, eq=False)
class Example:
    """At these numbers the given holds, and the claim is true, or for a counterexample false."""

    text: str
    claim: Term
    numbers: Numbers
    showing: Sequence[Term] = ()
    given: Sequence[Term] = ()
    true: bool = True
    method = Method.NUMERIC

    def __post_init__(self) -> None:
        object.__setattr__(self, "given", tuple(self.given))
        require_statements(self.claim, *self.given)
        Values(self.numbers)  # refuses numbers that do not suit their symbols


@dataclass(frozen=True, eq=False)
class Coq:
    """A theorem of proofs/coq/Theorems.v."""

    text: str
    theorem: str
    method = Method.COQ


@dataclass(frozen=True)
class Citation:
    """A theorem from elsewhere, in words. It is no step, so neither a step nor a conclusion can use it."""

    statement: str
    source: str


Checkable = Step | Example | Coq


def identity(text: str, claim: Term, *given: Term, numbers: Numbers | None = None) -> Step:
    """An equation for sympy. z3 must show from the given that both sides are defined."""
    return Step(Method.SYMPY, text, claim, given, (), numbers or {})


def deduction(
    text: str,
    claim: Term,
    *given: Term,
    using: Sequence[Step | Instance] = (),
    numbers: Numbers | None = None,
) -> Step:
    """A claim that z3 must derive from the given and from the steps it is `using`, and show defined."""
    return Step(Method.Z3, text, claim, given, using, numbers or {})


def cited(text: str, claim: Term, *given: Term) -> Step:
    """A claim taken on trust. Later steps can use it, and the lesson stays undecided."""
    return Step(Method.CITED, text, claim, given)


def counterexample(
    text: str, claim: Term, *given: Term, numbers: Numbers, showing: Sequence[Term]
) -> Example:
    return Example(text, claim, numbers, showing, given, true=False)


def beneath(step: Checkable) -> Iterator[Checkable]:
    """The steps that this one rests on, and then itself."""
    for instance in step.instances if isinstance(step, Step) else ():
        yield from beneath(instance.step)
    yield step
