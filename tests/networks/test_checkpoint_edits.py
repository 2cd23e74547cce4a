"""After one random edit of a checkpoint, `equiv` never says yes where transformers' attention has changed."""

import json
import os
from functools import cache

import numpy as np
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

import exactattn as ea
from exactattn.networks.checkpoints.families import FAMILIES
from tests.bert_edits import write
from tests.networks import families as networks
from tests.networks.families import LINEAR, LLAMA3, MODELS, POST_NORM, YARN

pytestmark = pytest.mark.torch
EXAMPLES = int(os.environ.get("EXACTATTN_EDITS", 8))  # for each model and each kind of edit
FLOAT32_ROUNDING = 1e-6  # transformers takes softmax, norms and angles in float32, even in a float64 model
FLAGS = """is_decoder is_causal add_cross_attention qkv_bias scale_attn_weights reorder_and_upcast_attn
    scale_attn_by_inverse_layer_idx is_encoder_decoder use_cache attention_bias use_sliding_window
    use_bidirectional_attention use_parallel_residual rope_interleaved scale_embedding"""
COUNTS = """num_attention_heads n_head n_heads num_heads num_hidden_layers n_layer n_layers num_layers
    head_dim sliding_window num_key_value_heads max_window_layers query_pre_attn_scalar d_kv
    num_decoder_layers encoder_layers decoder_layers encoder_attention_heads decoder_attention_heads
    pretraining_tp relative_attention_num_buckets relative_attention_max_distance attention_chunk_size"""
NUMBERS = """rope_theta rotary_emb_base partial_rotary_factor rotary_pct attn_logit_softcapping rms_norm_eps
    layer_norm_eps layer_norm_epsilon original_max_position_embeddings"""
ROPES = [LINEAR, LLAMA3, YARN, LINEAR | {"rope_type": "dynamic"}, {"type": "linear", "factor": 1.0}, None]
ROPE_KEYS = "rope_theta partial_rotary_factor factor attention_factor beta_fast beta_slow truncate mscale"
KINDS = ("full_attention", "sliding_attention")
SETTINGS = {
    **dict.fromkeys(FLAGS.split(), (True, False, None)),
    **dict.fromkeys(COUNTS.split(), (1, 2, 4, 0, 16, None)),
    **dict.fromkeys(NUMBERS.split(), (0.5, 1.0, 100.0, None)),
    **dict.fromkeys(("dtype", "torch_dtype"), ("float16", "bfloat16", "float64")),
    **dict.fromkeys(("rope_parameters", "rope_scaling"), ROPES),
    "layer_types": [[first, second] for first in KINDS for second in KINDS] + [None],
    "model_type": list(FAMILIES),
    "attn_implementation": ("eager", "sdpa"),
    "architectures": [["BertLMHeadModel"]],
    "position_embedding_type": ["relative_key"],
    "pruned_heads": [{"0": [1]}],
}
PREFIXES = [
    *sorted({f"{x}." for family in FAMILIES.values() for x in family.prefixes}),
    "bert_",
    "_orig_mod.",
]


def respelled(name, prefix):
    """Without the prefix if the name has it, and otherwise with it."""
    return name.removeprefix(prefix) if name.startswith(prefix) else prefix + name


@st.composite
def tensor_edits(draw, tensors):
    in_attention = [name for name in tensors if "att" in name.lower()]
    name = draw(st.sampled_from(in_attention) | st.sampled_from(list(tensors)))
    x, rest = tensors[name], {key: x for key, x in tensors.items() if key != name}
    other = respelled(name, draw(st.sampled_from(PREFIXES)))
    factor = np.float32(draw(st.sampled_from([-1, 0, 1.01, 1 + 1e-4, 1 + 1e-7])))
    nudged = x.copy()
    nudged.flat[draw(st.integers(0, x.size - 1))] += 1
    changes = [{name: x * factor}, {name: nudged}, {name: x.T}, {name: x.astype(np.float16)}]
    changes += [{name: x[::-1]}, {}, {other: x}, {name: x, other: -x}]
    changes += [{name: x, name.replace("weight", "bias"): np.ones(len(x), x.dtype)}]
    return rest | changes[draw(st.integers(0, len(changes) - 1))]


@st.composite
def config_edits(draw, config):
    kind = draw(st.sampled_from(["own", "any", "gone", "rope"]))
    if kind == "gone":
        gone = draw(st.sampled_from(sorted(config)))
        return {key: value for key, value in config.items() if key != gone}
    if kind == "rope" and (rope := config.get("rope_parameters")):
        key, value = draw(st.sampled_from(ROPE_KEYS.split())), draw(st.sampled_from([0, 0.5, 1.0, 7.0, None]))
        return config | {"rope_parameters": rope | {key: value}}
    key = draw(st.sampled_from([key for key in SETTINGS if kind == "any" or key in config]))
    return config | {key: draw(st.sampled_from(SETTINGS[key]))}


def attention_outputs(folder, with_norm):
    import transformers

    network = transformers.AutoModel.from_pretrained(folder)  # widened later, so that dtype applies
    return networks.attention_outputs(network, *networks.tokens(), with_norm)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @cache
    def save(model, with_norm):
        networks.build(*MODELS[model]).save_pretrained(folder := tmp_path_factory.mktemp("original"))
        return folder, attention_outputs(folder, with_norm)

    return save


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("part", ["tensor", "config"])
@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_no_edit_gets_a_false_yes(saved, tmp_path_factory, model, part, data):
    with_norm = model.split()[0] not in POST_NORM and data.draw(st.booleans())
    original, expected = saved(model, with_norm)
    tensors = load_file(original / "model.safetensors")
    config = json.loads((original / "config.json").read_text())
    if part == "tensor":
        tensors = data.draw(tensor_edits(tensors))
    else:
        config = data.draw(config_edits(config))
    edited = write(tmp_path_factory.mktemp("edited"), tensors, config)
    try:
        result = ea.equiv(original, edited, with_norm=with_norm)
    except ea.InputError:
        event("refused")
        return
    event(result.verdict)
    if not result:
        return
    try:
        found = attention_outputs(edited, with_norm)
    except (RuntimeError, IndexError, AssertionError):  # torch asserts that a padding token is in range
        # transformers fails on something outside attention, and the report must have said that it differs.
        outside = result.to_json()["outside"]
        assert outside["tensors"] or outside["settings"]
        event("transformers refuses it")
        return
    # Weights within rtol move outputs by a few times that.
    allowed = FLOAT32_ROUNDING + (10 * float(result.rtol) if result.verdict == "close" else 0)
    for before, after in zip(expected, found, strict=True):
        assert np.linalg.norm(after - before) <= allowed * np.linalg.norm(before)


@pytest.mark.parametrize("model", MODELS)
def test_an_unedited_checkpoint_is_equal_to_itself(saved, model):
    original, expected = saved(model, False)
    verdicts = [layer["verdict"] for layer in ea.equiv(original, original).to_json()["layers"]]
    assert verdicts == ["equal"] * len(expected)
