"""Why a certificate of a Transformer, or from labels, is refused. Both are reduced to one head's answers."""

from dataclasses import dataclass
from fractions import Fraction

from ..errors import Rejected
from ..phrases import number


@dataclass(eq=False)
class InTheReduction(Rejected):
    cause: Rejected

    def __str__(self) -> str:
        return f"in the answers that follow for one head, which have their own numbering: {self.cause}"


@dataclass(eq=False)
class BoundNotReached(Rejected):
    part: str
    claimed: Fraction
    derived: Fraction

    def __str__(self) -> str:
        return (
            f"{self.part}: claimed to within {number(self.claimed)}, "
            f"but the evidence gives only {number(self.derived)}"
        )


@dataclass(eq=False)
class TokenNotAsked(Rejected):
    purpose: str

    def __str__(self) -> str:
        return f"transcript: a lone token is missing, which {self.purpose} needs"


@dataclass(eq=False)
class NoBend(Rejected):
    kink: int

    def __str__(self) -> str:
        return f"kink {self.kink}: the answers along the lines do not bend there as the model does"


@dataclass(eq=False)
class KinksTooClose(Rejected):
    line: int

    def __str__(self) -> str:
        return f"lines.step: two kinks are under four steps apart on line {self.line}"


class JumpsAlike(Rejected):
    def __str__(self) -> str:
        return "lines.step: two kinks bend the lines too nearly alike to be told apart"


@dataclass(eq=False)
class OutsideThePiece(Rejected):
    position: int

    def __str__(self) -> str:
        return f"piece: transcript[{self.position}] has two tokens, and one is on the other side of a kink"


@dataclass(eq=False)
class PivotNotUnit(Rejected):
    pivot: int

    def __str__(self) -> str:
        return f"model: v[{self.pivot}] is the pivot, and must be 1 or -1"


@dataclass(eq=False)
class NoBracket(Rejected):
    index: int

    def __str__(self) -> str:
        return f"brackets[{self.index}]: needs the labels -1 and 1, on inputs of the stated form"


@dataclass(eq=False)
class LabelNotGiven(Rejected):
    position: int

    def __str__(self) -> str:
        return f"the model is not shown to give the label of transcript[{self.position}]"
