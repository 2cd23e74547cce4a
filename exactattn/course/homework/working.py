"""What a homework notebook calls while a student works in it."""

import os
import re
from collections.abc import Sequence
from typing import Any

from exactattn.course.answers import check_answer
from exactattn.course.catalogue import is_shipped, lessons
from exactattn.course.homework.labs import LABS, Lab
from exactattn.course.homework.sheets import STAND_IN, check_on_sheet, from_sheet
from exactattn.course.homework.tasks import Task, exercise_task
from exactattn.course.results import Feedback
from exactattn.errors import InputError, quote
from exactattn.prover.lesson import Lesson

_PRACTICE_SEED = 0
_LESSON_FILE = "EXACTATTN_LESSON"  # a variable of the environment, by which nbgrader gets the answers
_STUMBLES = {  # what an error in a student's function says, and what is usually behind it
    "^InputError: (X|.?bits)": "A query is one list of tokens: ask([x]), or ask([x, y]).",
    "no callable (log|exp)": "The answers are Fractions. Use math.log, or turn them into floats first.",
    "tuple of terms": "dot is for formulas. For NumPy arrays write a @ b.",
    "math domain|a positive input": "A weight lies between 0 and 1. Ask [a + b, b], take off b·v, and "
    "divide by a·v.",
    "`learner` returned": 'Return a dict: {"W": a list of rows, "v": a list}.',
    "^ZeroDivisionError": "You may have divided by a·v where it is 0. Such an a says nothing of W.",
}


def labs_of(lesson: Lesson) -> Sequence[Lab]:
    return LABS.get(lesson.name, ()) if is_shipped(lesson) else ()


def tasks_of(lesson: Lesson) -> list[Task]:
    exercises = [exercise_task(k, exercise) for k, exercise in enumerate(lesson.exercises, 1)]
    return [*exercises, *(lab.task for lab in labs_of(lesson))]


class NotYet(AssertionError):
    """Fails a check's cell, as nbgrader expects of a wrong answer."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows these lines, in place of a traceback through the package."""
        return str(self).split("\n")


class Homework:
    """The tasks of a shipped lesson, or with `sheets` those of a lecturer's own, whose answers are absent."""

    def __init__(self, lesson: str, sheets: Sequence[str] | None = None) -> None:
        source = lesson if sheets is None else os.environ.get(_LESSON_FILE)
        self._exercises = lessons(source)[0].exercises if source else [*map(from_sheet, sheets or ())]
        # A check that does not raise earns full marks in nbgrader, so there an open answer must raise.
        self._may_leave_open = not source and "NBGRADER_EXECUTION" not in os.environ
        check = check_answer if source else check_on_sheet
        tasks = [exercise_task(k, exercise, check) for k, exercise in enumerate(self._exercises, 1)]
        tasks += [lab.task for lab in LABS.get(lesson, ()) if sheets is None]
        self._tasks = {task.variable: task for task in tasks}

    def names(self, exercise: int) -> list[Any]:
        """The symbols and functions in which the answer to this exercise is written."""
        names = self._exercises[exercise - 1].names
        return [meaning for name, meaning in names.items() if name != STAND_IN]

    def record(self, variable: str, work: Any, seed: int) -> Any:
        """The work as JSON data, which is all that marking takes from a student's process."""
        return self._tasks[variable].record(work, seed)

    def check(self, **work: Any) -> Feedback:
        """`check(answer_1=...)` returns the feedback on a correct answer, and raises that on any other."""
        if len(work) != 1 or not work.keys() <= self._tasks.keys():
            raise InputError(f"{quote(list(work))}: check one of {', '.join(self._tasks)} at a time")
        ((variable, value),) = work.items()
        try:
            data = self.record(variable, value, _PRACTICE_SEED)
        except Exception as error:  # the traceback stays, since it points into the student's function
            for words, hint in _STUMBLES.items():
                if re.search(words, f"{type(error).__name__}: {error}"):
                    error.add_note(f"Hint: {hint}")
            raise
        feedback = self._tasks[variable].judge(data, _PRACTICE_SEED)
        is_open = self._may_leave_open and feedback.status == "not shown" and not feedback.hint
        if not feedback and not is_open:
            raise NotYet(repr(feedback))
        return feedback
