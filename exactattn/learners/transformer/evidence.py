"""The queries behind a Transformer's certificate: lines through its kinks, and probes between them.

Nothing here is trusted: it chooses what to ask, and the checker judges what the answers show.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactattn.checker.kernel.kinks import WINDOW
from exactattn.errors import Undecided
from exactattn.keywords import keyword
from exactattn.learners.inverses import design_in_order
from exactattn.learners.one_head.plan import Plan, probe
from exactattn.learners.problem import Problem
from exactattn.learners.transformer.relu_network import rational
from exactattn.models import Transformer
from exactattn.models.kinks import Kinked, reduced
from exactattn.numbers.balls import ONE, ZERO
from exactattn.numbers.matrices import Array
from exactattn.numbers.scalars import log2, power_of_two
from exactattn.numbers.tokens import Token, scaled, token
from exactattn.oracle.asking import Oracle

_DRAWS = 8  # of lines, and of points between kinks; the best is kept
_GRAIN = 2**16  # of a random entry: enough that kinks seldom meet, and short enough to check quickly
_SPARE_BITS = 48  # for the radii that the checker adds up


def denominator_bound(model: Transformer, problem: Problem) -> int:
    """For the reduced form, whose entries are products of two parameters, and sums of those."""
    network = reduced(model)
    largest = max(int(x.q) for x in (*network.v, *network.B.flat, *rational(model.W).flat))
    return max(problem.max_denominator**2, 1 << (largest - 1).bit_length())


class _Lines(NamedTuple):
    start: Array
    step: Array
    places: Array  # a row for each line, of the t at which it meets each kink

    def origins(self) -> Array:
        """The last is `start` itself."""
        dim = len(self.start)
        return np.asarray(self.start + np.eye(dim + 1, dim, dtype=int).astype(object))


def _least_gap(numbers: Array) -> fmpq:
    return min([ONE, *(upper - lower for lower, upper in pairwise(sorted(numbers)))])


def _draw(rng: np.random.Generator, dim: int) -> Array:
    return rational((2 * rng.integers(-_GRAIN // 2, _GRAIN // 2, dim) + 1) / _GRAIN)


def _lines(network: Kinked, rng: np.random.Generator) -> _Lines:
    """Lines on which the kinks lie far apart, and have different jumps."""
    found = []
    for _ in range(_DRAWS):
        lines = _Lines(_draw(rng, len(network.v)), _draw(rng, len(network.v)), np.empty(0))
        rates = network.B @ lines.step
        if all(rates) and _least_gap(network.signs * abs(rates)):
            places = -(lines.origins() @ network.B.T) / rates
            found.append((min(map(_least_gap, places)), lines._replace(places=places)))
    gap, lines = max(found, key=lambda each: each[0], default=(ZERO, lines))
    if not gap:
        raise Undecided(
            f"no line was found that meets the kinks one at a time; try another {keyword('seed')}"
        )
    shrink = power_of_two(log2(gap / WINDOW) - 1)
    return _Lines(lines.start, lines.step * shrink, lines.places / shrink)


def _centre(network: Kinked, lines: _Lines, rng: np.random.Generator) -> Array:
    """A point far from the kinks, where the network is steep. It is so on one side of any kink."""
    places = sorted(lines.places[-1]) or [ZERO]
    between = [
        (lower + upper) / 2 for lower, upper in pairwise([places[0] - WINDOW, *places, places[-1] + WINDOW])
    ]
    points = [lines.start + lines.step * t.floor() for t in between]
    points += [_draw(rng, len(network.v)) for _ in range(_DRAWS)]
    points = [x * power_of_two(-log2(abs(x).max())) for x in points if any(x)]
    return np.asarray(max(points, key=lambda x: network.room(x) * abs(network.gradient(x)).max()))


class _Probes(NamedTuple):
    a: list[Token]
    b: list[Token]
    lost_bits: int  # between an error in an answer and that in W


def _probes(model: Transformer, network: Kinked, centre: Array) -> _Probes:
    """Both tokens of each probe stay in the centre's piece, and its logit is at most about 1."""
    dim, gradient = model.dim, network.gradient(centre)
    if not any(gradient):
        raise Undecided("the network is zero, so no answer depends on W")
    # The b have the eigenvalues `apart` and `apart` + Σ centre, which the sign keeps from 0.
    apart = power_of_two(log2(network.room(centre)) - 3) * (1 if centre.sum() > 0 else -1)
    b = centre + np.eye(dim, dtype=int).astype(object) * apart
    scale = abs(model.heads[0].scale.approximate(8))
    largest_pull = scale * abs(rational(model.W) @ b.T).max()
    length = min(abs(apart), power_of_two(-2 - log2(largest_pull)) if largest_pull else ONE)
    plan = Plan.for_values(gradient.tolist(), fmpq(1, 2))
    lost = -log2(length**2 * abs(apart) * min(ONE, abs(gradient).max()) * min(ONE, scale))
    return _Probes([scaled(plan.direction(i, ONE), length) for i in range(dim)], [*map(token, b)], lost)


def gather_evidence(
    oracle: Oracle, problem: Problem, model: Transformer, max_denominator: int
) -> dict[str, Any]:
    """Ask the queries, and return the rest of what a certificate needs."""
    network, rng, dim = reduced(model), problem.rng("kinks"), model.dim
    lines = _lines(network, rng)
    centre = _centre(network, lines, rng)
    probes = _probes(model, network, centre)
    farthest = max([ONE, *abs(lines.places).flat])
    jumps = network.signs * abs(network.B @ lines.step)
    sharpest = min([*abs(jumps), _least_gap(jumps)])
    bits = (
        2 * max(64, max_denominator.bit_length()) + probes.lost_bits + log2(farthest / sharpest) + _SPARE_BITS
    )

    axes = [{i: ONE} for i in range(dim)]
    oracle.ask([[scaled(x, sign)] for x in axes for sign in (ONE, -ONE)], bits)
    for origin, places in zip(lines.origins(), lines.places, strict=True):
        oracle.ask([[token(origin + lines.step * (t + k))] for t in places for k in range(-2, 3)], bits)
    oracle.ask([probe(a, b) for b in probes.b for a in probes.a], bits)
    return {
        "lines": {"start": [*map(str, lines.start)], "step": [*map(str, lines.step)]},
        "piece": [*map(str, centre)],
        "plan": design_in_order(axes, [probes.a] * dim, probes.b, dim),
    }
