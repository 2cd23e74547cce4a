"""The parts of the course, and which of some chosen lessons belong to each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Part:
    """A run of lessons, by name. `source` says which result of which paper they lead to."""

    title: str
    source: str
    summary: str
    names: Sequence[str]
    number: int = 0

    @property
    def heading(self) -> str:
        return f"Part {self.number}. {self.title}" if self.number else self.title


_FURTHER = Part("Further lessons", "", "", ())


def arranged(parts: Sequence[Part], names: Sequence[str]) -> list[Part]:
    """The parts cut down to these lessons, and then one for the lessons that are in none of them."""
    kept = [
        replace(part, names=[name for name in part.names if name in names], number=number)
        for number, part in enumerate(parts, 1)
    ]
    placed = {name for part in kept for name in part.names}
    further = replace(_FURTHER, names=[name for name in names if name not in placed])
    return [part for part in [*kept, further] if part.names]
