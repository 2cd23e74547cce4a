"""Why a certificate about a family is refused."""

from dataclasses import dataclass

from ..errors import Rejected


@dataclass(eq=False)
class Undefined(Rejected):
    function: str

    def __str__(self) -> str:
        return f"a formula is not shown to be defined: {self.function} has an argument out of range"


@dataclass(eq=False)
class NotAMember(Rejected):
    place: str
    parameter: int

    def __str__(self) -> str:
        return f"{self.place}[{self.parameter}]: is not shown to have the sign that the family asks for"


@dataclass(eq=False)
class NotInvertible(Rejected):
    place: str

    def __str__(self) -> str:
        return f"{self.place}.inverse: does not show that the matrix is invertible throughout the box"


@dataclass(eq=False)
class NotAnIdentity(Rejected):
    place: str
    length: int

    def __str__(self) -> str:
        return f"{self.place}: the outputs are not shown to stay the same, on inputs of length {self.length}"


@dataclass(eq=False)
class SameMember(Rejected):
    place: str

    def __str__(self) -> str:
        return f"{self.place}: left and right are not shown to differ, so they witness nothing"


class NotInvariant(Rejected):
    def __str__(self) -> str:
        return "symmetries.invariants: one is not shown to stay the same along every field"
