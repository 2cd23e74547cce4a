"""Whole layers from vector answers: what is recovered, and what is refused and why."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn.errors import counted
from exactattn.networks.whole_layers import learner as steps
from tests.networks.graphs import write_head
from tests.networks.layers import Layer, random_layer, worst_errors


def recover(box, dim=16, heads=4, answers="float32", batched=True, **options):
    return ea.recover(box, dim=dim, heads=heads, answers=answers, batched=batched, **options)


def assert_recovered(layer, result, error=1e-3):
    assert result.status == "estimated", result
    assert len(result.model.heads) == len(layer.K)
    assert worst_errors(layer, result.model).max() < error
    X = np.random.default_rng(7).standard_normal((4, 20, layer.K.shape[2]))
    true = replace(layer, residual=False)(X)
    assert np.linalg.norm(result.model(X) - true) < error * np.linalg.norm(true)


def assert_refused(result, reason):
    assert result.status in ("mismatch", "undecided") and result.model is None, result
    assert " ".join(result.statements).count(reason) == 1, result


@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), norm=st.sampled_from([None, "layer", "rms"]), residual=st.booleans())
def test_a_random_layer_is_recovered(seed, norm, residual):
    layer = random_layer(16, 4, 4, seed=seed, norm=norm, residual=residual)
    assert_recovered(layer, recover(layer, norm=norm, residual=residual, seed=seed))


@pytest.mark.parametrize(
    ("shape", "more"),
    [
        ((6, 1, 6), {}),
        ((16, 2, 3), {}),
        ((6, 3, 3), {"outputs": 12}),
        ((8, 2, 4), {"rank": 8}),
        ((8, 2, 4), {"sharpness": 30}),
    ],
)
def test_other_shapes_are_recovered_under_a_loose_bound(shape, more):
    layer = random_layer(*shape, **more)
    result = recover(layer, dim=shape[0], heads=32)
    assert_recovered(layer, result)
    assert f"Found {counted(shape[1], 'head')} of size {shape[2]}. The bound was 32" in repr(result)


def test_float64_gives_more_digits_and_eps_is_measured():
    layer = random_layer(9, 2, 4, dtype="float64", norm="layer", eps=3e-6, residual=True)
    result = recover(layer, 9, 2, "float64", norm="layer", residual=True)
    assert_recovered(layer, result, error=1e-10)
    assert float(result.model.norm.eps) == 3e-6


def test_a_layer_without_biases_gets_none():
    layer = random_layer(8, 2, 4, bias=0)
    result = recover(layer, 8, 2, bias=False)
    assert_recovered(layer, result)
    assert not result.model.biased
    assert_refused(recover(random_layer(8, 2, 4), 8, 2, bias=False), "without biases")


def test_a_faint_head_beside_a_sharp_one_is_read_again(monkeypatch):
    monkeypatch.setattr(steps, "refined", lambda box, c, values, scores, *_: (values, scores))
    layer = random_layer(16, 2, 8, bias=0)
    layer.Q[1] /= 500
    assert_recovered(layer, recover(layer, heads=2), error=2e-4)


def test_a_box_may_return_every_token_one_input_at_a_time():
    layer, stages = random_layer(8, 2, 4), set()

    def every_token(X):
        return np.vstack([np.ones_like(X[1:]), layer(X)])

    result = recover(every_token, 8, 2, batched=False, progress=lambda stage, *_: stages.add(stage))
    assert_recovered(layer, result)
    assert {"asking", "separating heads", "reading scores"} <= stages


def test_a_journal_resumes_a_run_whose_budget_ran_out(tmp_path):
    layer, asked = random_layer(8, 2, 4), []

    def box(X):
        asked.append(len(X))
        return layer(X)

    first = recover(box, 8, 2, max_queries=150, journal=tmp_path / "journal")
    assert_refused(first, "the budget of 150 queries ran out")
    assert 100 < sum(asked) == first.queries <= 150
    second = recover(box, 8, 2, journal=tmp_path / "journal")
    assert_recovered(layer, second)
    assert second.replayed_queries > 100
    assert sum(asked) == first.queries + second.queries - second.replayed_queries


def test_an_onnx_file_is_recovered_and_saved_as_factors(tmp_path):
    layer = random_layer(8, 1, 3, bias=0)
    [(W, v)] = layer.matrices()
    write_head(tmp_path / "layer.onnx", W, v)
    ea.recover(tmp_path / "layer.onnx", heads=2).save(tmp_path / "layer.npz")
    model = ea.load(tmp_path / "layer.npz")
    assert worst_errors(layer, model).max() < 1e-3
    [head] = model.heads
    assert [x.shape for x in (*head.score.factors, *head.value.factors)] == [(8, 3), (3, 8)] * 2


class Rotary(Layer):
    def scores(self, q, k):
        angles = np.arange(k.shape[-2])[::-1, None] * np.array([1, 0.1], k.dtype)
        cos, sin, (a, b) = np.cos(angles, dtype=k.dtype), np.sin(angles, dtype=k.dtype), np.split(k, 2, -1)
        return super().scores(q, np.concatenate([a * cos + b * sin, b * cos - a * sin], axis=-1))


class Capped(Layer):
    def scores(self, q, k):
        return 20 * np.tanh(super().scores(q, k) / 20)


def test_positions_are_named_before_anything_is_learned():
    layer = random_layer(16, 4, 4, kind=Rotary)
    assert_refused(result := recover(layer), "rotary positions")
    assert result.status == "mismatch" and result.queries < 16
    assert_refused(recover(lambda X: random_layer(16, 4, 4)(X[:, -100:])), "a window mask")


@pytest.mark.parametrize(
    ("true", "stated", "reason"),
    [
        ({}, {"heads": 3}, "more heads; raise `heads`"),
        ({"norm": "layer"}, {}, "a norm is in front"),
        ({"norm": "rms", "residual": True}, {"residual": True}, "a norm is in front"),
        ({}, {"norm": "rms"}, "it has no norm"),
        ({"norm": "layer"}, {"norm": "rms"}, "is not the target's"),
        ({"norm": "rms"}, {"norm": "rms", "eps": 1e-6}, "is not the target's"),
        ({"residual": True}, {}, "adds the last token; give `residual`"),
        ({}, {"residual": True}, "does not add the last token"),
        ({"norm": "layer", "residual": True}, {"norm": "layer"}, "`residual`"),
        ({"norm": "layer"}, {"norm": "layer", "residual": True}, "`residual`"),
        ({"outputs": 10}, {}, "output spaces overlap"),
    ],
)
def test_a_wrong_description_is_refused_with_its_likely_reason(true, stated, reason):
    assert_refused(recover(random_layer(16, 4, 4, **true), **stated), reason)


def test_a_soft_cap_and_a_narrower_format_are_named():
    assert_refused(recover(random_layer(4, 1, 4, kind=Capped), 4, 1), "soft cap")
    layer = random_layer(8, 2, 4)
    assert_refused(recover(lambda X: layer(X.astype("float32")), 8, 2, "float64"), "it computes in float32")


def test_heads_of_different_sizes_are_saved_together(tmp_path):
    layer = random_layer(8, 2, 4)
    layer.K[0, 2:] = layer.V[1, 3:] = 0
    result = recover(layer, 8, 2)
    assert "of size 3 to 4" in repr(result)
    result.save(tmp_path / "layer.npz")
    assert ea.equiv(ea.load(tmp_path / "layer.npz"), result.model).verdict == "equal"


def test_an_option_that_no_layer_takes_is_named():
    with pytest.raises(ea.InputError, match=r"If the answers are vectors, .*`tolerance`"):
        recover(random_layer(16, 4, 4), tolerance=1e-5)


def test_heads_that_share_an_output_space_are_refused():
    layer = random_layer(16, 3, 4)
    layer.O[1] = layer.O[0]
    assert_refused(recover(layer), "output spaces overlap")


def test_a_learner_s_own_failure_is_no_mismatch(monkeypatch):
    monkeypatch.setattr(steps, "refined", lambda box, c, values, scores, *_: (values, scores[::-1]))
    result = recover(random_layer(8, 2, 4), 8, 2)
    assert_refused(result, "on a fresh input of length 3")
    assert result.status == "undecided"


def test_validation_refuses_a_layer_that_changes_on_long_inputs():
    layer = random_layer(8, 2, 4)
    sharper = replace(layer, Q=layer.Q * np.float32(2))
    result = recover(lambda X: (layer if X.shape[1] < 60 else sharper)(X), 8, 2)
    assert_refused(result, "on a fresh input of length 64")
    assert result.status == "mismatch"
