"""Replaying an elimination. A line is a polynomial, with a bound on its size at every admissible member."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from ...certificates import MemberCertificate
from ...eliminations import (
    Absurdity,
    Arrival,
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
)
from ...failures.members import NotAbsurd, RadiusTooSmall
from ...work import Work, height
from ..arithmetic import above, dot, root_bounds
from ..families.reals import Reals
from .ring import ONE, Ring, constant, variable
from .series import Expansions


class Small(NamedTuple):
    polynomial: Polynomial
    bound: Fraction


@dataclass(frozen=True)
class _Replay:
    certificate: MemberCertificate
    ring: Ring
    scale: int

    def _short(self, x: Fraction) -> Fraction:
        """Rounded up, and paid for with the few operations that made it."""
        self.ring.work.spend(64, height(x))
        return above(x)

    def _bound_on(self, p: Polynomial, line: Small) -> Fraction:
        """Of a polynomial that is nearly the line."""
        return self._short(line.bound + self.ring.size(self.ring.less(p, line.polynomial)))

    def _coefficient(self, line: Coefficient) -> Small:
        """A weighted sum of answers is Σ εᵏ·Pₖ and a remainder. All but one of these terms count as error."""
        family, ring = self.certificate.family, self.ring
        expansions, epsilon = Expansions(ring, self.scale, line.order + 1), Fraction(1, 1 << self.scale)
        used = [(weight, self.certificate.transcript[k]) for k, weight in line.weights]
        parts = (
            expansions.multiply(
                expansions.number(weight), expansions.of(family.formula_for(y.x), y.x)[y.output]
            )
            for weight, y in used
        )
        (*lower, wanted), rest = reduce(expansions.add, parts)
        middle = dot(((weight / 2, end) for weight, y in used for end in y.answer), ring.work)
        spread = dot(((abs(weight) / 2, y.answer[1] - y.answer[0]) for weight, y in used), ring.work)
        ring.work.spend(
            16 + expansions.count, max(expansions.count * self.scale, height(middle), height(spread))
        )
        others = dot(((epsilon**k, ring.size(p)) for k, p in enumerate(lower)), ring.work)
        unit = epsilon**line.order
        bound = abs(middle / unit - line.value) + (spread + others) / unit + epsilon * rest
        return Small(ring.less(wanted, constant(line.value)), self._short(bound))

    def _logarithm(self, line: Logarithm, known: Small) -> Small:
        """The atom is the known line plus what is left, and log is increasing."""
        ring, reals = self.ring, self.ring.reals
        low, high = ring.range_of(ring.less(variable(ring.parameters + line.atom), known.polynomial))
        logs = [reals.apply("log", reals.of(end)) for end in (low - known.bound, high + known.bound)]
        bound = max(abs(end - line.value) for ball in logs for end in reals.ends(ball))
        return Small(ring.less(ring.atoms[line.atom].argument, constant(line.value)), self._short(bound))

    def _derived(self, line: Line, known: Sequence[Small]) -> Small:
        ring = self.ring
        match line:
            case Coefficient():
                return self._coefficient(line)
            case Combination(terms):
                bound = dot(((self._short(ring.size(p)), known[k].bound) for k, p in terms), ring.work)
                return Small(
                    ring.sum_of_products((p, known[k].polynomial) for k, p in terms), self._short(bound)
                )
            case Estimate(polynomial):
                return Small(polynomial, self._short(max(map(abs, ring.range_of(polynomial)))))
            case Reciprocal(atom):
                product = variable(ring.parameters + atom), ring.atoms[atom].argument
                return Small(ring.sum_of_products([product, (constant(-1), ONE)]), Fraction(0))
            case Logarithm():
                return self._logarithm(line, known[line.line])

    def follow(self, trace: Trace, known: list[Small]) -> None:
        """Raises unless every case ends near a listed member, or in an absurdity."""
        ring = self.ring
        for line in trace.lines:
            known.append(derived := self._derived(line, known))
            ring.keep(derived.polynomial)
        match trace.end:
            case Arrival(member, lines):
                values = self.certificate.members[member]
                for parameter, (value, k) in enumerate(zip(values, lines, strict=True)):
                    distance = self._bound_on(ring.less(variable(parameter), constant(value)), known[k])
                    if distance > self.certificate.radius:
                        raise RadiusTooSmall(self.certificate.radius, distance)
            case Absurdity(k, root):
                if ring.range_of(ring.less(known[k].polynomial, root, root))[0] <= known[k].bound:
                    raise NotAbsurd(k)
            case Either(k, factors, cases):
                bound = self._short(root_bounds(self._bound_on(ring.sum_of_products([factors]), known[k]))[1])
                for factor, case in zip(factors, cases, strict=True):
                    ring.work.spend(len(known))
                    self.follow(case, [*known, Small(factor, bound)])


def check_elimination(certificate: MemberCertificate, elimination: Elimination, work: Work) -> None:
    work.allow_elimination()
    ring = Ring(certificate.family.signs, elimination.bound, elimination.atoms, Reals(elimination.bits, work))
    _Replay(certificate, ring, elimination.scale).follow(elimination.trace, [])
