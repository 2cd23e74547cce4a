"""How far apart matched heads are, rigorously, and what that allows the outputs to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from flint import arb, fmpq

from exactattn.models import Head, Model
from exactattn.numbers.balls import ZERO, arb_precision
from exactattn.numbers.matrices import Array, Matrix
from exactattn.numbers.scalars import Scale, log2, power_of_two, scientific, to_fraction


@dataclass(frozen=True)
class Closeness:
    """`coefficients` are those of 1, R, R² and R³ in the bound on ‖f(X) − g(X)‖₂. Plain heads have them."""

    relative: Fraction
    coefficients: tuple[Fraction, ...] = ()

    def bound(self, norm: Fraction) -> Fraction:
        return sum((k * norm**power for power, k in enumerate(self.coefficients)), Fraction(0))

    def formula(self) -> str:
        powers = zip(self.coefficients, ("", "·R", "·R²", "·R³"), strict=True)
        return " + ".join(scientific(k, up=True) + power for k, power in powers if k) or "0"


class Gap(NamedTuple):
    """Enclosures of how far apart two parameters are, and of the size against which that is measured."""

    distance: arb
    size: arb

    @property
    def relative(self) -> Fraction:
        """From above."""
        return Fraction(0) if self.distance.is_zero() else _above(self.distance / self.size)


@dataclass(frozen=True)
class Gaps:
    heads: Sequence[dict[str, Gap]]  # in W, u and v, for each pair
    c: Gap
    closeness: Closeness


def _above(value: arb) -> Fraction:
    mantissa, exponent = value.upper().man_exp()
    return to_fraction(mantissa * power_of_two(int(exponent)))


def _norms(A: Matrix, B: Matrix, s: Scale, t: Scale) -> tuple[arb, arb]:
    """The Frobenius norms of sA − tB and of the larger of the two, from exact inner products."""
    AA = A.inner(A)
    AB, BB = (AA, AA) if A.written_like(B) else (A.inner(B), B.inner(B))
    if s == t:  # exact, so that equal matrices are at distance zero
        square = arb(AA - 2 * AB + BB) * s.enclose() ** 2
    else:
        square = AA * s.enclose() ** 2 - 2 * AB * s.enclose() * t.enclose() + BB * t.enclose() ** 2
    sizes = abs(s.enclose()) * arb(AA).sqrt(), abs(t.enclose()) * arb(BB).sqrt()
    return square.abs_upper().sqrt(), sizes[0].max(sizes[1])


def _column(vector: Array) -> Matrix:
    return Matrix((vector[:, None],))


def measure(left: Model, right: Model, pairs: Sequence[tuple[Head, Head]], rtol: fmpq) -> Gaps:
    """For a one-to-one matching of all heads.

    Softmax is 1-Lipschitz from the max norm to the sum norm, so on tokens of norm ≤ R a pair differs by
    at most R‖Δv‖ + R‖v‖(R²‖ΔW‖ + R‖Δu‖). A u or c that is nearly zero is measured against a typical
    entry of W or v.
    """
    one, heads, terms = Scale(), [], [arb(ZERO)] * 4
    with arb_precision(256 - 2 * min(0, log2(rtol))):
        largest_v = arb(0)
        for a, b in pairs:
            dW, W = _norms(a.score.W, b.score.W, a.scale, b.scale)
            du, u = _norms(_column(a.u), _column(b.u), a.scale, b.scale)
            dv, v = _norms(a.value, b.value, one, one)
            heads.append({"W": Gap(dW, W), "u": Gap(du, u.max(W / left.dim)), "v": Gap(dv, v)})
            terms = [terms[0], terms[1] + dv, terms[2] + v * du, terms[3] + v * dW]
            largest_v = largest_v.max(v)
        terms[0], c = _norms(_column(left.c), _column(right.c), one, one)
        constant = Gap(terms[0], c.max(largest_v / left.dim))
        gaps = [constant, *(gap for head in heads for gap in head.values())]
        relative = max(gap.relative for gap in gaps)
        return Gaps(heads, constant, Closeness(relative, tuple(map(_above, terms))))
