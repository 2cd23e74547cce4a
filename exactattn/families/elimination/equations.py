"""The coefficients of a family's series on small whole tokens, as equations that one member solves."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, islice, product
from math import gcd

from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from exactattn.checker import Rejected
from exactattn.checker.eliminations import Atom, Estimate, Polynomial, Reciprocal
from exactattn.checker.formulas import Family
from exactattn.checker.kernel.families.reals import Reals
from exactattn.checker.kernel.members.ring import Ring
from exactattn.checker.kernel.members.series import Expansions, Series
from exactattn.checker.parsing.eliminations import MAX_ATOMS
from exactattn.checker.work import Work
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Point
from exactattn.families.elimination.effort import Effort, OutOfReach
from exactattn.families.elimination.facts import Fact, Reading, from_checker, to_checker
from exactattn.numbers.balls import arb_precision, to_grid
from exactattn.numbers.scalars import log2, to_fmpq

_SCALE = 512  # small enough for any series; the remainder hardly depends on it
_BITS = 256
_MOST_DIRECTIONS = 1_000  # of one order and length
_UNITS_PER_TERM = 4  # of the checker's work


class _Metered(Work):
    """Charges the checker's arithmetic to the search."""

    def __init__(self, effort: Effort) -> None:
        self._effort = effort

    def spend(self, operations: int, bits: int = 0, other_bits: int | None = None) -> None:
        self._effort.spent += operations // _UNITS_PER_TERM
        if operations > _MOST_DIRECTIONS:
            self._effort.spend(0)


class _OpenRing(Ring):
    """Takes on each atom that a series asks for."""

    def atom_for(self, atom: Atom) -> Polynomial:
        if atom not in self.atoms and len(self.atoms) < MAX_ATOMS:
            self.adjoin(atom)
        return super().atom_for(atom)


def approximation(x: arb, bits: int) -> fmpq:
    """A fraction that agrees with x to that many bits, both after the point and after its first."""
    rough = to_grid(x, 4 * bits)
    return to_grid(x, bits + (max(0, -log2(rough)) if rough else 0))


def directions(entries: int, order: int) -> Iterator[tuple[int, ...]]:
    """Whole vectors that sum to the order, sparse ones first. A form of that degree is known from them."""
    if not order:
        yield (0,) * entries
    for size in range(1, order + 1):
        splits = [x for x in product(range(1, order + 2 - size), repeat=size) if sum(x) == order]
        for places, split in product(combinations(reversed(range(entries)), size), splits):
            values = dict(zip(places, split, strict=True))
            yield tuple(values.get(k, 0) // gcd(*split) for k in range(entries))


class Equations:
    """The series of a family, which are the same for all members, and so are kept."""

    def __init__(self, family: Family, bound: Fraction, effort: Effort) -> None:
        self.family, self.lengths = family, list[int]()
        reals, atoms, reason = Reals(_BITS, _Metered(effort)), list[Atom](), ""
        for length, formula in family.formulas.items():  # the atoms are the same on all tokens
            ring = _OpenRing(family.signs, bound, atoms, reals)
            Z = tuple(Fraction(k + 1, 1 << _SCALE) for k in range(length * family.dim))
            try:
                Expansions(ring, _SCALE, 1).of(formula, Z)
            except Rejected as failure:
                reason = reason or str(failure)
            else:
                self.lengths.append(length)
                atoms = ring.atoms
        self.obstacle = (
            reason and f"there is no series that holds for all members within the bound ({reason})"
        )
        if not self.lengths:
            raise OutOfReach(self.obstacle)
        self.ring = Ring(family.signs, bound, atoms, reals)
        self.context = fmpq_mpoly_ctx.get(("x", len(family.names) + len(atoms)), "degrevlex")
        self.arguments = [from_checker(atom.argument, self.context) for atom in atoms]
        self._series: dict[tuple[tuple[int, ...], int], list[Series]] = {}

    def point(self, member: Point, bits: int) -> list[fmpq]:
        """The member, and its atoms: reciprocals exactly, and the others to that many bits."""
        values = [*map(to_fmpq, member)] + [fmpq(0)] * len(self.arguments)
        for k, (atom, argument) in enumerate(zip(self.ring.atoms, self.arguments, strict=True), len(member)):
            x = argument(*values)
            with arb_precision(4 * bits + _BITS):
                is_exact = atom.function == "reciprocal"
                values[k] = 1 / x if is_exact else approximation(BALLS.apply(atom.function, arb(x)), bits)
        return values

    def about_atoms(self, point: Sequence[fmpq]) -> Iterator[Fact]:
        """What holds before any answer: a reciprocal's definition, and the value of a constant such as √2."""
        first, constants = self.ring.parameters, set[int]()
        for k, (atom, argument) in enumerate(zip(self.ring.atoms, self.arguments, strict=True)):
            x = self.context.gen(first + k)
            if {j for j, degree in enumerate(argument.degrees()) if degree > 0} <= constants:
                constants.add(first + k)
                yield Fact(x - point[first + k], Estimate(to_checker(x - point[first + k])))
            elif atom.function == "reciprocal":
                yield Fact(x * argument - 1, Reciprocal(k))

    def _expanded(self, Z: tuple[int, ...], order: int) -> list[Series]:
        if (Z, order) not in self._series:
            x = tuple(Fraction(z, 1 << _SCALE) for z in Z)
            try:
                self._series[Z, order] = Expansions(self.ring, _SCALE, order + 1).of(
                    self.family.formula_for(x), x
                )
            except Rejected:  # this direction shows what the first hid, such as a kink
                self._series[Z, order] = []
        return self._series[Z, order]

    def _is_absent(self, length: int, order: int) -> bool:
        """Attention is odd in its tokens, so half of the orders are absent. One direction tells that."""
        Z = tuple((-1) ** k * (k * k % 11 + k + 1) for k in range(length * self.family.dim))
        return not any(series.terms[order].terms for series in self._expanded(Z, order))

    def facts(self, length: int, order: int, point: Sequence[fmpq]) -> Iterator[Fact]:
        if self._is_absent(length, order):
            return
        for Z in islice(directions(length * self.family.dim, order), _MOST_DIRECTIONS):
            for output, (terms, rest) in enumerate(self._expanded(Z, order)):
                if terms[order].terms:
                    P: fmpq_mpoly = from_checker(terms[order], self.context)
                    lower, value = tuple(k for k in range(order) if terms[k].terms), P(*point)
                    yield Fact(P - value, Reading(Z, output, order, value, lower, rest))
