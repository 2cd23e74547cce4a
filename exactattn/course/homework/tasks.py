"""A task is done in two halves: the student's work is turned into data, and the data is judged.

While students work, both halves run in their notebook. In marking, only the first runs beside their code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from exactattn.course.answers import check_answer
from exactattn.course.homework.packing import pack, unpack
from exactattn.course.results import Feedback
from exactattn.errors import InputError
from exactattn.prover.lesson import Exercise
from exactattn.prover.terms import term

EXERCISE_POINTS = 1


@dataclass(frozen=True)
class Task:
    """`variable` is the name under which the notebook leaves the work. The seed picks any hidden heads."""

    variable: str
    points: int
    record: Callable[[Any, int], Any]  # (the work, a seed) → JSON data, or None if there is no answer yet
    judge: Callable[[Any, int], Feedback]  # (that data, the same seed)


def _recorded(answer: Any, seed: int) -> Any:
    if answer is None or answer is ...:
        return None
    try:
        return pack([term(answer)])
    except (InputError, TypeError):
        return {"no formula": answer if isinstance(answer, bool) else f"a Python {type(answer).__name__}"}


def exercise_task(
    number: int, exercise: Exercise, check: Callable[[Exercise, Any], Feedback] = check_answer
) -> Task:
    def judge(data: Any, seed: int) -> Feedback:
        if data is None:
            return check(exercise, None)
        if "no formula" in data:
            found = data["no formula"]
            if isinstance(found, bool):
                return check(exercise, found)
            return Feedback(
                "not asked",
                f"{found} is not a formula",
                "Write what fills the “?”, with no quotes or [ ] around it.",
            )
        (answer,) = unpack(data, [*exercise.names.values(), exercise.goal, *exercise.given])
        return check(exercise, answer)

    return Task(f"answer_{number}", EXERCISE_POINTS, _recorded, judge)
