"""A formula on the tokens ε·Z, as a series in ε whose coefficients are polynomials, with a remainder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, factorial
from typing import NamedTuple

from ...eliminations import Atom, Polynomial
from ...failures.families import Undefined
from ...failures.members import NoSeries, TokensTooLarge
from ...formulas import Formula, outputs
from ...models import Vector
from .ring import ONE, ZERO, Ring, constant, variable

# The series of exp(u), 1/(1 + u) and log(1 + u). No coefficient is larger than 1.
_COEFFICIENTS: dict[str, Callable[[int], Fraction]] = {
    "exp": lambda k: Fraction(1, factorial(k)),
    "reciprocal": lambda k: Fraction((-1) ** k),
    "log": lambda k: Fraction(-((-1) ** k), k) if k else Fraction(0),
}
_LARGEST_TAIL = 2  # of such a series from any term on, over that term's power of u, for |u| ≤ 1/2


class Series(NamedTuple):
    """For every member within the bound, the value is Σ εᵏ·terms[k] over the n terms, to within εⁿ·rest."""

    terms: Sequence[Polynomial]
    rest: int


@dataclass(frozen=True)
class Expansions:
    """An arithmetic of series with `count` terms, for ε = 2^−scale."""

    ring: Ring
    scale: int
    count: int

    def of(self, formula: Formula, x: Vector) -> list[Series]:
        """Each output, on this input."""
        self.ring.work.spend((64 + 8 * self.count) * (len(formula.steps) + self.ring.parameters + len(x)))
        self.ring.work.spend(16 * len(x), self.scale)
        theta = [self._exactly(variable(k)) for k in range(self.ring.parameters)]
        entries = [self._exactly(ZERO, constant(entry * (1 << self.scale))) for entry in x]
        return outputs(formula, self, theta, entries)

    def tails(self, a: Series) -> list[int]:
        """For each k up to n: the size of what follows the first k terms, over εᵏ."""
        tails = [a.rest]
        for term in reversed(a.terms):
            self.ring.work.spend(4, tails[-1].bit_length(), 0)
            own = ceil(self.ring.size(term)) if term.terms else 0
            tails.append(own - (-tails[-1] >> self.scale))  # the shift rounds the size up
        return tails[::-1]

    def _exactly(self, *terms: Polynomial) -> Series:
        """Of at most two terms."""
        rest = ceil(self.ring.size(terms[-1])) if len(terms) > self.count else 0
        return Series([*terms, *[ZERO] * self.count][: self.count], rest)

    def number(self, x: Fraction) -> Series:
        return self._exactly(constant(x))

    def add(self, a: Series, b: Series) -> Series:
        self.ring.work.spend(4, a.rest.bit_length() + b.rest.bit_length(), 0)
        return Series([self.ring.add(p, q) for p, q in zip(a.terms, b.terms, strict=True)], a.rest + b.rest)

    def multiply(self, a: Series, b: Series) -> Series:
        """With as many terms as the shorter has."""
        n, ring = min(len(a.terms), len(b.terms)), self.ring
        terms = [ring.sum_of_products((a.terms[i], b.terms[k - i]) for i in range(k + 1)) for k in range(n)]
        of_a, of_b = self.tails(a), self.tails(b)
        ring.work.spend(4 * (n + 1) ** 2, max(of_a).bit_length(), max(of_b).bit_length())
        # Term i of a meets what follows the first n − i of b, and is itself no larger than its tail.
        beyond = sum(of_a[i] * of_b[n - i] for i in range(n) if a.terms[i].terms)
        return Series(terms, beyond + of_a[n] * of_b[0])

    def _at_zero(self, function: str, p: Polynomial) -> Polynomial:
        """The function of a first term: a fraction where that is known, and otherwise an atom."""
        if function == "reciprocal" and p.terms.keys() == {""}:
            return constant(Fraction(p.bottom, p.terms[""]))
        if (function, p) == ("exp", ZERO):
            return ONE
        if (function, p) == ("log", ONE):
            return ZERO
        if function in ("reciprocal", "log") and p == ZERO:
            raise Undefined(function if function == "log" else "a reciprocal")
        return self.ring.atom_for(Atom(function, p))

    def _composed(self, function: str, h: Series) -> Series:
        """The function's series at u = ε·h, by Horner's rule."""
        if 2 * self.tails(h)[0] > 1 << self.scale:
            raise TokensTooLarge
        total = Series([], _LARGEST_TAIL)
        for k in reversed(range(self.count)):
            terms, rest = self.multiply(h, total)
            total = Series([constant(_COEFFICIENTS[function](k)), *terms], rest)
        return total

    def apply(self, function: str, a: Series) -> Series:
        """With a = c + ε·h: exp(c)·exp(εh), or (1/c)/(1 + εh/c), or log(c) + log(1 + εh/c)."""
        c, h = a.terms[0], Series(a.terms[1:], a.rest)
        if not self.tails(h)[0]:
            return self._exactly(self._at_zero(function, c))
        if function not in _COEFFICIENTS:
            raise NoSeries(function)
        value = self._exactly(self._at_zero(function, c))
        if function == "exp":
            return self.multiply(value, self._composed(function, h))
        relative = self.multiply(self._exactly(self._at_zero("reciprocal", c)), h)
        combine = self.add if function == "log" else self.multiply
        return combine(value, self._composed(function, relative))
