"""Two models differ on a given input. The proof is under "Separation" in docs/certificates.md."""

from fractions import Fraction

from ..certificates import SeparatingInput
from ..claims import Separation
from ..failures.pairs import EnclosuresOverlap, OutputNotEnclosed, Side
from ..models import Interval, Model
from ..work import Work
from .assumptions import require_same_sizes
from .evaluation import compare


def check_separation(left: Model, right: Model, given: SeparatingInput, work: Work) -> Separation:
    require_same_sizes(left, right)

    # Step 1: each interval contains its model's output.
    _require_enclosed("left", left, given.left, given, work)
    _require_enclosed("right", right, given.right, given, work)

    # Step 2: the intervals are disjoint.
    return Separation(left, right, given.input, given.output, gap_between(given.left, given.right))


def gap_between(left: Interval, right: Interval) -> Fraction:
    (_, end_of_lower), (start_of_upper, _) = sorted([left, right])
    gap = start_of_upper - end_of_lower
    if gap <= 0:
        raise EnclosuresOverlap
    return gap


def _require_enclosed(
    side: Side, model: Model, claimed: Interval, given: SeparatingInput, work: Work
) -> None:
    outcome = compare(model, given.input, given.output, claimed, work)
    if not outcome.inside:
        raise OutputNotEnclosed(side, claimed, outcome.output)
