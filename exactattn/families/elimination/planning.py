"""From cases to the checker's trace: the lines that are used, and the answers that they need."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from exactattn.checker import eliminations as lines
from exactattn.checker.certificates import MemberCertificate, Observation
from exactattn.checker.eliminations import Elimination, Trace
from exactattn.checker.formulas import Family
from exactattn.checker.kernel.arithmetic import log2_above
from exactattn.checker.kernel.members.ring import Ring
from exactattn.checker.models import Rows
from exactattn.checker.parsing.formulas import MAX_BITS
from exactattn.families.design import Point
from exactattn.families.elimination.cases import Absurd, Case, Solved, Split, solutions
from exactattn.families.elimination.effort import OutOfReach
from exactattn.families.elimination.equations import Equations
from exactattn.families.elimination.facts import Exponent, Fact, Reading, Sum, to_checker
from exactattn.numbers.balls import Ball, interval_of, shorten
from exactattn.numbers.scalars import log2, to_fmpq, to_fraction

_SPARE_BITS = 16  # Coq bounds the same lines in another way, and rounds differently
_ATOM_BITS = 64


class Probe(NamedTuple):
    """One output on the tokens ε·Z."""

    Z: tuple[int, ...]
    output: int


@dataclass(frozen=True)
class Plan:
    """All of a certificate but its answers."""

    family: Family
    members: Rows
    radius: Fraction
    elimination: Elimination
    orders: dict[Probe, int]  # the highest that each answer is read for, in the order of the transcript
    bits_needed: int  # of the values of the coefficients

    def answered(self, ask: Callable[[Point, int], Sequence[Ball]]) -> MemberCertificate:
        """`ask(x, bits)` gives a ball around each output. It is called once for each input."""
        scale, highest = self.elimination.scale, defaultdict[tuple[int, ...], int](int)
        for probe, order in self.orders.items():
            highest[probe.Z] = max(highest[probe.Z], order)
        inputs = {Z: tuple(Fraction(z, 1 << scale) for z in Z) for Z in highest}
        bits = {Z: (order + 1) * scale for Z, order in highest.items()}
        answers = {Z: ask(x, bits[Z]) for Z, x in inputs.items()}
        transcript = tuple(
            Observation(inputs[Z], output, interval_of(answers[Z][output], bits[Z]))
            for Z, output in self.orders
        )
        return MemberCertificate(self.family, self.members, transcript, self.elimination, self.radius, None)


def _weights(reading: Reading) -> list[fmpq]:
    """For the answers at ε·Z, 2ε·Z, …, so that the lower orders cancel."""
    orders = [*reading.lower, reading.order]
    powers = fmpq_mat([[t**k for t in range(1, len(orders) + 1)] for k in orders])
    return list(powers.solve(fmpq_mat([[int(k == reading.order)] for k in orders])).entries())


def _cases_in(case: Case) -> Iterator[Case]:
    yield case
    for each in case.cases if isinstance(case, Split) else ():
        yield from _cases_in(each)


def _bits_needed(top: Case, ring: Ring, radius: Fraction) -> dict[Fact, int]:
    """For each fact that is used, how small the checker must find it. This runs its bounds backwards."""
    needed: dict[Fact, int] = {}
    splits = {
        factor: case.fact for case in _cases_in(top) if isinstance(case, Split) for factor in case.factors
    }

    def need(fact: Fact, bits: int) -> None:
        needed[fact] = max(bits, needed.get(fact, 0))

    for case in _cases_in(top):
        if isinstance(case, Solved):
            for fact in case.facts:
                need(fact, log2_above(1 / radius) + _SPARE_BITS)
        else:
            need(case.fact, _SPARE_BITS - log2(case.margin) if isinstance(case, Absurd) else 0)
    done: dict[Fact, int] = {}
    while needed:
        fact = max(needed, key=lambda fact: fact.serial)
        bits = done[fact] = needed.pop(fact)
        if fact in splits:
            need(splits[fact], 2 * bits + 2)
        elif isinstance(fact.reason, Exponent):
            need(fact.reason.fact, bits + max(0, -log2(fact.reason.power)) + 4)
        elif isinstance(fact.reason, Sum):
            for premise, p in fact.reason.terms:
                need(premise, bits + log2_above(len(fact.reason.terms) * ring.size(to_checker(p))))
    return done


class _Writer:
    def __init__(self, members: Sequence[tuple[fmpq, ...]]) -> None:
        self._members = members
        self.orders: dict[Probe, int] = {}

    def _coefficient(self, reading: Reading) -> lines.Coefficient:
        weights = []
        for t, weight in enumerate(_weights(reading), 1):
            probe = Probe(tuple(t * z for z in reading.Z), reading.output)
            self.orders[probe] = max(reading.order, self.orders.get(probe, 0))
            weights.append((list(self.orders).index(probe), to_fraction(weight)))
        return lines.Coefficient(reading.order, to_fraction(reading.value), weights)

    def _line(self, fact: Fact, numbers: dict[Fact, int]) -> lines.Line:
        match fact.reason:
            case Reading():
                return self._coefficient(fact.reason)
            case Sum(terms):
                return lines.Combination([(numbers[premise], to_checker(p)) for premise, p in terms])
            case Exponent(atom, premise, _, value):
                return lines.Logarithm(atom, numbers[premise], to_fraction(value))
            case line:
                assert line is not None  # what a case assumes has its number already
                return line

    def trace(self, case: Case, numbers: dict[Fact, int], depth: int) -> Trace:
        """A fact stands in the case in which it was found, so that the cases below share it."""
        waiting = [fact for x in _cases_in(case) for fact in (x.facts if isinstance(x, Solved) else [x.fact])]
        found: set[Fact] = set()
        while waiting:
            if (fact := waiting.pop()) not in found and fact not in numbers:
                found.add(fact)
                waiting += fact.premises
        written = []
        for fact in sorted((fact for fact in found if fact.depth <= depth), key=lambda fact: fact.serial):
            written.append(self._line(fact, numbers))
            numbers[fact] = len(numbers)
        if isinstance(case, Solved):
            end = lines.Arrival(self._members.index(tuple(case.values)), [numbers[x] for x in case.facts])
            return Trace(written, end)
        if isinstance(case, Absurd):
            return Trace(written, lines.Absurdity(numbers[case.fact], to_checker(case.root)))
        (p, first), (q, second) = (
            (to_checker(factor.polynomial), self.trace(each, numbers | {factor: len(numbers)}, depth + 1))
            for factor, each in zip(case.factors, case.cases, strict=True)
        )
        return Trace(written, lines.Either(numbers[case.fact], (p, q), (first, second)))


def _listed(x: fmpq, radius: Fraction) -> Fraction:
    """A long fraction is an approximation, and is cut to the digits that the radius supports."""
    return to_fraction(x if int(x.q) * radius <= 1 else shorten(Ball(x, to_fmpq(radius) / 16)))


def _scale_for(reading: Reading, bits: int) -> int:
    """The remainder grows with the multiple of Z, and must be as small as the line."""
    growth = sum(abs(w) * t ** (reading.order + 1) for t, w in enumerate(_weights(reading), 1))
    return bits + log2(fmpq(reading.rest + 1) * growth) + _SPARE_BITS


def plan_for(
    case: Case, equations: Equations, point: Sequence[fmpq], bound: Fraction, radius: Fraction
) -> Plan:
    ring, own = equations.ring, tuple(point[: equations.ring.parameters])
    members = [own, *sorted(x for x in solutions(case) if x != own)]
    needed, writer = _bits_needed(case, ring, radius), _Writer(members)
    trace = writer.trace(case, {}, 0)
    scale = max(_scale_for(x.reason, bits) for x, bits in needed.items() if isinstance(x.reason, Reading))
    if (bits := scale + _ATOM_BITS) > MAX_BITS:
        raise OutOfReach("the elimination loses too many bits")
    elimination = Elimination(bound, scale, bits, ring.atoms, trace)
    listed = tuple(tuple(_listed(x, radius) for x in member) for member in members)
    # An error in the member moves a coefficient by about its size times that error.
    sizes = (
        bits + log2_above(ring.size(to_checker(x.polynomial))) for x, bits in needed.items() if not x.premises
    )
    return Plan(equations.family, listed, radius, elimination, writer.orders, max(sizes))
