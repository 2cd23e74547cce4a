"""Checking an answer against the goal of its exercise. `correct` needs a proof, and `false` needs numbers."""

from collections.abc import Iterator
from dataclasses import replace

from exactattn.course.hints import check, transpositions
from exactattn.course.results import Feedback
from exactattn.course.typed import read_formula
from exactattn.errors import InputError, quote
from exactattn.prover.checking import Checker, numbers_for, written
from exactattn.prover.findings import REFUTED
from exactattn.prover.lesson import Exercise, Method, Step
from exactattn.prover.notation import text
from exactattn.prover.sorts import described, fits, mend_for
from exactattn.prover.terms import USE_EQ, Numbers, Term, both, eq, negation, parts, symbols_of, term
from exactattn.prover.values import RELATIONS, Values
from exactattn.prover.writing import length, readings, strangers, written_parts

_LONGEST = 200  # names and operations; past this an answer is not even read
_FLOAT_DENOMINATOR = 2**32  # a power of two that only a rounded quotient brings
_ALWAYS_DEFINED = "An answer must be defined wherever the exercise's hypotheses hold."


def check_answer(exercise: Exercise, answer: object) -> Feedback:
    """Whether the answer meets the goal of the exercise, and if not, why not.

    It may be what fills the blank, the goal with the blank filled, or a step that proves that. What fills the
    blank may be text in Python's notation.
    """
    if not isinstance(exercise, Exercise):
        raise TypeError("check_answer takes an exercise first, such as LESSON.exercises[0]")
    if answer is None or answer is ...:
        return Feedback("unanswered", f"fill the blank in {text(exercise.goal)}")
    if isinstance(answer, bool):
        return Feedback("not asked", f"the answer is Python's {answer}, and not a formula", USE_EQ)
    try:
        answer = read_formula(answer, exercise.names) if isinstance(answer, str) else answer
    except InputError as error:
        return Feedback("not asked", str(error))
    try:
        formula = answer.claim if isinstance(answer, Step) else term(answer)
    except (InputError, TypeError):
        return Feedback("not asked", f"{quote(answer)} is not a formula", _offered(exercise))
    if length(formula) > _LONGEST:
        return Feedback("not asked", "the answer is too long to check", "Simplify it.")
    marking = _Marking(exercise)
    if isinstance(answer, Step):
        return marking.of_step(answer)
    return marking.of_statement(formula) if formula.sort == "statement" else marking.of_filler(formula)


def _offered(exercise: Exercise) -> str:
    return f"Write it with {', '.join(exercise.names)} and numbers." if exercise.names else "Give a number."


def _other_sides(exercise: Exercise) -> Iterator[Term]:
    """What the goal compares its blank with."""
    for relation in (x for x in parts(exercise.goal) if x.op in RELATIONS and exercise.blank in parts(x)):
        yield from (side for side in relation.args if symbols_of(side) and exercise.blank not in parts(side))


def _sides_to_work_out(exercise: Exercise) -> list[Term]:
    return [side for side in _other_sides(exercise) if side not in written_parts(term(exercise.answer))]


def longest_answer(exercise: Exercise) -> int:
    """If a side of the goal can be written with the names, a disguised copy of it must not fit."""
    own, vocabulary = length(term(exercise.answer)), list(exercise.names.values())
    writable = (
        side for side in _sides_to_work_out(exercise) if not any(True for _ in strangers(side, vocabulary))
    )
    return min([3 * own + 10, *(max(own, length(side) - 1) for side in writable)])


def numbers_against(exercise: Exercise, claim: Term) -> Numbers | None:
    """The exercise's own numbers satisfy its hypotheses, so try them, and then with one left free."""
    numbers = exercise.numbers
    loosened = ({s: value for s, value in numbers.items() if s != free} for free in numbers)
    return numbers_for([*exercise.given, negation(claim)], numbers, *loosened, {})


def _evasion(exercise: Exercise, filler: Term) -> tuple[str, str] | None:
    """How the filler dodges the question, even if it is true, and what to do instead."""
    for side in _sides_to_work_out(exercise):
        if any(set() in readings(side, exercise.blank, part) for part in written_parts(filler)):
            return f"it restates {text(side)}", f"Work out what that is. {_offered(exercise)}"
    for stranger in strangers(filler, list(exercise.names.values())):
        return f"it uses {text(stranger)}", _offered(exercise)
    return ("it is not worked out", "Simplify it.") if length(filler) > longest_answer(exercise) else None


class _Marking:
    """The questions that are asked of answers to one exercise, each under its hypotheses."""

    def __init__(self, exercise: Exercise) -> None:
        self.exercise, self.checker = exercise, Checker()

    def _proves(self, claim: Term) -> bool:
        solution = self.exercise.solution
        as_identity = replace(solution, claim=claim, method=Method.SYMPY)
        return any(map(self.checker.check, [as_identity, replace(as_identity, method=Method.Z3)]))

    def _equal(self, one: Term, other: Term) -> bool:
        claim = eq(one, other)
        return one == other or (numbers_against(self.exercise, claim) is None and self._proves(claim))

    def _refutation(self, claim: Term) -> str:
        """Numbers at which the claim fails, with the values of its sides; or "" if none are found."""
        numbers = numbers_against(self.exercise, claim)
        if numbers is None:
            finding = self.checker.check(replace(self.exercise.solution, claim=claim))
            return finding.detail.removeprefix("false ") if finding.status == REFUTED else ""
        values = Values(numbers)
        if claim.op == "and":
            claim = next((part for part in claim.args if values.holds(part) is False), claim)
        sides = [x for x in claim.args if claim.op in RELATIONS and x.op != "number" and values.defined(x)]
        worth = " and ".join(text(values.equation(side)) for side in sides if values.is_moderate(side))
        where = f"at {written(numbers)}" if numbers else "as it stands"
        return f"{where}, where {worth}" if worth else where

    def _hint(self, filler: Term) -> str:
        model = term(self.exercise.answer)
        for slip in self.exercise.slips:
            if self._equal(filler, term(slip.answer)):
                return slip.hint
        if any(x.op == "number" and x.data.denominator % _FLOAT_DENOMINATOR == 0 for x in parts(filler)):
            return 'Python has rounded a number to a float. Write a fraction as term("1/3").'
        for mended, hint in [*transpositions(filler), (-filler, "Check the sign.")]:
            if self._equal(mended, model):
                return hint
        return ""

    def of_filler(self, filler: Term) -> Feedback:
        exercise, model = self.exercise, term(self.exercise.answer)
        if not fits(filler, exercise.blank):
            wanted = f"the blank takes {described(exercise.blank)}, not {described(filler)}"
            return Feedback("not asked", wanted + mend_for([filler]))
        if evasion := _evasion(exercise, filler):
            return Feedback("not asked", *evasion)
        claim = exercise.filled(filler)
        is_model = self._equal(filler, model)
        if is_model and self.checker.check(exercise.solution):
            return Feedback("correct", text(claim))
        if refutation := self._refutation(claim):
            return Feedback("false", refutation, self._hint(filler))
        if not self._proves(claim):
            finding = self.checker.check(replace(exercise.solution, claim=claim))
            cause = finding.hint.partition(". ")[0]  # the rest adds a hypothesis, which no answer may do
            hint = self._hint(filler) or (cause and f"{cause}. {_ALWAYS_DEFINED}")
            return Feedback("not shown", finding.detail, hint)
        if exercise.unique and not is_model:
            hint = self._hint(filler) or "Read again what the exercise asks for."
            return Feedback("not asked", f"{text(claim)} is true, but is not what was asked", hint)
        return Feedback("correct", text(claim))

    def of_statement(self, claim: Term) -> Feedback:
        goal = self.exercise.goal
        for fillers in readings(goal, self.exercise.blank, claim):
            if len(fillers) == 1:
                return self.of_filler(*fillers)
        hint = f"The goal is {text(goal)}. Give what fills its blank."
        known = symbols_of(self.exercise.solution.claim, *self.exercise.given)
        if any(symbol not in known for symbol in symbols_of(claim)):
            return Feedback("not asked", f"{text(claim)} is about something else", hint)
        if refutation := self._refutation(claim):
            return Feedback("false", refutation, hint)
        truth = "is true, but is not" if self._proves(claim) else "is not"
        return Feedback("not asked", f"{text(claim)} {truth} what was asked", hint)

    def of_step(self, step: Step) -> Feedback:
        """The claim must meet the goal, and the step must prove it with no more hypotheses than are given."""
        feedback = self.of_statement(step.claim)
        if not feedback:
            return feedback
        for hypothesis in step.given:
            if hypothesis not in self.exercise.given and not self._granted(hypothesis):
                detail = f"it supposes {text(hypothesis)}, which the exercise does not give"
                return Feedback("not asked", detail, "Prove the claim without that hypothesis.")
        finding = check(step)
        if finding:
            return feedback
        if dropped := [x for x in self.exercise.given if x not in step.given]:
            hint = finding.hint or f"The exercise also supposes {text(both(*dropped))}."
            if finding.status == REFUTED:
                return Feedback("false", finding.detail.removeprefix("false "), hint)
            return Feedback("not shown", finding.detail, hint)
        hint = finding.hint or "Name the earlier steps that it follows from, in using=[...]."
        return Feedback("not shown", "true, but not shown from these steps", hint)

    def _granted(self, hypothesis: Term) -> bool:
        """Whether it follows from the hypotheses of the exercise alone, and is not the goal over again."""
        exercise = self.exercise
        if any(True for _ in readings(exercise.goal, exercise.blank, hypothesis)):
            return False
        step = Step(Method.Z3, "", hypothesis, exercise.given, numbers=exercise.numbers)
        return bool(self.checker.check(step))
