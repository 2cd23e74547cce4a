"""The result of `equiv` on a black box."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from exactattn.display.blocks import Block
from exactattn.display.parameters import grid
from exactattn.display.report import Report, Shown
from exactattn.equivalence.causes import Cause
from exactattn.networks.audit.causes import Diagnosis
from exactattn.networks.audit.coverage import Coverage
from exactattn.networks.engine.allowance import Gap
from exactattn.networks.engine.resolution import Resolution
from exactattn.numbers.scalars import scientific

_COARSE = 1e-2  # a pass that would miss a fault this large deserves a warning


@dataclass(frozen=True)
class Difference:
    gap: Gap
    diagnosis: Diagnosis
    whole_batch: bool = False  # the gap's input shows it only among the others of its trial

    def blocks(self) -> list[Block]:
        gap = self.gap
        among = f", as input {gap.index} of a batch of {len(gap.trial.X)}" if self.whole_batch else ""
        return [
            f"An input of length {gap.trial.length:,} shows it{among}, one token a row:",
            grid("X", gap.trial.X[gap.index]),
            f"At token {gap.at}, output {gap.output} is {gap.expected!r} in the reference and {gap.answer!r} "
            f"in the box, where rounding allows a gap of {scientific(gap.allowed)}. X is abridged here; "
            "`input`, in Python or in the JSON output, gives it exactly.",
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Shown):
    """The result of `equiv` on a black box: true if it is "consistent", which is tested and not proved.

    `answers` is the format for whose rounding it allowed.
    """

    queries: int
    answers: str
    _coverage: Coverage | None = None
    _difference: Difference | None = None
    _obstacle: str | None = None

    @property
    def verdict(self) -> Literal["consistent", "different", "undecided"]:
        return "different" if self._difference else "consistent" if self._coverage else "undecided"

    @property
    def status(self) -> str:
        return self.verdict

    def __bool__(self) -> bool:
        return self.verdict == "consistent"

    @property
    def cause(self) -> Cause | None:
        """What sets a different box apart, or what left the audit undecided."""
        if self._difference:
            return self._difference.diagnosis.cause
        return None if self._obstacle is None else Cause("untested", self._obstacle)

    @property
    def heads(self) -> list[int]:
        """The heads at fault, where the difference was traced to only some."""
        return list(self._difference.diagnosis.heads) if self._difference else []

    @property
    def input(self) -> list[Any] | None:
        """The rows of an input on which the box differs, as floats that its format holds."""
        if not (found := self._difference):
            return None
        rows: list[Any] = found.gap.trial.X[slice(None) if found.whole_batch else found.gap.index].tolist()
        return rows

    @property
    def at(self) -> int | None:
        """The token of `input` at which it differs."""
        return self._difference.gap.at if self._difference else None

    @property
    def output(self) -> int | None:
        """An output that differs there."""
        return self._difference.gap.output if self._difference else None

    @property
    def resolution(self) -> float | None:
        """About the least relative change in one head's scale, or its values, that would have shown."""
        if not self._coverage:
            return None
        found = self._coverage.resolution
        return max(Resolution.worst(found.scales) or 0.0, Resolution.worst(found.values) or 0.0)

    @property
    def _cautions(self) -> list[str]:
        """What a test that passes in silence should still say."""
        if not self._coverage:
            return []
        coarse = [f"In {self.answers} the audit is coarse. {self._coverage.finest}"]
        return coarse * ((self.resolution or 0) > _COARSE) + list(self._coverage.cautions)

    def to_json(self) -> dict[str, Any]:
        gap, coverage = self._difference and self._difference.gap, self._coverage
        outputs = gap and {"left": gap.expected, "right": gap.answer if math.isfinite(gap.answer) else None}
        return {
            "status": self.status,
            "verdict": self.verdict,
            "queries": self.queries,
            "answers": self.answers,
            "cause": self.cause,
            "kind": self.cause and self.cause.kind,
            "heads": self.heads,
            "input": self.input,
            "at": self.at,
            "output": self.output,
            "outputs": outputs,
            "allowance": gap and gap.allowed,
            "resolution": self.resolution,
            "tested": coverage and coverage.tested,
            "not_tested": coverage and [*coverage.cautions, coverage.limits],
        }

    def report(self) -> Report:
        spent = f"Queries: {self.queries:,}."
        if self._difference:
            return Report(f"different: {self.cause}", [*self._difference.blocks(), spent])
        if not (coverage := self._coverage):
            return Report(f"undecided: {self.cause}", ["No difference was found, which says little.", spent])
        matches = f"the box matches the reference to {self.answers} rounding{coverage.only}"
        title = f"consistent: {matches} (tested, not proved)"
        return Report(title, [coverage.tested, coverage.finest, *coverage.cautions, coverage.limits, spent])
