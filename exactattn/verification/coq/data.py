"""A certificate's numbers as Coq terms, of the types in Certified/Data.v. Nothing but numbers is printed."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import groupby

from exactattn.checker.certificates import Query
from exactattn.checker.models import Head, Input, Model, Product, Rows, Token, transpose
from exactattn.numbers.scalars import scientific

_DECIMAL_BITS = 72  # Coq reads a longer integer much faster in hexadecimal
_DIGIT_BITS = 60  # as in `long`, of Certified/Data.v
_SHOWN_DIGITS = 12


def integer(n: int) -> str:
    return str(n) if n.bit_length() <= _DECIMAL_BITS else hex(n)


def fraction(x: Fraction) -> str:
    """In lowest terms, so that equal numbers are the same term."""
    if x.denominator == 1 and x.numerator.bit_length() <= _DECIMAL_BITS:
        return f"({x.numerator})" if x < 0 else str(x.numerator)
    return f"({integer(x.numerator)} # {integer(x.denominator)})"


def _long(n: int) -> str:
    places = range((n.bit_length() - 1) // _DIGIT_BITS * _DIGIT_BITS, -1, -_DIGIT_BITS)
    digits = listed(hex(abs(n) >> place & (1 << _DIGIT_BITS) - 1) for place in places)
    return f"{'- ' * (n < 0)}long {digits}%uint63"


def _end(x: Fraction) -> str:
    """Of an answer. These hold nearly all the digits of a file."""
    if max(x.numerator.bit_length(), x.denominator.bit_length()) <= _DECIMAL_BITS:
        return fraction(x)
    return f"({_long(x.numerator)} # Z.to_pos ({_long(x.denominator)}))"


def listed(items: Iterable[str], separator: str = " ") -> str:
    return "[" + f";{separator}".join(items) + "]"


def indices(numbers: Iterable[int]) -> str:
    return listed(map(str, numbers)) + "%nat"


def vector(entries: Iterable[Fraction]) -> str:
    return listed(map(fraction, entries))


def rows(matrix: Rows, indent: int) -> str:
    return listed(map(vector, matrix), "\n" + " " * (indent + 1))


def token(x: Token, dim: int) -> str:
    return vector(x.get(k, Fraction(0)) for k in range(dim))


def tokens(X: Input, dim: int) -> str:
    runs = [(token(x, dim), len(list(copies))) for x, copies in groupby(X)]
    if len(runs) == len(X):
        return listed(x for x, _ in runs)
    return "(" + " ++ ".join(f"[{x}]" if count == 1 else f"repeat {x} {count}" for x, count in runs) + ")"


def matrix(product: Product) -> str:
    if len(product) == 1:
        return f"Dense\n       {rows(product[0], 7)}"
    return f"Factored\n       {rows(transpose(product[0]), 7)}\n       {rows(product[1], 7)}"


def _head(head: Head) -> str:
    return (
        f"{{| data_W := {matrix(head.W)};\n     data_u := {vector(head.u)};\n"
        f"     data_v := {matrix(head.v)};\n     data_scale := {fraction(head.scale)} |}}"
    )


def model(data: Model) -> str:
    heads = ";\n  ".join(map(_head, data.heads))
    return f"{{| data_heads := [\n  {heads}];\n  data_c := {vector(data.c)} |}}"


def truth(is_true: bool) -> str:
    return "true" if is_true else "false"


def column(items: Iterable[str]) -> str:
    return "[\n  " + ";\n  ".join(items) + "]"


def answer(query: Query, dim: int) -> str:
    low, high = query.answer
    about = f"{scientific((low + high) / 2, _SHOWN_DIGITS)} +- {scientific((high - low) / 2, up=True)}"
    return f"answer {tokens(query.input, dim)}\n    (* {about} *) {_end(low)} {_end(high)}"


def answers(transcript: Iterable[Query], dim: int) -> str:
    return column(answer(query, dim) for query in transcript)
