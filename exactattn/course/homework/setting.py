"""A lesson as a homework notebook: its text, then cells to fill in, in nbgrader's convention."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from exactattn.course.catalogue import is_shipped, lessons
from exactattn.course.homework.labs import Lab
from exactattn.course.homework.sheets import sheet
from exactattn.course.homework.tasks import Task
from exactattn.course.homework.working import labs_of, tasks_of
from exactattn.course.notebooks import Cell, code_cell, document, text_cell
from exactattn.course.page import Page, formulas, legend
from exactattn.display.blocks import Block, Figure, Heading, Prose, Stamp
from exactattn.display.markdown import prose_markdown
from exactattn.errors import InputError, counted
from exactattn.prover.lesson import Exercise, Lesson

_BLANK = re.compile(r"(=|return) \.\.\.(  # YOUR CODE HERE)?(\s+### END SOLUTION)?\Z")
_HOW = (
    "Read the lesson, then do the tasks beneath it. Run the cells in order with Shift+Enter. Replace each "
    "`...` that is marked YOUR CODE HERE, run that cell, and then run the check below it, as often as you "
    "like. Save this notebook and hand it in. It is marked by running it afresh, from top to bottom. "
    "Only the cells are marked: a further question in words is for you to think about. Steps in Coq, a "
    "language for proofs, may be skipped. Symbols that are not defined here come from earlier lessons."
)
_WRITING = (
    "An answer is a formula in Python, for the place of the “?” alone. Write `x.T @ M @ y` for xᵀMy, "
    "`dot(x, y)` for x·y, `t**2`, `abs(t)`, `exp(t)` and `log(t)`. Every product with a number needs its "
    'star, as in `t * (t - 1)`. Python rounds `1/3`, so write `t / 3` or `term("1/3")`. A statement is '
    "`eq(s, t)`, `ne(s, t)` or `s < t`. These are symbols, on which NumPy does not work."
)


def setup_source(lesson: Lesson) -> str:
    arguments = repr(lesson.name)
    if not is_shipped(lesson):
        sheets = "".join(f"    {sheet(exercise)!r},\n" for exercise in lesson.exercises)
        arguments += f", sheets=[  # the goals and the hints, for the checks\n{sheets}]"
    imports = "import math\nfrom fractions import Fraction\n\nimport numpy as np\n\nimport exactattn"
    return f"{imports}\nfrom exactattn.lessons import *\n\nhomework = Homework({arguments})"


def check_source(task: Task) -> str:
    return f"homework.check({task.variable}={task.variable})"


def _graded(cell: Cell, name: str, *, solution: bool = False, points: int | None = None) -> Cell:
    roles = {"grade": points is not None, "solution": solution, "locked": not solution, "task": False}
    metadata: dict[str, Any] = {
        "nbgrader": {"schema_version": 3, "grade_id": name, **roles},
        "deletable": False,
        "editable": solution,
    }
    if points is not None:
        metadata["nbgrader"]["points"] = points
        metadata["tags"] = ["raises-exception"]  # so that Run All goes on past a task that is not done
    return {**cell, "metadata": metadata}


def _with_markers(task: Task, starter: str) -> str:
    """The last line is the one to fill in. On release, nbgrader wipes a cell in which that is not marked."""
    *kept, blank = starter.split("\n")
    indent = blank.removesuffix(blank.lstrip())
    kept += [] if indent else [f"# Give {task.variable} its value."]
    return "\n".join([*kept, f"{indent}### BEGIN SOLUTION", blank, f"{indent}### END SOLUTION"])


def _answer_and_check(task: Task, starter: str) -> Iterator[Cell]:
    yield _graded(code_cell(_with_markers(task, starter)), task.variable, solution=True)
    yield _graded(code_cell(check_source(task)), f"check_{task.variable}", points=task.points)


def _heading(title: str, task: Task) -> Heading:
    return Heading(f"{title} ({counted(task.points, 'point')})")


def _exercise(number: int, exercise: Exercise, task: Task) -> Iterator[Cell]:
    blocks: list[Block] = [_heading(f"Exercise {number}", task), Prose(exercise.text)]
    blocks += [formulas(exercise.given, "if")] if exercise.given else []
    blocks += [formulas([exercise.goal], "then" if exercise.given else ""), Prose(legend(exercise))]
    yield text_cell([*blocks, Prose(_WRITING)] if number == 1 else blocks)
    names = f"[{', '.join(exercise.names)}] = homework.names({number})\n\n" if exercise.names else ""
    yield from _answer_and_check(task, f"{names}{task.variable} = ...  # YOUR CODE HERE")


def _lab(lab: Lab) -> Iterator[Cell]:
    yield text_cell([_heading(f"Lab: {lab.title}", lab.task), Prose(lab.opening)])
    yield code_cell(lab.play)
    yield text_cell([Prose(lab.question)])
    yield from _answer_and_check(lab.task, lab.starter)


def _is_exercise(block: Block) -> bool:
    return isinstance(block, Heading) and block.text.startswith("Exercise")


def _is_reading(block: Block) -> bool:
    return block.status != "proved" if isinstance(block, Stamp) else not isinstance(block, Figure)


def _reading(page: Page) -> list[Block]:
    """The lesson up to its exercises, less the pictures and the stamps of proved steps."""
    blocks = takewhile(lambda block: not _is_exercise(block), page.blocks)
    return [block for block in blocks if _is_reading(block)]


def file_name(lesson: Lesson) -> str:
    """Shipped lessons are numbered, so that a folder lists them in reading order."""
    number = f"{lessons().index(lesson) + 1:02}-" if is_shipped(lesson) else ""
    return f"{number}{lesson.name}.ipynb"


def homework_notebook(page: Page) -> str:
    lesson, tasks = page.lesson, tasks_of(page.lesson)
    cells = [
        {
            "cell_type": "markdown",
            "source": f"# Homework: {prose_markdown(lesson.title)}\n\n{prose_markdown(_HOW)}",
        },
        _graded(code_cell(setup_source(lesson)), "setup"),
        text_cell(_reading(page)),
    ]
    for number, (exercise, task) in enumerate(zip(lesson.exercises, tasks, strict=False), 1):
        cells += _exercise(number, exercise, task)
    for lab in labs_of(lesson):
        cells += _lab(lab)
    return document(cells, exactattn={"homework": lesson.name})


def _holds_work(path: Path) -> bool:
    """Whether the file is other than a notebook in which nothing was run and no blank was filled."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        blanks = ["".join(c["source"]) for c in cells if c["metadata"].get("nbgrader", {}).get("solution")]
        return any(cell.get("execution_count") for cell in cells) or not all(map(_BLANK.search, blanks))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return path.exists()


def homework_files(pages: Sequence[Page], folder: Path) -> dict[str, str]:
    """The contents of each notebook, by its name. None may replace a student's work in the folder."""
    files = {file_name(page.lesson): homework_notebook(page) for page in pages if tasks_of(page.lesson)}
    if not files:
        raise InputError(f"{pages[0].lesson.name}: has nothing to mark; give it exercises=[Exercise(...)]")
    for name in files:
        if _holds_work(folder / name):
            raise InputError(f"{folder / name}: has been worked in; move it, or choose another folder")
    return files
