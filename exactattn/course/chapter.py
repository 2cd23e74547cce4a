"""One lesson as a chapter of the book: its steps linked to each other, its figure and its forms."""

from collections.abc import Collection, Iterator, Sequence

from markupsafe import Markup

from exactattn.course.catalogue import is_shipped
from exactattn.course.figures.movable import figure_html
from exactattn.course.figures.places import MOVABLE, PLAYGROUNDS
from exactattn.course.figures.playground import playground_html
from exactattn.course.forms import form_html
from exactattn.course.glossary import Entry, linked
from exactattn.course.page import Page, Passage
from exactattn.display.blocks import Block, Heading, Prose, Stamp
from exactattn.display.hypertext import render, to_html
from exactattn.prover.lesson import Exercise, Lesson, Plot


class Setter:
    """Draws the blocks of one page in order, so that it knows which use of a term is the first."""

    def __init__(self, present: Collection[str] = ()) -> None:
        """`present` names the lessons that the book holds, and can link to."""
        self._present, self._seen = present, set[Entry]()

    def _one(self, block: Block) -> Markup:
        return Markup(linked(to_html(block), self._seen)) if isinstance(block, Prose) else to_html(block)

    def __call__(self, blocks: Sequence[Block], anchor: str = "", folded: bool = False) -> str:
        shown = {"blocks": blocks, "anchor": anchor, "folded": folded}
        return render("exactattn.course", "passage.html", present=self._present, draw=self._one, **shown)


def anchor_of(passage: Passage, lesson: Lesson) -> str:
    """Of a step or an exercise. Other passages have none."""
    if isinstance(passage.subject, Exercise):
        return f"exercise-{lesson.exercises.index(passage.subject) + 1}"
    return next((f"step-{k}" for k, step in enumerate(lesson.steps, 1) if step is passage.subject), "")


def chapter(page: Page, present: Collection[str]) -> Iterator[str]:
    """The chapter below its title."""
    lesson, drawn, solutions = page.lesson, Setter(present), dict(page.solutions)
    shipped = lesson.name if is_shipped(lesson) else ""  # someone's own lesson may have one of our names
    figure = MOVABLE.get(shipped)
    if page.verdict.status != "proved":
        yield to_html(Stamp(page.standing, page.verdict.status))
    for passage in page.passages:
        if figure and figure.replaces_plot and isinstance(passage.subject, Plot):
            yield figure_html(figure)
        elif anchor := anchor_of(passage, lesson):
            yield drawn(passage.blocks, anchor)
        else:
            for block in passage.blocks:
                if block == Heading("The steps") and figure and not figure.replaces_plot:
                    yield figure_html(figure)
                if block == Heading("Tempting, but false") and shipped in PLAYGROUNDS:
                    yield from (to_html(Heading("Your turn")), playground_html(PLAYGROUNDS[shipped]))
                yield drawn([block])
        if isinstance(passage.subject, Exercise):
            yield form_html(lesson, passage.subject)
            yield drawn(solutions.pop(passage.subject.solution, ()), folded=True)
    yield from (drawn(blocks, folded=True) for blocks in solutions.values())  # of a question in prose
