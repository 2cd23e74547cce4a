"""An ONNX file as a function of NumPy arrays, run by onnxruntime on the CPU."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactattn import limits
from exactattn.errors import InputError, quote, require
from exactattn.numbers.matrices import Floats
from exactattn.targets.functions import Function

_FORMATS = {"tensor(double)": "float64", "tensor(float)": "float32", "tensor(float16)": "float16"}
_FATAL_ONLY = 4  # onnxruntime would otherwise print each error that it also raises
# Up to onnxruntime 1.23 at least, these rewrite a float64 graph into one that it cannot run.
_FUSIONS = ["MatmulTransposeFusion", "MatMulScaleFusion"]
_WRAP = "or run it in a function of your own, and name that as file.py:function"


@dataclass(frozen=True)
class Graph:
    function: Function
    batched: bool  # it takes B×N×d, and not N×d
    format: str  # of its input
    dim: int | None  # where the file fixes it


def names_graph(target: Any) -> bool:
    return isinstance(target, str | os.PathLike) and os.fspath(target).lower().endswith(".onnx")


def _session(path: str) -> Any:
    if not os.path.isfile(path):
        raise InputError(f"{path}: no such file; check the path")
    runtime = require("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    # Idle threads that spin would take the processor from NumPy, which works between the calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return runtime.InferenceSession(
            path, options, ["CPUExecutionProvider"], enable_fallback=False, disabled_optimizers=_FUSIONS
        )
    except Exception as error:  # onnxruntime's errors share no other base
        cause = str(error).rpartition(" failed:")[2].strip()
        raise InputError(
            f"{path}: onnxruntime cannot load it ({quote(cause, 200)}); export it again"
        ) from None


def _tokens_input(session: Any, path: str) -> Any:
    """The graph's one input, which must take any number of float tokens."""
    inputs = session.get_inputs()
    if len(inputs) != 1:
        names = quote([entry.name for entry in inputs], 100)
        raise InputError(
            f"{path}: has the inputs {names}; export it with the tokens as its one input, {_WRAP}"
        )
    (tokens,) = inputs
    if tokens.type not in _FORMATS or len(tokens.shape) not in (2, 3):
        raise InputError(
            f"{path}: takes a {quote(tokens.type)} of shape {quote(tokens.shape, 60)}; export the attention "
            f"layer alone, on N×d or B×N×d tokens in float16, float32 or float64, {_WRAP}"
        )
    *batch, length, dim = tokens.shape
    if isinstance(length, int) or any(isinstance(size, int) and size != 1 for size in batch):
        raise InputError(
            f"{path}: takes only the shape {quote(tokens.shape, 60)}; export it with a dynamic axis for "
            "the tokens, and before it a dynamic batch or a batch of 1"
        )
    if isinstance(dim, int) and not 1 <= dim <= limits.WIDTH:
        raise InputError(f"{path}: takes tokens of width {dim:,}; the limits are 1 and {limits.WIDTH:,}")
    return tokens


def open_graph(target: Any) -> Graph:
    """The graph's first output, as a function of its one input."""
    path = os.fspath(target)
    session = _session(path)
    tokens = _tokens_input(session, path)
    format, batched, dim = _FORMATS[tokens.type], len(tokens.shape) == 3, tokens.shape[-1]
    wanted = [output.name for output in session.get_outputs()[:1]]

    def run(X: Floats) -> Any:
        return session.run(wanted, {tokens.name: X.astype(format, copy=False)})[0]

    def call(X: Floats) -> Any:
        if batched and tokens.shape[0] == 1:
            return np.concatenate([np.atleast_1d(run(x[None])) for x in X])
        return run(X)

    call.__name__ = os.path.basename(path)
    return Graph(call, batched, format, dim if isinstance(dim, int) else None)
