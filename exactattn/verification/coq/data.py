"""A certificate's numbers as Coq terms, of the types in Certified/Data.v. Nothing but numbers is printed."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from math import ceil, lcm, log10

from exactattn.checker.certificates import Query
from exactattn.checker.models import Head, Input, Model, Product, Rows, Token, transpose
from exactattn.numbers.scalars import scientific

_DECIMAL_BITS = 72  # Coq reads a longer integer much faster in hexadecimal
_DIGIT_BITS = 60  # as in `long`, of Certified/Data.v
_SHOWN_DIGITS = 12
_SPARSE = 3  # a token is written by its entries that are not 0, if under a third are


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


def _quick(x: Fraction) -> str:
    """For answers and tokens, which hold nearly all the digits of a file."""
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
    if _SPARSE * len(x) < dim:
        return f"(sparse {dim} {listed(f'({k}%nat, {_quick(entry)})' for k, entry in x.items())})"
    return listed(_quick(x.get(k, Fraction(0))) for k in range(dim))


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


def _about(query: Query) -> str:
    low, high = query.answer
    return f"(* {scientific((low + high) / 2, _SHOWN_DIGITS)} +- {scientific((high - low) / 2, up=True)} *)"


def answer(query: Query, dim: int) -> str:
    return f"answer {tokens(query.input, dim)}\n    {_about(query)} {' '.join(map(_quick, query.answer))}"


def _places(query: Query) -> int | None:
    """Of an answer that is a long decimal. They are rounded up, so that many answers share them."""
    bottom = lcm(*(end.denominator for end in query.answer))
    places = ceil((log10(bottom) + 8) / 8) * 8
    return places if bottom.bit_length() > _DECIMAL_BITS and not 10**places % bottom else None


def answers(transcript: Sequence[Query], dim: int) -> str:
    def written(query: Query, places: int | None) -> str:
        if places is None:
            return answer(query, dim)
        low, high = (int(end * 10**places) for end in query.answer)
        ends = f"({_long(low)}) ({_long(high - low)}) ten_to_{places}"
        return f"answer_from {tokens(query.input, dim)}\n    {_about(query)} {ends}"

    each = [*map(_places, transcript)]
    powers = (f"\n  let ten_to_{n} := Z.to_pos (10 ^ {n}) in" for n in sorted(set(filter(None, each))))
    return "".join(powers) + " " * any(each) + column(map(written, transcript, each))
