"""What must hold for a term to be defined.

A quotient needs a divisor that is not zero, a logarithm a positive number, a root one that is not negative,
and an inverse a determinant that is not zero. A call needs all its arguments, used or not, and its body.

Statements are read from left to right, and each part must be defined wherever the parts before it leave
the answer open. In "P and Q" and "P ⇒ Q", Q must be defined where P is true; in "P or Q", where P is false.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from exactattn.prover.terms import Term, det, ne, negation, unfolded


@dataclass(frozen=True)
class Condition:
    """`needs` must hold wherever all of `where` does."""

    where: tuple[Term, ...]
    needs: Term


_NEEDS: dict[str, Callable[[Term], Term]] = {
    "/": lambda divisor: ne(divisor, 0),
    "log": lambda x: x > 0,
    "sqrt": lambda x: x >= 0,
    "inverse": lambda matrix: ne(det(matrix), 0),
}


def side_conditions(*terms: Term, given: Sequence[Term] = ()) -> list[Condition]:
    """The conditions of each hypothesis where those before it hold, then of the terms where all of them do.

    The terms within a condition are defined if the conditions before it hold.
    """
    visited: dict[Term, list[tuple[Term, ...]]] = {}

    def conditions(x: Term, where: tuple[Term, ...]) -> Iterator[Condition]:
        if any(where[: len(wider)] == wider for wider in visited.setdefault(x, [])):
            return
        visited[x].append(where)
        reached = where
        for arg in x.args:
            yield from conditions(arg, reached)
            if x.op in ("and", "⇒", "or"):
                reached = (*reached, negation(arg) if x.op == "or" else arg)
        if x.op == "call":
            yield from conditions(unfolded(x), where)
        elif x.op in _NEEDS:
            yield Condition(where, _NEEDS[x.op](x.args[-1]))

    places = [(x, tuple(given[:k])) for k, x in enumerate(given)] + [(x, tuple(given)) for x in terms]
    return list(dict.fromkeys(condition for place in places for condition in conditions(*place)))
