"""Evaluating a model with one output: rigorously in Arb, or quickly in float64."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from flint import arb, fmpq, fmpq_mat

from exactattn.models.parameters import AnyModel, Head, Transformer
from exactattn.numbers.balls import ZERO, Ball, arb_precision, to_grid
from exactattn.numbers.matrices import Floats, exact, floats
from exactattn.numbers.scalars import log2, power_of_two, to_fmpq
from exactattn.numbers.tokens import Query, Token, dot, token_rows


class _ExactHead:
    """The rational part of a head: each token's score (before the scale) and values."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.u = exact(head.u)
        self.scale = None if head.scale.signed_square == 1 else head.scale
        self.last: tuple[Token, fmpq_mat] | None = None

    @cached_property
    def entries(self) -> tuple[fmpq_mat, list[fmpq], list[list[fmpq]]]:
        return self.head.score.exact(), self.u.entries(), self.head.value.exact().transpose().tolist()

    def read_sparse(self, query: Query) -> tuple[list[fmpq], list[list[fmpq]]]:
        W, u, columns = self.entries
        scores = []
        for x in query:
            score = ZERO
            for i, x_i in x.items():
                pull = u[i]
                for j, b_j in query[-1].items():
                    pull += W[i, j] * b_j
                score += x_i * pull
            scores.append(score)
        return scores, [[dot(x, column) for x in query] for column in columns]

    def read_dense(self, rows: fmpq_mat, b: Token) -> tuple[list[fmpq], list[list[fmpq]]]:
        last = self.last
        if last is None or last[0] != b:  # learners keep the last token and vary the others
            pull = self.head.score.times(token_rows([b], self.head.dim).transpose()) + self.u
            last = self.last = (b, pull)
        return (rows * last[1]).entries(), self.head.value.combine_rows(rows).transpose().tolist()

    def attend(self, scores: list[fmpq], counts: list[int], values: list[list[fmpq]]) -> list[fmpq | arb]:
        """The weighted mean of each list of values: a fraction where that is evident, else an Arb ball."""
        if scores.count(scores[0]) == len(scores) or not self.head.scale.signed_square:
            weights = counts
        elif self.scale is None:
            top = max(scores)
            weights = [n * arb(score - top).exp() for n, score in zip(counts, scores, strict=True)]
        else:
            top, scale = (max if self.scale.signed_square > 0 else min)(scores), self.scale.enclose()
            weights = [n * (scale * (score - top)).exp() for n, score in zip(counts, scores, strict=True)]
        total = sum(weights)
        return [
            column[0]
            if column.count(column[0]) == len(column)
            else sum(weight * value for weight, value in zip(weights, column, strict=True)) / total
            for column in values
        ]


def _relu(value: fmpq | arb) -> fmpq | arb:
    return (value + abs(value)) / 2


def exact_evaluator(model: AnyModel, *, sparse: bool = True) -> Callable[[Query, int], Ball]:
    """A function (query, bits) ↦ a ball of radius 2^-bits around f(query), or the point itself.

    The true value lies in the middle half of the ball. `sparse` multiplies out W for many sparse queries.
    """
    heads = [_ExactHead(head) for head in model.heads]
    readout = exact(model.w).entries() if isinstance(model, Transformer) else None
    constant = ZERO if isinstance(model, Transformer) else to_fmpq(model.c[0])

    def evaluate(query: Query, bits: int) -> Ball:
        tokens: list[Token] = []
        counts: list[int] = []
        for x in query:  # runs of one token are common, and cost no more than one
            if tokens and tokens[-1] == x:
                counts[-1] += 1
            else:
                tokens.append(x)
                counts.append(1)
        if sparse and sum(map(len, tokens)) * len(tokens[-1]) <= 12:
            parts = [head.read_sparse(tokens) for head in heads]
        else:
            rows = token_rows(tokens, model.dim)
            parts = [head.read_dense(rows, tokens[-1]) for head in heads]
        precision, radius = bits + 48, power_of_two(-bits)
        while True:
            with arb_precision(precision):
                means = [
                    head.attend(scores, counts, values)
                    for head, (scores, values) in zip(heads, parts, strict=True)
                ]
                if readout is None:
                    total = sum((mean[0] for mean in means), constant)
                else:
                    total = sum((w * _relu(unit) for w, unit in zip(readout, means[0], strict=True)), ZERO)
                if isinstance(total, fmpq):
                    return Ball(total)
                if total.rad() * 4 <= radius:
                    return Ball(to_grid(total, bits + 2), radius)
            precision *= 2

    return evaluate


def float_evaluator(model: AnyModel) -> Callable[[Floats], Floats]:
    """A function from a B×N×d array to its B outputs, in float64."""
    W = np.stack([float(head.scale) * head.score.floats() for head in model.heads])
    u = np.stack([float(head.scale) * floats(head.u) for head in model.heads], axis=1)
    v = np.concatenate([head.value.floats() for head in model.heads], axis=1)
    stacked = W.transpose(2, 1, 0).reshape(model.dim, -1)
    tail = floats(model.w if isinstance(model, Transformer) else model.c)

    def evaluate(X: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            scores = X @ ((X[:, -1] @ stacked).reshape(len(X), *u.shape) + u)
            weights = np.exp(scores - scores.max(axis=1, keepdims=True))
            means = (weights * (X @ v)).sum(axis=1) / weights.sum(axis=1)
        if isinstance(model, Transformer):
            return floats(np.maximum(means, 0) @ tail)
        return floats(means.sum(axis=1) + tail[0])

    return evaluate


def moderate_exponent(heads: Sequence[Head], query: Query) -> int:
    """A k such that the largest score on 2ᵏ·query is near 1; 0 if every score is zero."""
    exponents = []
    for head in heads:
        rows = token_rows(query, head.dim) * head.scale.approximate(8)
        pull = head.score.times(token_rows(query[-1:], head.dim).transpose())
        for degree, scores in ((2, rows * pull), (1, rows * exact(head.u))):
            if largest := max(map(abs, scores.entries())):
                exponents.append((1 - log2(largest)) // degree)
    return min(exponents, default=0)
