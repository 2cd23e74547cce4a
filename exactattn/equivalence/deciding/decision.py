"""Whether two models are one function, and if not, the shortest input length that tells them apart."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from exactattn.equivalence.deciding.invariants import Layer, norm_setting, same_scores, same_values
from exactattn.models import AnyModel, Head, Model, Transformer
from exactattn.models.canonical import same_sum
from exactattn.models.kinks import reduced
from exactattn.models.score import group

Kinks = set[tuple[int, tuple[fmpq, ...]]]


@dataclass(frozen=True)
class Match:
    """The heads of each side that have one and the same score function."""

    left: tuple[int, ...]
    right: tuple[int, ...]
    balanced: bool  # their v add up to the same


@dataclass(frozen=True)
class Decision:
    """Plain models are equal or have a `length`. Others that are not proved equal may still be so."""

    equal: bool
    length: int | None  # the shortest that tells the models apart, if one is proved to
    matches: tuple[Match, ...]


def masks_clash(left: AnyModel, right: AnyModel) -> bool:
    """A model that states no mask is read at its last token, where it is both causal and bidirectional."""
    kinds = {left.formula.mask, right.formula.mask}
    return len(kinds) == 2 and (None not in kinds or "cross" in kinds)


def plain_pair(left: AnyModel, right: AnyModel) -> bool:
    """Whether the theory of plain heads, in which three tokens decide, covers the comparison."""
    return not (left.formula.features or right.formula.features or masks_clash(left, right))


def split(model: AnyModel) -> tuple[Model, Kinks]:
    """The part that is a sum of heads, and the terms ±|B·z| of a Transformer's reduced form."""
    if not isinstance(model, Transformer):
        return model, set()
    v, signs, B = reduced(model)
    return Model([model.attention.with_value(v / 2)]), set(zip(signs, map(tuple, B), strict=True))


def _agree_at_length_two(left: list[Head], right: list[Head]) -> bool:
    """σ(−t) = 1 − σ(t), so two tokens see only v(W) − v(−W), besides Σv."""
    signed = [
        (head, side, sign) for side, heads in ((1, left), (-1, right)) for head in heads for sign in (1, -1)
    ]
    for members in group([head.score if sign > 0 else -head.score for head, _, sign in signed]):
        terms = [(signed[index][0].value, signed[index][1] * signed[index][2]) for index in members]
        if not same_sum([v for v, sign in terms if sign > 0], [v for v, sign in terms if sign < 0]):
            return False
    return True


def _in_order(matches: Iterable[Match]) -> tuple[Match, ...]:
    return tuple(sorted(matches, key=lambda match: (not match.left, match.left, match.right)))


def _by_invariants(left: AnyModel, right: AnyModel) -> Decision:
    """Equal invariants prove equality. Unequal ones prove nothing, so no length is claimed."""
    if not (isinstance(left, Model) and isinstance(right, Model)) or masks_clash(left, right):
        return Decision(False, None, ())
    if norm_setting(left) != norm_setting(right):
        return Decision(False, None, ())
    mask = left.formula.mask if left.formula.mask == right.formula.mask else None
    A, B = Layer(left, mask), Layer(right, mask)
    matches = [Match(mine, theirs, same_values(A, mine, B, theirs)) for mine, theirs in same_scores(A, B)]
    equal = all(match.balanced for match in matches) and A.constant() == B.constant()
    return Decision(equal, None, _in_order(matches))


def decide(left: AnyModel, right: AnyModel) -> Decision:
    """For two models of one width and one number of outputs."""
    if not plain_pair(left, right):
        return _by_invariants(left, right)
    (A, A_kinks), (B, B_kinks) = split(left), split(right)
    heads, count, matches = A.heads + B.heads, len(A.heads), []
    for members in group([head.score for head in heads]):
        mine, theirs = [i for i in members if i < count], [i - count for i in members if i >= count]
        balanced = same_sum([A.heads[i].value for i in mine], [B.heads[i].value for i in theirs])
        matches.append(Match(tuple(mine), tuple(theirs), balanced))
    A_rest = [A.heads[i] for match in matches if not match.balanced for i in match.left]
    B_rest = [B.heads[i] for match in matches if not match.balanced for i in match.right]
    length: int | None
    if (
        not np.array_equal(A.c, B.c)
        or A_kinks != B_kinks
        or not same_sum([h.value for h in A_rest], [h.value for h in B_rest])
    ):
        length = 1
    elif A_kinks:  # one network, and not a linear one: it shows any change in the mean of two tokens
        length = None if len(matches) == 1 else 2
    elif not A_rest and not B_rest:
        length = None
    else:
        length = 3 if _agree_at_length_two(A_rest, B_rest) else 2
    return Decision(length is None, length, _in_order(matches))


def same_function(left: AnyModel, right: AnyModel) -> bool:
    return (left.dim, left.outputs) == (right.dim, right.outputs) and decide(left, right).equal
