"""Asking probes as they stand, and refusing answers whose noise hides the attention weight."""

from collections.abc import Sequence

from flint import fmpq

from exactattn import limits
from exactattn.errors import Mismatch, NotIdentifiable, Undecided
from exactattn.keywords import keyword
from exactattn.learners.fresh import ask_fresh
from exactattn.learners.one_head.inversion import enclose_logit, enclose_weight
from exactattn.learners.one_head.plan import probe
from exactattn.learners.one_head.values import read_values
from exactattn.learners.problem import Problem
from exactattn.numbers.balls import ONE, ZERO, Ball
from exactattn.numbers.floating import Format
from exactattn.numbers.scalars import log2, power_of_two, scientific, to_fraction
from exactattn.numbers.tokens import Token, added, scaled, token, token_floats
from exactattn.oracle.asking import Oracle

Pair = tuple[Token, Token]

INEXACT_BITS = 64  # what to ask of floats and noisy answers, whose own error is larger
_NOISY = fmpq(1, 8)  # an attention weight known no better than this says nothing
_CLEAR = fmpq(1, 64)  # the radius of a weight that advice aims for: well inside _NOISY
_WEIGHT_LOSS = 16  # advice takes a weight to be this much noisier than v is, relative to its size
_FAINTEST = fmpq(1, 16)  # and takes a v that is lost in the noise to be at least this share of it
_VALUE_GUARD_BITS = 8  # v is known this much better than a probe's answer, so it adds little error
_LONGEST_TOKEN = 64  # log₂; its square is far from overflowing a score
_LIMIT_ROOM = 1024  # bits kept free under the limit, for those that read_values adds


def _as_held(a: Token, b: Token, format: Format, dim: int) -> Pair:
    """The pair that is really asked once the format has rounded a + b."""
    if a.keys().isdisjoint(b):
        return a, b
    first = token(format.round(token_floats([added(a, b)], dim))[0])
    return added(first, scaled(b, -ONE)), b


class Prober:
    """Reads c and v on construction, from lone tokens of length `single`, and then the logits of probes."""

    def __init__(self, oracle: Oracle, problem: Problem, single: fmpq, bits: int) -> None:
        self.oracle, self.problem, self._single = oracle, problem, single
        self.sharp = oracle.sharp
        self.values = read_values(oracle, problem.bias, single, bits)

    def require_signal(self, bits: int) -> None:
        """Raise unless v is certainly not zero, saying whether the noise or the target is the cause."""
        values = self.values
        if values.show_signal():
            return
        if self.oracle.tolerance:
            radius = max(values.radii)
            size = max(*map(abs, values.v), radius * _FAINTEST)
            raise self._too_noisy(_WEIGHT_LOSS * radius / size)
        if self._long_tokens_show_signal():
            raise Undecided(
                "the answers to short tokens are lost in rounding, though those to long ones are not; if the "
                f"target rounds its answers, give {keyword('tolerance')}, and otherwise use a wider format"
            )
        longer = ask_fresh(self.oracle, self.problem, [], bits)
        if not all(answer.meets(values.c) for _, answer in longer):
            raise Mismatch("its answers to lone tokens are constant, but those to longer inputs are not")
        raise NotIdentifiable("v = 0 to the precision of the answers, so every W gives the same function")

    def _long_tokens_show_signal(self) -> bool:
        """Float answers are first asked of short tokens, on which a v that is not zero can vanish."""
        oracle = self.oracle
        if oracle.format is None or oracle.max_token_norm is not None:
            return False
        long = power_of_two(min(oracle.format.max_exponent // 4, _LONGEST_TOKEN))
        return read_values(oracle, self.problem.bias, long, INEXACT_BITS).show_signal()

    def logits(self, pairs: Sequence[Pair], bits: int) -> list[Ball | None]:
        """scale·aᵀ(Wb + u) for each pair, or None where the weight is saturated."""
        readings = []
        for weight in self._weights(pairs, bits):
            if weight.rad > _NOISY:
                raise self._too_noisy(weight.rad)
            readings.append(enclose_logit(weight, bits, sharp=self.sharp, rough=False))
        return readings

    def rough_logits(self, pairs: Sequence[Pair]) -> list[Ball | None]:
        """The same for a pilot, which wants only sizes: a logit that noise hides counts as 0 ± 1."""
        return [
            Ball(ZERO, ONE)
            if weight.rad > _NOISY
            else enclose_logit(weight, INEXACT_BITS, sharp=self.sharp, rough=True)
            for weight in self._weights(pairs, INEXACT_BITS)
        ]

    def _weights(self, pairs: Sequence[Pair], bits: int) -> list[Ball]:
        oracle = self.oracle
        if self.sharp:
            self._sharpen_values(bits)
        elif oracle.format is not None:
            pairs = [_as_held(a, b, oracle.format, oracle.dim) for a, b in pairs]
        else:
            bits += max(0, -log2(oracle.tolerance))
        answers = oracle.ask([probe(a, b) for a, b in pairs], bits)
        return [enclose_weight(y, a, b, self.values) for (a, b), y in zip(pairs, answers, strict=True)]

    def _sharpen_values(self, bits: int) -> None:
        """Read v again if it would blur answers of this precision. Doubling makes that rare."""
        needed = bits + _VALUE_GUARD_BITS
        if not self.values.are_points and self.values.bits < needed:
            ample = min(2 * bits, limits.BITS - _LIMIT_ROOM)
            self.values = read_values(self.oracle, self.problem.bias, self._single, max(needed, ample))

    def _too_noisy(self, weight_radius: fmpq) -> Undecided:
        if not self.oracle.tolerance:
            return Undecided("rounding in the answers hides the attention weights; use a wider format")
        enough = scientific(to_fraction(self.oracle.tolerance * _CLEAR / weight_radius), 1)
        longer = "" if self.oracle.max_token_norm is None else f", or a larger {keyword('max_token_norm')}"
        return Undecided(
            f"the noise hides the attention weights; a tolerance of about {enough} or less should do{longer}"
        )
