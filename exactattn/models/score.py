"""A head's score: all that decides how much attention a token gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb, fmpq, fmpq_mat

from exactattn.errors import InputError, listed
from exactattn.models.forms import Bilinear, Form, Projections, products
from exactattn.models.masks import Layout, Mask, Offsets
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.balls import ZERO
from exactattn.numbers.matrices import Array, Floats, Matrix, exact, fractions, is_zero
from exactattn.numbers.scalars import Scale, log2, to_fmpq
from exactattn.numbers.tokens import Query, Token, token_rows

_LEADING = 8  # entries of W's first row; they nearly always tell two scores apart
_ROWS_AT_ONCE = 64  # of a factored W, so that a comparison never holds the whole product
_TRIAL_BITS = 20  # of the primes that are taken out of a root


@dataclass(frozen=True, eq=False)
class Score:
    """The score of a key x at offset δ before the query b: scale·form(x, b), capped, plus the bias of δ.

    It is *plain* if, at the last token, that is scale·xᵀ(Wb + u) for every key. Code that evaluates, compares
    or rebuilds a head goes through this type. Only a plain score gives its W and u, so none can drop a part.
    """

    form: Form
    scale: Scale
    cap: Fraction | None = None  # t ↦ cap·tanh(t/cap)
    offset_bias: Array | None = None  # for δ = −L … L; farther offsets have that of the nearer end
    mask: Mask = field(default_factory=Mask)

    @property
    def dim(self) -> int:
        return self.form.dim

    @cached_property
    def features(self) -> tuple[str, ...]:
        """What keeps it from being plain, in words."""
        projected = self.form if isinstance(self.form, Projections) else None
        present = {
            "rotary positions": projected and projected.rotary,
            "q/k norm": projected and projected.norm,
            "a soft cap": self.cap,
            "a bias for each offset": self.offset_bias is not None,
            "a window": self.mask.window,
            "cross-attention": self.mask.kind == "cross",
        }
        return tuple(name for name, found in present.items() if found)

    @cached_property
    def _plain(self) -> Bilinear:
        if self.features or not isinstance(self.form, Bilinear):
            raise InputError(
                f"a head with {listed(self.features)} is not described by W and u, which this needs"
            )
        return self.form

    @property
    def W(self) -> Matrix:
        return self._plain.W

    @property
    def u(self) -> Array:
        return self._plain.u

    def of_products(self, arithmetic: Arithmetic, products: Array, offsets: Offsets) -> Array:
        """The scores, from the form's products at these offsets."""
        scores = arithmetic.round(products * arithmetic.number(self.scale))
        if self.cap is not None:
            cap = arithmetic.number(self.cap)
            scores = arithmetic.round(arithmetic.tanh(scores / cap) * cap)
        if self.offset_bias is not None:
            reach = len(self.offset_bias) // 2
            biases = arithmetic.array(self.offset_bias)[reach + offsets.clip(-reach, reach)]
            scores = arithmetic.round(scores + biases)
        if self.mask not in (Mask(), Mask("bidirectional")):
            np.copyto(scores, arithmetic.hidden, where=~self.mask.sees(offsets))
        return scores

    def of(self, arithmetic: Arithmetic, X: Array, b: Array, layout: Layout) -> Array:
        """The B×T×N scores of the keys X for the queries b. Both are behind any norm."""
        keys, queries = self.form.keys(arithmetic, X, layout), self.form.queries(arithmetic, b, layout)
        return self.of_products(
            arithmetic, products(self.form, arithmetic, keys, queries, layout), layout.offsets
        )

    def at_last(self, X: Floats) -> Floats:
        """The B×N scores of a B×N×d array at its last token, in float64."""
        return self.of(Arithmetic(), X, X[:, -1:], Layout.of(X.shape[1], [X.shape[1] - 1]))[:, 0]

    # The rest is for plain scores, at the last token.

    @property
    def factors(self) -> tuple[Array, ...]:
        """W alone, or Kᵀ and Q."""
        return self.W.factors

    def is_zero(self) -> bool:
        return not self._square or (not self.u.any() and is_zero(self.W.exact()))

    def with_factors(self, *factors: Array) -> "Score":
        return replace(self, form=Bilinear(Matrix(factors), self.u))

    def times(self, factor: Fraction) -> "Score":
        return replace(self, scale=Scale(self.scale.signed_square * factor * abs(factor)))

    def __neg__(self) -> "Score":
        first, *rest = self.factors
        return replace(self, form=Bilinear(Matrix((-first, *rest)), -self.u))

    # Evaluating. Exact scores leave out the scale, which may be irrational; `below_largest` puts it in.

    @cached_property
    def _exact_u(self) -> fmpq_mat:
        return exact(self.u)

    @cached_property
    def _entries(self) -> tuple[fmpq_mat, list[fmpq]]:
        return self.W.exact(), self._exact_u.entries()

    @cached_property
    def _square(self) -> fmpq:
        return to_fmpq(self.scale.signed_square)

    def pull(self, b: Token) -> fmpq_mat:
        """Wb + u, as a column."""
        return self.W.times(token_rows([b], self.dim).transpose()) + self._exact_u

    def of_sparse(self, query: Query) -> list[fmpq]:
        """Each token's unscaled score, at the cost of its non-zeros once W is multiplied out."""
        W, u = self._entries
        scores = []
        for x in query:
            score = ZERO
            for i, x_i in x.items():
                pull = u[i]
                for j, b_j in query[-1].items():
                    pull += W[i, j] * b_j
                score += x_i * pull
            scores.append(score)
        return scores

    def below_largest(self, scores: Sequence[fmpq]) -> list[arb] | None:
        """Unscaled scores as balls, scaled, and less the largest; None if attention is even."""
        square = self._square
        if not square or scores.count(scores[0]) == len(scores):
            return None
        top = max(scores) if square > 0 else min(scores)
        balls = [arb(score - top) for score in scores]
        if square != 1:
            scale = self.scale.enclose()
            balls = [scale * ball for ball in balls]
        return balls

    def roughly(self, query: Query) -> list[fmpq]:
        """Each token's score, to a few digits."""
        scores = token_rows(query, self.dim) * self.pull(query[-1]) * self.scale.approximate(8)
        return list(scores.entries())

    def moderate_exponent(self, query: Query) -> int | None:
        """A k such that the largest score on 2ᵏ·query is near 1; None if every score is zero."""
        rows = token_rows(query, self.dim) * self.scale.approximate(8)
        quadratic, linear = rows * (self.pull(query[-1]) - self._exact_u), rows * self._exact_u
        largest = {2: max(map(abs, quadratic.entries())), 1: max(map(abs, linear.entries()))}
        return min(((1 - log2(size)) // degree for degree, size in largest.items() if size), default=None)

    # Comparing. The key of an entry x is x·|x| after scaling: it is rational, and keeps the order.

    def _key(self, matrix: fmpq_mat) -> list[fmpq]:
        return [self._square * entry * abs(entry) for entry in matrix.entries()]

    @cached_property
    def _leading_key(self) -> list[fmpq]:
        return self._key(self.W.corner(1, _LEADING).exact())

    def _keys_that_differ(self, other: "Score") -> tuple[list[fmpq], list[fmpq]]:
        """The first stretch of the two canonical keys that is not the same; two equal lists if none is."""
        if self._leading_key != other._leading_key:
            return self._leading_key, other._leading_key
        same_scale = self.scale == other.scale
        if not (same_scale and self.W.written_like(other.W)):
            for start in range(0, self.dim, _ROWS_AT_ONCE):
                A, B = (score.W.exact_rows(slice(start, start + _ROWS_AT_ONCE)) for score in (self, other))
                if same_scale and A == B:
                    continue
                mine, theirs = self._key(A), other._key(B)
                if mine != theirs:
                    return mine, theirs
        return self._key(self._exact_u), other._key(other._exact_u)

    def order(self, other: "Score") -> int:
        """−1, 0 or 1, by the entries of scale·W and then scale·u. It is 0 for one and the same function."""
        mine, theirs = self._keys_that_differ(other)
        return (mine > theirs) - (mine < theirs)

    def __lt__(self, other: "Score") -> bool:
        return self.order(other) < 0

    def normalised(self) -> "Score":
        """The same function, with a dense W and a scale that is 1 or the root of a square-free number."""
        factor, radicand = _rational_part(self.scale)
        W, u = self.W.exact() * factor, self._exact_u * factor
        scale = Scale() if is_zero(W) and is_zero(u) else Scale.of(f"sqrt({radicand})")
        form = Bilinear(Matrix((_frozen(fractions(W)),)), _frozen(fractions(u)[:, 0]))
        return replace(self, form=form, scale=scale)


def _frozen(array: Array) -> Array:
    array = np.array(array)
    array.flags.writeable = False
    return array


def _rational_part(scale: Scale) -> tuple[fmpq, int]:
    """(r, n) with scale = r·√n, and no small square dividing n."""
    if (rational := scale.rational) is not None:
        return to_fmpq(rational), 1
    square = to_fmpq(scale.signed_square)
    factor, radicand = fmpq(1 if square > 0 else -1, square.q), 1
    for prime, power in abs(square.p * square.q).factor_smooth(_TRIAL_BITS):
        factor *= prime ** (power // 2)
        radicand *= int(prime) ** (power % 2)
    return factor, radicand


def group(scores: Sequence[Score]) -> list[list[int]]:
    """The indices of equal scores, group by group, in canonical order."""
    groups: list[list[int]] = []
    for index in sorted(range(len(scores)), key=scores.__getitem__):
        if groups and scores[groups[-1][0]].order(scores[index]) == 0:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups
