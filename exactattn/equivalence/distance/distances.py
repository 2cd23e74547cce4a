"""How far apart two heads are, in the parts that no change of basis inside a head can move.

No d×d matrix is formed, and no difference is taken from squared norms, which would lose half the digits.
All is in float64: these are measurements, and no bound rests on them.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from exactattn.equivalence.distance.folding import Factors, Folded, FoldedScore
from exactattn.models import Model
from exactattn.models.forms import Projections
from exactattn.models.score import Score
from exactattn.numbers.matrices import Array, Floats, floats

PARTS = {
    "W": "query or key weights",
    "u": "query bias",
    "key_bias": "key bias",
    "qk_norm": "rows under the q/k norm",
    "offset_bias": "offset biases",
    "v": "value or output weights",
    "c": "output bias or value bias",
}

Fault = tuple[int | None, str]  # a head on the left and one of its parts, such as W; or (None, "c")

RESOLUTION = 2.0**-42  # no finer tolerance could be checked in float64
_NOISE = 2.0**-50  # of the terms of a product: what float64 may have lost
_FAINT = 1 / 64  # of the whole; a smaller piece is measured against this much
_MASKING = 1000  # an offset bias this far below the largest is a mask, whose size must not hide the others
_RANGE = 1e30  # within it, squares of products of four entries neither overflow nor underflow


class Difference(NamedTuple):
    """Frobenius norms. The `size` is that of the larger side."""

    distance: float
    size: float
    noise: float = 0.0
    worst_piece: float = 0.0  # the largest relative difference in one rotary pair, or in the other rows

    @property
    def relative(self) -> float:
        return self.distance / self.size if self.distance else 0.0

    def within(self, rtol: float) -> bool:
        return self.distance + self.noise <= rtol * self.size

    def against(self, least_size: float) -> "Difference":
        if least_size <= self.size:
            return self
        return self._replace(size=least_size, worst_piece=self.worst_piece * self.size / least_size)


Differences = dict[str, Difference]  # by the names in PARTS


def _score_arrays(score: Score) -> Iterator[Array]:
    form = score.form
    yield from (np.array([score.scale.signed_square]), np.array([score.cap or 0]))
    if score.offset_bias is not None:
        yield score.offset_bias
    if not isinstance(form, Projections):
        yield from (*form.W.factors, form.u)
        return
    yield from (form.K, form.Q, form.key_bias, form.query_bias)
    if form.norm:
        yield from (form.norm.key_gain, form.norm.query_gain, np.array([form.norm.eps]))
    if form.rotary:
        yield from (np.array(form.rotary.frequencies), np.array([form.rotary.amplitude]))


def _arrays(model: Model) -> Iterator[Array]:
    yield model.c
    if norm := model.norm:
        yield from (norm.gain, norm.shift, np.array([norm.eps]))
    for head in model.heads:
        yield from (*head.value.factors, *_score_arrays(head.score))


def measurable(model: Model) -> bool:
    """Whether float64 has the range for this model."""
    sizes = (max(array.max(), -array.min()) for array in _arrays(model))
    return all(not size or 1 / _RANGE < size < _RANGE for size in sizes)


def _of_vectors(a: Floats, b: Floats) -> Difference:
    size = float(max(norm(a), norm(b)))
    return Difference(float(norm(a - b)), size, _NOISE * size)


def _of_products(
    left: Factors, right: Factors, columns: Iterable[slice] = (slice(None),)
) -> list[Difference]:
    """Between AᵀB and CᵀD, for each block of columns. Both are written in one basis of A and C."""
    (A, B), (C, D) = left, right
    if np.array_equal(A, C) and np.array_equal(B, D):
        gram = A @ A.T
        sizes = (math.sqrt(abs(np.vdot(gram, B[:, block] @ B[:, block].T))) for block in columns)
        return [Difference(0.0, size, _NOISE * size) for size in sizes]
    R = floats(np.linalg.qr(np.vstack([A, C]).T, mode="r"))
    mine, theirs = R[:, : len(A)] @ B, R[:, len(A) :] @ D

    def noise(block: slice) -> float:
        return _NOISE * float(sum(norm(X, axis=1) @ norm(Y[:, block], axis=1) for X, Y in (left, right)))

    return [_of_vectors(mine[:, block], theirs[:, block])._replace(noise=noise(block)) for block in columns]


def _of_pairs(left: Factors, right: Factors, columns: Iterable[slice]) -> list[list[Difference]]:
    """The same, row by row. With k′ = αk + e and e ⟂ k, kᵀq − k′ᵀq′ = kᵀ(q − αq′) − eᵀq′."""
    (k, queries), (other_k, other_queries) = left, right
    k_size, other_k_size = norm(k, axis=1), norm(other_k, axis=1)
    alpha = ((k.conj() * other_k).sum(axis=1) / np.where(k_size, k_size, 1) ** 2)[:, None]
    alpha[(k == other_k).all(axis=1)] = 1
    across, found = norm(other_k - alpha * k, axis=1), []
    for block in columns:
        q, other_q = queries[:, block], other_queries[:, block]
        other_q_size = norm(other_q, axis=1)
        distances = np.hypot(k_size * norm(q - alpha * other_q, axis=1), across * other_q_size)
        sizes = np.maximum(k_size * norm(q, axis=1), other_k_size * other_q_size)
        found.append(list(map(Difference, distances.tolist(), sizes.tolist(), (_NOISE * sizes).tolist())))
    return found


def _together(pieces: list[Difference]) -> Difference:
    distance, size, noise, _ = (math.hypot(*column) for column in zip(*pieces, strict=True))
    return Difference(distance, size, noise, max(piece.against(_FAINT * size).relative for piece in pieces))


def _of_scores(left: FoldedScore, right: FoldedScore, dim: int) -> Differences:
    weights, bias, everything = slice(0, dim), slice(dim, None), slice(None)

    def blocks(key_columns: slice, *query_columns: slice) -> list[Difference]:
        turning, still = (
            [Factors(keys[:, key_columns], queries) for keys, queries in sides]
            for sides in ((left.turning, right.turning), (left.still, right.still))
        )
        pairs = _of_pairs(turning[0], turning[1], query_columns)
        rest = _of_products(still[0], still[1], query_columns)
        return [_together([*pieces, piece]) for pieces, piece in zip(pairs, rest, strict=True)]

    (W, u), (key_bias,) = blocks(weights, weights, bias), blocks(bias, everything)
    found = {"W": W, "u": u.against(W.size / dim), "key_bias": key_bias.against(W.size / dim)}
    if left.normalised and right.normalised:
        sides = zip(left.normalised, right.normalised, strict=True)
        grams = [_of_products(Factors(a, a), Factors(b, b))[0] for a, b in sides]
        worst = max(grams, key=lambda gram: gram.relative)
        found["qk_norm"] = worst._replace(distance=worst.distance / 2)  # squares double a relative change
    return found


def _of_offset_biases(left: Score, right: Score) -> Difference:
    """At the offsets that both can be asked about, and up to a constant, which the softmax ignores."""
    biases = [
        np.zeros(1) if score.offset_bias is None else floats(score.offset_bias) for score in (left, right)
    ]
    reach = max(1, *(len(bias) // 2 for bias in biases))
    nearest = -reach if left.mask.kind and right.mask.kind else 0
    offsets = np.array([x for x in range(nearest, reach + 1) if left.mask.sees(x) or right.mask.sees(x)])
    seen = [bias[(len(bias) // 2 + offsets).clip(0, len(bias) - 1)] for bias in biases]
    unmasked = np.logical_or(*(bias > bias.max() - _MASKING for bias in seen))
    found = (_of_vectors(*(x[kept] - np.median(x[kept]) for x in seen)) for kept in (slice(None), unmasked))
    return max(found, key=lambda difference: difference.relative)


def head_differences(left: Folded, right: Folded, mine: int, theirs: int) -> Differences:
    """For heads with as many rotary pairs. A bias near zero is measured against a typical entry of W."""
    found = _of_scores(left.score(mine), right.score(theirs), left.model.dim)
    a, b = left.heads[mine].score, right.heads[theirs].score
    if a.offset_bias is not None or b.offset_bias is not None:
        found["offset_bias"] = _of_offset_biases(a, b)
    return found | {"v": _of_products(left.value(mine), right.value(theirs))[0]}


def constant_difference(left: Folded, right: Folded, heads: Iterable[Differences]) -> Difference:
    """A c near zero is measured against a typical entry of v."""
    largest_v = max((head["v"].size for head in heads), default=0.0)
    return _of_vectors(left.constant, right.constant).against(largest_v / left.model.dim)
