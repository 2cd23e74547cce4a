"""Two models agree on all inputs up to a length. The proof is under "Agreement" in docs/certificates.md.

Every sum here is of the left model's terms less the right one's, and must come to zero.
"""

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

from ..claims import Agreement
from ..failures.pairs import AgreementNotShown, ConstantsDiffer, Discrepancy, UnitsDiffer, ValuesDiffer
from ..models import Head, Model
from ..work import Work
from .arithmetic import ONE, dot
from .assumptions import require_same_sizes
from .heads import ValueSum, first_remainder, score_key
from .matrices import fingerprint
from .units import absolute_values, leading

Sides = tuple[tuple[Fraction, Model], ...]  # each model, with the sign of its terms
Group = tuple[Head, ValueSum]  # one of some heads whose scores are written alike, and the sum of their v


def check_agreement(left: Model, right: Model, length: int | None, work: Work) -> Agreement:
    """`length` is None for inputs of every length."""
    require_same_sizes(left, right)
    sides = ((ONE, left), (-ONE, right))
    discrepancy: Discrepancy | None = (
        _compare_constants(left, right)
        or _compare_units(sides, length, work)
        or _compare_heads(sides, length, work)
    )
    if discrepancy is not None:
        raise AgreementNotShown(length, discrepancy)
    return Agreement(left, right, length)


def _compare_constants(left: Model, right: Model) -> ConstantsDiffer | None:
    """Step 1: c must be equal."""
    for output, (c_left, c_right) in enumerate(zip(left.c, right.c, strict=True)):
        if c_left != c_right:
            return ConstantsDiffer(output, c_left, c_right)
    return None


def _compare_units(sides: Sides, length: int | None, work: Work) -> UnitsDiffer | None:
    """Step 2: ReLU(t) = (t + |t|)/2, and the terms |n·z| must cancel for each n and each key."""
    weights: dict[str, dict[str, list[tuple[Fraction, Fraction]]]] = {}  # by key, then by n
    for sign, model in sides:
        terms = absolute_values(model, work)
        if not terms:
            continue
        # On one token, z is that token whatever the scores are.
        key = () if length == 1 else score_key(model.heads[0], work)
        by_direction = weights.setdefault(fingerprint((key,)), defaultdict(list))
        for n, weight in terms:
            by_direction[fingerprint((n,))].append((sign, weight))
    for by_direction in weights.values():
        if any(dot(signed_weights, work) for signed_weights in by_direction.values()):
            return UnitsDiffer()
    return None


def _linear_heads(model: Model) -> tuple[Head, ...]:
    """The heads that step 2 leaves. Of a Transformer, that is one head with v = Aw/2."""
    if model.w is None:
        return model.heads
    [head] = model.heads
    [columns] = head.v
    half_w = tuple(w_k / 2 for w_k in model.w)
    return (replace(head, v=((half_w,), columns)),)


def _compare_heads(sides: Sides, length: int | None, work: Work) -> ValuesDiffer | None:
    groups = _group_as_written(sides)

    # Step 3: one token gets all the attention, so Σₖ D(k) = 0.
    every_term = [term for _, terms in groups for term in terms]
    if remainder := first_remainder(every_term, work):
        return ValuesDiffer(True, *remainder)
    if length == 1:
        return None

    # Step 4: D(k) = D(−k) up to length 2, and D(k) = 0 beyond.
    for terms in _sums_by_key(groups, length, work):
        if remainder := first_remainder(terms, work):
            return ValuesDiffer(False, *remainder)
    return None


def _group_as_written(sides: Sides) -> list[Group]:
    """Heads whose scores are written alike share a key, which need not be computed to see it."""
    groups: dict[str, Group] = {}
    for sign, model in sides:
        for head in _linear_heads(model):
            written = fingerprint(*head.W, (head.u, (head.scale,)))
            _, terms = groups.setdefault(written, (head, []))
            terms.append((sign, head.v))
    return list(groups.values())


def _sums_by_key(groups: list[Group], length: int | None, work: Work) -> list[ValueSum]:
    """D(k) for each key; or at length 2, D(k) − D(−k) for each key that leads with a positive entry."""
    sums: dict[str, ValueSum] = defaultdict(list)
    for head, terms in groups:
        if first_remainder(terms, work) is None:
            continue  # adds nothing to its D(k), so W is never multiplied out
        key = score_key(head, work)
        if length != 2 or leading(key) > 0:
            sums[fingerprint((key,))] += terms
        elif leading(key) < 0:  # sigmoid(−t) = 1 − sigmoid(t)
            opposite = tuple(-x for x in key)
            sums[fingerprint((opposite,))] += [(-weight, v) for weight, v in terms]
        # The key 0 is its own opposite, so at length 2 it has no condition.
    return list(sums.values())
