"""A user's own function as a source of answers."""

import importlib
import importlib.util
import inspect
import numbers
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from flint import fmpq, fmpz

from exactattn import limits
from exactattn.errors import InputError, Overflow, TargetFailure, counted, quote
from exactattn.keywords import keyword
from exactattn.numbers.balls import Ball
from exactattn.numbers.floating import Format
from exactattn.numbers.matrices import Floats
from exactattn.numbers.scalars import power_of_two, scientific, to_fraction
from exactattn.numbers.tokens import Query
from exactattn.oracle.sources import ExactSource, FloatSource

Function = Callable[..., Any]
_GUARD_BITS = 32  # forgives a function that reads `bits` as relative precision
_MPMATH_LOCK = threading.RLock()  # users' functions set mpmath's global precision, so they take turns


@dataclass
class Outputs:
    """Which of a function's outputs are wanted: the `chosen` one, or all, whose number must not change."""

    chosen: int | None
    scalar: bool  # without a choice, there must be just one
    count: int | None = None
    every_token: bool = False  # from a function that returns every token, all of them in a row, not the last

    def pick(self, count: int) -> slice:
        """Raises ValueError, saying what was expected."""
        if self.chosen is not None:
            if self.chosen >= count:
                raise ValueError(f"{counted(count, 'output')}, too few for {keyword('output', self.chosen)}")
            return slice(self.chosen, self.chosen + 1)
        if not count or (self.scalar and count > 1):
            raise ValueError(
                f"not one number for each input; choose among several outputs with {keyword('output')}, or "
                f"`recover` a whole layer from float32 or float64 with {keyword('heads')}"
            )
        self.count = self.count or count
        if count != self.count:
            raise ValueError(f"{counted(count, 'output')}, after {self.count} before")
        return slice(None)


def import_function(name: str) -> Function:
    """The callable named `file.py:function` or `module:function`. Importing runs the user's code."""
    where, _, attribute = name.rpartition(":")
    is_file = where.endswith(".py")
    if is_file and not os.path.isfile(where):
        raise InputError(f"{where}: no such file; check the path")
    folder = os.path.dirname(os.path.abspath(where)) if is_file else os.getcwd()
    if folder not in sys.path:  # the code may import its neighbours, now or when it is called
        sys.path.append(folder)
    try:
        if spec := importlib.util.spec_from_file_location("_exactattn_target", where) if is_file else None:
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            assert spec.loader is not None
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(where)
    except (Exception, SystemExit) as error:
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            place = f"{os.path.basename(error.filename)}, line {error.lineno}"
            raise InputError(f"{place}: {error.msg}; mend that first") from error
        raise InputError(f"{where}: importing it raised {quote(error, 200)}; mend that first") from error
    function = getattr(module, attribute, None)
    if not callable(function):
        raise InputError(f"{where}: has no function {quote(attribute)}; name one that it defines")
    return function  # type: ignore[no-any-return]


ROW_NUMBERS = "list of row numbers"  # what a function over a vocabulary takes


def _fault(function: Function, X: Any, problem: str, kind: type[InputError] = InputError) -> InputError:
    def row_text(row: Any) -> str:
        if getattr(function, "takes", None) == ROW_NUMBERS:
            return str(int(row[0]))
        entries = [(i, scientific(x, 6)) for i, x in enumerate(row) if x]
        if len(row) <= 8:
            return f"[{', '.join(dict(entries).get(i, '0') for i in range(len(row)))}]"
        return "{" + ", ".join([f"{i}: {x}" for i, x in entries[:4]] + ["…"] * (len(entries) > 4)) + "}"

    rows = ", ".join([row_text(row) for row in X[:3]] + ["…"] * (len(X) > 3))
    name = getattr(function, "__name__", type(function).__name__)
    return kind(f"{name} {problem}\nThe query was X = [{rows}]")


def _described(function: Function, shape: tuple[int, ...], format: Format) -> str:
    """What the function was called with."""
    takes = getattr(function, "takes", f"NumPy array of {format.dtype}")
    if takes == ROW_NUMBERS:
        shape = shape[:-1]
    return f"a {'×'.join(map(str, shape))}{'-entry' * (len(shape) == 1)} {takes}"


def _kind_of(error: BaseException) -> type[InputError]:
    return Overflow if isinstance(error, ArithmeticError | RuntimeWarning) else TargetFailure


def _exact_answer(value: Any, bits: int) -> fmpq:
    """The value to within 2^-bits. Raises ValueError unless it is an exact finite number of a sane size."""
    if hasattr(value, "_mpf_") and not isinstance(value, numbers.Rational):
        negative, mantissa, exponent, size = map(int, value._mpf_)
        if (mantissa or not exponent) and exponent + size <= limits.BITS:  # not infinite, NaN or absurd
            if exponent < -bits:
                mantissa, exponent = mantissa >> min(-bits - exponent, size), -bits
            return (-mantissa if negative else mantissa) * power_of_two(exponent)
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < limits.DIGITS:
        value = Fraction(value)
    if isinstance(value, numbers.Rational | fmpq | fmpz) and not isinstance(value, bool):
        whole = (int(value.numerator) << bits) // int(value.denominator)
        if whole.bit_length() < bits + limits.BITS:
            return fmpq(whole, 1 << bits)
    mend = (
        f"; for floats use {keyword('answers', 'float64')}" if isinstance(value, float | np.floating) else ""
    )
    raise ValueError(f"not a finite int, Fraction or mpf{mend}")


def exact_source(function: Function, dim: int, outputs: Outputs) -> ExactSource:
    """Over f(X, bits), which returns an int, a Fraction or an mpf within 2^-bits of the true value."""
    zero = Fraction(0)

    def rows_of(query: Query) -> list[list[Fraction]]:
        X = [[zero] * dim for _ in query]
        for row, x in zip(X, query, strict=True):
            for index, entry in x.items():
                row[index] = to_fraction(entry)
        return X

    def enclose(query: Query, bits: int) -> list[Ball]:
        with _MPMATH_LOCK:
            before = mpmath.mp.prec
            try:
                value = function(rows_of(query), bits + _GUARD_BITS)
            except (Exception, SystemExit) as error:
                call = f"with {keyword('answers', 'exact')} it is called as f(X, bits)"
                problem = f"raised {quote(error, 200)}; {call}"
                raise _fault(function, rows_of(query), problem, _kind_of(error)) from error
            finally:
                if mpmath.mp.prec != before:
                    mpmath.mp.prec = before
        listed = list(value) if isinstance(value, list | tuple | np.ndarray | mpmath.matrix) else [value]
        try:
            return [
                Ball(_exact_answer(y, bits + _GUARD_BITS), power_of_two(-bits))
                for y in listed[outputs.pick(len(listed))]
            ]
        except ValueError as error:
            raise _fault(function, rows_of(query), f"returned {quote(value)}, {error}") from None

    return ExactSource(enclose)


def _by_token(answers: Floats, count: int, length: int) -> Floats:
    """The answers to `count` inputs of that length, as count×1×m or count×length×m."""
    width = (answers.shape or (1,))[-1]
    if answers.size in (count, count * width):
        return answers.reshape(count, 1, -1)
    if answers.shape == (count, length, width) or (count == 1 and answers.shape == (length, width)):
        return answers.reshape(count, length, width)
    raise ValueError("not one number, one vector, or one vector a token, for each input")


def _float_answers(value: Any, X: Floats, outputs: Outputs, labels: bool) -> Floats:
    """A row of numbers for each of B×N×d queries. Raises ValueError, saying what was expected."""
    if hasattr(value, "detach"):
        value = value.detach().cpu().double().numpy()
    if isinstance(value, tuple) and value and getattr(value[0], "ndim", 0) > 1:
        raise ValueError("several arrays; return the outputs alone")
    answers = np.asarray(value)
    if answers.dtype == object and all(isinstance(x, numbers.Real | Decimal) for x in answers.flat):
        answers = answers.astype(np.float64)
    if not (answers.dtype.kind in ("iufb" if labels else "iuf") or answers.dtype.name == "bfloat16"):
        mend = f"; for signs use {keyword('answers', 'labels')}" if answers.dtype == bool else ""
        raise ValueError(f"not a number{mend}")
    tokens = _by_token(answers, *X.shape[:2])
    wanted = tokens[:, 0 if outputs.every_token else -1 :, outputs.pick(tokens.shape[2])]
    return wanted.astype(np.float64).reshape(len(X), -1)


def _wants_more(function: Function) -> bool:
    """Whether the function cannot be called with one argument."""
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return True
    except ValueError:  # compiled code may have no signature
        pass
    return False


def float_source(
    function: Function, format: Format, *, batched: bool, labels: bool, outputs: Outputs, finite: bool = True
) -> FloatSource:
    """Over f(X), which takes an N×d array and returns a number, m outputs, or N×m at every token.

    If batched, both sides have a first axis B. NaN and infinity are errors if answers must be `finite`.
    A function that hands X on as something else names that in its attribute `takes`, for errors, and may
    name another type for X in `dtype_taken`.
    """

    def call(X: Floats) -> Floats:
        try:
            value = function((X if batched else X[0]).astype(getattr(function, "dtype_taken", format.dtype)))
        except (Exception, SystemExit) as error:
            given = _described(function, X.shape if batched else X.shape[1:], format)
            problem = f"raised {quote(error, 200)}; it is called as f(X) with {given}"
            mend = f" (for f(X, bits) use {keyword('answers', 'exact')})" if _wants_more(function) else ""
            raise _fault(function, X[0].tolist(), problem + mend, _kind_of(error)) from error
        try:
            answers = _float_answers(value, X, outputs, labels)
        except (ValueError, TypeError, OverflowError, IndexError, RuntimeError) as error:
            raise _fault(function, X[0].tolist(), f"returned {quote(value)}: {error}") from None
        sound = np.isin(answers, (-1, 0, 1)) if labels else np.isfinite(answers)
        if finite and not sound.all():
            bad, wanted = np.argwhere(~sound)[0], "±1 or a bool" if labels else "a finite number"
            mend = "" if labels else "; if exp overflows, subtract the largest score first"
            problem = f"returned {answers[*bad]}, not {wanted}{mend}"
            raise _fault(function, X[bad[0]].tolist(), problem, InputError if labels else Overflow)
        return np.where(answers > 0, 1.0, -1.0) if labels else answers

    return FloatSource(call, format, labels, batched)
