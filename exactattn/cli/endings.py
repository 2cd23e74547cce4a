"""How a command ends: with a result, or with a failure whose exit code no verdict has."""

import json
import os
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TextIO

from exactattn.display.terminal import printable
from exactattn.errors import EXIT_CODES, ExactAttnError, quote

_COLOURS = {0: "bold green", 1: "bold red", 3: "bold yellow"}
_HEADINGS = {"error": "exactattn: error", "internal-error": "exactattn: internal error"}


@dataclass(frozen=True)
class Result:
    """What a command found: text for a reader, or data if JSON was asked for."""

    text: str
    data: dict[str, Any] | None
    status: str


@dataclass(frozen=True)
class Failure:
    """Why there is no result. The `notes` add a mend, or what a recovery had spent."""

    message: str
    status: str = "error"
    queries: int = 0
    notes: tuple[str, ...] = ()


Ending = Result | Failure
INTERRUPTED = Failure("stopped before the end", "interrupted")


def wrote(paths: list[str]) -> str:
    return f"\n\nWrote {printable(', '.join(paths))}." if paths else ""


def notes_of(error: BaseException) -> tuple[str, ...]:
    return tuple(map(str, getattr(error, "__notes__", ())))


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, ExactAttnError):
        return Failure(str(error), error.status, error.queries, notes_of(error))
    if isinstance(error, KeyboardInterrupt):
        message, status = INTERRUPTED.message, INTERRUPTED.status
    elif isinstance(error, MemoryError):
        message, status = "ran out of memory; try a smaller target", "undecided"
    elif isinstance(error, OSError) and error.filename:
        message, status = f"{error.filename}: {error.strerror}", "error"
    else:
        frames = traceback.extract_tb(error.__traceback__)
        place = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
        message, status = f"{quote(error, 200)}{place}; this is no verdict", "internal-error"
    return Failure(message, status, notes=notes_of(error))


def _print_result(result: Result, stream: TextIO) -> None:
    if result.data is not None:
        print(json.dumps(result.data), file=stream)
    elif stream.isatty():
        from rich.console import Console
        from rich.text import Text

        title, _, body = result.text.partition("\n")
        Console(file=stream, soft_wrap=True).print(Text(title, style=_COLOURS[EXIT_CODES[result.status]]))
        print(body, file=stream)
    else:
        print(result.text, file=stream)
    stream.flush()


def _print_failure(failure: Failure, as_json: bool, stream: TextIO) -> None:
    message = "\n".join([failure.message, *failure.notes])
    with suppress(OSError):
        lines = f"{_HEADINGS.get(failure.status, failure.status)}: {message}".split("\n")
        print(*map(printable, lines), sep="\n", file=sys.stderr)
    if as_json:
        with suppress(OSError):
            data = {"status": failure.status, "error": message, "queries": failure.queries}
            print(json.dumps(data), file=stream, flush=True)


def announce(ending: Ending, as_json: bool, stream: TextIO) -> int:
    """Print the ending, and return its exit code. A result that cannot be printed is an error."""
    if isinstance(ending, Result):
        try:
            _print_result(ending, stream)
        except OSError as error:
            return announce(Failure(f"standard output: {error.strerror}"), False, stream)
    else:
        _print_failure(ending, as_json, stream)
    return EXIT_CODES[ending.status]
