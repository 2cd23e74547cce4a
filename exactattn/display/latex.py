"""A pair of models as LaTeX, ready to paste; it needs amsmath."""

import hashlib
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from exactattn.errors import InputError
from exactattn.formats.model_data import head_arrays
from exactattn.models import AnyModel, Transformer
from exactattn.numbers.matrices import Array
from exactattn.numbers.scalars import Scale, to_fmpq

_MOST = 64  # columns
_DIGEST = 12  # hexadecimal digits, to tell one certificate from another
# It shares the counter of the paper's own propositions, if there is one.
_NUMBERED = (
    "\\ifcsname theproposition\\endcsname\\else\\newcounter{proposition}\\fi\n"
    "\\par\\noindent\\refstepcounter{proposition}\\label{LABEL}\\textbf{Proposition \\theproposition.}"
)


def number(value: Fraction | float) -> str:
    exact = to_fmpq(Fraction(value))
    if exact.q == 1:
        return str(exact.p)
    sign = "-" if exact < 0 else ""
    return rf"{sign}\tfrac{{{abs(exact.p)}}}{{{exact.q}}}"


def scale(s: Scale) -> str:
    if s.rational is not None:
        return number(s.rational)
    sign = "-" if s.signed_square < 0 else ""
    return rf"{sign}\sqrt{{{number(abs(s.signed_square))}}}"


def text(words: str) -> str:
    """Any text, for LaTeX's text mode. What is not plain ASCII is given by its code."""

    def escaped(c: str) -> str:
        if not (c.isascii() and c.isprintable()):
            return f"U+{ord(c):04X}"
        return c if c.isalnum() or c in " .,:;'-()/" else rf"\texttt{{\char{ord(c)}}}"

    return "".join(map(escaped, words))


def matrix(array: Array, spell: Callable[[Fraction], str] = number) -> str:
    rows = array.reshape(len(array), -1).tolist()
    if len(rows[0]) > _MOST:
        raise InputError(
            f"a matrix with over {_MOST} columns does not fit on a page; take the JSON output instead"
        )
    has_fractions = any(Fraction(x).denominator > 1 for row in rows for x in row)
    line_break = r" \\[3pt] " if has_fractions else r" \\ "  # fractions in adjacent rows would touch
    body = line_break.join(" & ".join(map(spell, row)) for row in rows)
    if len(rows[0]) > 10:  # pmatrix stops at ten columns
        return rf"\left(\begin{{array}}{{{'r' * len(rows[0])}}} {body} \end{{array}}\right)"
    return rf"\begin{{pmatrix}} {body} \end{{pmatrix}}"


def _lines(model: AnyModel, mark: str) -> list[str]:
    lines = []
    for index, head in enumerate(model.heads):
        parts = {key: matrix(array) for key, array in head_arrays(head).items()}
        if isinstance(model, Transformer):
            del parts["v"]
            parts |= {"A": matrix(model.A), "w": matrix(model.w)}
        if head.scale != Scale():
            parts["s"] = scale(head.scale)
        lines.append(" & ".join(f"{key}{mark}_{{{index}}} &= {text}" for key, text in parts.items()))
    if not isinstance(model, Transformer) and model.c.any():
        lines.append(f"c{mark} &= {number(model.c[0]) if model.outputs == 1 else matrix(model.c)}")
    return lines


def pair_latex(left: AnyModel, right: AnyModel, X: Sequence[Sequence[Fraction]] | None) -> str:
    """The right model's symbols carry a prime. X is an input to show beneath them."""
    lines = _lines(left, "") + _lines(right, "'")
    if X is not None:
        lines.append(f"X &= {matrix(np.array(X, dtype=object))}")
    return "\\begin{align*}\n" + " \\\\\n".join(f"  {line}" for line in lines) + "\n\\end{align*}"


def proved_by(certificate: bytes) -> str:
    digest = hashlib.sha256(certificate).hexdigest()[:_DIGEST]
    return rf"Proved by the certificate whose SHA-256 begins \texttt{{{digest}}}."


def proposition(
    claim: str, assumptions: Sequence[str], lines: Sequence[str], established: str, label: str | None = None
) -> str:
    """A statement for a paper. It needs only amsmath. Every part is LaTeX already, and `lines` hold an &."""
    assumed = f" Assume that {'; '.join(assumptions)}." if assumptions else ""
    body = " \\\\\n".join(f"  {line}" for line in lines)
    display = f"\n{{\\allowdisplaybreaks\n\\begin{{align*}}\n{body}\n\\end{{align*}}}}%" if lines else ""
    heading = "\\par\\noindent\\textbf{Proposition.}" if label is None else _NUMBERED.replace("LABEL", label)
    return f"{heading}{assumed} {claim}{display}\n\\emph{{{established}}}"
