"""Reading a certificate's JSON into exact numbers. Nothing unknown is skipped."""

import json
import re
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from .arithmetic import Work
from .errors import Unreadable

FORMAT = "exactattn.certificate/1"
MAX_BYTES = 2**29
MAX_PARTS = 14_000_000  # commas, lists and objects together
MAX_DIGITS = 10_000
MAX_EXPONENT = 1_000
MAX_WIDTH = 4_096
MAX_TOKENS = 1_024

Token = dict[int, Fraction]

_NUMBER = re.compile(r"([+-]?[0-9]+)(?:/([0-9]+)|(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]{1,4}))?)")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,9}")
_ROOT = re.compile(r"(-?)(1/)?sqrt\(([0-9/]+)\)")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise Unreadable(f"the key {key[:40]!a} appears twice")
    return result


def read_certificate(data: bytes) -> dict[str, Any]:
    """The JSON object, with each number left as its text."""
    if len(data) > MAX_BYTES or sum(map(data.count, (b",", b"[", b"{"))) > MAX_PARTS:
        raise Unreadable(f"the file is past the limit of {MAX_BYTES:,} bytes or {MAX_PARTS:,} parts")
    try:
        value = json.loads(
            data, object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=str
        )
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"not whole JSON ({error}); the file may be cut short") from None
    if not isinstance(value, dict) or value.get("format") != FORMAT:
        raise Unreadable(
            f'format: expected "{FORMAT}"; this is not a certificate, or is from a later release'
        )
    return value


def fields(value: Any, place: str, required: str, optional: str = "") -> dict[str, Any]:
    """An object with all the required keys, and no keys but those and the optional ones."""
    if not isinstance(value, dict):
        raise Unreadable(f"{place}: expected an object")
    needed = set(required.split())
    if value.keys() != needed:
        if missing := sorted(needed - value.keys()):
            raise Unreadable(f"{place}: the key {missing[0]!a} is missing")
        if unknown := sorted(value.keys() - needed - set(optional.split())):
            raise Unreadable(f"{place}: unknown key {unknown[0][:40]!a}")
    return value


def items(value: Any, place: str, length: int | None = None, most: int = MAX_WIDTH) -> list[Any]:
    """A list of the given length, or else of 1 to `most` items."""
    if not isinstance(value, list) or not (
        1 <= len(value) <= most if length is None else len(value) == length
    ):
        raise Unreadable(f"{place}: expected a list of {f'1 to {most}' if length is None else length} items")
    return value


def flag(value: Any, place: str) -> bool:
    if not isinstance(value, bool):
        raise Unreadable(f"{place}: expected true or false")
    return value


def _integer(digits: str) -> int:
    return int(digits) if len(digits) < 600 else int(Decimal(digits))  # int() refuses long text


def _parse(text: str) -> tuple[Fraction, int] | None:
    """The number and a bound on its length in bits; None if it is malformed or past the limits."""
    match = _NUMBER.fullmatch(text) or _NUMBER.fullmatch(
        "/".join(map(str.strip, text.replace("−", "-").split("/")))
    )
    if match is None:
        return None
    whole, divisor, decimals, exponent = match.groups("")
    if (
        max(len(whole + decimals), len(divisor)) > MAX_DIGITS
        or abs(power := int(exponent or 0)) > MAX_EXPONENT
    ):
        return None
    top, bits = _integer(whole + decimals), 4 * (len(text) + abs(power))
    if divisor:
        return (Fraction(top, bottom), bits) if (bottom := _integer(divisor)) else None
    power -= len(decimals)
    return Fraction(top * 10**power) if power >= 0 else Fraction(top, 10**-power), bits


_parse_short = lru_cache(4096)(_parse)  # probes repeat a few short numbers


def number(value: Any, place: str, work: Work) -> Fraction:
    """An integer, a decimal or p/q."""
    usable = isinstance(value, str) and len(value) < 3 * MAX_DIGITS
    parsed = (_parse_short if len(value) < 32 else _parse)(value) if usable else None
    if parsed is None:
        raise Unreadable(
            f"{place}: expected a finite number of at most {MAX_DIGITS:,} digits, "
            f"with an exponent of at most {MAX_EXPONENT}"
        )
    if parsed[1] > 600:
        work.spend(8, parsed[1])
    return parsed[0]


def integer(value: Any, place: str, least: int, most: int) -> int:
    """An integer from `least` to `most`, written plainly, so that it has only one spelling."""
    if not (isinstance(value, str) and _INTEGER.fullmatch(value) and least <= int(value) <= most):
        raise Unreadable(f"{place}: expected an integer from {least} to {most}")
    return int(value)


def signed_square(value: Any, place: str, work: Work) -> Fraction:
    """s·|s| for a scale s, written as a number, [-]sqrt(r) or [-]1/sqrt(r)."""
    match = _ROOT.fullmatch(value) if isinstance(value, str) else None
    if match is None:
        scale = number(value, place, work)
        return scale * abs(scale)
    if not (square := number(match[3], place, work)):
        raise Unreadable(f"{place}: expected the root of a positive number")
    return (-1 if match[1] else 1) * (1 / square if match[2] else square)


def vector(value: Any, place: str, length: int | None, work: Work) -> tuple[Fraction, ...]:
    return tuple(number(x, f"{place}[{i}]", work) for i, x in enumerate(items(value, place, length)))


def matrix(value: Any, place: str, work: Work) -> tuple[tuple[Fraction, ...], ...]:
    width = len(items(items(value, place)[0], f"{place}[0]"))
    return tuple(vector(row, f"{place}[{i}]", width, work) for i, row in enumerate(value))


def interval(value: Any, place: str, work: Work) -> tuple[Fraction, Fraction]:
    low, high = items(value, place, 2)
    return number(low, place, work), number(high, place, work)


def tokens(value: Any, place: str, dim: int, work: Work) -> list[Token]:
    """An input: a list of tokens, each an object from coordinates to entries. Zeros are dropped."""
    result = []
    for x in items(value, place, most=MAX_TOKENS):
        if not isinstance(x, dict):
            raise Unreadable(f"{place}: expected each token as an object from coordinates to entries")
        token = {}
        for key, text in x.items():
            index, entry = integer(key, place, 0, dim - 1), number(text, place, work)
            if entry:
                token[index] = entry
        result.append(token)
    return result
