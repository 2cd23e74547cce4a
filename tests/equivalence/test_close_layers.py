"""`close`, the distance and the measured gap, for layers with positions and norms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import exactattn as ea
from tests import llama_edits as edits
from tests.bert_edits import write
from tests.llama_edits import edited, tiny_llama
from tests.networks import families as networks

LLAMA = tiny_llama()
SIXTEEN_BITS = pytest.mark.parametrize("dtype", [bfloat16, np.float16])


def cast(network, dtype):
    return {name: x.astype(dtype) for name, x in network[0].items()}, network[1]


@pytest.fixture
def compare(tmp_path):
    return lambda right, left=LLAMA, **options: ea.equiv(
        write(tmp_path / "a", *left), write(tmp_path / "b", *right), **options
    )


@pytest.mark.parametrize("dtype", [bfloat16, np.float16, np.float32])
@pytest.mark.parametrize("edit", [edits.fold_gains, edits.turn_pairs])
def test_a_conversion_may_be_cast_but_not_changed(compare, dtype, edit):
    converted = edited(*LLAMA, edit)
    result = compare(cast(converted, dtype), with_norm=True)
    assert (result.verdict, result.bound(), result.to_json()["bound"]) == ("close", math.inf, None)
    assert 0 < result.output_gap < 5 * result.distance
    assert "no worst-case bound" in repr(result)
    changed = edited(*converted, lambda w, b, _: w.update(k=w["k"] * np.float32(1.01)))
    assert compare(cast(changed, dtype), with_norm=True).verdict == "different"


@pytest.mark.parametrize("name", LLAMA[0])
def test_one_percent_in_any_tensor_is_no_cast(compare, name):
    changed = LLAMA[0] | {name: LLAMA[0][name] * np.float32(1.01)}, LLAMA[1]
    assert compare(cast(changed, bfloat16), with_norm=True).verdict == "different"


@SIXTEEN_BITS
def test_an_honest_cast_is_close(compare, dtype):
    assert (
        compare(cast(LLAMA, dtype)).verdict == compare(cast(LLAMA, dtype), with_norm=True).verdict == "close"
    )


def test_a_large_pair_hides_no_change_in_a_small_one(compare):
    def enlarge(w, b, _):
        w["k"][::4] *= 40
        b["q"], b["k"] = 0 * b["q"], 0 * b["k"]

    def change(w, b, _):
        w["k"][1::4] *= 1.05

    original = edited(*LLAMA, enlarge)
    port = edited(*edited(*original, edits.turn_pairs), change)
    result = compare(cast(port, bfloat16), original)
    assert (result.verdict, result.distance < result.rtol) == ("different", True)


def test_a_cast_that_underflows_is_different(compare):
    def shrink(w, b, _):
        w["v"], w["o"] = w["v"] * np.float32(2e-7), w["o"] * np.float32(5e4)
        b["v"], b["o"] = 0 * b["v"], 0 * b["o"]

    original = edited(*LLAMA, shrink)
    assert "spoils" in compare(cast(original, np.float16), original).cause


def test_a_fold_needs_its_norm(compare):
    result = compare(edited(*LLAMA, edits.fold_gains))
    assert result.verdict == "different"
    assert repr(result).split("\n\n")[1].endswith("use `with_norm`.")


def layer(seed=0, noise=0.0, centred=False, norm="layer", eps=1e-5, **changes):
    rng, other = np.random.default_rng(seed), np.random.default_rng(seed + 1)

    def draw(*shape):
        return rng.normal(size=shape) * (1 + noise * other.uniform(-1, 1, size=shape))

    gain, head = draw(5), {key: draw(6, 5) / 2 for key in "KQV"}
    if centred:
        head = {key: x - (x * gain).mean(axis=1, keepdims=True) / gain for key, x in head.items()}
    head |= {key: draw(6) for key in ("key_bias", "query_bias", "key_gain", "query_gain")}
    head |= {"O": draw(2, 6), "offset_bias": draw(7), "frequencies": [1, 0.1], "qk_eps": 0.01, "cap": 9}
    head |= {"mask": "bidirectional", "window": 5}
    return ea.Model([ea.Head(**head | changes)], draw(2), norm=norm, eps=eps, gain=gain)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"window": 6}, "a window of 5 against a window of 6"),
        ({"mask": "causal"}, "bidirectional against causal"),
        ({"cap": 9.01}, "caps differ: 9 against 9.01"),
        ({"qk_eps": 0.0101}, "eps of the q/k norms"),
        ({"frequencies": [1, 0.1001]}, "Frequencies differ"),
        ({"frequencies": [1]}, "4 rows of a head rotate, against 2"),
        ({"eps": 1.01e-5}, "eps of the LayerNorms"),
        ({"norm": "rms"}, "LayerNorm against RMSNorm"),
    ],
)
def test_no_tolerance_covers_a_setting(change, cause):
    result = ea.equiv(layer(), layer(**change), rtol=0.1)
    assert result.verdict == "different"
    assert cause in result.cause
    assert result.distance > 0


def simple(**changes):
    K, Q = np.random.default_rng(0).normal(size=(2, 4, 3))
    return ea.Head(**{"K": K, "Q": Q, "v": [1, 2, 3], "mask": "causal"} | changes)


@pytest.mark.parametrize(
    ("shared", "change"),
    [({"frequencies": [1, 0.1]}, {"pairing": "adjacent"}), ({"qk_eps": 0.1}, {"key_gain": [1, 1.001, 1, 1]})],
)
def test_a_silent_head_hides_no_change_in_the_others(shared, change):
    left = ea.Model([simple(**shared), simple(v=[0, 0, 0])])
    result = ea.equiv(left, simple(**shared | change), rtol=1e-5)
    assert (result.verdict, result.distance > 1e-4) == ("different", True)


@pytest.mark.parametrize(
    "head",
    [
        lambda x: simple(offset_bias=[0, 0, 0, 0, 5 + x / 1000, 0, -1e9]),
        lambda x: simple(offset_bias=[0, 0, 0, 0, x, 0, 1e9]),
        lambda x: simple(frequencies=[0, 1], key_bias=[1e8, x, 0, 0]),
        lambda x: simple(frequencies=[1e7 + x, 1]),
    ],
)
def test_a_huge_number_hides_no_change_in_the_others(head):
    assert ea.equiv(head(1), head(-1), rtol=1e-6).verdict == "different"


def test_the_rtol_that_would_pass_allows_for_the_measured_gap():
    left, right = (simple(frequencies=[0, 1], key_bias=[1e8, x, 0, 0]) for x in (1, 1.1))
    result = ea.equiv(left, right, rtol=1e-6)
    assert result.distance < 1e-6 < (rtol := result.to_json()["passing_rtol"])
    assert ea.equiv(left, right, rtol=rtol).verdict == "close"


def test_a_pair_past_the_checkers_limit_keeps_its_verdict_and_says_why_it_has_no_certificate(monkeypatch):
    monkeypatch.setattr("exactattn.equivalence.reporting.comparison.MAX_PARTS", 40)
    result = ea.equiv(simple(), simple(cap=1))
    assert (result.verdict, result.certificate) == ("different", None)
    assert "the checker reads at most 40" in result._why_no_certificate


def test_a_window_longer_than_any_input_that_is_tried_is_undecided_under_any_tolerance():
    result = ea.equiv(simple(window=2**20), simple(), rtol=0.1)
    assert (result.verdict, result.certificate, bool(result)) == ("undecided", None, False)
    assert "no input of up to 65,536 tokens" in repr(result)
    assert "a window of 1,048,576 against no window" in repr(result)


def test_a_setting_beyond_float64_is_never_close():
    assert not ea.equiv(simple(cap="1e400"), simple(cap="2e400"), rtol=1e-6)


def test_settings_may_be_rounded_to_float32():
    rounded = layer(frequencies=np.float32([1, 0.1]), eps=float(np.float32(1e-5)))
    assert ea.equiv(layer(), rounded, rtol=1e-6).verdict == "close"
    assert not ea.equiv(layer(), rounded)


@pytest.mark.parametrize(
    ("options", "close"), [({}, True), ({"norm": "rms"}, False), ({"mask": "cross", "window": None}, False)]
)
def test_centring_is_free_only_on_tokens_that_sum_to_zero(options, close):
    assert bool(ea.equiv(layer(**options), layer(centred=True, **options), rtol=1e-9)) == close


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1e-11, 1e-5]))
def test_the_distance_and_the_gap_follow_the_real_gap(seed, noise):
    left, right = layer(seed), layer(seed, noise)
    result, X = ea.equiv(left, right, rtol=1e-3), np.random.default_rng(seed).normal(size=(40, 6, 5))
    real = np.linalg.norm(left(X, at=2) - right(X, at=2)) / np.linalg.norm(left(X, at=2))
    assert result.verdict == "close"
    assert noise / 10 < result.distance < 10 * noise
    assert real / 4 < result.output_gap < 4 * real


def test_the_distance_is_that_of_the_matrices_multiplied_out():
    rng = np.random.default_rng(0)
    K, Q, change = rng.normal(size=(3, 4, 6))
    heads = [ea.Head(K=K + step * change, Q=Q, v=np.ones(6), frequencies=[1, 0.1]) for step in (0, 0.01)]
    A, B = (np.einsum("ji,jk->jik", x[:2] - 1j * x[2:], Q[:2] + 1j * Q[2:]) for x in (K, K + 0.01 * change))
    expected = np.linalg.norm(A - B) / np.linalg.norm(A)
    assert ea.equiv(*heads, rtol=0.1).distance == pytest.approx(expected, rel=0.01)


def test_the_plot_shows_a_difference_that_lies_in_no_weight(compare, monkeypatch):
    figures = []
    monkeypatch.setattr("exactattn.equivalence.reporting.plots.save_figure", lambda x, _: figures.append(x))
    compare(edited(*LLAMA, edits.lose_rope_theta)).plot("unused.png")
    heights = {line.get_label(): max(line.get_ydata()) for line in figures[0].axes[1].lines}
    assert heights["W"] == 0 < heights["settings"]


def test_the_table_shows_the_layer_and_the_head(compare):
    def change(w, b, _):
        w["o"][:, 16:24] *= 1.02

    original = tiny_llama(layers=2)
    result = compare(edited(*original, change, [1]), original)
    first, second = result.to_json()["layers"]
    assert (first["distance"], first["output_gap"]) == (0, 0)
    assert [round(head["distance"], 2) for head in second["heads"]] == [0, 0, 0.02, 0]
    assert "left head 2" in result.cause
    assert ["1", "0", "0", "0.02", "0"] in [line.split() for line in repr(result).splitlines()]


@pytest.mark.torch
@pytest.mark.parametrize("family", ["llama with biases", "qwen3", "gemma2", "gpt_neox", "t5", "whisper"])
def test_a_cast_is_close_and_transformers_shows_no_larger_gap_than_reported(family):
    import torch

    original, narrow = (networks.build(*networks.MODELS[family]) for _ in range(2))
    for parameter in narrow.parameters():  # `narrow.to` would round the rotary frequencies too
        parameter.data = parameter.data.to(torch.bfloat16)
    result = ea.equiv(original, narrow, with_norm=True)
    outputs = (networks.attention_outputs(x, *networks.tokens(), with_norm=True) for x in (original, narrow))
    gaps = [np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in zip(*outputs, strict=True)]
    assert result.verdict == "close"
    assert result.output_gap / 3 < max(gaps) < 3 * result.output_gap
