"""What checking finds, for a step and for a lesson."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Final, Literal

from exactattn.display.report import Report, Shown
from exactattn.prover.lesson import Citation, Method

LessonStatus = Literal["proved", "refuted", "undecided"]
PROVED: Final = "proved"
REFUTED: Final = "refuted"
UNDECIDED: Final = "undecided"


def worst(statuses: Iterable[LessonStatus]) -> LessonStatus:
    return min(statuses, key=[REFUTED, UNDECIDED, PROVED].index, default=PROVED)


@dataclass(frozen=True, repr=False)
class Finding(Shown):
    """The outcome of checking one step, true if it is proved. `detail` says why, or at which numbers not."""

    status: LessonStatus
    method: Method
    detail: str
    hint: str = field(default="", kw_only=True)

    def __bool__(self) -> bool:
        return self.status == PROVED

    def report(self) -> Report:
        hint = f". Hint: {self.hint}" if self.hint else ""
        return Report(f"{self.method.value if self else self.status}: {self.detail}{hint}")


@dataclass(frozen=True)
class LessonVerdict:
    """A lesson's findings, each under the name of its step. Its status is the worst of theirs.

    `label` is the weakest method beneath the conclusion, and `claim` is the conclusion as it was checked.
    The status says nothing of `caption`, the author's words for it, nor of the `cited` theorems.
    """

    name: str
    claim: str
    label: Method
    findings: Sequence[tuple[str, Finding]]
    cited: Sequence[Citation] = ()
    caption: str = ""

    @property
    def status(self) -> LessonStatus:
        return worst(finding.status for _, finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        steps = [
            {"name": name, "status": f.status, "label": f.method.value, "detail": f.detail}
            | ({"hint": f.hint} if f.hint else {})
            for name, f in self.findings
        ]
        summary = {"name": self.name, "status": self.status, "label": self.label.value}
        words = {"claim": self.claim, "caption": self.caption}
        return {**summary, **words, "steps": steps, "cited": [*map(asdict, self.cited)]}
