"""An elimination. Whatever parses names only earlier lines, and atoms of the right kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lcm
from typing import Any

from ..eliminations import (
    Absurdity,
    Arrival,
    Atom,
    Coefficient,
    Combination,
    Either,
    Elimination,
    Estimate,
    Line,
    Logarithm,
    Polynomial,
    Reciprocal,
    Trace,
    monomial,
)
from ..errors import Unreadable
from ..formulas import FUNCTIONS
from ..work import Work, height
from .formulas import LEAST_BITS, MAX_BITS
from .numbers import integer, number, positive
from .text import fields, items

MAX_ORDER, MAX_SCALE, MAX_ATOMS, MAX_LINES, MAX_DEPTH, MAX_BOUND = 15, 2**14, 256, 100_000, 32, 2**32


def _list(value: Any, place: str, most: int) -> list[Any]:
    """It may be empty."""
    return [] if value == [] else items(value, place, most=most)


def _polynomial(value: Any, place: str, variables: int, work: Work) -> Polynomial:
    """From {"0 0 2": "3/4", "": "1"} for ¾·x₀²·x₂ + 1."""
    if not isinstance(value, dict):
        raise Unreadable(f"{place}: expected a polynomial, as an object from monomials to numbers")
    terms = {
        monomial(integer(k, place, 0, variables - 1) for k in key.split()): number(x, place, work)
        for key, x in value.items()
    }
    if len(terms) < len(value):
        raise Unreadable(f"{place}: a monomial appears twice")
    bottom = 1
    for x in terms.values():
        work.spend(4, bottom.bit_length(), height(x))
        bottom = lcm(bottom, x.denominator)
    work.spend(len(terms), bottom.bit_length())
    return Polynomial({m: x.numerator * (bottom // x.denominator) for m, x in terms.items() if x}, bottom)


@dataclass(frozen=True)
class _Reader:
    """`known` is always the number of lines so far."""

    parameters: int
    members: int
    answers: int
    atoms: Sequence[Atom]
    work: Work

    def _polynomial(self, value: Any, place: str) -> Polynomial:
        return _polynomial(value, place, self.parameters + len(self.atoms), self.work)

    def _atom(self, value: Any, place: str, function: str) -> int:
        index = integer(value, place, 0, MAX_ATOMS)
        if index >= len(self.atoms) or self.atoms[index].function != function:
            raise Unreadable(f"{place}: expected the number of an atom of {function}")
        return index

    def _line(self, value: Any, place: str, known: int) -> Line:
        match value:
            case ["coefficient", order, x, weights]:
                pairs = (items(pair, place, 2) for pair in items(weights, place))
                used = [
                    (integer(k, place, 0, self.answers - 1), number(w, place, self.work)) for k, w in pairs
                ]
                return Coefficient(integer(order, place, 0, MAX_ORDER), number(x, place, self.work), used)
            case ["sum", terms]:
                pairs = (items(pair, place, 2) for pair in items(terms, place, most=MAX_LINES))
                return Combination(
                    [(integer(k, place, 0, known - 1), self._polynomial(p, place)) for k, p in pairs]
                )
            case ["estimate", polynomial]:
                return Estimate(self._polynomial(polynomial, place))
            case ["reciprocal", atom]:
                return Reciprocal(self._atom(atom, place, "reciprocal"))
            case ["logarithm", atom, line, x]:
                earlier = integer(line, place, 0, known - 1)
                return Logarithm(self._atom(atom, place, "exp"), earlier, number(x, place, self.work))
        raise Unreadable(
            f"{place}: expected coefficient, sum, estimate, reciprocal or logarithm, and its parts"
        )

    def _end(self, value: Any, known: int, depth: int) -> Arrival | Absurdity | Either:
        place = f"elimination, the end after {known} lines"
        match value:
            case ["member", member, lines]:
                named = [integer(k, place, 0, known - 1) for k in items(lines, place, self.parameters)]
                return Arrival(integer(member, place, 0, self.members - 1), named)
            case ["absurd", line, root]:
                return Absurdity(integer(line, place, 0, known - 1), self._polynomial(root, place))
            case ["either", line, p, q, first, second] if depth < MAX_DEPTH:
                return Either(
                    integer(line, place, 0, known - 1),
                    (self._polynomial(p, place), self._polynomial(q, place)),
                    (self.trace(first, known + 1, depth + 1), self.trace(second, known + 1, depth + 1)),
                )
        raise Unreadable(f"{place}: expected member, absurd or either, with at most {MAX_DEPTH} nested cases")

    def trace(self, value: Any, known: int, depth: int) -> Trace:
        value = fields(value, "elimination.trace", {"lines", "end"})
        listed = _list(value["lines"], "elimination.trace.lines", MAX_LINES)
        lines = [self._line(x, f"elimination, line {k}", k) for k, x in enumerate(listed, known)]
        return Trace(lines, self._end(value["end"], known + len(lines), depth))


def read_elimination(value: Any, parameters: int, members: int, answers: int, work: Work) -> Elimination:
    value = fields(value, "elimination", {"bound", "scale", "bits", "atoms", "trace"})
    if (bound := positive(value["bound"], "elimination.bound", work)) > MAX_BOUND:
        raise Unreadable("elimination.bound: is past the limit of 2^32")
    atoms = []
    for index, atom in enumerate(_list(value["atoms"], "elimination.atoms", MAX_ATOMS)):
        function, argument = items(atom, place := f"elimination.atoms[{index}]", 2)
        if function not in FUNCTIONS:
            raise Unreadable(f"{place}: expected one of {', '.join(FUNCTIONS)}, and then a polynomial")
        atoms.append(Atom(function, _polynomial(argument, place, parameters + index, work)))
    return Elimination(
        bound,
        integer(value["scale"], "elimination.scale", 0, MAX_SCALE),
        integer(value["bits"], "elimination.bits", LEAST_BITS, MAX_BITS),
        atoms,
        _Reader(parameters, members, answers, atoms, work).trace(value["trace"], 0, 0),
    )
