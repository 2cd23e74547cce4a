"""Learning and certifying a member of a family, from a box that shares no code with it."""

import json
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

import exactattn as ea
from exactattn.families import FAMILIES, mix, scores_of, softmax

a, b = sympy.symbols("a b")
HEAD = {"W": [["1/2", 0], [3, "-1/4"]], "v": [1, "2/3"]}
OTHER = {"W": [[-1, "2/5"], [1, 2]], "v": [3, "-1/7"]}


def named(**arrays):
    return {
        "_".join([name, *map(str, index)]): Fraction(x)
        for name, array in arrays.items()
        for index, x in np.ndenumerate(np.array(array, dtype=object))
    }


def box_of(formula):
    """`formula(x, mpmath)` takes the tokens of width 1."""

    def box(X, bits):
        with mpmath.workprec(bits + 64):
            return formula([mpmath.mpf(row[0].numerator) / row[0].denominator for row in X])

    return box


def attention(x, score=lambda s, distance: s):
    weights = [mpmath.exp(score(y * x[-1] / 3, len(x) - 1 - i)) for i, y in enumerate(x)]
    return 2 * mpmath.fdot(weights, x) / mpmath.fsum(weights)


def certify(formula, family, **options):
    return ea.certify(box_of(formula), family=family, dim=1, answers="exact", **options)


def test_one_head_agrees_with_the_special_learner():
    general, special = ea.certify(HEAD, family="one-head"), ea.certify(HEAD)
    assert (general.status, general.twins, general.error_bound) == ("exact", [], 0)
    assert general.values == named(W=special.W, v=special.v)


@pytest.mark.slow
def test_two_heads_agree_with_the_special_learner_and_have_their_twin():
    model = {"heads": [HEAD, OTHER]}
    general, heads = ea.certify(model, family="two-heads"), ea.certify(model).model.heads
    both = [named(A=one.W, a=one.v, B=other.W, b=other.v) for one, other in (heads, heads[::-1])]
    assert general.status == "exact" and [general.values, *general.twins] in (both, both[::-1])


def test_a_parameter_inside_exp_is_read_from_its_atom():
    result = certify(lambda x: attention(x, lambda s, distance: s - mpmath.mpf(distance) / 5), "alibi")
    assert (result.status, result.values) == ("exact", named(W=[["1/3"]], m="1/5", v=[2]))


def test_a_distant_twin_is_listed():
    result = certify(lambda x: mpmath.exp(9 * x[0] / 4), lambda X: sympy.exp(a**2 * X[0]), length=1)
    assert result.status == "exact"
    assert {member["a"] for member in [result.values, *result.twins]} == {Fraction(3, 2), Fraction(-3, 2)}


def test_a_faint_difference_makes_no_twin():
    family = lambda X: a**2 * X[0] + a * X[0] ** 2 / 10**12  # noqa: E731
    result = certify(lambda x: 4 * x[0] + 2 * x[0] ** 2 / 10**12, family, length=1)
    assert (result.status, result.values, result.twins) == ("exact", {"a": 2}, [])


def test_an_exact_value_is_never_shown_as_another():
    result = certify(lambda x: 2 * x[0] + x[0] / 10**13, lambda X: a * X[0], length=1)
    assert "20000000000001" in result.latex() and "a = 2\n" not in repr(result)


@pytest.mark.parametrize("seed", range(4))
def test_a_clip_on_one_side_is_met(seed):
    assert not certify(lambda x: min(2 * x[-1], 40), lambda X: a * X[-1], length=1, seed=seed)


def test_irrational_twins_are_enclosed():
    result = certify(lambda x: 2 * x[0], lambda X: (a**3 - 4 * a) * X[0], length=1)
    roots = sorted(float(member["a"]) for member in [result.values, *result.twins])
    assert result.status == "enclosed" and np.allclose(roots, sorted(np.roots([1, 0, -4, -2])), atol=1e-14)


def test_a_family_without_a_series_is_only_local():
    result = certify(lambda x: mpmath.sin(x[0] / 2), lambda X: sympy.sin(a * X[0]), length=1)
    assert (result.status, result.values, result.error_bound) == ("local", {"a": Fraction(1, 2)}, None)
    assert "Distant members are not ruled out" in " ".join(ea.check(result.certificate).statements)


def test_the_time_limit_leaves_the_local_claim():
    result = certify(attention, "one-head", timeout=1e-9, length=2)
    assert result.status == "local" and "`timeout`" in " ".join(result.statements)


def test_float_answers_are_estimated_and_with_a_tolerance_local():
    def box(X):
        return np.tanh(0.7 * X[0, 0]) - 0.2 * X[0, 0] ** 2

    options = {"family": lambda X: sympy.tanh(a * X[0]) + b * X[0] ** 2, "dim": 1, "length": 1}
    estimate, local = ea.recover(box, **options), ea.certify(box, tolerance=1e-9, **options)
    assert (estimate.status, estimate.certificate, local.status) == ("estimated", None, "local")
    assert abs(estimate.values["a"] - 0.7) < 1e-13
    assert (
        abs(local.values["b"] + 0.2)
        <= Fraction(json.loads(bytes(local.certificate))["claim"]["radius"])
        < 1e-6
    )
    assert ea.certify(box, tolerance=0.05, **options).status == "undecided"
    with pytest.raises(ea.InputError, match="tolerance"):
        ea.certify(box, **options)


def test_a_symmetry_gives_a_witness_and_what_to_fix():
    result = certify(attention, "temperature", length=2)
    assert (result.status, list(result.fix), bool(result)) == ("not-identifiable", ["T"], False)
    assert ea.check(result.certificate, family="temperature")
    for member in (result.values, *result.witness.values()):
        assert member["W_0_0"] / member["T"] == Fraction(1, 3)
    assert certify(attention, "temperature", length=2, fix=result.fix).values == result.values


@pytest.mark.parametrize(
    ("formula", "status"),
    [
        (lambda x: attention(x, lambda s, distance: min(s, 50)), "mismatch"),
        (lambda x: attention(x[-4:]), "mismatch"),
        (lambda x: attention(x) + x[0] ** 3 / 10**30, "undecided"),
        (lambda x: attention(x, lambda s, distance: s - distance), "undecided"),
    ],
    ids=["clipped", "window", "faint term", "positions"],
)
def test_a_target_outside_the_family_is_never_a_yes(formula, status):
    result = certify(formula, "one-head", length=2)
    assert (result.status, result.values, result.certificate) == (status, None, None)


def test_a_twin_that_longer_inputs_tell_apart_is_no_mismatch():
    def family(X):
        return (a**2 if X.rows < 3 else a) * X[0]

    statuses = {
        certify(lambda x, t=t: (4 if len(x) < 3 else t) * x[0], family, length=2).status for t in (2, -2)
    }
    assert statuses == {"exact", "undecided"}


def test_a_parameter_beyond_the_bound_is_named():
    head = {"W": [[40]], "v": [1]}
    assert "'W_0_0' = 40" in ea.certify(head, family="one-head", length=2).statements[0]
    assert ea.certify(head, family="one-head", length=2, bound=40).values["W_0_0"] == 40


def test_every_query_is_counted_and_a_journal_resumes(tmp_path):
    calls = []
    options = {"length": 2, "journal": tmp_path / "journal"}

    def counting(x):
        calls.append(x)
        return attention(x)

    first = certify(counting, "one-head", max_queries=10, **options)
    assert (first.status, first.queries, len(calls)) == ("undecided", 10, 10)
    second = certify(counting, "one-head", **options)
    assert (second.status, second.replayed_queries, len(calls)) == ("exact", 10, second.queries)


def test_several_outputs_and_saved_values(tmp_path):
    result = certify(lambda x: [3 * x[0], x[0] ** 2 / 2], lambda X: [(a + b) * X[0], b * X[0] ** 2], length=1)
    assert result.values == {"a": Fraction(5, 2), "b": Fraction(1, 2)}
    result.save(tmp_path / "values.json")
    assert ea.identify(lambda X: a * X[0] + b, 1, of=tmp_path / "values.json").values == result.values


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fix": ["U=1"]}, "no parameter 'U'"),
        ({"fix": ["T"]}, "NAME=VALUE"),
        ({"fix": {"T": -1}}, "positive"),
        ({"fix": ["T=1", "T=2"]}, "twice"),
        ({"bound": 0}, "bound"),
        ({"heads": 2}, "does not combine"),
        ({"answers": "labels"}, "labels"),
        ({"dim": None}, "dim"),
        ({"family": None, "bound": 3}, "applies to a family"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ea.InputError, match=words):
        ea.certify(**{"family": "temperature", "dim": 1, "length": 1} | options)


@pytest.mark.parametrize(
    ("family", "options", "members"),
    [
        ("two-heads", {}, 2),
        ("temperature", {"fix": {"T": 1}}, 1),
        ("temperature", {}, None),
        (lambda X: mix(X, softmax(scores_of(X) * a**2)), {"fix": {"W_0_0": 1}}, 2),
        (lambda X: 0.1 * a * X[0], {}, None),
        (lambda X: sympy.sin(a * X[0]), {}, None),
        (lambda X: a * (9 - a) * X[0], {"of": {"a": 1}, "bound": 7}, 1),
        (lambda X: a * (9 - a) * X[0], {"of": {"a": 1}, "bound": 8}, 2),
    ],
)
def test_identify_counts_the_members(family, options, members):
    result = ea.identify(FAMILIES.get(family, family), 1, **options)
    assert (result.members, result.to_json()["members"]) == (members, members)
    assert (result.twins is None) if members is None else result.values not in result.twins
