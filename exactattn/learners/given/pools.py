"""The tokens that could still be asked: any real ones, or some rows of a vocabulary that span it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from flint import fmpq, fmpq_mat

from exactattn.errors import InputError
from exactattn.formats.vocabularies import Vocabulary
from exactattn.learners.given.readings import Extension, difference
from exactattn.learners.given.spanning import Resolution, Span, normals
from exactattn.numbers.balls import ONE
from exactattn.numbers.matrices import floats
from exactattn.numbers.tokens import GivenToken, Token, added, dot, scaled, token, token_floats

_STEP = fmpq(1, 8)  # of a key from the last token, which keeps a logit moderate
_POOL, _LEAST_POOL = 4, 256  # rows to choose from: for each coordinate, and at least
_NORMAL_BITS = 56
_FARTHEST = 10**200  # of a plane from 0; no row reaches it


class Pool(Protocol):
    @property
    def tokens(self) -> Sequence[GivenToken]: ...

    def keys_for(self, last: GivenToken) -> Sequence[GivenToken]: ...


@dataclass(frozen=True)
class RealTokens:
    dim: int

    def _given(self, x: Token) -> GivenToken:
        return GivenToken(x, token_floats([x], self.dim)[0])

    @cached_property
    def tokens(self) -> Sequence[GivenToken]:
        return [self._given(x) for x in (*({k: ONE} for k in range(self.dim)), {})]

    def keys_for(self, last: GivenToken) -> Sequence[GivenToken]:
        """Every coordinate takes part in each, so that its signal is not 0 whatever v is, but for chance."""
        odd = token(
            np.random.default_rng(0).integers(256, 512, self.dim) / (1024 * 2 ** self.dim.bit_length())
        )
        return [
            self._given(added(last.entries, scaled(added({k: ONE}, odd), _STEP))) for k in range(self.dim)
        ]


@dataclass(frozen=True)
class Rows:
    """Rows that span what the whole vocabulary does."""

    tokens: Sequence[GivenToken]
    directions: Span  # of the differences between tokens

    def keys_for(self, last: GivenToken) -> Sequence[GivenToken]:
        return self.tokens

    def _free_coordinates(self, rows: Sequence[Token], size: int, dim: int) -> tuple[int, ...]:
        """Those that can be left out, so that the rows stay independent. A bias is never among them."""
        if len(rows) == size:
            return ()
        columns, span = token_floats(rows, size).T, Span(len(rows), self.directions.resolution)
        merits = np.log2(np.maximum(np.linalg.norm(columns, axis=1), 1e-300)) + 1_000 * (
            np.arange(size) == dim
        )
        kept = span.extend(columns, merits, lambda k: {i: row[k] for i, row in enumerate(rows) if k in row})
        return tuple(k for k in range(dim) if k not in kept)

    def zeros(self, extension: Extension) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The rows and the columns of W that can be taken as 0, without changing any output."""
        dim, span = extension.dim, Span(extension.width, self.directions.resolution)
        span.extend(
            extension.floats(self.tokens),
            np.zeros(len(self.tokens)),
            lambda k: extension.exact(self.tokens[k]),
        )
        return self._free_coordinates(self.directions.rows, dim, dim), self._free_coordinates(
            span.rows, extension.width, dim
        )

    def plane(self, exactly: bool) -> tuple[list[fmpq], fmpq]:
        """A normal and a level. If the rows only lie near a plane, its normal is rounded."""
        normal = normals(self.directions.rows, self.directions.size)[0]
        largest = max(normal, key=abs)
        normal = [x / largest for x in normal]
        if not exactly:
            normal = [fmpq(round(x * 2**_NORMAL_BITS), 2**_NORMAL_BITS) for x in normal]
        return normal, dot(self.tokens[0].entries, normal)


def row_off(vocabulary: Vocabulary, normal: Sequence[fmpq], level: fmpq) -> int | None:
    """One that is not exactly in the plane."""
    for start, rows in vocabulary.chunks():
        levels = (vocabulary.exact_rows(start, len(rows)) * fmpq_mat([[x] for x in normal])).entries()
        if (found := next((k for k, y in enumerate(levels, start) if y != level), None)) is not None:
            return found
    return None


def gap_to(vocabulary: Vocabulary, normal: Sequence[fmpq], level: fmpq) -> float:
    """The largest distance of a row from the plane, beside that row's size, as far as floats see."""
    largest = max(map(abs, normal))
    if abs(level) > largest * _FARTHEST:
        return 1.0
    n, gap = floats([float(x / largest) for x in normal]), 1e-16
    for _, rows in vocabulary.chunks():
        sizes = np.maximum(np.linalg.norm(rows, axis=1) * np.linalg.norm(n), np.finfo(float).tiny)
        with np.errstate(over="ignore"):
            gap = max(gap, float((abs(rows @ n - float(level / largest)) / sizes).max()))
    return min(gap, 1.0)


def spanning_rows(vocabulary: Vocabulary, resolution: Resolution) -> Rows:
    """The rest of a large table is read only if a sample of it leaves some direction out."""
    count = min(vocabulary.size, max(_LEAST_POOL, _POOL * vocabulary.dim))
    numbers = np.linspace(0, vocabulary.size - 1, count).round().astype(int).tolist()
    tokens = list({repr(vocabulary[k].entries): vocabulary[k] for k in reversed(numbers)}.values())[::-1]
    first, span = tokens[0], Span(vocabulary.dim, resolution)

    def take(rows: Sequence[GivenToken]) -> list[GivenToken]:
        steps = floats([x.floats - first.floats for x in rows])
        # Rounding is relative to the tokens, so a step that is short beside them is the least telling.
        merits = np.log2(np.maximum(np.linalg.norm(steps, axis=1), 1e-300))
        return [rows[k] for k in span.extend(steps, merits, lambda k: difference(rows[k], first))]

    take(tokens)
    for start, rows in vocabulary.chunks() if count < vocabulary.size and span.lacks else ():
        while span.lacks:
            rests = np.linalg.norm(span.outside(rows - first.floats), axis=1)
            if rests.max() <= resolution.cut or not (new := take([vocabulary[start + int(rests.argmax())]])):
                break
            tokens += new
    while count < vocabulary.size and span.lacks and resolution.is_sharp:
        normal = span.some_normal()
        if (row := row_off(vocabulary, normal, dot(first.entries, normal))) is None:
            break
        tokens += take([vocabulary[row]])
    if not span.rows:
        raise InputError(
            f"{vocabulary.name}: has only one distinct token, which shows nothing of W; give more"
        )
    return Rows(tokens, span)
