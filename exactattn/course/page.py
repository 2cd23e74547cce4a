"""A checked lesson as a sequence of blocks, which the terminal, the book and the notebooks all draw."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from exactattn.course import plots
from exactattn.course.catalogue import lessons
from exactattn.course.typed import NOTATION, proving_command
from exactattn.display.blocks import (
    Block,
    Figure,
    Formulas,
    Heading,
    Listing,
    Prose,
    Reference,
    Stamp,
    Typeset,
)
from exactattn.display.terminal import to_text
from exactattn.prover import coq
from exactattn.prover.checking import Checker, whole_numbers
from exactattn.prover.findings import LessonVerdict
from exactattn.prover.lesson import (
    Checkable,
    Citation,
    Coq,
    Definitions,
    Example,
    Exercise,
    Lesson,
    Method,
    Plot,
    Step,
)
from exactattn.prover.notation import LATEX, MATHML, TEXT, is_chain, pieces, text
from exactattn.prover.terms import Function, Numbers, Term, decimal, parts, shown_as, term, unfolded
from exactattn.prover.values import Values

_WIDTH = 80  # prose is easier to read in shorter lines than a result's matrices need


@dataclass(frozen=True)
class Passage:
    """A run of blocks, and the step, plot or exercise that it ends with, which a notebook runs again."""

    blocks: Sequence[Block]
    subject: Checkable | Plot | Exercise | None = None


@dataclass(frozen=True)
class Page:
    """A lesson, what checking it found, and its text, with the solution of the exercise kept apart."""

    lesson: Lesson
    verdict: LessonVerdict
    passages: Sequence[Passage]
    solutions: Mapping[Step, Sequence[Block]]  # by the step that solves each exercise

    @property
    def solution(self) -> list[Block]:
        return [block for blocks in self.solutions.values() for block in blocks]

    @property
    def blocks(self) -> list[Block]:
        return [block for passage in self.passages for block in passage.blocks]

    @property
    def standing(self) -> str:
        return f"{self.verdict.status}; weakest label beneath the conclusion: {self.verdict.label.value}"

    def text(self, solution: bool) -> str:
        """The page for a terminal, ending in the solution or in the commands that check an answer."""
        ending = [Heading("Solution"), *self.solution] if solution else _how_to_answer(self.lesson)
        return to_text([self.lesson.title, f"({self.standing})"], [*self.blocks, *ending], _WIDTH)


def formulas(terms: Sequence[Term], lead: str = "") -> Formulas:
    return Formulas([Typeset(pieces(x, TEXT), pieces(x, LATEX), pieces(x, MATHML)) for x in terms], lead)


def _definition(call: Term) -> Term:
    body = unfolded(call)
    return Term("⇔" if body.sort == "statement" else "=", (call, body))


def _assignments(numbers: Numbers) -> list[Term]:
    return [
        shown_as(symbol, decimal(x) if isinstance(x, str) and "." in x else term(x))
        for symbol, x in numbers.items()
    ]


def _source(step: Step, lesson: Lesson) -> Reference:
    for home in [lesson, *lessons()]:
        if step in home.steps:
            number = home.steps.index(step) + 1
            words = f"step {number}" + ("" if home is lesson else f" of “{home.title}”")
            return Reference(words, home.name, number, step.text)
    return Reference("a step outside the lessons")


def _brief(step: Checkable) -> str:
    """What a check that passed comes to, in a few words."""
    if isinstance(step, Example):
        return "true at these numbers" if step.true else "false at these numbers"
    return {Method.SYMPY: "by sympy", Method.Z3: "by z3", Method.COQ: "named in Coq"}[step.method]


def _claim(claim: Term, lead: str) -> Iterator[Block]:
    first, *others = claim.args if claim.op == "and" and not is_chain(claim) else [claim]
    yield from [formulas([first], lead), *(formulas([other], "and") for other in others)]


def _statement(step: Step | Example, lead: str = "") -> Iterator[Block]:
    if whole := whole_numbers(step):
        yield Prose(whole)
    if step.given:
        yield formulas(step.given, "if")
    yield from _claim(step.claim, "then" if step.given else lead)


def _blocks(step: Checkable, lead: str, lesson: Lesson, checker: Checker) -> Iterator[Block]:
    yield Prose(step.text, lead)
    sources: list[Reference] = []
    if isinstance(step, Coq):
        yield Listing(coq.statements().get(step.theorem, step.theorem), "coq")
    elif isinstance(step, Step):
        yield from _statement(step)
        distinct = {_source(used.step, lesson) for used in step.instances}
        sources = sorted(distinct, key=lambda source: (len(source.words), source.words))
    else:
        values = Values(step.numbers)
        numbers = [
            formulas(_assignments(step.numbers), "take" if step.true else "but"),
            formulas([values.equation(x) for x in step.showing if values.defined(x)], "gives"),
        ]
        if step.true:
            yield from [*numbers, *_claim(step.claim, "so"), *(formulas([x], "with") for x in step.given)]
        else:
            yield from [*_statement(step, "claim"), *numbers]
    finding = checker.check(step)
    uses = f". Uses {', '.join(source.words for source in sources)}" if sources else ""
    yield Stamp(f"{finding!r}{uses}", finding.status, _brief(step) if finding else "", sources)


def _conclusion(lesson: Lesson) -> Iterator[Block]:
    """The steps that were checked, with their hypotheses spelt out, and only then their caption."""
    for step in lesson.conclusion:
        number = lesson.steps.index(step) + 1
        if isinstance(step, Coq):
            yield Prose(f"Step {number} names a theorem in Coq, which is for `make coq` to check.")
        else:
            yield from [Prose(f"Step {number} says:"), *_statement(step)]
    stated = [x for step in lesson.conclusion if isinstance(step, Step) for x in (*step.given, step.claim)]
    conditions = (
        x.data for whole in stated for x in parts(whole) if x.op == "call" and x.sort == "statement"
    )
    for k, condition in enumerate(dict.fromkeys(conditions)):
        yield formulas([_definition(condition(*condition.parameters))], "and" if k else "where")
    yield Prose(lesson.claim, "In words, which nothing checks.")


def _unproved(lesson: Lesson) -> Iterator[Block]:
    for number, step in enumerate(lesson.steps, 1):
        if isinstance(step, Coq):
            yield Prose(
                f"Step {number} is the theorem `{step.theorem}`, which `make coq` checks.", "Left to Coq."
            )
        elif step.method is Method.CITED:
            yield Prose(f"Step {number} is taken on trust.", "Assumed.")
    yield from (Prose(f"The theorem above: {citation.source}.", "Cited.") for citation in lesson.citations)
    yield from (Prose(sentence, "Left out.") for sentence in lesson.leaves_out)


def _passages(lesson: Lesson, checker: Checker) -> Iterator[Passage]:
    opening = [Prose(lesson.question, "The question."), Prose(lesson.idea, "The idea.")]
    yield Passage([*opening, Heading("The steps")])
    for part in lesson.body:
        if isinstance(part, Step | Coq):
            lead = f"Step {lesson.steps.index(part) + 1}."
            yield Passage(list(_blocks(part, lead, lesson, checker)), part)
        elif isinstance(part, Definitions):
            definitions = [formulas([_definition(call)]) for call in part.calls]
            yield Passage([Prose(part.text), *definitions])
        elif isinstance(part, Citation):
            stamp = Stamp(f"cited: {part.source}. Nothing here checks it, and no step uses it", "cited")
            yield Passage([Prose(part.statement, "Cited theorem."), stamp])
        elif isinstance(part, Plot):
            yield Passage([Figure(part.caption, plots.svg(part), plots.characters(part))], part)
        else:
            yield Passage([Prose(part)])
    yield Passage([Heading("Conclusion"), *_conclusion(lesson)])
    if unproved := list(_unproved(lesson)):
        yield Passage([Heading("What is not proved here"), *unproved])
    examples = {"A worked example": lesson.example, "Tempting, but false": lesson.false_variant}
    for title, example in examples.items():
        yield Passage([Heading(title), *_blocks(example, "", lesson, checker)], example)
    yield Passage([Heading("Exercises" if len(lesson.exercises) > 1 else "Exercise"), *_in_prose(lesson)])
    for lead, exercise in _numbered(lesson):
        yield Passage([Prose(exercise.text, lead), *_goal(exercise)], exercise)


def _in_prose(lesson: Lesson) -> list[Block]:
    """The lesson's question without a goal, if it has one."""
    has_goal = lesson.exercise in (exercise.text for exercise in lesson.exercises)
    return [] if has_goal else [Prose(lesson.exercise)]


def _numbered(lesson: Lesson) -> list[tuple[str, Exercise]]:
    several = len(lesson.exercises) > 1
    return [(f"Exercise {k}." if several else "", x) for k, x in enumerate(lesson.exercises, 1)]


def _goal(exercise: Exercise) -> Iterator[Block]:
    if exercise.given:
        yield formulas(exercise.given, "if")
    yield from _claim(exercise.goal, "then" if exercise.given else "")
    if offered := [as_printed(meaning) for meaning in exercise.names.values()]:
        yield Prose(f"Fill in the ? in terms of {', '.join(offered)}.")
    else:
        yield Prose("Fill in the ? with a number.")


def as_printed(meaning: Term | Function) -> str:
    """A symbol, or a function at its own parameters."""
    return text(meaning(*meaning.parameters) if isinstance(meaning, Function) else meaning)


def legend(exercise: Exercise) -> str:
    """The names in Python, each with how it is printed if that differs."""
    entries = []
    for name, meaning in exercise.names.items():
        printed, written = as_printed(meaning), f"{name}(…)" if isinstance(meaning, Function) else name
        entries.append(f"`{written}`" + ("" if printed == name else f" for {printed}"))
    return f"You may use {', '.join(entries)}." if entries else "The answer uses no symbol."


def _how_to_answer(lesson: Lesson) -> list[Block]:
    address, blocks = shlex.quote(lesson.address), list[Block]()
    if lesson.exercises:
        blocks += [Heading("Checking your answer"), Prose(f"Write it {NOTATION}.")]
    for number, exercise in enumerate(lesson.exercises, 1):
        command = f"{proving_command(lesson.address, number)} 'FORMULA'"
        blocks += [Prose(legend(exercise)), Listing(command, "sh")]
    return [*blocks, Prose(f"For the solution, run `exactattn explain {address} --solution`.")]


def page(lesson: Lesson, checker: Checker) -> Page:
    passages = list(_passages(lesson, checker))
    solutions = {lesson.solution: ""} | {exercise.solution: lead for lead, exercise in _numbered(lesson)}
    worked = {step: list(_blocks(step, lead, lesson, checker)) for step, lead in solutions.items()}
    return Page(lesson, checker.verdict(lesson), passages, worked)


def standing(pages: Sequence[Page]) -> str:
    """What checking found, said once for all the lessons."""
    failed = [f"{p.lesson.name} is {p.verdict.status}" for p in pages if p.verdict.status != "proved"]
    if failed:
        return f"Not every lesson is proved: {', '.join(failed)}."
    return (
        "Every lesson here is proved; any Coq steps are left to `make coq`, and nothing checks a cited "
        "theorem. `exactattn prove` lists the weakest check beneath each lesson."
    )
