import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import exactattn as ea
from tests import bert_edits
from tests.bert_edits import edited, layer_output, tiny_bert, write

BERT = tiny_bert(dim=18, heads=3)


def assert_verdict(tmp_path, original, layer, edit, verdict, cause):
    changed = edited(*original, layer, edit)
    result = ea.equiv(write(tmp_path / "a", *original), write(tmp_path / "b", *changed), layer=layer)
    assert result.verdict == verdict
    assert "self-attention only" in repr(result)
    if cause:
        assert cause in result.cause
        X, k = np.array(result.input, dtype=float), result.to_json()["output"]
        left, right = (layer_output(*side, layer, X)[k] for side in (original, changed))
        assert abs(left - right) > 0.01 * (abs(left) + abs(right))
    else:
        X = np.random.default_rng(1).normal(size=(5, original[1]["hidden_size"]))
        gap = np.linalg.norm(layer_output(*original, layer, X) - layer_output(*changed, layer, X))
        assert gap <= result.bound(np.linalg.norm(X, axis=1).max()) + 1e-11
    return result


@pytest.mark.parametrize(("edit", "verdict", "cause"), bert_edits.cases(3, 6))
def test_conversions_and_mistakes(tmp_path, edit, verdict, cause):
    result = assert_verdict(tmp_path, BERT, 1, edit, verdict, cause)
    assert result.certificate is None if verdict == "close" else ea.check(result.certificate)


@pytest.mark.hub
@pytest.mark.parametrize(("edit", "verdict", "cause"), bert_edits.cases(12, 32))
def test_conversions_and_mistakes_on_minilm(tmp_path, edit, verdict, cause):
    from huggingface_hub import hf_hub_download

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tensors = {
        key: x for key, x in load_file(hf_hub_download(name, "model.safetensors")).items() if ".2.att" in key
    }
    with open(hf_hub_download(name, "config.json")) as file:
        assert_verdict(tmp_path, (tensors, json.load(file)), 2, edit, verdict, cause)


@pytest.mark.hub
def test_a_hub_name_certifies():
    result = ea.certify("sentence-transformers/all-MiniLM-L6-v2", layer=2, head=0, output=0, low_rank=True)
    assert (result.status, str(result.model.heads[0].scale)) == ("exact", "1/sqrt(32)")
    assert result.queries < 24_400


@pytest.mark.slow
def test_all_layers_report_the_one_that_differs(tmp_path, cli):
    write(tmp_path / "a", *BERT)
    write(tmp_path / "b", *edited(*BERT, 1, bert_edits.swap_query_and_key))
    result = cli("equiv", "a", "b/model.safetensors", "--json", "--plot", "p.png", "-o", "c.json", code=1)
    assert [layer["verdict"] for layer in result["layers"]] == ["equal", "different"]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert ea.check(tmp_path / "c.json", against=tmp_path / "b", layer=1)


def test_close_needs_a_tolerance_and_prints_it(tmp_path):
    a, b = write(tmp_path / "a", *BERT), write(tmp_path / "b", *edited(*BERT, 0, bert_edits.cast_to_float16))
    assert "rtol = 0.0039" in repr(ea.equiv(a, b))
    assert ea.equiv(a, b, rtol=0).verdict == ea.equiv(a, b, rtol="1e-5").verdict == "different"


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_weights_load_exactly_from_shards(tmp_path, dtype):
    tensors = {f"bert.{name}": x.astype(dtype) for name, x in BERT[0].items()}
    shards = {name: f"part{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file({name: x for name, x in tensors.items() if shards[name] == shard}, tmp_path / shard)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (tmp_path / "config.json").write_text(json.dumps(BERT[1]))
    K = ea.load(tmp_path, layer=1).heads[0].score.factors[0].T
    assert np.array_equal(K, tensors["bert.encoder.layer.1.attention.self.key.weight"][:6].astype(float))
    (tmp_path / "part1.safetensors").unlink()
    with pytest.raises(ea.InputError, match=r"shard 'part1\.safetensors' is missing"):
        ea.load(tmp_path, layer=1)


def test_a_head_certifies_with_its_biases_and_irrational_scale(tmp_path):
    folder, choice = write(tmp_path, *BERT), {"layer": 1, "head": 2, "output": 5}
    result = ea.certify(folder, low_rank=True, **choice)
    assert result.status == "exact"
    assert ea.equiv(result.model, ea.load(folder, **choice)).verdict == "equal"
    assert ea.check(result.certificate, against=folder, **choice)
    assert not ea.check(result.certificate, against=folder, **choice | {"head": 1})


@pytest.mark.slow
def test_loading_is_quiet_and_needs_no_torch(tmp_path):
    code = (
        "import sys; sys.modules['torch'] = None; import exactattn; print('transformers' in sys.modules); "
        "print(exactattn.load(sys.argv[1], layer=0).dim)"
    )
    run = subprocess.run([sys.executable, "-c", code, write(tmp_path, *BERT)], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("False\n18\n", "")


BLOCK = "encoder.layer.0.attention.self."


@pytest.mark.parametrize(
    ("tensors", "config", "message"),
    [
        ({}, {"model_type": "gemma3"}, "unknown family.*gemma2"),
        ({}, {"model_type": "bloom"}, "ALiBi"),
        ({}, {"model_type": "mpnet"}, "relative position"),
        ({}, {"model_type": "mamba"}, "unknown family"),
        ({}, {"model_type": ["bert"]}, "unknown family"),
        ({}, {"model_type": "gpt2", "n_layer": 2}, "no tensors"),
        ({}, {"auto_map": {"AutoModel": "x"}}, "custom code"),
        ({}, {"num_attention_heads": 5}, "do not divide"),
        ({}, {"num_attention_heads": "3"}, "cannot read.*num_attention_heads"),
        ({}, {"num_attention_heads": 0}, "whole number"),
        ({}, {"hidden_size": 12}, "does not fit"),
        ({}, {"quantization_config": {"quant_method": "fp8"}}, "quantization_config"),
        ({}, {"configuration_files": ["config.4.0.0.json"]}, "configuration_files"),
        ({}, {"attn_implementation": "someone/kernel"}, "attn_implementation"),
        ({}, {"attribute_map": {}}, "attribute_map"),
        ({}, {"is_causal": True}, "is_causal"),
        ({}, {"is_causal": True, "is_decoder": True, "add_cross_attention": True}, "is_causal"),
        ({}, {"is_decoder": True, "sliding_window": 2}, "sliding_window"),
        ({}, {"add_cross_attention": True}, "without is_decoder"),
        ({}, {"dtype": "int8"}, "dtype is 'int8'"),
        ({}, {"transformers_weights": "../other.safetensors"}, "transformers_weights"),
        ({BLOCK + "key.weight": np.ones((12, 18))}, {"pruned_heads": {"0": [1]}}, "pruned_heads"),
        ({}, {"num_hidden_layers": 1}, "more layers"),
        ({BLOCK + "q_norm.weight": np.ones(6)}, {}, "q/k norm"),
        ({BLOCK + "distance_embedding.weight": np.ones(6)}, {}, "relative position"),
        ({BLOCK + "gate": np.ones(6)}, {}, "unknown feature"),
        ({BLOCK + "key.weight": np.ones((18, 18), np.int8)}, {}, "dequantise"),
        ({BLOCK + "key.weight": np.ones((9, 18))}, {}, "does not fit"),
        ({BLOCK + "key.weight": np.full((18, 18), np.nan)}, {}, "NaN"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(tmp_path, tensors, config, message):
    with pytest.raises(ea.InputError, match=message):
        ea.load(write(tmp_path, BERT[0] | tensors, BERT[1] | config), layer=0)


def test_damaged_checkpoints_get_clear_errors(tmp_path):
    weights = write(tmp_path, *BERT) / "model.safetensors"
    for options, message in [
        ({"layer": 2}, "use 0 to 1"),
        ({}, "`layer`"),
        ({"layer": 0, "head": 3}, "use 0 to 2"),
    ]:
        with pytest.raises(ea.InputError, match=message):
            ea.load(tmp_path, **options)
    weights.write_bytes(weights.read_bytes()[:-10])
    with pytest.raises(ea.InputError, match="truncated"):
        ea.load(tmp_path, layer=0)
    pickled = weights.rename(tmp_path / "pytorch_model.bin")
    for source in (tmp_path, pickled):
        with pytest.raises(ea.InputError, match="pickles are never loaded"):
            ea.load(source, layer=0)
    (tmp_path / "config.json").unlink()
    with pytest.raises(ea.InputError, match=r"no config\.json"):
        ea.load(tmp_path, layer=0)


def test_an_unreachable_hub_gets_a_clear_error(monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(ea.InputError, match="could not be fetched from the Hugging Face hub"):
        ea.load("someone/model", layer=0)


def test_a_gated_repository_is_not_called_missing(monkeypatch):
    import huggingface_hub

    class Gated(huggingface_hub.errors.GatedRepoError):
        def __init__(self):
            pass

    def refuse(*_):
        raise Gated

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(ea.InputError, match="is gated"):
        ea.load("someone/model", layer=0)
