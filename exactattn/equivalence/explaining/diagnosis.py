"""Finding the mistake that sets two layers apart.

A mistake is named only if making it on one side brings every head of the two within the tolerance.
"""

import math
from collections.abc import Collection

from exactattn.equivalence.causes import Cause
from exactattn.equivalence.distance.distances import PARTS, constant_difference, head_differences
from exactattn.equivalence.distance.folding import Folded
from exactattn.equivalence.distance.matching import Matched, Sketch, agree, allowed, comparable, sketches
from exactattn.equivalence.explaining.mistakes import Mistake, numbered, weight_mistakes

_UNLIKE = 0.1  # sketches this far apart, and a few times the tolerance, are not worth a full comparison


class _Target:
    """One side, which edits of the other are to fit."""

    def __init__(self, layer: Folded, suspects: Collection[int], rtol: float) -> None:
        """`suspects` are the heads of the other side to try first, since a wrong edit leaves them wrong."""
        self.layer, self.suspects, self.rtol = layer, suspects, rtol
        self.sketches = sketches(layer)

    def fits(self, mistake: Mistake) -> bool:
        edited = Folded.of(mistake.edit())
        if len(edited.heads) != len(self.sketches):
            return False
        free, found = dict(self.sketches), []
        for mine in sorted(edited.heads, key=lambda head: head not in self.suspects):
            sketch = Sketch.of(edited, mine)
            apart, theirs = min((max(sketch.apart(other)), index) for index, other in free.items())
            if apart > _UNLIKE + 4 * self.rtol or not comparable(edited, self.layer, mine, theirs):
                return False
            found.append(head_differences(edited, self.layer, mine, theirs))
            if not agree(found[-1], self.rtol):
                return False
            if (
                not self.suspects
                and len(found) == 1
                and not self._constant_may_fit(edited, found[0]["v"].size)
            ):
                return False
            del free[theirs]
        return agree({"c": constant_difference(edited, self.layer, found)}, self.rtol)

    def _constant_may_fit(self, edited: Folded, value_size: float) -> bool:
        """If only c is at fault, this spares a wrong edit the comparison of all the other heads."""
        mine, theirs = edited.constant, self.layer.constant
        size = max(math.hypot(*mine), math.hypot(*theirs), value_size)
        return math.dist(mine, theirs) <= allowed("c", self.rtol) * size


def _named_mistake(matched: Matched, rtol: float) -> Cause | None:
    if len(matched.left.heads) != len(matched.right.heads) or matched.agrees(rtol):
        return None
    faulty = matched.faulty(rtol)
    left = _Target(matched.left, [pair.right for pair in faulty], rtol)
    right = _Target(matched.right, [pair.left for pair in faulty], rtol)
    for source, target, subject in (
        (left, right, "the right side is the left"),
        (right, left, "the left side is the right"),
    ):
        for mistake in weight_mistakes(source.layer.model):
            if target.fits(mistake):
                return Cause(mistake.kind, f"{mistake.title}: {subject} with {mistake.change}.")
    return None


def _pruning(matched: Matched, rtol: float) -> Cause | None:
    sides = {"left": matched.left.heads.keys(), "right": matched.right.heads.keys()}
    if matched.complete or len(matched.pairs) < max(1, min(map(len, sides.values()))) or matched.faulty(rtol):
        return None
    side, other = sorted(sides, key=lambda name: -len(sides[name]))
    lost = sorted(sides[side] - {getattr(pair, side) for pair in matched.pairs})
    rest = "the other heads agree" + (
        "" if agree({"c": matched.c}, rtol) else f", and c ({PARTS['c']}) differs"
    )
    return Cause("pruned", f"Pruned on the {other}: {numbered('head', lost)} of the {side}; {rest}.")


def mistake_behind(matched: Matched, rtol: float, plain: bool) -> Cause | None:
    """Whoever writes a plain W and v by hand has no query, key or value weights to mix up."""
    heads = matched.left.model.heads + matched.right.model.heads
    if plain and all(len(head.value.factors) == 1 for head in heads):
        return None
    return _pruning(matched, rtol) or _named_mistake(matched, rtol)
