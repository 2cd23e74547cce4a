"""What a formula means at numbers, worked out with mpmath and nothing from exactattn.

A formula is a symbol's name, an int, or a tuple of an operation and its arguments.
"""

import operator

import mpmath

mp = mpmath.mp.clone()
mp.dps = 120
ROUNDING = mp.mpf(10) ** -80  # anything smaller is a zero that was rounded
LARGEST_EXPONENT = 20  # keeps true values far from ROUNDING


class Undefined(Exception):
    pass


class OutOfRange(Exception):
    pass


def _where(condition, compute):
    def partial(*args):
        if not condition(args[-1]):
            raise Undefined
        return compute(*args)

    return partial


def _snapped(x):
    if isinstance(x, mp.matrix):
        return x.apply(_snapped)
    return mp.zero if abs(x) < ROUNDING else x


def _exp(x):
    if abs(x) > LARGEST_EXPONENT:
        raise OutOfRange
    return mp.exp(x)


def _det(m):
    if m.rows == 1:
        return m[0, 0]
    rest = range(1, m.rows)
    minors = (mp.matrix([[m[i, j] for j in range(m.cols) if j != k] for i in rest]) for k in range(m.cols))
    return _snapped(sum((-1) ** k * m[0, k] * _det(minor) for k, minor in enumerate(minors)))


def _equal(x, y):
    difference = _snapped(x - y)
    return not any(difference) if isinstance(difference, mp.matrix) else difference == 0


_VALUES = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _where(lambda y: y != 0, operator.truediv),
    "neg": operator.neg,
    "abs": lambda x: x.apply(abs) if isinstance(x, mp.matrix) else abs(x),
    "square": lambda x: x * x,
    "exp": _exp,
    "log": _where(lambda x: x > 0, mp.log),
    "sqrt": _where(lambda x: x >= 0, mp.sqrt),
    "cos": mp.cos,
    "sin": mp.sin,
    "sign": mp.sign,
    "max": max,
    "min": min,
    "T": lambda m: m.T,
    "inverse": _where(lambda m: _det(m) != 0, mp.inverse),
    "det": _det,
    "dot": lambda u, v: (u.T * v)[0, 0],
    "softmax": lambda u: u.apply(_exp) / sum(u.apply(_exp)),
    "first": lambda x, _: x,
    "reciprocal": _where(lambda x: x != 0, lambda x: 1 / x),
    "rows": lambda p, q, r, s: mp.matrix([[p, q], [r, s]]),
}
_TRUTHS = {
    "=": _equal,
    "≠": lambda x, y: not _equal(x, y),
    "<": lambda x, y: _snapped(x - y) < 0,
    "≤": lambda x, y: _snapped(x - y) <= 0,
    "not": operator.not_,
    "iff": operator.eq,
}


def meaning(formula, numbers):
    if not isinstance(formula, tuple):
        return numbers[formula] if isinstance(formula, str) else mp.mpf(formula)
    op, *args = formula
    if op in ("and", "or", "implies"):
        left = meaning(args[0], numbers)
        settled = left if op == "or" else not left
        return op != "and" if settled else meaning(args[1], numbers)
    values = [meaning(arg, numbers) for arg in args]
    return _TRUTHS[op](*values) if op in _TRUTHS else _snapped(_VALUES[op](*values))
