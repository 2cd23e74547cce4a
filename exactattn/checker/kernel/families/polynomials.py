"""A formula as a polynomial in atoms. See "Identities" in docs/family-certificates.md.

An atom is an unknown, or a function of a polynomial. Every rewriting holds wherever the formula is defined,
so a difference that vanishes proves two functions equal there. One that does not vanish proves nothing.
"""

from collections import defaultdict
from collections.abc import Hashable
from fractions import Fraction
from functools import cached_property

from ...failures.families import Undefined
from ...work import Work, height

Atom = str  # they sort in the order in which they were made
Monomial = frozenset[tuple[Atom, Fraction | int]]  # atoms and their non-zero powers; only exp has fractions
Polynomial = dict[Monomial, Fraction]  # with no zero coefficient

UNIT: Monomial = frozenset()
ONE: Polynomial = {UNIT: Fraction(1)}
_SMALL = 2**30
_TRIED_DIVISORS = 1_000  # in splitting a logarithm; what is left need not be prime


class _Salted(Fraction):
    """A number in a key. Python's own hash is the number modulo a known prime, so a file could make
    thousands of keys collide. That of text is salted, which is also why atoms are named by text."""

    @cached_property
    def _hash(self) -> int:
        return hash(f"{self.numerator:x}/{self.denominator:x}")

    def __hash__(self) -> int:  # type: ignore[override]
        return self._hash


def _keyed(x: Fraction | int) -> Fraction | int:
    return int(x) if x.denominator == 1 and abs(x.numerator) < _SMALL else _Salted(x)


def _inverted(monomial: Monomial) -> Monomial:
    return frozenset((atom, _keyed(-power)) for atom, power in monomial)


class Polynomials:
    """An arithmetic that gives the same atom to the same thing in every formula that it reads."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._atoms: dict[Hashable, Atom] = {}
        # What each atom of these kinds is the function of.
        self._exponentials: dict[Atom, Monomial] = {}
        self._logarithms: dict[Monomial, Polynomial] = {}
        self._reciprocals: dict[Atom, Polynomial] = {}

    def unknowns(self, name: str, count: int) -> list[Polynomial]:
        return [self._named((name, index), {}) for index in range(count)]

    def number(self, x: Fraction) -> Polynomial:
        return {UNIT: x} if x else {}

    def add(self, p: Polynomial, q: Polynomial) -> Polynomial:
        p, q = (p, q) if len(p) >= len(q) else (q, p)
        self._work.spend(8 + len(p))
        total = dict(p)
        for monomial, x in q.items():
            self._include(total, monomial, x)
        return total

    def multiply(self, p: Polynomial, q: Polynomial) -> Polynomial:
        self._work.spend(8 + len(p) * sum(map(len, q)) + len(q) * sum(map(len, p)) + 32 * len(p) * len(q))
        heights = [max(map(height, factor.values()), default=0) for factor in (p, q)]
        self._work.spend(4 * len(p) * len(q), *heights)
        total: Polynomial = {}
        for m, x in p.items():
            for n, y in q.items():
                self._include(total, self._merged(m, n), x * y)
        return total

    def apply(self, function: str, p: Polynomial) -> Polynomial:
        self._read(p)
        match function:
            case "reciprocal":
                return self._reciprocal(p)
            case "exp":
                return self._exp(p)
            case "log":
                return self._log(p)
            case "abs":
                return self._abs(p)
            case _:
                return self._named(function, p)

    def vanishes(self, p: Polynomial) -> bool:
        """True is a proof. A later reciprocal may hold an earlier one, so the later goes first."""
        for atom in sorted(self._reciprocals, reverse=True):
            p = self._cleared(p, atom)
        return not p

    def less(self, p: Polynomial, q: Polynomial) -> Polynomial:
        self._read(p)
        return {} if p == q else self.add(p, self.multiply(q, self.number(Fraction(-1))))

    def _include(self, total: Polynomial, monomial: Monomial, x: Fraction) -> None:
        if monomial in total:
            self._work.spend(16, height(x), height(total[monomial]))
            x += total.pop(monomial)
        if x:
            total[monomial] = x

    def _merged(self, one: Monomial, other: Monomial) -> Monomial:
        if not (one and other):
            return one or other
        powers = dict(one)
        for atom, power in other:
            if atom in powers:
                self._work.spend(32, height(power), height(powers[atom]))
                power = _keyed(power + powers[atom])
            powers[atom] = power
        return frozenset(item for item in powers.items() if item[1])

    def _atom(self, *key: Hashable) -> Atom:
        return self._atoms.setdefault(key, f"{len(self._atoms):010}")

    def _atom_of(self, name: Hashable, argument: Polynomial) -> Atom:
        return self._atom(name, frozenset((monomial, _keyed(x)) for monomial, x in argument.items()))

    def _read(self, p: Polynomial) -> None:
        """Pay for looking at all of it."""
        numbers = [*p.values(), *(power for monomial in p for _, power in monomial)]
        bits = sum(map(height, numbers))
        self._work.spend(8 + 16 * len(numbers) + bits // 256)

    def _named(self, name: Hashable, argument: Polynomial) -> Polynomial:
        return {frozenset([(self._atom_of(name, argument), 1)]): Fraction(1)}

    def _power(self, p: Polynomial, power: int) -> Polynomial:
        self._work.spend(64 * abs(power))
        base, result = p if power >= 0 else self._reciprocal(p), ONE
        for _ in range(abs(power)):
            result = self.multiply(result, base)
        return result

    def _split(self, p: Polynomial, function: str) -> tuple[Fraction, Monomial, Polynomial]:
        """p as c·E·rest, with E a product of exponentials. Multiples of p by such factors share one rest."""
        if not p:
            raise Undefined(function)
        atoms = sorted({atom for monomial in p for atom, _ in monomial})
        self._work.spend(len(p) * len(atoms), max((height(x) for m in p for _, x in m), default=0))
        # The largest in an order that multiplying by a monomial does not disturb.
        rows = {monomial: dict(monomial) for monomial in p}
        lead = max(p, key=lambda monomial: [rows[monomial].get(atom, 0) for atom in atoms])
        outside = frozenset(item for item in lead if item[0] in self._exponentials)
        return p[lead], outside, self.multiply(p, {_inverted(outside): 1 / p[lead]})

    def _reciprocal(self, p: Polynomial) -> Polynomial:
        if len(p) == 1:
            return {_inverted(monomial): 1 / x for monomial, x in p.items()}
        c, outside, rest = self._split(p, "a reciprocal")
        atom = self._atom_of("reciprocal", rest)
        self._reciprocals[atom] = rest
        return {_inverted(outside) | {(atom, 1)}: 1 / c}

    def _exp(self, p: Polynomial) -> Polynomial:
        """exp(Σ c·m) is Π exp(m)^c over the monomials m, and exp(n·log q) is qⁿ for a whole n."""
        result, powers = ONE, {}
        for monomial, c in p.items():
            if monomial in self._logarithms:
                whole, c = divmod(c, 1)
                result = self.multiply(result, self._power(self._logarithms[monomial], whole))
            if c:
                self._exponentials[atom := self._atom("exp", monomial)] = monomial
                powers[atom] = _keyed(c)
        return self.multiply(result, {frozenset(powers.items()): Fraction(1)})

    def _log_atom(self, p: Polynomial, times: int) -> Polynomial:
        if p == ONE:
            return {}
        [monomial] = self._named("log", p)
        self._logarithms[monomial] = p
        return {monomial: Fraction(times)}

    def _log_of_integer(self, n: int, times: int) -> Polynomial:
        total: Polynomial = {}
        for divisor in range(2, min(n, _TRIED_DIVISORS)):
            self._work.spend(1, n.bit_length(), 0)
            while n % divisor == 0:
                self._work.spend(64, n.bit_length(), 0)
                n, total = (
                    n // divisor,
                    self.add(total, self._log_atom(self.number(Fraction(divisor)), times)),
                )
        return self.add(total, self._log_atom(self.number(Fraction(n)), times))

    def _log(self, p: Polynomial) -> Polynomial:
        """log |c| + log E + log ±rest."""
        c, outside, rest = self._split(p, "log")
        total = self.add(self._log_of_integer(abs(c.numerator), 1), self._log_of_integer(c.denominator, -1))
        total = self.add(total, {self._exponentials[atom]: Fraction(power) for atom, power in outside})
        return self.add(total, self._log_atom(self.multiply(rest, self.number(c / abs(c))), 1))

    def _abs(self, p: Polynomial) -> Polynomial:
        """|c|·E·|rest|."""
        if not p:
            return p
        c, outside, rest = self._split(p, "abs")
        return self.multiply({outside: abs(c)}, ONE if rest == ONE else self._named("abs", rest))

    def _cleared(self, p: Polynomial, atom: Atom) -> Polynomial:
        """p times the least power of a denominator that removes this reciprocal."""
        self._work.spend(8 + 8 * len(p) + sum(map(len, p)))
        by_power: dict[int, Polynomial] = defaultdict(dict)
        for monomial, x in p.items():
            power = int(dict(monomial).get(atom, 0))
            by_power[power][monomial - {(atom, power)}] = x
        if len(by_power) <= 1:  # a common factor, which is not 0
            return next(iter(by_power.values()), {})
        total: Polynomial = {}
        for power, part in by_power.items():
            total = self.add(
                total, self.multiply(part, self._power(self._reciprocals[atom], max(by_power) - power))
            )
        return total
