"""A lecturer's own exercises with their answers taken out, to travel inside the notebook."""

import json
from dataclasses import replace
from typing import Any

from exactattn.course.answers import check_answer
from exactattn.course.homework.packing import pack, unpack
from exactattn.course.results import Feedback
from exactattn.prover.lesson import Exercise, Slip
from exactattn.prover.sorts import described, fits
from exactattn.prover.terms import Term, symbols_of, term
from exactattn.prover.writing import strangers

STAND_IN = "_blank"  # the name under which the blank stands in for an answer
_LATER = "Marking compares it with the lecturer's answer, which is not in this notebook."


def sheet(exercise: Exercise) -> str:
    """All but the answer, its explanation and the steps that it uses."""
    slips = [term(slip.answer) for slip in exercise.slips]
    terms = [exercise.goal, *exercise.given, *slips, *exercise.names.values(), *exercise.numbers]
    data = {
        "terms": pack(terms),
        "given": len(exercise.given),
        "hints": [slip.hint for slip in exercise.slips],
        "names": list(exercise.names),
        "numbers": list(exercise.numbers.values()),
    }
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"), default=str)


def from_sheet(text: str) -> Exercise:
    """The exercise, with its blank standing in for the answer."""
    data = json.loads(text)
    terms = iter(unpack(data["terms"]))
    goal = next(terms)
    given = [next(terms) for _ in range(data["given"])]
    slips = [Slip(next(terms), hint) for hint in data["hints"]]
    names = {name: next(terms) for name in data["names"]}
    numbers = {next(terms): value for value in data["numbers"]}
    (blank,) = (symbol for symbol in symbols_of(goal) if symbol.data == "?")
    return Exercise("", goal, {**names, STAND_IN: blank}, blank, "", slips, given, numbers=numbers)


def check_on_sheet(exercise: Exercise, answer: Any) -> Feedback:
    """As `check_answer`, as far as can be told without the answer. It never says "correct"."""
    if not isinstance(answer, Term):
        return check_answer(exercise, answer)
    if not fits(answer, exercise.blank):
        return Feedback("not asked", f"the blank takes {described(exercise.blank)}, not {described(answer)}")
    names = {name: meaning for name, meaning in exercise.names.items() if name != STAND_IN}
    if any(True for _ in strangers(answer, list(names.values()))):
        return Feedback("not asked", f"write the answer with {', '.join([*names, 'numbers'])} alone")
    feedback = check_answer(replace(exercise, names=names, answer=answer), answer)
    if feedback:
        for slip in exercise.slips:  # one that is true, though not what is asked
            if check_answer(replace(exercise, answer=slip.answer), answer):
                return Feedback("not asked", "the goal holds, but this is not what was asked", slip.hint)
        return Feedback("not shown", f"the goal holds with this answer. {_LATER}")
    if feedback.status == "not shown" and not feedback.hint:
        return Feedback("not shown", f"nothing was found against this answer. {_LATER}")
    return feedback
