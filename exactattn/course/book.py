"""Pages as a static HTML book. It asks nothing of the network, and reads without its scripts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from exactattn.course import opening
from exactattn.course.catalogue import course, is_shipped, parts
from exactattn.course.chapter import anchor_of, chapter
from exactattn.course.glossary import GLOSSARY
from exactattn.course.page import Page, standing
from exactattn.course.parts import Part
from exactattn.course.scripting import joined_scripts
from exactattn.display.blocks import Prose
from exactattn.display.hypertext import render
from exactattn.errors import InputError

TITLE = "Learning attention from queries"
OPENING = "0-the-game.html"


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


class _Found(NamedTuple):
    """An entry of the search page."""

    address: str
    place: str
    text: str


def _searchable(
    pages: Sequence[Page], results: Sequence[tuple[str, str, list[_Chapter]]]
) -> Iterator[_Found]:
    yield from (_Found(f"glossary.html#{x.anchor}", f"Glossary: {x.term}", x.meaning) for x in GLOSSARY)
    for result, about, taught in results:
        yield from (_Found(each.file, each.title, f"{result}: {about}") for each in taught)
    yield from (_Found(OPENING, opening.TITLE, text) for text in opening.paragraphs())
    for page in pages:
        lesson = page.lesson
        for passage in page.passages:
            # "Step 3 says:" only leads to a formula.
            prose = (x for x in passage.blocks if isinstance(x, Prose) and not x.text.endswith("says:"))
            if said := [f"{x.lead} {x.text}" for x in prose]:
                address = f"{lesson.name}.html#{anchor_of(passage, lesson)}".rstrip("#")
                yield _Found(address, lesson.title, " ".join(said))


def book(pages: Sequence[Page]) -> dict[str, str | bytes]:
    """The contents of each file, by its name."""
    if taken := [page.lesson.name for page in pages if page.lesson.name in ("index", "glossary", "search")]:
        raise InputError(f"the book has a page named {taken[0]} already; give the lesson another name")
    chapters, plan = _chapters(pages), course()
    shipped = {f"{page.lesson.name}.html" for page in pages if is_shipped(page.lesson)}
    named = {each.file.removesuffix(".html"): each for each in chapters if each.file in shipped}
    results = [
        (result, about, [named[x] for x in names if x in named]) for result, about, names in plan.RESULTS
    ]
    results = [row for row in results if row[2]]
    has_hour = all(name in named for name in plan.HOUR)
    draw = partial(render, "exactattn.course")
    front = draw(
        "index.html",
        title=TITLE,
        preface=opening.PREFACE,
        hour=[chapters[0], *(named[name] for name in plan.HOUR)] if has_hour else [],
        contents=[(part, list(entries)) for part, entries in groupby(chapters, lambda entry: entry.part)],
        results=results,
        typing=opening.TYPING,
        checks=[*opening.CHECKS, Prose(standing(pages))],
    )
    return {
        **{path.name: path.read_bytes() for path in (files("exactattn.course") / "static").iterdir()},
        "book.js": joined_scripts(),
        **{x.file: str(draw("chapter.html", chapters=chapters, this=x, title=x.title)) for x in chapters},
        "glossary.html": str(draw("glossary.html", title="Glossary", entries=GLOSSARY, named=named)),
        "search.html": str(draw("search.html", title="Search", entries=_searchable(pages, results))),
        "index.html": str(front),
    }
