"""An elimination as data: lines that are each small at every admissible member, and where they end.

The variables are the parameters, and then the atoms. See docs/family-certificates.md.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

# A character for each factor, in order, whose code is the variable's number. Unlike that of a tuple, the
# hash of text is salted, so that no file can make its monomials collide.
Monomial = str


def monomial(variables: Iterable[int]) -> Monomial:
    return "".join(map(chr, sorted(variables)))


class Polynomial(NamedTuple):
    """Integer coefficients, none of them 0, over one positive denominator. It is in lowest terms."""

    terms: Mapping[Monomial, int]
    bottom: int = 1


class Atom(NamedTuple):
    """A variable that stands for a function of a polynomial in the earlier variables."""

    function: str
    argument: Polynomial


@dataclass(frozen=True)
class Coefficient:
    """The line P − value, where P is this coefficient of ε in a weighted sum of the transcript's outputs."""

    order: int
    value: Fraction
    weights: Sequence[tuple[int, Fraction]]  # each with the number of its answer


@dataclass(frozen=True)
class Combination:
    """A sum of earlier lines, each times a polynomial."""

    terms: Sequence[tuple[int, Polynomial]]


@dataclass(frozen=True)
class Estimate:
    """Any polynomial, bounded from the ranges of its variables alone."""

    polynomial: Polynomial


@dataclass(frozen=True)
class Reciprocal:
    """The line a·p − 1, for an atom a = 1/p."""

    atom: int


@dataclass(frozen=True)
class Logarithm:
    """The line p − value, for an atom exp(p) that an earlier line pins down."""

    atom: int
    line: int
    value: Fraction


Line = Coefficient | Combination | Estimate | Reciprocal | Logarithm


@dataclass(frozen=True)
class Arrival:
    """These lines, one for each parameter, put it near its value in a listed member."""

    member: int
    lines: Sequence[int]


@dataclass(frozen=True)
class Absurdity:
    """A line cannot be small, since it exceeds the square of `root` by more than its bound."""

    line: int
    root: Polynomial


@dataclass(frozen=True)
class Either:
    """A line is nearly a product, so one factor is small. Each case takes its factor as the next line."""

    line: int
    factors: tuple[Polynomial, Polynomial]
    cases: tuple["Trace", "Trace"]


@dataclass(frozen=True)
class Trace:
    """Lines are numbered from 0, and those of a case go on from the lines before it."""

    lines: Sequence[Line]
    end: Arrival | Absurdity | Either


@dataclass(frozen=True)
class Elimination:
    bound: Fraction  # on the size of every parameter
    scale: int  # ε is 2^−scale
    bits: int  # for the ranges of atoms
    atoms: Sequence[Atom]
    trace: Trace
