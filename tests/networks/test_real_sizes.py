"""An audit reaches the reference's own edges, and tokens as large as the layer gets."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import exactattn as ea
from exactattn.networks.checkpoints.files import is_checkpoint

RNG = np.random.default_rng(0)
W, V = RNG.normal(size=(4, 4)), RNG.normal(size=4)


def windowed(window, **more):
    return ea.Head(W, V, mask="causal", window=window, **more)


@pytest.mark.parametrize("window", [None, 2047, 2049])
def test_a_long_window_is_tested(window):
    assert ea.equiv(windowed(2048), lambda X: windowed(2048)(X)).verdict == "consistent"
    assert ea.equiv(windowed(2048), lambda X: windowed(window)(X)).verdict == "different"


def test_a_window_past_the_limit_is_no_pass():
    result = ea.equiv(windowed(2**16), lambda X: windowed(None)(X))
    assert result.verdict == "undecided" and "`max_length`" in result.cause
    assert "on up to 8 tokens" in repr(ea.equiv(windowed(2**16), lambda X: windowed(None)(X), max_length=8))


def test_a_cap_after_the_mask_is_found():
    def box(X, cap=50):
        scores = X @ W.T @ X.T + np.triu(np.full((len(X), len(X)), -np.inf), 1)
        weights = np.exp(cap * np.tanh(scores / cap))
        return weights / weights.sum(axis=1, keepdims=True) @ X @ V

    assert ea.equiv(windowed(None, cap=50), box, max_length=8).verdict == "different"


@pytest.mark.slow
def test_tokens_are_as_large_as_the_norm_in_front_makes_them(tmp_path):
    config = {"model_type": "llama", "hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    weights = {f"self_attn.{name}_proj.weight": RNG.normal(size=(8, 8)) for name in "qkvo"}
    weights["input_layernorm.weight"] = np.full(8, 40.0)
    save_file({f"layers.0.{name}": x for name, x in weights.items()}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(config))
    layer = ea.load(tmp_path)
    assert ea.equiv(tmp_path, lambda X: layer(X), max_length=8).verdict == "consistent"
    assert ea.equiv(tmp_path, lambda X: layer(X.clip(-30, 30)), max_length=8).verdict == "different"


def test_a_small_fault_is_not_put_down_to_a_coarser_format():
    def normed(eps):
        return ea.Model([windowed(None)], norm="rms", eps=eps)

    result = ea.equiv(normed(1e-6), lambda X: np.float32(normed(1e-4)(X)), max_length=8)
    assert result.verdict == "different" and "answers" not in result.cause


def test_a_hub_name_may_end_in_a_language():
    assert is_checkpoint("openai/whisper-tiny.en") and not is_checkpoint("models/head.json")
