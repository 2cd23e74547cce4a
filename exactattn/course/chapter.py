"""One lesson as a chapter of the book: its steps linked to each other, and its figure among them."""

from collections.abc import Collection, Iterator
from functools import partial

from exactattn.course.catalogue import is_shipped
from exactattn.course.figures.movable import figure_html
from exactattn.course.figures.places import MOVABLE, PLAYGROUNDS
from exactattn.course.figures.playground import playground_html
from exactattn.course.page import Page
from exactattn.display.blocks import Heading, Stamp
from exactattn.display.hypertext import render, to_html
from exactattn.prover.lesson import Coq, Plot, Step


def chapter(page: Page, present: Collection[str]) -> Iterator[str]:
    """The chapter below its title. `present` names the lessons that the book holds, and can link to."""
    lesson = page.lesson
    shipped = lesson.name if is_shipped(lesson) else ""  # someone's own lesson may have one of our names
    drawn = partial(render, "exactattn.course", "passage.html", present=present, step=None, folded=False)
    figure = MOVABLE.get(shipped)
    if page.verdict.status != "proved":
        yield to_html(Stamp(page.standing, page.verdict.status))
    for passage in page.passages:
        if figure and figure.replaces_plot and isinstance(passage.subject, Plot):
            yield figure_html(figure)
        elif isinstance(passage.subject, Step | Coq) and passage.subject in lesson.steps:
            yield drawn(blocks=passage.blocks, step=lesson.steps.index(passage.subject) + 1)
        else:
            for block in passage.blocks:
                if block == Heading("The steps") and figure and not figure.replaces_plot:
                    yield figure_html(figure)
                if block == Heading("Tempting, but false") and shipped in PLAYGROUNDS:
                    yield from (to_html(Heading("Your turn")), playground_html(PLAYGROUNDS[shipped]))
                yield drawn(blocks=[block])
    yield drawn(blocks=page.solution, folded=True)
