"""Pages as a static HTML book. It asks nothing of the network, and its scripts only move the figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from itertools import groupby

from exactattn.course import opening
from exactattn.course.catalogue import parts
from exactattn.course.chapter import chapter
from exactattn.course.page import Page, standing
from exactattn.course.parts import Part
from exactattn.display.blocks import Prose
from exactattn.display.hypertext import render

TITLE = "Learning attention from queries"
OPENING = "0-the-game.html"
_ASSETS = ("book.css", "figures.js", "playground.js")


@dataclass(frozen=True)
class _Chapter:
    file: str
    number: int
    title: str
    summary: str
    content: Sequence[str]
    part: Part | None = None
    status: str = "proved"


def _chapters(pages: Sequence[Page]) -> list[_Chapter]:
    by_name = {page.lesson.name: page for page in pages}
    chapters = [_Chapter(OPENING, 0, opening.TITLE, opening.GAME, opening.chapter())]
    for part in parts([page.lesson for page in pages]):
        for name in part.names:
            page = by_name[name]
            title, question, content = page.lesson.title, page.lesson.question, list(chapter(page, by_name))
            chapters.append(
                _Chapter(f"{name}.html", len(chapters), title, question, content, part, page.verdict.status)
            )
    return chapters


def book(pages: Sequence[Page]) -> dict[str, str]:
    """The contents of each file, by its name."""
    chapters = _chapters(pages)
    contents = [(part, list(entries)) for part, entries in groupby(chapters, lambda entry: entry.part)]
    front = {
        "preface": opening.PREFACE,
        "contents": contents,
        "checks": [*opening.CHECKS, Prose(standing(pages))],
    }
    bound = partial(render, "exactattn.course", "chapter.html", chapters=chapters)
    return {
        **{name: (files("exactattn.course") / name).read_text(encoding="utf-8") for name in _ASSETS},
        **{each.file: str(bound(this=each, title=each.title)) for each in chapters},
        "index.html": str(render("exactattn.course", "index.html", title=TITLE, **front)),
    }
