"""A transcript set beside a model's outputs, and the radii that its answers give."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

from ..certificates import Query
from ..failures.recovery import AnswerNotGiven, Citation, Unbounded
from ..models import Entry, Input, Interval, Model
from ..work import Work
from .evaluation import Outcome, compare
from .matrices import multiply_out

Key = TypeVar("Key")


class Exchange(NamedTuple):
    """A query, and how the model's output stands to its answer."""

    position: int
    input: Input
    answer: Interval
    outcome: Outcome

    def citation(self) -> Citation:
        return Citation(self.position, self.answer, self.outcome.output)


class Bound(NamedTuple):
    """ρ: a quantity of any admissible head is within `radius` of the model's."""

    radius: Fraction
    source: Exchange | None = None


@dataclass(frozen=True)
class EntryBound:
    """The bound on one entry, whose value in the model is `value`; or on many, and then it is None."""

    entry: Entry
    value: Fraction | None
    bound: Bound


class Sharpest(Generic[Key]):
    """The least radius found for each of some quantities."""

    def __init__(self) -> None:
        self.bounds: dict[Key, Bound] = {}

    def offer(self, key: Key, radius: Fraction, source: Exchange) -> None:
        if key not in self.bounds or radius < self.bounds[key].radius:
            self.bounds[key] = Bound(radius, source)

    def require(self, key: Key, needed_for: Entry) -> Bound:
        if key not in self.bounds:
            raise Unbounded(needed_for)
        return self.bounds[key]


def multiplied_out(model: Model, work: Work) -> Model:
    """The same model, with W and v as one matrix each."""
    heads = tuple(
        replace(head, W=(multiply_out(head.W, work),), v=(multiply_out(head.v, work),))
        for head in model.heads
    )
    return replace(model, heads=heads)


def compare_transcript(
    written: Model, multiplied: Model, transcript: Iterable[Query], work: Work
) -> list[Exchange]:
    """Compare each answer with one model, given in two forms so that the quicker can be used."""
    # On n coordinates, W takes about n² operations, and K and Q take 2n times their inner size.
    break_even = 2 * max(head.inner_size for head in written.heads)
    exchanges = []
    for position, query in enumerate(transcript):
        model = written if len(query.input[-1]) > break_even else multiplied
        outcome = compare(model, query.input, 0, query.answer, work)
        exchanges.append(Exchange(position, query.input, query.answer, outcome))
    return exchanges


def require_every_answer(exchanges: Iterable[Exchange]) -> None:
    """The model's output must lie inside every answer."""
    for exchange in exchanges:
        if not exchange.outcome.inside:
            raise AnswerNotGiven(exchange.citation())
