"""The result of marking."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from exactattn.display.blocks import Block, Grid
from exactattn.display.report import Report, Shown
from exactattn.errors import counted
from exactattn.keywords import keyword


@dataclass(frozen=True)
class TaskMark:
    """`status` is that of the feedback, "error" if the work gave none, or "undecided" if checking failed."""

    task: str
    score: int
    out_of: int
    status: str
    detail: str
    hint: str = ""


@dataclass(frozen=True)
class NotebookMark:
    """A notebook that is not marked has no score, and its notes say why."""

    file: str
    lesson: str | None
    out_of: int | None
    tasks: Sequence[TaskMark] = ()
    notes: Sequence[str] = ()

    @property
    def score(self) -> int | None:
        return sum(task.score for task in self.tasks) if self.tasks else None

    @property
    def status(self) -> str:
        if not self.tasks:
            return "not marked"
        return "undecided" if any(task.status == "undecided" for task in self.tasks) else "marked"

    def to_json(self) -> dict[str, Any]:
        return {"status": self.status, "score": self.score, **asdict(self)}

    def row(self) -> list[str]:
        score = "not marked" if self.score is None else f"{self.score}/{self.out_of}"
        lost = ", ".join(f"{task.task} ({task.status})" for task in self.tasks if not task.score)
        return [self.file, self.lesson or "?", score, lost]

    def remarks(self) -> list[str]:
        failures = [f"{t.task}: {t.detail}" for t in self.tasks if t.status in ("error", "undecided")]
        return [f"{self.file}: {'; '.join([*self.notes, *failures])}"] if self.notes or failures else []


@dataclass(frozen=True, repr=False)
class Marks(Shown):
    """`seed` chose the hidden heads of the labs."""

    notebooks: Sequence[NotebookMark]
    seed: int

    @property
    def status(self) -> str:
        return "marked" if all(notebook.status == "marked" for notebook in self.notebooks) else "undecided"

    def to_json(self) -> dict[str, Any]:
        return {"status": self.status, "seed": self.seed, "notebooks": [n.to_json() for n in self.notebooks]}

    def report(self) -> Report:
        rows = [["notebook", "lesson", "score", "lost"], *(notebook.row() for notebook in self.notebooks)]
        blocks: list[Block] = [Grid("", rows, header=True)]
        blocks += [remark for notebook in self.notebooks for remark in notebook.remarks()]
        if any(not task.score for notebook in self.notebooks for task in notebook.tasks):
            blocks.append(
                f"For each lost task, {keyword('json')} gives the reason and a hint. 'not asked' means an "
                "answer of another kind or form than the task asks for."
            )
        done = sum(notebook.status == "marked" for notebook in self.notebooks)
        return Report(f"{self.status}: {done} of {counted(len(self.notebooks), 'notebook')}", blocks)
