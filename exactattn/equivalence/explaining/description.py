"""Where two layers differ, for want of a mistake that says why."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from exactattn.equivalence.causes import Cause
from exactattn.equivalence.distance.distances import PARTS, Differences, Fault, head_differences
from exactattn.equivalence.distance.matching import Matched, Pair, score_sketch
from exactattn.equivalence.distance.settings import with_form
from exactattn.errors import counted, listed
from exactattn.models import Head
from exactattn.models.score import Score
from exactattn.numbers.scalars import scientific

_IN_C = "the output bias and the value bias"
_UNLIKE = 0.5  # a relative distance
_WIDEST_HEAD = 10**5  # past this, nearly any ratio is close to the root of some whole number
_LEAST_RESCALING = 1 / 500  # a ratio nearer to 1 than this would print as about 1


def _factor_text(ratio: float, rtol: float) -> str:
    """A ratio above 1, named as a square root if it is one, since that points to a missing 1/√d."""
    square = round(ratio**2)
    is_near = abs(ratio**2 / square - 1) < 2 * rtol  # squaring doubles a relative error
    if is_near and square < _WIDEST_HEAD and math.isqrt(square) ** 2 != square:
        return f"{square**0.5:.4g} (√{square})"
    return scientific(ratio, 4)


def _rescaling_text(ratio: float, rtol: float) -> str:
    """For scores that are `ratio` times as large on the right."""
    if ratio < 0:
        return f"scores on the right are {scientific(ratio, 4)} times those on the left"
    side, ratio = ("right", ratio) if ratio > 1 else ("left", 1 / ratio)
    return f"scores are {_factor_text(ratio, rtol)} times larger on the {side}"


def _after(matched: Matched, pairs: Sequence[Pair], edit: Callable[[Score], Score]) -> list[Differences]:
    """What is left of these pairs' differences once the scores on the left are edited."""
    heads = {index: Head.of(edit(head.score), head.value) for index, head in matched.left.heads.items()}
    edited = replace(matched.left, heads=heads)
    return [head_differences(edited, matched.right, pair.left, pair.right) for pair in pairs]


def _swapped(score: Score) -> Score:
    return with_form(score, K=score.form.projections.Q, Q=score.form.projections.K)


def _pattern_in_scores(matched: Matched, heads: Collection[int], rtol: float) -> Cause | None:
    """A transposition, or one factor on the scores, if that is all that sets these heads' W apart."""
    pairs = [pair for pair in matched.pairs if pair.left in heads]
    if any(pair.parts["W"].within(rtol) for pair in pairs):
        return None
    if all(parts["W"].within(rtol) for parts in _after(matched, pairs, _swapped)):
        return Cause("layout", "W is transposed, as when query and key are swapped")
    mine = np.array([score_sketch(matched.left, pair.left, slice(-1)) for pair in pairs])
    theirs = np.array([score_sketch(matched.right, pair.right, slice(-1)) for pair in pairs])
    ratio = float(np.vdot(mine, theirs) / (np.vdot(mine, mine) or 1))
    if not ratio or abs(ratio - 1) < _LEAST_RESCALING:
        return None
    left_over = _after(matched, pairs, lambda score: score.times(Fraction(ratio)))
    fits = all(parts["W"].within(rtol) for parts in left_over)
    return Cause("scale", _rescaling_text(ratio, rtol)) if fits else None


def _in_scores(matched: Matched, faults: Collection[Fault], rtol: float | None) -> Cause:
    if heads := {head for head, part in faults if part == "W" and head is not None}:
        pattern = _pattern_in_scores(matched, heads, rtol) if rtol else None
        return pattern or Cause("scores", "scores differ")
    parts = [part for part in PARTS if part != "c" and any(part == name for _, name in faults)]
    named = listed(["u (from the query bias)" if part == "u" else f"the {PARTS[part]}" for part in parts])
    return Cause("scores", f"of the scores, only {named} differ{'s' * (parts in (['u'], ['key_bias']))}")


def _nothing_matches(matched: Matched) -> bool:
    unlike = [pair for pair in matched.pairs if min(pair.parts[x].relative for x in "Wv") > _UNLIKE]
    return 2 * len(unlike) > len(matched.pairs)


def description(matched: Matched, faults: Collection[Fault], rtol: float | None, merged: bool) -> Cause:
    """`rtol` is None if float64 cannot measure the layers."""
    if not matched.complete:
        counts = f"{counted(len(matched.left.heads), 'head')} against {len(matched.right.heads)}"
        return Cause("heads", f"{counts}{', once equal heads are merged' * merged}.")
    parts = {part for _, part in faults} - {"c"}
    if not parts:
        return Cause("constant", f"Only c differs. It holds {_IN_C}.")
    heads = sorted({head for head, _ in faults if head is not None})
    where = "" if len(heads) == len(matched.partners) else f" (left head {', '.join(map(str, heads))})"
    also = f" c, which holds {_IN_C}, differs too." if (None, "c") in faults else ""
    if "v" not in parts:
        scores = _in_scores(matched, faults, rtol)
        return Cause(scores.kind, f"Values match; {scores}{where}.{also}")
    if parts == {"v"}:
        return Cause("values", f"Scores match; values differ{where}.")
    if rtol and not where and _nothing_matches(matched):
        return Cause("unknown", "Nothing matches: no head has a counterpart in both scores and values.")
    return Cause("unknown", f"Scores and values both differ{where}.")
