"""A checked lesson as a sequence of blocks, which the terminal, the book and the notebooks all draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from exactattn.derivation import coq
from exactattn.derivation.catalogue import lessons
from exactattn.derivation.checking import Checker
from exactattn.derivation.lesson import Checkable, Coq, Definitions, Example, Lesson, Method, Plot, Step
from exactattn.derivation.notation import is_chain
from exactattn.derivation.results import Finding, Verdict
from exactattn.derivation.terms import Function, Numbers, Term, decimal, eq, term, unfolded
from exactattn.derivation.values import Values


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Prose:
    text: str
    lead: str = ""


@dataclass(frozen=True)
class Formulas:
    terms: Sequence[Term]
    lead: str = ""


@dataclass(frozen=True)
class Listing:
    text: str


@dataclass(frozen=True)
class Stamp:
    """How a step was established, and from which other steps."""

    step: Checkable
    finding: Finding
    sources: Sequence[str] = ()

    @property
    def text(self) -> str:
        return repr(self.finding) + (f". Uses {', '.join(self.sources)}" if self.sources else "")


Block = Heading | Prose | Formulas | Listing | Stamp | Plot


@dataclass(frozen=True)
class Page:
    lesson: Lesson
    verdict: Verdict
    blocks: Sequence[Block]
    solution: Sequence[Block]

    @property
    def standing(self) -> str:
        return f"{self.verdict.status}; weakest label beneath the conclusion: {self.verdict.label.value}"


def _definition(defined: Function | Term) -> Term:
    call = defined(*defined.parameters) if isinstance(defined, Function) else defined
    body = unfolded(call)
    return Term("⇔" if body.op in ("and", "or") else "=", (call, body))


def _assignments(numbers: Numbers) -> list[Term]:
    return [eq(s, decimal(x) if isinstance(x, str) and "." in x else term(x)) for s, x in numbers.items()]


def _source(step: Step, lesson: Lesson) -> str:
    for home in [lesson, *lessons()]:
        if step in home.steps:
            return f"step {home.steps.index(step) + 1}" + ("" if home is lesson else f" of “{home.name}”")
    return "a step outside the lessons"


def _claim(claim: Term, lead: str) -> Iterator[Block]:
    first, *others = claim.args if claim.op == "and" and not is_chain(claim) else [claim]
    yield from [Formulas([first], lead), *(Formulas([other], "and") for other in others)]


def _statement(step: Step | Example, lead: str = "") -> Iterator[Block]:
    if step.given:
        yield Formulas(step.given, "if")
    yield from _claim(step.claim, "then" if step.given else lead)


def _blocks(step: Checkable, lead: str, lesson: Lesson, checker: Checker) -> Iterator[Block]:
    yield Prose(step.text, lead)
    sources: list[str] = []
    if isinstance(step, Coq):
        yield Listing(coq.statements().get(step.theorem, step.theorem))
    elif isinstance(step, Step):
        yield from _statement(step)
        sources = sorted({_source(used.step, lesson) for used in step.instances}, key=lambda s: (len(s), s))
    else:
        values = Values(step.numbers)
        numbers = [
            Formulas(_assignments(step.numbers), "take" if step.true else "but"),
            Formulas([values.equation(x) for x in step.showing if values.defined(x)], "gives"),
        ]
        if step.true:
            yield from [*numbers, *_claim(step.claim, "so"), *(Formulas([x], "with") for x in step.given)]
        else:
            yield from [*_statement(step, "claim"), *numbers]
    yield Stamp(step, checker.check(step), sources)


def page(lesson: Lesson, checker: Checker) -> Page:
    blocks: list[Block] = [Prose(lesson.question, "The question."), Prose(lesson.idea, "The idea.")]
    blocks.append(Heading("The steps"))
    for part in lesson.body:
        if isinstance(part, Step | Coq):
            blocks += _blocks(part, f"Step {lesson.steps.index(part) + 1}.", lesson, checker)
        elif isinstance(part, Definitions):
            blocks += [Prose(part.text), *(Formulas([_definition(defined)]) for defined in part.defined)]
        else:
            blocks.append(Prose(part) if isinstance(part, str) else part)
    *others, last = [str(lesson.steps.index(step) + 1) for step in lesson.conclusion]
    where = f"steps {', '.join(others)} and {last}" if others else f"step {last}"
    if any(step.method is Method.COQ for step in lesson.conclusion):
        where += "; the Coq step is for `make coq` to check"
    blocks += [Heading("Conclusion"), Prose(f"{lesson.claim} (See {where}.)")]
    blocks += [Heading("A worked example"), *_blocks(lesson.example, "", lesson, checker)]
    blocks += [Heading("Tempting, but false"), *_blocks(lesson.false_variant, "", lesson, checker)]
    blocks += [Heading("Exercise"), Prose(lesson.exercise)]
    return Page(lesson, checker.verdict(lesson), blocks, list(_blocks(lesson.solution, "", lesson, checker)))
