"""Which answers make up the linear systems for one head, and which queries those still lack."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import arb

from exactattn.errors import Undecided
from exactattn.learners.given.pools import Pool
from exactattn.learners.given.readings import (
    Extension,
    Reading,
    Values,
    bits_of,
    difference,
    direction,
    keys_of,
    log2_of,
    read_pair,
    read_third,
)
from exactattn.learners.given.spanning import Resolution, Span
from exactattn.numbers.balls import ONE
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.tokens import GivenToken, Record, Token

MOST_AT_ONCE = 300  # unknowns in one system for all of W and u, whose inverse has the square of that
_LAST_RESORT = -1e9  # a merit
_GROUPS = 4  # last tokens that are looked at, for each that is needed

Input = tuple[GivenToken, ...]


class Lone(NamedTuple):
    token: GivenToken
    record: Record | None  # None if it is still to be asked


@dataclass(frozen=True)
class Scores:
    """A system for each last token; or, if they are not `by_last`, one for all of W and u."""

    systems: Sequence[Sequence[Reading]]
    by_last: bool

    @property
    def readings(self) -> list[Reading]:
        return [reading for system in self.systems for reading in system]

    @property
    def missing(self) -> list[Input]:
        unasked = (x for x in self.readings if x.record is None)
        return [(x.key, x.last) if x.helper is None else (x.key, x.helper, x.last) for x in unasked]


def _log2_norms(rows: Floats) -> Floats:
    return floats(np.log2(np.maximum(abs(rows).max(axis=1, initial=0), 1e-300)))


@dataclass(frozen=True)
class Designer:
    records: Sequence[Record]
    extension: Extension
    pool: Pool
    resolution: Resolution
    zero_rows: tuple[int, ...] = ()
    zero_columns: tuple[int, ...] = ()

    def _span(self, size: int, zeros: Sequence[int]) -> Span:
        span = Span(size, self.resolution)
        span.extend(np.eye(size)[list(zeros)], np.zeros(len(zeros)), lambda k: {zeros[k]: ONE})
        return span

    def _extend_by_tokens(
        self, span: Span, tokens: Sequence[GivenToken], merits: Iterable[float]
    ) -> list[int]:
        rows = self.extension.floats(tokens)
        return span.extend(rows, floats(list(merits)), lambda k: self.extension.exact(tokens[k]))

    def _complete(self, span: Span) -> list[GivenToken]:
        tokens = self.pool.tokens
        found = [tokens[k] for k in self._extend_by_tokens(span, tokens, [0] * len(tokens))]
        if span.lacks:
            raise Undecided("the tokens are too near to dependent for answers of this precision")
        return found

    def lone_tokens(self) -> list[Lone]:
        records = [record for record in self.records if not keys_of(record)]
        tokens, span = (
            [record.tokens[0] for record in records],
            self._span(self.extension.width, self.zero_columns),
        )
        merits = _log2_norms(self.extension.floats(tokens)) + [bits_of(record.answer) for record in records]
        chosen = [Lone(tokens[k], records[k]) for k in self._extend_by_tokens(span, tokens, merits)]
        return chosen + [Lone(x, None) for x in self._complete(span)]

    def _extend_by_readings(
        self, span: Span, readings: Sequence[Reading], merits: Floats | None = None
    ) -> list[Reading]:
        rows = floats([direction(x.key, x.last) for x in readings]).reshape(-1, self.extension.dim)
        if merits is None:
            merits = _log2_norms(rows) - [log2_of(x.logit.rad()) for x in readings]
        return [
            readings[k]
            for k in span.extend(rows, merits, lambda k: difference(readings[k].key, readings[k].last))
        ]

    def _known_column(
        self, pairs: Sequence[Reading], triples: Sequence[Record], values: Values
    ) -> tuple[list[Reading], Span]:
        span = self._span(self.extension.dim, self.zero_rows)
        chosen = self._extend_by_readings(span, pairs)
        helpers = {x.key: x for x in chosen if x.record and len(x.record.tokens) == 2}
        usable = (
            (record, helpers[z]) for record in triples if span.lacks for z in keys_of(record) if z in helpers
        )
        thirds = [x for record, pair in usable if (x := read_third(record, pair, values))]
        return chosen + self._extend_by_readings(span, thirds), span

    def _proposed(
        self, last: GivenToken, known: Sequence[Reading], span: Span, values: Values | None, asked: set[Input]
    ) -> list[Reading]:
        """A key whose value is that of the last token shows nothing beside it, so it gets a third token."""
        keys = [x for x in self.pool.keys_for(last) if x is not last]
        steps = _log2_norms(floats([x.floats - last.floats for x in keys]).reshape(-1, self.extension.dim))
        signals = [values.of(x) - values.of(last) if values else arb(1) for x in keys]
        is_clear = [
            abs(y.mid()) > 64 * y.rad() and (x, last) not in asked for x, y in zip(keys, signals, strict=True)
        ]
        pairs = [Reading(x, last, arb(0)) for x, clear in zip(keys, is_clear, strict=True) if clear]
        merits = (floats([*map(log2_of, signals)]) - steps)[is_clear]
        found = self._extend_by_readings(span, pairs, merits)
        helpers = [
            x.key
            for x in (*known, *found)
            if x.helper is None and (not x.record or len(x.record.tokens) == 2)
        ]
        thirds = [
            Reading(x, last, arb(0), helper=z)
            for x in (keys if span.lacks else ())
            if (z := next((z for z in helpers if z is not x and (x, z, last) not in asked), None))
        ]
        found += self._extend_by_readings(span, thirds, np.zeros(len(thirds)))
        if span.lacks:
            raise Undecided("attention is saturated, or the values are all alike, on too many of the tokens")
        return found

    def _by_last(self, pairs: Sequence[Reading], values: Values, trusted: Values | None) -> Scores:
        groups, triples = (
            defaultdict[GivenToken, list[Reading]](list),
            defaultdict[GivenToken, list[Record]](list),
        )
        for reading in pairs:
            groups[reading.last].append(reading)
        for record in self.records:
            if len(record.tokens) == 3 and len(keys_of(record)) == 2:
                triples[record.tokens[-1]].append(record)
        lasts = sorted(groups, key=lambda b: -len(groups[b]) - len(triples[b]))[
            : _GROUPS * self.extension.width
        ]
        columns = {b: self._known_column(groups[b], triples[b], values) for b in lasts}
        merits = (
            _LAST_RESORT * span.lacks - max((log2_of(x.logit.rad()) for x in chosen), default=0) + size
            for (chosen, span), size in zip(
                columns.values(), _log2_norms(self.extension.floats(lasts)), strict=True
            )
        )
        span = self._span(self.extension.width, self.zero_columns)
        used = [lasts[k] for k in self._extend_by_tokens(span, lasts, merits)] + self._complete(span)
        asked, systems = {record.tokens for record in self.records}, []
        for b in used:
            known, own = columns.get(b) or self._known_column([], [], values)
            systems.append(known + (self._proposed(b, known, own, trusted, asked) if own.lacks else []))
        return Scores(systems, by_last=True)

    def product(self, reading: Reading) -> Token:
        """The reading's row, in the system for all of W and u."""
        last, width = self.extension.exact(reading.last), self.extension.width
        return {
            i * width + j: x * y
            for i, x in difference(reading.key, reading.last).items()
            for j, y in last.items()
        }

    def _at_once(self, pairs: Sequence[Reading], trusted: Values | None) -> Scores:
        dim, span = self.extension.dim, Span(self.extension.dim * self.extension.width, self.resolution)

        def extend(readings: Sequence[Reading]) -> list[Reading]:
            steps = floats([direction(x.key, x.last) for x in readings]).reshape(-1, dim)
            rows = (steps[:, :, None] * self.extension.floats([x.last for x in readings])[:, None]).reshape(
                -1, span.size
            )
            merits = _log2_norms(rows) - [log2_of(x.logit.rad()) for x in readings]
            return [readings[k] for k in span.extend(rows, merits, lambda k: self.product(readings[k]))]

        chosen = extend(pairs)
        if span.lacks:
            asked = {record.tokens for record in self.records}
            lasts = self._complete(self._span(self.extension.width, ()))
            offers = [x for b in lasts for x in self._proposed(b, [], self._span(dim, ()), trusted, asked)]
            chosen += extend([x for x in offers if x.helper is None])
        if span.lacks:
            raise Undecided("no inputs of two tokens were found that complete the answers")
        return Scores([chosen], by_last=False)

    def scores(self, values: Values, is_known: bool) -> Scores:
        """`is_known` says that no lone token is missing, so that the values can guide the choice."""
        pairs = [
            x for record in self.records if len(keys_of(record)) == 1 and (x := read_pair(record, values))
        ]
        trusted, found, failure = values if is_known else None, list[Scores](), None
        can_be_whole = not self.zero_rows and self.extension.dim * self.extension.width <= MOST_AT_ONCE
        try:
            found.append(self._by_last(pairs, values, trusted))
        except Undecided as error:
            failure = error
        if can_be_whole and pairs and not (found and not found[0].missing):
            try:
                found.append(self._at_once(pairs, trusted))
            except Undecided as error:
                failure = failure or error
        if not found:
            assert failure is not None
            raise failure
        return min(found, key=lambda scores: len(scores.missing))
