"""Black boxes: code that can be run but not read, as a function, a torch module or an ONNX file."""

import os
import re
from dataclasses import dataclass
from typing import Any

from exactattn.errors import InputError
from exactattn.formats.checkpoints.modules import is_module, module_format
from exactattn.keywords import keyword
from exactattn.models.evaluate import Evaluable
from exactattn.targets.functions import Function, import_function
from exactattn.targets.graphs import names_graph, open_graph
from exactattn.targets.modules import module_function


@dataclass(frozen=True)
class Box:
    """A function of NumPy arrays, with what its source tells of it."""

    function: Function
    batched: bool
    format: str | None = None
    dim: int | None = None


def names_box(target: Any) -> bool:
    if isinstance(target, str) and re.fullmatch(r"(.+\.py|[\w.]+):\w*", target):
        return not os.path.exists(target)
    return names_graph(target) or (callable(target) and not isinstance(target, Evaluable))


def _graph_box(path: Any, batched: bool) -> Box:
    graph = open_graph(path)
    if batched and not graph.batched:
        raise InputError(f"{os.fspath(path)}: takes N×d tokens, and no batch; leave out {keyword('batched')}")
    return Box(graph.function, graph.batched, graph.format, graph.dim)


def open_box(target: Any, *, batched: bool = False) -> Box:
    """The box that `names_box` saw. `batched` is the user's word that a function takes B×N×d."""
    if names_graph(target):
        return _graph_box(target, batched)
    function = import_function(target) if isinstance(target, str) else target
    if isinstance(function, type):
        raise InputError(f"{function.__name__} is a class; name an instance of it, or a function")
    dim = getattr(function, "embed_dim", None)
    if is_module(function):
        return Box(module_function(function), True, module_format(function), dim)
    return Box(function, batched, dim=dim)
