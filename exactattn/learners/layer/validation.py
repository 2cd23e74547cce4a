"""Comparing a learned layer with its target on fresh, longer inputs."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from exactattn.errors import Mismatch, Undecided
from exactattn.learners.layer.box import directions, size
from exactattn.learners.lengths import as_long_as_it_goes
from exactattn.learners.problem import Problem
from exactattn.models import Model
from exactattn.models.evaluate import float_outputs
from exactattn.numbers.matrices import Floats
from exactattn.oracle.asking import Oracle

_LENGTHS = (3, 4, 6, 9, 16, 64)
LONGEST = 1024
_ALLOWED = {"float32": 1e-3, "float64": 1e-8}  # relative, while the scores' spread is moderate
_MODERATE, _SHARPEST = 4, 64  # spreads of a head's scores
_ROUNDINGS = 16
_PLAINLY_WRONG = 30  # times what is allowed


def _spreads(model: Model, tokens: Floats) -> list[float]:
    """Of each head's scores, on tokens behind the norm."""
    return [float(head.score.of_floats(tokens).std(axis=1).mean()) for head in model.heads]


def _token_sizes(model: Model, rng: np.random.Generator) -> list[tuple[float, float]]:
    """Sizes that suit the sharpest and the flattest head, and 1; each with the sharpest head's spread."""
    tokens = directions(rng, 8 * 8, model.dim).reshape(8, 8, -1)

    def spreads(x: float) -> list[float]:
        return _spreads(model, model.norm.of_floats(x * tokens) if model.norm else x * tokens)

    scan = {0: spreads(1)}
    while max(scan[low := min(scan)]) > _MODERATE / 2 and low > -60:
        scan[low - 1] = spreads(2.0 ** (low - 1))
    while not model.norm and min(scan[high := max(scan)]) < _MODERATE / 2 and high < 16:
        if max(scan[high]) > _SHARPEST:
            break
        scan[high + 1] = spreads(2.0 ** (high + 1))

    def largest_below(spread: float) -> int:
        return max((k for k in scan if max(scan[k]) <= spread), default=min(scan))

    exponents = (largest_below(_MODERATE), largest_below(_SHARPEST), min(0, largest_below(_SHARPEST)))
    return [(2.0**k, max(scan[k])) for k in dict.fromkeys(exponents)]


def confirm_layer(oracle: Oracle, problem: Problem, model: Model, residual: bool) -> float:
    """The largest relative error of an answer. Raises Mismatch or Undecided if that is too large."""
    format, rng, evaluate = oracle.format, problem.rng("validation"), float_outputs(model)
    assert format is not None
    c = np.asarray(model.c, dtype=float)

    def inputs(token_size: float, lengths: tuple[int, ...]) -> Iterator[list[Floats]]:
        return (list(format.round(token_size * rng.standard_normal((n, model.dim)))) for n in lengths)

    def error(tokens: Sequence[Floats], spread: float) -> float:
        X = np.array(tokens)
        answer = oracle.ask_vectors(X[None])[0]
        output = answer - X[-1] if residual else answer
        misfit = size(output - evaluate(X[None])[0])
        # Outputs may cancel by chance, so the scale is that of a few of the tokens' own.
        scale = max(size(output - c), size(evaluate(X[-3:, None]) - c) / math.sqrt(len(X)))
        allowed = _ALLOWED[format.name] * max(1, spread / _MODERATE) * scale
        allowed += _ROUNDINGS * format.eps * size(answer)
        if misfit <= allowed:
            return misfit / (max(size(output), scale) or 1)
        found = (
            f"the learned model is off by a relative {misfit / scale:.1e} on a fresh input of length {len(X)}"
        )
        # A model that has fitted no fresh input yet may be the learner's failure, and not the target's.
        if misfit <= _PLAINLY_WRONG * allowed or not oracle.coverage.length:
            raise Undecided(f"{found}. Likely, that is rounding, a further head, a soft cap or a q/k norm")
        raise Mismatch(found)

    sizes = _token_sizes(model, rng)
    trials = [(*entry, _LENGTHS) for entry in sizes] + [(*sizes[0], (LONGEST,))]
    return max(
        found
        for token_size, spread, lengths in trials
        for tokens in inputs(token_size, lengths)
        for found in as_long_as_it_goes(oracle, tokens, partial(error, spread=spread))
    )
