"""Low rank from inexact answers: an oversampled cross of dense columns and chosen rows, by least squares."""

from collections.abc import Sequence

import numpy as np

from exactattn.errors import Mismatch
from exactattn.learners.one_head.candidates import estimate
from exactattn.learners.one_head.meter import Meter
from exactattn.learners.one_head.sizing import unit_entry
from exactattn.learners.problem import Learned, Problem
from exactattn.numbers.balls import ONE, Ball
from exactattn.numbers.matrices import Floats, Matrix
from exactattn.numbers.tokens import token

_OVERSAMPLING = 3  # lines beyond the rank, so that a direction is not missed by an unlucky draw
_LEVELS = 16  # sizes that an entry of b may have: few enough for every format to hold
_CERTAIN = 16  # a singular value this many times the noise is no rounding
_ERROR_GROWTH = 4  # allows for W being a product of two estimates, one of them solved for
_FLAT_PRIOR = 1e6  # stands for the infinite inverse of an empty Gram matrix


def _lines_for(rank: int) -> int:
    """How many columns or rows to read. The share that grows with the rank keeps least squares stable."""
    return rank + _OVERSAMPLING + rank // 8


def _mids(lines: Sequence[Sequence[Ball]]) -> Floats:
    return np.array([[float(ball.mid) for ball in line] for line in lines])


def _column_space(meter: Meter, problem: Problem) -> tuple[Floats, list[Ball]]:
    """A basis of the column space, from columns Wb read until a few add nothing; and those readings.

    Dense b see every column at once, so a single far entry is not missed.
    """
    rng, dim = problem.rng("cross"), meter.oracle.dim
    length = unit_entry(dim)
    columns, radii, balls = [], [], []
    while True:
        b = token(rng.integers(1, _LEVELS + 1, dim) * rng.choice([-length, length], dim) / _LEVELS)
        readings = meter.read([(meter.plan.direction(i, ONE), b) for i in range(dim)])
        columns.append(_mids([readings])[0])
        radii += [float(ball.rad) for ball in readings]
        balls += readings
        basis, values, _ = np.linalg.svd(np.array(columns).T, full_matrices=False)
        # The largest singular value of a d×k matrix of noise is about its typical entry times √d + √k.
        noise = np.sqrt(np.mean(np.square(radii))) * (np.sqrt(dim) + np.sqrt(len(columns)))
        rank = int((values > noise).sum())
        if problem.rank is not None and rank > problem.rank:
            if values[problem.rank] > _CERTAIN * noise:
                raise Mismatch(f"dense probes show that W has rank above {problem.rank}")
            rank = problem.rank
        if len(columns) >= _lines_for(rank):
            return basis[:, :rank], balls


def _telling_rows(basis: Floats, count: int) -> list[int]:
    """Rows that determine a vector in the basis's span well: each adds the most volume to those before."""
    gram_inverse = np.eye(basis.shape[1]) * _FLAT_PRIOR
    rows: list[int] = []
    for _ in range(min(count, len(basis))):
        gains = np.einsum("ij,ij->i", basis @ gram_inverse, basis)
        gains[rows] = -1
        rows.append(int(gains.argmax()))
        step = gram_inverse @ basis[rows[-1]]
        gram_inverse -= np.outer(step, step) / (1 + gains[rows[-1]])
    return rows


def learn_float_cross(meter: Meter) -> Learned:
    oracle, problem = meter.oracle, meter.problem
    basis, balls = _column_space(meter, problem)
    if rank := basis.shape[1]:
        rows = _telling_rows(basis, _lines_for(rank))
        lines = [
            meter.read([(meter.plan.direction(i, ONE), {j: ONE}) for j in range(oracle.dim)]) for i in rows
        ]
        Q = np.linalg.lstsq(basis[rows], _mids(lines))[0]
    else:
        basis, Q = np.zeros((oracle.dim, 1)), np.zeros((1, oracle.dim))
    K = basis - np.outer(meter.plan.signs, basis[meter.plan.pivot])
    return estimate(meter, Matrix((K, Q)), [Ball(ball.mid, _ERROR_GROWTH * ball.rad) for ball in balls])
