"""Buchberger's algorithm on facts. python-flint's own gives a basis, but not where it came from."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from operator import le, sub

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from exactattn.families.elimination.effort import Effort
from exactattn.families.elimination.facts import Fact, Sum

Powers = tuple[int, ...]
Terms = Sequence[tuple[Fact, fmpq_mpoly]]
_BITS_PER_TERM = 256  # a term with a longer coefficient counts as several


class Swollen(Exception):
    """The numbers have grown too long. In another order, the same facts may keep them short."""


def _divides(one: Powers, other: Powers) -> bool:
    return all(map(le, one, other))


class Basis:
    """Monic facts, of which none has a leading monomial that another's divides."""

    def __init__(self, context: fmpq_mpoly_ctx, effort: Effort, most_bits: int, depth: int = 0) -> None:
        self.context, self.effort, self.most_bits, self.depth = context, effort, most_bits, depth
        self._leads: dict[Fact, Powers] = {}  # low degrees first, which shorten a polynomial most
        self._pairs: list[tuple[int, int, int, Fact, Fact]] = []

    def copy(self, deeper: bool = False) -> "Basis":
        """A `deeper` one is for a case."""
        copy = Basis(self.context, self.effort, self.most_bits, self.depth + deeper)
        copy._leads, copy._pairs = dict(self._leads), list(self._pairs)
        return copy

    @property
    def unit(self) -> Fact | None:
        """The fact that 1 vanishes."""
        return next((fact for fact, lead in self._leads.items() if not any(lead)), None)

    def reduce(self, p: fmpq_mpoly) -> tuple[fmpq_mpoly, dict[Fact, fmpq_mpoly]]:
        """A remainder, and the multiples of facts by which p exceeds it."""
        quotients: dict[Fact, fmpq_mpoly] = {}
        is_reduced = False
        while not is_reduced:
            is_reduced, terms = True, 0
            for fact in self._leads:
                if p.is_zero():
                    break
                quotient, p = divmod(p, fact.polynomial)
                terms += 2 + len(p) // 16
                if not quotient.is_zero():
                    length = 1 + quotient.coefficient(0).height_bits() // _BITS_PER_TERM
                    terms += (len(p) + len(quotient) * len(fact.polynomial)) * length // 4
                    quotients[fact], is_reduced = quotient + quotients.get(fact, 0), False
            self.effort.spend(terms)
        return p, quotients

    def value_of(self, p: fmpq_mpoly) -> fmpq | None:
        """If the facts leave it only one."""
        rest = self.reduce(p)[0]
        return None if not rest.is_constant() else fmpq(0) if rest.is_zero() else rest.coefficient(0)

    def derive(self, p: fmpq_mpoly) -> Fact:
        """For a polynomial that reduces to 0, and is not 0 itself."""
        return Fact(p, Sum(list(self.reduce(p)[1].items())), self.depth)

    def add(self, *facts: Fact) -> bool:
        """Whether they said anything new."""
        return self._insert([[(fact, self.context.constant(1))] for fact in facts])

    def _remainder(self, terms: Terms) -> Fact | None:
        """Of a sum of facts, made monic."""
        rest, quotients = self.reduce(
            sum((fact.polynomial * p for fact, p in terms), self.context.constant(0))
        )
        if rest.is_zero():
            return None
        multiples = {fact: -p for fact, p in quotients.items()}
        multiples |= {fact: p + multiples.get(fact, 0) for fact, p in terms}
        unit = 1 / rest.coefficient(0)
        return Fact(rest * unit, Sum([(fact, p * unit) for fact, p in multiples.items()]), self.depth)

    def _insert(self, sums: Sequence[Terms]) -> bool:
        """The shortest remainder goes first. Taken as they come, their digits would keep doubling."""
        turns, is_new = count(), False
        waiting = [(0, next(turns), terms) for terms in sums]
        while waiting:
            *_, terms = heapq.heappop(waiting)
            if (new := self._remainder(terms)) is None:
                continue
            length = sum(x.height_bits() for x in new.polynomial.coeffs())
            if waiting and length > waiting[0][0]:
                heapq.heappush(waiting, (length, next(turns), terms))
                continue
            is_new = True
            for old in self._admit(new):
                heapq.heappush(waiting, (0, next(turns), [(old, self.context.constant(1))]))
        return is_new

    def _admit(self, new: Fact) -> list[Fact]:
        """Returns the facts that it puts out, the lowest last."""
        if max(x.height_bits() for x in new.polynomial.coeffs()) > self.most_bits:
            raise Swollen
        lead = tuple(map(int, new.polynomial.monomial(0)))
        kept = {fact: other for fact, other in self._leads.items() if not _divides(lead, other)}
        ousted = [fact for fact in reversed(self._leads) if fact not in kept]
        for fact, other in kept.items():
            if (degree := sum(map(max, lead, other))) < sum(lead) + sum(other):  # or it would reduce to 0
                heapq.heappush(self._pairs, (degree, new.serial, fact.serial, new, fact))
        self._leads = dict(sorted([*kept.items(), (new, lead)], key=lambda item: sum(item[1])))
        self.effort.spend(len(kept) * len(lead) // 4)
        self.effort.report(len(self._leads))
        return ousted

    def complete(self, most_degree: float = math.inf) -> bool:
        """Take up the pairs, the lowest first. Returns False if one is of too high a degree."""
        while self._pairs:
            degree, *_, one, other = self._pairs[0]
            is_alive = one in self._leads and other in self._leads
            if is_alive and degree > most_degree:
                return False
            heapq.heappop(self._pairs)
            if is_alive:
                common = tuple(map(max, self._leads[one], self._leads[other]))
                p, q = (self.context.term(1, tuple(map(sub, common, self._leads[x]))) for x in (one, other))
                self._insert([[(one, p), (other, -q)]])
        return True


def row_reduced(facts: Iterable[Fact], effort: Effort) -> Iterator[Fact]:
    """A basis of their span. It is far sparser than they are, which keeps Buchberger's numbers short."""
    rows: dict[Powers, Fact] = {}
    for fact in facts:
        p, multiples = fact.polynomial, []
        for lead, row in rows.items():
            if x := p[lead]:
                p -= x * row.polynomial
                multiples.append((row, -x))
        effort.spend(2 * len(rows) + len(multiples) * len(fact.polynomial) // 4)
        if not p.is_zero():
            unit = p.context().constant(1 / p.coefficient(0))
            terms = [(fact, unit), *((row, x * unit) for row, x in multiples)]
            rows[p.monomial(0)] = row = Fact(p * unit, Sum(terms))
            yield row
