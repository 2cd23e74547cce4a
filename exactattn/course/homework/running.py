"""Running a returned notebook, and taking from it one piece of data for each task."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactattn.course.homework.sandbox import FOLDER
from exactattn.course.homework.workers import Stopped, Worker
from exactattn.errors import require

_LONGEST_TEXT = 200  # characters of an error
_MOST_STOPS = 3  # cells of one notebook that may hang or end Python before the rest are given up


def error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:_LONGEST_TEXT].removesuffix(": ")


class _Student:
    """Lives in the student's process. IPython runs the cells, so that they mean what they did in Jupyter."""

    def __init__(self, setup: str, folder: str | None) -> None:
        settings = require("traitlets.config", "notebooks").Config({"HistoryManager": {"enabled": False}})
        self._shell = require("IPython", "notebooks").InteractiveShell.instance(config=settings)
        self._shell.enable_gui = lambda gui=None: None  # `%matplotlib inline` needs no window
        self._shell.run_cell(setup).raise_error()
        sys.path += [folder] if folder else []  # last, so that the student's own files hide no library
        self._homework = self._shell.user_ns["homework"]
        self._failures: list[tuple[str, str]] = []  # each cell that raised an error, with that error

    def run(self, source: str) -> str | None:
        result = self._shell.run_cell(source)
        error = result.error_before_exec or result.error_in_exec
        if error is None:
            return None
        self._failures.append((source, error_text(error)))
        return error_text(error)

    def record(self, variable: str, seed: int) -> dict[str, Any]:
        if variable not in self._shell.user_ns:
            causes = [f"; its cell raised {error}" for source, error in self._failures if variable in source]
            return {"error": f"the notebook does not define {variable}{''.join(causes[:1])}"}
        try:
            return {"data": self._homework.record(variable, self._shell.user_ns[variable], seed)}
        except BaseException as error:  # sys.exit() too
            return {"error": error_text(error)}


@dataclass(frozen=True)
class Run:
    """For each task its "data" or an "error", and what went wrong in each cell, by number."""

    records: Mapping[str, Mapping[str, Any]]
    troubles: Mapping[int, str]


def _run_cells(student: Worker, cells: dict[int, str], troubles: dict[int, str], seconds: float) -> bool:
    """Whether the process lived through them. A cell that stops it is taken out of `cells`."""
    for number, source in list(cells.items()):
        try:
            if error := student.call(seconds, "run", source):
                troubles[number] = f"raised {error}"[:_LONGEST_TEXT]
        except Stopped as stop:
            troubles[number] = f"{stop}, and was left out"
            del cells[number]
            return False
    return True


def student_process(setup: str, modules: Sequence[Path], trusted: bool) -> Worker:
    """`modules` are the Python files and packages beside the notebook, which it may import."""
    if trusted:
        return Worker(None, _Student, setup, str(modules[0].parent) if modules else None)
    return Worker({f"{FOLDER}/{module.name}": module for module in modules}, _Student, setup, FOLDER)


def run_notebook(
    student: Worker, cells: Mapping[int, str], variables: Sequence[str], seed: int, seconds: float
) -> Run:
    """After a hang or a crash the notebook is run again without that cell, so other tasks still count."""
    kept, ready = dict(cells), False
    records: dict[str, Any] = {}
    troubles: dict[int, str] = {}
    with closing(student):
        for variable in variables:
            while not ready:
                if len(cells) - len(kept) == _MOST_STOPS:
                    last = max(cells.keys() - kept.keys())
                    troubles[last] += ", with all later cells"
                    kept = {number: source for number, source in kept.items() if number < last}
                    cells = dict(kept)
                ready = _run_cells(student, kept, troubles, seconds)
            try:
                reply = student.call(seconds, "record", variable, seed)
                records[variable] = reply if isinstance(reply, dict) else {"error": "it gave no answer"}
            except Stopped as stop:
                records[variable], ready = {"error": f"it {stop}"}, False
    return Run(records, troubles)
