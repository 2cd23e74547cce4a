import numpy as np
import pytest
from onnx.helper import make_node

import exactattn as ea
from exactattn.numbers.floating import FORMATS
from exactattn.targets.functions import Outputs, float_source
from tests.networks.graphs import write_graph, write_head

RNG = np.random.default_rng(0)
W, V = RNG.normal(size=(3, 3)), RNG.normal(size=(3, 2))
X = RNG.integers(-4, 5, size=(4, 5, 3)) / 4
MODEL = ea.Head(W, V)


@pytest.mark.parametrize("batch", [(), (1,), ("B",)])
@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-5), ("float64", 1e-13)])
def test_an_onnx_file_answers_at_the_last_token(tmp_path, batch, dtype, error):
    ask = ea.open_oracle(write_head(tmp_path / "head.onnx", W, V, batch, dtype))
    assert abs(ask(X) - MODEL(X)).max() < error
    assert (ask.dim, ask.queries) == (3, 4)


def test_a_head_is_recovered_from_an_onnx_file(tmp_path):
    result = ea.recover(str(write_head(tmp_path / "head.onnx", W, V)), output=1)
    assert result.status == "estimated" and abs(np.array(result.W, float) - W).max() < 1e-4


@pytest.mark.parametrize(
    ("inputs", "dtype", "message"),
    [
        ({"x": [1, 8, 3]}, "float32", "dynamic axis"),
        ({"x": [2, "N", 3]}, "float32", "dynamic batch"),
        ({"x": ["B", "N"]}, "int64", "attention layer alone"),
        ({"x": ["N"]}, "float32", "attention layer alone"),
        ({"x": ["N", 10**6]}, "float32", "limits"),
        ({"x": ["N", 3], "mask": ["N", "N"]}, "float32", "one input"),
    ],
)
def test_graphs_that_take_something_else_are_refused(tmp_path, inputs, dtype, message):
    path = write_graph(tmp_path / "other.onnx", [make_node("Identity", ["x"], ["y"])], inputs, dtype=dtype)
    with pytest.raises(ea.InputError, match=message):
        ea.open_oracle(path)


def test_a_class_is_not_taken_for_a_box():
    with pytest.raises(ea.InputError, match="dict is a class; name an instance"):
        ea.recover(dict, dim=2)


def test_bad_files_and_options_are_refused_quietly(tmp_path, capfd):
    path = write_head(tmp_path / "head.onnx", W, V, batch=())
    (tmp_path / "cut.onnx").write_bytes(path.read_bytes()[:100])
    for target, options, message in [
        (tmp_path / "missing.onnx", {}, "no such file"),
        (tmp_path / "cut.onnx", {}, "cannot load it"),
        (path, {"dim": 4}, "width 3"),
        (path, {"batched": True}, "no batch"),
        (path, {"answers": "exact"}, "answers in floats"),
    ]:
        with pytest.raises(ea.InputError, match=message):
            ea.open_oracle(target, **options)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("batched", [False, True])
def test_a_function_may_return_every_token(batched):
    assert np.array_equal(ea.open_oracle(lambda x: 2 * x, dim=3, batched=batched)(X), 2 * X[:, -1])
    outputs = Outputs(None, scalar=False, every_token=True)
    source = float_source(lambda x: 2 * x, FORMATS["float64"], batched=batched, labels=False, outputs=outputs)
    assert np.array_equal(source.evaluate(X[:1]), 2 * X[:1].reshape(1, -1))


def test_answers_of_another_shape_are_refused():
    with pytest.raises(ea.InputError, match="one vector a token"):
        ea.open_oracle(lambda x: x.T, dim=3)(X)
