"""A vocabulary: a table with a row for each token, from .npy, .csv, .json or an array."""

import csv
import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq_mat

from exactattn import limits
from exactattn.errors import InputError, counted, quote
from exactattn.files import read_file
from exactattn.formats.json_text import decoded, parse_json
from exactattn.formats.model_data import located
from exactattn.keywords import keyword
from exactattn.numbers.matrices import Array, Floats, exact, floats
from exactattn.numbers.scalars import to_fraction
from exactattn.numbers.tokens import GivenToken, Token, token, token_floats, token_rows

_CHUNK = 2**20  # entries that are in memory at once
_LARGEST = 1e100  # of an entry, so that a score stays within float64


class Vocabulary:
    """Entries mean their exact values. A table of text keeps that text, and reads it only when it is used."""

    def __init__(self, name: str, table: Array, texts: Sequence[Sequence[Any]] | None = None) -> None:
        self.name, self._table, self._texts = name, table, texts
        self._tokens: dict[int, GivenToken] = {}
        self.size, self.dim = map(int, table.shape)

    def __getitem__(self, row: int) -> GivenToken:
        if row not in self._tokens:
            written = self._table[row].tolist() if self._texts is None else self._texts[row]
            with located(f"{self.name}: row {row}: "):
                self._tokens[row] = GivenToken(token(written), floats(self._table[row]), row)
        return self._tokens[row]

    @property
    def rounds_as_floats(self) -> bool:
        """Whether a row that was used is one that a program would change by reading it as floats."""
        return any(x.entries != token(x.floats) for x in self._tokens.values())

    def chunks(self) -> Iterator[tuple[int, Floats]]:
        """The number of a first row, and some rows from there on."""
        step = max(1, _CHUNK // self.dim)
        for start in range(0, self.size, step):
            yield start, floats(self._table[start : start + step])

    def exact_rows(self, start: int, count: int) -> fmpq_mat:
        if self._texts is None and self._table.dtype.kind == "f":
            return exact(floats(self._table[start : start + count]))
        written = (
            self._table[start : start + count].tolist()
            if self._texts is None
            else self._texts[start : start + count]
        )
        return token_rows([*map(token, written)], self.dim)

    def digest(self) -> str:
        """This reads the whole table, and so it also refuses an entry that is not a number."""
        digest = hashlib.blake2b(digest_size=16)
        for start, rows in self.chunks():
            if len(bad := np.flatnonzero(~(abs(rows) < _LARGEST).all(axis=1))):
                raise InputError(
                    f"{self.name}: row {start + bad[0]} holds NaN or a number past 1e100; mend or drop it"
                )
            digest.update(rows.tobytes())
        return digest.hexdigest()

    def rows_of(self, tokens: Sequence[Token]) -> list[int | None]:
        """The first row that is each of these tokens."""
        wanted = {(row + 0.0).tobytes(): list[int]() for row in token_floats(tokens, self.dim)}
        for start, rows in self.chunks():
            for k, row in enumerate(rows + 0.0, start):
                wanted.get(row.tobytes(), []).append(k)
        near = (wanted[(row + 0.0).tobytes()] for row in token_floats(tokens, self.dim))
        return [
            next((k for k in rows if self[k].entries == x), None)
            for x, rows in zip(tokens, near, strict=True)
        ]


def _is_number(cell: Any) -> bool:
    try:
        to_fraction(cell)
    except InputError:
        return False
    return True


def _from_rows(name: str, rows: Sequence[tuple[str, Sequence[Any]]]) -> Vocabulary:
    """Each row comes with its place in the file."""
    if not rows or not isinstance(rows[0][1], list | tuple) or not rows[0][1]:
        raise InputError("expected a row of numbers for each token")
    table = np.zeros((len(rows), dim := len(rows[0][1])))
    for k, (place, row) in enumerate(rows):
        if not isinstance(row, list | tuple) or len(row) != dim:
            raise InputError(
                f"{place}: expected {counted(dim, 'number')} as in {rows[0][0]}, not {quote(row)}"
            )
        try:  # far quicker, for the plain decimals that most tables hold
            table[k] = [float(x) if isinstance(x, str) and "_" not in x else np.nan for x in row]
        except ValueError:
            table[k] = np.nan
        if not (abs(table[k]) < _LARGEST).all():
            values = [to_fraction(x, place) for x in row]
            if any(abs(x) >= _LARGEST for x in values):
                raise InputError(f"{place}: holds a number past 1e100; rescale the table")
            table[k] = values
    return Vocabulary(name, table, [row for _, row in rows])


def _cells(text: str) -> list[tuple[str, list[str]]]:
    """With semicolons or tabs between the cells, a comma in one is a decimal comma."""
    lines = text.splitlines()
    last = next((line for line in reversed(lines) if line.strip(" ,;\t")), "")
    delimiter = next((mark for mark in ";\t," if mark in last), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            while row and not row[-1].strip():
                row.pop()
            if row:
                rows.append(
                    (
                        f"line {reader.line_num}",
                        [x.replace(",", ".") for x in row] if delimiter in ";\t" else row,
                    )
                )
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}; save it as plain CSV") from None
    return rows


def _counts(cells: Sequence[str]) -> bool:
    return len(cells) > 2 and any(
        list(cells) == [str(first + k) for k in range(len(cells))] for first in (0, 1)
    )


def _is_word(cell: str) -> bool:
    return bool(cell.strip()) and not _is_number(cell)


def _refuse_a_total(rows: Sequence[tuple[str, list[str]]], labels: set[int]) -> None:
    """A spreadsheet's last row may be its sums, and "Total" may be a token."""
    place, last = rows[-1]
    if not any(x.strip().lower() in ("total", "totals", "sum") for k, x in enumerate(last) if k in labels):
        return
    column = min(set(range(len(labels) + 1)) - labels)
    cells = [row[column] for _, row in rows if len(row) > column and _is_number(row[column])]
    if len(cells) > 2 and math.isclose(
        sum(map(to_fraction, cells[:-1])), to_fraction(cells[-1]), rel_tol=1e-3
    ):
        raise InputError(f"{place}: holds the sums of the columns; remove it, or rename it if it is a token")


def _without_labels(rows: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    """A heading may name the columns, and words the tokens. Numbers in their place are ambiguous."""
    has_index = bool(rows) and not rows[0][1][0].strip() and len(rows) > 1
    names = rows[0][1][has_index:] if rows else []
    if not any(map(_is_number, names)) or (has_index and names == [*map(str, range(len(names)))]):
        rows = rows[1:]
    else:
        has_index = False
    sample = [row for _, row in rows[:: 1 + len(rows) // 64]]
    width = min(map(len, sample), default=0)
    labels = {k for k in range(width) if 2 * sum(_is_word(row[k]) for row in sample) > len(sample)}
    if has_index or 0 < len(labels) < width:
        _refuse_a_total(rows, labels)
        labels |= {0} if has_index else set()
        return [(place, [x for k, x in enumerate(row) if k not in labels]) for place, row in rows]
    if any("." in x for _, row in rows[1:64] for x in row):
        if _counts(rows[0][1]):
            raise InputError(
                f"{rows[0][0]}: may number the columns; remove it, or write its entries as 0.0, 1.0, …"
            )
        if len(rows) > 3 and _counts([row[0] for _, row in rows]):
            raise InputError(
                "the first column may number the rows; remove it, or write its entries as 0.0, 1.0, …"
            )
    return rows


def _from_array(name: str, table: Array) -> Vocabulary:
    if (
        table.ndim != 2
        or not table.size
        or not (table.dtype.kind in "iub" or table.dtype.name in ("float16", "float32", "float64"))
    ):
        raise InputError(
            f"has the shape {table.shape} and type {table.dtype}; expected rows of floats or integers"
        )
    if len(table) > limits.VOCABULARY_ROWS or table.shape[1] > limits.VOCABULARY_WIDTH:
        raise InputError(
            f"is past the limit of {limits.VOCABULARY_ROWS:,} rows or a width of {limits.VOCABULARY_WIDTH:,}"
        )
    return Vocabulary(name, table.view(np.uint8) if table.dtype == bool else table)


def _from_file(name: str) -> Vocabulary:
    suffix = os.path.splitext(name)[1].lower()
    if suffix == ".npy":
        try:
            table = np.lib.format.open_memmap(name, mode="r")
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}; check the path") from None
        except Exception as error:  # NumPy's header parser raises several kinds
            raise InputError(
                f"{name}: is not a whole array of numbers ({quote(error, 70)}); use numpy.save"
            ) from None
        with located(f"{name}: "):
            return _from_array(name, table)
    if suffix not in (".json", ".csv", ".tsv", ".txt"):
        raise InputError(f"{name}: a vocabulary is a .npy, .csv or .json file; save it as one")
    data = read_file(name, limits.JSON_BYTES if suffix == ".json" else limits.TEXT_TABLE_BYTES)
    with located(f"{name}: "):
        if suffix != ".json":
            return _from_rows(name, _without_labels(_cells(decoded(data))))
        rows = parse_json(data)
        return _from_rows(
            name, [(f"row {k}", row) for k, row in enumerate(rows if isinstance(rows, list) else [])]
        )


def read_vocabulary(source: Any) -> Vocabulary:
    """From a path, an array, a tensor or a list of rows. A .npy file is mapped, and not yet read."""
    if isinstance(source, str | os.PathLike):
        return _from_file(os.fspath(source))
    if hasattr(source, "detach"):
        source = source.detach().cpu().double().numpy()
    with located(f"{keyword('vocabulary')}: "):
        if isinstance(source, np.ndarray) and source.dtype != object:
            return _from_array("the vocabulary", source)
        rows = source if isinstance(source, list | tuple | np.ndarray) else []
        listed = (row.tolist() if isinstance(row, np.ndarray) else row for row in rows)
        return _from_rows("the vocabulary", [(f"row {k}", row) for k, row in enumerate(listed)])
