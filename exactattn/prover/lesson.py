"""What a lesson is made of. One such object drives `prove`, `explain` and the tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from exactattn.prover.exercise import Exercise, Slip, blank
from exactattn.prover.names import require_one_definition
from exactattn.prover.notation import text as as_text
from exactattn.prover.steps import (
    Checkable,
    Citation,
    Coq,
    Example,
    Instance,
    Method,
    Step,
    beneath,
    cited,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.terms import (
    Function,
    Numbers,
    Term,
    term,
    unfolded,
)
from exactattn.prover.writing import strangers

# A lesson's file imports all its parts from here.
__all__ = [
    "Checkable",
    "Citation",
    "Coq",
    "Definitions",
    "Example",
    "Exercise",
    "Instance",
    "Lesson",
    "Method",
    "Plot",
    "Slip",
    "Step",
    "beneath",
    "blank",
    "cited",
    "counterexample",
    "deduction",
    "identity",
]


@dataclass(frozen=True)
class Definitions:
    """Introduces functions, and abbreviations made by `named`."""

    text: str
    defined: Sequence[Function | Term]

    def __post_init__(self) -> None:
        if not all(isinstance(x, Function) or x.op == "call" for x in self.defined):
            raise TypeError("definitions are made by Function(...) or named(...)")

    @property
    def calls(self) -> list[Term]:
        """Each of them, at its own parameters."""
        return [x(*x.parameters) if isinstance(x, Function) else x for x in self.defined]


@dataclass(frozen=True, eq=False)
class Plot:
    """Curves in one variable over a span, with the other symbols fixed at `numbers`."""

    caption: str
    variable: Term
    span: tuple[float, float]
    curves: Sequence[Term]
    numbers: Numbers = field(default_factory=dict)


def _require_names(exercise: Exercise) -> None:
    """A student must be able to write the answer, and each slip."""
    for answer in [exercise.answer, *(slip.answer for slip in exercise.slips)]:
        for stranger in strangers(term(answer), list(exercise.names.values())):
            raise TypeError(f"an answer or a slip uses {as_text(stranger)}; add that to `names`")


@dataclass(frozen=True, eq=False)
class Lesson:
    """A question, the steps that answer it, a worked example, a false variant and exercises.

    `exercise` and `solution` pose a question in prose alone. Left out, they are the first of `exercises`.
    """

    name: str
    title: str
    question: str
    idea: str
    body: Sequence[str | Definitions | Step | Coq | Citation | Plot]
    claim: str  # the conclusion, in words
    conclusion: Sequence[Step | Coq]
    example: Example
    false_variant: Example
    exercise: str = ""
    solution: Step = None  # type: ignore[assignment]  # filled in below
    exercises: Sequence[Exercise] = ()
    files: Sequence[str] = ()  # set by load_lesson: the user's file, then the neighbours that it imports
    leaves_out: Sequence[str] = ()  # what its words assume or suggest, and no step proves

    def __post_init__(self) -> None:
        if not all(isinstance(x, str) for x in (self.name, self.title, self.question, self.idea, self.claim)):
            raise TypeError("the name, title, question, idea and claim of a lesson are text")
        if isinstance(self.leaves_out, str) or not all(isinstance(x, str) for x in self.leaves_out):
            raise TypeError(f"{self.name}: `leaves_out` is a list of sentences")
        if not isinstance(self.example, Example) or not isinstance(self.false_variant, Example):
            raise TypeError(f"{self.name}: needs example=Example(...) and false_variant=counterexample(...)")
        if not all(isinstance(exercise, Exercise) for exercise in self.exercises):
            raise TypeError(f"{self.name}: `exercises` can hold only what Exercise(...) makes")
        for exercise in self.exercises:
            _require_names(exercise)
        if self.exercises and not self.exercise:
            object.__setattr__(self, "exercise", self.exercises[0].text)
            object.__setattr__(self, "solution", self.exercises[0].solution)
        if not isinstance(self.exercise, str) or not isinstance(self.solution, Step):
            raise TypeError(f"{self.name}: needs an exercise; give exercises=[Exercise(...)]")
        if not all(isinstance(part, str | Definitions | Step | Coq | Citation | Plot) for part in self.body):
            raise TypeError(
                f"{self.name}: the body can hold only text, definitions, steps, citations and plots"
            )
        if isinstance(self.conclusion, Step | Coq):
            raise TypeError(f"{self.name}: the conclusion is a list; write conclusion=[step]")
        if not self.conclusion or any(step not in self.steps for step in self.conclusion):
            raise ValueError(f"{self.name}: the conclusion must be one or more steps of the body")
        if not self.example.true or self.false_variant.true:
            raise ValueError(f"{self.name}: needs a true example and a false variant")
        require_one_definition(self._formulas())

    def _formulas(self) -> Iterator[Term]:
        """Each claim and hypothesis, and both sides of each definition."""
        solutions = [self.solution, *(exercise.solution for exercise in self.exercises)]
        for part in (*self.body, self.example, self.false_variant, *solutions):
            if isinstance(part, Step | Example):
                yield from (part.claim, *part.given)
            elif isinstance(part, Definitions):
                for call in part.calls:
                    yield from (call, unfolded(call))

    @property
    def address(self) -> str:
        """What `prove` and `explain` take to mean this lesson."""
        return self.files[0] if self.files else self.name

    @property
    def steps(self) -> list[Step | Coq]:
        return [part for part in self.body if isinstance(part, Step | Coq)]

    @property
    def citations(self) -> list[Citation]:
        return [part for part in self.body if isinstance(part, Citation)]

    @property
    def label(self) -> Method:
        """The weakest method beneath the conclusion."""
        methods = {step.method for last in self.conclusion for step in beneath(last)}
        return next(method for method in Method if method in methods)
