"""The error tree, and the exit code of every status."""

import importlib
from collections.abc import Sequence
from types import ModuleType

EXIT_CODES = {
    **dict.fromkeys(("exact", "enclosed", "estimated", "accepted", "found", "equal", "close", "proved"), 0),
    **dict.fromkeys(("mismatch", "not-identifiable", "rejected", "none", "different", "refuted"), 1),
    "locally-identifiable": 0,
    "consistent": 0,
    "marked": 0,
    "correct": 0,
    "false": 1,
    "not asked": 1,
    "not shown": 3,
    "error": 2,
    "undecided": 3,
    "local": 3,
    "internal-error": 70,  # EX_SOFTWARE of sysexits.h; Python's own 1 would read as a no
    "interrupted": 130,
}


class ExactAttnError(Exception):
    """Base of every error that exactattn raises on purpose."""

    status = "error"
    queries = 0  # that the run had spent

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]


class InputError(ExactAttnError, ValueError):
    """Bad input or an unsupported target. The message names the place and the mend."""


class TargetFailure(InputError):
    """The user's function raised an error on a query."""


class Overflow(TargetFailure):
    """The target's arithmetic overflowed on a query, as exp does in a softmax that is written naively."""


class Undecided(ExactAttnError):
    """Budget, precision or solver time ran out: neither a yes nor a no."""

    status = "undecided"


class Mismatch(ExactAttnError):
    """The target's answers fit no model of the stated class."""

    status = "mismatch"


class NotIdentifiable(ExactAttnError):
    """The answers do not depend on the parameters that were asked for."""

    status = "not-identifiable"


class NoWitness(ExactAttnError):
    """No pair of models meets the constraints."""

    status = "none"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'this needs {module.split(".")[0]}: run `pip install ".[{extra}]"` in the exactattn checkout'
        ) from error


def quote(value: object, limit: int = 40) -> str:
    """A user's value, short and printable, for an error message."""
    try:
        text = repr(value)
    except Exception:  # a huge integer, or an object whose repr is broken
        text = f"<{type(value).__name__}>"
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(words: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """Such as "1 head" and "4,096 tokens"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    """Such as "'a', 'b', 'c' and 5 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quote(name, 80) for name in names[:most]) + more
