"""A lesson of the user's own. Its file is a Python program, and loading it runs it."""

import os
import re
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path

from exactattn.errors import InputError, quote
from exactattn.files import PathLike, read_file
from exactattn.prover.lesson import Lesson, Plot
from exactattn.prover.notation import text
from exactattn.prover.terms import is_symbol, symbols_of

_LARGEST = 2**20  # bytes
_NAME = re.compile(r"\w[\w .-]{0,63}")  # pages and notebooks are named after it
_GUIDE = "see docs/writing-lessons.md"


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[str]]:
    """Let a lesson import its neighbours. They are listed, and forgotten afterwards so that edits show."""
    before, neighbours = set(sys.modules), list[str]()
    sys.path.append(str(folder))  # last, so that a lesson called z3.py or numbers.py hides no library
    try:
        yield neighbours
    finally:
        sys.path.remove(str(folder))
        for name in sorted(sys.modules.keys() - before):
            file, stem = getattr(sys.modules[name], "__file__", None), folder.joinpath(*name.split("."))
            if file in (f"{stem}.py", str(stem / "__init__.py")) and name.split(".")[0] != "exactattn":
                neighbours.append(file)
                del sys.modules[name]


def _failure(path: str, error: BaseException) -> InputError:
    """The error, at the line of the lesson's file that led to it."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        return InputError(f"{path}, line {error.lineno}: {error.msg}")
    place = f"{path}, line {lines[-1]}" if lines else path
    if isinstance(error, SystemExit):
        return InputError(f'{place}: the file exits; put that under `if __name__ == "__main__":`')
    return InputError(f"{place}: {type(error).__name__}: {error}")


def _drawing_faults(lesson: Lesson) -> Iterator[str]:
    """What would keep a page from being drawn, though no claim depends on it."""
    for example in (lesson.example, lesson.false_variant):
        for symbol in (s for s in symbols_of(*example.showing) if s not in example.numbers):
            yield f"an example shows {text(symbol)}; give that a value in its numbers"
    for plot in (part for part in lesson.body if isinstance(part, Plot)):
        if not is_symbol(plot.variable) or any(x.shape for x in (plot.variable, *plot.curves)):
            yield 'a plot draws numbers against one real symbol, such as reals("t") makes'
        for symbol in (s for s in symbols_of(*plot.curves) if s != plot.variable and s not in plot.numbers):
            yield f"a plot depends on {text(symbol)}; give that a value in its numbers"


def load_lesson(path: PathLike) -> Lesson:
    """Run a Python file, and return its `LESSON`."""
    path = os.fspath(path)
    try:
        decode_source(read_file(path, _LARGEST))
    except (SyntaxError, UnicodeError):
        raise InputError(f"{path}: cannot be read as text; save it as UTF-8") from None
    with _importing_from(Path(path).absolute().parent) as neighbours:
        try:
            names = runpy.run_path(path, run_name="lesson")
        except (Exception, SystemExit) as error:
            raise _failure(path, error) from error
    if "LESSON" not in names:
        raise InputError(f"{path}: defines no LESSON; end it with LESSON = Lesson(...), and {_GUIDE}")
    lesson = names["LESSON"]
    if not isinstance(lesson, Lesson):
        raise InputError(f"{path}: LESSON is {quote(lesson)}; make it with Lesson(...), and {_GUIDE}")
    if not _NAME.fullmatch(lesson.name) or lesson.name.lower() == "index":
        raise InputError(f'{path}: no page can be called {quote(lesson.name)}; use a name like "my-lesson"')
    for fault in _drawing_faults(lesson):
        raise InputError(f"{path}: {fault}")
    return replace(lesson, files=(path, *neighbours))


def travelling_copy(lesson: Lesson) -> dict[str, bytes]:
    """The files of a lesson, its own first, under the paths at which its notebook will look for them."""
    if not lesson.files:
        return {}
    home, paths = Path(lesson.files[0]).absolute().parent, [Path(file).absolute() for file in lesson.files]
    return {f"{lesson.name}.lesson/{x.relative_to(home).as_posix()}": read_file(x, _LARGEST) for x in paths}
