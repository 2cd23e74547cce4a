"""What a result shows, written once and rendered for a terminal or for Jupyter."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from exactattn.display.blocks import Block
from exactattn.display.terminal import SPELL_OUT, to_text

WIDTH = 96  # characters in a line


@dataclass(frozen=True)
class Report:
    """What a result shows: a line that sums it up, and the blocks beneath."""

    title: str
    blocks: Sequence[Block] = ()

    def text(self) -> str:
        return to_text([self.title], self.blocks, WIDTH)

    def html(self) -> str:
        from exactattn.display.hypertext import render  # a terminal need not wait for Jinja2

        return str(render("exactattn.display", "report.html", report=self))


def for_printing(text: str) -> str:
    """The text in characters that standard output has."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELL_OUT).decode(encoding)


class Shown:
    """Gives a result its display from its report."""

    def report(self) -> Report:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.report().text()

    def __str__(self) -> str:
        return for_printing(repr(self))

    def _repr_html_(self) -> str:
        return self.report().html()
