"""The options that name a family and its members, for `identify`, `recover` and `certify` alike."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from exactattn.checker.parsing.eliminations import MAX_BOUND
from exactattn.checker.parsing.formulas import MAX_LENGTH
from exactattn.errors import InputError, quote
from exactattn.families.catalogue import FAMILIES
from exactattn.keywords import keyword
from exactattn.numbers.arguments import positive, whole
from exactattn.numbers.scalars import to_fraction
from exactattn.targets.functions import import_function

_USUAL_LENGTH = 3  # it decides every sum of plain heads
_USUAL_BOUND = 16
_LONGEST_WAIT = Fraction(10**9)  # seconds


def family_function(family: Any) -> tuple[str, Callable[..., Any]]:
    if callable(family):
        return getattr(family, "__name__", type(family).__name__), family
    if isinstance(family, str) and ":" in family:
        return family.rpartition(":")[2], import_function(family)
    if isinstance(family, str) and (name := family.replace("_", "-")) in FAMILIES:
        return name, FAMILIES[name]
    raise InputError(
        f"there is no family {quote(family)}; give file.py:function, or one of {', '.join(FAMILIES)}"
    )


def lengths_up_to(length: Any) -> range:
    return range(
        1, (_USUAL_LENGTH if length is None else whole(length, keyword("length"), 1, MAX_LENGTH)) + 1
    )


def bound_of(bound: Any) -> Fraction:
    if (
        value := to_fraction(positive(_USUAL_BOUND if bound is None else bound, keyword("bound")))
    ) > MAX_BOUND:
        raise InputError(f"{keyword('bound')} is past the limit of 2^32; rescale the family's parameters")
    return value


def deadline_of(timeout: Any) -> float:
    """When to give up on an elimination. The other half of the time is for checking, or a weaker claim."""
    if timeout is None:
        return math.inf
    return (
        time.monotonic() + float(min(to_fraction(positive(timeout, keyword("timeout"))), _LONGEST_WAIT)) / 2
    )


def fixed_values(fix: Any) -> dict[str, Fraction]:
    """From a mapping, or from texts such as "T=1"."""
    pairs: list[tuple[Any, Any]] = []
    if isinstance(fix, Mapping):
        pairs += fix.items()
    elif fix is not None:
        for text in fix if isinstance(fix, Iterable) and not isinstance(fix, str) else [fix]:
            if not isinstance(text, str) or "=" not in text:
                raise InputError(f"{keyword('fix')} {quote(text)}: expected NAME=VALUE, such as T=1")
            name, _, value = text.rpartition("=")
            pairs.append((name.strip(), value))
    values: dict[str, Fraction] = {}
    for name, value in pairs:
        if str(name) in values:
            raise InputError(f"{keyword('fix')} names {quote(str(name))} twice; keep one")
        values[str(name)] = to_fraction(value, f"{keyword('fix')} {quote(str(name))}")
    return values
