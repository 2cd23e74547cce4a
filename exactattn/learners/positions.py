"""A few queries that show whether the target depends on where its tokens stand.

A plain head, and so every class that is learned here, ignores the order of the tokens before the last.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from exactattn.errors import TargetFailure, Undecided
from exactattn.learners.problem import Problem
from exactattn.numbers.matrices import Floats
from exactattn.numbers.scalars import log2, power_of_two
from exactattn.numbers.tokens import Token, scaled, token, token_floats
from exactattn.oracle.asking import Oracle

_BITS = 64
_SHRINKINGS = (0, -3)  # log₂ of the sizes tried, since hard attention can hide a position
_ROUNDINGS = 64  # of the largest answer; reordering a sum moves it by a few
_LEAST_SHARE = 1e-6  # of the largest answer, since heads that cancel magnify their rounding
_BEYOND_NOISE = 16  # times the gap between two answers to one query
_NOT_LEARNED = "No learner here learns that, but `equiv` can test the target against weights that you have."


def _tokens(oracle: Oracle, problem: Problem, shrinking: int) -> Iterator[Token]:
    size = power_of_two(shrinking)
    if oracle.max_token_norm is not None:
        size = min(size, power_of_two(log2(oracle.max_token_norm) - 1 - oracle.dim.bit_length()))
    for row in problem.rng("positions").integers(-8, 9, (3, oracle.dim)) / 8:
        yield scaled(token(row), size)


def _answers(oracle: Oracle, tokens: list[Token], orders: list[list[int]]) -> Floats:
    """A row of outputs for each order of the tokens."""
    if oracle.format is not None:
        return oracle.ask_vectors(token_floats(tokens, oracle.dim)[np.array(orders)])
    balls = oracle.ask([[tokens[k] for k in order] for order in orders], _BITS)
    return np.array([[float(ball.mid)] for ball in balls])


def _finding(oracle: Oracle, tokens: list[Token], length: int, least_share: float) -> str | None:
    half = (length - 1) // 2
    early, late, last = [0] * half, [1] * (length - 1 - half), [2]
    query = early + late + last
    # The repeat comes last, so that whatever drifts with time has moved it at least as far as the others.
    answers = _answers(oracle, tokens, [query, late + early + last, [1] * half + late + last, query])
    reordered, replaced, repeated = abs(answers[1:] - answers[0]).max(axis=1)
    share = max(least_share, _ROUNDINGS * oracle.format.eps if oracle.format else 0)
    allowed = share * abs(answers).max() + 2 * float(oracle.tolerance) + 2.0 ** (1 - _BITS)
    if repeated > allowed:
        return f"The target gave two answers to one query, {repeated:.1e} apart: it is noisy, or it drifts."
    if reordered <= allowed + _BEYOND_NOISE * repeated:
        return None
    if replaced <= allowed:
        return (
            f"The target ignores the first {half} of {length} tokens, as under a window mask. {_NOT_LEARNED}"
        )
    return (
        f"The answer to {length} tokens depends on the order of those before the last, as with rotary "
        f"positions, a position bias or a window. {_NOT_LEARNED}"
    )


def position_notes(
    oracle: Oracle, problem: Problem, longest: int, least_share: float = _LEAST_SHARE
) -> list[str]:
    """What was found, if anything, on three tokens or on the `longest` input."""
    if oracle.labels:
        return []
    trials = [(shrinking, 3) for shrinking in _SHRINKINGS]
    if longest > 3:
        trials.append((_SHRINKINGS[-1], longest))
    with suppress(Undecided, TargetFailure):  # the run's own reason stands, with or without this one
        for shrinking, length in trials:
            if finding := _finding(oracle, list(_tokens(oracle, problem, shrinking)), length, least_share):
                return [finding]
    return []
