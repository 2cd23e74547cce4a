"""Small ONNX files, written node by node."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def write_graph(path, nodes, inputs, weights=(), dtype="float32"):
    """`inputs` maps names to shapes, and the output is `y`."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info("y", kind, None)],
        [numpy_helper.from_array(np.asarray(x, dtype), name) for name, x in dict(weights).items()],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def write_head(path, W, v, batch=("B",), dtype="float32"):
    """One head at every token, without a mask. `v` is d×m."""
    swap = [0, 2, 1] if batch else [1, 0]
    nodes = [
        helper.make_node("MatMul", ["x", "Wt"], ["queries"]),
        helper.make_node("Transpose", ["x"], ["keys"], perm=swap),
        helper.make_node("MatMul", ["queries", "keys"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["weights"], axis=-1),
        helper.make_node("MatMul", ["weights", "x"], ["means"]),
        helper.make_node("MatMul", ["means", "v"], ["y"]),
    ]
    return write_graph(path, nodes, {"x": [*batch, "N", len(W)]}, {"Wt": np.transpose(W), "v": v}, dtype)
