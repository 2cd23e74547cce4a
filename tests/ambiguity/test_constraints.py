import itertools
from fractions import Fraction

import numpy as np
import pytest
import z3

import exactattn as ea
from exactattn.ambiguity import encoding, finding
from exactattn.ambiguity.orthogonal import is_orthogonal
from tests.ambiguity.test_witness import GENERIC, OPPOSITE, SHARED, gap

UNIFORM = {"W": [[0, 0], [0, 0]], "v": [2, 6]}
DIAGONALS = {"heads": [{"W": [[1, 1], [1, 1]], "v": [1, 1]}, {"W": [[1, -1], [-1, 1]], "v": [1, -1]}]}


def anything(left, right):
    return True


def found(**options):
    """A witness, once an independent evaluation has confirmed it."""
    pair, rng = ea.witness(**options), np.random.default_rng(0)
    for length in range(1, (pair.length or 4) + 1):
        assert gap(pair, rng.normal(size=(length, pair.left.dim)).tolist()) < 1e-100
    assert pair.length is None or gap(pair, pair.input) > 1e-9
    assert len(pair.right.heads) == options.get("twin_heads", len(pair.left.heads))
    return pair


def exists(**options):
    try:
        return bool(found(**options))
    except ea.NoWitness:
        return False


@pytest.mark.parametrize("source", [{"of": UNIFORM}, {"dim": 2, "heads": 1}])
def test_an_averaging_head_has_a_twin_with_opposite_W(source):
    pair = found(**source, length=2, twin_heads=2)
    one, other = pair.right.heads
    assert one.W.any() and (one.W == -other.W).all() and not pair.left.heads[0].W.any()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"of": GENERIC, "twin_heads": 1}, False),
        ({"of": GENERIC, "twin_heads": 3}, True),
        ({"of": GENERIC, "twin_heads": 3, "distinct": True}, False),
        ({"of": GENERIC, "twin_heads": 1, "length": 1}, True),
        ({"of": GENERIC, "twin_heads": 1, "length": 2}, False),
        ({"of": GENERIC, "twin_heads": 3, "kind": "cancelling"}, False),
        ({"of": GENERIC, "twin_heads": 4, "kind": "cancelling"}, True),
        ({"of": OPPOSITE, "twin_heads": 3, "length": 2, "distinct": True}, True),
        ({"of": OPPOSITE, "twin_heads": 1, "length": 2}, True),
        ({"dim": 1, "heads": 3, "twin_heads": 1}, True),
        ({"dim": 1, "heads": 1, "twin_heads": 3, "length": 2, "distinct": True}, True),
        ({"dim": 1, "heads": 1, "twin_heads": 2, "kind": "cancelling"}, False),
        ({"dim": 1, "heads": 2, "twin_heads": 3, "kind": "permutation"}, False),
    ],
    ids=str,
)
def test_the_two_searches_agree_on_what_exists(options, expected):
    assert exists(**options) == exists(**options, where=anything) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"dim": 3, "heads": 2, "twin_heads": 3, "length": 1, "rank": 1, "max_entry": 1},
        {"dim": 3, "heads": 3, "kind": "permutation"},
        {"dim": 4, "heads": 2, "kind": "factors"},
        {"of": DIAGONALS, "length": 1},
        {"dim": 2, "length": 1, "where": lambda left, right: [x == 1 for x in left[0].v]},
    ],
)
def test_orthogonal_witnesses_are_orthogonal(options):
    pair = found(**options, orthogonal=True)
    for side in (pair.left, pair.right):
        assert all(head.W.any() and head.v.any() for head in side.heads)
        spans = [np.vstack([head.W, head.W.T, head.v]) for head in side.heads]
        assert not any((one @ other.T).any() for one, other in itertools.combinations(spans, 2))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"dim": 4}, "Proposition 7.1"),
        ({"dim": 4, "twin_heads": 3}, "Proposition 7.1"),
        ({"dim": 4, "length": 2}, "length_two_shows_the_odd_part"),
        ({"dim": 2, "twin_heads": 3, "length": 1}, "do not fit"),
        ({"of": GENERIC, "length": 1}, "not orthogonal"),
        ({"kind": "silent"}, "forbids"),
    ],
)
def test_orthogonal_heads_have_no_other_twins(options, reason):
    with pytest.raises(ea.NoWitness, match=reason):
        ea.witness(**options, orthogonal=True)


@pytest.mark.parametrize(
    "change", [{"W": [[1, 0], [1, 0]]}, {"W": [[1, 1], [0, 0]]}, {"v": [1, 1]}, {"u": [0, 1]}, {"v": [0, 0]}]
)
def test_every_part_of_a_head_must_stay_in_its_subspace(change):
    first, second = {"W": [[1, 0], [0, 0]], "v": [1, 0]}, {"W": [[0, 0], [0, 1]], "v": [0, 1]}
    assert is_orthogonal(ea.load({"heads": [first, second]}))
    assert not is_orthogonal(ea.load({"heads": [first | change, second]}))


def test_a_condition_is_met_at_width_four_with_three_heads():
    def where(left, right):
        symmetric = [h.W[i][j] == h.W[j][i] for h in left + right for i in range(4) for j in range(i)]
        return z3.And(*symmetric, 7 * right[1].v[2] == 100)

    pair = found(dim=4, heads=3, where=where)
    assert all((head.W == head.W.T).all() for head in pair.left.heads + pair.right.heads)
    assert pair.right.heads[1].v[2] == Fraction(100, 7)


def test_a_condition_may_be_polynomial_and_have_unknowns_of_its_own():
    def where(left, right):
        k = z3.Int("k")
        return [k > 3, left[0].W[0][0] == 7 * k, sum(x * x for x in left[0].v) == 1]

    head = found(where=where).left.heads[0]
    assert head.W[0, 0] % 7 == 0 and head.W[0, 0] > 21 and head.v @ head.v == 1


def test_a_twin_keeps_the_scale_and_constant_of_the_given_model():
    given = {"heads": [{"W": [[1, 2], [0, 1]], "v": [1, 1], "scale": "1/sqrt(2)"}], "c": 3}
    pairs = ea.witnesses(
        3, of=given, twin_heads=2, where=lambda left, right: right[0].v[0] == left[0].W[0][1]
    )
    assert all(pair.right.heads[0].v[0] == 2 and ea.equiv(given, pair.right) for pair in pairs)


def test_no_is_said_only_of_all_real_entries():
    assert not found(dim=1, where=lambda left, _: left[0].W[0][0] == 0).left.heads[0].W.any()
    with pytest.raises(ea.NoWitness, match="any real entries"):
        ea.witness(where=lambda left, right: left[0].W[0][0] != left[1].W[0][0])
    with pytest.raises(ea.NoWitness):
        ea.witness(
            rank=1, where=lambda left, _: [left[0].W[0][0] == 1, left[0].W[1][0] == 0, left[0].W[1][1] == 1]
        )
    assert found(rank=1, where=lambda left, _: [left[0].W[0][0] == 1, left[0].W[1][0] == 7])


@pytest.mark.parametrize(
    "where",
    [
        lambda left, _: left[0].v[0] * left[0].v[0] == 2,
        lambda left, _: [left[0].W[0][0] / (left[0].v[0] - 1) == 3, left[0].v[0] == 1],
    ],
)
def test_irrational_entries_and_division_by_zero_are_undecided(where):
    with pytest.raises(ea.Undecided, match="no pair of fractions"):
        ea.witness(1, where=where)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": lambda left, right: None}, "returned None"),
        ({"where": lambda left, right: left[0].v[0]}, "return a z3 formula"),
        ({"where": lambda left, right: left[5]}, "IndexError"),
        ({"where": lambda left, right: left[0].v[0] > 0 and True}, "z3.And"),
        ({"where": anything, "dim": 64}, "at most 5,000"),
        ({"where": anything, "of": SHARED}, "no u"),
        ({"where": anything, "kind": "factors"}, "drop `where`"),
        ({"twin_heads": 0}, "twin_heads"),
    ],
)
def test_a_bad_request_is_named(options, message):
    with pytest.raises(ea.InputError, match=message):
        ea.witness(**options)


def test_a_pair_that_breaks_an_option_is_not_returned(monkeypatch):
    monkeypatch.setattr(encoding, "low_rank", lambda *_: True)
    with pytest.raises(ea.Undecided, match=r"does not meet .*`rank`"):
        ea.witness(
            rank=1, where=lambda left, _: [left[0].W[i][j] == int(i == j) for i in (0, 1) for j in (0, 1)]
        )
    monkeypatch.setattr(finding, "orthogonal_pairs", finding.free_pairs)
    with pytest.raises(ea.Undecided, match="does not meet `orthogonal`"):
        ea.witness(length=1, orthogonal=True)
