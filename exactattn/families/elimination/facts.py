"""Polynomials that vanish at every member with the same series, each with its reason."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from exactattn.checker.eliminations import Estimate, Polynomial, Reciprocal, monomial
from exactattn.checker.kernel.members.ring import ZERO

_SERIALS = count()


class Reading(NamedTuple):
    """The coefficient of ε^order in one output on the tokens ε·Z has this value."""

    Z: tuple[int, ...]
    output: int
    order: int
    value: fmpq
    lower: tuple[int, ...]  # the orders below it whose coefficients are not 0
    rest: int  # the remainder, over ε^(order + 1)


class Sum(NamedTuple):
    terms: Sequence[tuple["Fact", fmpq_mpoly]]


class Exponent(NamedTuple):
    """The atom is an exponential, which a fact pins to `power`. So its argument has the `value`."""

    atom: int
    fact: "Fact"
    power: fmpq
    value: fmpq


@dataclass(frozen=True, eq=False)
class Fact:
    polynomial: fmpq_mpoly
    reason: Reading | Sum | Exponent | Estimate | Reciprocal | None  # None for what a case assumes
    depth: int = 0  # of the cases in which it was found
    serial: int = field(default_factory=lambda: next(_SERIALS))  # larger than those of its premises

    @property
    def premises(self) -> list["Fact"]:
        if isinstance(self.reason, Sum):
            return [fact for fact, _ in self.reason.terms]
        return [self.reason.fact] if isinstance(self.reason, Exponent) else []


def from_checker(p: Polynomial, context: fmpq_mpoly_ctx) -> fmpq_mpoly:
    names = [*map(chr, range(context.nvars()))]
    return context.from_dict({tuple(map(m.count, names)): x for m, x in p.terms.items()}) / p.bottom


def to_checker(p: fmpq_mpoly) -> Polynomial:
    if p.is_zero():
        return ZERO
    bottom = fmpq(1).q
    for x in p.coeffs():
        bottom = bottom.lcm(x.q)
    factors = ((k for k, power in enumerate(powers) for _ in range(power)) for powers in p.monoms())
    return Polynomial(
        {monomial(m): int(x.p) for m, x in zip(factors, (p * bottom).coeffs(), strict=True)}, int(bottom)
    )
