"""How long the search for an elimination may go on."""

import math
import time
from dataclasses import dataclass

from exactattn.keywords import keyword
from exactattn.progress import Progress


class OutOfReach(Exception):
    """No elimination was found, for the reason given. Nothing follows about the family."""


@dataclass
class Effort:
    """It is counted in operations on terms, so that a search ends at the same place on every machine."""

    allowed: int
    deadline: float = math.inf  # by `time.monotonic`
    progress: Progress | None = None
    spent: int = 0

    def spend(self, terms: int) -> None:
        self.spent += terms
        if self.spent > self.allowed:
            raise OutOfReach("the elimination grew too long")
        if time.monotonic() > self.deadline:
            raise OutOfReach(f"the elimination would not end within {keyword('timeout')}")

    def report(self, lines: int) -> None:
        if self.progress is not None:
            self.progress("eliminating", lines, None)
