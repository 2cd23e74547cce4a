"""Comparing a learned layer with its target on fresh, longer inputs."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from exactattn.errors import Mismatch, Undecided
from exactattn.learners.lengths import as_long_as_it_goes
from exactattn.learners.problem import Problem
from exactattn.models import Model
from exactattn.models.evaluate import float_outputs
from exactattn.models.token_sizes import spread, telling_size
from exactattn.networks.whole_layers.box import directions, size
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.matrices import Floats
from exactattn.oracle.asking import Oracle

_LENGTHS = (3, 4, 6, 9, 16, 64)
LONGEST = 1024
_ALLOWED = {"float32": 1e-3, "float64": 1e-8}  # relative, while the scores' spread is moderate
_MODERATE, _SHARPEST = 4, 64  # spreads of a head's scores
_REACH = 60  # exponent of a size
_ROUNDINGS = 16
_PLAINLY_WRONG = 30  # times what is allowed


def _token_sizes(model: Model, rng: np.random.Generator) -> list[tuple[float, float]]:
    """Sizes that suit the sharpest and the flattest head, and 1; each with the sharpest head's spread."""
    formula, pilot = model.formula, directions(rng, 8 * 8, model.dim).reshape(8, 8, -1)

    def sizes(wanted: float) -> list[float]:
        return [telling_size(formula, head.score, pilot, wanted, _REACH) for head in model.heads]

    def sharpest(size: float) -> float:
        return max(spread(formula, head.score, size * pilot, Arithmetic()) for head in model.heads)

    moderate, most = sizes(_MODERATE), min(sizes(_SHARPEST))
    chosen = (min(moderate), min(max(moderate), most), min(1, most))
    return [(size, sharpest(size)) for size in dict.fromkeys(2.0 ** math.floor(math.log2(x)) for x in chosen)]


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
