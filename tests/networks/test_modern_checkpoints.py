"""What is read, reported and refused in checkpoints with positions, groups, windows and norms."""

from fractions import Fraction

import numpy as np
import pytest

import exactattn as ea
from exactattn.networks.checkpoints.reader import Checkpoint
from tests.bert_edits import write
from tests.networks.families import GROUPED, LINEAR, LLAMA3, T5, YARN

ATTENTION, NORM = "model.layers.1.self_attn.", "model.layers.1.input_layernorm.weight"


def random_tensors(shapes):
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}


def tiny_llama():
    shapes = {"input_layernorm": 8, "self_attn.q_proj": (16, 8), "self_attn.o_proj": (8, 16)}
    shapes |= {"self_attn.k_proj": (8, 8), "self_attn.v_proj": (8, 8)}
    named = {f"model.layers.{n}.{name}.weight": shape for n in range(2) for name, shape in shapes.items()}
    return random_tensors(named), GROUPED | {"model_type": "llama"}


def tiny_t5():
    shapes = {}
    for stack in ("encoder", "decoder"):
        shapes[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = (8, 2)
        modules = ["0.SelfAttention", "1.EncDecAttention"] if stack == "decoder" else ["0.SelfAttention"]
        for module in (f"{stack}.block.{n}.layer.{module}" for n in range(2) for module in modules):
            shapes |= {f"{module}.{role}.weight": (8, 6) if role == "o" else (6, 8) for role in "qkvo"}
    return random_tensors(shapes), T5 | {"model_type": "t5"}


TENSORS, CONFIG = tiny_llama()


def text(result):
    return " ".join(repr(result).split())


def rope(**changes):
    return {"rope_parameters": LINEAR | changes}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (rope(rope_type="dynamic"), "'dynamic' changes with the length"),
        (
            rope(rope_type="longrope", short_factor=[1.0] * 2, long_factor=[2.0] * 2),
            "'longrope' changes with",
        ),
        (rope(rope_type="proportional"), "'proportional' is unknown"),
        (rope(rope_theta=-1.0), "rope_theta is -1.0"),
        (rope(rope_theta="1e4"), "rope_theta is '1e4'"),
        (rope(rope_theta=float("nan")), "rope_theta is nan"),
        (rope(factor=5e-324), "no finite frequencies"),
        (rope(**YARN | {"rope_theta": 1.0}), "no finite frequencies"),
        (rope(**LLAMA3 | {"high_freq_factor": 0.5}), "high_freq_factor is below"),
        (rope(partial_rotary_factor=0.5), "rotates whole heads"),
        (rope(full_attention=LINEAR), "one set for all"),
        ({"head_dim": 3}, "do not pair off"),
        ({"num_key_value_heads": 3}, "does not divide the 4 heads"),
        ({"num_key_value_heads": 4}, "k_proj.weight has shape"),
        ({"attention_bias": True}, "q_proj.bias is missing"),
        ({"sliding_window": 4}, "sliding_window changes which tokens"),
        ({"model_type": "mistral", "sliding_window": 0}, "sliding_window is 0"),
        ({"model_type": "mistral", "is_causal": False}, "kernels disagree"),
        ({"model_type": "mistral", "layer_types": ["full_attention"] * 2}, "'ministral'"),
        ({"model_type": "qwen3"}, "q_norm.weight is missing"),
        ({"model_type": "gemma2", "layer_types": ["chunked_attention"] * 2}, "layer_types"),
        ({"model_type": "gemma2", "use_bidirectional_attention": True}, "use_bidirectional_attention"),
        ({"model_type": "gemma2", "attn_implementation": "sdpa"}, "cannot apply a soft cap"),
        ({"model_type": "gemma2", "attn_logit_softcapping": 0.0}, "attn_logit_softcapping is 0.0"),
        ({"rms_norm_eps": 0.0}, "rms_norm_eps is 0.0"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused_by_name(tmp_path, config, message):
    with pytest.raises(ea.InputError, match=message):
        ea.load(write(tmp_path, TENSORS, CONFIG | config), layer=1, with_norm=True)


@pytest.mark.parametrize(("name", "message"), [("q_norm.weight", "q/k norm"), ("sinks", "attention sinks")])
def test_a_tensor_of_another_family_is_refused_by_name(tmp_path, name, message):
    with pytest.raises(ea.InputError, match=message):
        ea.load(write(tmp_path, TENSORS | {ATTENTION + name: np.ones(4)}, CONFIG), layer=0)


def test_tensors_that_transformers_passes_over_are_only_reported(tmp_path):
    ignored = random_tensors({ATTENTION + "q_proj.bias": 16, ATTENTION + "rotary_emb.inv_freq": 2})
    result = ea.equiv(
        write(tmp_path / "a", TENSORS, CONFIG), write(tmp_path / "b", TENSORS | ignored, CONFIG)
    )
    assert result.verdict == "equal"
    assert result.to_json()["outside"]["tensors"] == [name.removeprefix("model.") for name in ignored]


def test_old_and_new_rotary_keys_give_the_nearest_floats(tmp_path):
    old = {"rope_theta": 100, "rope_scaling": {"type": "linear", "factor": 3.0}}
    for name, config in (("old", old), ("new", rope())):
        head = ea.load(write(tmp_path / name, TENSORS, CONFIG | config), layer=0).heads[0]
        assert head.score.form.rotary.frequencies == (Fraction(1 / 3), Fraction(1 / 30))


def test_grouped_heads_share_their_keys_and_no_model_shares_a_callers_array(tmp_path):
    keys = [head.score.form.K for head in ea.load(write(tmp_path, TENSORS, CONFIG), layer=0).heads]
    assert [np.shares_memory(keys[0], K) for K in keys] == [True, True, False, False]
    W = np.ones((2, 2))
    head = ea.Head(np.broadcast_to(W, (2, 2)), [1, 0])  # a read-only view of a writable array
    W[0, 0] = 2
    assert head.W[0, 0] == 1


@pytest.mark.parametrize(
    ("tensors", "config"), [({NORM: 2 * TENSORS[NORM]}, {}), ({}, {"rms_norm_eps": 0.1})], ids=["gain", "eps"]
)
def test_norms_that_differ_are_pointed_out_until_they_are_included(tmp_path, tensors, config):
    a, b = write(tmp_path / "a", TENSORS, CONFIG), write(tmp_path / "b", TENSORS | tensors, CONFIG | config)
    result = ea.equiv(a, b, layer=1)
    assert result.verdict == "equal"
    assert "norms in front of the layers differ" in text(result) and "use `with_norm`" in text(result)
    assert "norms in front" not in text(ea.equiv(a, a, layer=1))
    result = ea.equiv(a, b, layer=1, with_norm=True)
    assert result.verdict == "different"
    assert (result.to_json()["outside"]["tensors"], result.to_json()["outside"]["settings"]) == ([], [])


def test_gemmas_gain_is_exactly_one_more_than_its_weight(tmp_path):
    weight = np.float32([2.0**-80, *range(7)])
    folder = write(tmp_path, TENSORS | {NORM: weight}, CONFIG | {"model_type": "gemma2"})
    assert list(ea.load(folder, layer=1, with_norm=True).norm.gain) == [1 + Fraction(1, 2**80), *range(1, 8)]


def test_an_encoder_comes_first_then_its_decoder_then_cross_attention(tmp_path):
    checkpoint = Checkpoint(write(tmp_path, *tiny_t5()))
    assert [checkpoint.label(n) for n in (1, 2, 5)] == [
        "encoder 1",
        "decoder 0",
        "decoder 1, cross-attention",
    ]
    assert [checkpoint.layer(n).formula.mask for n in (1, 2, 5)] == ["bidirectional", "causal", "cross"]
    with pytest.raises(
        ea.InputError, match=r"6 layers \(0 is encoder 0; 2 is decoder 0; 4 is decoder 0, cross"
    ):
        ea.load(tmp_path)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"is_encoder_decoder": False}, "cache mixes up"),
        ({"is_causal": False}, "is_causal"),
        ({"num_decoder_layers": 1}, "more layers than the 1"),
        ({"relative_attention_num_buckets": 6}, "relative_attention_bias.weight has shape"),
        ({"relative_attention_max_distance": 2}, "relative_attention_max_distance is 2"),
    ],
)
def test_an_encoder_and_decoder_with_an_unfit_config_are_refused(tmp_path, config, message):
    tensors, original = tiny_t5()
    with pytest.raises(ea.InputError, match=message):
        ea.load(write(tmp_path, tensors, original | config), layer=0)
