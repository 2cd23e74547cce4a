"""Many heads from exact answers, in one query more than they have parameters.

Single tokens give Σv, and one interpolation splits the heads at a random base point (a, b). The point
then moves by steps so small that every head stays recognisable, and Newton's method follows the heads:
2H − 1 queries for each step of a, which give v, and H for each step of b, when the a·vₕ are known.
That is one query a parameter. The last one looks for heads that the base point could not show.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import fmpq

from exactattn.errors import Mismatch, NotIdentifiable, Undecided
from exactattn.keywords import keyword
from exactattn.learners.fresh import fresh_queries
from exactattn.learners.many_heads.assembly import assemble
from exactattn.learners.many_heads.base_point import (
    MARGIN,
    SHORTEST,
    Base,
    draw_point,
    find_base,
)
from exactattn.learners.many_heads.evidence import Grid, gather_evidence
from exactattn.learners.many_heads.following import certificate_bits, follow_heads
from exactattn.learners.many_heads.interpolation import (
    repeated,
)
from exactattn.learners.problem import Learned, Problem
from exactattn.models import Model
from exactattn.models.evaluate import exact_evaluator
from exactattn.models.score import group
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Array, floats
from exactattn.numbers.recognition import settle
from exactattn.numbers.scalars import log2, power_of_two, to_fraction
from exactattn.numbers.tokens import Query
from exactattn.oracle.asking import Oracle


def _model(problem: Problem, dim: int, entries: Array) -> Model:
    """From c, followed by the entries of every head's [W | u | v]."""
    stacked = entries[1:].reshape(-1, dim, dim + 2)
    return assemble(problem, stacked[:, :, :dim], stacked[:, :, dim], stacked[:, :, -1], entries[0])


def _misfit(oracle: Oracle, model: Model, query: Query, bits: int) -> fmpq:
    """To within 2^(1 − bits)."""
    return abs(oracle.ask([query], bits)[0].mid - exact_evaluator(model, sparse=False)(query, bits).mid)


def _require_fit(oracle: Oracle, problem: Problem, model: Model, radius: fmpq) -> None:
    """Raise Mismatch unless errors of this radius in the entries explain a fresh answer."""
    query, _ = next(fresh_queries(oracle, replace(problem, seed=problem.seed + 1), model.heads))
    length = 1 + max(sum(map(abs, x.values())) for x in query)
    values = 1 + sum(abs(entry) for head in model.heads for entry in head.value.exact().entries())
    allowed = 64 * problem.heads * radius * length**3 * values * (1 + abs(problem.scale.approximate(8)))
    if _misfit(oracle, model, query, max(64, 4 - log2(allowed))) > allowed:
        raise Mismatch(f"the heads that fit the probes are wrong on a fresh input of length {len(query)}")


def _estimate(oracle: Oracle, problem: Problem, balls: Sequence[Ball]) -> Learned:
    """The nearest floats. Too few heads also give non-fractions, so first test at full precision."""
    entries = np.array([to_fraction(ZERO if ball.holds(ZERO) else ball.mid) for ball in balls], dtype=object)
    model = _model(problem, oracle.dim, entries)
    _require_fit(oracle, problem, model, max(ball.rad for ball in balls))
    why = f"some entries are not fractions within {keyword('max_denominator')}"
    if max(map(abs, entries)) < 2**1000:
        rounded = _model(problem, oracle.dim, floats(entries))
        if len(group([head.score for head in rounded.heads])) == len(model.heads):
            largest = max(abs(head.score.W.floats()).max() for head in rounded.heads)
            error = float(largest) * abs(float(problem.scale)) * 2.0**-53
            return Learned(rounded, score_error=error, notes=(f"Rounded to float64, since {why}.",))
    raise Undecided(f"{why}, and float64 cannot hold these heads or keep them apart; raise that bound")


def _enclose(oracle: Oracle, problem: Problem, base: Base, grid: Grid) -> Learned:
    """For entries that are not all fractions. The model must fit the answers as finely as they are asked."""
    balls, grid = follow_heads(oracle, problem, base, certificate_bits(problem, base, grid), certifying=True)
    numbers, _ = settle(balls, problem.max_denominator)
    model = _model(problem, oracle.dim, np.array([*map(to_fraction, numbers)], dtype=object))
    _require_fit(oracle, problem, model, max(ball.rad for ball in balls))
    return Learned(model, evidence=gather_evidence(oracle, problem, model, grid))


def learn_by_continuation(oracle: Oracle, problem: Problem, certifying: bool = False) -> Learned:
    """The canonical form in H(d² + d) + 1 queries for H heads; biases add Hd + 1.

    `certifying` asks the same queries finely enough for a certificate, and then the others that it needs.
    """
    # Fractions with denominators ≤ Q are 1/Q² apart; the margin keeps irrational entries from passing.
    goal = 2 * problem.denominator_bits + 2 * MARGIN
    base = find_base(oracle, problem)
    if certifying and not base.q:
        constant = _model(
            problem, oracle.dim, np.array([to_fraction(base.reader.constant.mid)], dtype=object)
        )
        _require_fit(oracle, problem, constant, power_of_two(-goal))
        raise NotIdentifiable("the answers are constant, so there is no head to certify")
    balls, grid = [base.reader.constant], Grid([], [])
    if base.q:
        balls, grid = follow_heads(oracle, problem, base, goal, certifying)
    fractions, exact = settle(balls, problem.max_denominator)
    if not exact:
        return _enclose(oracle, problem, base, grid) if certifying else _estimate(oracle, problem, balls)
    entries = np.array([to_fraction(fraction) for fraction in fractions], dtype=object)
    model = _model(problem, oracle.dim, entries)
    # Huge heads such as (W, v) and (2W, −v) cancel wherever they saturate, which may be everywhere else.
    bits = 3 * SHORTEST
    if _misfit(oracle, model, repeated(*draw_point(oracle, problem, SHORTEST), 2), bits) > power_of_two(
        1 - bits
    ):
        _require_fit(oracle, problem, model, power_of_two(-2 * goal))
        raise Undecided(
            "a very short probe shows more than the heads that were found: others may have huge entries, "
            "or some entry only lies very near a fraction; rescale the target, or raise "
            f"{keyword('max_denominator')}"
        )
    return Learned(model, True, gather_evidence(oracle, problem, model, grid) if certifying else None)
