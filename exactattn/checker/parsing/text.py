"""JSON text, and the objects, lists and flags in it. `place` is a value's path, for messages."""

import json
from collections import Counter
from collections.abc import Set
from typing import Any

from ..errors import Unreadable

FORMATS = tuple(f"exactattn.certificate/{n}" for n in (1, 2, 3))  # each holds all that the one before does

# Limits that are checked before parsing, to bound the memory that the parsed JSON takes.
MAX_BYTES = 2**29
MAX_PARTS = 14_000_000  # commas, lists and objects together

MAX_WIDTH = 4_096  # of any axis of a model
QUOTED_KEY_CHARACTERS = 40  # enough to find a key, and too few to flood a terminal

Object = dict[str, Any]


def read_certificate(data: bytes) -> Object:
    """The JSON object, with each number left as its text."""
    parts = sum(data.count(mark) for mark in (b",", b"[", b"{"))
    if len(data) > MAX_BYTES or parts > MAX_PARTS:
        raise Unreadable(f"the file is past the limit of {MAX_BYTES:,} bytes or {MAX_PARTS:,} parts")
    try:
        value = json.loads(
            data, object_pairs_hook=_without_repeats, parse_int=str, parse_float=str, parse_constant=str
        )
    except RecursionError:
        raise Unreadable("the JSON is nested far more deeply than any certificate") from None
    except ValueError as error:
        if not data.strip():
            raise Unreadable("the file is empty, as if cut short; write the certificate again") from None
        raise Unreadable(f"not whole JSON ({error}); the file is mistyped there, or cut short") from None
    if not isinstance(value, dict) or value.get("format") not in FORMATS:
        raise Unreadable(
            f'format: expected "{FORMATS[0]}" to "/3"; this is not a certificate, or is from a later release'
        )
    return value


def require_third_format(document: Object) -> None:
    if document["format"] in FORMATS[:2]:
        raise Unreadable(f'format: this certificate of the kind "{document["kind"]}" needs "{FORMATS[2]}"')


def _without_repeats(pairs: list[tuple[str, Any]]) -> Object:
    """Readers differ on which of two repeated keys counts, so a file with any has no one meaning."""
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Unreadable(f"the key {_quoted(key)} appears twice")
    return result


def _quoted(key: str) -> str:
    return ascii(key[:QUOTED_KEY_CHARACTERS])


def fields(value: Any, place: str, required: Set[str], optional: Set[str] = frozenset()) -> Object:
    """An object with all the required keys, and no keys but those and the optional ones."""
    if not isinstance(value, dict):
        raise Unreadable(f"{place}: expected an object")
    if value.keys() == required:
        return value
    if missing := required - value.keys():
        raise Unreadable(f"{place}: the key {_quoted(min(missing))} is missing")
    if unknown := value.keys() - required - optional:
        raise Unreadable(f"{place}: unknown key {_quoted(min(unknown))}")
    return value


def items(value: Any, place: str, length: int | None = None, most: int = MAX_WIDTH) -> list[Any]:
    """A list of the given length, or else of 1 to `most` items."""
    if length is None:
        if isinstance(value, list) and 1 <= len(value) <= most:
            return value
        raise Unreadable(f"{place}: expected a list of 1 to {most} items")
    if isinstance(value, list) and len(value) == length:
        return value
    raise Unreadable(f"{place}: expected a list of {length} items")


def flag(value: Any, place: str) -> bool:
    if not isinstance(value, bool):
        raise Unreadable(f"{place}: expected true or false")
    return value
