"""`prove` checks the lessons, and `explain` teaches them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from exactattn.course.answers import check_answer
from exactattn.course.book import book
from exactattn.course.catalogue import Choice, is_shipped, lessons, module_of, parts
from exactattn.course.hints import Tutor
from exactattn.course.homework.setting import homework_files
from exactattn.course.lesson_files import travelling_copy
from exactattn.course.notebooks import notebook
from exactattn.course.notes import lecture_notes
from exactattn.course.opening import GAME
from exactattn.course.page import Page, page, standing
from exactattn.course.results import Feedback, Proof
from exactattn.course.typed import read_formula
from exactattn.display.blocks import Block, Grid
from exactattn.display.report import Report, for_printing
from exactattn.errors import InputError, quote
from exactattn.files import PathLike, make_folder, write_file
from exactattn.keywords import keyword
from exactattn.numbers.arguments import whole
from exactattn.prover.findings import LessonStatus, LessonVerdict
from exactattn.prover.lesson import Lesson


def _folder(path: PathLike | None, name: str) -> Path | None:
    if path is not None and not isinstance(path, str | os.PathLike):
        raise InputError(f"{keyword(name)} {quote(path)}: expected the path of a folder")
    return None if path is None else make_folder(path)


def _write(folder: Path, contents: Mapping[str, str | bytes]) -> list[str]:
    for name, content in contents.items():
        if "/" in name:
            make_folder((folder / name).parent)
        write_file(folder / name, content)
    return [str(folder / name) for name in contents]


def prove(lesson: Choice = None, *, dim: int | None = None, smtlib: PathLike | None = None) -> Proof:
    """Check one lesson, or all of them. The result is true if everything is proved.

    `lesson` is a name, a Lesson, or a Python file that defines `LESSON`; such a file is run.
    `dim` instead proves the shipped probe plan right for every head of that width, along with the
    lesson if one is named. `smtlib` is a folder in which to save each question put to z3.
    """
    chosen = [] if lesson is None and dim is not None else lessons(lesson)
    learner = import_module(module_of("learner"))
    if dim is not None:
        dim = whole(dim, keyword("dim"), 1, learner.MAX_DIM)
    folder = _folder(smtlib, "smtlib")
    queries: list[str] = []
    checker = Tutor(None if folder is None else queries)
    verdicts: list[LessonVerdict] = []

    def record(verdict: LessonVerdict) -> None:
        verdicts.append(verdict)
        if folder is not None:
            _write(folder, {f"{verdict.name}-{k:04}.smt2": query for k, query in enumerate(queries, 1)})
            queries.clear()

    for each in chosen:
        record(checker.verdict(each))
    if dim is not None:
        record(learner.verdict(dim, checker.saved))
    return Proof(verdicts)


def prove_answer(lesson: Choice, number: int | None, answer: str) -> Feedback:
    """Of the exercise with this number, counted from 1. It may be left out if the lesson has only one."""
    if lesson is None:
        raise InputError(f"{keyword('answer')} belongs to one exercise; name its lesson")
    exercises = lessons(lesson)[0].exercises
    if not exercises:
        raise InputError("this lesson's question is in prose, so no answer to it can be checked")
    if number is None and len(exercises) > 1:
        raise InputError(f"this lesson has {len(exercises)} exercises; choose one with {keyword('exercise')}")
    exercise = exercises[whole(1 if number is None else number, keyword("exercise"), 1, len(exercises)) - 1]
    return check_answer(exercise, read_formula(answer, exercise.names))


@dataclass(frozen=True, repr=False)
class Explanation:
    """The result of `explain`: text to read, and the files written. True if all its lessons are proved."""

    text: str
    pages: Sequence[Page]
    files: Sequence[str]

    @property
    def status(self) -> LessonStatus:
        return Proof([p.verdict for p in self.pages]).status

    def __bool__(self) -> bool:
        return all(p.verdict.status == "proved" for p in self.pages)

    def __repr__(self) -> str:
        return self.text

    def __str__(self) -> str:
        return for_printing(self.text)

    def to_json(self) -> dict[str, Any]:
        listed = [{**p.verdict.to_json(), "title": p.lesson.title} for p in self.pages]
        return {"status": self.status, "lessons": listed, "files": list(self.files), "text": self.text}


def _contents(pages: Sequence[Page], notes: Sequence[str]) -> str:
    by_name, width = {p.lesson.name: p for p in pages}, max(len(p.lesson.name) for p in pages)
    blocks: list[Block] = [f"The game. {GAME}"]
    for part in parts([p.lesson for p in pages]):
        rows = [[name.ljust(width), by_name[name].lesson.title] for name in part.names]
        source = f" ({part.source})" if part.source else ""
        blocks += [f"{part.heading}{source}:", Grid("", rows, header=True)]
    return Report("Lessons", [*blocks, standing(pages), *notes]).text()


def explain(
    lesson: Choice = None,
    *,
    solution: bool = False,
    html: PathLike | None = None,
    notebooks: PathLike | None = None,
    homework: PathLike | None = None,
    latex: bool = False,
) -> Explanation:
    """Check a lesson and teach it, or without one list them all.

    `solution` adds the solution of the exercise to the text. `html` and `notebooks` are folders in which
    to write the lesson, or all of them, as a book and as Jupyter notebooks. `homework` is a folder for
    notebooks with cells to fill in, and no solutions. With `latex`, the text is a LaTeX document of
    lecture notes.
    """
    chosen, checker = lessons(lesson), Tutor()
    if solution and lesson is None and not latex:
        raise InputError(f"{keyword('solution')} belongs to one exercise; name its lesson")
    if notebooks is not None and isinstance(lesson, Lesson) and not lesson.files and not is_shipped(lesson):
        raise InputError("a notebook loads its lesson from a file; give the path of that file")
    book_folder, notebook_folder = _folder(html, "html"), _folder(notebooks, "notebooks")
    homework_folder = _folder(homework, "homework")
    if homework_folder and any(f and f.samefile(homework_folder) for f in (book_folder, notebook_folder)):
        raise InputError(
            f"the book and the notebooks hold solutions; give {keyword('homework')} its own folder"
        )
    pages = [page(each, checker) for each in chosen]
    files, notes = [], []
    if book_folder is not None:
        files += _write(book_folder, book(pages))
        notes.append(f"Wrote the book. Open {book_folder / 'index.html'} in a browser.")
    if notebook_folder is not None:
        files += _write(notebook_folder, {f"{p.lesson.name}.ipynb": notebook(p) for p in pages})
        files += _write(notebook_folder, travelling_copy(chosen[0]))
        notes.append(f"Wrote a notebook for each lesson in {notebook_folder}.")
    if homework_folder is not None:
        files += _write(homework_folder, homework_files(pages, homework_folder))
        notes.append(f"Wrote the homework in {homework_folder}. `exactattn mark` marks what comes back.")
    if latex:
        return Explanation(lecture_notes(pages, solution), pages, files)
    if lesson is not None and (solution or not files):
        return Explanation(pages[0].text(solution), pages, files)
    start = f"Read them in order, starting with `exactattn explain {pages[0].lesson.name}`."
    return Explanation(_contents(pages, notes or [start]), pages, files)
