"""What checking finds: for a step, for a lesson, and for a run of `prove`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Final, Literal

from exactattn.derivation.lesson import Citation, Method
from exactattn.display.blocks import Block, Grid
from exactattn.display.report import Report, Shown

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


AnswerStatus = Literal["correct", "false", "not shown", "not asked", "unanswered"]


@dataclass(frozen=True, repr=False)
class Feedback(Shown):
    """What an answer to an exercise earns. True only if it is correct.

    `false` comes with numbers. `not shown` is neither proved nor refuted. `not asked` does not fill the
    blank as the exercise requires, true though it may be.
    """

    status: AnswerStatus
    detail: str
    hint: str = ""

    def __bool__(self) -> bool:
        return self.status == "correct"

    def report(self) -> Report:
        return Report(f"{self.status}: {self.detail}", [f"Hint: {self.hint}"] if self.hint else [])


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


@dataclass(frozen=True, repr=False)
class Proof(Shown):
    """The result of `prove`: a verdict for each lesson. True if every one is proved."""

    lessons: Sequence[LessonVerdict]

    @property
    def status(self) -> LessonStatus:
        return worst(lesson.status for lesson in self.lessons)

    def __bool__(self) -> bool:
        return self.status == PROVED

    def to_json(self) -> dict[str, Any]:
        return {"status": self.status, "lessons": [lesson.to_json() for lesson in self.lessons]}

    def report(self) -> Report:
        rows = [[x.name, x.status, x.label.value, str(len(x.findings))] for x in self.lessons]
        blocks: list[Block] = [
            Grid("", [["lesson", "status", "weakest label", "checks"], *rows], header=True)
        ]
        for lesson in self.lessons:
            if len(self.lessons) <= 2:
                blocks += [f"Claim: {lesson.claim}", *(f"{name} – {f!r}" for name, f in lesson.findings)]
            else:
                blocks += [f"{lesson.name}, {name} – {f!r}" for name, f in lesson.findings if not f]
            blocks += [f"{lesson.name} – cited, not checked and not used: {x.source}" for x in lesson.cited]
        coq = sum(f.method is Method.COQ for lesson in self.lessons for _, f in lesson.findings)
        if coq and len(self.lessons) > 2:
            blocks.append(
                f"{coq} of the steps name a Coq theorem; `make coq`, not `prove`, checks those. "
                "To read a lesson, run `exactattn explain LESSON`."
            )
        return Report(self.status, blocks)
