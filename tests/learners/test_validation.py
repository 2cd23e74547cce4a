"""What is printed beside a result is true of it."""

import re

import mpmath
import numpy as np
import pytest

import exactattn as ea
from benchmarks.learners import gaussian_head, in_format
from exactattn import checker
from exactattn.numbers.floating import FORMATS
from tests import reference

HEAD = {"W": [["1/2", 0], [3, -0.25]], "v": [1, "2/3"]}
PLAIN = reference.numpy_function([[0.5, 0], [3, -0.25]], [1, 2])


def printed_error(result):
    return float(re.search(r"likely off by about (\S+)", result.statements[0])[1])


def gaussian(seed, dim, rank):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(dim, rank)) @ rng.normal(size=(rank, dim)) / dim**0.5, rng.normal(size=dim)


@pytest.mark.parametrize(
    ("size", "options"),
    [
        (1, {"method": "nuclear", "rank": 2}),
        (1, {"answers": "float64", "low_rank": True}),
        (1, {"answers": "float32"}),
        (1, {"answers": "float16"}),
        (1e-20, {"answers": "bfloat16", "low_rank": True}),
    ],
)
def test_the_printed_error_is_about_the_real_one_or_more(size, options):
    W, v = gaussian(0, 12, 2)
    result = ea.recover(ea.Head(W, size * v), **options)
    assert 1 / 3 < printed_error(result) / np.linalg.norm(result.W - W) < 1000


@pytest.mark.parametrize("size", [1e-30, 1e-33, 1e-35])
def test_a_v_that_underflows_gives_no_wrong_estimate_and_no_definite_no(size):
    W, v = gaussian(0, 8, 2)
    result = ea.recover(ea.Head(W, size * v), answers="bfloat16", low_rank=True)
    assert result.status == "undecided" or np.linalg.norm(result.W - W) < 3 * printed_error(result)


def test_labels_print_no_estimate():
    assert "likely off" not in repr(ea.recover(HEAD, answers="labels"))


@pytest.mark.parametrize("window", [16, 200, 255])
@pytest.mark.parametrize("answers", ["float64", "exact", "labels"])
def test_a_window_is_found_out(window, answers):
    def f(X, bits=None):
        if bits:
            return reference.output(HEAD, X[-window:], bits + 128)
        return PLAIN(X[-window:]) > 0 if answers == "labels" else PLAIN(X[-window:])

    assert ea.recover(f, dim=2, answers=answers).status == "mismatch"


@pytest.mark.parametrize("most", [3, 5, 20, 256, 1024])
def test_a_box_is_tested_as_far_as_it_goes(most):
    calls = []

    def f(X, window=most):
        calls.append(X)
        if len(X) > most:
            raise IndexError("too many tokens")
        return PLAIN(X[-window:])

    result = ea.recover(f, dim=2)
    assert (result.status, result.queries) == ("estimated", len(calls))
    assert f"up to {most} tokens" in result.statements[0]
    assert ("raised an error" in result.statements[0]) == (most < 1024)
    assert ea.recover(lambda X: f(X, most - 1), dim=2).status == "mismatch"


@pytest.mark.parametrize("options", [{}, {"answers": "float32"}, {"low_rank": True}])
@pytest.mark.parametrize(
    ("feature", "said"),
    [
        ({"frequencies": [1]}, "rotary"),
        ({"offset_bias": [0, 0, 0, 0.5, 1]}, "position bias"),
        ({"mask": "causal", "window": 2}, "window mask"),
        ({"mask": "causal", "window": 4}, "window"),
        ({"mask": "causal", "window": 512}, "window mask"),
    ],
)
def test_a_box_with_positions_gives_no_plain_head_and_is_told_why(feature, said, options):
    head = ea.Head(K=[[1, 0, 2], [0, 1, 1]], Q=[[2, 0, 1], [0, 1, -1]], v=[1, 2, -1], **feature)
    calls = []
    result = ea.recover(lambda X: calls.append(X) or head(X), dim=3, **options)
    assert (result.status, result.model, result.queries) == ("mismatch", None, len(calls))
    assert said in result.statements[-1] and "No learner here" in result.statements[-1]


def test_positions_are_not_blamed_for_a_second_head_or_for_noise():
    rng = np.random.default_rng(0)
    for box in (lambda X: PLAIN(X) + PLAIN(X[:, ::-1]), lambda X: PLAIN(X) + rng.normal() / 100):
        result = ea.recover(box, dim=2)
        assert result.status == "mismatch" and "No learner here" not in repr(result)


def test_a_result_on_a_box_says_which_windows_it_cannot_see():
    assert "window of about 1,024 tokens or more" in " ".join(ea.recover(PLAIN, dim=2).statements)
    assert "window" not in " ".join(ea.recover(HEAD, answers="float64").statements)


def test_a_box_that_breaks_down_during_validation_is_an_error():
    left = [ea.recover(PLAIN, dim=2).queries - 1]

    def f(X):
        left[0] -= 1
        return PLAIN(X) if left[0] >= 0 else 1 / 0

    with pytest.raises(ea.InputError, match="ZeroDivisionError"):
        ea.recover(f, dim=2)


@pytest.mark.parametrize(
    ("dim", "bias"), [(1, False), (1, True), (2, False), (2, True), (3, False), (8, False)]
)
def test_two_heads_in_bfloat16_are_not_one(dim, bias):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        heads = [ea.Head(rng.normal(size=(dim, dim)), rng.normal(size=dim)) for _ in range(2)]

        def f(X, heads=heads):
            return FORMATS["bfloat16"].round(ea.Model(heads)(X))

        assert not ea.recover(f, dim=dim, answers="bfloat16", batched=True, bias=bias)


@pytest.mark.parametrize("seed", [1, 4])
def test_one_steep_fresh_input_does_not_refuse_a_sound_head(seed):
    W, v = map(FORMATS["float16"].round, gaussian_head(32, seed))
    v[::4] = 0
    f = in_format(W, v, "float16")
    assert ea.recover(f, dim=32, answers="float16", batched=True, seed=seed).status == "estimated"


@pytest.mark.parametrize("size", [1, 1e-6])
def test_rounded_answers_are_not_taken_for_a_zero_v(size):
    result = ea.recover(lambda X: round(size * PLAIN(X), 4), dim=2)
    assert result.status == "undecided" and "v = 0" not in repr(result) and "`tolerance`" in repr(result)
    assert ea.recover(lambda X: round(size * PLAIN(X), 4), dim=2, tolerance=1e-4).status == "enclosed"


def test_our_constants_are_not_the_papers():
    assert "paper" not in repr(ea.certify(HEAD, method="clipped", tolerance=1e-9, norm_bound=4, margin=0.5))


def test_check_shows_what_it_accepted():
    certificate = ea.certify(HEAD).certificate
    for shown in (repr(ea.check(certificate)), "\n".join(checker.report(bytes(certificate)))):
        assert "width 2" in shown and "-1/4" in shown and "2/3" in shown
    assert ea.equiv(ea.check(certificate).to_json()["model"], HEAD).verdict == "equal"
    assert set(ea.check(ea.witness().certificate).models) == {"left", "right"}


def softmax_mean(X, score=lambda s: s, W=1.0):
    scores = np.array([score(W * row[0] * X[-1][0]) for row in X])
    weights = np.exp(scores - scores.max())
    return weights @ X[:, 0] / weights.sum()


def opposite_heads(X):
    return softmax_mean(X) + softmax_mean(X, W=-1.0)


@pytest.mark.parametrize("failures", [1, 2, 3])
def test_a_passing_error_is_not_taken_for_a_limit(failures):
    def flaky(box, least):
        errors = [ConnectionError("try again")] * failures

        def f(X):
            if len(X) >= least and errors:
                raise errors.pop()
            return box(X)

        return f

    assert not ea.recover(flaky(opposite_heads, 3), dim=1)
    if failures == 1:
        assert "up to 1024 tokens" in ea.recover(flaky(softmax_mean, 3), dim=1).statements[0]
    assert ea.recover(flaky(lambda X: softmax_mean(X[-700:]), 1000), dim=1).status == "mismatch"


def test_two_tokens_are_too_few_for_a_yes():
    result = ea.recover(lambda X: opposite_heads(X) if len(X) < 3 else [][0], dim=1)
    assert result.status == "undecided" and "no more than 2 tokens" in result.statements[0]


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ({}, -5, 5),
        ({}, -5, np.inf),
        ({}, -np.inf, 700),
        ({"answers": "float32"}, -80, 80),
        ({"answers": "float32", "bias": True}, -30, 30),
        ({"answers": "bfloat16"}, -5, 5),
        ({"answers": "labels"}, -5, 5),
        ({"tolerance": 1e-9}, -50, 50),
    ],
)
@pytest.mark.parametrize("W", [1.0, -0.01, 30.0])
def test_clipped_scores_are_no_head(options, low, high, W):
    def f(X):
        y = softmax_mean(X.astype(float), lambda s: np.clip(s, low, high), W)
        return y > 0 if options.get("answers") == "labels" else y

    assert not ea.recover(f, dim=1, **options)


@pytest.mark.parametrize(("low", "high"), [(-30, 30), (-30, 10**9), (-(10**9), 100)])
def test_exact_answers_show_a_clip_on_either_side(low, high):
    def f(X, bits):
        with mpmath.workprec(bits + 64):
            x = [mpmath.mpf(row[0].numerator) / row[0].denominator for row in X]
            weights = [mpmath.exp(min(max(x_i * x[-1], low), high)) for x_i in x]
            return mpmath.fdot(weights, x) / mpmath.fsum(weights)

    assert ea.certify(f, dim=1, answers="exact").status == "mismatch"


@pytest.mark.parametrize(("answers", "floor"), [("float64", -30), ("float64", -300), ("float32", -20)])
@pytest.mark.parametrize("seed", range(5))
def test_a_floor_under_the_scores_shows(answers, floor, seed):
    rng = np.random.default_rng(seed)
    W, v = rng.normal(size=(4, 4)).astype(answers), rng.normal(size=4).astype(answers)

    def f(X):
        scores = np.maximum(X @ W @ X[-1], floor)
        weights = np.exp(scores - scores.max())
        return weights @ X @ v / weights.sum()

    assert ea.recover(f, dim=4, answers=answers).status == "mismatch"


@pytest.mark.parametrize("answers", ["float64", "float32"])
def test_a_softmax_that_overflows_is_tested_as_far_as_it_goes(answers):
    def naive(X):
        with np.errstate(all="ignore"):
            weights = np.exp(X @ X[-1])
            return weights @ X[:, 0] / weights.sum()

    result = ea.recover(naive, dim=2, answers=answers)
    assert result.status == "estimated" and "with scores up to" in result.statements[0]


def test_a_tolerance_is_tested_on_tokens_as_large_as_the_probes():
    result = ea.certify(PLAIN, dim=2, tolerance=1e-6)
    assert float(re.search(r"entries up to (\S+)\. ", repr(result).replace("\n", " "))[1]) > 1e7
    faint = ea.certify(lambda X: PLAIN(X) + 1e-9 * PLAIN(X[:, ::-1]), dim=2, tolerance=1e-6)
    assert faint.status == "mismatch"


def test_drift_is_not_blamed_on_order():
    calls = []
    result = ea.recover(lambda X: calls.append(X) or PLAIN(X) * (1 + 8e-7 * len(calls)), dim=2)
    assert not result and "drifts" in repr(result) and "order" not in repr(result)


def test_no_query_is_spent_on_more_heads_than_a_certificate_holds():
    with pytest.raises(ea.InputError, match="at most 512 heads"):
        ea.certify(lambda X, bits: pytest.fail("asked"), dim=1, answers="exact", heads=513)


@pytest.mark.parametrize(("data", "cause"), [(b" \n", "empty"), (b"[" * 100_000, "nested")])
def test_an_empty_or_nested_file_is_not_called_mistyped(data, cause):
    with pytest.raises(ea.InputError, match=cause):
        ea.check(data)
