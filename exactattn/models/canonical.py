"""The canonical form: merge heads with equal scale·(W, u), drop those with v = 0, and sort."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add

import numpy as np
from flint import fmpq, fmpq_mat

from exactattn.errors import InputError
from exactattn.models.parameters import Head, Model
from exactattn.numbers.matrices import Matrix, exact, is_zero
from exactattn.numbers.scalars import to_fmpq


class Score:
    """The score function scale·(W, u) of a head, as something to compare and sort exactly.

    The first entries of W usually settle the order, so factored heads are seldom multiplied out.
    """

    def __init__(self, head: Head, sign: int = 1) -> None:
        self.head = head
        self.square = sign * to_fmpq(head.scale.signed_square)

    def _key(self, matrix: fmpq_mat) -> list[fmpq]:
        return [self.square * entry * abs(entry) for entry in matrix.entries()]

    @cached_property
    def _first_entries(self) -> list[fmpq]:
        return self._key(self.head.score.corner(1, 8).exact())

    def _first_difference(self, other: "Score") -> tuple[list[fmpq], list[fmpq]]:
        """The keys of the first rows of scale·W that differ, a few at a time so that memory stays small."""
        if self.square != other.square or not self.head.score.written_like(other.head.score):
            for start in range(0, self.head.dim, 64):
                A, B = (score.head.score.exact_rows(slice(start, start + 64)) for score in (self, other))
                if self.square == other.square and A == B:
                    continue
                mine, theirs = self._key(A), other._key(B)
                if mine != theirs:
                    return mine, theirs
        return [], []

    def order(self, other: "Score") -> int:
        """−1, 0 or 1: lexicographic in the entries of scale·W and then scale·u."""
        mine, theirs = self._first_entries, other._first_entries
        if mine == theirs:
            mine, theirs = self._first_difference(other)
        if mine == theirs:
            mine, theirs = self._key(exact(self.head.u)), other._key(exact(other.head.u))
        return (mine > theirs) - (mine < theirs)

    def __lt__(self, other: "Score") -> bool:
        return self.order(other) < 0


def group(scores: Sequence[Score]) -> list[list[int]]:
    """The indices of equal scores, group by group, in canonical order."""
    groups: list[list[int]] = []
    for index in sorted(range(len(scores)), key=scores.__getitem__):
        if groups and scores[groups[-1][0]].order(scores[index]) == 0:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def same_sum(left: Sequence[Matrix], right: Sequence[Matrix]) -> bool:
    """Whether two lists of matrices have exactly the same sum."""
    rest, terms = list(right), []
    for matrix in left:
        twin = next((other for other in rest if matrix.written_like(other)), None)
        if twin is None:
            terms.append((1, matrix))
        else:
            rest.remove(twin)
    terms += [(-1, matrix) for matrix in rest]
    if not terms:
        return True
    # One product with a vector refutes most claims before anything is multiplied out.
    probe = fmpq_mat([[index + 1] for index in range(terms[0][1].shape[1])])
    if not is_zero(reduce(add, (sign * matrix.times(probe) for sign, matrix in terms))):
        return False
    return is_zero(reduce(add, (sign * matrix.exact() for sign, matrix in terms)))


def normalised(head: Head) -> Head:
    """Fold the scale into W and u as far as it is rational, leaving 1 or the root of a square-free number."""
    square = head.scale.signed_square
    factor, radicand = fmpq(1 if square > 0 else -1, square.denominator), 1
    if (rational := head.scale.rational) is not None:
        factor = to_fmpq(rational)
    else:
        for prime, power in abs(to_fmpq(square).p * square.denominator).factor_smooth(20):
            factor *= prime ** (power // 2)
            radicand *= int(prime) ** (power % 2)
    W, u = head.score.exact() * factor, exact(head.u) * factor
    return Head(
        W, head.value.array(), u=u.entries(), scale=1 if is_zero(W) and is_zero(u) else f"sqrt({radicand})"
    )


def merged_heads(model: Model) -> dict[int, Head]:
    """The heads of the canonical form, in order and still factored, under the index of their first part."""
    heads = {}
    for members in group([Score(head) for head in model.heads]):
        head, values = model.heads[members[0]], [model.heads[index].value for index in members]
        if not same_sum(values, []):
            total = values[0] if len(values) == 1 else reduce(add, (value.exact() for value in values))
            heads[members[0]] = head.with_value(total)
    return heads


def canonical(model: Model) -> Model:
    """The canonical form. Two models are one function exactly when theirs agree.

    A constant function has no heads left, and is written with one whose W and v are zero.
    """
    if not isinstance(model, Model):
        raise InputError("only a sum of heads has a canonical form; give a Model, for instance from `load`")
    silent = Head(np.zeros((model.dim, model.dim)), np.zeros((model.dim, model.outputs)))
    return Model([normalised(head) for head in merged_heads(model).values()] or [silent], model.c)
