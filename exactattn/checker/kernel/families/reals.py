"""A formula's functions on balls. See "Balls" in docs/family-certificates.md."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from ...errors import Unreadable
from ...failures.families import Undefined
from ...models import Interval
from ..balls import Ball, Precision, add
from ..exponential import exp_minus

MOST_BITS = 2**14  # of a value before its point; nested powers would otherwise fill the memory
LARGEST_EXPONENT = 2**12
_EXPLOSIVE = f"a formula's value is past the limit of exp({LARGEST_EXPONENT}) or 2^{MOST_BITS}"


def size(x: Ball) -> int:
    """At least |x|, in the ball's units."""
    return abs(x.middle) + x.radius


def sign(x: Ball) -> int:
    """0 if the ball does not tell."""
    return (x.middle > x.radius) - (x.middle < -x.radius)


@dataclass(frozen=True)
class Reals(Precision):
    """Each result holds the function's values at every point of the argument, or `Undefined` is raised."""

    def number(self, x: Fraction) -> Ball:
        return self.of(x)

    def ends(self, x: Ball) -> Interval:
        self.work.spend(16, self.bits + size(x).bit_length())
        return Fraction(x.middle - x.radius, 1 << self.bits), Fraction(x.middle + x.radius, 1 << self.bits)

    def add(self, x: Ball, y: Ball) -> Ball:
        self.work.spend(8, size(x).bit_length() + size(y).bit_length(), 0)
        return Ball(x.middle + y.middle, x.radius + y.radius)

    def multiply(self, x: Ball, y: Ball) -> Ball:
        if size(result := self.product(x, y)).bit_length() > self.bits + MOST_BITS:
            raise Unreadable(_EXPLOSIVE)
        return result

    def apply(self, function: str, x: Ball) -> Ball:
        match function:
            case "reciprocal":
                return self._reciprocal(x)
            case "exp":
                return self._exp(x)
            case "log":
                return self._log(x)
            case "sin":
                return self._entire(x, x, lambda n: Fraction(-1, 2 * n * (2 * n + 1)))
            case "cos":
                return self._entire(self._one, x, lambda n: Fraction(-1, 2 * n * (2 * n - 1)))
            case "atan":
                return self._atan(x)
            case "erf":
                return self._erf(x)
            case _:
                return Ball(abs(x.middle), x.radius)

    @property
    def _one(self) -> Ball:
        return Ball(1 << self.bits, 0)

    def _reciprocal(self, x: Ball) -> Ball:
        """|1/x − 1/m| = |x − m|/|xm|."""
        if not sign(x):
            raise Undefined("a reciprocal")
        self.work.spend(24)
        self.work.spend(8, 2 * self.bits + size(x).bit_length(), size(x).bit_length())
        unit, least = 1 << (2 * self.bits), abs(x.middle) * (abs(x.middle) - x.radius)
        return Ball(unit // x.middle, unit * x.radius // least + 2)

    def _exp(self, x: Ball) -> Ball:
        """exp(m)·exp(x − m), and |exp(t) − 1| ≤ 2|t| for |t| ≤ 1."""
        whole = max(0, x.middle) >> self.bits
        if whole > LARGEST_EXPONENT:
            raise Unreadable(_EXPLOSIVE)
        if x.radius > self._one.middle:
            raise Undefined("exp")
        extra = 3 * whole + 8  # the reciprocal of exp(−m) magnifies an error by exp(2m) < 2^(3m)
        finer = Reals(self.bits + extra, self.work)
        centre = Ball(exp_minus(abs(x.middle) << extra, finer.bits, self.work), 2)
        if x.middle > 0:
            centre = finer._reciprocal(centre)
        centre = Ball(centre.middle >> extra, (centre.radius >> extra) + 2)
        return self.multiply(centre, Ball(self._one.middle, 2 * x.radius))

    def _series(self, term: Ball, square: Ball, ratio: Callable[[int], Fraction], least: int) -> Ball:
        """Term n is the one before, times square·ratio(n). From n = least on, that is at most 3/4 in size."""
        total, n = term, 0
        while n < least or abs(term.middle) > term.radius:
            n += 1
            self.work.spend(32)
            term = self.scaled(ratio(n), self.multiply(term, square))
            total = add([total, term])
        return Ball(total.middle, total.radius + 3 * size(term))  # the rest of a geometric series

    def _entire(self, first: Ball, x: Ball, ratio: Callable[[int], Fraction]) -> Ball:
        """For |ratio(n)| ≤ 1/n."""
        square = self.multiply(x, x)
        self.work.spend(least := 2 * (size(square) >> self.bits) + 2)
        return self._series(first, square, ratio, least)

    def _geometric(self, first: Ball, square: Ball, ratio: Callable[[int], Fraction], function: str) -> Ball:
        """For |ratio(n)| ≤ 1."""
        if 4 * size(square) > 3 * self._one.middle:
            raise Undefined(function)
        return self._series(first, square, ratio, 0)

    def _log_of_ratio(self, z: Ball) -> Ball:
        """log((1 + z)/(1 − z)), which is 2·(z + z³/3 + …)."""
        twice = self.add(z, z)
        return self._geometric(twice, self.multiply(z, z), lambda n: Fraction(2 * n - 1, 2 * n + 1), "log")

    def _log(self, x: Ball) -> Ball:
        """k·log 2 + log y, with y from 1/2 to 1, and z = 1 − 2/(y + 1)."""
        if sign(x) != 1:
            raise Undefined("log")
        k = x.middle.bit_length() - self.bits
        y = self.scaled(Fraction(2) ** -k, x)
        z = self.add(self._one, self.scaled(Fraction(-2), self._reciprocal(self.add(y, self._one))))
        log_two = self._log_of_ratio(self.of(Fraction(1, 3)))
        return self.add(self.scaled(Fraction(k), log_two), self._log_of_ratio(z))

    def _atan(self, x: Ball) -> Ball:
        """Euler's series in x²/(1 + x²). Past 1 in size, ±π/2 − atan(1/x)."""
        if abs(x.middle) <= self._one.middle:
            return self._euler(x)
        right_angle = self.scaled(Fraction(2 * sign(x)), self._euler(self._one))
        return self.add(right_angle, self.scaled(Fraction(-1), self._euler(self._reciprocal(x))))

    def _euler(self, x: Ball) -> Ball:
        first = self.multiply(x, self._reciprocal(self.add(self._one, self.multiply(x, x))))
        return self._geometric(first, self.multiply(first, x), lambda n: Fraction(2 * n, 2 * n + 1), "atan")

    def _erf(self, x: Ball) -> Ball:
        """Taylor's series, times 2/√π = 1/√atan(1)."""
        series = self._entire(x, x, lambda n: Fraction(1 - 2 * n, n * (2 * n + 1)))
        return self.multiply(
            series, self._exp(self.scaled(Fraction(-1, 2), self._log(self._euler(self._one))))
        )
