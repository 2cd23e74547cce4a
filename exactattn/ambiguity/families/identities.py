"""Proving that two parameter sets give one function, by writing both as polynomials in the same atoms.

An atom is an input, or a function of a polynomial. An exponential is a product of powers of basic ones,
exp(Σ c·m) = Π exp(m)^c over the monomials m, and a reciprocal is taken after common exponentials are
moved out. Every rewriting holds wherever the formula is defined, so equal polynomials prove equal
functions there. Unequal ones prove nothing.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from functools import reduce

import sympy

from exactattn.ambiguity.families.circuits import Circuit
from exactattn.ambiguity.families.design import Point

Monomial = frozenset[tuple[int, Fraction | int]]  # atoms and their non-zero powers; only exp has fractions
Polynomial = dict[Monomial, Fraction]  # with no zero coefficient

_UNIT: Monomial = frozenset()
_MOST_PRODUCTS = 1_000_000  # of two terms; some seconds
_LONGEST_FACTORED = 64  # bits of a number whose root or logarithm is split over its primes


class GaveUp(Exception):
    """A formula is undefined, or too large to multiply out."""


def _constant(x: Fraction | int) -> Polynomial:
    return {_UNIT: Fraction(x)} if x else {}


def _sum(polynomials: Iterable[Polynomial]) -> Polynomial:
    total: Polynomial = defaultdict(Fraction)
    for polynomial in polynomials:
        for monomial, coefficient in polynomial.items():
            total[monomial] += coefficient
    return {monomial: x for monomial, x in total.items() if x}


def _merged(one: Monomial, other: Monomial) -> Monomial:
    powers = dict(one)
    for atom, power in other:
        powers[atom] = powers.get(atom, 0) + power
    return frozenset(item for item in powers.items() if item[1])


def _inverted(monomial: Iterable[tuple[int, Fraction | int]]) -> Monomial:
    return frozenset((atom, -power) for atom, power in monomial)


class Prover:
    """Gives the same atom to the same thing in every formula that it reads."""

    def __init__(self) -> None:
        self._atoms: dict[Hashable, int] = {}
        self._exponentials: set[int] = set()
        self._reciprocals: dict[int, Polynomial] = {}  # what each is the reciprocal of
        self._products = 0

    def _atom(self, *key: Hashable) -> int:
        return self._atoms.setdefault(key, len(self._atoms))

    def _named(self, name: Hashable, argument: Polynomial) -> Polynomial:
        return {frozenset([(self._atom(name, frozenset(argument.items())), 1)]): Fraction(1)}

    def _times(self, p: Polynomial, q: Polynomial) -> Polynomial:
        self._products += len(p) * len(q)
        if self._products > _MOST_PRODUCTS:
            raise GaveUp
        return _sum({_merged(m, n): x * y for n, y in q.items()} for m, x in p.items())

    def _exp(self, p: Polynomial) -> Polynomial:
        powers = {self._atom("exp", monomial): x for monomial, x in p.items()}
        self._exponentials |= powers.keys()
        return {frozenset(powers.items()): Fraction(1)}

    def _leading(self, p: Polynomial) -> Monomial:
        """The largest monomial in an order that multiplying by another does not disturb."""
        atoms = sorted({atom for monomial in p for atom, _ in monomial})
        return max(p, key=lambda monomial: [dict(monomial).get(atom, 0) for atom in atoms])

    def _reciprocal(self, p: Polynomial) -> Polynomial:
        if not p:
            raise GaveUp
        lead = self._leading(p)
        if len(p) == 1:
            return {_inverted(lead): 1 / p[lead]}
        # An exponential is never zero, so it can be moved out.
        outside = {_inverted(item for item in lead if item[0] in self._exponentials): 1 / p[lead]}
        inside = self._times(p, outside)
        atom = self._atom("reciprocal", frozenset(inside.items()))
        self._reciprocals[atom] = inside
        return self._times(outside, {frozenset([(atom, 1)]): Fraction(1)})

    def _whole_power(self, p: Polynomial, power: int) -> Polynomial:
        base = p if power >= 0 else self._reciprocal(p)
        return reduce(self._times, [base] * abs(power), _constant(1))

    def _split(self, p: Polynomial) -> tuple[dict[int, int], Polynomial]:
        """p as a positive number, given by its primes and their powers, times a polynomial."""
        if not p:
            raise GaveUp
        size = abs(p[self._leading(p)])
        if max(size.numerator, size.denominator).bit_length() > _LONGEST_FACTORED:
            return {}, p
        primes = sympy.factorrat(sympy.Rational(size.numerator, size.denominator))
        return {int(k): int(n) for k, n in primes.items()}, self._times(p, _constant(1 / size))

    def _power(self, p: Polynomial, power: Fraction) -> Polynomial:
        if power.denominator == 1:
            return self._whole_power(p, power.numerator)
        primes, rest = self._split(p)
        factors = [] if rest == _constant(1) else [self._named(power, rest)]
        for prime, count in primes.items():
            whole, part = divmod(count * power, 1)
            factors += [
                _constant(Fraction(prime) ** whole),
                *([self._named(part, _constant(prime))] if part else []),
            ]
        return reduce(self._times, factors, _constant(1))

    def _log(self, p: Polynomial) -> Polynomial:
        primes, rest = self._split(p)
        terms = [
            self._times(_constant(n), self._named("log", _constant(prime))) for prime, n in primes.items()
        ]
        return _sum(terms if rest == _constant(1) else [*terms, self._named("log", rest)])

    def _function(self, name: str, p: Polynomial) -> Polynomial:
        return self._exp(p) if name == "exp" else self._log(p) if name == "log" else self._named(name, p)

    def outputs(self, circuit: Circuit, theta: Point, x: Point | None) -> list[Polynomial]:
        """On the input x, or on symbols if there is none."""
        values: list[Polynomial] = []
        for operation, arguments, detail in circuit.nodes:
            operands = [values[k] for k in arguments]
            match operation:
                case "parameter":
                    values.append(_constant(theta[detail]))
                case "input":
                    values.append(self._named(("input", detail), {}) if x is None else _constant(x[detail]))
                case "number" | "rounded":
                    values.append(_constant(detail))
                case "pi":
                    values.append(self._named("pi", {}))
                case "sum":
                    values.append(_sum(operands))
                case "product":
                    values.append(reduce(self._times, operands))
                case "power":
                    values.append(self._power(operands[0], detail))
                case "function":
                    values.append(self._function(detail, operands[0]))
        return [values[k] for k in circuit.outputs]

    def _cleared(self, p: Polynomial, atom: int) -> Polynomial:
        """p times the least power of a denominator that removes this reciprocal."""
        by_power: dict[int, Polynomial] = defaultdict(dict)
        for monomial, x in p.items():
            power = int(dict(monomial).get(atom, 0))
            by_power[power][monomial - {(atom, power)}] = x
        highest, denominator = max(by_power, default=0), self._reciprocals[atom]
        return _sum(self._times(q, self._whole_power(denominator, highest - k)) for k, q in by_power.items())

    def equal(self, left: Sequence[Polynomial], right: Sequence[Polynomial]) -> bool:
        """True is a proof."""
        for p, q in zip(left, right, strict=True):
            difference = _sum([p, self._times(q, _constant(-1))])
            for atom in sorted(self._reciprocals, reverse=True):  # a later one may hold an earlier one
                difference = self._cleared(difference, atom)
            if difference:
                return False
        return True
