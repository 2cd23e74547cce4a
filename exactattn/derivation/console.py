"""Pages as plain text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from exactattn.derivation import plots
from exactattn.derivation.notation import TEXT, pieces
from exactattn.derivation.page import Block, Formulas, Heading, Listing, Page, Prose, Stamp

_WIDTH, _MARGIN = 80, 8


def _wrapped(text: str, first: str = "", later: str = "") -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)


def _formulas(block: Formulas) -> list[str]:
    lines = [block.lead.rjust(_MARGIN - 2) + "  "]
    for index, formula in enumerate(block.terms):
        written = pieces(formula, TEXT)
        written[-1] += "," * (index < len(block.terms) - 1)
        if index and len(lines[-1]) + 3 + len("".join(written)) > _WIDTH:
            lines.append(" " * _MARGIN)
        elif index:
            lines[-1] += "   "
        for place, piece in enumerate(written):
            if place and len(lines[-1]) + len(piece) > _WIDTH:
                lines.append(" " * (_MARGIN + 2))
            lines[-1] += piece
    return lines


def _lines(blocks: Sequence[Block]) -> Iterator[str]:
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if not (isinstance(previous, Formulas | Listing) and isinstance(block, Formulas | Stamp)):
            yield ""
        match block:
            case Heading():
                yield from [block.text, "─" * len(block.text)]
            case Prose():
                yield from _wrapped(f"{block.lead} {block.text}".strip())
            case Formulas():
                yield from _formulas(block)
            case Listing():
                yield textwrap.indent(block.text, " " * _MARGIN)
            case Stamp():
                yield from _wrapped(f"[{block.text}]", " " * _MARGIN, " " * (_MARGIN + 1))
            case _:
                yield from [*plots.characters(block), *_wrapped(block.caption, " " * _MARGIN, " " * _MARGIN)]


def lesson_text(page: Page, solution: bool) -> str:
    hint = Prose(f"For the solution, run `exactattn explain {page.lesson.name} --solution`.")
    ending = [Heading("Solution"), *page.solution] if solution else [hint]
    return "\n".join([page.lesson.title, f"({page.standing})", *_lines([*page.blocks, *ending])])
