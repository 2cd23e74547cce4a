"""Every tensor, file and setting of a checkpoint is compared, reported or refused."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import exactattn as ea
from tests.bert_edits import tiny_bert, write

TENSORS, CONFIG = tiny_bert(dim=8, heads=2)
QUERY = "encoder.layer.0.attention.self.query.weight"
CROSS_QUERY = "encoder.layer.1.crossattention.self.query.weight"
DECODER = (
    TENSORS | {name.replace("attention", "crossattention"): x for name, x in TENSORS.items()},
    CONFIG | {"is_decoder": True, "add_cross_attention": True},
)
INDEX, SHARDS = "model.safetensors.index.json", [f"model-0000{k}-of-00002.safetensors" for k in (1, 2)]


def tiny_gpt2():
    rng = np.random.default_rng(0)
    shapes = {"attn.c_attn": 24, "attn.c_proj": 8}
    shapes |= {"crossattention.q_attn": 8, "crossattention.c_attn": 16, "crossattention.c_proj": 8}
    tensors = {
        f"h.0.{name}.{part}": rng.normal(size=shape).astype(np.float32)
        for name, size in shapes.items()
        for part, shape in (("weight", (8, size)), ("bias", size))
    }
    return tensors, {"model_type": "gpt2", "n_embd": 8, "n_head": 2, "n_layer": 1}


def text(result):
    """The report, with its wrapped lines joined."""
    return " ".join(repr(result).split())


def negated(tensors, name):
    return tensors | {name: -tensors[name]}


def renamed(tensors, rename):
    return {rename(name): x for name, x in tensors.items()}


@pytest.fixture
def compare(tmp_path):
    return lambda left, right, **options: ea.equiv(
        write(tmp_path / "a", *left), write(tmp_path / "b", *right), **options
    )


@pytest.fixture
def plain(tmp_path):
    return write(tmp_path / "plain", TENSORS, CONFIG)


@pytest.fixture
def sharded(tmp_path):
    folder = write(tmp_path / "sharded", TENSORS, CONFIG)
    (folder / "model.safetensors").unlink()
    places = {name: SHARDS[".1." in name] for name in TENSORS}
    for shard in SHARDS:
        save_file({name: x for name, x in TENSORS.items() if places[name] == shard}, folder / shard)
    (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": places}))
    return folder


def test_cross_attention_has_layers_of_its_own(compare):
    changed = (negated(DECODER[0], CROSS_QUERY), DECODER[1])
    assert not compare(DECODER, changed)
    assert not compare(DECODER, changed, layer=3)
    result = compare(DECODER, changed, layer=1)
    assert (result.verdict, result.to_json()["outside"]["tensors"]) == ("equal", [CROSS_QUERY])
    assert "cross-attention starts at layer 2, and is not compared" in text(result)
    with pytest.raises(ea.InputError, match=r"has 4 layers and .* has 2"):
        compare(DECODER, (DECODER[0], DECODER[1] | {"add_cross_attention": False}))


def test_cross_attention_obeys_the_scale(compare):
    tensors, config = tiny_gpt2()
    halved = np.repeat(np.float32([0.5, 1, 1]), 8)  # the queries absorb the scale of 1/√4
    folded = tensors | {name: x * halved for name, x in tensors.items() if ".attn.c_attn" in name}
    assert compare((tensors, config), (folded, config | {"scale_attn_weights": False})).verdict == "equal"
    config |= {"add_cross_attention": True}
    assert not compare((tensors, config), (folded, config | {"scale_attn_weights": False}))


def test_masks_that_differ_never_pass(compare):
    tensors, config = tiny_gpt2()
    for layer in (None, 0):
        assert not compare((TENSORS, CONFIG), (TENSORS, CONFIG | {"is_decoder": True}), layer=layer)
    assert not compare((tensors, config), (tensors, config | {"is_causal": False}))
    assert "Both have a causal mask" in text(compare((tensors, config), (tensors, config)))


def test_a_mask_that_one_side_alone_states_is_named(tmp_path):
    folder, file = write(tmp_path / "a", *tiny_gpt2()), tmp_path / "layer.npz"
    ea.save(layer := ea.load(folder), file)
    assert "Both have a causal mask" in text(ea.equiv(file, folder))
    unmasked = ea.Model([ea.Head(h.W, h.v, u=h.u, scale=h.scale) for h in layer.heads], layer.c)
    for side in (folder, layer, file):
        result = ea.equiv(unmasked, side)
        assert result.verdict == "equal"
        assert "has a causal mask" in text(result)
        assert result.to_json()["outside"]["tensors"] is None
        with pytest.warns(UserWarning, match="has a causal mask, and the other side states none"):
            ea.assert_equivalent(unmasked, side)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("choice", [{}, {"head": 1, "output": 2}])
def test_a_loaded_layer_keeps_its_mask(tmp_path, plain, choice):
    causal = write(tmp_path / "causal", TENSORS, CONFIG | {"is_decoder": True})
    encoder, decoder = (ea.canonical(ea.load(folder, layer=1, **choice)) for folder in (plain, causal))
    assert (encoder.formula.mask, decoder.formula.mask) == ("bidirectional", "causal")
    ea.assert_equivalent(decoder, decoder)
    assert "Both have a causal mask" in text(ea.equiv(decoder, decoder))


@pytest.mark.parametrize("layer", [True, 1.0, "1"])
def test_a_layer_is_a_whole_number(plain, layer):
    with pytest.raises(ea.InputError, match="expected a whole number"):
        ea.load(plain, layer=layer)


@pytest.mark.parametrize("prefix", ["_orig_mod.", "module.", "roberta.", "bert.bert.", "model.bert."])
def test_a_prefix_that_transformers_does_not_load_is_refused(compare, prefix):
    with pytest.raises(ea.InputError, match=f"does not load '{prefix}.*because of the prefix"):
        compare((TENSORS, CONFIG), (renamed(TENSORS, lambda name: prefix + name), CONFIG))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("bert." + QUERY, "two spellings"),
        ("bert_" + QUERY, "loads no tensors named like"),
        (QUERY.replace("0", "00"), "loads no tensors named like"),
        (QUERY.replace("0", "7"), "more layers"),
        (QUERY.replace("weight", "lora_A.weight"), "unknown feature"),
        ("encoder.relative_attention_bias.weight", "relative position"),
    ],
)
def test_a_stray_attention_tensor_is_refused(compare, name, message):
    with pytest.raises(ea.InputError, match=message):
        compare((TENSORS, CONFIG), (TENSORS | {name: -TENSORS[QUERY]}, CONFIG))


def test_an_alias_overrides_the_heads(compare):
    tensors, config = tiny_gpt2()
    assert (
        "2 heads against 4"
        in compare((tensors, config), (tensors, config | {"num_attention_heads": 4})).cause
    )


def test_a_flag_that_the_family_ignores_hides_no_bias(compare):
    config = CONFIG | {"qkv_bias": False}
    changed = negated(TENSORS, QUERY.replace("weight", "bias"))
    assert compare((TENSORS, config), (changed, config)).verdict == "different"


@pytest.mark.parametrize(
    "setting",
    [{"position_embedding_type": "relative_key"}, {"pruned_heads": {"0": [1]}}, {"rope_theta": 1e4}],
)
def test_a_setting_that_the_family_ignores_is_only_reported(compare, setting):
    result = compare((TENSORS, CONFIG), (TENSORS, CONFIG | setting))
    assert (result.verdict, result.to_json()["outside"]["settings"]) == ("equal", list(setting))
    assert f"Settings outside this verdict differ: '{next(iter(setting))}'" in text(result)


def test_a_key_may_be_left_at_its_default(tmp_path):
    tensors, config = tiny_bert(dim=12, heads=12, layers=12)
    del config["num_attention_heads"], config["num_hidden_layers"]
    assert len(ea.load(write(tmp_path, tensors, config), layer=11).heads) == 12


def test_both_spellings_of_vit_are_one_model(compare):
    def current(name):
        for old, new in [("self.query", "q"), ("self.key", "k"), ("self.value", "v"), ("output.dense", "o")]:
            name = name.replace(old, f"{new}_proj")
        return name.replace("encoder.layer", "layers")

    config = CONFIG | {"model_type": "vit"}
    older = renamed(TENSORS, lambda name: "vit." + name.replace("self", "attention"))
    result = compare((older, config), (renamed(TENSORS, current), config))
    assert (result.verdict, result.to_json()["outside"]["tensors"]) == ("equal", [])


def test_the_dtype_of_the_config_rounds_the_weights(compare):
    rounding = (TENSORS, CONFIG | {"dtype": "float16"})
    result = compare((TENSORS, CONFIG), rounding)
    assert result.verdict == "close"
    assert "rounded to float16" in text(result)
    cast = {name: x.astype(np.float16) for name, x in TENSORS.items()}
    assert compare((cast, CONFIG), rounding).verdict == "equal"
    assert "rounded" not in text(compare((cast, CONFIG), (TENSORS, CONFIG)))


def test_tensors_outside_the_verdict_are_reported(compare):
    table = np.zeros((1100, 1000), np.float16)  # more than is read at once
    same = {
        "embeddings.position_ids": np.arange(4),
        "pooler.nan": np.array(np.nan),
        "embeddings.table": table,
    }
    left = (TENSORS | same, CONFIG)
    assert "outside this verdict" not in text(compare(left, left))
    changed = table.astype(np.float32)
    changed[-1, -1] = 1
    result = compare(left, (left[0] | {"embeddings.table": changed, "cls.bias": np.ones(2)}, CONFIG))
    assert result.verdict == "equal"
    assert result.to_json()["outside"]["tensors"] == ["cls.bias", "embeddings.table"]
    assert "on one side only: 'cls.bias', 'embeddings.table'" in text(result)


def test_a_tensor_in_two_shards_is_refused(plain, sharded):
    assert ea.equiv(plain, sharded).verdict == "equal"
    save_file(load_file(sharded / SHARDS[1]) | {QUERY: -TENSORS[QUERY]}, sharded / SHARDS[1])
    with pytest.raises(ea.InputError, match=f"'{QUERY}' is in both"):
        ea.equiv(plain, sharded)


@pytest.mark.parametrize("change", [{QUERY: SHARDS[1]}, {QUERY: None}, {"pooler.bias": SHARDS[0]}])
def test_an_index_that_disagrees_with_its_shards_is_refused(sharded, change):
    places = json.loads((sharded / INDEX).read_text())["weight_map"] | change
    (sharded / INDEX).write_text(json.dumps({"weight_map": {k: v for k, v in places.items() if v}}))
    with pytest.raises(ea.InputError, match=f"disagree about '{next(iter(change))}'"):
        ea.load(sharded, layer=1)


@pytest.mark.parametrize(
    "name",
    [
        "adapter_config.json",
        "adapter_model.safetensors",
        "adapter_model.bin",
        "model-00003-of-00003.safetensors",
        "shard-00001-model-00001-of-00001.safetensors",
    ],
)
def test_an_adapter_or_a_stray_shard_is_refused(plain, sharded, name):
    (sharded / name).touch()
    with pytest.raises(ea.InputError, match=name):
        ea.equiv(plain, sharded)


def test_the_weights_that_transformers_prefers_are_read(tmp_path, plain, sharded):
    (sharded / "pytorch_model.bin").touch()
    result = ea.equiv(plain, sharded)
    assert result.verdict == "equal"
    assert "not looked at: 'pytorch_model.bin'" in text(result)

    save_file(negated(TENSORS, QUERY), sharded / "model.safetensors")
    assert ea.equiv(plain, sharded).verdict == "different"
    result = ea.equiv(plain, sharded / INDEX)
    assert result.verdict == "equal"
    assert "though transformers would load 'model.safetensors'" in text(result)

    redirected = write(tmp_path / "b", TENSORS, CONFIG | {"transformers_weights": "other.safetensors"})
    save_file(negated(TENSORS, QUERY), redirected / "other.safetensors")
    assert ea.equiv(plain, redirected).verdict == "different"


def test_a_pickle_that_transformers_prefers_is_refused(plain):
    (plain / "model.safetensors").rename(plain / "mine.safetensors")
    assert "would load nothing" in text(ea.equiv(plain, plain))
    (plain / "pytorch_model.bin").touch()
    with pytest.raises(ea.InputError, match=r"would load 'pytorch_model\.bin'"):
        ea.load(plain, layer=0)


def test_a_hub_repository_is_accounted_for_like_a_folder(monkeypatch, tmp_path, plain):
    def offline(_):
        raise ConnectionError

    cache = shutil.copytree(plain, tmp_path / "cache")
    listing = ["config.json", "model.safetensors", "tf_model.h5", "onnx/model.onnx"]
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: cache / name)
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda _: listing)
    assert "not looked at: 'tf_model.h5'." in text(ea.equiv("someone/model", plain))
    listing.append("adapter_config.json")
    with pytest.raises(ea.InputError, match="an adapter"):
        ea.equiv("someone/model", plain)
    monkeypatch.setattr("huggingface_hub.list_repo_files", offline)
    assert "only its cached files" in text(ea.equiv("someone/model", plain))


@pytest.mark.hub
@pytest.mark.parametrize(
    "name", ["google/vit-base-patch16-224", "distilbert/distilbert-base-uncased", "FacebookAI/roberta-base"]
)
def test_published_checkpoints_are_accounted_for(name):
    result = ea.equiv(name, name, layer=1)
    assert (result.verdict, result.to_json()["outside"]["tensors"]) == ("equal", [])
