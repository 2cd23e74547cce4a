"""Heads with positions, masks, caps and norms: float64, Arb, model files and a plain transcription agree."""

import cmath
import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn.models.score import Score

SAMPLE = Path(__file__).parents[1] / "samples" / "model-2-layer.json"


def random_layer(seed, dim=4, rows=5):
    """The data of a layer with a random choice of features."""
    rng = np.random.default_rng(seed)

    def draw(*shape):
        return (rng.integers(-8, 9, shape) / 8).tolist()

    def some(*options):
        return {key: value for option in options if rng.random() < 0.5 for key, value in option.items()}

    mask = ["causal", "bidirectional", "cross"][rng.integers(3)]
    heads = [
        {"K": draw(rows, dim), "Q": draw(rows, dim), "V": draw(2, dim), "O": draw(3, 2), "mask": mask}
        | some(
            {"key_bias": draw(rows), "query_bias": draw(rows)},
            {
                "frequencies": [1, 0.125],
                "pairing": ["halves", "adjacent"][rng.integers(2)],
                "amplitude": 1.25,
            },
            {"qk_eps": 0.25, "key_gain": draw(rows), "query_gain": draw(rows)},
            {"cap": 1.5},
            {"scale": -0.75},
            {"offset_bias": draw(5)},
            {} if mask == "cross" else {"window": 3},
        )
        for _ in range(2)
    ]
    norm = {"norm": ["layer", "rms"][rng.integers(2)], "eps": 0.125, "gain": draw(dim), "shift": draw(dim)}
    return {"heads": heads, "c": draw(3)} | some(norm)


def transcribed(data, X, at):
    """The formula of docs/files.md, one token at a time, rotating each by its own place."""

    def rms(x, eps):
        return x / math.sqrt(np.mean(x * x) + eps)

    def normed(x):
        if "norm" not in data:
            return x
        return rms(x - x.mean() * (data["norm"] == "layer"), data["eps"]) * data["gain"] + data["shift"]

    def projected(head, matrix, role, x, place):
        y = np.array(head[matrix]) @ x + head.get(f"{role}_bias", 0)
        y = rms(y, head["qk_eps"]) * head[f"{role}_gain"] if "qk_eps" in head else y
        for pair, theta in enumerate(head.get("frequencies", [])):
            i, j = (pair, pair + 2) if head["pairing"] == "halves" else (2 * pair, 2 * pair + 1)
            z = complex(y[i], y[j]) * cmath.exp(1j * theta * place) * math.sqrt(head["amplitude"])
            y[i], y[j] = z.real, z.imag
        return y

    total = np.array(data["c"])
    for head in data["heads"]:
        weights, values = [], []
        for place, x in enumerate(X):
            hidden = {"causal": place > at, "bidirectional": False, "cross": place == at}[head["mask"]]
            if hidden or abs(at - place) >= head.get("window", math.inf):
                continue
            x = x if head["mask"] == "cross" else normed(x)
            t = projected(head, "K", "key", x, place) @ projected(head, "Q", "query", normed(X[at]), at)
            t *= head.get("scale", 1)
            t = head["cap"] * math.tanh(t / head["cap"]) if "cap" in head else t
            weights.append(math.exp(t + head.get("offset_bias", [0] * 5)[2 + np.clip(at - place, -2, 2)]))
            values.append(np.array(head["O"]) @ head["V"] @ x)
        total = total + np.average(values, axis=0, weights=weights)
    return total


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(0, 7))
def test_every_evaluation_agrees(seed, at):
    data, X = random_layer(seed), np.random.default_rng(seed).integers(-8, 9, (8, 4)) / 4
    X[2:5], X[6] = 0, X[5]  # runs of one token
    model, expected = ea.load(data), transcribed(data, X, at)
    assert model(X, at=at) == pytest.approx(expected, abs=1e-12)
    for (low, high), y in zip(model.enclose(X, 100, at=at), expected, strict=True):
        assert high - low <= 2**-100 and abs(low - y) < 1e-12


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_a_file_holds_all_of_a_layer(seed, suffix, tmp_path):
    data, X = random_layer(seed), np.arange(20).reshape(5, 4) / 7 - 1
    if suffix == "npz":  # which stacks only heads of one kind
        data["heads"][1] = data["heads"][0] | {"K": data["heads"][1]["K"]}
    ea.save(data, tmp_path / f"m.{suffix}")
    assert ea.load(tmp_path / f"m.{suffix}").enclose(X, at=1) == ea.load(data).enclose(X, at=1)


def test_the_sample_of_version_2_opens_whole(tmp_path):
    data, X = json.loads(SAMPLE.read_text()), np.arange(20).reshape(5, 4) / 7 - 1
    ea.save(SAMPLE, tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["format"] == data["format"] == "exactattn.model/2"
    assert ea.load(SAMPLE)(X) == pytest.approx(transcribed(data, X, 4))


def test_parts_of_a_layer_keep_its_features():
    X = np.arange(20).reshape(5, 4) / 7 - 1
    whole, c = ea.load(SAMPLE)(X), ea.load(SAMPLE).c.astype(float)
    assert ea.load(SAMPLE, output=1)(X) == pytest.approx(whole[1])
    assert ea.load(SAMPLE, head=0)(X) + ea.load(SAMPLE, head=1)(X) - c == pytest.approx(whole)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"frequencies": [1, 2]}, "do not fit"),
        ({"pairing": "halves"}, "needs frequencies"),
        ({"frequencies": [1], "pairing": "odd"}, "choose from"),
        ({"frequencies": [1], "u": [1, 1]}, "query_bias instead"),
        ({"key_gain": [1, 1]}, "needs qk_eps"),
        ({"cap": 0}, "positive"),
        ({"offset_bias": [1, 2]}, "odd number"),
        ({"window": 1.5}, "whole number"),
        ({"window": 2, "mask": "cross"}, "has none"),
        ({"mask": ["causal"]}, "choose from"),
        ({"norm": "rms"}, "needs eps"),
        ({"norm": "rms", "eps": 1, "gain": [1]}, "must have size 2"),
    ],
)
def test_malformed_features_are_refused(keys, message):
    with pytest.raises(ea.InputError, match=message):
        ea.load({"K": np.eye(2), "Q": np.eye(2), "v": [1, 2], **keys})


def test_an_output_that_is_not_defined_is_refused():
    with pytest.raises(ea.InputError, match="states no mask"):
        ea.Head([[1]], [1])([[1], [2]], at=0)
    with pytest.raises(ea.InputError, match="needs a key"):
        ea.Head([[1]], [1], mask="cross").enclose([[1]])


@pytest.mark.parametrize(
    ("keys", "named"),
    [({"frequencies": [1]}, "rotary"), ({"window": 900}, "window"), ({"norm": "rms", "eps": 1}, "RMSNorm")],
)
@pytest.mark.parametrize(
    "use", [ea.recover, ea.certify, lambda x: ea.witness(of=x), lambda x: ea.canonical(ea.load(x))]
)
def test_what_needs_plain_heads_names_the_obstacle(keys, named, use):
    with pytest.raises(ea.InputError, match=named):
        use({"K": np.eye(2), "Q": np.eye(2), "v": [1, 2], **keys})


_HEAD = {"K": [[1, 2], [3, 0]], "Q": [[2, 0], [1, 1]], "v": [1, 2]}
_A_CHANGE_IN = {
    "form": {"frequencies": [1]},
    "scale": {"scale": 2},
    "cap": {"cap": 3},
    "offset_bias": {"offset_bias": [0, 0, 1]},
    "mask": {"window": 2},
}


@pytest.mark.parametrize("part", [field.name for field in dataclasses.fields(Score)])
def test_no_part_of_a_score_is_dropped(part, tmp_path):
    """A part that is added to `Score` fails here until files, `equiv` and the checker all know it."""
    changed = ea.load(_HEAD | _A_CHANGE_IN[part])
    ea.save(changed, tmp_path / "changed.json")
    X = np.random.default_rng(0).normal(size=(4, 2))
    assert ea.load(tmp_path / "changed.json")(X) == changed(X) != ea.load(_HEAD)(X)
    comparison = ea.equiv(_HEAD, changed)
    assert comparison.verdict == "different" and ea.check(comparison.certificate)
