"""The oracle. Every answer takes one path, on which it is budgeted, counted, journalled and recorded."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactattn import limits
from exactattn.errors import Undecided
from exactattn.formats.journals import Answer, ExactRequest, Journal, Request
from exactattn.keywords import keyword
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Floats, nearest_float
from exactattn.numbers.scalars import log2, power_of_two, to_fmpq, to_fraction
from exactattn.numbers.tokens import Query, float_tokens, token_floats
from exactattn.oracle.sources import ExactSource, FloatSource, Source

_BATCH_ENTRIES = 2**20  # keeps one batch at a few megabytes
_FLOAT_BITS = 64  # stands for the precision of a request that names none


class SeveralOutputs(Exception):
    """The first answer of a target that was presumed to have one output is a vector."""


class Exchange(NamedTuple):
    query: Query
    answer: Sequence[Ball]  # around each true output
    bits: int

    @property
    def precision(self) -> float:
        """The bits of the first output in a certificate, where a point stays one only for one token."""
        if radius := self.answer[0].rad:
            return -log2(radius)
        return math.inf if len(self.query) == 1 else self.bits


def _largest_entry(requests: Any) -> float:
    if isinstance(requests, np.ndarray):
        return float(abs(requests).max(initial=0))
    entries = (abs(entry) for query, _ in requests for x in query for entry in x.values())
    return nearest_float(to_fraction(max(entries, default=ZERO)))


@dataclass
class Coverage:
    """What validation has reached so far."""

    answers: int = 0
    length: int = 0  # the most tokens in a fresh query that was answered
    too_long: int = 0  # the fewest on which the target fails again and again, if it does
    score: fmpq = ZERO  # the largest that the learned model has on a query that was answered
    entry: Fraction = Fraction(0)  # the largest in such a query, for a family, which names no scores


class Oracle:
    """What a learner may know and do: the width, the kind of answers, and asking.

    `record` keeps every exchange in `transcript`, which costs memory and which a certificate needs.
    """

    def __init__(
        self,
        source: Source,
        dim: int,
        *,
        tolerance: fmpq = ZERO,
        max_token_norm: fmpq | None = None,
        max_queries: int | None = None,
        max_length: int | None = None,
        black_box: bool = True,
        takes_rows: bool = False,
        record: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self.__source = source
        self.dim, self.tolerance, self.max_token_norm = dim, tolerance, max_token_norm
        self.format = source.format if isinstance(source, FloatSource) else None  # None: exact answers
        self.labels = isinstance(source, FloatSource) and source.labels
        self.black_box = black_box  # then it may have positions or a window; a model with them is refused
        self.queries = self.validation_queries = self.replayed_queries = 0
        self.coverage, self.max_length = Coverage(), max_length  # the latter is for validation
        self.largest_entry = 0.0  # of any token so far; it matters, and is kept, unless answers are sharp
        self.presumes_one_output = False  # then the next query goes alone, and may raise SeveralOutputs
        self.takes_rows = takes_rows  # a token is then the number of a row, which need not fit in the format
        self.transcript: list[Exchange] = []
        self.journal: Journal | None = None
        self._max_queries, self._record, self._progress = max_queries, record, progress
        self._validating = False

    @property
    def sharp(self) -> bool:
        """Whether the answers are as precise as we like."""
        return self.format is None and not self.tolerance

    @contextmanager
    def validating(self) -> Iterator[None]:
        """The queries asked inside count as validation too, and no journal answers them."""
        before, self._validating = self._validating, True
        try:
            yield
        finally:
            self._validating = before

    def _count(self, number: int) -> None:
        if self._max_queries is not None and self.queries + number > self._max_queries:
            raise Undecided(
                f"the budget of {self._max_queries:,} queries ran out; raise {keyword('max_queries')}"
            )
        self.queries += number
        self.validation_queries += number if self._validating else 0
        if self._progress:
            self._progress(self.queries)

    def _call(self, requests: Any) -> list[Any]:
        """One call of the target."""
        if isinstance(self.__source, ExactSource):
            return [self.__source.enclose(*request) for request in requests]
        return list(self.__source.evaluate(np.asarray(requests)))

    def _call_for_missing(self, journal: Journal, requests: Sequence[Request] | Floats) -> list[Any]:
        slots = [journal.slot(request) for request in requests]
        answers = [None if self._validating else journal.recall(slot) for slot in slots]
        missing = [k for k, answer in enumerate(answers) if answer is None]
        self.replayed_queries += len(answers) - len(missing)
        if missing:
            fresh = self._call([requests[k] for k in missing])
            journal.keep([slots[k] for k in missing], fresh)
            for k, answer in zip(missing, fresh, strict=True):
                answers[k] = answer
        return answers

    def answer(self, requests: Sequence[Request] | Floats) -> list[Any]:
        """The source's own answers to as many requests as it takes in one call."""
        self._count(len(requests))
        if not self.sharp:
            self.largest_entry = max(self.largest_entry, _largest_entry(requests))
        journal = self.journal
        answers = self._call(requests) if journal is None else self._call_for_missing(journal, requests)
        if self._record:
            self.transcript += map(self._exchange, requests, answers)
        return answers

    def answer_aside(self, request: Sequence[Request] | Floats) -> Any:
        """The target's answer now, to a batch of one. It is counted, but neither journalled nor recorded."""
        with self.validating():
            self._count(1)
        return self._call(request)[0]

    def _exchange(self, request: Request, answer: Answer) -> Exchange:
        if isinstance(request, ExactRequest):
            return Exchange(request.query, self.enclosures(answer), request.bits)
        query = float_tokens(request)
        return Exchange(query, self.enclosures(answer), _FLOAT_BITS)

    def enclosures(self, answer: Answer) -> Sequence[Ball]:
        """A ball around each true output.

        Float answers are given two roundings, which is an estimate, or eight beside a tolerance, where
        it is part of the promise. The tolerance is added.
        """
        if isinstance(answer, np.ndarray):
            assert self.format is not None
            slack = power_of_two((3 if self.tolerance else 1) - self.format.precision)
            tiny = power_of_two(self.format.tiny_exponent)
            answer = [Ball(y, max(abs(y) * slack, 4 * tiny)) for y in map(to_fmpq, answer.tolist())]
        return [Ball(mid, rad + self.tolerance) for mid, rad in answer] if self.tolerance else answer

    def _too_long(self) -> Undecided:
        return Undecided(f"the next probe needs a longer token; raise {keyword('max_token_norm')}")

    def ask_exact(self, query: Query, bits: int) -> Sequence[Ball]:
        """An exact source's balls, of radius at most 2^-bits plus the tolerance, around each output."""
        if bits > limits.BITS:
            raise Undecided(f"the answers would need more than {limits.BITS:,} bits; rescale the model")
        limit = self.max_token_norm
        if limit is not None and any(sum((x_i**2 for x_i in x.values()), ZERO) > limit**2 for x in query):
            raise self._too_long()
        return self.enclosures(self.answer([ExactRequest(query, bits)])[0])

    def ask_vectors(self, X: Floats) -> Floats:
        """The B×m answers (±1 for labels) to a B×N×d array, whose entries the format must hold exactly."""
        source = self.__source
        if not isinstance(source, FloatSource):
            raise TypeError("an exact oracle takes rational queries: use ask")
        if not (self.takes_rows or (np.isfinite(X).all() and np.array_equal(source.format.round(X), X))):
            raise Undecided(f"the next probe does not fit in {source.format.name}; use a wider format")
        if self.max_token_norm is not None and ((X * X).sum(axis=-1) > float(self.max_token_norm) ** 2).any():
            raise self._too_long()
        if self.presumes_one_output and len(X):
            self.presumes_one_output = False
            if (first := self.ask_vectors(X[:1])).shape[1] > 1:
                raise SeveralOutputs
            return np.concatenate([first, self.ask_vectors(X[1:])])
        step = max(1, _BATCH_ENTRIES // (X.shape[1] * X.shape[2])) if source.batched else 1
        answers = [y for start in range(0, len(X), step) for y in self.answer(X[start : start + step])]
        return np.array(answers) if answers else np.zeros((0, 1))

    def ask_floats(self, X: Floats) -> Floats:
        """`ask_vectors` for a target with one output."""
        return self.ask_vectors(X)[:, 0]

    def ask_outputs(self, query: Query, bits: int) -> Sequence[Ball]:
        """A ball around each output of one query, from either kind of source."""
        if self.format is None:
            return self.ask_exact(query, bits)
        return self.enclosures(self.ask_vectors(token_floats(query, self.dim)[None])[0])

    def ask(self, queries: Sequence[Query], bits: int = _FLOAT_BITS) -> list[Ball]:
        """A ball around the one output of each query, from either kind of source. They have one length."""
        if self.format is None:
            return [self.ask_exact(query, bits)[0] for query in queries]
        answers = self.ask_vectors(np.stack([token_floats(query, self.dim) for query in queries]))
        return [self.enclosures(answer)[0] for answer in answers]
