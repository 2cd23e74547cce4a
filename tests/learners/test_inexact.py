"""Floats, noise within a tolerance, and labels."""

import json
import math
import re
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactattn as ea
from exactattn.learners.one_head.clipped import sufficient_tolerance
from tests import reference

ERRORS = {"float64": 1e-14, "float32": 3e-6, "float16": 1e-2, "bfloat16": 5e-2}


def gaussian(dim, size=1.0, seed=0):
    rng = np.random.default_rng(seed)
    W, v = rng.normal(size=(dim, dim)) * size, rng.normal(size=dim)
    v[1::4] = 0
    return W, v


def noisy(f, tolerance, seed=0):
    rng = np.random.default_rng(seed)
    return lambda X: f(X) + tolerance * rng.choice([-1, 1])


@pytest.mark.parametrize("size", [1e-3, 1, 1e3])
@pytest.mark.parametrize("answers", ERRORS)
def test_floats_need_no_hint_about_size(answers, size):
    W, v = gaussian(32, size)
    dtype = ml_dtypes.bfloat16 if answers == "bfloat16" else np.dtype(answers).type
    f = reference.numpy_function(W, v, dtype=dtype)

    def strict(X):
        assert np.array_equal(X.astype(dtype), X)
        return dtype(f(X))

    result = ea.recover(strict, dim=32, answers=answers)
    assert (result.status, result.error_bound) == ("estimated", None)
    assert np.linalg.norm(result.W - W) <= ERRORS[answers] * np.linalg.norm(W)
    assert result.queries <= 1.1 * (32**2 + 32) + 64


def test_a_naive_softmax_is_learned():
    W, v = gaussian(6, 1e4)

    def f(X):
        weights = np.exp(X @ W @ X[-1])
        return weights @ X @ v / weights.sum()

    assert abs(ea.recover(f, dim=6).W - W).max() < 1e-9


def test_batched_biased_and_flat_targets():
    for size in (0, 1):
        W, v = gaussian(5, size)
        f = reference.numpy_function(W, v, u=v[::-1], c=2)
        result = ea.recover(
            lambda batch, f=f: [[0, f(X)] for X in batch], dim=5, batched=True, bias=True, output=1
        )
        assert abs(result.W - W).max() < 1e-12
        assert abs(result.model.heads[0].u - v[::-1]).max() < 1e-12


@pytest.mark.parametrize("answers", ["float64", "float32", "labels"])
def test_two_heads_are_a_mismatch(answers):
    (W, v), (W2, v2) = gaussian(6), gaussian(6, seed=1)
    f = reference.numpy_function([W, W2], [v, v2], dtype=np.float32 if answers == "float32" else np.float64)
    assert (
        ea.recover((lambda X: f(X) > 0) if answers == "labels" else f, dim=6, answers=answers).status
        == "mismatch"
    )


@pytest.mark.parametrize("tolerance", [None, 1e-9])
@pytest.mark.parametrize("seed", range(4))
def test_heads_that_look_like_a_zero_w_are_a_mismatch(tolerance, seed):
    W, v = gaussian(2, seed=seed)
    f = reference.numpy_function([0 * W, W, -W], [v, v / 10, v / 10])
    assert ea.recover(f, dim=2, tolerance=tolerance, seed=seed).status == "mismatch"


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_size_of_the_answers_does_not_matter(size):
    W, v = gaussian(3)
    f = reference.numpy_function(W, v * size)
    assert abs(ea.recover(f, dim=3).W - W).max() < 1e-13
    assert ea.recover(lambda X: f(X[-2:]), dim=3).status == "mismatch"


@pytest.mark.parametrize(("size", "c"), [(1, 1e4), (1, 1e6), (1, 1e9), (1e30, 0), (1e60, 0)])
def test_labels_beyond_float64_are_not_called_a_mismatch(size, c):
    f = reference.numpy_function(*gaussian(2, size), c=c)
    assert ea.recover(lambda X: f(X) > 0, dim=2, answers="labels", bias=bool(c)).status in (
        "estimated",
        "undecided",
    )


def test_a_tolerance_gives_a_small_proved_bound_with_short_tokens():
    W, v = gaussian(8, 8**-0.5)
    f = noisy(reference.numpy_function(W, v * 8**-0.5), 1e-6)

    def short(X):
        assert np.linalg.norm(X, axis=1).max() <= 1
        return f(X)

    result = ea.certify(short, dim=8, tolerance=1e-6, max_token_norm=1)
    assert result.status == "enclosed"
    assert abs(result.W - W).max() <= result.error_bound <= 3e-3
    assert ea.check(result.certificate, against=short)
    assert ea.check(result.certificate, against=short, tolerance=1e-6)
    assert not ea.check(result.certificate, against=lambda X: f(X) + 1e-5)
    with pytest.raises(ea.Undecided, match="too coarse"):
        ea.check(result.certificate, against=short, tolerance=1)


@given(st.integers(0, 10**6), st.sampled_from([0.1, 1, 20]), st.sampled_from([None, 1, 0.7]), st.booleans())
def test_worst_case_noise_never_breaks_the_bound(seed, size, norm, bias):
    """The noise is as large as allowed, and hides a second head whose answers are the ones given."""
    rng, tolerance = np.random.default_rng(seed), 10.0 ** -(3 + seed % 5)
    W, v = gaussian(3, size, seed)
    v[0] += np.sign(v[0])
    u, c = rng.normal(size=3) * bias, 1.0 * bias
    f = reference.numpy_function(W, v, u, c)
    sign = [lambda X: rng.choice([-1, 1]), lambda X: 1, lambda X: 3 - 2 * min(len(X), 2)][seed % 3]
    result = ea.certify(
        lambda X: f(X) + tolerance * sign(X), dim=3, tolerance=tolerance, max_token_norm=norm, bias=bias
    )
    if result.status != "undecided" or tolerance < 1e-4:
        head = result.model.heads[0]
        for found, truth in ((head.W, W), (head.v, v), (head.u, u), (result.model.c, c)):
            assert abs(found - truth).max() <= result.error_bound


def test_against_a_file_the_claim_itself_must_hold():
    head = {"W": [[1, 2], [0, 1]], "v": [1, 2]}
    certificate = ea.certify(head, tolerance="1e-4", max_token_norm=1).certificate
    assert ea.check(certificate, against=head)
    assert ea.check(certificate, against={"W": [[2, 4], [0, 2]], "v": [1, 2], "scale": "1/2"})
    faint = {"heads": [head, {"W": [[0, 0], [0, 0]], "v": ["1e-9", 0]}]}
    assert "breaks an assumption" in repr(ea.check(certificate, against=faint))
    # With rank 0 assumed, one-token answers are all the evidence needed; they say nothing of this W.
    flat = json.loads(bytes(ea.certify(head | {"W": [[0, 0], [0, 0]]}, low_rank=True).certificate))
    flat |= {
        "claim": {"status": "enclosed", "radius": "1e-9"},
        "transcript": flat["transcript"][:2],
        "queries": 2,
    }
    assert ea.check(json.dumps(flat).encode())
    assert not ea.check(json.dumps(flat).encode(), against=head)
    # Either side of the radius 1e-9, by less than any fixed precision would show.
    below = Fraction(math.isqrt(10**19000 // 2), 10**9509)
    for scale in ("sqrt(2)", "-sqrt(2)"):
        for entry, holds in ((below, True), (below + Fraction(1, 10**9509), False)):
            target = head | {"W": [[0, entry], [0, 0]], "scale": scale}
            assert bool(ea.check(json.dumps(flat).encode(), against=target)) == holds


def test_too_much_noise_names_a_tolerance_that_works():
    f = reference.numpy_function(*gaussian(4))
    result = ea.certify(noisy(f, 0.3), dim=4, tolerance=0.3, max_token_norm=1)
    assert result.status == "undecided"
    enough = float(re.search(r"tolerance of about (\S+)", result.statements[0])[1])
    assert ea.certify(noisy(f, enough), dim=4, tolerance=enough, max_token_norm=1).status == "enclosed"


def test_a_bound_that_says_nothing_comes_with_advice():
    result = ea.certify({"W": [["1/10"]], "v": [1]}, tolerance="1/100", max_token_norm=1)
    assert result.error_bound > 0.1
    assert "A tolerance of about" in result.statements[-1]


def test_long_tokens_defeat_rounding():
    W, v = gaussian(4)
    result = ea.certify(lambda X: round(reference.numpy_function(W, v)(X), 2), dim=4, tolerance="0.005")
    assert abs(result.W - W).max() <= result.error_bound < 1e-6


def test_the_clipped_estimator_keeps_the_papers_promise():
    W, v = gaussian(4, 0.5)[0], np.array([0.5, -1, 0.7, 2])
    tolerance = sufficient_tolerance(4, B=4, margin=0.5, eps_v=0.01, eps_W=0.01)
    f, options = noisy(reference.numpy_function(W, v), tolerance), {"dim": 4, "tolerance": tolerance}
    result = ea.certify(f, method="clipped", norm_bound=4, margin=Fraction(1, 2), **options)
    assert np.linalg.norm((result.W - W).astype(float)) <= 0.01
    assert ea.certify(f, max_token_norm=1, **options).error_bound < result.error_bound
    assert ea.certify(f, method="clipped", norm_bound=4, margin=1, **options).status == "undecided"
    false_bound = ea.certify(
        noisy(reference.numpy_function(W * 9, v), tolerance),
        method="clipped",
        norm_bound=1,
        margin=0.5,
        **options,
    )
    assert false_bound.status == "enclosed"  # the proved bound does not rest on the promised norm
    assert abs(false_bound.W - W * 9).max() <= false_bound.error_bound


@pytest.mark.parametrize(("size", "bias"), [(1, False), (1e-3, False), (1e3, False), (0, False), (1, True)])
@pytest.mark.parametrize("seed", range(3))
def test_labels_give_w_and_the_direction_of_v(size, bias, seed):
    W, v = gaussian(4, size, seed)
    f = reference.numpy_function(W, v, u=v[::-1] * bias, c=0.7 * bias)
    result = ea.recover(lambda X: np.sign(f(X)) if seed else f(X) > 0, dim=4, answers="labels", bias=bias)
    assert abs(result.W - W).max() < 1e-6
    assert abs(result.v - v / abs(v).max()).max() < 1e-12
    assert result.queries <= 80 * 20


def test_constant_labels_hide_w():
    assert ea.recover(lambda X: True, dim=2, answers="labels").status == "not-identifiable"
