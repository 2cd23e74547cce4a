"""Whether heads that pair off agree within the tolerance, and if not, in which parts.

Plain heads are judged in exact arithmetic, so that "close" comes with a bound. The others are measured.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from flint import fmpq

from exactattn.equivalence.causes import Cause
from exactattn.equivalence.distance.bound import Closeness, Gap, measure
from exactattn.equivalence.distance.damage import MOST_DAMAGE, damaged
from exactattn.equivalence.distance.distances import RESOLUTION, Fault
from exactattn.equivalence.distance.matching import Matched
from exactattn.equivalence.distance.outputs import OutputGap
from exactattn.equivalence.distance.rounding import beyond_rounding
from exactattn.equivalence.distance.tolerance import is_cast, rounding_explains
from exactattn.models import Head, Model
from exactattn.numbers.scalars import scientific, to_fraction

_Part = tuple[int | None, str, tuple[Head | Model, Head | Model], Gap]  # a `Fault`, its owners, and its gap


@dataclass(frozen=True)
class Tolerance:
    rtol: fmpq
    by_format: bool  # each part is held to the formats of its own tensors, and `rtol` is the loosest

    @property
    def measurable(self) -> float:
        """`rtol`, or the least that float64 can check."""
        return max(float(self.rtol), RESOLUTION)


@dataclass(frozen=True)
class Judgement:
    """The models are close if there is neither a fault nor an objection."""

    differences: dict[str, float]  # the largest relative one in each part
    faults: Sequence[Fault]
    objection: Cause | None
    closeness: Closeness


def judge_exactly(matched: Matched, tolerance: Tolerance) -> Judgement:
    left, right = matched.left.model, matched.right.model
    heads = [(matched.left.heads[a], matched.right.heads[b]) for a, b in matched.partners]
    gaps = measure(left, right, heads, tolerance.rtol)
    parts = [
        (index, name, pair, gap)
        for (index, _), pair, of_head in zip(matched.partners, heads, gaps.heads, strict=True)
        for name, gap in of_head.items()
        # Equal scores may be written with two irrational scales, whose enclosures do not cancel.
        if name == "v" or pair[0].scale == pair[1].scale or pair[0].score.order(pair[1].score)
    ]
    judged: list[_Part] = [*parts, (None, "c", (left, right), gaps.c)]
    differences = {
        part: float(max((gap.relative for _, name, _, gap in judged if name == part), default=0))
        for part in "Wuvc"
    }
    if not tolerance.by_format:
        faults = [(head, name) for head, name, _, gap in judged if gap.relative > to_fraction(tolerance.rtol)]
        return Judgement(differences, faults, None, gaps.closeness)
    faults = [(head, name) for head, name, pair, gap in judged if not rounding_explains(name, *pair, gap)]
    if faults and not is_cast(left, right):
        return Judgement(differences, faults, None, gaps.closeness)
    spoiled = " and ".join(damaged(left, right, gaps))
    words = f"Only rounding differs, but cancellation or underflow lets it spoil {spoiled}."
    return Judgement(differences, [], Cause("rounding", words) if spoiled else None, gaps.closeness)


def _faults_above(matched: Matched, rtol: float) -> list[Fault]:
    parts = [(pair.left, *part) for pair in matched.pairs for part in pair.parts.items()]
    return [(head, name) for head, name, gap in [*parts, (None, "c", matched.c)] if not gap.within(rtol)]


def _objection(tolerance: Tolerance, gap: OutputGap) -> Cause | None:
    if not tolerance.by_format and float(tolerance.rtol) < RESOLUTION:
        return Cause("unknown", "The difference is too slight for float64 to say where it is.")
    if gap.relative <= (float(MOST_DAMAGE) if tolerance.by_format else math.sqrt(float(tolerance.rtol))):
        return None
    slight = "Only rounding differs" if tolerance.by_format else "The parameters agree within the tolerance"
    moved = f"outputs move by {scientific(100 * gap.relative)}%"
    return Cause("rounding", f"{slight}, but the difference spoils the layer: {moved}.")


def judge_by_measuring(matched: Matched, tolerance: Tolerance, gap: OutputGap) -> Judgement:
    differences = matched.differences()
    faults = beyond_rounding(matched) if tolerance.by_format else _faults_above(matched, tolerance.measurable)
    closeness = Closeness(Fraction(max(differences.values())))
    return Judgement(differences, list(faults), _objection(tolerance, gap), closeness)
