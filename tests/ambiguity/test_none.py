"""`witness` says that none exists only where trying every small pair finds none."""

from collections import Counter
from functools import cache
from itertools import combinations_with_replacement, product

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactattn as ea

# At width 1 a head is (W, v).
HEADS = list(product(range(-2, 3), range(-4, 5)))
SMALL = list(product(range(-1, 2), range(-2, 3)))
CLAIMS = [
    ("shared", 1),
    ("shared", 2),
    *((kind, None) for kind in ("shared", "permutation", "silent", "cancelling")),
]


def seen(side, length):
    """What inputs up to this length show, from the definitions. σ(t) + σ(−t) = 1 gives the case of two."""
    sums = Counter()
    for W, v in side:
        if length is None:
            sums[W] += v
        elif length == 2 and W:
            sums[abs(W)] += v if W > 0 else -v
    return sum(v for _, v in side), frozenset(item for item in sums.items() if item[1])


def cancels(side):
    return any(len(vs := [v for U, v in side if U == W]) > 1 and not sum(vs) for W, _ in side)


def is_witness(left, right, kind, length, distinct, is_given):
    chosen = right if is_given else left + right
    if seen(left, length) != seen(right, length):
        return False
    if distinct and not all(
        all(v for _, v in side) and len(dict(side)) == len(side) for side in (left, right)
    ):
        return False
    if kind == "permutation":
        return sorted(left) == sorted(right) and len(set(left)) > 1 and (is_given or all(v for _, v in left))
    if sorted(left) == sorted(right) or (length and seen(left, None) == seen(right, None)):
        return False
    if kind == "silent":
        return not all(v for _, v in left + right)
    return all(v for _, v in chosen) and (kind == "shared" or cancels(left) or cancels(right))


@cache
def sides_by_what_is_seen(count, length):
    table = {}
    for side in combinations_with_replacement(HEADS, count):
        table.setdefault(seen(side, length), []).append(side)
    return table


def brute_force(lefts, twin_heads, kind, length, distinct, is_given):
    rights = sides_by_what_is_seen(twin_heads, length)
    pairs = ((left, right) for left in lefts for right in rights.get(seen(left, length), ()))
    return next((pair for pair in pairs if is_witness(*pair, kind, length, distinct, is_given)), None)


def found(**options):
    try:
        pair = ea.witness(**options)
    except ea.NoWitness:
        return None
    return [tuple((head.W[0, 0], head.v[0]) for head in side.heads) for side in (pair.left, pair.right)]


@settings(max_examples=150)
@example([(1, 2), (-1, 1)], 2, ("shared", 2), False, False)
@example([(1, 1), (-1, 1), (-1, -1)], 1, ("cancelling", None), False, False)
@example([(1, 1), (-1, 0)], 1, ("silent", None), False, True)
@given(
    st.lists(st.sampled_from(SMALL), min_size=1, max_size=3),
    st.integers(1, 3),
    st.sampled_from(CLAIMS),
    st.booleans(),
    st.booleans(),
)
def test_a_twin_is_found_wherever_there_is_one(left, twin_heads, claim, distinct, conditioned):
    left, (kind, length) = tuple(left), claim
    pair = found(
        of={"heads": [{"W": [[W]], "v": [v]} for W, v in left]},
        twin_heads=twin_heads,
        kind=kind,
        length=length,
        distinct=distinct,
        where=(lambda left, right: True) if conditioned else None,
    )
    if pair is None:
        assert brute_force([left], twin_heads, kind, length, distinct, is_given=True) is None
    elif seen(left, None)[1] or twin_heads > 1:  # the twin of a constant with one head is silent
        assert is_witness(*pair, kind, length, distinct, is_given=True)


@pytest.mark.parametrize(("kind", "length"), CLAIMS)
@pytest.mark.parametrize("distinct", [False, True])
def test_a_pair_is_found_wherever_there_is_one(kind, length, distinct):
    for heads, twin_heads in product((1, 2, 3), repeat=2):
        pair = found(dim=1, heads=heads, twin_heads=twin_heads, kind=kind, length=length, distinct=distinct)
        if pair is None:
            lefts = combinations_with_replacement(SMALL, heads)
            assert brute_force(lefts, twin_heads, kind, length, distinct, is_given=False) is None
        else:
            assert is_witness(*pair, kind, length, distinct, is_given=False)
