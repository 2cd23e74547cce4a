"""Low rank as in Theorem 5.1 of the paper: Gaussian measurements aᵀWb, and the least nuclear norm."""

import warnings
from dataclasses import replace

import numpy as np

from exactattn.errors import InputError, Mismatch, Undecided, require
from exactattn.keywords import keyword
from exactattn.learners.one_head.candidates import estimate
from exactattn.learners.one_head.cross import meter_for_a_cross, with_cross
from exactattn.learners.one_head.meter import Meter
from exactattn.learners.one_head.sizing import unit_entry
from exactattn.learners.problem import Learned, Problem
from exactattn.numbers.balls import Ball
from exactattn.numbers.matrices import Floats, Matrix, floats
from exactattn.numbers.tokens import token
from exactattn.oracle.asking import Oracle

_MOST_DIM = 128  # the solver's memory grows as d⁴
_PER_FREEDOM = 2.75  # measurements for each of the r(2d − r) degrees of freedom
_HELD_OUT = 6  # readings that the solver does not see, and its solution must predict
_EXTRA_ROUNDS = 2  # with the rank bounded, these allow for an unlucky draw
_GRAINS = 16  # in one standard deviation of an entry; four deviations then fit in every format's bits
_FLOAT_NOISE = 1e-14  # relative; what float64 linear algebra adds even to exact readings
_FIT = 4  # a misfit within this many times the noise is a fit
_ERROR_GROWTH = 8  # allows for solving for W, which magnifies the error of a reading
_REFITS = 4  # Gauss-Newton converges quadratically, so a few steps take the solver's 1e-7 to rounding


def _least_nuclear_norm(A: Floats, B: Floats, t: Floats, noise: float) -> Floats:
    cp = require("cvxpy", "nuclear")
    W, size = cp.Variable((A.shape[1],) * 2), float(np.linalg.norm(t)) or 1.0
    misfit = np.einsum("ki,kj->kij", A, B).reshape(len(t), -1) @ cp.vec(W, order="C") - t / size
    fit = misfit == 0 if noise < 1e-9 * size else cp.norm(misfit) <= noise / size
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an inaccurate solution is judged below, on held-out readings
            cp.Problem(cp.Minimize(cp.normNuc(W)), [fit]).solve(solver=cp.SCS, eps=1e-7, max_iters=5000)
    except cp.SolverError:
        mend = f"try another {keyword('seed')}, or {keyword('method', 'cross')}"
        raise Undecided(f"the convex solver failed; {mend}") from None
    if W.value is None:
        raise Mismatch("no matrix fits the measurements, so the logits are not bilinear")
    return floats(W.value * size)


def _refit(W: Floats, rank: int, A: Floats, B: Floats, t: Floats) -> tuple[Floats, Floats]:
    """Gauss-Newton steps among matrices of this rank, which remove the convex solver's own error."""
    dim = len(W)
    for _ in range(_REFITS):
        U, values, Vt = np.linalg.svd(W)
        U, Vt = U[:, :rank], Vt[:rank]
        tangent = [np.einsum("ki,kj->kij", *pair).reshape(len(t), -1) for pair in ((A @ U, B), (A, B @ Vt.T))]
        W = U * values[:rank] @ Vt
        step = np.linalg.lstsq(np.hstack(tangent), t - np.einsum("ki,ij,kj->k", A, W, B), rcond=1e-10)[0]
        W = W + U @ step[: rank * dim].reshape(rank, dim) + step[rank * dim :].reshape(dim, rank) @ Vt
    U, values, Vt = np.linalg.svd(W)
    return U[:, :rank] * values[:rank], Vt[:rank]


def _draw_pair(rng: np.random.Generator, v: Floats) -> Floats:
    """Gaussian a and b, rounded so that every float format holds them."""
    deviation = unit_entry(len(v)) / 2
    while True:
        grains = np.clip(np.round(rng.normal(size=(2, len(v))) * _GRAINS), -4 * _GRAINS, 4 * _GRAINS)
        a, b = pair = grains * (deviation / _GRAINS)
        typical_signal = deviation * np.linalg.norm(v)
        if b.any() and abs(a @ v) > typical_signal / 4:  # an a that hides the signal is drawn again
            return floats(pair)


def _estimate(meter: Meter) -> Learned:
    """Measures enough for rank 1, 2, … in turn, until the solution predicts readings that it has not seen."""
    problem = meter.problem
    dim, rng = meter.oracle.dim, problem.rng("nuclear")
    v = np.array([float(x) for x in meter.values.v])
    pairs: list[Floats] = []
    balls: list[Ball] = []
    most, plenty = min(problem.rank or dim, dim), dim * dim + 2 * dim
    for rank in range(most, most + _EXTRA_ROUNDS + 1) if problem.rank else range(1, dim + 1):
        freedom = min(rank, dim) * (2 * dim - min(rank, dim))
        wanted = min(int(_PER_FREEDOM * freedom), plenty) + _HELD_OUT
        pairs += [_draw_pair(rng, v) for _ in range(wanted - len(pairs))]
        balls += meter.read([(token(a), token(b)) for a, b in pairs[len(balls) :]])
        A, B = np.array(pairs).transpose(1, 0, 2)
        t = np.array([float(ball.mid) for ball in balls])
        noise = float(np.hypot.reduce([float(ball.rad) for ball in balls]) + _FLOAT_NOISE * np.linalg.norm(t))
        seen = slice(0, len(t) - _HELD_OUT)
        W = _least_nuclear_norm(A[seen], B[seen], t[seen], noise)
        for found in range(1, (most if wanted > plenty else min(rank, most)) + 1):
            K, Q = _refit(W, found, A[seen], B[seen], t[seen])
            misfit = float(np.linalg.norm(np.einsum("ki,ki->k", A @ K, B @ Q.T) - t))
            if misfit <= _FIT * noise:
                learned = estimate(meter, Matrix((K, Q)), balls)
                return replace(learned, score_error=_ERROR_GROWTH * learned.score_error)
        if wanted > plenty:  # these measurements determine W, whatever its rank
            raise Mismatch(f"no matrix of rank at most {most} fits the measurements")
    raise Undecided(
        f"no matrix of rank at most {most} was found that fits the measurements; raise {keyword('rank')}"
    )


def learn_nuclear(oracle: Oracle, problem: Problem, certifying: bool) -> Learned:
    require("cvxpy", "nuclear")
    if oracle.dim > _MOST_DIM:
        nuclear, cross = keyword("method", "nuclear"), keyword("method", "cross")
        raise InputError(f"{nuclear} handles widths up to {_MOST_DIM}; use {cross}")
    if not certifying:
        return _estimate(Meter(oracle, problem))
    meter = meter_for_a_cross(oracle, problem)
    found, asked = _estimate(meter), oracle.queries
    learned = with_cross(meter, found)
    error = abs(floats(found.model.heads[0].W) - floats(learned.model.heads[0].W)).max()
    note = (
        f"The nuclear norm took {asked:,} queries, and its W was within {error:.1e} of this one in each "
        f"entry. The proof rests on a cross of {oracle.queries - asked:,} more."
    )
    return replace(learned, notes=(note, *learned.notes))
