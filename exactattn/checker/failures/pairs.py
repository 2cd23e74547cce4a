"""Why a certificate about two models is refused."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from ..errors import Rejected
from ..layers import Mask
from ..models import Interval
from ..phrases import SHOWN, lengths, number

Side = Literal["left", "right"]


class Discrepancy:
    """What stands in the way of an agreement."""


@dataclass(eq=False)
class ConstantsDiffer(Discrepancy):
    output: int
    left: Fraction
    right: Fraction

    def __str__(self) -> str:
        return f"c[{self.output}] is {number(self.left)} on the left and {number(self.right)} on the right"


class UnitsDiffer(Discrepancy):
    """The absolute values that the ReLU units contribute do not cancel."""

    def __str__(self) -> str:
        return "the ReLU units do not match"


@dataclass(eq=False)
class ValuesDiffer(Discrepancy):
    """An entry of a sum of value matrices that should be zero."""

    over_all_heads: bool
    output: int
    coordinate: int
    remainder: Fraction

    def __str__(self) -> str:
        group = "over all heads" if self.over_all_heads else "among heads that share their scores"
        return (
            f"{group}, entry {self.coordinate} of v (output {self.output}) should cancel between the sides, "
            f"but {number(self.remainder)} is left"
        )


class UnitsNotCompared(Discrepancy):
    def __str__(self) -> str:
        return "a Transformer can be shown equal only to plain heads without a mask"


class MasksDiffer(Discrepancy):
    def __str__(self) -> str:
        return "only one side is cross-attention"


class NormsDiffer(Discrepancy):
    def __str__(self) -> str:
        return "the sides do not have the same kind of norm in front, with the same eps"


@dataclass(eq=False)
class HeadsUnmatched(Discrepancy):
    members: tuple[tuple[Side, int], ...]

    def __str__(self) -> str:
        names = ", ".join(f"{side}.heads[{index}]" for side, index in self.members[:SHOWN])
        more = ", ..." * (len(self.members) > SHOWN)
        return f"no other head has the invariants of {names}{more}, and their v do not cancel"


@dataclass(eq=False)
class AgreementNotShown(Rejected):
    length: int | None
    discrepancy: Discrepancy

    def __str__(self) -> str:
        return f"claimed equal on all inputs {lengths(self.length)}, but {self.discrepancy}"


class SizesDiffer(Rejected):
    def __str__(self) -> str:
        return "left and right differ in width or in their number of outputs"


@dataclass(eq=False)
class NoOutputThere(Rejected):
    side: Side
    mask: Mask | None

    def __str__(self) -> str:
        if self.mask is None:
            return f"separation.at: {self.side} states no mask, so only its last token has an output"
        return f"separation.input: {self.side} is cross-attention, which needs a key besides its query"


@dataclass(eq=False)
class OutputNotEnclosed(Rejected):
    side: Side
    claimed: Interval
    derived: Fraction

    def __str__(self) -> str:
        low, high = self.claimed
        return (
            f"separation.{self.side}: claimed {number(low)} to {number(high)}, "
            f"derived {number(self.derived)} (difference {number(self.derived - (low + high) / 2)})"
        )


class EnclosuresOverlap(Rejected):
    def __str__(self) -> str:
        return "separation: the two enclosures overlap, so the outputs may be equal"


class SameParameters(Rejected):
    def __str__(self) -> str:
        return "left and right are the same parameters, so they witness nothing"


@dataclass(eq=False)
class SharedScores(Rejected):
    side: Side

    def __str__(self) -> str:
        return f"{self.side}: claimed distinct, but two heads share their scores"


@dataclass(eq=False)
class ZeroValues(Rejected):
    side: Side

    def __str__(self) -> str:
        return f"{self.side}: claimed distinct, but a head has v = 0"


class NotAlongTheNormal(Rejected):
    def __str__(self) -> str:
        return "plane: the two heads must share v and c, and differ in W and u only along a non-zero normal"
