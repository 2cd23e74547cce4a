"""Writing a term as text, MathML or LaTeX. One layout places the brackets for all three."""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from exactattn.prover.terms import Term

# How tightly a piece of writing holds together. A looser one needs brackets inside a tighter one.
_IMPLICATION, _LOGIC, _RELATION, _SUM, _DOT, _PRODUCT, _POWER, _ATOM = range(8)
_INFIX = {"⇒": _IMPLICATION, "⇔": _IMPLICATION, "and": _LOGIC, "or": _LOGIC, "+": _SUM, "-": _SUM}
_INFIX |= dict.fromkeys([*"=≠<≤>≥≈", ":="], _RELATION)
_SIGNS = {"-": "−", ":=": "="}
WORDS = ("exp", "log", "cos", "sin", "sign", "max", "min", "det", "softmax")


@dataclass(frozen=True)
class Notation:
    name: Callable[[str], str]
    number: Callable[[str], str]
    mark: Callable[[str], str]  # a bracket or other sign with no space around it
    infix: Callable[[str], str]
    below: Callable[[str, str], str]
    above: Callable[[str, str], str]
    matrix: Callable[[Sequence[Sequence[str]]], str]
    gap: str
    blank: str = "?"  # boxed where it can be, so as not to read as punctuation
    group: Callable[[str], str] = str  # brackets and what they hold
    fraction: Callable[[str, str], str] | None = None  # None: on one line, with a slash
    root: Callable[[str], str] | None = None  # None: after the sign, with no bar


def _lowered(base: str, index: str) -> str:
    small = index.translate(str.maketrans("0123456789hijknpv", "₀₁₂₃₄₅₆₇₈₉ₕᵢⱼₖₙₚᵥ"))
    return f"{base}_{index}" if any(c.isascii() for c in small) else base + small


def _text_matrix(rows: Sequence[Sequence[str]]) -> str:
    if len(rows[0]) == 1:
        return f"({', '.join(row[0] for row in rows)})"
    return f"[{'; '.join('  '.join(row) for row in rows)}]"


TEXT = Notation(
    name=str,
    number=str,
    mark=lambda s: s + " " * (s in ",;"),
    infix=lambda s: f"  {s}  " if s in ("and", "or", "⇒", "⇔") else f" {s} ",
    below=_lowered,
    above=lambda base, s: base + s.translate(str.maketrans("0123456789−T", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ")),
    matrix=_text_matrix,
    gap=" ",
)


def _tag(tag: str, inner: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{inner}</{tag}>"


def _rows(tag: str) -> Callable[..., str]:
    return lambda *children: _tag(tag, "".join(_tag("mrow", child) for child in children))


def _mathml_mark(s: str) -> str:
    after = "0.3em" if s in ",;" else "0.08em" if s == "·" else "0"
    return _tag(
        "mo", html.escape(s), f' stretchy="false" lspace="{after if s == "·" else 0}" rspace="{after}"'
    )


def _mathml_infix(s: str) -> str:
    space = "0.7em" if s in ("and", "or", "⇒", "⇔") else "0.25em"
    return _tag("mo", html.escape(s), f' stretchy="false" lspace="{space}" rspace="{space}"')


def _mathml_group(s: str) -> str:
    """Brackets grow around a fraction. Marking them as fences keeps an outer group from changing them."""
    fence = f'stretchy="{"true" if "<mfrac" in s else "false"}" fence="true"'
    return _tag("mrow", re.sub(r'stretchy="false"(?= lspace[^>]*>[][()|‖]<)', fence, s))


MATHML = Notation(
    name=lambda s: _tag("mi", html.escape(s)),
    number=lambda s: _tag("mn", s),
    mark=_mathml_mark,
    infix=_mathml_infix,
    below=lambda base, s: _rows("msub")(base, "".join(_tag("mn" if c.isdigit() else "mi", c) for c in s)),
    above=lambda base, s: _rows("msup")(base, _tag("mn", s)),
    matrix=lambda rows: _tag(
        "mtable", "".join(_tag("mtr", "".join(_tag("mtd", x) for x in row)) for row in rows)
    ),
    gap='<mspace width="0.17em"></mspace>',
    group=_mathml_group,
    fraction=_rows("mfrac"),
    root=_rows("msqrt"),
    blank='<mi class="blank" mathvariant="normal">?</mi>',
)

_COMMANDS = {"ε": "varepsilon", "λ": "lambda", "ℓ": "ell"}
_COMMANDS |= {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδηθκμνξπρστφχψω"}
_COMMANDS |= {"≠": "ne", "≤": "le", "≥": "ge", "≈": "approx", "<": "lt", ">": "gt", "·": "cdot", "×": "times"}
_COMMANDS |= {"⇒": "Rightarrow", "⇔": "Leftrightarrow", "¬": "neg", "|": "vert", "‖": "Vert"}


def _latex(s: str) -> str:
    if len(s) > 1 and s.isalpha():
        return rf"\quad\text{{{s}}}\quad " if s in ("and", "or") else rf"\operatorname{{{s}}}"
    return rf"\{_COMMANDS[s]} " if s in _COMMANDS else s.replace("−", "-").replace("′", "'")


LATEX = Notation(
    name=_latex,
    number=_latex,
    mark=_latex,
    infix=lambda s: f" {_latex(s)} ",
    below=lambda base, s: f"{base}_{{{s}}}",
    above=lambda base, s: "{" + base + "}^{" + (r"\top" if s == "T" else _latex(s)) + "}",
    matrix=lambda rows: r"\begin{bmatrix}" + r" \\ ".join(map(" & ".join, rows)) + r"\end{bmatrix}",
    gap=r"\,",
    fraction=lambda top, bottom: rf"\frac{{{top}}}{{{bottom}}}",
    root=lambda s: rf"\sqrt{{{s}}}",
    blank=r"\boxed{?}",
)


@dataclass(frozen=True)
class _Layout:
    n: Notation

    def inside(self, x: Term, level: int) -> str:
        """x, in brackets if it holds together less tightly than `level`."""
        pieces, tightness = self.pieces(x)
        written = "".join(pieces)
        return written if tightness >= level else self.n.group(self.n.mark("(") + written + self.n.mark(")"))

    def pieces(self, x: Term) -> tuple[list[str], int]:
        """The writing, cut where a line may break, and how tightly it holds together."""
        if x.op not in _INFIX:
            written, tightness = self.unbroken(x)
            return [written], tightness
        if x.op == "and" and is_chain(x):
            last = self.n.infix(x.args[1].op) + self.inside(x.args[1].args[1], _SUM)
            return [*self.pieces(x.args[0])[0], last], _RELATION
        level = _INFIX[x.op]
        pieces: list[str] = []
        for index, arg in enumerate(x.args):
            inner, tightness = self.pieces(arg)
            if tightness < level + (level != _SUM or index > 0):
                inner = [self.inside(arg, _ATOM)]
            elif level < _RELATION and tightness == _RELATION and len(inner) == 2:
                inner = ["".join(inner)]  # among several statements, a short one stays on one line
            pieces += [self.n.infix(_SIGNS.get(x.op, x.op)) * (index > 0) + inner[0], *inner[1:]]
        return pieces, level

    def template(self, template: str, args: Sequence[Term] = ()) -> str:
        written = []
        for index, name, prime, below, other in re.findall(
            r"\{(\d)\}|([^\W\d_]+)(′?)(?:_(\w+))?|(\S)", template
        ):
            if name:
                base = self.n.name(name) + (self.n.mark(prime) if prime else "")
                written.append(self.n.below(base, below) if below else base)
            elif index:
                written.append(self.inside(args[int(index)], _SUM))
            else:
                written.append(self.n.number(other) if other.isdigit() else self.n.mark(other))
        return self.n.group("".join(written)) if args else "".join(written)

    def quotient(self, top: Term, bottom: Term) -> tuple[str, int]:
        if self.n.fraction:
            return self.n.fraction(self.inside(top, _SUM), self.inside(bottom, _SUM)), _PRODUCT
        return f"{self.inside(top, _PRODUCT)}/{self.inside(bottom, _POWER)}", _DOT

    def number(self, x: Term) -> tuple[str, int]:
        if x.op == "decimal":
            digits, _, exponent = x.data.replace("-", "−").partition("e")
            power = self.n.above(self.n.number("10"), re.sub(r"\+|(?<!\d)0", "", exponent))
            return self.n.number(digits) + (self.n.infix("×") + power if exponent else ""), _SUM
        if x.data < 0:
            return self.unbroken(-Term("number", data=-x.data))
        if x.data.denominator == 1:
            return self.n.number(str(x.data)), _ATOM
        return self.quotient(Term("number", data=x.data.numerator), Term("number", data=x.data.denominator))

    def unbroken(self, x: Term) -> tuple[str, int]:
        n, args = self.n, x.args
        match x.op:
            case "number" | "decimal":
                return self.number(x)
            case "symbol" | "integer":
                return n.blank if x.data == "?" else self.template(x.data), _ATOM
            case "call":
                return self.template(x.data.template, args), _ATOM
            case "matrix":
                cells, width = [self.inside(arg, _SUM) for arg in args], int(x.shape[1])
                return n.matrix([cells[k : k + width] for k in range(0, len(cells), width)]), _ATOM
            case "/":
                return self.quotient(*args)
            case "neg" | "not":
                return n.mark("−" if x.op == "neg" else "¬") + self.inside(args[0], _DOT), _SUM
            case "*":
                left, right = (self.inside(arg, _PRODUCT) for arg in args)
                if args[0].shape and args[1].op == "*" and not args[1].args[0].shape:
                    right = self.inside(args[1], _ATOM)
                if re.match(r"(<[^>]*>)*(\d|\\frac)", right):  # digits after a factor would run into it
                    return left + n.infix("×") + right, _PRODUCT
                tight = args[0].op == "number" or x.shape
                words = any(arg.op in WORDS or (arg.op == "call" and arg.data.parameters) for arg in args)
                return left + ("" if tight and not words else n.gap) + right, _PRODUCT
            case "dot" if _reads_as_form(*args):
                return self.inside(args[0].T, _POWER) + self.inside(args[1], _PRODUCT), _DOT
            case "dot":
                return n.mark("·").join(self.inside(arg, _POWER) for arg in args), _DOT
            case "power" | "transpose" | "inverse":
                raised = {"transpose": "T", "inverse": "−1"}.get(x.op, str(x.data))
                return n.above(self.inside(args[0], _ATOM), raised), _POWER
            case "abs":
                return self.template("|{0}|", args), _ATOM
            case "sqrt" if args[0].op == "dot" and args[0].args[0] == args[0].args[1]:
                return self.template("‖{0}‖", args[0].args[:1]), _ATOM
            case "sqrt" if n.root:
                return n.root(self.inside(args[0], _SUM)), _POWER
            case "sqrt":
                return n.mark("√") + self.inside(args[0], _ATOM), _POWER
        return self.template(x.op + ("({0}, {1})" if len(args) == 2 else "({0})"), args), _ATOM


def _reads_as_form(x: Term, y: Term) -> bool:
    """Whether x·y is better written as in aᵀWb: a plain vector against a matrix times a vector."""
    plain = x.op != "softmax" and not (x.op == "*" and x.args[0].shape)
    return plain and y.op == "*" and bool(y.args[0].shape)


def is_chain(conjunction: Term) -> bool:
    """Whether it is written as in ℓ ≤ t < h."""
    first, second = conjunction.args[:1], conjunction.args[1:]
    ordered = len(second) == 1 and all(x.op in ("<", "≤") for x in conjunction.args)
    return ordered and first[0].args[1] == second[0].args[0]


def pieces(x: Term, notation: Notation) -> list[str]:
    """x in this notation, cut where a line may break."""
    return _Layout(notation).pieces(x)[0]


def text(x: Term) -> str:
    return "".join(pieces(x, TEXT))


@cache
def outline(template: str) -> str:
    """How a name or a template is printed, with a dot for each argument."""
    return _Layout(TEXT).template(re.sub(r"\{\d\}", "·", template))
