"""Choosing the member at which a family's rank is taken."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from exactattn.checker.formulas import Formula, varying
from exactattn.errors import InputError
from exactattn.families.design import Design, Point
from exactattn.families.ranks import Ranks, ranks_at
from exactattn.numbers.scalars import scientific

_SIZES = (Fraction(1), Fraction(1, 4), Fraction(4), Fraction(1), Fraction(1, 16), Fraction(16))


def _parts_the_parameters(formula: Formula) -> bool:
    """Whether the formula may be analytic in pieces that no input crosses, as with |a| or √(a²)."""
    on_parameters, on_inputs = varying(formula), varying(formula, "input")
    return any(
        on_parameters[index]
        and (step.operation in ("log", "atan") or (step.operation == "abs" and not on_inputs[index]))
        for index, step in enumerate(formula.steps)
    )


def _scattered(design: Design, rng: np.random.Generator) -> Iterator[Point]:
    """Points of several sizes and signs. Each comes with its opposite, so both sides of 0 are met."""
    for size in _SIZES:
        theta = design.random_parameters(rng) or ()
        opposite = [x if sign else -x for x, sign in zip(theta, design.family.signs, strict=False)]
        for point in (theta, opposite):
            if point and design.defined_on(scaled := tuple(size * x for x in point)):
                yield scaled


def _shrunk(design: Design, theta: Point) -> list[Point]:
    """Members that keep scores moderate on large tokens, where a softmax is flat to thousands of bits.

    A parameter with a sign may be a divisor, so it is shrunk with the others, and then left as it is.
    """
    largest = int(max((abs(entry) for x in design.queries or () for entry in x), default=0))
    factor, signs = Fraction(1, 4 ** largest.bit_length()), design.family.signs
    points = [
        tuple(x if sign and spared else factor * x for x, sign in zip(theta, signs, strict=True))
        for spared in (False, True)
    ]
    return [point for point in dict.fromkeys(points) if largest > 1 and design.defined_on(point)]


def generic_ranks(design: Design, rng: np.random.Generator) -> Ranks:
    """At a random member. If the family has pieces of different ranks, at one in the poorest that is met."""
    in_pieces = any(map(_parts_the_parameters, design.family.formulas.values()))
    if in_pieces:  # which side of a kink is met must not be a matter of the seed
        rng = np.random.default_rng(0)
    if (theta := design.random_parameters(rng)) is None:
        raise InputError(
            "the family is undefined at every point that was tried, with entries from ½ to 3/2 in size; "
            "look for a division by zero, or a root or logarithm of a negative number"
        )

    def at_best_size(theta: Point) -> Ranks:
        return max((ranks_at(design, x, rng) for x in [*_shrunk(design, theta), theta]), key=lambda x: x.rank)

    points = [theta, *_scattered(design, rng)] if in_pieces else [theta]
    return min(map(at_best_size, points), key=lambda ranks: ranks.rank)


def plain_values(theta: Point) -> Point:
    """Near theta, with about three bits each, which are easy to read."""
    units = [Fraction(2) ** math.ceil(math.log2(abs(x) * 2 / 3 or 1)) / 8 for x in theta]
    return tuple(round(x / unit) * unit for x, unit in zip(theta, units, strict=True))


def plain_member(design: Design, theta: Point) -> Point:
    return plain if design.defined_on(plain := plain_values(theta)) else theta


def rounded_member(theta: Point) -> Point:
    """To three digits."""
    return tuple(Fraction(scientific(x, 3)) for x in theta)
