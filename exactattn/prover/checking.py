"""Checking steps and lessons. A yes needs a proof, a no needs numbers, and the rest is undecided."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from exactattn.errors import listed
from exactattn.prover import coq
from exactattn.prover.algebra import is_identity
from exactattn.prover.definedness import Condition, side_conditions
from exactattn.prover.findings import PROVED, REFUTED, UNDECIDED, Finding, LessonStatus, LessonVerdict
from exactattn.prover.lesson import Checkable, Coq, Example, Lesson, Method, Step, beneath
from exactattn.prover.notation import text
from exactattn.prover.solver import Answer, Solver
from exactattn.prover.terms import Numbers, Term, both, negation, shown_as, symbols_of, term, unfolded
from exactattn.prover.values import Values, sizes_in

_GUESSES = 25
_OPEN = "not shown from these steps, and no counterexample was found"
_OPEN_SIZE = 2  # the least at which matrices need not commute


def written(numbers: Numbers) -> str:
    return ", ".join(text(shown_as(symbol, term(value))) for symbol, value in numbers.items())


def _guess(rng: random.Random, shape: Sequence[str | int], sizes: Mapping[str | int, int]) -> Any:
    if not shape:
        return rng.choice([-2, -1, 0, 1, 2, 3])
    count = shape[0] if isinstance(shape[0], int) else sizes.get(shape[0], _OPEN_SIZE)
    return [_guess(rng, shape[1:], sizes) for _ in range(count)]


def numbers_for(claims: Sequence[Term], *starts: Numbers) -> Numbers | None:
    """Numbers at which all the claims hold: one of the starts, with small guesses for what it leaves open."""
    rng, symbols = random.Random(0), symbols_of(*claims)
    for start in starts:
        sizes = sizes_in(start)
        for _ in range(1 if all(s in start for s in symbols) else _GUESSES):
            numbers = {s: start[s] if s in start else _guess(rng, s.shape, sizes) for s in symbols}
            if all(map(Values(numbers).holds, claims)):
                return numbers
    return None


def _derive(solver: Solver, premises: Sequence[Term], claim: Term, *, lemmas: bool = False) -> Answer:
    """`unsat` if the claim follows. Lemmas usually say all that is needed about σ, logit and f."""
    question = [*premises, negation(claim)]
    if lemmas and (answer := solver.ask(question, sealed=True)).result == "unsat":
        return answer
    return solver.ask(question)


@dataclass(frozen=True)
class _Obstacle:
    """Why a claim is not established, numbers that may refute it, and what to do about it."""

    reason: str
    suspects: Numbers = field(default_factory=dict)
    hint: str = ""


def _conditions(step: Step) -> list[Condition]:
    """What the hypotheses, the claim and the terms put into earlier steps need in order to be defined."""
    inserted = [new for instance in step.instances for new in instance.changes.values()]
    return side_conditions(step.claim, *inserted, given=step.given)


def _undefined(step: Step, condition: Condition, answer: Answer) -> _Obstacle:
    needs, subject = text(condition.needs), text(condition.needs.args[0])
    numbers = numbers_for([*condition.where, negation(condition.needs)], answer.hint, step.numbers, {})
    if numbers == {}:
        return _Obstacle(f"it needs {needs}, which is false")
    cause = f"You divided by {subject}" if condition.needs.op == "≠" else "A term may be undefined"
    if numbers is None and answer.result == "unknown":
        return _Obstacle(f"it needs {needs}, which is not shown (z3 answered unknown)")
    if numbers is None:
        hint = f"{cause}. Suppose {needs}, or use a step that shows it."
        return _Obstacle(f"it needs {needs}, which is not shown from these steps", answer.hint, hint)
    hint = f"{cause}. Add the hypothesis {needs}, before anything that needs it."
    return _Obstacle(f"it needs {needs}, which fails at {written(numbers)}", answer.hint, hint)


def _obstacle(step: Step, solver: Solver) -> _Obstacle | None:
    """What keeps the claim from being established."""
    if step.method not in (Method.Z3, Method.SYMPY):
        return _Obstacle("it is taken on trust, and nothing checks it")
    # A lemma holds for all numbers, so also for whichever z3 gives to a term that is not yet shown defined.
    lemmas = [instance.statement for instance in step.instances]
    for condition in _conditions(step):
        answer = _derive(solver, condition.where, condition.needs, lemmas=bool(lemmas))
        if answer.result != "unsat" and lemmas:
            answer = _derive(solver, [*condition.where, *lemmas], condition.needs, lemmas=True)
        if answer.result != "unsat":
            return _undefined(step, condition, answer)
    if step.method is Method.SYMPY:
        return None if is_identity(step.claim) else _Obstacle(f"{_OPEN} (sympy does not reduce it to 0 = 0)")
    answer = _derive(solver, [*step.given, *lemmas], step.claim, lemmas=bool(lemmas))
    return (
        None if answer.result == "unsat" else _Obstacle(f"{_OPEN} (z3 answered {answer.result})", answer.hint)
    )


def _vacuity(hypotheses: Sequence[Term], numbers: Numbers, solver: Solver) -> tuple[LessonStatus, str] | None:
    """None if some numbers satisfy the hypotheses. z3's `sat` would not do: its exp is not the true one."""
    if numbers_for(hypotheses, numbers) is not None:
        return None
    answer = solver.ask(hypotheses)
    if answer.result == "unsat":
        return REFUTED, "the hypotheses contradict each other"
    if numbers_for(hypotheses, answer.hint) is None:
        return UNDECIDED, "no numbers are known that satisfy the hypotheses"
    return None


def _premises(claim: Term) -> Iterator[list[Term]]:
    """For each implication that the claim asserts, all that it supposes."""
    if claim.op == "call":
        yield from _premises(unfolded(claim))
    elif claim.op == "and":
        for part in claim.args:
            yield from _premises(part)
    elif claim.op == "⇒":
        for further in [[], *_premises(claim.args[1])]:
            yield [claim.args[0], *further]


def _check_step(step: Step, solver: Solver) -> Finding:
    if vacuous := _vacuity(step.given, step.numbers, solver):  # from a contradiction anything follows
        return Finding(vacuous[0], step.method, vacuous[1])
    failure = [*step.given, negation(step.claim)]
    # The author's own numbers come first: they are quick, and a solver can labour long over a false claim.
    at_hand = all(s in step.numbers for s in symbols_of(*failure)) and numbers_for(failure, step.numbers)
    obstacle = _Obstacle("it is false") if at_hand else _obstacle(step, solver)
    if obstacle:
        numbers = numbers_for(failure, *filter(None, [obstacle.suspects, step.numbers]), {})
        if numbers is None:
            return Finding(UNDECIDED, step.method, obstacle.reason, hint=obstacle.hint)
        return Finding(
            REFUTED, step.method, f"false at {written(numbers)}" if numbers else "false as it stands"
        )
    if step.method is Method.Z3:
        return Finding(PROVED, step.method, "no counterexample exists")
    risky = any(symbols_of(condition.needs) for condition in _conditions(step))
    return Finding(
        PROVED, step.method, "the sides are equal" + (", and z3 shows they are defined" if risky else "")
    )


def _check_example(example: Example) -> tuple[LessonStatus, str]:
    if missing := [s for s in symbols_of(example.claim, *example.given) if s not in example.numbers]:
        return UNDECIDED, f"no number is given for {text(missing[0])}"
    truth = Values(example.numbers).holds(
        both(*example.given, example.claim if example.true else negation(example.claim))
    )
    if truth is None:
        return UNDECIDED, "at these numbers the claim is undefined, or too close to call"
    if not truth:
        return REFUTED, "these numbers do not show what they are said to"
    return PROVED, "true at these numbers" if example.true else "false at these numbers, as promised"


def _check_coq(step: Coq) -> tuple[LessonStatus, str]:
    if step.theorem not in coq.statements():
        return UNDECIDED, f"Theorems.v has no theorem {step.theorem}"
    return PROVED, f"only that Theorems.v has {step.theorem}; `make coq`, not `prove`, checks its proof"


class Checker:
    """Checks each step once. `saved` receives z3's queries as SMT-LIB text."""

    def __init__(self, saved: list[str] | None = None) -> None:
        self.saved = saved
        self._findings: dict[Checkable, Finding] = {}

    def check(self, step: Checkable) -> Finding:
        """Whether the step holds, along with everything beneath it."""
        if step not in self._findings:
            self._findings[step] = self._find(step)
        return self._findings[step]

    def _find(self, step: Checkable) -> Finding:
        if not isinstance(step, Step):
            status, detail = _check_coq(step) if isinstance(step, Coq) else _check_example(step)
            return Finding(status, step.method, detail)
        finding = _check_step(step, Solver(self.saved))
        if finding and not all(self.check(used.step) for used in step.instances):
            return Finding(UNDECIDED, step.method, "it rests on a step that is not proved")
        return finding

    def _conclusion(self, step: Checkable) -> Finding:
        """A conclusion must also say something: "P ⇒ Q" is true and empty if P never holds."""
        finding = self.check(step)
        if finding and isinstance(step, Step):
            for premises in _premises(step.claim):
                if _vacuity([*step.given, *premises], step.numbers, Solver(self.saved)):
                    detail = f"no numbers are known that satisfy its premise {text(both(*premises))}"
                    return Finding(UNDECIDED, step.method, detail)
        return finding

    def verdict(self, lesson: Lesson) -> LessonVerdict:
        findings = [
            (name, self._conclusion(step) if step in lesson.conclusion else self.check(step))
            for name, step in _named_checks(lesson)
        ]
        claim = " ".join(map(_stated, lesson.conclusion))
        return LessonVerdict(lesson.name, claim, lesson.label, findings, lesson.citations, lesson.claim)


def whole_numbers(step: Step | Example) -> str:
    """A sentence for the hypothesis that no formula shows, or nothing."""
    whole = [text(x) for x in symbols_of(*step.given, step.claim) if x.op == "integer"]
    if not whole:
        return ""
    return f"Here {listed(whole)} {'is a whole number' if len(whole) == 1 else 'are whole numbers'}."


def _stated(step: Step | Coq) -> str:
    """A step of a conclusion as a sentence, printed from what is checked."""
    if isinstance(step, Coq):
        return f"Theorems.v has a theorem named {step.theorem}."
    hypotheses = " and ".join(map(text, step.given))
    sentence = f"If {hypotheses}, then {text(step.claim)}." if hypotheses else f"{text(step.claim)}."
    return f"{whole_numbers(step)} {sentence}".strip()


def _named_checks(lesson: Lesson) -> Iterator[tuple[str, Checkable]]:
    own: dict[Checkable, str] = {step: f"step {k}" for k, step in enumerate(lesson.steps, 1)}
    own |= {lesson.example: "example", lesson.false_variant: "false variant", lesson.solution: "solution"}
    own |= {e.solution: f"solution {k}" for k, e in enumerate(lesson.exercises, 1) if e.solution not in own}
    borrowed = dict.fromkeys(lower for step in own for lower in beneath(step) if lower not in own)
    yield from ((f"borrowed step {k}", step) for k, step in enumerate(borrowed, 1))
    yield from ((name, step) for step, name in own.items())
