"""Fresh, dense, longer queries. Any d² + d answers fit some head, so only these expose a wrong class.

Scores take both signs. Even so, a floor under them shows only if some token scores itself negatively, since
otherwise the last token keeps nearly all the weight either way.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from flint import fmpq

from exactattn.errors import Overflow
from exactattn.learners.lengths import as_long_as_it_goes
from exactattn.learners.problem import Problem
from exactattn.models import Head
from exactattn.models.forms import Bilinear
from exactattn.models.token_sizes import moderate_exponent
from exactattn.numbers.balls import ONE, ZERO, Ball
from exactattn.numbers.scalars import log2, power_of_two
from exactattn.numbers.tokens import Query, Token, runs_of, scaled, token
from exactattn.oracle.asking import Oracle


class Shape(NamedTuple):
    """One fresh query. Its tokens start at the size at which the model's scores are near 1."""

    length: int
    # "high" and "low": every key has a large score of that sign, where a clip or a cap would flatten them.
    # "stretched": keys are as long as the learner's longest token, and the last token is that much shorter.
    scores: Literal["moderate", "high", "low", "stretched"] = "moderate"
    growth: int = 0  # log₂ of the factor by which the scores grow
    sharp_shrink: int = 0  # log₂; on very short tokens, exact answers expose huge heads that cancel


class Fresh(NamedTuple):
    query: Query
    extreme: bool  # if the target overflows on it, a smaller one may stand in


LONGEST = 256
SHAPES = (
    Shape(3),
    Shape(4),
    Shape(5, "low", growth=8),
    Shape(6, "stretched", sharp_shrink=100),
    Shape(7, "high", growth=4),
    Shape(8, sharp_shrink=30),
    Shape(9, "high", growth=12),
    Shape(LONGEST),
)
_BELOW_ANY_FLOOR = Shape(5, "high", growth=12)  # sized like a high one: the last token grows with the keys
_MORE_SHAPES = (Shape(2), Shape(3)) * 28  # for coarse answers; short inputs show a second head best
_FARTHEST = 1_024  # in place of the longest, where a window may hide; a certificate holds no more tokens
_RUNS = 32  # of one repeated token each, in the longest input, which keeps it cheap to evaluate
_STEP_BITS = 6  # an entry is a multiple of 1/64 up to 1, which every float format holds
_LABEL_GROWTH = 6  # a label cannot tell that exp has overflowed
_PLAINLY_NEGATIVE = 1 / 16  # of the largest score; an error in W cannot turn its sign
_RETREATS = (0, 1, 2, 4, 8)  # log₂ of the factors by which tokens shrink while the target overflows


def is_coarse(oracle: Oracle) -> bool:
    """Whether answers have 16 bits, so that one says little and only many together show a wrong class."""
    return oracle.format is not None and oracle.format.name in ("float16", "bfloat16")


def _allowed(oracle: Oracle, exponent: int, stretched: bool = False) -> int:
    """The exponent, or the largest below it that the format and the limit on norms allow."""
    if oracle.format is not None and not stretched:
        exponent = min(exponent, oracle.format.max_exponent // 4)
    if oracle.max_token_norm is not None:
        exponent = min(exponent, log2(oracle.max_token_norm) - 1 - math.ceil(math.log2(oracle.dim) / 2))
    return exponent


def _harmless(oracle: Oracle, error: float) -> float:
    """log₂ of the largest entries that do not magnify this error in an entry of scale·W."""
    magnified = min(1 / 16, (oracle.format.eps if oracle.format else 2.0**-53) ** 0.3)
    return math.floor((math.log2(magnified / oracle.dim) - math.log2(error)) / 2) if error else math.inf


def _exponent(oracle: Oracle, moderate: int, turn: int, error: float) -> int:
    """log₂ of the size of a moderate query's entries, given the size that makes the model's scores near 1."""
    # A W near zero calls for huge tokens, but what the model has missed may be of ordinary size.
    exponent = moderate if moderate <= 0 else (moderate, 0, moderate, moderate // 2)[turn % 4]
    harmless = _harmless(oracle, error)
    # The further queries of a coarse format keep an ordinary size, so that a large error does show.
    return int(min(exponent, harmless if turn < len(SHAPES) else max(harmless, 0)))


def _value_signs(heads: Sequence[Head], dim: int) -> list[int]:
    """The signs that give a token a large value under the first head."""
    v = heads[0].value.column(0).exact().entries() if heads else [1] * dim
    return [1 if v_i >= 0 else -1 for v_i in v]


def _sharpest_scores(heads: Sequence[Head], tokens: Query) -> list[fmpq]:
    each = [head.score.roughly(tokens) for head in heads] or [[ZERO] * len(tokens)]
    return max(each, key=lambda scores: max(map(abs, scores)))


def largest_score(heads: Sequence[Head], query: Query) -> fmpq:
    return max(map(abs, _sharpest_scores(heads, [x for x, _ in runs_of(query)])))


def _one_sided(heads: Sequence[Head], tokens: list[Token], sign: int) -> list[Token]:
    """The keys are turned so that their scores have this sign, and all but the strongest are halved.

    The gap leaves no near tie, which would magnify the rounding of large scores.
    """
    *scores, _ = _sharpest_scores(heads, tokens)
    strongest = max(range(len(scores)), key=lambda k: abs(scores[k]))
    factors = [
        (1 if sign * s >= 0 else -1) * (ONE if k == strongest else ONE / 2) for k, s in enumerate(scores)
    ]
    return [*map(scaled, tokens, factors), tokens[-1]]


def _repelling_itself(heads: Sequence[Head], tokens: list[Token]) -> Token | None:
    """A mixture of the tokens whose score for itself is plainly negative, if there is one."""
    if not heads:
        return None
    score = max((head.score for head in heads), key=lambda score: max(map(abs, score.roughly(tokens))))
    unbiased = replace(score, form=Bilinear(score.W, 0 * score.u))
    exact = [unbiased.roughly([*tokens, query])[:-1] for query in tokens]
    largest = max(abs(x) for row in exact for x in row) or ONE
    scores = np.array([[float(x / largest) for x in row] for row in exact])
    weights = np.linalg.eigh(scores + scores.T)[1][:, 0]
    if weights @ scores @ weights > -_PLAINLY_NEGATIVE:
        return None
    mixed = weights @ np.array([[float(x[i]) for i in range(score.dim)] for x in tokens])
    steps = np.round(mixed / abs(mixed).max() * 2**_STEP_BITS)
    return token(np.where(steps, steps, 1) / 2**_STEP_BITS)


def _extreme(heads: Sequence[Head], tokens: list[Token], shape: Shape) -> tuple[list[Token], Shape]:
    """A floor under the scores shows only if the last token's own score is below it too."""
    if shape.scores == "low" and (x := _repelling_itself(heads, tokens)):
        return [*[x] * (len(tokens) - 1), scaled(x, ONE / 2)], _BELOW_ANY_FLOOR
    return _one_sided(heads, tokens, 1 if shape.scores == "high" else -1), shape


def _exponents(
    oracle: Oracle, shape: Shape, moderate: int, turn: int, error: float, longest: float
) -> tuple[int, int]:
    """log₂ of the size of the keys' entries, and of the last token's."""
    if shape.scores in ("high", "low") and not oracle.labels:
        last = _allowed(oracle, moderate + (shape.growth // 2 if shape.scores == "high" else 0))
        return _allowed(oracle, 2 * moderate + shape.growth - last), last
    size = _allowed(oracle, _exponent(oracle, moderate, turn, error))
    size = _allowed(oracle, size + min(shape.growth, _LABEL_GROWTH) // 2)
    if oracle.sharp:
        return size - shape.sharp_shrink, size - shape.sharp_shrink
    if shape.scores != "stretched" or oracle.labels:
        return size, size
    stretch = _allowed(oracle, math.frexp(longest)[1] - 1, stretched=True) - size
    room = size - _STEP_BITS - oracle.format.tiny_exponent if oracle.format else stretch
    stretch = max(0, min(stretch, room))
    return size + stretch, size - stretch


def fresh_queries(
    oracle: Oracle, problem: Problem, heads: Sequence[Head], error: float = 0
) -> Iterator[Fresh]:
    """Random inputs, from those on which attention is flat to those on which it is hard.

    `error` is the likely error in an entry of scale·W: moderate inputs stay too small to magnify it.
    """
    rng, longest_token = problem.rng("validation"), oracle.largest_entry
    longest = _FARTHEST if oracle.black_box and not is_coarse(oracle) else LONGEST
    for turn, shape in enumerate(SHAPES + _MORE_SHAPES * is_coarse(oracle)):
        run = longest // _RUNS if shape.length == LONGEST else 1
        size, steps = (min(shape.length, _RUNS), oracle.dim), 2**_STEP_BITS
        sizes, signs = rng.integers(1, steps + 1, size) / steps, rng.choice([-1, 1], size)
        if shape.length == LONGEST:  # early tokens have large values and late ones small, so a window shows
            signs[: len(signs) // 2] = _value_signs(heads, oracle.dim)
            signs[len(signs) // 2 : -1] = -signs[0]
        tokens = [token(row) for row in sizes * signs]
        if shape.scores in ("high", "low"):
            tokens, shape = _extreme(heads, tokens, shape)
        keys, last = _exponents(oracle, shape, moderate_exponent(heads, tokens), turn, error, longest_token)
        tokens = [
            *(scaled(x, power_of_two(keys)) for x in tokens[:-1]),
            scaled(tokens[-1], power_of_two(last)),
        ]
        yield Fresh([x for x in tokens for _ in range(run)], extreme=shape.scores != "moderate")


def ask_fresh(
    oracle: Oracle, problem: Problem, heads: Sequence[Head], bits: int, error: float = 0
) -> list[tuple[Query, Ball]]:
    """Each fresh query as it was asked, and its answer to `bits` bits beyond the size of the tokens."""

    def ask(query: Query) -> tuple[Query, Ball]:
        [answer] = oracle.ask([query], bits + max(0, -3 * log2(query[0][0])))
        oracle.coverage.score = max(oracle.coverage.score, largest_score(heads, query))
        return query, answer

    def ask_or_retreat(query: Query) -> tuple[Query, Ball]:
        *attempts, smallest = ([scaled(x, power_of_two(-k)) for x in query] for k in _RETREATS)
        for attempt in attempts:
            with suppress(Overflow), np.errstate(all="ignore"):
                return ask(attempt)
        return ask(smallest)

    return [
        exchange
        for query, extreme in fresh_queries(oracle, problem, heads, error)
        for exchange in as_long_as_it_goes(oracle, query, ask_or_retreat if extreme else ask)
    ]
