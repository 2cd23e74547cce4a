"""JSON as editors and people save it, with every number kept as text until it is read exactly."""

import json
import re
from collections import Counter
from typing import Any

from exactattn import limits
from exactattn.errors import InputError, quote
from exactattn.numbers.scalars import plain

_MEND = 'mend it there. Fractions go in quotes, like "2/3", and JSON allows no comment and no extra comma'


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise InputError(f"the key {quote(key)} appears twice; keep one")
    return result


def decoded(data: bytes) -> str:
    try:
        return plain(data.decode(json.detect_encoding(data)))
    except UnicodeError:
        raise InputError("is not text in UTF-8 or UTF-16; save it as UTF-8") from None


def parse_json(data: bytes) -> Any:
    if not (text := decoded(data)).strip():
        raise InputError("is empty; it should hold a JSON object")
    if sum(map(text.count, ",[{")) > limits.JSON_VALUES:
        raise InputError(f"holds more than the limit of {limits.JSON_VALUES:,} values; use NumPy's format")
    return parse_json_text(text)


def parse_json_text(text: str, first_line: int = 1) -> Any:
    if len(re.findall(r"[eE][+-]?0*[1-9][0-9]{2}", text)) > limits.LONG_EXPONENTS:  # short text, long numbers
        raise InputError(f"holds over {limits.LONG_EXPONENTS:,} exponents of 100 or more; rescale the model")
    try:
        return json.loads(text, object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: not JSON ({error.msg}); {_MEND}") from None
    except RecursionError:
        raise InputError("lists are nested too deeply; a matrix is a list of rows of numbers") from None


def dump_json(value: Any, indent: str = "") -> str:
    """JSON with one matrix row, or one query, to a line."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {dump_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        nested = isinstance(value[0], dict) and not value[0].keys().isdisjoint("WK")
        lines = [inner + (dump_json(item, inner) if nested else json.dumps(item)) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value)
