"""Comparing a member with its target on fresh queries: longer, larger and smaller than the first."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from exactattn import limits
from exactattn.checker.formulas import Formula, evaluate, gradient, outputs
from exactattn.errors import Overflow, counted
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Point, balls_of
from exactattn.families.reading import Reading
from exactattn.learners.family.learner import Estimate, rounding_of
from exactattn.learners.family.observing import Inputs, ask
from exactattn.learners.family.sharpening import LOST_BITS
from exactattn.learners.lengths import as_long_as_it_goes
from exactattn.numbers.balls import Ball, arb_precision
from exactattn.numbers.scalars import scientific, to_fmpq, to_fraction

# log₂ of the tokens' sizes. On large ones a clip or a cap shows, and those are asked with both signs.
_EXPONENTS, _LARGE = (0, 2, -2, 4, 6), 6
_SHARP_EXPONENTS = (-30, -100)  # here exact answers expose huge terms that cancel
_RETREATS = (1, 2, 4, 16, 256)  # factors by which tokens shrink while the target overflows
_FLOAT_BITS = 256


@dataclass(frozen=True)
class Fresh:
    """The target's answers on a fresh input."""

    formula: Formula
    x: Point
    answers: Sequence[Ball]

    def rules_out(self, member: Point, radius: Fraction) -> bool:
        """All members within the radius of this one, rigorously."""
        with arb_precision(limits.BITS // 8):
            box = [t + arb(0, to_fmpq(radius)) for t in balls_of(member)]
            values = outputs(self.formula, BALLS, box, balls_of(self.x))
            return any(abs(y - mid) > rad for y, (mid, rad) in zip(values, self.answers, strict=True))


@dataclass(eq=False)
class Misfit(Exception):
    """A fresh answer that the learned member does not give. Another member still may."""

    fresh: Fresh
    words: str


def _excess(
    formula: Formula, estimate: Estimate, x: Point, answers: Sequence[Ball], rounding: float
) -> float:
    """The largest misfit that nothing explains, or 0. Where the member is undefined, nothing is compared."""
    theta = balls_of(estimate.theta)
    values = evaluate(formula, BALLS, theta, balls_of(x))
    for output, answer in enumerate(answers):
        y = values[formula.outputs[output]]
        allowed = answer.rad * (1 if rounding else 1 + abs(y))  # a box may take its bits as relative
        if not estimate.exact:
            slopes = [abs(slope) for slope in gradient(formula, BALLS, values, output, len(theta))]
            least = arb(2) ** (LOST_BITS - estimate.bits) if estimate.bits else arb(0)
            moves = [
                least + 4 * error + rounding**0.75 * abs(t)
                for error, t in zip(estimate.errors, theta, strict=True)
            ]
            size = abs(y) + estimate.samples.typical
            allowed += rounding**0.75 * size + sum(
                slope * move for slope, move in zip(slopes, moves, strict=True)
            )
        if abs(misfit := y - arb(answer.mid)) > allowed:
            return float(abs(misfit).mid()) or float(np.finfo(float).tiny)
    return 0


def confirm_member(inputs: Inputs, reading: Reading, estimate: Estimate) -> list[Fresh]:
    """Raises Misfit if this member is not the target."""
    oracle, family, dim = inputs.oracle, reading.family, reading.family.dim
    rounding = 0.0 if oracle.sharp else max(rounding_of(oracle), 2.0**-53)

    asked: list[Fresh] = []

    def compare(x: Point) -> None:
        if (formula := reading.formula_on(x)) is None:
            return
        bits = (estimate.bits or _FLOAT_BITS) + 3 * max(0, x[0].denominator.bit_length())
        answers = ask(oracle, x, bits, len(formula.outputs))
        asked.append(Fresh(formula, x, answers))
        oracle.coverage.entry = max(oracle.coverage.entry, *map(abs, x))
        with arb_precision(2 * bits):
            if misfit := _excess(formula, estimate, x, answers, rounding):
                words = (
                    f"the member that fits the first answers is off by {scientific(to_fraction(misfit))} "
                    f"on a fresh input of {counted(len(x) // dim, 'token')}, with entries up to "
                    f"{scientific(max(map(abs, x)))}"
                )
                raise Misfit(asked[-1], words)

    def compare_or_retreat(tokens: Sequence[Point]) -> None:
        *attempts, smallest = (
            tuple(entry * Fraction(1, k) for x in tokens for entry in x) for k in _RETREATS
        )
        for attempt in attempts:
            with suppress(Overflow), np.errstate(all="ignore"):
                return compare(attempt)
        return compare(smallest)

    longest = max(family.formulas)
    # A parameter that first appears in longer inputs has no value yet.
    further = [n for n in reading.lengths_read if longest < n < min(reading.late.values(), default=n + 1)]
    shapes = [(longest, exponent) for exponent in _EXPONENTS + _SHARP_EXPONENTS * oracle.sharp]
    shapes += [(length, -1) for length in dict.fromkeys(further[:4] + further[-1:])]
    drawn = [inputs.draw(length, exponent) for length, exponent in shapes]
    for length in dict.fromkeys([1, min(2, longest), longest]):
        drawn += inputs.both_signs(length, _LARGE)
    for x in drawn:
        tokens = [x[start : start + dim] for start in range(0, len(x), dim)]
        if len(tokens) > longest:
            as_long_as_it_goes(oracle, tokens, compare_or_retreat)
            continue
        with oracle.validating():
            compare_or_retreat(tokens)
        oracle.coverage.answers, oracle.coverage.length = (
            oracle.coverage.answers + 1,
            max(oracle.coverage.length, longest),
        )
    return asked
