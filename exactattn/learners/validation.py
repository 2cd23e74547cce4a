"""Comparing a learned model with its target on fresh queries."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactattn.errors import Mismatch, Undecided
from exactattn.learners.fresh import ask_fresh, fresh_queries, is_coarse
from exactattn.learners.lengths import as_long_as_it_goes
from exactattn.learners.problem import Learned, Problem
from exactattn.models import AnyModel, Transformer
from exactattn.models.attention import softmax
from exactattn.models.evaluate import exact_evaluator, float_evaluator
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.balls import Ball
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.scalars import log2
from exactattn.numbers.tokens import Query, token_floats
from exactattn.oracle.asking import Oracle

_FLOAT64_EPS = 2.0**-53
_LABEL_DISTANCE = 1e-5  # relative; far above what bisection leaves, and far below a wrong class
# For 16-bit answers. On 480 Gaussian heads, the typical misfit stayed below what rounding and the learner's
# own noise predict, and below 0.05 of the values; a second head mostly gave more.
_SPREAD, _MOST_TYPICAL = 1.5, 0.05
_NARROW_WITH_BIASES = 4  # at this width none of 150 random pairs of heads passed for one, and at 3 two did
_SATURATING = 16  # a score
_SHORT = 9  # tokens; longer sums gather more rounding than is predicted


def validation_bits(problem: Problem) -> int:
    """Finer than the probes, so that a number which merely lies near a fraction is found out."""
    return 2 * problem.denominator_bits + 384


def confirm_exact(oracle: Oracle, problem: Problem, model: AnyModel, bits: int) -> None:
    """Raise Mismatch unless the model's rigorous outputs meet the target's on fresh queries."""
    evaluate = exact_evaluator(model, sparse=False)
    for query, answer in ask_fresh(oracle, problem, model.heads, bits):
        if not answer.meets(evaluate(query, 8 - log2(answer.rad) if answer.rad else bits)):
            raise Mismatch(f"the learned model is wrong on a fresh input of length {len(query)}")


class Fit(NamedTuple):
    """How well an estimate matched fresh answers."""

    misfit: float  # the largest, relative to the tokens' values
    score_error: float  # the Frobenius norm of an error in one scale·W that would explain the misfits


class _Residual(NamedTuple):
    """One fresh answer beside the model's output. Its errors are relative to the values."""

    length: int
    saturated: bool
    misfit: float
    rounding: float  # of one operation, or the tolerance
    slopes: Floats  # for each head, the norm of the output's gradient in scale·W


def _value_vectors(model: AnyModel, X: Floats) -> list[Floats]:
    """For each head, the v through which its weights reach the output near this input."""
    if isinstance(model, Transformer):
        active = np.atleast_1d(model.attention(X)) > 0
        return [floats(model.A) @ (floats(model.w) * active)]
    return [head.value.floats()[:, 0] for head in model.heads]


def _slopes(model: AnyModel, X: Floats) -> Floats:
    slopes = []
    for head, v in zip(model.heads, _value_vectors(model, X), strict=True):
        weights = softmax(Arithmetic(), head.score.at_last(X[None])[0])
        deviations = weights * (X @ v - weights @ X @ v)
        slopes.append(math.hypot(*deviations @ X) * math.hypot(*X[-1]))
    return floats(slopes)


def _value_columns(model: AnyModel) -> list[Floats]:
    """For each head, a column for each term that it adds to the output."""
    readout = floats(model.w) if isinstance(model, Transformer) else 1
    return [head.value.floats() * readout for head in model.heads]


def _drift(model: AnyModel, X: Floats, scores: Sequence[Floats], shift: float) -> float:
    """How far the output can move if each score moves by `shift`. It is little where one token wins."""
    drift = 0.0
    for columns, score in zip(_value_columns(model), scores, strict=True):
        values, winner = X @ columns, int(score.argmax())
        most_weights = np.exp(np.minimum(score - score[winner] + 2 * shift, 0))
        drift += 2 * float((most_weights @ abs(values - values[winner])).sum())
    return drift


def _size(model: AnyModel, X: Floats) -> float:
    """The size of the terms that an output sums, by which its rounding goes."""
    values = np.concatenate(_value_columns(model), axis=1)
    terms = np.hypot.reduce(X[:, :, None] * values, axis=1, initial=0)
    return float(np.maximum(terms, abs(X @ values)).max(axis=0).sum())


def _residual(oracle: Oracle, learned: Learned, query: Query, answer: Ball) -> _Residual:
    model, X = learned.model, token_floats(query, oracle.dim)
    eps = oracle.format.eps if oracle.format else _FLOAT64_EPS
    size, offset = _size(model, X), 0.0 if isinstance(model, Transformer) else abs(float(model.c[0]))
    noise = max(eps, float(oracle.tolerance) / size) if size else eps
    norms = np.linalg.norm(X, axis=1)
    # noise^0.55 is far above the rounding of a sound implementation, and far below a wrong class. A long
    # sum may lose a rounding at every term.
    allowed = size * (noise**0.55 + len(X) * eps / 4) + 8 * eps * offset + 2 * float(answer.rad)
    scores = [head.score.at_last(X[None])[0] for head in model.heads]
    largest, shift = (
        max(abs(score).max() for score in scores),
        4 * learned.score_error * norms.max() * norms[-1],
    )
    if saturated := bool(largest > _SATURATING):
        shift += largest * noise**0.55  # for the rounding of the scores, and for an error in u
        allowed += min(size * shift, _drift(model, X, scores, shift))
    else:
        allowed += size * shift
    misfit = abs(float(answer.mid) - float(float_evaluator(model)(X[None])[0]))
    if not math.isfinite(misfit + allowed):
        raise Undecided("the estimate overflows float64 on a fresh input; rescale the target")
    if misfit > allowed:
        raise Mismatch(
            f"the learned model is off by {misfit:.2g} on a fresh input of length {len(X)}, "
            f"where rounding explains {allowed:.2g}"
        )
    unit = size + offset or 1
    return _Residual(len(X), saturated, misfit / unit, noise, _slopes(model, X) / unit)


def _require_typical(residuals: list[_Residual], score_error: float) -> None:
    """Where each answer must be allowed a lot, the misfits must also be small on average."""
    typical = math.hypot(*(r.misfit for r in residuals)) / math.sqrt(len(residuals))
    # Each misfit is set against its own prediction, or the one steepest input would decide alone.
    surprises = [r.misfit / (r.rounding + score_error * r.slopes.sum()) for r in residuals]
    if typical > _MOST_TYPICAL or math.hypot(*surprises) > _SPREAD * math.sqrt(len(residuals)):
        raise Undecided(
            f"the learned model is typically off by a relative {typical:.1e} on fresh inputs, which may be "
            "rounding or a further head; use a wider format"
        )


def _require_telling(oracle: Oracle, problem: Problem) -> None:
    """In these cases, up to one random sum of two heads in ten fits one head as well as one head does."""
    is_bfloat16 = oracle.format is not None and oracle.format.name == "bfloat16"
    if oracle.black_box and is_bfloat16 and oracle.dim <= (_NARROW_WITH_BIASES if problem.bias else 1):
        case = f"at width {oracle.dim}{' with biases' * problem.bias}"
        raise Undecided(f"{case}, bfloat16 answers cannot tell one head from two; use a wider format")


def confirm_estimate(oracle: Oracle, problem: Problem, learned: Learned) -> Fit:
    """Raises Mismatch if rounding cannot explain the misfits on fresh queries."""
    exchanges = ask_fresh(oracle, problem, learned.model.heads, 64, learned.score_error)
    every = [_residual(oracle, learned, *exchange) for exchange in exchanges]
    residuals = [r for r in every if not r.saturated] or every  # the others say little of W
    if is_coarse(oracle) and not oracle.tolerance:
        _require_typical([r for r in residuals if r.length <= _SHORT], learned.score_error)
        _require_telling(oracle, problem)
    # An error E in scale·W moves an output by about ‖E‖/d times its slope. One rounding could hide more.
    misfits = math.hypot(*(r.misfit + r.rounding for r in residuals))
    faintest = float(np.hypot.reduce([r.slopes for r in residuals]).min())
    return Fit(max(r.misfit for r in residuals), oracle.dim * misfits / faintest if faintest else math.inf)


def _beside_the_boundary(model: AnyModel, X: Floats) -> Floats:
    """The input, moved to just either side of where the model's output is zero."""
    evaluate, v = float_evaluator(model), floats(model.heads[0].v)
    step = v / (v @ v) * float(np.ptp(X @ v) or abs(X).max())
    # Moving every token along v takes all their values through zero, and so the output too.
    ends = -(X @ v + float(evaluate(np.zeros((1, 1, model.dim)))[0])) / (step @ v)
    low, high = ends.min() - 1, ends.max() + 1
    for _ in range(60):  # down to the last bit of a float
        middle = (low + high) / 2
        low, high = (low, middle) if evaluate((X + middle * step)[None])[0] > 0 else (middle, high)
    return np.stack([X + (low - _LABEL_DISTANCE) * step, X + (high + _LABEL_DISTANCE) * step])


def confirm_labels(oracle: Oracle, problem: Problem, learned: Learned) -> float:
    """Ask on both sides of the model's own boundary, where labels say most. Returns the relative distance."""
    model = learned.model

    def compare(query: Query) -> None:
        sides = _beside_the_boundary(model, token_floats(query, oracle.dim))
        if np.array_equal(oracle.ask_floats(sides) > 0, float_evaluator(model)(sides) > 0):
            return
        if learned.score_error * (sides**2).sum(axis=2).max() > _LABEL_DISTANCE:
            raise Undecided(
                "c is too large beside v for float64 labels to fix W; shift the target's threshold"
            )
        raise Mismatch(f"the learned model mislabels a fresh input of length {len(query)}")

    error = learned.score_error / _LABEL_DISTANCE
    for query, _ in fresh_queries(oracle, problem, model.heads, error):
        as_long_as_it_goes(oracle, query, compare)
    return _LABEL_DISTANCE
