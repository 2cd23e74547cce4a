"""Finding the lessons. They are built on this package, so it loads them by name."""

import os
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from exactattn.course.lesson_files import load_lesson
from exactattn.course.parts import Part, arranged
from exactattn.errors import InputError, quote
from exactattn.files import PathLike
from exactattn.prover.lesson import Lesson

PACKAGE = "exactattn.proofs"

Choice = PathLike | Lesson | None  # a name, a file, a lesson itself, or all that are shipped


def course() -> ModuleType:
    """The package of the shipped lessons, with their order."""
    return import_module(PACKAGE)


def module_of(name: str) -> str:
    return f"{PACKAGE}.{name.replace('-', '_')}"


def lessons(name: Choice = None) -> list[Lesson]:
    """The lesson of this name or in this file, or all the shipped ones in reading order."""
    if isinstance(name, Lesson):
        return [name]
    if isinstance(name, os.PathLike) or (isinstance(name, str) and name.lower().endswith(".py")):
        return [load_lesson(name)]
    names = course().NAMES
    if name is not None and name not in names:
        own = "or give a FILE.py of your own"
        raise InputError(f"there is no lesson {quote(name)}; choose from {', '.join(names)}, {own}")
    return [import_module(module_of(n)).LESSON for n in (names if name is None else [name])]


def is_shipped(lesson: Lesson) -> bool:
    return lesson in lessons()


def parts(chosen: Sequence[Lesson]) -> list[Part]:
    """These lessons, sorted into the parts of the course."""
    return arranged(course().PARTS, [lesson.name for lesson in chosen])
