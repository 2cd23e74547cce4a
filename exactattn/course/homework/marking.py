"""Marking returned notebooks. The tasks, their points and their checks come from the lessons alone."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from exactattn.course.catalogue import is_shipped, lessons
from exactattn.course.homework.marks import Marks, NotebookMark, TaskMark
from exactattn.course.homework.returned import (
    find_notebooks,
    lesson_in_name,
    modules_beside,
    read_notebook,
)
from exactattn.course.homework.running import error_text, run_notebook, student_process
from exactattn.course.homework.sandbox import require_sandbox
from exactattn.course.homework.setting import check_source, setup_source
from exactattn.course.homework.tasks import Task
from exactattn.course.homework.workers import Stopped, Worker
from exactattn.course.homework.working import tasks_of
from exactattn.errors import InputError, quote, require
from exactattn.keywords import keyword
from exactattn.numbers.arguments import whole
from exactattn.progress import Progress
from exactattn.prover.lesson import Lesson

_JUDGING = 60.0  # seconds for one answer, which may be a formula far too large to expand
_LONGEST_ERROR = 500  # characters
_LONGEST_CELL = 86_400  # seconds


def _course(own: Sequence[str]) -> dict[str, Lesson]:
    """The lessons by name. A lecturer's own takes the place of a shipped one with its name."""
    return {lesson.name: lesson for source in [None, *own] for lesson in lessons(source)}


class _Judge:
    """Lives in a process that runs no student's code."""

    def __init__(self, own: Sequence[str]) -> None:
        self._course = _course(own)

    def judge(self, lesson: str, variable: str, data: Any, seed: int) -> dict[str, str]:
        (task,) = (task for task in tasks_of(self._course[lesson]) if task.variable == variable)
        try:
            return asdict(task.judge(data, seed))
        except Exception as error:
            return {"status": "undecided", "detail": f"checking it raised {error_text(error)}"}


def _mark_task(task: Task, record: Mapping[str, Any], lesson: str, judge: Worker, seed: int) -> TaskMark:
    if "data" not in record:
        return TaskMark(task.variable, 0, task.points, "error", str(record.get("error"))[:_LONGEST_ERROR])
    try:
        feedback = judge.call(_JUDGING, "judge", lesson, task.variable, record["data"], seed)
    except Stopped as stop:
        feedback = {"status": "undecided", "detail": f"checking it {stop}"}
    return TaskMark(task.variable, task.points * (feedback["status"] == "correct"), task.points, **feedback)


@dataclass(frozen=True)
class _Marking:
    course: Mapping[str, Lesson]
    judge: Worker
    seed: int
    seconds: int  # for a cell
    trusted: bool


def _lesson_files(course: Mapping[str, Lesson]) -> list[Path]:
    """The lecturer's own, which hold the answers."""
    return [Path(file).resolve() for lesson in course.values() for file in lesson.files]


def _mark_notebook(path: Path, marking: _Marking) -> NotebookMark:
    course, seed = marking.course, marking.seed
    try:
        returned = read_notebook(path)
    except InputError as error:
        reason = str(error).removeprefix(f"{path}: ")
        return NotebookMark(str(path), lesson_in_name(path, course), None, notes=[reason])
    name = returned.lesson or lesson_in_name(path, course)
    if name is None:
        reason = "names no lesson; if it is homework, put its lesson's name in the file's name"
        return NotebookMark(str(path), None, None, notes=[reason])
    is_known = name in course and not (returned.is_from_a_file and is_shipped(course[name]))
    if not is_known or not (tasks := tasks_of(course[name])):
        reason = f"there is no homework for the lesson {quote(name)}; give its file with {keyword('lesson')}"
        return NotebookMark(str(path), None, None, notes=[reason])
    modules = modules_beside(path, withheld=_lesson_files(course))
    student = student_process(setup_source(course[name]), modules, marking.trusted)
    checks = {check_source(task) for task in tasks}
    cells = {k: source for k, source in returned.cells.items() if source.strip() not in checks}
    run = run_notebook(student, cells, [task.variable for task in tasks], seed, marking.seconds)
    marks = [_mark_task(task, run.records[task.variable], name, marking.judge, seed) for task in tasks]
    notes = [f"cell {number} {trouble}" for number, trouble in sorted(run.troubles.items())]
    if not checks <= {source.strip() for source in returned.cells.values()}:
        notes.append("a check was edited or deleted, which does not affect the marks")
    return NotebookMark(str(path), name, sum(task.points for task in tasks), marks, notes)


def mark(
    paths: Sequence[str],
    own: Sequence[str],
    seed: int,
    cell_seconds: int,
    trusted: bool,
    progress: Progress,
) -> Marks:
    """Run each notebook under these paths, and judge its answers. `own` are a lecturer's lesson files."""
    seed = whole(seed, keyword("seed"), 0)
    seconds = whole(cell_seconds, keyword("cell_timeout"), 1, _LONGEST_CELL)
    files, course = find_notebooks(paths), _course(own)
    require("IPython", "notebooks")
    notebooks = []
    if not trusted:
        require_sandbox()
    # An answer is a stranger's data, so the judge has a sandbox too.
    shown = None if trusted else {str(file.parent): file.parent for file in _lesson_files(course)}
    with closing(Worker(shown, _Judge, [str(Path(file).resolve()) for file in own])) as judge:
        for done, file in enumerate(files):
            progress("marking", done, len(files))
            notebooks.append(_mark_notebook(file, _Marking(course, judge, seed, seconds, trusted)))
    return Marks(notebooks, seed)
