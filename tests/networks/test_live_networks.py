"""Live transformers models are read like their checkpoints, and refused if they compute something else."""

import copy
import json
import shutil

import numpy as np
import pytest

import exactattn as ea
from tests.networks import families as networks
from tests.networks.families import BART, GROUPED, LLAMA3, MODELS, T5, WHISPER, build

pytestmark = pytest.mark.torch
HALVES = {
    "t5 encoder": ("T5EncoderModel", T5),
    "bart decoder": ("BartForCausalLM", BART),
    "whisper encoder": ("WhisperForAudioClassification", WHISPER),
}


def text(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize("model", MODELS | HALVES)
def test_a_live_model_is_equal_to_its_checkpoint_and_is_left_as_it_was(tmp_path, model):
    network = build(*(MODELS | HALVES)[model]).train()
    network.save_pretrained(tmp_path)
    result = ea.equiv(network, tmp_path, with_norm=network.config.model_type not in networks.POST_NORM)
    assert (result.verdict, result.to_json()["outside"]["tensors"]) == ("equal", [])
    assert "tested, not proved" in text(result)
    assert ("is left out" in text(result)) == (model in HALVES)
    assert all(part.training and not part._forward_pre_hooks for part in network.modules())


@pytest.mark.parametrize("model", ["gpt2", "llama with biases", "qwen3", "gemma2", "gpt_neox"])
def test_an_attention_module_is_its_layer(model):
    network = build(*MODELS[model])
    for number, (_, module) in enumerate(networks.attention_modules(network)):
        assert ea.equiv(module, network, layer=number).verdict == "equal"
    module.register_forward_hook(lambda _, x, y: (1.01 * y[0], *y[1:]))
    with pytest.raises(ea.InputError, match="forward hook"):
        ea.load(module)


@pytest.mark.parametrize("model", ["bert", "bert with cross-attention", "t5", "whisper", "vit"])
def test_a_module_that_does_not_say_which_layer_it_is_asks_for_the_model(model):
    for _, module in networks.attention_modules(build(*MODELS[model])):
        with pytest.raises(ea.InputError, match="give the whole model"):
            ea.load(module)


def drop_mask(layer):
    forward = layer.forward
    layer.forward = lambda *x, **options: forward(*x, **options | {"attention_mask": None})


def skip_norm(layer):
    forward = layer.self_attn.__call__
    layer.forward = lambda x, **options: forward(hidden_states=x, **options)[0]


FAULTS = {
    "a setting changed": lambda model, layer: setattr(layer.self_attn, "scaling", 0.51),
    "a forward hook": lambda model, layer: layer.self_attn.k_proj.register_forward_hook(
        lambda m, x, y: 1.01 * y
    ),
    "length 7 its output is off": lambda model, layer: drop_mask(layer),
    "does not compute the angles": lambda model, layer: setattr(model.rotary_emb, "attention_scaling", 1.001),
    "RMSNorm does not compute": lambda model, layer: setattr(layer.input_layernorm, "variance_epsilon", 1e-5),
    "does not read the output of its norm": lambda model, layer: skip_norm(layer),
    "never runs": lambda model, layer: setattr(layer, "forward", lambda x, **options: x),
    "meta device": lambda model, layer: layer.to("meta"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_model_that_does_not_compute_its_weights_and_config_is_refused(fault):
    model = build(*MODELS["mistral"]).model
    FAULTS[fault](model, model.layers[1])
    with pytest.raises(ea.InputError, match=fault):
        ea.load(model, layer=1, with_norm=True)


def test_a_cast_that_rounds_the_frequencies_is_read_as_it_runs(tmp_path):
    network = build(*MODELS["llama"])
    cast = copy.deepcopy(network).bfloat16()
    cast.save_pretrained(tmp_path)
    reloaded = type(network).from_pretrained(tmp_path)
    assert ea.equiv(reloaded, tmp_path).verdict == "equal"
    result = ea.equiv(cast, reloaded, layer=0, rtol=0)
    assert not result
    assert "read from rotary_emb.inv_freq, in bfloat16" in text(result)


def rewriting(module, change):
    module.register_forward_pre_hook(lambda _, x, options: (x, options | change(options)), with_kwargs=True)


def from_the_cache(options):
    return options.get("cache") is not None and options["cache"].get_seq_length() > 0


def restart_positions(options):
    import torch

    return (
        {"position_ids": torch.arange(options["inputs_embeds"].shape[1])[None]}
        if from_the_cache(options)
        else {}
    )


def forget_the_cache(options):
    return {"cache": None, "attention_mask": None} if options["hidden_states"].shape[1] == 1 else {}


@pytest.mark.parametrize(
    ("model", "fault", "said"),
    [
        *((name, lambda _: {"attention_mask": None}, "padded batch") for name in ("bert", "gpt2", "llama")),
        ("bert with cross-attention", lambda _: {"encoder_attention_mask": None}, "padded batch"),
        ("qwen2", lambda _: {"position_ids": None}, "packed sequences"),
        ("gpt_neox", restart_positions, "decoding from a cache"),
    ],
)
def test_a_fault_in_padding_packing_or_decoding_is_refused(model, fault, said):
    network = build(*MODELS[model])
    rewriting(network.base_model, fault)
    with pytest.raises(ea.InputError, match=said):
        ea.equiv(network, build(*MODELS[model]))


def without_window(options):
    """A port that builds its own mask from the padding: causal, and nothing more."""
    import torch

    mask = options.get("attention_mask")
    if mask is None or mask.shape[1] != options["inputs_embeds"].shape[1]:
        return {}
    sees = torch.ones(mask.shape[1], mask.shape[1]).tril().bool() & mask.bool()[:, None, None]
    return {"attention_mask": torch.where(sees, 0.0, -1e30)}


def nothing_to_mask(options):
    mask = options.get("attention_mask")
    return {"attention_mask": 0.0 * mask[:, None, None]} if mask is not None and mask.all() else {}


def ignore_gaps(options):
    mask = options.get("attention_mask")
    if mask is None:
        return {}
    return {"attention_mask": mask.cummax(1).values * mask.flip(1).cummax(1).values.flip(1)}


@pytest.mark.parametrize(
    ("model", "changes", "fault", "said"),
    [
        ("mistral", {"sliding_window": 40}, without_window, "padded and past its window"),
        ("llama", {}, nothing_to_mask, "a mask of ones"),
        ("bert", {}, ignore_gaps, "padded in the middle"),
    ],
)
def test_a_fault_under_an_unusual_mask_is_refused(model, changes, fault, said):
    kind, config = MODELS[model]
    network = build(kind, config | changes)
    rewriting(network.base_model, fault)
    with pytest.raises(ea.InputError, match=said):
        ea.load(network, layer=0)


@pytest.mark.parametrize(
    ("model", "changes"),
    [("llama", {}), ("gpt2", {"reorder_and_upcast_attn": True}), ("roberta", {"pad_token_id": 3})],
)
def test_stock_models_pass_though_built_for_inference(model, changes):
    import torch

    kind, config = MODELS[model]
    with torch.inference_mode():
        network = build(kind, config | changes)
    assert ea.equiv(network, network).verdict == "equal"


def test_a_lone_module_that_forgets_its_cache_is_refused():
    module = build(*MODELS["llama"]).model.layers[1].self_attn
    rewriting(module, forget_the_cache)
    with pytest.raises(ea.InputError, match="decoding from a cache"):
        ea.load(module)


@pytest.mark.parametrize("window", [None, 699, 701])
def test_a_long_window_is_tested_at_its_edge(window):
    kind, settings = MODELS["mistral"]
    network = build(kind, settings | {"sliding_window": 700})
    assert ea.load(network, layer=0).heads[0].score.mask.window == 700
    network.model.config = copy.deepcopy(network.config)
    network.model.config.sliding_window = window
    with pytest.raises(ea.InputError, match="past its window"):
        ea.load(network, layer=0)


def test_whole_networks_are_asserted_equal_only_if_the_rest_agrees_too(tmp_path):
    good, bad = build(*MODELS["bert"]), build(*MODELS["bert"])
    good.save_pretrained(tmp_path)
    ea.assert_equivalent(tmp_path, copy.deepcopy(good).bfloat16())
    bad.bert.encoder.layer[0].output.dense.weight.data.zero_()
    headline = repr(ea.equiv(good, bad)).splitlines()[0]
    assert "same attention" in headline and "the rest of the networks differs" in headline
    with pytest.raises(AssertionError, match=r"output\.dense\.weight.*attention_only"):
        ea.assert_equivalent(good, bad)
    ea.assert_equivalent(good, bad, attention_only=True)
    ea.assert_equivalent(good, bad, layer=0)


def with_config(folder, copy_to, **changes):
    config = shutil.copytree(folder, copy_to) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return copy_to


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (MODELS["llama with biases"], {"original_max_position_embeddings": 8}),
        (("LlamaModel", GROUPED | {"rope_parameters": LLAMA3}), {"original_max_position_embeddings": 8}),
        (HALVES["t5 encoder"], {"is_decoder": True}),
    ],
)
def test_a_setting_that_transformers_obeys_late_is_read(tmp_path, model, change):
    network = build(*model)
    network.save_pretrained(tmp_path / "a")
    changed = with_config(tmp_path / "a", tmp_path / "b", **change)
    hidden, memory = networks.tokens()
    loaded = type(network).from_pretrained(changed)
    theirs = networks.attention_outputs(loaded, hidden, memory)[0] if "is_decoder" not in change else None
    assert theirs is None or np.allclose(
        networks.our_outputs(ea.load(changed, layer=0), hidden, memory), theirs, atol=1e-4
    )
    assert ea.equiv(tmp_path / "a", changed).verdict == "different"


def test_a_model_for_question_answering_loads(tmp_path):
    network = build("LlamaForQuestionAnswering", GROUPED)
    network.save_pretrained(tmp_path)
    assert ea.equiv(network, tmp_path).verdict == "equal"


def test_centred_weights_agree_on_the_tokens_that_a_layer_norm_gives():
    network = build(*MODELS["gpt2"])
    for block in network.transformer.h:
        block.ln_1.weight.data.fill_(1), block.ln_1.bias.data.zero_()
    centred = copy.deepcopy(network)
    for block in centred.transformer.h:
        block.attn.c_attn.weight.data -= block.attn.c_attn.weight.data.mean(dim=0)
    assert (
        "close" in (headline := repr(ea.equiv(network, centred)).splitlines()[0]) and "LayerNorm" in headline
    )
    centred.transformer.h[1].attn.c_attn.weight.data[0] += 0.1
    assert ea.equiv(network, centred).verdict == "different"
