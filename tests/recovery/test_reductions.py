"""`certify` for Transformers, labels, the nuclear norm, and low rank under noise."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest

import exactattn as ea
from exactattn.models.random import random_model
from tests.checker.reductions import HEAD, TRANSFORMER

W = TRANSFORMER["W"]


def assert_certified(target, **options):
    result = ea.certify(target, **options)
    assert result.status == "exact" and ea.equiv(result.model, target).status == "equal"
    assert "claim holds of it" in ea.check(result.certificate, against=target).statements[-1]
    return result


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_random_transformers_are_exact(seed):
    assert_certified(random_model(4, hidden=6, seed=seed))


@pytest.mark.parametrize(
    ("A", "w", "kinks"),
    [
        pytest.param([[1, -1, 0, 0], [0, 0, 1, -1]], [1, 1, 2, 2], 2, id="Aw = 0"),
        pytest.param([[1, 2, 0], [1, 2, 1]], [1, 1, -1], 2, id="parallel"),
        pytest.param([[1, 0, 3], [2, 0, 1]], [1, 5, 0], 1, id="dead"),
        pytest.param([[1, -1], [2, -2]], [1, -1], 0, id="linear"),
        pytest.param([[-1], [-1]], [1], 1, id="zero on every axis"),
    ],
)
def test_units_are_certified_in_reduced_form(A, w, kinks):
    said = " ".join(assert_certified({"W": W, "A": A, "w": w, "scale": "1/sqrt(2)"}).statements)
    assert f"with at most {kinks} kink" in said and ("fewer than the bound" in said) == (kinks < len(w))


def test_width_one_is_certified():
    assert_certified({"W": [[3]], "A": [[1, -2]], "w": [1, 3]})


def transformer_function(weight, gain=lambda length: 1):
    def f(X, bits):
        with mpmath.workprec(bits + 200):
            X = [[mpmath.mpf(x.numerator) / x.denominator for x in row] for row in X]
            scores = [weight() * x[0] * X[-1][1] for x in X]
            e = [mpmath.exp(t - max(scores)) for t in scores]
            z = [mpmath.fdot(e, column) / mpmath.fsum(e) for column in zip(*X, strict=True)]
            return gain(len(X)) * (max(z[0], 0) - 2 * max(z[0] + z[1], 0))

    return f


def test_a_function_is_exact_and_irrational_entries_are_enclosed():
    options = {"dim": 2, "hidden": 2, "answers": "exact", "max_length": 5}
    assert ea.certify(transformer_function(lambda: 3), **options).status == "exact"
    result = ea.certify(transformer_function(lambda: mpmath.sqrt(2)), **options)
    assert result.status == "enclosed" and abs(float(result.W[0, 1]) - 2**0.5) <= result.error_bound < 1e-9


def test_a_target_outside_the_class_is_never_a_yes():
    changing = transformer_function(lambda: 3, lambda length: 1 + (length > 2) * mpmath.mpf(2) ** -80)
    assert ea.certify(changing, dim=2, hidden=2, answers="exact").status == "mismatch"
    assert ea.certify(TRANSFORMER, hidden=2).status == "mismatch"
    two_heads = random_model(3, heads=2)
    assert not ea.certify(two_heads, heads=1, answers="labels")
    assert not ea.certify(two_heads, heads=1, hidden=3)
    assert not ea.certify(random_model(6), rank=2, tolerance="1e-9")


def test_your_own_learner_gets_a_certificate_for_its_transformer():
    assert ea.certify(TRANSFORMER, learner=lambda ask: TRANSFORMER).status == "exact"
    assert ea.certify(TRANSFORMER, learner=lambda ask: TRANSFORMER | {"w": [1, 1, 2]}).status == "mismatch"


def test_float_answers_certify_no_transformer():
    with pytest.raises(ea.InputError, match="needs exact answers"):
        ea.certify(TRANSFORMER, answers="float64")


@pytest.mark.parametrize(("seed", "bias"), [(0, False), (1, False), (2, True), (3, True)])
def test_labels_are_exact_up_to_the_scale_of_v(seed, bias):
    hidden = random_model(4, seed=seed, bias=bias)
    result, [head] = ea.certify(hidden, answers="labels"), hidden.heads
    assert result.status == "exact" and (result.W == head.W).all()
    assert (result.v * abs(head.v).max() == head.v).all()
    assert "claim holds of it" in ea.check(result.certificate, against=hidden).statements[-1]


def test_labels_from_a_function_state_what_they_assume():
    model = ea.load(HEAD)
    result = ea.certify(lambda X: model(X) > 0, dim=2, answers="labels")
    assert result.status == "exact" and any("sign of the true output" in x for x in result.statements)
    assert not ea.check(result.certificate, against=lambda X: model(X) < 0)


def test_labels_do_not_take_a_model_for_the_fractions_beside_it():
    near = Fraction(1, 3) + Fraction(1, 10**15)
    result = ea.certify({"W": [[near]], "v": [2]}, answers="labels")
    assert result.status == "enclosed" and abs(result.W[0, 0] - near) <= result.error_bound < 1e-8
    assert ea.check(result.certificate, against={"W": [[near]], "v": [2]})


@pytest.mark.parametrize("answers", ["exact", "float64"])
@pytest.mark.parametrize("seed", range(3))
def test_low_rank_under_noise_is_within_its_bound(seed, answers):
    hidden = random_model(8, rank=2, seed=seed, bias=seed == 2)
    result = ea.certify(hidden, low_rank=True, tolerance="1e-10", answers=answers, max_token_norm=1)
    assert (
        result.status == "enclosed" and abs(result.W - hidden.heads[0].W).max() <= result.error_bound < 1e-2
    )


def test_a_W_that_is_lost_in_the_noise_is_not_taken_for_zero():
    faint = {"W": np.full((3, 3), 1e-9), "v": [1, 2, 3]}
    assert ea.certify(faint, low_rank=True, tolerance="1e-4", max_token_norm=1).status == "undecided"


@pytest.mark.slow
def test_the_nuclear_norm_is_certified_by_a_cross():
    result = assert_certified(random_model(6, rank=2), method="nuclear")
    assert "a cross of 20 more" in " ".join(result.statements)
    assert ea.certify(random_model(6, rank=1), method="nuclear", tolerance="1e-9").status == "enclosed"


def test_kinks_that_hide_in_a_wedge_give_no_false_verdict():
    """The first three units cancel but for a wedge, which holds the second axis."""
    wedge = {"W": [["1/2", 0], [3, "-1/4"]], "A": [[1] * 4, ["1e-5", "-1e-5", 0, 2]], "w": [1, 1, -2, 1]}
    result = ea.certify(wedge, hidden=4)
    assert result.status == "undecided" or (result.certified and ea.equiv(result.model, wedge))


def test_a_refuted_guess_at_the_rank_is_no_mismatch():
    nearly_rank_one = [
        ["1000000000000003/3000000000000000", "-2/3", 1],
        ["2/3", "-4/3", 2],
        ["-1/3", "2/3", -1],
    ]
    result = ea.certify({"W": nearly_rank_one, "v": [1, "1/2", -2]}, method="nuclear", rank=2)
    assert result.status == "undecided" and "no model of rank at most 1" in result.statements[0]
