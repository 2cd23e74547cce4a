"""Pages as lecture notes: a LaTeX document that needs only amsmath."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from exactattn.course import plots
from exactattn.course.page import Page, Passage
from exactattn.display import latex
from exactattn.display.blocks import Block, Figure, Formulas, Heading, Listing, Prose, Stamp
from exactattn.display.variables import LOWERED_LETTERS, RAISED, runs
from exactattn.prover.lesson import Plot
from exactattn.prover.notation import LATEX

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath}
\newcommand{\lt}{<}
\newcommand{\gt}{>}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.7em}
\emergencystretch=3em
\begin{document}"""
_SIGNS = {"“": "``", "”": "''", "’": "'", "–": "--", "…": r"\dots{}", "⋯": r"$\cdots$", "√": r"$\surd$"}
_SIGNS |= {
    "⟨": r"$\langle$",
    "⟩": r"$\rangle$",
    "+": "$+$",
    "=": "$=$",
    "[": "{[}",
    "]": "{]}",
    "?": "?",
    "!": "!",
}
_FORMULA_STYLE = r"\raggedright\parskip=0.4em\lineskip=0.4em\lineskiplimit=0.4em\hangindent=4.5em"
_RAISED, _LOWERED = f"[{RAISED}]+", rf"[₀-₉{LOWERED_LETTERS}]+|_\w"


def _mathematics(run: str) -> str:
    """For math mode. Raises ValueError if a character has no command."""

    def written(found: re.Match[str]) -> str:
        plain = unicodedata.normalize("NFKC", found[0]).replace("−", "-")
        if found["raised"]:
            return "^{" + plain.replace("T", r"\top ") + "}"
        return "_{" + plain.lstrip("_") + "}" if found["lowered"] else LATEX.name(found[0])

    spelt = re.sub(f"(?P<raised>{_RAISED})|(?P<lowered>{_LOWERED})|.", written, run)
    if not spelt.isascii() or not spelt.isprintable():
        raise ValueError
    return f"${{}}{spelt}$" if spelt[0] in "^_" else f"${spelt}$"


def _piece(piece: str, is_mathematics: bool) -> str:
    try:
        return _SIGNS.get(piece) or (_mathematics(piece) if is_mathematics else latex.text(piece))
    except ValueError:
        return latex.text(piece)


def _prose(text: str) -> str:
    written = []
    for run, is_variables in runs(text):
        for piece in [run] if is_variables else re.findall(f"`[^`]+`|{_RAISED}|[₀-₉]+|.", run, re.DOTALL):
            if len(piece) > 2 and piece[0] == "`":
                written.append(rf"\texttt{{{latex.text(piece[1:-1]).replace('-', '-{}')}}}")
            else:
                written.append(
                    _piece(piece.replace("\n", " "), is_variables or not piece.isascii() or piece in "<>|")
                )
    return "".join(written)


def _formulas(block: Formulas) -> str:
    """In running text, so that LaTeX can break a long one between its pieces."""

    def formula(pieces: Sequence[str]) -> str:
        safe = (re.sub(r"[^ -~]", lambda c: rf"\text{{{latex.text(c[0])}}}", piece) for piece in pieces)
        return r"$\displaystyle " + r"\allowbreak ".join(safe) + "$"

    lead = rf"\makebox[3.5em][l]{{\emph{{{latex.text(block.lead)}}}}}"
    body = ",\\quad\n".join(formula(each.latex) for each in block.formulas)
    return rf"{{{_FORMULA_STYLE} {lead}{body}\par}}"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return rf"\subsection*{{{_prose(block.text)}}}"
        case Prose():
            return (rf"\textbf{{{_prose(block.lead)}}} " if block.lead else "") + _prose(block.text)
        case Formulas():
            return _formulas(block)
        case Listing():
            lines = (latex.text(line).replace(" ", r"\ ") for line in block.text.splitlines())
            return r"{\footnotesize\ttfamily\raggedright " + "\\newline\n".join(lines) + r"\par}"
        case Stamp():
            uses = "".join(f"; {used.words}" for used in block.uses).replace("; ", ", using ", 1)
            note = _prose(block.brief + uses if block.brief else block.text)
            return rf"{{\raggedleft\footnotesize\parskip=0pt {note}\par}}"
        case Figure():
            return rf"{{\centering\small {_prose(block.caption)}\par}}"
    raise TypeError(f"a lesson has no {type(block).__name__}")


def _passage(passage: Passage) -> Iterator[str]:
    if isinstance(passage.subject, Plot):
        yield plots.picture(passage.subject)
    yield from map(_block, passage.blocks)


def lecture_notes(pages: Sequence[Page], solution: bool) -> str:
    parts = [_PREAMBLE]
    for page in pages:
        parts += [rf"\section{{{_prose(page.lesson.title)}}}", rf"\emph{{({_prose(page.standing)})}}"]
        parts += (text for passage in page.passages for text in _passage(passage))
        parts += map(_block, [Heading("Solution"), *page.solution] if solution else [])
    return "\n\n".join([*parts, r"\end{document}"])
