"""Polynomials in the parameters and the atoms, and how large they can be within the bound."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import ceil, gcd, lcm, prod

from ...eliminations import Atom, Monomial, Polynomial
from ...failures.families import Undefined
from ...failures.members import UnlistedAtom
from ...models import Interval
from ...work import Work, height
from ..balls import Ball
from ..families.reals import Reals, size

ZERO, ONE = Polynomial({}), Polynomial({"": 1})
_MONOTONE = ("reciprocal", "exp", "log")


def constant(x: Fraction | int) -> Polynomial:
    return Polynomial({"": x.numerator}, x.denominator) if x else ZERO


def variable(index: int) -> Polynomial:
    return Polynomial({chr(index): 1})


def _bits(p: Polynomial) -> int:
    return max(map(int.bit_length, p.terms.values()), default=0) + p.bottom.bit_length()


def _degree(p: Polynomial) -> int:
    return max(map(len, p.terms), default=0)


class Ring:
    """Each variable has a range that holds its value, for every member within the bound."""

    def __init__(self, signs: Sequence[int], bound: Fraction, atoms: Iterable[Atom], reals: Reals) -> None:
        self.work: Work = reals.work
        self.reals, self.parameters = reals, len(signs)
        self.atoms: list[Atom] = []
        self._ranges: dict[Monomial, Interval] = {}
        self._sizes: dict[Monomial, int] = {}
        for sign in signs:
            self._declare((-bound * (sign <= 0), bound * (sign >= 0)))
        for atom in atoms:
            self.adjoin(atom)

    def _declare(self, ends: Interval) -> None:
        name = chr(len(self._ranges))
        self._ranges[name], self._sizes[name] = ends, ceil(max(map(abs, ends)))

    def adjoin(self, atom: Atom) -> None:
        """Raises Undefined unless the atom is defined, and bounded, for all members within the bound."""
        reals, (low, high) = self.reals, self.range_of(atom.argument)
        if atom.function == "reciprocal" and low <= 0 <= high:
            raise Undefined("a reciprocal")
        if atom.function in _MONOTONE:
            arguments = [reals.of(low), reals.of(high)]
        else:
            middle = reals.of((low + high) / 2)
            arguments = [Ball(middle.middle, middle.radius + size(reals.of((high - low) / 2)))]
        ends = [end for x in arguments for end in reals.ends(reals.apply(atom.function, x))]
        self._declare((min(ends), max(ends)))
        self.atoms.append(atom)

    def atom_for(self, atom: Atom) -> Polynomial:
        self.work.spend(len(self.atoms) * (2 + len(atom.argument.terms)), _bits(atom.argument), 0)
        if atom not in self.atoms:
            raise UnlistedAtom(atom.function)
        return variable(self.parameters + self.atoms.index(atom))

    def _reduced(self, terms: Mapping[Monomial, int], bottom: int) -> Polynomial:
        common = gcd(bottom, *terms.values())
        return Polynomial({m: x // common for m, x in terms.items() if x}, bottom // common)

    def sum_of_products(self, pairs: Iterable[tuple[Polynomial, Polynomial]]) -> Polynomial:
        """Σ p·q."""
        factors, bottom = [(p, q) for p, q in pairs if p.terms and q.terms], 1
        for p, q in factors:
            self.work.spend(16, bottom.bit_length(), p.bottom.bit_length() + q.bottom.bit_length())
            bottom = lcm(bottom, p.bottom * q.bottom)
        terms: dict[Monomial, int] = {}
        for p, q in factors:
            p, q = (p, q) if len(p.terms) <= len(q.terms) else (q, p)
            products, common = len(p.terms) * len(q.terms), bottom // (p.bottom * q.bottom)
            self.work.spend(16 + products * (4 + (_degree(p) + _degree(q)) // 2))
            self.work.spend(products, _bits(p) + common.bit_length(), _bits(q))
            for m, x in p.terms.items():
                factor = x * common
                for n, y in q.terms.items():
                    product = "".join(sorted(m + n)) if m else n
                    terms[product] = terms.get(product, 0) + factor * y
        self.work.spend(8 + len(terms), bottom.bit_length())
        result = self._reduced(terms, bottom)
        self.work.spend(len(result.terms) * (_bits(result) // 128))  # for memory, since every step is kept
        return result

    def keep(self, p: Polynomial) -> None:
        """Pay for its memory, at a unit for every few bytes."""
        self.work.spend(len(p.terms) * (16 + _bits(p) // 64 + _degree(p) // 8))

    def add(self, p: Polynomial, q: Polynomial) -> Polynomial:
        return self.sum_of_products([(ONE, p), (ONE, q)]) if p.terms and q.terms else p if p.terms else q

    def less(self, p: Polynomial, q: Polynomial, times: Polynomial = ONE) -> Polynomial:
        """p − q·times."""
        return self.sum_of_products(
            [(ONE, p), (Polynomial({m: -x for m, x in q.terms.items()}, q.bottom), times)]
        )

    def size(self, p: Polynomial) -> Fraction:
        """At least |p|."""
        sizes, degree = self._sizes, _degree(p)
        longest = degree * max(sizes.values()).bit_length()
        self.work.spend(16 + len(sizes) // 4 + len(p.terms) * (2 + degree // 2), longest)
        self.work.spend(8 + len(p.terms), _bits(p), longest + p.bottom.bit_length())
        return Fraction(sum(abs(x) * prod(map(sizes.__getitem__, m)) for m, x in p.terms.items()), p.bottom)

    def range_of(self, p: Polynomial) -> Interval:
        """Holds p. It is slower than `size`, and knows signs."""
        low = high = Fraction(0)
        for m, x in p.terms.items():
            ends = [Fraction(x)] * 2
            for name in m:
                self.work.spend(128, max(map(height, [*ends, *self._ranges[name]])))
                corners = [a * b for a in ends for b in self._ranges[name]]
                ends = [min(corners), max(corners)]
            self.work.spend(64, max(map(height, [*ends, low, high])) + p.bottom.bit_length())
            low, high = low + ends[0], high + ends[1]
        return low / p.bottom, high / p.bottom
