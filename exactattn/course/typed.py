"""An answer that is given as text, in Python's notation. It is parsed, and never run."""

import ast
import operator
import shlex
from collections.abc import Callable, Mapping

from exactattn.errors import InputError, quote
from exactattn.prover import terms
from exactattn.prover.terms import Function, Term, term

NOTATION = "as in Python: x.T @ M @ y for xᵀMy, dot(x, y) for x·y, 2 * t for 2t, and t**2"
_LONGEST = 1_000  # characters, which also bounds the depth of the tree
_HIGHEST_POWER = 64
_NAMES = ("exp", "log", "sqrt", "cos", "sin", "sign", "maximum", "minimum", "det", "inverse", "dot", "norm")
_FUNCTIONS: dict[str, Callable[..., Term]] = {"abs": abs} | {name: getattr(terms, name) for name in _NAMES}

Names = Mapping[str, Term | Function]


def proving_command(address: str, number: int) -> str:
    """For the exercise of a lesson with this number. The answer is to follow it."""
    return f"exactattn prove {shlex.quote(address)} --exercise {number} --answer"


def _product(x: Term, y: Term) -> Term:
    """The shapes say which product is meant, so * and @ are alike."""
    return x @ y if x.shape and y.shape else x * y


_OPERATORS: dict[type[ast.operator], Callable[[Term, Term], Term]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _product,
    ast.MatMult: _product,
    ast.Div: operator.truediv,
}


def _power(base: Term, exponent: ast.expr) -> Term:
    match exponent:
        case ast.Constant(int(n)) if 1 <= n <= _HIGHEST_POWER:
            return base**n
        case ast.UnaryOp(ast.USub(), ast.Constant(1)) if base.shape:
            return terms.inverse(base)
        case ast.UnaryOp(ast.USub(), ast.Constant(int()) as size):
            return 1 / _power(base, size)
    raise TypeError(f"a power must be a whole number, not 0, of size up to {_HIGHEST_POWER}")


def _read(node: ast.expr, source: str, names: Names) -> Term:
    def read(inner: ast.expr) -> Term:
        return _read(inner, source, names)

    match node:
        case ast.Constant(int() | float()):
            return term(ast.get_source_segment(source, node))  # by its digits, which Python would round
        case ast.Name(name) if isinstance(meaning := names.get(name), Term):
            return meaning
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, inner):
            return -read(inner) if isinstance(sign, ast.USub) else read(inner)
        case ast.Attribute(inner, "T"):
            return x.T if (x := read(inner)).shape else x
        case ast.BinOp(left, ast.Pow(), right):
            return _power(read(left), right)
        case ast.BinOp(_, ast.BitXor(), _):
            raise TypeError("write a power as x**2, and a transpose as x.T")
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](read(left), read(right))
        case ast.Call(ast.Name(name), args, []) if (
            function := {**_FUNCTIONS, **names}.get(name)
        ) is not None:
            return function(*map(read, args))
    offered = f"{', '.join(names)} and numbers" if names else "numbers alone"
    part = quote(ast.get_source_segment(source, node))
    raise TypeError(f"{part} means nothing here; write it with {offered}, {NOTATION}")


def read_formula(text: str, names: Names) -> Term:
    """Raises InputError, which names the fault."""
    source = text.strip().replace("−", "-")
    if len(source) > _LONGEST:
        raise InputError(f"the answer is over {_LONGEST:,} characters long; simplify it")
    try:
        return _read(ast.parse(source, mode="eval").body, source, names)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{quote(text)} is not a formula; write it {NOTATION}") from None
    except TypeError as error:
        raise InputError(f"in the answer, {error}") from None
