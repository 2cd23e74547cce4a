"""Evaluating a model at one token: rigorously in Arb, or quickly in float64."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, partial
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq, fmpq_mat

from exactattn import limits
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.models.attention import Formula, finish, outputs, softmax
from exactattn.models.inputs import exact_input, float_input
from exactattn.models.masks import Layout
from exactattn.models.score import Score
from exactattn.numbers.arguments import whole
from exactattn.numbers.arithmetics import Arithmetic, Balls, each
from exactattn.numbers.balls import Ball, arb_precision, to_grid
from exactattn.numbers.matrices import Array, Floats, Matrix, exact
from exactattn.numbers.scalars import power_of_two, to_fmpq, to_fraction
from exactattn.numbers.tokens import Query, Token, dot, runs_of, token_rows

Interval = tuple[Fraction, Fraction]

_SPARSE_TERMS = 12  # with more products than this in its scores, a query is quicker as a matrix
_BALLS = Balls()  # for softmax alone, which leaves no ball in it
_GUARD_BITS = 48  # Arb's first try works this much finer than the answer, which nearly always suffices


class Evaluable:
    """Makes a head, a model or a Transformer a function of its tokens."""

    @property
    def formula(self) -> Formula:
        raise NotImplementedError

    @property
    def dim(self) -> int:
        return self.formula.heads[0][0].dim

    @cached_property
    def _float64(self) -> Arithmetic:
        """It keeps the parameters as floats from one call to the next."""
        return Arithmetic()

    def __call__(self, X: Any, *, at: int = -1) -> Any:
        """The float64 output on N×d tokens, or on a batch B×N×d. One output gives a scalar an input.

        A model with a mask can be read `at` any token.
        """
        batch, is_batch = float_input(X, self.dim)
        y = float_outputs(self, at)(batch)
        if not np.isfinite(y).all():
            raise InputError("the scores or the output overflow float64 on this input; use `enclose`")
        y = y[:, 0] if y.shape[1] == 1 else y
        return y if is_batch else y[0]

    def enclose(self, X: Any, bits: int = 64, *, at: int = -1) -> Interval | list[Interval]:
        """A proved (low, high), at most 2^-bits wide, around the output on N×d tokens; a list for several.

        Entries mean their exact values, as in a model.
        """
        bits = whole(bits, keyword("bits"), 0, limits.BITS)
        balls = exact_outputs(self, sparse=False, at=at)(exact_input(X, self.dim), bits + 1)
        intervals = [(to_fraction(mid - rad), to_fraction(mid + rad)) for mid, rad in balls]
        return intervals[0] if len(intervals) == 1 else intervals


class _Reading(NamedTuple):
    """The rational part of what a head does with a query."""

    scores: list[fmpq]  # before the scale
    values: list[list[fmpq]]  # a list for each output


class _ExactHead:
    """A plain head at the last token. Its scores and values are rational, so they are found exactly."""

    def __init__(self, score: Score, value: Matrix) -> None:
        self.score, self.value = score, value
        self._last: tuple[Token, fmpq_mat] | None = None

    @cached_property
    def _columns(self) -> list[list[fmpq]]:
        return list(self.value.exact().transpose().tolist())

    def read_sparse(self, query: Query) -> _Reading:
        return _Reading(self.score.of_sparse(query), [[dot(x, v) for x in query] for v in self._columns])

    def read_dense(self, rows: fmpq_mat, b: Token) -> _Reading:
        last = self._last
        if last is None or last[0] != b:  # learners keep the last token and vary the others
            last = self._last = (b, self.score.pull(b))
        return _Reading((rows * last[1]).entries(), self.value.combine_rows(rows).transpose().tolist())

    def attend(self, reading: _Reading, counts: list[int]) -> list[Any]:
        """The weighted mean of each list of values: a fraction where that is evident, else an Arb ball."""
        scores, length = self.score.below_largest(reading.scores), sum(counts)
        if scores is None:
            weights = [fmpq(count, length) for count in counts]
        else:
            copies = None if length == len(counts) else counts
            weights = softmax(_BALLS, np.array(scores, dtype=object), copies).tolist()
        return [
            column[0] if column.count(column[0]) == len(column) else sum(map(mul, weights, column))
            for column in reading.values
        ]


class _Exactly(Arithmetic):
    """Fractions, which stay exact among themselves and mix with balls."""

    def array(self, parameters: Array) -> Array:
        return np.asarray(each(to_fmpq, parameters))


def _in_balls(formula: Formula, dim: int, query: Query, at: int) -> list[arb]:
    """The outputs at the token `at`, counted from 0, at Arb's current precision."""
    tokens, counts = zip(*runs_of(query), strict=True)
    offsets = np.split(at - np.arange(len(query)), np.cumsum(counts)[:-1])
    rows = each(arb, np.array([token_rows([*tokens, query[at]], dim).tolist()], dtype=object))
    return list(outputs(formula, Balls(), rows[:, :-1], rows[:, -1:], Layout.of_runs(offsets))[0, 0])


def _ball(output: fmpq | arb, radius: fmpq, bits: int) -> Ball | None:
    """None if Arb's precision did not suffice."""
    if isinstance(output, fmpq):
        return Ball(output)
    return Ball(to_grid(output, bits + 2), radius) if output.rad() * 4 <= radius else None


def exact_outputs(
    model: Evaluable, *, sparse: bool = True, at: int = -1
) -> Callable[[Query, int], list[Ball]]:
    """A function (query, bits) ↦ for each output a ball of radius 2^-bits around it, or the point itself.

    The true value lies in the middle half of the ball. `sparse` multiplies out W for many sparse queries.
    """
    formula, dim = model.formula, model.dim
    heads = [_ExactHead(*head) for head in formula.heads]
    plain = not formula.features
    constants = exact(formula.c).entries()

    def combine(means: list[list[Any]]) -> list[Any]:
        if formula.readout is None:
            return [sum(parts, c) for c, *parts in zip(constants, *means, strict=True)]
        return list(finish(formula, _Exactly(), np.array(means[0], dtype=object)))

    def read_plain(query: Query) -> Callable[[], list[Any]]:
        """The rational work is done once, whatever precision the rest turns out to need."""
        runs = runs_of(query)  # they are common, and cost no more than one token
        tokens, counts = [x for x, _ in runs], [count for _, count in runs]
        if sparse and sum(map(len, tokens)) * len(tokens[-1]) <= _SPARSE_TERMS:
            readings = [head.read_sparse(tokens) for head in heads]
        else:
            rows = token_rows(tokens, dim)
            readings = [head.read_dense(rows, tokens[-1]) for head in heads]
        return lambda: combine([head.attend(x, counts) for head, x in zip(heads, readings, strict=True)])

    def evaluate(query: Query, bits: int) -> list[Ball]:
        place = len(query) - 1 if plain and at == -1 else formula.place(at, len(query))
        if plain and place == len(query) - 1:
            enclose = read_plain(query)
        else:
            enclose = partial(_in_balls, formula, dim, query, place)
        precision, radius = bits + _GUARD_BITS, power_of_two(-bits)
        while True:
            with arb_precision(precision):
                balls = [ball for y in enclose() if (ball := _ball(y, radius, bits)) is not None]
            if len(balls) == len(constants):
                return balls
            precision *= 2

    return evaluate


def exact_evaluator(model: Evaluable, *, sparse: bool = True) -> Callable[[Query, int], Ball]:
    """`exact_outputs` for a model with one output."""
    evaluate = exact_outputs(model, sparse=sparse)
    return lambda query, bits: evaluate(query, bits)[0]


def float_outputs(model: Evaluable, at: int = -1) -> Callable[[Floats], Floats]:
    """A function from a B×N×d array to its B×m outputs, in float64. Overflow gives NaN or infinity."""
    formula = model.formula

    def evaluate(X: Floats) -> Floats:
        places = [formula.place(at, X.shape[1])]
        with np.errstate(over="ignore", invalid="ignore"):
            return outputs(formula, model._float64, X, X[:, places], Layout.of(X.shape[1], places))[:, 0]

    return evaluate


def float_evaluator(model: Evaluable) -> Callable[[Floats], Floats]:
    """`float_outputs` for a model with one output."""
    evaluate = float_outputs(model)
    return lambda X: evaluate(X)[:, 0]
