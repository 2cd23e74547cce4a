"""From a basis to its real solutions within the bound, case by case."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from flint import arb, fmpq, fmpq_mat, fmpq_mpoly, fmpq_poly

from exactattn.checker.kernel.members.ring import variable
from exactattn.checker.parsing.eliminations import MAX_DEPTH
from exactattn.families.elimination.basis import Basis
from exactattn.families.elimination.effort import OutOfReach
from exactattn.families.elimination.equations import Equations, approximation
from exactattn.families.elimination.facts import Exponent, Fact
from exactattn.numbers.balls import arb_precision
from exactattn.numbers.scalars import to_fmpq

_MOST_ROOTS = 32  # of one variable


class Solved(NamedTuple):
    """Each fact is a parameter less its value."""

    values: Sequence[fmpq]
    facts: Sequence[Fact]


class Absurd(NamedTuple):
    """The fact exceeds the square of the root by at least the margin."""

    fact: Fact
    root: fmpq_mpoly
    margin: fmpq


class Split(NamedTuple):
    fact: Fact
    factors: tuple[Fact, Fact]
    cases: tuple["Case", "Case"]


Case = Solved | Absurd | Split


class Unsolved(Exception):
    """These equations leave infinitely many solutions, or some that are not told apart. More may help."""


def solutions(case: Case) -> list[tuple[fmpq, ...]]:
    if isinstance(case, Split):
        return list(dict.fromkeys(x for each in case.cases for x in solutions(each)))
    return [tuple(case.values)] if isinstance(case, Solved) else []


def _in_powers(remainder: fmpq_mpoly, powers: Sequence[fmpq_mpoly]) -> fmpq_poly | None:
    """The weights with which the remainders of 1, t, t², … sum to this one. Those are independent."""
    columns = [p.to_dict() for p in (*powers, remainder)]
    rows = [[column.get(m, 0) for column in columns] for m in {m for column in columns for m in column}]
    echelon, rank = fmpq_mat(rows).rref()
    return fmpq_poly([echelon[k, len(powers)] for k in range(rank)]) if rank == len(powers) else None


def _at(p: fmpq_poly, t: fmpq_mpoly) -> fmpq_mpoly:
    return sum((x * t**k for k, x in enumerate(p.coeffs())), 0 * t)


class _Minimal(NamedTuple):
    """The least polynomial in a variable that the basis makes vanish."""

    t: fmpq_mpoly
    polynomial: fmpq_poly
    powers: Sequence[fmpq_mpoly]  # the remainders of the lower ones


def _minimal(basis: Basis, t: fmpq_mpoly) -> _Minimal | None:
    powers = [basis.context.constant(1)]
    while len(powers) <= _MOST_ROOTS and len(powers[-1]) <= _MOST_ROOTS:
        power = basis.reduce(powers[-1] * t)[0]
        if (lower := _in_powers(power, powers)) is not None:
            return _Minimal(t, fmpq_poly([0] * len(powers) + [1]) - lower, powers)
        powers.append(power)
    return None


def _split(
    basis: Basis, fact: Fact, t: fmpq_mpoly, factors: Sequence[fmpq_poly], then: Callable[[Basis, Fact], Case]
) -> Case:
    """Halve the factors until one is left, since each split halves the bits that are known."""
    if len(factors) == 1:
        return then(basis, fact)
    if basis.depth >= MAX_DEPTH:
        raise OutOfReach("the elimination has too many cases")
    halves = factors[: len(factors) // 2], factors[len(factors) // 2 :]
    one, other = (
        Fact(_at(math.prod(half, start=fmpq_poly([1])), t), None, basis.depth + 1) for half in halves
    )
    first = _split(basis.copy(deeper=True), one, t, halves[0], then)
    return Split(fact, (one, other), (first, _split(basis.copy(deeper=True), other, t, halves[1], then)))


@dataclass
class Solver:
    equations: Equations
    point: Sequence[fmpq]  # the member and its atoms
    bits: int  # of an irrational root or logarithm
    has_rounded: bool = False

    def _rounded(self, x: arb) -> fmpq:
        self.has_rounded = True
        return approximation(x, self.bits)

    def _out_of_range(self, basis: Basis, values: Sequence[fmpq | None]) -> Absurd | None:
        for k, (x, value) in enumerate(zip(basis.context.gens(), values, strict=True)):
            low, high = map(to_fmpq, self.equations.ring.range_of(variable(k)))
            if value is not None and value != self.point[k] and not low <= value <= high:
                line, margin = (x - value, low - value) if value < low else (value - x, value - high)
                return Absurd(basis.derive(line), 0 * x, margin)
        return None

    def _logarithm(self, basis: Basis, values: Sequence[fmpq | None]) -> Fact | None:
        """For an exponential whose value is known, and whose argument's is not."""
        ring = self.equations.ring
        for k, (atom, argument) in enumerate(zip(ring.atoms, self.equations.arguments, strict=True)):
            power, x = values[ring.parameters + k], basis.context.gen(ring.parameters + k)
            if (
                atom.function == "exp"
                and power is not None
                and power > 0
                and basis.value_of(argument) is None
            ):
                with arb_precision(4 * self.bits):
                    is_own = power == self.point[ring.parameters + k]
                    value = argument(*self.point) if is_own else self._rounded(arb(power).log())
                fact = Fact(argument - value, Exponent(k, basis.derive(x - power), power, value), basis.depth)
                if not basis.reduce(fact.polynomial)[0].is_zero():
                    return fact
        return None

    def _assuming(self, basis: Basis, fact: Fact) -> Case:
        basis.add(fact)
        return self.solve(basis)

    def _at_a_root(self, minimal: _Minimal, whole: Basis, basis: Basis, fact: Fact) -> Case:
        """A rounded root contradicts the rest of the basis. So only what it says in terms of t is kept."""
        t, p = minimal.t, fact.polynomial
        if p.total_degree() == 2:
            root = p.derivative(t.degrees().index(1)) / 2
            return Absurd(fact, root, (p - root * root).coefficient(0))
        fresh = Basis(basis.context, basis.effort, basis.most_bits, basis.depth)
        fresh.add(fact)
        for x in basis.context.gens():
            if x != t and (h := _in_powers(whole.reduce(x)[0], minimal.powers)) is not None:
                fresh.add(whole.derive(x - _at(h, t)))
        return self.solve(fresh)

    def _by_roots(self, basis: Basis, minimal: _Minimal) -> Case:
        """For a polynomial without rational factors."""
        with arb_precision(4 * self.bits):
            found: list[Any] = minimal.polynomial.complex_roots()
            roots = [z for z, _multiplicity in found]
            factors = [fmpq_poly([-self._rounded(z.real), 1]) for z in roots if z.imag == 0]
            pairs = [(self._rounded(z.real), self._rounded(z.imag)) for z in roots if z.imag > 0]
        factors += [fmpq_poly([a * a + b * b, -2 * a, 1]) for a, b in pairs]
        fact = basis.derive(_at(minimal.polynomial, minimal.t))
        return _split(basis, fact, minimal.t, factors, partial(self._at_a_root, minimal, basis))

    def solve(self, basis: Basis) -> Case:
        """Raises Unsolved unless the real solutions are finitely many."""
        gens = basis.context.gens()
        basis.complete()
        if unit := basis.unit:
            return Absurd(unit, 0 * gens[0], fmpq(1))
        values = [*map(basis.value_of, gens)]
        if absurd := self._out_of_range(basis, values):
            return absurd
        known = [x for x in values[: self.equations.ring.parameters] if x is not None]
        if len(known) == self.equations.ring.parameters:
            return Solved(known, [basis.derive(x - value) for x, value in zip(gens, known, strict=False)])
        if logarithm := self._logarithm(basis, values):
            return self._assuming(basis, logarithm)
        irreducible = []
        for t in (t for t, value in zip(gens, values, strict=True) if value is None):
            if (minimal := _minimal(basis, t)) is None:
                continue
            factors = [p / p[p.degree()] for p, times in minimal.polynomial.factor()[1] for _ in range(times)]
            if len(factors) > 1:
                return _split(basis, basis.derive(_at(minimal.polynomial, t)), t, factors, self._assuming)
            irreducible.append(minimal)
        if not irreducible:
            raise Unsolved
        return self._by_roots(basis, max(irreducible, key=lambda minimal: minimal.polynomial.degree()))
