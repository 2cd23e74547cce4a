"""Pages as a static HTML book, with MathML and no scripts, fonts or other requests."""

import re
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from unicodedata import normalize

from exactattn.derivation import plots
from exactattn.derivation.notation import MATHML, pieces
from exactattn.derivation.page import Block, Formulas, Heading, Listing, Page, Prose, Stamp

TITLE = "Learning attention from queries"
_PREFACE = (
    "An attention layer answers questions. These lessons show how to choose the questions so that the "
    "answers give its parameters away, and what no questions can reveal. They follow “Provably Learning "
    "Attention with Queries” (arXiv 2601.16873), and go on to models with many heads.",
    "Each displayed formula is printed from the object that was checked, and each step says how: as a "
    "sympy identity, by z3, at the numbers of an example, or in Coq. A lesson carries the weakest label "
    "beneath its conclusion. The words between the formulas are not checked. `exactattn prove` runs the "
    "checks again, except those in Coq, which `make coq` runs.",
)


def _prose(text: str) -> str:
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
    marked = re.sub(r"(?<=ε)_(\w)|([ᵢⱼₚ])", lambda m: f"<sub>{m[1] or normalize('NFKC', m[2])}</sub>", marked)
    return marked.replace("ᵀ", "<sup>T</sup>")  # fonts often lack these letters, or draw them wrongly


def _formulas(block: Formulas) -> str:
    # Browsers do not break lines inside <math>, so each piece is an element of its own.
    row = ""
    for index, formula in enumerate(block.terms, 1):
        written = pieces(formula, MATHML)
        written[-1] += MATHML.mark(",") * (index < len(block.terms))
        elements = "".join(f'<math displaystyle="true">{piece}</math>' for piece in written)
        row += f'<span class="formula">{elements}</span>'
    return f'<div class="formulas"><span class="lead">{escape(block.lead)}</span><div>{row}</div></div>'


def _html(block: Block) -> str:
    match block:
        case Heading():
            return f"<h2>{escape(block.text)}</h2>"
        case Prose():
            return f"<p>{f'<b>{escape(block.lead)}</b> ' if block.lead else ''}{_prose(block.text)}</p>"
        case Formulas():
            return _formulas(block)
        case Listing():
            return f"<pre>{escape(block.text)}</pre>"
        case Stamp():
            return f'<p class="stamp {block.finding.status}">{_prose(block.text)}</p>'
        case _:
            return f"<figure>{plots.svg(block)}<figcaption>{_prose(block.caption)}</figcaption></figure>"


def _document(title: str, parts: Sequence[str]) -> str:
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{escape(title)}</title><link rel="stylesheet" href="book.css">'
    )
    return "\n".join(
        ["<!DOCTYPE html>", f'<html lang="en"><head>{head}</head><body>', *parts, "</body></html>\n"]
    )


def _link(page: Page, words: str) -> str:
    return f'<a href="{escape(page.lesson.name)}.html">{_prose(words)}</a>'


def _standing(page: Page) -> str:
    return f'<p class="stamp {page.verdict.status}">{escape(page.standing)}</p>'


def _chapter(pages: Sequence[Page], index: int) -> str:
    page = pages[index]
    links = [_link(other, "← Previous") for other in pages[:index][-1:]]
    links += [
        '<a href="index.html">Contents</a>',
        *(_link(other, "Next →") for other in pages[index + 1 :][:1]),
    ]
    nav = f"<nav>{''.join(links)}</nav>"
    solution = f"<details><summary>Solution</summary>{''.join(map(_html, page.solution))}</details>"
    heading = f"<h1>{index + 1}. {_prose(page.lesson.title)}</h1>"
    return _document(
        page.lesson.title, [nav, heading, _standing(page), *map(_html, page.blocks), solution, nav]
    )


def book(pages: Sequence[Page]) -> dict[str, str]:
    """The contents of each file, by its name."""
    entries = (
        f"<li>{_link(page, page.lesson.title)}<p>{_prose(page.lesson.claim)}</p>{_standing(page)}</li>"
        for page in pages
    )
    front = [f"<h1>{TITLE}</h1>", *(_html(Prose(text)) for text in _PREFACE), "<h2>Contents</h2>"]
    return {
        "book.css": (files("exactattn.derivation") / "book.css").read_text(encoding="utf-8"),
        **{f"{page.lesson.name}.html": _chapter(pages, index) for index, page in enumerate(pages)},
        "index.html": _document(TITLE, [*front, "<ol>", *entries, "</ol>"]),
    }
