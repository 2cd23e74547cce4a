"""The error tree. Each class carries the exit code that the command line gives it."""

import importlib
from types import ModuleType


class ExactAttnError(Exception):
    """Base of every error that exactattn raises on purpose."""

    exit_code = 2


class InputError(ExactAttnError, ValueError):
    """Bad input or an unsupported target. The message names the place and the mend."""


class Undecided(ExactAttnError):
    """Budget, precision or solver time ran out: neither a yes nor a no."""

    exit_code = 3
    status = "undecided"


class Mismatch(ExactAttnError):
    """The target's answers fit no model of the stated class."""

    exit_code = 1
    status = "mismatch"


class NotIdentifiable(ExactAttnError):
    """The answers do not depend on the parameters that were asked for."""

    exit_code = 1
    status = "not-identifiable"


class NoWitness(ExactAttnError):
    """No pair of models meets the constraints."""

    exit_code = 1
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
