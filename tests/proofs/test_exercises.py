"""Every exercise of every lesson: its solution passes, trivial answers fail, and each slip gets its hint."""

import pytest

import exactattn.lessons
from exactattn.course.catalogue import lessons
from exactattn.lessons import check_answer, deduction, eq, reals, term
from exactattn.prover.terms import parts
from tests.prover.spelling import as_python

EXERCISES = {f"{x.name}-{k}": exercise for x in lessons() for k, exercise in enumerate(x.exercises, 1)}
each_exercise = pytest.mark.parametrize("exercise", EXERCISES.values(), ids=EXERCISES)


def test_every_lesson_has_an_exercise_with_a_goal():
    assert [lesson.name for lesson in lessons() if not lesson.exercises] == []


@each_exercise
def test_the_solution_passes_as_a_student_would_type_it(exercise):
    typed = eval(as_python(exercise, exercise.answer), vars(exactattn.lessons) | dict(exercise.names))
    assert check_answer(exercise, typed).status == "correct"


@each_exercise
def test_trivial_answers_fail(exercise):
    (x,) = reals("x")
    sides = [side for part in parts(exercise.goal) if part.sort == "statement" for side in part.args]
    restated = [side for side in sides if side.sort != "statement" and side != term(exercise.answer)]
    trivial = [None, True, eq(x, x), eq(0, 0), deduction("", eq(1, 1)), exercise.blank, exercise.goal]
    assert not any(check_answer(exercise, answer) for answer in [*trivial, *restated])


@each_exercise
def test_each_slip_gets_its_hint(exercise):
    assert exercise.slips
    for slip in exercise.slips:
        feedback = check_answer(exercise, slip.answer)
        assert not feedback and feedback.hint == slip.hint, feedback
