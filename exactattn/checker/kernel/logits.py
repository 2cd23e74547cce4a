"""Recovery, step 3: how well one answer pins down a score of one head.

Take an input of the tokens a + b and b, which ends in b. Its output is B + p·A, where B = c + b·v and
A = a·v. The logit of p is s·aᵀ(Wb + u), plus a constant if the tokens are repeated.
"""

from dataclasses import dataclass
from fractions import Fraction

from ..models import Token, Vector
from ..work import Work, height
from .arithmetic import ROUNDING_BITS, dot, ratio, round_up
from .matrices import row_times
from .transcript import Exchange

# A weight's distance from 0 and 1 is rounded down, to at least this many bits after its first.
ROOM_BITS = ROUNDING_BITS + 8


@dataclass(frozen=True)
class Logits:
    """The model's c and v, with their radii from steps 1 and 2."""

    c: Fraction
    v: Vector
    c_radius: Fraction
    v_radii: Vector
    exact: bool  # every radius is 0
    least_scale: Fraction  # at most |s|
    work: Work

    def value(self, x: Token) -> Fraction:
        product = row_times(self.v, x, self.work)
        return product + self.c if self.c else product

    def value_error(self, *tokens: Token) -> Fraction:
        """ρ_c + Σₖ |xₖ|·ρ_vₖ, summed over the tokens."""
        return self.c_radius + dot(
            [(abs(x_k), self.v_radii[k]) for x in tokens for k, x_k in x.items()], self.work
        )

    def of_pair(self, a: Token, b: Token, exchange: Exchange, *divisors: Fraction) -> Fraction | None:
        """The radius of aᵀ(Wb + u), over the divisors. None if the answer bounds nothing."""
        slack = exchange.outcome.miss if self.exact else exchange.outcome.miss + self.value_error(a, b)
        return self._radius(exchange, self.value(b), row_times(self.v, a, self.work), slack, divisors)

    def of_third(
        self, x: Token, exchange: Exchange, pair: Exchange, pair_radius: Fraction
    ) -> Fraction | None:
        """For a pair [z; b] with x added: the radius of (x − b)ᵀ(Wb + u). x may have the value of b.

        B is now the pair's output, and the logit is less by log(1 + exp(t)), for the pair's own logit t.
        """
        B = pair.outcome.output
        slack = 2 * (exchange.outcome.miss + pair.outcome.miss + self.value_error(x))
        radius = self._radius(exchange, B, self.value(x) - B, slack, ())
        return None if radius is None else radius + pair_radius

    def _radius(
        self, exchange: Exchange, B: Fraction, A: Fraction, slack: Fraction, divisors: Vector
    ) -> Fraction | None:
        """τ = g/(e(1 − e)|s|). The true weight, the model's and (y − B)/A are within g = slack/|A|."""
        if not A:
            return None
        y_top, y_bottom = exchange.outcome.output.as_integer_ratio()
        B_top, B_bottom = B.as_integer_ratio()
        sign = 1 if A.numerator > 0 else -1
        weight = sign * (y_top * B_bottom - B_top * y_bottom) * A.denominator
        one = sign * y_bottom * B_bottom * A.numerator
        g_top, g_bottom = ratio(slack, A)
        if (room := min(weight, one - weight)) <= 0:
            return None

        # e, in steps of 1/grain: at most the distance from that range to 0 and to 1.
        bits = ROOM_BITS + one.bit_length() - room.bit_length()
        self.work.spend(20, one.bit_length() + g_bottom.bit_length() + height(self.least_scale))
        e = (room << bits) // one - ((g_top << bits) // g_bottom + 1)
        if e <= 0:
            return None

        # The logit's slope is 1/(p(1 − p)), which on the range is at most 1/(e(1 − e)).
        top, bottom = ratio(slack, A, self.least_scale, *divisors)
        return round_up(top << (2 * bits), bottom * e * ((1 << bits) - e))
