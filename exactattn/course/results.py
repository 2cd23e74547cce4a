"""What the course reports: on an answer to an exercise, and on a run of `prove`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from exactattn.display.blocks import Block, Grid
from exactattn.display.report import Report, Shown
from exactattn.prover.findings import PROVED, LessonStatus, LessonVerdict, worst
from exactattn.prover.lesson import Method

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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def report(self) -> Report:
        return Report(f"{self.status}: {self.detail}", [f"Hint: {self.hint}"] if self.hint else [])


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
