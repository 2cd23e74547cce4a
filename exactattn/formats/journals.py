"""Journals: SQLite files that keep each answer as it arrives. docs/files.md gives the format."""

import hashlib
import json
import os
import sqlite3
import weakref
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from flint import fmpq

from exactattn.errors import InputError, quote
from exactattn.files import PathLike
from exactattn.numbers.balls import Ball
from exactattn.numbers.matrices import Floats
from exactattn.numbers.tokens import Query

FORMAT = "exactattn.journal/1"
_MOST_INPUT_BYTES = 2**28  # unpacked

_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE answers (digest BLOB NOT NULL, repeat INTEGER NOT NULL, input BLOB NOT NULL, "
    "answer TEXT NOT NULL, UNIQUE (digest, repeat))",
)


class ExactRequest(NamedTuple):
    query: Query
    bits: int


Request = ExactRequest | Floats  # the latter is N×d
Answer = Sequence[Ball] | Floats  # an entry for each output


def _hexadecimal(x: fmpq) -> str:
    """Python reads hexadecimal of any length, and decimals only up to 4,300 digits."""
    return f"{int(x.p):x}/{int(x.q):x}"


def _fraction(text: str) -> fmpq:
    top, bottom = text.split("/")
    return fmpq(int(top, 16), int(bottom, 16))


def _input_bytes(request: Request) -> bytes:
    if not isinstance(request, ExactRequest):
        return (request + 0.0).astype("<f8").tobytes()  # adding zero spells −0 as 0
    tokens = [{i: _hexadecimal(x[i]) for i in sorted(x)} for x in request.query]
    return json.dumps([request.bits, tokens]).encode()


def _answer_text(answer: Answer) -> str:
    if isinstance(answer, np.ndarray):
        return json.dumps(answer.tolist())
    return json.dumps([[_hexadecimal(ball.mid), _hexadecimal(ball.rad)] for ball in answer])


def _read_answer(text: str, exact: bool) -> Answer:
    if exact:
        balls = [Ball(_fraction(mid), _fraction(rad)) for mid, rad in json.loads(text)]
        if balls and all(ball.rad >= 0 for ball in balls):
            return balls
    else:
        numbers = np.array(json.loads(text), dtype=np.float64)
        if numbers.ndim == 1 and numbers.size and np.isfinite(numbers).all():
            return numbers
    raise ValueError("an answer is not a list of numbers")


class Slot(NamedTuple):
    """Where one answer belongs. A run that asks one query twice keeps both answers, as they may differ."""

    digest: bytes
    repeat: int
    input: bytes
    exact: bool


class Journal:
    """One run's view of a journal file. A new file takes the given settings; an old one keeps its own."""

    def __init__(self, path: PathLike, settings: Mapping[str, str]) -> None:
        self.name = os.fspath(path)
        self._asked: Counter[bytes] = Counter()
        with self._reporting():
            # An absolute path, so that SQLite takes no name for ":memory:" or a URI.
            self._store = sqlite3.connect(
                os.path.abspath(path), isolation_level=None, check_same_thread=False
            )
            self.close = weakref.finalize(self, self._store.close)
            self._create(settings)
            self.settings: dict[str, str] = dict(self._store.execute("SELECT name, value FROM settings"))
            if (found := self.settings.pop("format", None)) != FORMAT:
                raise InputError(
                    f"{self.name}: has the format {quote(found)}, not {FORMAT}; upgrade exactattn"
                )
            self._earlier_rows = [
                row for (row,) in self._store.execute("SELECT rowid FROM answers ORDER BY 1")
            ]
            # A commit then costs one write, and survives the death of the process.
            self._store.execute("PRAGMA journal_mode = WAL")
            self._store.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (sqlite3.Error, zlib.error, ValueError, TypeError, AttributeError, ArithmeticError) as error:
            raise InputError(
                f"{self.name}: cannot be used as a journal ({quote(str(error), 80)}); name a journal that "
                "exactattn wrote, or a new file in a folder that can be written to"
            ) from None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._store:
            self._store.execute("BEGIN IMMEDIATE")
            yield

    def _create(self, settings: Mapping[str, str]) -> None:
        with self._transaction():
            if not self._store.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    self._store.execute(statement)
                rows = [("format", FORMAT), *settings.items()]
                self._store.executemany("INSERT INTO settings VALUES (?, ?)", rows)

    def __len__(self) -> int:
        """The number of answers from earlier runs."""
        return len(self._earlier_rows)

    def slot(self, request: Request) -> Slot:
        """The place of this run's next answer to the request."""
        data = _input_bytes(request)
        digest = hashlib.blake2b(data, digest_size=16).digest()
        self._asked[digest] += 1
        return Slot(digest, self._asked[digest] - 1, data, isinstance(request, ExactRequest))

    def recall(self, slot: Slot) -> Answer | None:
        with self._reporting():
            question = "SELECT answer FROM answers WHERE digest = ? AND repeat = ?"
            row = self._store.execute(question, (slot.digest, slot.repeat)).fetchone()
            return None if row is None else _read_answer(row[0], slot.exact)

    def keep(self, slots: Sequence[Slot], answers: Sequence[Answer]) -> None:
        rows = [
            (slot.digest, slot.repeat, zlib.compress(slot.input, 1), _answer_text(answer))
            for slot, answer in zip(slots, answers, strict=True)
        ]
        with self._reporting(), self._transaction():
            self._store.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", rows)

    def earlier(self, count: int | None, dim: int, exact: bool) -> Iterator[tuple[Request, Answer]]:
        """Requests of earlier runs, with their answers: all, or `count` from the last back to the first."""

        def request(packed: bytes) -> Request:
            data = zlib.decompressobj().decompress(packed, _MOST_INPUT_BYTES)
            if not exact:
                return np.frombuffer(data, "<f8").reshape(-1, dim)
            bits, tokens = json.loads(data)
            query = [{range(dim).index(int(i)): _fraction(entry) for i, entry in x.items()} for x in tokens]
            return ExactRequest(query, int(bits))

        rows = self._earlier_rows
        for place in np.linspace(len(rows) - 1, 0, min(count or len(rows), len(rows))).round().astype(int):
            with self._reporting():
                question = "SELECT input, answer FROM answers WHERE rowid = ?"
                packed, text = self._store.execute(question, (rows[place],)).fetchone()
                exchange = request(packed), _read_answer(text, exact)
            yield exchange
