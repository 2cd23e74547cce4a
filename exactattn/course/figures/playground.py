"""The game itself: the page hides a head, and the reader queries it. playground.js plays the oracle."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactattn.course.figures.drawing import fixed
from exactattn.display.hypertext import render
from exactattn.models import Head


@dataclass(frozen=True)
class Playground:
    """The head to hide first, of width 2 and with whole entries from −3 to 3."""

    caption: str
    W: Sequence[Sequence[int]]
    v: Sequence[int]


FIRST_GAME = Playground("Six queries are enough. Can you find them?", [[2, -1], [3, 1]], [2, -3])
ZERO_GAME = Playground(
    "This head has a zero in v. Six queries are still enough, if you choose a with care.",
    [[1, -2], [2, 3]],
    [3, 0],
)

_HINTS = (
    "A token on its own gets all the weight, so the answer to [b] is b·v. Try b = (1, 0) and b = (0, 1).",
    "In [a + b; b] the first token's score leads by aᵀWb. With a = (1, 0) and b = (0, 1), that is the entry "
    "in row 1, column 2 of W.",
    "The answer to that query is b·v + p × a·v, where p is the first token's weight, and the lead is "
    "log(p/(1 − p)). Fill in v and tick the box above, and the table does this arithmetic.",
    "If a·v is zero, the answer says nothing about W. Try a = (1, 1): it reads the sum of a column.",
)


def _on_paper(game: Playground) -> list[tuple[list[tuple[int, int]], str]]:
    """The same game for a reader without scripts: six queries, and their answers."""
    head, units = Head(W=game.W, v=game.v), [(1, 0), (0, 1)]
    directions = [unit if entry else (1, 1) for unit, entry in zip(units, game.v, strict=True)]
    probes = [[(a[0] + b[0], a[1] + b[1]), b] for a in directions for b in units]
    return [(tokens, fixed(float(head(tokens)), 6)) for tokens in [*([unit] for unit in units), *probes]]


def playground_html(game: Playground) -> str:
    return render("exactattn.course", "playground.html", game=game, on_paper=_on_paper(game), hints=_HINTS)
