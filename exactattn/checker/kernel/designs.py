"""Recovery, steps 1 to 5 for any tokens: the design says which answers make up each linear system.

With biases, a token has a last coordinate 1, which meets c in a value and u in a pull Wb + u. An entry
that is assumed to be 0 is one more equation, of radius 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ..certificates import Assumptions, Design, System
from ..failures.recovery import NoEquation
from ..models import Token
from ..work import Work, height
from .arithmetic import ONE, ZERO, difference
from .logits import Logits
from .systems import Solution
from .transcript import Bound, Exchange


class _Reading(NamedTuple):
    """aᵀ(Wb + u) has this bound."""

    a: Token
    b: Token
    bound: Bound


def _extended(x: Token, dim: int, assumptions: Assumptions) -> Token:
    return x | {dim: ONE} if assumptions.bias else x


def _units(coordinates: Sequence[int]) -> list[Token]:
    return [{k: ONE} for k in coordinates]


def _solved(
    rows: list[Token], bounds: list[Bound], zeros: Sequence[int], inverse: Sequence[Token], work: Work
) -> list[Bound]:
    return Solution.of(rows + _units(zeros), inverse, work).bounds(bounds + [Bound(ZERO)] * len(zeros), work)


def bound_values(
    exchanges: list[Exchange], system: System, dim: int, assumptions: Assumptions, work: Work
) -> tuple[Bound, list[Bound]]:
    """Of c and v. On copies of one token x, the output is c + x·v."""
    used = [exchanges[k] for k in system.answers]
    for exchange in used:
        work.spend(16 * sum(map(len, exchange.input)))
        if any(x != exchange.input[0] for x in exchange.input):
            raise NoEquation(exchange.position)
    rows = [_extended(exchange.input[0], dim, assumptions) for exchange in used]
    misses = [Bound(exchange.outcome.miss, exchange) for exchange in used]
    bounds = _solved(rows, misses, assumptions.zero_columns, system.inverse, work)
    return bounds[dim] if assumptions.bias else Bound(ZERO), bounds[:dim]


def _reading(exchange: Exchange, earlier: Sequence[_Reading], logits: Logits) -> _Reading:
    """Of an input with one token besides the last, or of an earlier pair with a third token added."""
    b, work = exchange.input[-1], logits.work
    work.spend(16 * sum(map(len, exchange.input)))
    keys = [x for x in exchange.input if x != b]
    if keys and all(x == keys[0] for x in keys):
        a = difference(keys[0], b, work)
        if (radius := logits.of_pair(a, b, exchange)) is not None:
            return _Reading(a, b, Bound(radius, exchange))
    elif len(keys) == 2 == len(exchange.input) - 1:
        for _, _, (pair_radius, pair) in earlier:
            work.spend(16 * sum(map(len, exchange.input)))
            for x, z in (keys, keys[::-1]):
                if pair is None or pair.input != (z, b):
                    continue
                if (radius := logits.of_third(x, exchange, pair, pair_radius)) is not None:
                    return _Reading(difference(x, b, work), b, Bound(radius, exchange))
    raise NoEquation(exchange.position)


def _readings(exchanges: list[Exchange], system: System, logits: Logits) -> list[_Reading]:
    readings: list[_Reading] = []
    for k in system.answers:
        readings.append(_reading(exchanges[k], readings, logits))
    return readings


def _all_at_once(
    readings: list[_Reading], system: System, dim: int, assumptions: Assumptions, work: Work
) -> list[list[Bound]]:
    width, rows = dim + assumptions.bias, []
    for a, b, _ in readings:
        last = _extended(b, dim, assumptions)
        work.spend(24 * len(a) * len(last), max(map(height, (*a.values(), *last.values()))))
        rows.append({i * width + j: x * y for i, x in a.items() for j, y in last.items()})
    bounds = _solved(rows, [reading.bound for reading in readings], (), system.inverse, work)
    return [bounds[start : start + width] for start in range(0, len(bounds), width)]


def bound_scores(
    exchanges: list[Exchange], design: Design, dim: int, assumptions: Assumptions, logits: Logits
) -> list[list[Bound]]:
    """Of each row of W, followed by its entry of u if there are biases."""
    work, every = logits.work, [_readings(exchanges, system, logits) for system in design.scores]
    if design.last_inverse is None:
        return _all_at_once(every[0], design.scores[0], dim, assumptions, work)
    pulls = []
    for system, readings in zip(design.scores, every, strict=True):
        for k, reading in zip(system.answers, readings, strict=True):
            if reading.b != readings[0].b:
                raise NoEquation(k)
        rows, bounds = [x.a for x in readings], [x.bound for x in readings]
        pulls.append(_solved(rows, bounds, assumptions.zero_rows, system.inverse, work))
    lasts = [_extended(readings[0].b, dim, assumptions) for readings in every]
    solution = Solution.of(lasts + _units(assumptions.zero_columns), design.last_inverse, work)
    zeros = [Bound(ZERO)] * len(assumptions.zero_columns)
    return [solution.bounds([*row, *zeros], work) for row in zip(*pulls, strict=True)]
