"""Why a certificate of recovery is refused."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from ..errors import Contradiction, Rejected
from ..models import Entry, Interval
from ..phrases import number


def _named(entry: Entry) -> str:
    if entry == Entry("W"):
        return "W, outside the cross"
    if entry.head == "every":
        return f"each head's {entry.parameter}"
    head = "" if entry.head is None else f"heads[{entry.head}]."
    return head + entry.parameter + "".join(f"[{index}]" for index in entry.indices)


@dataclass(frozen=True)
class Citation:
    """An answer of the transcript, beside the model's output on the same input."""

    position: int
    answer: Interval
    output: Fraction

    def __str__(self) -> str:
        low, high = self.answer
        centre = (low + high) / 2
        return (
            f"transcript[{self.position}] answers {number(centre)} +- {number(high - centre)}, "
            f"the model gives {number(self.output)} (difference {number(self.output - centre)})"
        )


@dataclass(eq=False)
class NotInClass(Rejected):
    heads: int

    def __str__(self) -> str:
        if self.heads == 1:
            return "model: expected one head with one output and a non-zero scale"
        return (
            f"model: expected the {self.heads} heads that are assumed, with one output and one non-zero scale"
        )


class BiasNotAssumed(Rejected):
    def __str__(self) -> str:
        return "model: has u or c, but the certificate assumes no bias"


class ZerosNotKept(Rejected):
    def __str__(self) -> str:
        return "model: is not 0 in the rows and columns where the certificate assumes that"


@dataclass(eq=False)
class NoEquation(Rejected):
    position: int

    def __str__(self) -> str:
        return (
            f"plan: transcript[{self.position}] gives no equation in its system; it has other tokens, or is "
            "saturated or answered too widely"
        )


class SystemNotInvertible(Rejected):
    def __str__(self) -> str:
        return "plan: an inverse does not show that its equations determine their unknowns"


@dataclass(eq=False)
class RankNotShown(Rejected):
    max_rank: int

    def __str__(self) -> str:
        return f"model: must give K and Q with at most {self.max_rank} rows, the assumed rank"


class SignAtPivot(Rejected):
    """The plan's direction at the pivot is not e_pivot."""

    def __str__(self) -> str:
        return "plan.signs: must be 0 at the pivot"


@dataclass(eq=False)
class Unbounded(Rejected):
    entry: Entry

    def __str__(self) -> str:
        return (
            f"{_named(self.entry)}: no query pins it down; one is missing, saturated or answered too widely"
        )


class CrossNotInvertible(Rejected):
    def __str__(self) -> str:
        return "cross.inverse: does not show that the block where rows and columns meet is invertible"


@dataclass(eq=False)
class AnswerOutOfReach(Contradiction):
    """No admissible head exists: each would be within `reach` of the model's output, and the answer isn't."""

    citation: Citation
    reach: Fraction

    def __str__(self) -> str:
        return f"{self.citation}, and the other answers allow a difference of only {number(self.reach)}"


@dataclass(eq=False)
class AnswerOutOfRange(Contradiction):
    """A head's output is a mean of its tokens' values, and the lone tokens' answers bound those."""

    citation: Citation

    def __str__(self) -> str:
        return f"transcript[{self.citation.position}] lies outside the range of its tokens' own values"


@dataclass(eq=False)
class RadiusTooSmall(Rejected):
    entry: Entry  # W without indices stands for all that the cross bounds
    value: Fraction | None  # None if `entry` stands for many
    claimed: Fraction
    derived: Fraction
    citation: Citation | None

    def __str__(self) -> str:
        shown = "" if self.value is None else f" {number(self.value)}"
        shortfall = (
            f"{_named(self.entry)}: claimed{shown} to within {number(self.claimed)}, "
            f"but the answers give only {number(self.derived)}"
        )
        return shortfall if self.citation is None else f"{shortfall}; {self.citation}"


@dataclass(eq=False)
class FractionsNotSeparated(Rejected):
    max_denominator: Fraction
    radius: Fraction

    def __str__(self) -> str:
        return (
            f"claim.max_denominator: claimed {number(self.max_denominator)}, but a radius of "
            f"{number(self.radius)} does not separate all fractions with such denominators"
        )


@dataclass(eq=False)
class DenominatorTooLarge(Rejected):
    entry: Entry
    denominator: int
    max_denominator: Fraction

    def __str__(self) -> str:
        return (
            f"{_named(self.entry)}: claimed a denominator of at most {number(self.max_denominator)}, "
            f"but it is {number(Fraction(self.denominator))}"
        )


@dataclass(eq=False)
class AnswerNotGiven(Rejected):
    citation: Citation

    def __str__(self) -> str:
        return f"the model is not shown to give an answer: {self.citation}"


# Of many heads


@dataclass(frozen=True)
class Place:
    """The point (a[i], b[j]) of a grid, or the third point on the line to it `along` a or b."""

    i: int
    j: int
    along: Literal["a", "b"] | None = None

    def __str__(self) -> str:
        point = f"(a[{self.i}], b[{self.j}])"
        return f"at {point}" if self.along is None else f"on the line along {self.along} to {point}"


@dataclass(eq=False)
class PointNotAsked(Rejected):
    place: Place
    copies: int

    def __str__(self) -> str:
        return f"{self.place}: the query with {self.copies} of b after a + b is missing"


@dataclass(eq=False)
class HeadsNotPinned(Rejected):
    """The answers at this point are too far from the model's, or its heads too alike there, to pair off."""

    place: Place
    worst: Citation | None

    def __str__(self) -> str:
        misfit = f"{self.place}: the answers do not pin each head down"
        return misfit if self.worst is None else f"{misfit}; {self.worst}"


@dataclass(eq=False)
class PairingNotSettled(Rejected):
    """A rival could exchange two heads between the first point and this one."""

    place: Place

    def __str__(self) -> str:
        return f"{self.place}: the answers do not settle which head is which"


@dataclass(eq=False)
class GridNotInvertible(Rejected):
    side: Literal["a", "b"]

    def __str__(self) -> str:
        return f"plan.{self.side}_inverse: does not show that the {self.side} are independent"
