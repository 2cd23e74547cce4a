"""The rules that give a term its sort and shape, and refuse a term that has none.

A size is a whole number or a letter. A letter stands for every size from 1 up, so it matches only itself,
and a 1×1 matrix is not a number.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, Protocol

Shape = tuple[str | int, ...]  # () or (rows, columns)
# A `display` term, such as a rounded decimal, can be printed, and can be no part of a claim.
Sort = Literal["real", "integer", "statement", "display"]

_CONNECTIVES = ("and", "or", "not", "⇒", "⇔")
_COMPARISONS = ("≠", "<", "≤", ">", "≥")
_OF_NUMBERS = ("power", "exp", "log", "sqrt", "cos", "sin", "sign", "max", "min", *_COMPARISONS)
_KEEP_WHOLE = ("+", "-", "*", "neg", "abs", "power", "max", "min")
_VOWEL_SOUNDS = (*"aefhilmnorsx", "8", "11", "18")
_ARITY = (
    dict.fromkeys(["number", "decimal", "symbol", "integer"], 0)
    | dict.fromkeys(["not", "neg", "abs", "power", "exp", "log", "sqrt", "cos", "sin", "sign"], 1)
    | dict.fromkeys(["transpose", "inverse", "det", "softmax"], 1)
    | dict.fromkeys(["+", "-", "*", "/", "dot", "max", "min", "⇒", "⇔", "=", ":=", "≈", *_COMPARISONS], 2)
)


class Typed(Protocol):
    @property
    def sort(self) -> Sort: ...

    @property
    def shape(self) -> Shape: ...


def is_numeric(x: Typed) -> bool:
    """Whether it is a number, a vector or a matrix."""
    return x.sort in ("real", "integer")


def fits(x: Typed, symbol: Typed) -> bool:
    """Whether x can stand in the symbol's place."""
    return x.shape == symbol.shape and x.sort in ("integer", symbol.sort)


def described(x: Typed) -> str:
    if x.sort in ("statement", "display"):
        return "a statement" if x.sort == "statement" else "a term that is only for display"
    if x.shape:
        article = "an" if str(x.shape[0]).lower() in _VOWEL_SOUNDS else "a"
        return f"{article} {x.shape[0]}×{x.shape[1]} matrix"
    return "a whole number" if x.sort == "integer" else "a real number"


def mend_for(misfits: Sequence[Typed]) -> str:
    """The end of a message, for the commonest misfit: a.T * W * b is a 1×1 matrix."""
    return "; for a number write a.T @ W @ b, with @" if any(x.shape == (1, 1) for x in misfits) else ""


def _is_count(n: Any) -> bool:
    return type(n) is int and n >= 1


def _is_shape(shape: Shape) -> bool:
    sizes = all(_is_count(n) or (isinstance(n, str) and n.isidentifier()) for n in shape)
    return sizes and len(shape) in (0, 2)


def _require(holds: bool, op: str, needs: str, args: Sequence[Typed]) -> None:
    if not holds:
        found = " and ".join(map(described, args)) or "nothing"
        raise TypeError(f"{op} needs {needs}, not {found}{mend_for(args)}")


def _leaf(op: str, shape: Shape, data: Any) -> tuple[Sort, Shape]:
    if op == "number":
        if type(data) not in (int, Fraction):
            raise TypeError("a number holds an int or a Fraction; make it with `term`")
        return "integer" if data.denominator == 1 else "real", ()
    if not isinstance(data, str) or not data:
        raise TypeError(f"a term of the kind {op} needs text to be written with")
    if op == "symbol":
        return "real", shape
    return "integer" if op == "integer" else "display", ()


def _matrix(entries: Sequence[Typed], shape: Shape) -> tuple[Sort, Shape]:
    if not shape or not all(map(_is_count, shape)) or len(entries) != int(shape[0]) * int(shape[1]):
        raise TypeError("a written matrix needs one entry for each of its rows and columns")
    for entry in entries:
        _require(not entry.shape and entry.sort != "statement", "a matrix", "numbers for entries", [entry])
    return "real" if all(map(is_numeric, entries)) else "display", shape


def _result_shape(op: str, args: Sequence[Typed]) -> Shape:
    """For an operation on numbers, vectors or matrices."""
    first, last = args[0].shape, args[-1].shape
    if op in _OF_NUMBERS:
        _require(not first and not last, op, "numbers", args)
    elif op in ("+", "-", "="):
        _require(first == last, op, "two sides of one shape (a zero matrix is written 0 * A)", args)
    elif op == "*" and first and last:
        if first == last and first[0] != first[1] == 1:
            raise TypeError("* does not multiply two vectors; for their dot product write dot(x, y)")
        _require(first[1] == last[0], op, "as many columns on the left as rows on the right", args)
        return first[0], last[1]
    elif op == "/":
        _require(not last, op, "a number to divide by", args[1:])
    elif op == "dot":
        _require(first == last and first[1:] == (1,), "a dot product", "two vectors of one size", args)
    elif op in ("inverse", "det"):
        _require(bool(first) and first[0] == first[1], op, "a square matrix", args)
    elif op == "softmax":
        _require(1 in first, op, "a vector", args)
    elif op == "transpose":
        _require(bool(first), op, "a vector or a matrix", args)
        return first[::-1]
    return () if op in ("=", "dot", "det") else first or last


def kind_of(op: str, args: Sequence[Typed], shape: Shape, data: Any) -> tuple[Sort, Shape]:
    """The sort and shape of any term but a call. Only symbols and written matrices choose their shape."""
    if not _is_shape(shape):
        raise TypeError(f"{shape} is no shape; give rows and columns, each a letter or a number from 1 up")
    if op not in (*_ARITY, "and", "or", "matrix"):
        raise TypeError(f"there is no operation {op!r}")
    if op in _ARITY and len(args) != _ARITY[op]:
        raise TypeError(f"{op} takes {_ARITY[op]} arguments")
    if _ARITY.get(op) == 0:
        return _leaf(op, shape, data)
    if op == "power" and not _is_count(data):
        raise TypeError("only a number has powers, and only positive whole ones")
    if op != "power" and data is not None:
        raise TypeError(f"{op} holds nothing but its arguments")
    if op == "matrix":
        return _matrix(args, shape)
    if op in (":=", "≈"):
        return "display", ()
    if op in _CONNECTIVES:
        _require(bool(args) and all(x.sort == "statement" for x in args), op, "statements", args)
        return "statement", ()
    _require(all(map(is_numeric, args)), op, "numbers, vectors or matrices", args)
    result = _result_shape(op, args)
    if op == "=" or op in _COMPARISONS:
        return "statement", result
    whole = op in _KEEP_WHOLE and all(x.sort == "integer" for x in args)
    return "integer" if whole else "real", result
