"""One member of a family: its outputs, rigorously and to any precision, and its size."""

from fractions import Fraction

from flint import arb

from exactattn import limits
from exactattn.checker.formulas import Family, Formula, outputs
from exactattn.errors import quote
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Point, balls_of
from exactattn.keywords import keyword
from exactattn.numbers.balls import Ball, arb_precision, to_grid
from exactattn.numbers.scalars import power_of_two, scientific

_SPARE_BITS = 64
_NAMED = 3


def enclosures(formula: Formula, theta: Point, x: Point, bits: int) -> list[Ball] | None:
    """Of radius 2^-bits. None where the member is undefined, or its outputs are absurdly large."""
    precision = bits + _SPARE_BITS
    while precision <= 4 * (bits + limits.BITS):
        with arb_precision(precision):
            values = outputs(formula, BALLS, balls_of(theta), balls_of(x))
            if all(y.is_finite() and y.rad() < arb(2) ** (-bits - 2) for y in values):
                return [Ball(to_grid(y, bits + 2), power_of_two(-bits)) for y in values]
        precision *= 4
    return None


def beyond(family: Family, theta: Point, bound: Fraction) -> str | None:
    """The parameters that are larger than the bound, in words."""
    large = [
        f"{quote(name)} = {scientific(x, 4)}"
        for name, x in zip(family.names, theta, strict=True)
        if abs(x) > bound
    ]
    more = f" and {len(large) - _NAMED} more" if len(large) > _NAMED else ""
    return (
        f"{', '.join(large[:_NAMED])}{more}, beyond {keyword('bound')} ({scientific(bound, 6)})"
        if large
        else None
    )
