"""A member from answers that were recorded, and what those leave open."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.linalg import null_space

from exactattn.checker.models import Rows
from exactattn.errors import Undecided
from exactattn.families.design import Point
from exactattn.keywords import keyword
from exactattn.learners.family.fitting import Outputs, Samples, most_telling
from exactattn.learners.family.learner import UNSEEN, Estimate, settled, starts
from exactattn.learners.family.sharpening import LOST_BITS, newton
from exactattn.learners.minimax import least_largest
from exactattn.learners.problem import Problem
from exactattn.numbers.balls import Ball
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.recognition import snap
from exactattn.numbers.scalars import log2, to_fmpq, to_fraction
from exactattn.numbers.tokens import GivenToken
from exactattn.progress import Progress

_ROUNDS, _SAMPLE, _POOL = 24, 8, 8  # of starts; answers, and candidate inputs, for each parameter
_SHARP, _MOST_BITS = 1e-13, 2_000  # a relative radius below which float64 no longer does


def _is_sharp(samples: Samples) -> bool:
    return bool(
        np.median(samples.radii) < _SHARP * samples.typical
        and samples.rounding <= 2.0**-53
        and samples.radii.any()
    )


def _refined(estimate: Estimate, rows: Sequence[int], Q: int | None) -> Estimate | None:
    """To the precision of the answers, and as fractions if they are fine enough to show those."""
    samples = estimate.samples
    used = [samples.observations[k] for k in rows]
    widths = [to_fmpq(high - low) for low, high in (y.answer for y in used) if high > low]
    bits = min(_MOST_BITS, max([0, *(-log2(width) for width in widths)])) + LOST_BITS
    if (theta := newton(samples.family, estimate.theta, used, estimate.columns, bits)) is None:
        return None
    refined = replace(estimate, theta=theta, errors=0 * estimate.errors)
    if Q is None:
        return refined
    radius = to_fmpq(Fraction(1, 2**_SAMPLE * Q * Q)) / 2**32
    found = [to_fraction(x) for t in theta if (x := snap(Ball(to_fmpq(t), radius), Q)) is not None]
    return replace(refined, theta=tuple(found), exact=True) if len(found) == len(theta) else refined


def fitted_to(
    samples: Samples, rank: int, problem: Problem, start: Floats | None, rows: Sequence[int], report: Progress
) -> tuple[Estimate, Sequence[int]]:
    """A member that gives the answers, and the answers that determine it best. `rows` may suggest those."""
    family, rng, count = samples.family, problem.rng("starts"), len(samples.family.names)
    if start is not None and len(rows) == count and _is_sharp(samples):
        # Short probes say more than float64 can see, so least squares would undo the start.
        guess = Estimate(tuple(map(Fraction, start)), samples, range(count), np.zeros(count))
        if refined := _refined(guess, rows, problem.max_denominator):
            return refined, rows
    chosen = rng.permutation(len(samples.observations))[: _SAMPLE * count]
    few = Samples(family, [samples.observations[k] for k in chosen], samples.rounding)
    for turn in range(_ROUNDS):
        report("fitting", turn, _ROUNDS)
        for theta in [*[start] * (start is not None and not turn), *starts(family, rng)]:
            assert theta is not None
            estimate = settled(samples, theta, rank) if few.fits(theta := few.fitted(theta)) else None
            if estimate and _is_sharp(samples):
                estimate = _refined(estimate, estimate.rows, problem.max_denominator)
            if estimate:
                return estimate, estimate.rows
    raise Undecided(
        "no member was found that gives all the answers. They may be of another family, or less precise than "
        f"stated (see {keyword('tolerance')}); or another {keyword('seed')} may find one"
    )


def _inside(estimate: Estimate, theta: Floats) -> Point:
    """The member with the same open values that is deepest inside the answers."""
    samples, columns = estimate.samples, list(estimate.columns)
    theta = samples.fitted(theta, columns, samples.noise(theta))
    if _is_sharp(samples):
        refined = _refined(replace(estimate, theta=tuple(map(Fraction, theta))), estimate.rows, None)
        return refined.theta if refined else estimate.theta
    radii = np.maximum(samples.radii, np.finfo(float).tiny)
    G, unit = samples.jacobian(theta)[:, columns] / radii[:, None], float(np.median(radii))
    moves, _ = least_largest(G * unit, (samples.values(theta) - samples.answers) / radii, None)
    theta[columns] += moves * unit
    return tuple(map(Fraction, theta))


def second_member(estimate: Estimate) -> Rows:
    """Two that seem to give all the answers, and are well apart in a parameter that those leave open."""
    theta = floats(estimate.theta)
    free = next(k for k in range(len(theta)) if k not in estimate.columns)
    moved = theta.copy()
    for _ in range(_SAMPLE):  # in small steps, so that the others can follow
        moved[free] += np.copysign(max(1, abs(theta[free])), theta[free]) / (4 * _SAMPLE)
        moved = estimate.samples.fitted(moved, estimate.columns)
    return _inside(estimate, theta), _inside(estimate, moved)


def telling_inputs(
    estimate: Estimate, tokens: Sequence[GivenToken] | None, rng: np.random.Generator
) -> list[list[Any]]:
    """Those that would show the directions which the answers do not; as row numbers if `tokens` are given."""
    family, theta = estimate.samples.family, floats(estimate.theta)
    shown, inputs = list[list[Any]](), list[Point]()
    for length in list(family.formulas) * _POOL * len(theta):
        if tokens is None:
            steps = rng.integers(-32, 33, (length, family.dim)).tolist()
            shown.append([[Fraction(step, 64) for step in row] for row in steps])
            inputs.append(tuple(x for row in shown[-1] for x in row))
        else:
            picked = [tokens[k] for k in rng.integers(len(tokens), size=length)]
            shown.append([x.row for x in picked])
            inputs.append(tuple(Fraction(entry) for x in picked for entry in x.floats))
    rows = [(k, output) for k, x in enumerate(inputs) for output in range(len(family.formula_for(x).outputs))]
    J = Outputs(family, [(inputs[k], output) for k, output in rows]).jacobian(theta)
    known = estimate.samples.jacobian(theta)[estimate.rows]
    unseen = J @ (null_space(known, rcond=0) if len(known) else np.eye(len(theta)))
    count = np.linalg.matrix_rank(unseen, tol=UNSEEN * np.linalg.norm(J, 2))
    return [shown[k] for k in dict.fromkeys(rows[row][0] for row in most_telling(unseen)[:count])]
