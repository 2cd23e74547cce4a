"""Blocks as plain text, safe to send to a terminal."""

import codecs
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from exactattn.display.blocks import Block, Figure, Formulas, Grid, Heading, Listing, Prose, Stamp

_MARGIN = " " * 8  # room for the word that leads a formula
_GAP = " " * 3  # between formulas on one line
_IN_ASCII = str.maketrans(
    {"−": "-", "─": "-", "·": "*", "×": "x", "→": "->", "⇒": "=>", "⇔": "<=>", "≤": "<=", "≥": ">="}
    | {"≠": "!=", "≈": "~", "√": "sqrt", "‖": "||", "⋮": ":", "ᵀ": "^T", "²": "^2", "³": "^3", "′": "'"}
    | {"σ": "sigma", "ε": "eps", "α": "alpha", "β": "beta", "θ": "theta", "Σ": "sum "}
)


def printable(line: str) -> str:
    """The line with control characters spelt out, so that users' text cannot drive the terminal."""
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    """Mathematics in ASCII, for a terminal that lacks its signs. Nothing is dropped."""
    assert isinstance(error, UnicodeEncodeError)
    plain = unicodedata.normalize("NFKC", error.object[error.start : error.end].translate(_IN_ASCII))
    return plain.encode("ascii", "backslashreplace").decode(), error.end


SPELL_OUT = "exactattn.spell_out"  # the name of an error handler for `encode`
codecs.register_error(SPELL_OUT, _spelt_out)


def _wrapped(text: str, width: int, first: str = "", later: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,  # a long number or path must survive being copied
        break_on_hyphens=False,
    )


def _formulas(block: Formulas, width: int) -> list[str]:
    lines = [f"{block.lead}  ".rjust(len(_MARGIN))]
    for index, formula in enumerate(block.formulas):
        pieces = list(formula.text)
        if index < len(block.formulas) - 1:
            pieces[-1] += ","
        if index and len(lines[-1] + _GAP + "".join(pieces)) > width:
            lines.append(_MARGIN)
        elif index:
            lines[-1] += _GAP
        for place, piece in enumerate(pieces):
            if place and len(lines[-1] + piece) > width:
                lines.append(_MARGIN + "  ")
            lines[-1] += piece
    return lines


def _grid(block: Grid) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*block.rows, strict=True)]
    for index, row in enumerate(block.rows):
        if block.header:
            yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
            continue
        lead = f"{block.name} = "
        if index:
            lead = " " * len(lead)
        cells = "  ".join(map(str.rjust, row, widths))
        is_scalar = len(row) == len(block.rows) == 1
        yield f"  {lead}{cells}" if is_scalar else f"  {lead}[ {cells} ]"


def _lines(block: Block, width: int) -> list[str]:
    match block:
        case str():
            return _wrapped(block, width)
        case Heading():
            return [block.text, "─" * len(block.text)]
        case Prose():
            return _wrapped(f"{block.lead} {block.text}".strip(), width)
        case Formulas():
            return _formulas(block, width)
        case Listing():
            return textwrap.indent(block.text, _MARGIN).split("\n")
        case Stamp():
            return _wrapped(f"[{block.text}]", width, _MARGIN, _MARGIN + " ")
        case Figure():
            return [*block.characters, *_wrapped(block.caption, width, _MARGIN, _MARGIN)]
        case Grid():
            return list(_grid(block))


def _continues(block: Block, previous: Block | None, last_line: str) -> bool:
    """Whether the block belongs with what is above it, so that no blank line parts them."""
    if isinstance(block, Grid):
        return isinstance(previous, Grid) or last_line.endswith(":")
    return isinstance(block, Formulas | Stamp) and isinstance(previous, Formulas | Listing)


def to_text(title_lines: Sequence[str], blocks: Sequence[Block], width: int) -> str:
    """The blocks under a title of one or more lines, wrapped to this width."""
    lines, previous = list(title_lines), None
    for block in blocks:
        if not _continues(block, previous, lines[-1]):
            lines.append("")
        lines += _lines(block, width)
        previous = block
    return "\n".join(map(printable, lines))
