"""The default tolerance follows the format of each tensor."""

import json
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from safetensors.numpy import load_file

import exactattn as ea
from tests import bert_edits
from tests.bert_edits import edited, layer_output, tiny_bert, write

BERT = tiny_bert(dim=12, heads=3)
SIXTEEN_BITS = pytest.mark.parametrize("dtype", [bfloat16, np.float16])


def cast(network, dtype):
    return {name: x.astype(dtype) for name, x in network[0].items()}, network[1]


@pytest.fixture
def folders(tmp_path):
    return lambda left, right: (write(tmp_path / "a", *left), write(tmp_path / "b", *right))


@pytest.mark.parametrize("narrow", [(0, "k"), (1, "k"), (1, "q"), (1, "v"), (1, "o")])
@pytest.mark.parametrize("factor", [1.03, 1.0001])
def test_a_narrow_bias_loosens_no_weight(folders, narrow, factor):
    layer, key = narrow
    changed = edited(*BERT, layer, lambda w, b, _: b.update({key: b[key].astype(bfloat16)}))
    changed = edited(*changed, 1, lambda w, b, _: w.update(q=w["q"] * np.float32(factor)))
    assert ea.equiv(*folders(BERT, changed)).verdict == "different"


def test_a_narrow_layer_loosens_no_other(folders):
    changed = edited(*BERT, 0, bert_edits.cast_to_float16)
    changed = edited(*changed, 1, lambda w, b, _: w.update(v=w["v"] * np.float32(1.0001)))
    result = ea.equiv(*folders(BERT, changed))
    assert [layer["verdict"] for layer in result.to_json()["layers"]] == ["close", "different"]
    assert result.rtol == 2**-8


@SIXTEEN_BITS
@pytest.mark.parametrize("key", "qkvo")
@pytest.mark.parametrize("kind", ["spread", "scaled", "one head", "low rank"])
def test_a_change_of_one_percent_is_no_cast(folders, dtype, key, kind):
    rng = np.random.default_rng(0)

    def change(w, b, _):
        part = w[key].copy()
        view = (part.T if key == "o" else part)[:4] if kind == "one head" else part
        low_rank = np.outer(*(rng.normal(size=size) for size in view.shape))
        update = {"scaled": view, "low rank": low_rank}.get(kind, rng.normal(size=view.shape))
        view += 0.01 * update * np.linalg.norm(view) / np.linalg.norm(update)
        w[key] = part

    assert ea.equiv(*folders(edited(*BERT, 0, change), cast(BERT, dtype)), layer=0).verdict == "different"


@SIXTEEN_BITS
@pytest.mark.parametrize("kind", ["plain", "tiny layer", "subnormal", "dead head", "cancelling"])
def test_an_honest_cast_is_close_and_its_bound_holds(folders, dtype, kind):
    def shape(w, b, _):
        w.update({key: x.copy() for key, x in w.items()})
        if kind == "subnormal":
            w["k"] *= np.float32(1e-6)
        if kind == "dead head":
            w["v"][:4] *= np.float32(1e-10)
        if kind == "cancelling":
            w["k"][1::2], w["q"][1::2] = w["k"][::2] * np.float32(1.01), -w["q"][::2]

    original = edited(*(tiny_bert(dim=2, heads=2) if kind == "tiny layer" else BERT), 0, shape)
    result = ea.equiv(*folders(original, cast(original, dtype)), layer=0)
    assert result.verdict == "close"
    X = np.random.default_rng(1).normal(size=(5, original[1]["hidden_size"]))
    gap = layer_output(*original, 0, X) - layer_output(*cast(original, dtype), 0, X)
    assert 0 < np.linalg.norm(gap) <= result.bound(np.linalg.norm(X, axis=1).max())
    if kind == "cancelling":
        assert "magnifies" in repr(result)
        assert result.rtol > 0.01


@pytest.mark.parametrize("permuted", [False, True])
@pytest.mark.parametrize(("kind", "dtype"), [("v", np.float16), ("W", bfloat16), ("c", bfloat16)])
def test_a_cast_that_spoils_the_layer_is_different(folders, kind, dtype, permuted):
    def shape(w, b, _):
        w.update({key: x.copy() for key, x in w.items()})
        if kind == "v":  # underflows in part, so that no head falls silent
            w["v"], w["o"] = w["v"] * np.float32(2e-7), w["o"] * np.float32(5e4)
            b["v"], b["o"] = np.zeros_like(b["v"]), np.zeros_like(b["o"])
        if kind == "W":
            b["q"] = np.zeros_like(b["q"])
            w["k"][::2] *= 3000
            w["k"][1::2], w["q"][1::2] = w["k"][::2] * np.float32(1.001), -w["q"][::2]
        if kind == "c":
            b["v"] = b["v"] * np.float32(1e4)
            b["o"] = b["o"] - w["o"] @ b["v"]

    original = edited(*BERT, 0, shape)
    narrow = cast(edited(*original, 0, bert_edits.permute_heads) if permuted else original, dtype)
    X = np.random.default_rng(1).normal(size=(5, 12))
    before, after = (layer_output(*network, 0, X) for network in (original, narrow))
    assert np.linalg.norm(before - after) > 0.1 * np.linalg.norm(before)
    result = ea.equiv(*folders(original, narrow), layer=0)
    assert result.verdict == "different"
    assert permuted or f"spoil {kind}" in result.cause


@pytest.mark.parametrize("apart", [0, 1e-4])
def test_a_cast_that_spoils_cancelling_heads_is_different(folders, apart):
    def twins(w, b, _):
        for tensors in (w, b):
            tensors.update({key: x.copy() for key, x in tensors.items()})
        for key in "qk":
            w[key][4:8], b[key][4:8] = w[key][:4] * (1 + apart), b[key][:4]
        w["v"][:4] *= 1000
        w["v"][4:8], w["o"][:, 4:8], b["v"][:] = -1.001 * w["v"][:4], w["o"][:, :4], 0

    original = edited(*BERT, 0, twins)
    narrow, X = cast(original, bfloat16), np.random.default_rng(1).normal(size=(5, 12))
    before, after = (layer_output(*network, 0, X) for network in (original, narrow))
    assert np.linalg.norm(before - after) > np.linalg.norm(before)
    assert ea.equiv(*folders(original, narrow), layer=0).verdict == "different"


def test_the_damage_to_many_faint_heads_adds_up(folders):
    def faint(w, b, _):
        small = np.arange(64) > 0
        w["v"], w["o"] = w["v"] * np.where(small, 1e-8, 1)[:, None], w["o"] * np.where(small, 2e6, 1)
        b["v"], b["o"] = np.zeros(64), np.zeros(64)

    original = edited(*tiny_bert(dim=64, heads=64, layers=1), 0, faint)
    narrow = edited(*original, 0, lambda w, *_: w.update(v=w["v"].astype(np.float16)))
    assert "spoil v" in ea.equiv(*folders(original, narrow)).cause


@pytest.mark.parametrize("part", ["weight", "bias"])
def test_a_huge_entry_hides_no_change_in_the_others(folders, part):
    name = f"encoder.layer.0.attention.output.dense.{part}"

    def network(factor):
        tensor = BERT[0][name] * np.float32(factor)
        tensor[0] = 64
        return BERT[0] | {name: tensor}, BERT[1]

    assert ea.equiv(*folders(network(1), cast(network(1), bfloat16))).verdict == "close"
    assert ea.equiv(*folders(network(1), cast(network(1.1), bfloat16))).verdict == "different"


@pytest.mark.parametrize("form", [lambda model: model, ea.canonical])
def test_a_head_added_to_a_loaded_layer_is_no_rounding(tmp_path, form):
    layer = ea.load(write(tmp_path, *BERT), layer=0)
    head = layer.heads[0]
    steered = ea.Model([*layer.heads, head.with_value(head.v / 100)], layer.c)
    assert ea.equiv(form(layer), form(steered)).verdict == "different"


@SIXTEEN_BITS
@pytest.mark.parametrize("edit", [bert_edits.permute_heads, bert_edits.rescale_query_and_key])
def test_a_conversion_may_be_cast_but_not_changed(folders, dtype, edit):
    converted = edited(*BERT, 0, edit)
    assert ea.equiv(*folders(BERT, cast(converted, dtype)), layer=0).verdict == "close"
    changed = edited(*converted, 0, lambda w, b, _: w.update(q=w["q"] * np.float32(1.01)))
    assert ea.equiv(*folders(BERT, cast(changed, dtype)), layer=0).verdict == "different"


@pytest.mark.parametrize(("share", "verdict"), [(1, "close"), (0.9999, "different")])
def test_a_folded_value_bias_is_measured_against_its_terms(folders, share, verdict):
    def fold(w, b, _):
        b["o"], b["v"] = b["o"] + np.float32(share) * (w["o"] @ b["v"]), np.zeros_like(b["v"])

    def cancel(w, b, _):
        b["v"] = b["v"] * np.float32(100)
        b["o"] = b["o"] - w["o"] @ b["v"]

    cancelling = edited(*BERT, 0, cancel)
    assert ea.equiv(*folders(cancelling, edited(*cancelling, 0, fold)), layer=0).verdict == verdict


@pytest.mark.parametrize("choice", [{}, {"head": 1}, {"output": 2}, {"head": 2, "output": 0}])
def test_the_tolerance_travels_with_a_model_but_not_into_a_file(folders, tmp_path, choice):
    paths = folders(BERT, cast(BERT, bfloat16))
    left, right = (ea.load(path, layer=0, **choice) for path in paths)
    result = ea.equiv(left, right)
    assert result.verdict == ea.equiv(ea.canonical(left), ea.canonical(right)).verdict == "close"
    assert "for bfloat16" in repr(result)
    if not choice:
        assert result.rtol == ea.equiv(*paths, layer=0).rtol
    assert ea.equiv(left, right, rtol=1e-5).verdict == "different"
    ea.save(left, tmp_path / "left.npz")
    ea.save(right, tmp_path / "right.npz")
    assert ea.equiv(tmp_path / "left.npz", tmp_path / "right.npz").verdict == "different"


@pytest.mark.hub
def test_distilgpt2_with_its_value_bias_folded_is_close(tmp_path):
    from huggingface_hub import hf_hub_download

    name, block = "distilbert/distilgpt2", "transformer.h.2.attn."
    tensors = load_file(hf_hub_download(name, "model.safetensors"))
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_text())
    value_bias = tensors[block + "c_attn.bias"][2 * 768 :]
    terms = value_bias[:, None] * tensors[block + "c_proj.weight"]
    tensors[block + "c_proj.bias"] += terms.cumsum(axis=0)[-1]  # one by one, the order that rounds worst
    value_bias[:] = 0
    assert ea.equiv(name, write(tmp_path, tensors, config), layer=2).verdict == "close"


@pytest.mark.slow
@pytest.mark.parametrize("heads", [6, 3])
@pytest.mark.parametrize(("slip", "verdict"), [(1, "close"), (1.01, "different")])
def test_small_heads_can_be_rescaled_and_cast(tmp_path, heads, slip, verdict):
    network = tiny_bert(dim=12, heads=heads)
    original = write(tmp_path / "original", *network)
    for number, factor in enumerate(np.linspace(1.1, 3, 12, dtype=np.float32)):

        def rescale(w, b, _, factor=factor):
            for part in (w, b):
                part.update(q=part["q"] * factor * np.float32(slip), k=part["k"] / factor)

        changed = write(tmp_path / str(number), *cast(edited(*network, 0, rescale), bfloat16))
        assert ea.equiv(original, changed, layer=0).verdict == verdict


def test_rtol_is_refused_for_transformers_even_if_they_are_equal():
    model = ea.Transformer([[1]], [[1]], [1])
    with pytest.raises(ea.InputError, match="`rtol`"):
        ea.equiv(model, model, rtol=0.1)
