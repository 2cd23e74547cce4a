"""Budgets, boxes that misbehave, options, and the command."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import exactattn as ea
from exactattn.cli import app
from tests.networks.graphs import write_head
from tests.networks.ports import DIM, PORT, audit


class Counting:
    def __init__(self):
        self.inputs = []

    def __call__(self, X):
        self.inputs += list(X) if X.ndim == 3 else [X]
        return PORT(X)


@pytest.mark.parametrize(
    ("batched", "budget", "verdict"),
    [(False, None, "consistent"), (True, 12, "consistent"), (True, 3, "undecided")],
)
def test_every_input_is_counted_and_a_budget_is_kept(batched, budget, verdict):
    result = audit(box := Counting(), batched=batched, max_queries=budget)
    assert result.verdict == verdict and result.queries == len(box.inputs) <= (budget or 100)
    if result:
        assert {1, 2, 24} <= {len(X) for X in box.inputs} <= set(range(25))


def test_the_budget_that_is_asked_for_suffices():
    needed = int(audit(PORT, max_queries=1).cause.split("at least ")[1].split(",")[0])
    assert audit(PORT, max_queries=needed) and not audit(PORT, max_queries=needed - 1)
    assert audit(PORT.but(swapped=True), max_queries=1).verdict == "different"


def test_the_seed_fixes_the_inputs():
    first, again, other = (audit(PORT.but(window=2), seed=seed).input for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("value", "length"), [(np.nan, 1), (np.inf, 2), (np.nan, 24)])
def test_one_answer_that_is_not_finite_is_a_difference(value, length):
    def box(X):
        Y = PORT(X)
        Y[0, 3] = value if len(X) == length else Y[0, 3]
        return Y

    result = audit(box)
    assert (result.verdict, len(result.input), result.at, result.output) == ("different", length, 0, 3)
    assert f"returns {value}" in result.cause and result.to_json()["outputs"]["right"] is None


@pytest.mark.parametrize(
    ("box", "message"),
    [
        (lambda X: PORT(X)[:, :5], r"gives 5 outputs and the reference 16"),
        (lambda X: PORT(X).T, "one vector a token"),
        (lambda X: PORT(X)[:2], "one vector a token"),
        (lambda X: PORT(X).ravel(), "gives 32 output"),
        (lambda X: PORT(X)[:0], "one vector a token"),
        (lambda X: (PORT(X), None), "return the outputs alone"),
        (lambda X: None, "not a number"),
        (lambda X: PORT(X) + 0j, "not a number"),
        (lambda X: 1 / 0, "ZeroDivisionError"),
        (lambda X: PORT(X) if len(X) < 20 else 1 / 0, "answered inputs of 8 tokens, and failed at 24"),
    ],
)
def test_a_box_that_raises_or_returns_something_else_gets_no_verdict(box, message):
    with pytest.raises(ea.InputError, match=message) as caught:
        audit(box)
    assert caught.value.queries > 0


def test_a_box_may_overwrite_its_input_and_reuse_its_output():
    buffer = np.zeros((24, DIM), "float32")

    def box(X):
        buffer[: len(X)] = PORT(X)
        X[:] = 0
        return buffer[: len(X)]

    assert audit(box)


def test_a_random_box_and_a_misplaced_batch_axis_are_exposed():
    rng = np.random.default_rng(0)
    assert "as dropout" in audit(lambda X: PORT(X * rng.normal(1, 0.1, X.shape))).cause
    assert "batch first" in audit(lambda X: PORT(X.swapaxes(0, 1)).swapaxes(0, 1), batched=True).cause


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": 32_769}, "max_length"),
        ({"max_length": 1}, "max_length"),
        ({"max_queries": 0}, "max_queries"),
        ({"seed": -1}, "seed"),
        ({"answers": "exact"}, "an audit takes one of"),
        ({"rtol": 1e-3}, "compares weights"),
        ({"with_norm": True}, "checkpoints only"),
    ],
)
def test_bad_options_are_refused_before_any_query(options, message):
    with pytest.raises(ea.InputError, match=message):
        audit(box := Counting(), **options)
    assert not box.inputs


def test_the_box_goes_second_and_its_options_need_one():
    with pytest.raises(ea.InputError, match="put the reference first"):
        ea.equiv(PORT, PORT.model)
    with pytest.raises(ea.InputError, match="applies to black boxes"):
        ea.equiv(PORT.model, PORT.model, seed=0)


@pytest.mark.parametrize("key", ["scale", "cap", "amplitude", "qk_eps"])
def test_a_setting_past_float64_is_refused(key):
    head = ea.Head(K=np.eye(2), Q=np.eye(2), v=[1, 2], frequencies=[1], **{key: "1e1000"})
    for run in (lambda: head(np.eye(2)), lambda: ea.equiv(head, np.sum)):
        with pytest.raises(ea.InputError, match="too large for float64"):
            run()


def test_a_slip_in_a_box_file_is_given_its_line(tmp_path):
    (tmp_path / "box.py").write_text("import math\ndef f(X)\n")
    with pytest.raises(ea.InputError, match=r"box\.py, line 2: expected ':'"):
        audit(f"{tmp_path}/box.py:f")


def test_an_onnx_file_is_a_box(tmp_path):
    W, v = np.random.default_rng(0).integers(-4, 5, size=(2, 3, 3)) / 4
    path = write_head(tmp_path / "head.onnx", W, v)
    assert ea.equiv(ea.Head(W, v, mask="bidirectional"), path, max_length=8).answers == "float32"
    assert ea.equiv(ea.Head(W, v, mask="bidirectional"), path, max_length=8)
    assert "lacks the causal mask" in ea.equiv(ea.Head(W, v, mask="causal"), path, max_length=8).cause
    with pytest.raises(ea.InputError, match="width 3"):
        audit(path)


def test_the_command_gives_each_verdict_its_exit_code(tmp_path, monkeypatch):
    def run(box, *options):
        done = CliRunner().invoke(app, ["equiv", "mean.json", box, "--max-length", "8", "--json", *options])
        return done.exit_code, json.loads(done.stdout)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "mean.json").write_text('{"W": [[0]], "v": [3]}')
    (tmp_path / "box.py").write_text("right = lambda X: 3 * X.mean()\nwrong = lambda X: 3 * X.sum()")
    runs = [run("box.py:right"), run("box.py:wrong"), run("box.py:right", "--max-queries", "2")]
    verdicts = [(code, printed["verdict"]) for code, printed in runs]
    assert verdicts == [(0, "consistent"), (1, "different"), (3, "undecided")]
    (_, passed), (_, failed), _ = runs
    assert passed["queries"] > 0 and "more than 8 tokens" in passed["not_tested"][-1]
    X = np.array(failed["input"])
    assert failed["outputs"] == pytest.approx({"left": 3 * X.mean(), "right": 3 * X.sum()})
