"""Answers that were recorded earlier: JSON Lines, a JSON list, a journal or a certificate."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactattn import limits
from exactattn.checker.parsing.numbers import MAX_TOKENS
from exactattn.errors import InputError, counted, quote
from exactattn.files import read_file
from exactattn.formats.certificates import Certificate
from exactattn.formats.journals import ExactRequest, Journal
from exactattn.formats.json_text import decoded, parse_json_text
from exactattn.formats.model_data import located
from exactattn.formats.vocabularies import Vocabulary
from exactattn.keywords import keyword
from exactattn.numbers.balls import Ball
from exactattn.numbers.scalars import to_fmpq, to_fraction
from exactattn.numbers.tokens import GivenToken, Record, token_floats

_SQLITE = b"SQLite format 3\0"
_LARGEST = 10**100
_SHAPE = '{"input": [[1, 0], [0, 1]], "answer": 0.5}'

Entries = Iterable[tuple[str, Any]]  # each with its place


@dataclass(frozen=True)
class Transcript:
    records: list[Record]
    dim: int
    is_enclosed: bool  # every answer came as an interval, so that it needs no tolerance
    stated: Mapping[str, Any] = field(default_factory=dict)  # the options that a certificate or journal names


def _whole(value: Any, place: str, below: int) -> int:
    if not (number := to_fraction(value, place)).denominator == 1 or not 0 <= number < below:
        raise InputError(f"{place}: expected a whole number from 0 to {below - 1:,}, not {quote(value)}")
    return int(number)


class _Tokens:
    """Reads tokens, and makes one object of those that are equal."""

    def __init__(self, dim: int | None, vocabulary: Vocabulary | None) -> None:
        self.dim, self._vocabulary, self._entries = dim, vocabulary, 0
        self._by_text: dict[str, GivenToken] = {}
        self._by_value: dict[str, GivenToken] = {}

    def _new(self, written: Any, place: str) -> GivenToken:
        if not isinstance(written, list | tuple | Mapping):
            if self._vocabulary is None:
                raise InputError(
                    f"{place}: {quote(written)} is no token; give rows of numbers, or {keyword('vocabulary')}"
                )
            return self._vocabulary[_whole(written, f"{place}: a row number", self._vocabulary.size)]
        if self.dim is None and isinstance(written, Mapping):
            raise InputError(f"{place}: a token by its coordinates needs {keyword('dim')}")
        self.dim = dim = self.dim or len(written)
        if isinstance(written, Mapping):
            pairs = sorted((_whole(k, f"{place}: a coordinate", dim), x) for k, x in written.items())
        elif len(written) == dim > 0:
            pairs = list(enumerate(written))
        else:
            raise InputError(
                f"{place}: a token has {counted(len(written), 'number')}, and the width is {dim}"
            )
        entries = {k: to_fmpq(value) for k, x in pairs if (value := to_fraction(x, place))}
        if any(abs(x) >= _LARGEST for x in entries.values()):
            raise InputError(f"{place}: a token holds a number past 1e100; rescale the tokens")
        return GivenToken(entries, token_floats([entries], dim)[0])

    def _token(self, written: Any, place: str) -> GivenToken:
        if (text := repr(written)) not in self._by_text:
            x = self._new(written, place)
            self._by_text[text] = self._by_value.setdefault(repr(x.entries), x)
        return self._by_text[text]

    def of(self, written: Any, place: str) -> tuple[GivenToken, ...]:
        written = written.tolist() if hasattr(written, "tolist") else written
        if not isinstance(written, list | tuple) or not 1 <= len(written) <= MAX_TOKENS:
            raise InputError(f"{place}: the input must be a list of 1 to {MAX_TOKENS:,} tokens")
        tokens = tuple(self._token(x.tolist() if hasattr(x, "tolist") else x, place) for x in written)
        self._entries += sum(len(x.entries) + 1 for x in tokens)
        if self._entries > limits.TRANSCRIPT_ENTRIES:
            raise InputError(
                f"{place}: the tokens so far have over {limits.TRANSCRIPT_ENTRIES:,} entries; keep fewer"
            )
        return tokens


def _answer(written: Any, place: str) -> tuple[Ball, bool]:
    """And whether it is an interval."""
    if not isinstance(written, list | tuple):
        ends, is_interval = [to_fraction(written, place)] * 2, False
    else:
        ends, is_interval = [to_fraction(x, place) for x in written], len(written) == 2
        if not 1 <= len(ends) <= 2 or ends[0] > ends[-1]:
            raise InputError(
                f'{place}: an answer is one number, or [low, high]; give each "output" its own entry'
            )
    if max(map(abs, ends)) >= _LARGEST:
        raise InputError(f"{place}: the answer is past 1e100; rescale it")
    return Ball(to_fmpq((ends[0] + ends[-1]) / 2), to_fmpq((ends[-1] - ends[0]) / 2)), is_interval


def _transcript(
    entries: Entries, dim: int | None, vocabulary: Vocabulary | None, stated: Mapping[str, Any]
) -> Transcript:
    tokens, records, is_enclosed = _Tokens(dim, vocabulary), [], True
    for place, entry in entries:
        if not isinstance(entry, Mapping) or not {"input", "answer"} <= entry.keys():
            raise InputError(f"{place}: expected an object such as {_SHAPE}")
        answer, is_interval = _answer(entry["answer"], place)
        output = _whole(entry.get("output", 0), f"{place}: the output", limits.WIDTH)
        records.append(Record(tokens.of(entry["input"], place), answer, place, output))
        is_enclosed = is_enclosed and is_interval
    if not records or tokens.dim is None:
        raise InputError(f"holds no answers; write a line such as {_SHAPE} for each")
    return Transcript(records, tokens.dim, is_enclosed, stated)


def _require_few(count: int) -> None:
    if count > limits.TRANSCRIPT_ANSWERS:
        raise InputError(
            f"holds {count:,} answers, and the limit is {limits.TRANSCRIPT_ANSWERS:,}; keep fewer"
        )


def _numbered(entries: Any) -> Entries:
    if not isinstance(entries, list | tuple):
        raise InputError(f"expected a list of objects such as {_SHAPE}, or one on each line")
    _require_few(len(entries))
    return ((f"entry {k}", entry) for k, entry in enumerate(entries))


def _of_a_certificate(document: Mapping[str, Any]) -> tuple[Entries, dict[str, Any]]:
    model = document.get("model", document.get("left"))
    part = document.get("recovery", document)
    if not isinstance(part, Mapping) or "transcript" not in part:
        raise InputError("is a certificate that holds no answers; give one that `certify` wrote")
    stated: dict[str, Any] = {}
    try:
        if model is not None:
            head = model.get("heads", [model])[0]
            stated = {"dim": len(head.get("W", head.get("K"))[0]), "scale": head.get("scale")}
            assumed = part.get("assumptions", {})
            stated |= {"bias": assumed.get("bias"), "heads": int(assumed.get("max_heads", 1))}
        stated["max_denominator"] = part.get("claim", {}).get("max_denominator")
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError("is a malformed certificate; `exactattn check` says where") from None
    return _numbered(part["transcript"]), stated


def _of_text(text: str) -> tuple[Entries, dict[str, Any]]:
    if sum(map(text.count, ",[{")) > 2 * limits.TRANSCRIPT_ENTRIES:
        raise InputError(f"holds over {limits.TRANSCRIPT_ENTRIES:,} numbers; keep fewer answers")
    lines = [(number, line) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip()]
    if not lines or (len(lines) > 1 and lines[0][1].strip()[0] + lines[0][1].rstrip(", \t")[-1] == "{}"):
        _require_few(len(lines))
        return ((f"line {number}", parse_json_text(line, number)) for number, line in lines), {}
    document = parse_json_text(text)
    if isinstance(document, dict) and "format" in document:
        return _of_a_certificate(document)
    return [("line 1", document)] if isinstance(document, dict) else _numbered(document), {}


def _of_a_journal(path: str, vocabulary: Vocabulary | None) -> tuple[Entries, dict[str, Any]]:
    journal = Journal(path, {})
    settings, has_rows = journal.settings, "vocabulary" in journal.settings
    if has_rows and (vocabulary is None or vocabulary.digest() != settings["vocabulary"]):
        raise InputError(f"is the journal of a run over a vocabulary; give that same {keyword('vocabulary')}")
    if settings.get("answers") == "labels" or not settings.get("dim", "").isdigit():
        raise InputError("is a journal of labels, or a damaged one; give one of numbers")
    dim, is_exact = int(settings["dim"]), settings.get("answers") == "exact"
    _require_few(len(journal))

    def entries() -> Iterator[tuple[str, Any]]:
        for back, (request, answers) in enumerate(journal.earlier(None, dim, is_exact)):
            X = request.query if isinstance(request, ExactRequest) else request.tolist()
            rows = [x.get(0, 0) if isinstance(x, dict) else x[0] for x in X] if has_rows else X
            for output, y in enumerate(answers):
                answer = y if isinstance(y, np.floating) else [y.mid - y.rad, y.mid + y.rad]
                yield f"entry {len(journal) - 1 - back}", {"input": rows, "answer": answer, "output": output}
        journal.close()

    stated: dict[str, Any] = {name: settings.get(name) for name in ("answers", "tolerance", "scale")}
    stated |= {"bias": settings.get("bias") == "True", "heads": int(settings.get("heads", 1))}
    return entries(), stated | ({} if has_rows else {"dim": dim})


def read_transcript(source: Any, dim: int | None, vocabulary: Vocabulary | None) -> Transcript:
    """From a path, a certificate, or a list of entries."""
    name, entries, stated = keyword("transcript"), None, dict[str, Any]()
    if isinstance(source, str | os.PathLike):
        name, source = os.fspath(source), read_file(source, limits.TEXT_TABLE_BYTES)
        if source.startswith(_SQLITE):
            entries, stated = _of_a_journal(name, vocabulary)
    with located(f"{name}: "):
        if entries is None:
            is_text = isinstance(source, bytes | Certificate)
            entries, stated = _of_text(decoded(bytes(source))) if is_text else (_numbered(source), {})
        width = vocabulary.dim if vocabulary else dim or stated.get("dim")
        return _transcript(entries, width, vocabulary, {key: x for key, x in stated.items() if x is not None})
