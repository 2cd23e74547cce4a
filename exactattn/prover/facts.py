"""Inequalities that z3 is told wherever their terms appear. Each is a theorem of proofs/coq/Theorems.v.

The triangle inequality needs no entry: z3 derives it from the first two.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations

from exactattn.prover.terms import Term, dot, exp


def _is_sigmoid(x: Term) -> bool:
    """By its definition, whatever it is called."""
    if x.op != "call" or len(x.args) != 1 or x.args[0].shape or x.args[0].sort == "statement":
        return False
    return bool(x.data.body == 1 / (1 + exp(-x.data.symbols[0])))


def inequalities(terms: Iterable[Term]) -> Iterator[Term]:
    """The instances at these terms."""
    seen = list(terms)
    vectors = [x.args[0] for x in seen if x.op == "dot" and x.args[0] == x.args[1]]
    for x in vectors:  # squares_are_not_negative
        yield dot(x, x) >= 0
    for x, y in combinations(vectors, 2):  # cauchy_schwarz
        if x.shape == y.shape:
            yield dot(x, y) ** 2 <= dot(x, x) * dot(y, y)
    for first, second in combinations(filter(_is_sigmoid, seen), 2):  # sigmoid_is_lipschitz
        yield 4 * abs(first - second) <= abs(first.args[0] - second.args[0])
