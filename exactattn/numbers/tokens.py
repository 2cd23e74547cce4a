"""Sparse rational tokens, so that a query costs its non-zeros and not d²."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Floats
from exactattn.numbers.scalars import to_fmpq, to_fraction

Token = dict[int, fmpq]  # coordinate → non-zero entry; never changed once built
Query = Sequence[Token]


def token(entries: Iterable[Any]) -> Token:
    """A dense vector of numbers as a token."""
    exact = (entry if isinstance(entry, fmpq) else to_fmpq(to_fraction(entry)) for entry in entries)
    return {index: entry for index, entry in enumerate(exact) if entry}


@dataclass(frozen=True, eq=False)
class GivenToken:
    """A token of a vocabulary or a transcript. Equal ones are one object, so that they compare quickly."""

    entries: Token
    floats: Floats
    row: int | None = None  # in the vocabulary


class Record(NamedTuple):
    """An answer that is known."""

    tokens: tuple[GivenToken, ...]
    answer: Ball
    place: str  # such as "line 7"
    output: int = 0

    @property
    def query(self) -> Query:
        return [x.entries for x in self.tokens]


def query_from(entries: Sequence[Any], dim: int) -> Query:
    """From all the tokens' entries, row by row."""
    return [token(entries[start : start + dim]) for start in range(0, len(entries), dim)]


def scaled(x: Token, factor: fmpq) -> Token:
    return {index: entry * factor for index, entry in x.items()} if factor else {}


def added(x: Token, y: Token) -> Token:
    total = x | y
    for index in x.keys() & y.keys():
        total[index] += x[index]
        if not total[index]:
            del total[index]
    return total


def dot(x: Token, vector: Sequence[fmpq]) -> fmpq:
    total = ZERO
    for index, entry in x.items():
        total += entry * vector[index]
    return total


def runs_of(query: Query) -> list[tuple[Token, int]]:
    """Each run of one token, as that token and a count."""
    return [(x, len(list(copies))) for x, copies in groupby(query)]


def token_rows(query: Query, dim: int) -> fmpq_mat:
    return fmpq_mat([[x.get(index, ZERO) for index in range(dim)] for x in query])


def float_tokens(X: Floats) -> Query:
    """An N×d array at its exact values."""
    return [{int(i): to_fmpq(x[i]) for i in np.flatnonzero(x)} for x in X]


def row_token(row: int) -> Token:
    """What an oracle over a vocabulary is sent in place of that row."""
    return {0: fmpq(row)} if row else {}


def token_floats(query: Query, dim: int) -> Floats:
    rows = np.zeros((len(query), dim))
    for row, x in zip(rows, query, strict=True):
        for index, entry in x.items():
            row[index] = int(entry.p) / int(entry.q)
    return rows
