"""Each mistake of a port is named, and only when it is the whole of the difference."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import exactattn as ea
from tests import bert_edits
from tests import llama_edits as edits
from tests.bert_edits import tiny_bert, write
from tests.llama_edits import edited, tiny_llama
from tests.networks import families as networks

LLAMA, BERT = tiny_llama(), tiny_bert(dim=12, heads=3, layers=1)
PAIRING = "the left side is the right with its rotary pairs read as adjacent"


@pytest.fixture
def folders(tmp_path):
    return lambda left, right: (write(tmp_path / "a", *left), write(tmp_path / "b", *right))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (edits.other_pairing, PAIRING),
        (
            edits.lose_rope_theta,
            "Frequencies differ: base 500,000 against 10,000 (rope_theta). The weights agree.",
        ),
        (edits.tile_groups, "query heads 1 and 2 read the wrong key and value head"),
        (edits.join_fused_shards_end_to_end, "but read as stacked"),
        (edits.swap_output_shards, "joined in reverse order"),
        (edits.drop_query_and_value_biases, "its query and value biases left at 0"),
        (edits.drop_key_bias, "its key bias left at 0"),
        (edits.prune_head_2, "Pruned on the right: head 2 of the left"),
        (edits.leave_out_scale, "scores are 2.828 (√8) times larger on the right"),
        (edits.lose_gains, "Gains are lost: the right side is the left"),
    ],
)
def test_a_mistake_in_a_rotary_layer_is_named(folders, edit, cause):
    result = ea.equiv(*folders(LLAMA, edited(*LLAMA, edit)), with_norm=edit is edits.lose_gains)
    assert result.verdict == "different"
    assert cause in result.cause
    assert "rtol" not in result.cause
    assert result.distance > 0.1


def test_a_mistake_is_not_named_unless_it_explains_everything(folders):
    port = edited(*edited(*LLAMA, edits.other_pairing), edits.add_lora)
    assert "pair" not in ea.equiv(*folders(LLAMA, port)).cause


def test_a_setting_and_a_mistake_are_both_named(folders):
    port = edited(*edited(*LLAMA, edits.other_pairing), edits.lose_rope_theta)
    cause = ea.equiv(*folders(LLAMA, port)).cause
    assert PAIRING in cause
    assert "base 500,000 against 10,000" in cause


def drop_query_and_value_biases(w, b, config):
    b["q"], b["v"] = 0 * b["q"], 0 * b["v"]


def prune_head_1(w, b, config):
    w["o"] = w["o"] * (np.arange(12) // 4 != 1)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (
            lambda w, b, config: config.update(is_decoder=True),
            "The masks differ: bidirectional against causal.",
        ),
        (
            drop_query_and_value_biases,
            "u (from the query bias) and c (from the value bias and the output bias)",
        ),
        (prune_head_1, "head 1 of the left"),
        (lambda w, b, config: w.update(o=w["o"].T), "its output weights read as [in, out]"),
    ],
)
def test_a_mistake_in_a_plain_layer_is_named(folders, edit, cause):
    result = ea.equiv(*folders(BERT, bert_edits.edited(*BERT, 0, edit)))
    assert result.verdict == "different"
    assert cause in result.cause


@pytest.mark.parametrize("edit", [edits.add_lora, edits.round_trip_int8])
@pytest.mark.parametrize("plain", [False, True])
def test_a_small_change_gets_its_distance_and_an_rtol_that_passes_every_layer(folders, edit, plain):
    original = tiny_bert(dim=12, heads=3) if plain else tiny_llama(layers=2)
    if plain:
        port = bert_edits.edited(*bert_edits.edited(*original, 0, edit), 1, edit)
    else:
        port = edited(*original, edit)
    paths = folders(original, port)
    result = ea.equiv(*paths)
    rtol = result.to_json()["passing_rtol"]
    assert result.verdict == "different"
    assert result.cause.startswith("Heads pair off, at a distance of")
    assert f"`rtol={rtol}` would pass it" in result.cause
    assert 0.004 < result.distance < rtol < 0.03
    assert ea.equiv(*paths, rtol=rtol).verdict == "close"
    assert ea.equiv(*paths, rtol=0.99 * result.distance).verdict == "different"


def from_hub(name):
    import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
    from huggingface_hub import hf_hub_download

    config = json.loads(Path(hf_hub_download(name, "config.json")).read_text())
    return load_file(hf_hub_download(name, "model.safetensors")), config


@pytest.fixture(scope="module")
def smol():
    """Layer 3 of SmolLM2, as a network of its own."""
    tensors, config = from_hub("HuggingFaceTB/SmolLM2-135M")
    layer = {key.replace(".3.", ".0."): x for key, x in tensors.items() if key.startswith("model.layers.3.")}
    return layer, config | {"num_hidden_layers": 1, "vocab_size": 8}


@pytest.mark.hub
@pytest.mark.parametrize("edit", [edits.swap_groups, edits.turn_one_pair_by_a_quarter, edits.widen])
def test_conversions_of_smollm2_are_equal(folders, smol, edit):
    result = ea.equiv(*folders(smol, edited(*smol, edit)))
    assert result.verdict == "equal"


@pytest.mark.hub
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (edits.other_pairing, PAIRING),
        (edits.lose_rope_theta, "base 100,000 against 10,000"),
        (edits.tile_groups, "query heads 1, 2, 3, 5, 6 and 7 read the wrong key"),
    ],
)
def test_a_mistake_in_smollm2_is_named_and_transformers_differs_on_the_input(folders, smol, edit, cause):
    from transformers import AutoModel

    paths = folders(smol, edited(*smol, edit))
    result = ea.equiv(*paths)
    assert result.verdict == "different"
    assert cause in result.cause
    shown, X = result.to_json(), np.array(result.input, float)
    [left], [right] = (networks.attention_outputs(AutoModel.from_pretrained(path), X, X) for path in paths)
    outputs = [y[shown["at"], shown["output"]] for y in (left, right)]
    assert outputs == pytest.approx([float(Fraction(low)) for low, _ in shown["outputs"].values()], rel=1e-4)
    assert abs(outputs[0] - outputs[1]) > 0.1


@pytest.mark.hub
def test_a_folded_layer_norm_is_close_on_distilgpt2_and_lost_gains_are_not(tmp_path):
    name, block = "distilbert/distilgpt2", "transformer.h.2."
    tensors, config = from_hub(name)
    tensors = {key: x for key, x in tensors.items() if key.startswith(block)}
    gain, shift, weight, bias = (
        tensors[f"{block}{part}.{kind}"] for part in ("ln_1", "attn.c_attn") for kind in ("weight", "bias")
    )

    def compare(folded):
        changes = {"ln_1.weight": np.ones_like(gain), "ln_1.bias": 0 * shift}
        changes |= {"attn.c_attn.weight": folded, "attn.c_attn.bias": bias + shift @ weight}
        port = write(tmp_path, tensors | {block + key: x for key, x in changes.items()}, config)
        return ea.equiv(name, port, layer=2, with_norm=True)

    scaled = gain[:, None] * weight
    assert compare(scaled).verdict == compare(scaled - scaled.mean(axis=0)).verdict == "close"
    lost = compare(weight)
    assert (lost.verdict, lost.cause[:14]) == ("different", "Gains are lost")
