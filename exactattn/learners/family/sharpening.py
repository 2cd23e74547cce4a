"""From a fit in float64 to as many bits as exact answers have, by Newton's method."""

from collections.abc import Sequence

from flint import arb, arb_mat

from exactattn.checker.certificates import Observation
from exactattn.checker.formulas import Family, outputs
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Point, balls_of
from exactattn.families.ranks import Row, minor
from exactattn.numbers.balls import Ball, arb_precision, to_grid
from exactattn.numbers.recognition import snap
from exactattn.numbers.scalars import power_of_two, to_fmpq, to_fraction

LOST_BITS = 128  # allowed for, between the answers and the parameters
_MOST_STEPS = 24


def _misfits(family: Family, theta: Point, observations: Sequence[Observation]) -> list[arb]:
    member = balls_of(theta)
    return [
        outputs(family.formula_for(y.x), BALLS, member, balls_of(y.x))[y.output]
        - BALLS.number((y.answer[0] + y.answer[1]) / 2)
        for y in observations
    ]


def newton(
    family: Family, theta: Point, observations: Sequence[Observation], columns: Sequence[int], bits: int
) -> Point | None:
    """The member that gives as many answers as there are columns to move. None if the steps do not settle."""
    rows, values = [Row(y.x, y.output) for y in observations], list(theta)
    with arb_precision(bits + 2 * LOST_BITS):
        for _ in range(_MOST_STEPS if columns else 0):
            misfits = arb_mat([[x.mid()] for x in _misfits(family, tuple(values), observations)])
            steps = (
                minor(family, tuple(values), rows, columns, BALLS)
                .mid()
                .solve(misfits, nonstop=True)
                .entries()
            )
            if not all(step.is_finite() for step in steps):
                return None
            longest = max(arb(1), *(abs(step.mid()) for step in steps))  # a far start must not overshoot
            for k, step in zip(columns, steps, strict=True):
                values[k] = to_fraction(to_grid(BALLS.number(values[k]) - step / longest, bits))
            if all(abs(step.mid()) < arb(2) ** (-bits // 2 - LOST_BITS // 2) for step in steps):
                return tuple(values)
    return None if columns else theta


def recognised(theta: Point, bits: int, max_denominator: int) -> tuple[Point, bool]:
    """Each value as the fraction that it seems to be, where there is one; and whether all are."""
    fractions = [snap(Ball(to_fmpq(x), power_of_two(LOST_BITS - bits)), max_denominator) for x in theta]
    values = tuple(
        x if found is None else to_fraction(found) for x, found in zip(theta, fractions, strict=True)
    )
    return values, all(found is not None for found in fractions)


def gives(family: Family, theta: Point, observations: Sequence[Observation], bits: int) -> bool:
    """All the answers, as far as a member that is known to so many bits can."""
    with arb_precision(bits + 2 * LOST_BITS):
        return all(abs(x) < arb(2) ** (2 * LOST_BITS - bits) for x in _misfits(family, theta, observations))
