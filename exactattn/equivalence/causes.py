"""Why two things differ: a sentence for people, with a kind for scripts."""

from typing import Literal

CauseKind = Literal[
    # A setting or a mistake that accounts for the difference.
    "mask", "rotary", "scale", "cap", "norm", "bias", "layout", "pruned", "surroundings",
    # Where the parameters differ, for want of that.
    "heads", "scores", "values", "constant", "rounding", "unknown",
    # What a black box did.
    "batch", "unsteady", "overflow", "untested",
]  # fmt: skip


class Cause(str):
    """The sentence itself, so it prints and compares as text."""

    kind: CauseKind

    def __new__(cls, kind: CauseKind, words: str) -> "Cause":
        cause = super().__new__(cls, words)
        cause.kind = kind
        return cause

    def __reduce__(self) -> tuple[type["Cause"], tuple[CauseKind, str]]:
        return Cause, (self.kind, str(self))


def together(first: Cause, *others: str) -> Cause:
    """Several sentences, of the first one's kind."""
    return Cause(first.kind, " ".join([first, *others]))
