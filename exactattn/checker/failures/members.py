"""Why a certificate about the members that give some answers is refused."""

from dataclasses import dataclass
from decimal import ROUND_CEILING
from fractions import Fraction

from ..errors import Rejected
from ..phrases import number


@dataclass(eq=False)
class NoSeries(Rejected):
    function: str

    def __str__(self) -> str:
        return f"the formula takes {self.function} of its tokens, for which the checker has no series"


class TokensTooLarge(Rejected):
    def __str__(self) -> str:
        return "the tokens are too large for a series to hold of every member within the bound"


@dataclass(eq=False)
class UnlistedAtom(Rejected):
    function: str

    def __str__(self) -> str:
        return f"elimination.atoms: the series needs one more, of {self.function}"


@dataclass(eq=False)
class NotAbsurd(Rejected):
    line: int

    def __str__(self) -> str:
        return f"elimination: line {self.line} is not shown to be impossible within the bound"


@dataclass(eq=False)
class RadiusTooSmall(Rejected):
    claimed: Fraction
    proved: Fraction

    def __str__(self) -> str:
        return (
            f"claim.radius: claimed {number(self.claimed)}, but the evidence leaves room for a distance of "
            f"{number(self.proved, ROUND_CEILING)}"
        )


@dataclass(eq=False)
class BeyondTheBound(Rejected):
    place: str
    parameter: int

    def __str__(self) -> str:
        return f"{self.place}[{self.parameter}]: is larger than the bound"


@dataclass(eq=False)
class AnswerMissed(Rejected):
    member: int
    index: int

    def __str__(self) -> str:
        return f"transcript[{self.index}]: members[{self.member}] is not shown to give this answer"


@dataclass(eq=False)
class LongDenominator(Rejected):
    parameter: int

    def __str__(self) -> str:
        return f"members[0][{self.parameter}]: has a denominator past claim.max_denominator"
