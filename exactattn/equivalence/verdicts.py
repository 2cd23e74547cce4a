"""The verdict on one pair of layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from exactattn.equivalence.causes import Cause
from exactattn.equivalence.deciding.decision import Decision
from exactattn.equivalence.distance.bound import Closeness
from exactattn.equivalence.distance.matching import Pair
from exactattn.equivalence.distance.outputs import OutputGap
from exactattn.equivalence.separating.separation import Separation

PairVerdict = Literal["equal", "close", "undecided", "different"]  # from the best to the worst
Matching = Sequence[tuple[tuple[int, ...], tuple[int, ...]]]


@dataclass(frozen=True)
class LayerVerdict:
    """`layer` is None for models that are not numbered layers of a checkpoint."""

    layer: int | None
    verdict: PairVerdict
    decision: Decision = field(repr=False)
    matching: Matching  # (heads on the left, heads on the right)
    differences: Mapping[str, float]  # measured, relative, in W, u, v, c and what else the layers have
    cause: Cause | None = None
    closeness: Closeness | None = None
    separation: Separation | None = field(default=None, repr=False)  # plain layers need none to differ
    pairs: Sequence[Pair] = field(default=(), repr=False)  # the differences head by head
    gap: OutputGap | None = None
    near: bool = False  # an rtol just above `least_rtol` would make it close
    label: str = ""  # its place in its checkpoint
    behind_norm: bool = False  # it holds only of the tokens that the LayerNorm in front can give

    @property
    def distance(self) -> float | None:
        return max(self.differences.values(), default=None)

    @property
    def least_rtol(self) -> float:
        """Heads that are not plain have no bound, so their measured gap must be within √rtol as well.

        Otherwise a huge part that has no effect, or that cancels, could hide any change in the rest.
        """
        unbounded = self.decision.length is None
        return max(self.distance or 0, self.gap.relative**2 if self.gap and unbounded else 0)

    def matching_text(self) -> str:
        def names(heads: tuple[int, ...]) -> str:
            return "+".join(map(str, heads)) or "none"

        if all(left == right for left, right in self.matching):
            return "in the same order"
        return ", ".join(f"{names(left)}→{names(right)}" for left, right in self.matching)

    def detail(self) -> str:
        if self.closeness:
            return f"worst case {self.closeness.formula()}" if self.closeness.coefficients else "no bound"
        return self.cause or f"heads {self.matching_text()}"
