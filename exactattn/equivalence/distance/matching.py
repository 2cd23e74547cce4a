"""Pairing the heads of two layers, and measuring each pair. Small sketches choose the partners."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from exactattn.equivalence.distance.distances import (
    RESOLUTION,
    Difference,
    Differences,
    constant_difference,
    head_differences,
)
from exactattn.equivalence.distance.folding import Factors, Folded
from exactattn.equivalence.distance.settings import pairs_of
from exactattn.numbers.matrices import Floats, floats

_SIDE = 8
_BIASES = ("u", "key_bias", "c")
_SUMMING = 8  # a folded bias is a long sum, which a wide format rounds at every step
_WIDE = 1e-5  # a tolerance below this is that of a wide format


@cache
def _directions(size: int, seed: int) -> Floats:
    return np.random.default_rng([size, seed]).normal(size=(size, _SIDE))


def _sketch(factors: Factors, mixing: Floats | float = 1.0) -> Floats:
    keys, queries = (rows @ _directions(rows.shape[1], side) for side, rows in enumerate(factors))
    return floats(((mixing * keys).T @ queries).real)


def score_sketch(layer: Folded, index: int, columns: slice) -> Floats:
    """Of these columns of the keys and queries. The last holds the biases."""
    turning, still = (Factors(K[:, columns], Q[:, columns]) for K, Q in layer.score(index)[:2])
    return _sketch(turning, _directions(len(turning.keys), 2)) + _sketch(still)


def _apart(a: Floats, b: Floats) -> float:
    return float(norm(a - b) / (max(norm(a), norm(b)) or 1))


class Sketch(NamedTuple):
    """8×8 matrices that are linear in a head's invariants, so that their distances estimate the true ones."""

    scores: Floats
    values: Floats

    @classmethod
    def of(cls, layer: Folded, index: int) -> "Sketch":
        return cls(score_sketch(layer, index, slice(None)), _sketch(layer.value(index)))

    def apart(self, other: "Sketch") -> list[float]:
        """The distances of the scores and of the values, the smaller first."""
        return sorted(map(_apart, self, other))


def allowed(part: str, rtol: float) -> float:
    """What a format whose rounding is `rtol` may do to this part."""
    return _SUMMING * rtol if part in _BIASES and rtol < _WIDE else rtol


def agree(parts: Differences, rtol: float) -> bool:
    return all(difference.within(allowed(part, rtol)) for part, difference in parts.items())


class Pair(NamedTuple):
    left: int
    right: int
    parts: Differences

    @property
    def distance(self) -> float:
        return max(difference.relative for difference in self.parts.values())


@dataclass(frozen=True, eq=False)
class Matched:
    """Two layers with their heads paired off. Nothing is measured until it is asked for."""

    left: Folded
    right: Folded
    partners: Sequence[tuple[int, int]]

    @cached_property
    def pairs(self) -> list[Pair]:
        return [Pair(a, b, head_differences(self.left, self.right, a, b)) for a, b in self.partners]

    @cached_property
    def c(self) -> Difference:
        return constant_difference(self.left, self.right, (pair.parts for pair in self.pairs))

    @property
    def complete(self) -> bool:
        return len(self.left.heads) == len(self.partners) == len(self.right.heads)

    def differences(self) -> dict[str, float]:
        """The largest relative difference in each part."""
        largest = {"c": self.c.relative}
        for part, difference in (item for pair in self.pairs for item in pair.parts.items()):
            largest[part] = max(largest.get(part, 0.0), difference.relative)
        return largest

    def faulty(self, rtol: float) -> list[Pair]:
        return [pair for pair in self.pairs if not agree(pair.parts, rtol)]

    def agrees(self, rtol: float) -> bool:
        return self.complete and not self.faulty(rtol) and agree({"c": self.c}, rtol)


def sketches(layer: Folded) -> dict[int, Sketch]:
    return {index: Sketch.of(layer, index) for index in layer.heads}


def comparable(left: Folded, right: Folded, mine: int, theirs: int) -> bool:
    return pairs_of(left.heads[mine].score) == pairs_of(right.heads[theirs].score)


def partners(left: Folded, right: Folded) -> list[tuple[int, int]]:
    """Each head with the likeliest one that is still free. Where float64 cannot tell, their order decides."""
    A, B = sketches(left), sketches(right)

    def cost(pair: tuple[int, int]) -> tuple[float, int]:
        # Either half may be the broken one: matching by scores alone would blame the values for a scale.
        nearer, farther = A[pair[0]].apart(B[pair[1]])
        return max(nearer + farther / 64, RESOLUTION), abs(list(A).index(pair[0]) - list(B).index(pair[1]))

    chosen: dict[int, int] = {}
    for a, b in sorted(((a, b) for a in A for b in B if comparable(left, right, a, b)), key=cost):
        if a not in chosen and b not in chosen.values():
            chosen[a] = b
    return sorted(chosen.items())
