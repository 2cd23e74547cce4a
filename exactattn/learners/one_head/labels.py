"""One head from the signs of its outputs (Appendix B of the paper): W, and v up to a positive factor.

Where the label of [λa + b; b] flips, σ(λ·aᵀ(Wb + u))·λ·a·v = −(c + b·v). Bisection finds that λ, and a
logit then gives aᵀ(Wb + u). Bisections run side by side, so a batched target answers them together.
"""

from collections.abc import Callable

import numpy as np

from exactattn.errors import Mismatch, NotIdentifiable, Undecided
from exactattn.keywords import keyword
from exactattn.learners.one_head.brackets import Flips, with_brackets
from exactattn.learners.one_head.plan import Plan
from exactattn.learners.problem import Learned, Problem
from exactattn.models import Head, Model
from exactattn.numbers.matrices import Floats, floats
from exactattn.oracle.asking import Oracle

_STEPS = 46  # halvings of a bracket; float64 has little more to give
_FAR = 2.0**60  # a token this long outweighs c
_REACH = 60  # token lengths range over 2^±60

Labels = Callable[[Floats], Floats]  # one parameter for each search → one label for each


def _bisect(label: Labels, low: Floats, high: Floats, steps: int = _STEPS) -> Floats:
    """Where each label turns from negative, at `low`, to positive, at `high`."""
    for _ in range(steps):
        middle = (low + high) / 2
        positive = label(middle) > 0
        low, high = np.where(positive, low, middle), np.where(positive, middle, high)
    return (low + high) / 2


def _direction(oracle: Oracle, far: float) -> Floats:
    """v, scaled so that its largest entry is ±1."""

    def label(tokens: Floats) -> Floats:
        return oracle.ask_floats(far * tokens[:, None, :])

    axes = np.eye(oracle.dim)
    signs = label(axes)
    if not len(live := np.flatnonzero(signs != label(-axes))):
        raise NotIdentifiable("one-token labels never change, so v = 0 and no label depends on W")
    pivot = live[0]
    for i in live[1:]:
        if label(np.array([signs[i] * axes[i] - signs[pivot] * axes[pivot]]))[0] > 0:
            pivot = i
    v, others = signs[pivot] * axes[pivot], live[live != pivot]
    if len(others):  # t·v_pivot − |vᵢ| turns positive at t = |vᵢ / v_pivot|
        down = -signs[others, None] * axes[others]
        ends = np.zeros(len(others)), np.ones(len(others))
        v[others] = signs[others] * _bisect(lambda t: label(t[:, None] * v + down), *ends, 52)
    return floats(v)


def _constant(oracle: Oracle, v: Floats) -> float:
    """c on the scale of v: first its exponent, and then its digits."""
    unit = v / (v @ v)

    def label(t: Floats) -> Floats:
        return oracle.ask_floats(t[:, None, None] * unit)

    tiny = np.array([1 / _FAR])
    if (side := label(tiny)[0]) != label(-tiny)[0]:
        return 0.0
    exponent = _bisect(lambda e: -side * label(-side * 2**e), np.array([-_REACH]), np.array([_REACH]), 8)
    return float(
        side * _bisect(lambda t: -side * label(-side * t), 2 ** (exponent - 1), 2 ** (exponent + 1), 52)[0]
    )


class _Prober:
    """Reads σ(λ·aᵀ(Wb + u)) at the λ where the label flips, for a·v > 0 > c + b·v."""

    def __init__(self, oracle: Oracle, v: Floats, c: float) -> None:
        self.oracle, self.v, self.c = oracle, v, c

    def weights(self, A: Floats, B: Floats, steps: int) -> tuple[Floats, Floats]:
        """The weights and their λ. A weight below 2/9 comes back as 2/9."""
        unit = -(self.c + B @ self.v) / (A @ self.v)  # the λ at which a weight of 1 would flip the label

        def label(stretch: Floats) -> Floats:
            return self.oracle.ask_floats(np.stack([(stretch * unit)[:, None] * A + B, B], axis=1))

        # Bisecting at 2 first keeps the search on the flip nearest to even attention.
        above = label(np.full(len(A), 2.0)) > 0
        low, high = np.where(above, 1.0, 2.0), np.where(above, 2.0, 4.5)
        stretch = _bisect(label, low, high, steps)
        return 1 / stretch, stretch * unit


def _usable(weights: Floats) -> Floats:
    return floats((weights > 0.25) & (weights < 0.9))


def learn_from_labels(oracle: Oracle, problem: Problem, certifying: bool = False) -> Learned:
    dim, rng = oracle.dim, problem.rng("labels")
    v = _direction(oracle, _FAR if problem.bias else 1.0)
    c = _constant(oracle, v) if problem.bias else 0.0
    plan = Plan.for_values(v.tolist(), 0.5)
    A = np.eye(dim) + np.outer(plan.signs, np.eye(dim)[plan.pivot])
    A *= np.sign(A @ v)[:, None]
    # Last tokens sit just on the negative side of the boundary c + b·v = 0; with biases one more gives u.
    origin, offsets = -c * v / (v @ v), -np.vstack([A, 3 * A[[plan.pivot]]] if problem.bias else [A])
    prober = _Prober(oracle, v, c)

    # The distance from the boundary sets the size of the logits. Find the largest that keeps them moderate.
    count = min(4, dim * dim)
    pilot_A, pilot_B = (rng.uniform(0, 2 / dim, (count, dim)) @ A * sign for sign in (1, -1))
    pilot_A, pilot_B = pilot_A * np.sqrt(dim), pilot_B * np.sqrt(dim)

    def too_large(exponent: Floats) -> Floats:
        weights, _ = prober.weights(pilot_A, origin + 2 ** exponent[0] * pilot_B, 3)
        return np.array([1.0 if abs(weights - 0.5).max() > 0.07 else -1.0])

    size = 2 ** _bisect(too_large, np.array([-_REACH]), np.array([_REACH]), 7)[0]

    B, lengths, pulls, error = [], [], [], 0.0
    for offset in offsets:
        for _ in range(12):
            b = origin + size * offset
            if _usable(prober.weights(A, np.tile(b, (dim, 1)), 3)[0]).all():
                weights, stretch = prober.weights(A, np.tile(b, (dim, 1)), _STEPS)
                break
            size /= 2
        else:
            if size < 2.0 ** (1 - _REACH) or size < 1e-6 * abs(c):
                raise Undecided("W or c is too large for float64 labels to show a moderate attention weight")
            raise Mismatch("attention stays saturated however short the probe, which no softmax head does")
        B.append(b)
        lengths.append(stretch)
        pulls.append(np.linalg.solve(A, np.log(weights / (1 - weights)) / stretch))
        error = max(error, 2.0 ** (8 - _STEPS) * (1 + abs(c) / size) / (stretch.min() * size))
    design = np.hstack([np.array(B) - origin, np.full((len(B), int(problem.bias)), size)])
    if np.linalg.cond(design) > 1e10:
        raise Undecided(
            f"the probes came too near each other to separate W from u; try another {keyword('seed')}"
        )
    solved = np.linalg.solve(design, np.array(pulls)).T / float(problem.scale)
    W = solved[:, :dim]
    u = solved[:, dim] * size - W @ origin if problem.bias else None
    note = "Labels fix v (and c) only up to a positive factor; the largest entry of v is set to ±1."
    model = Model([Head(W, v, u=u, scale=problem.scale)], floats(c))
    learned = Learned(model, score_error=error, notes=(note,))
    return (
        with_brackets(oracle, problem, learned, Flips(A, floats(B), floats(lengths)))
        if certifying
        else learned
    )
