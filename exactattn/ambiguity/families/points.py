"""Choosing the parameters at which a family's rank is taken."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from exactattn.ambiguity.families.design import Design, Point
from exactattn.ambiguity.families.ranks import Ranks, ranks_at
from exactattn.errors import InputError

_SIZES = (Fraction(1), Fraction(1, 4), Fraction(4), Fraction(1), Fraction(1, 16), Fraction(16))


def _scattered(design: Design, rng: np.random.Generator) -> Iterator[Point]:
    """Points of several sizes and signs. Each comes with its opposite, so both sides of 0 are met."""
    for size in _SIZES:
        theta = design.random_parameters(rng) or []
        opposite = [x if sign else -x for x, sign in zip(theta, design.family.signs, strict=False)]
        for point in (theta, opposite):
            if point and design.defined_at(scaled := [size * x for x in point]):
                yield scaled


def _require_one_rank(design: Design, ranks: Ranks, rng: np.random.Generator) -> None:
    """An analytic family has one rank almost everywhere. One with a kink may have another on each side."""
    for point in _scattered(design, rng):
        if (other := len(ranks_at(design, point, rng).missing)) != len(ranks.missing):
            fewer, more = sorted(len(point) - missing for missing in (other, len(ranks.missing)))
            raise InputError(
                f"the family's rank is {more} for some parameters and seems to be {fewer} for others, as "
                "with a kink such as sqrt(a**2); write it for one side, with Symbol('a', positive=True)"
            )


def _shrunk(design: Design, theta: Point) -> Point | None:
    """Parameters that keep scores moderate on large tokens, where a softmax is flat to thousands of bits."""
    entries = (abs(entry) for inputs in (design.queries or {}).values() for x in inputs for entry in x)
    largest = int(max(entries, default=0))
    shrunk = [x / 4 ** largest.bit_length() for x in theta]
    return shrunk if largest > 1 and design.defined_at(shrunk) else None


def generic_point(design: Design, rng: np.random.Generator) -> tuple[Point, Ranks]:
    """Random parameters, and the ranks there. Raises InputError if the family has no one rank."""
    branches = any(circuit.has_branches for circuit in design.family.circuits.values())
    if branches:  # which side of a kink is met must not be a matter of the seed
        rng = np.random.default_rng(0)
    if (theta := design.random_parameters(rng)) is None:
        raise InputError(
            "the family is undefined at every point that was tried, with entries from ½ to 3/2 in size; "
            "look for a division by zero, or a root or logarithm of a negative number"
        )
    ranks = ranks_at(design, theta, rng)
    shrunk = _shrunk(design, theta) if ranks.missing else None
    if shrunk is not None and (there := ranks_at(design, shrunk, rng)).rank > ranks.rank:
        return shrunk, there
    if branches:
        _require_one_rank(design, ranks, rng)
    return theta, ranks
