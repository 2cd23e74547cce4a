"""Checkpoints, torch modules and ONNX files, in the forms in which the core reads or runs them."""

import os
from dataclasses import dataclass, replace
from typing import Any

from exactattn.errors import InputError
from exactattn.formats.sources import Readable, load, refuse_layer_options, refuse_other_formats
from exactattn.keywords import keyword
from exactattn.models import AnyModel
from exactattn.networks.boxes import module_function
from exactattn.networks.checkpoints.files import is_checkpoint
from exactattn.networks.checkpoints.reader import Checkpoint
from exactattn.networks.graphs import names_graph, open_graph
from exactattn.networks.live.multihead import tested_module
from exactattn.networks.live.transformers import LiveCheckpoint
from exactattn.networks.modules import is_module, is_part_of_network, module_format
from exactattn.targets.boxes import Box, Runnable, names_box, open_box


def open_side(source: Any) -> Checkpoint | AnyModel:
    """A checkpoint with all its layers, or else the one model that the source holds."""
    refuse_other_formats(source)
    if is_checkpoint(source):
        return LiveCheckpoint(source) if is_module(source) else Checkpoint(source)
    if is_part_of_network(source):
        return LiveCheckpoint(source).layer(None)
    return tested_module(source) if is_module(source) else load(source)


@dataclass(frozen=True)
class Saved(Readable):
    """A checkpoint on disk or on the hub."""

    source: Any

    @property
    def has_layers(self) -> bool:
        return is_checkpoint(self.source)

    def read(self, layer: int | None, with_norm: bool) -> AnyModel:
        if isinstance(side := open_side(self.source), Checkpoint):
            return side.layer(layer, with_norm)
        refuse_layer_options(layer, with_norm)
        return side


class Code(Saved, Runnable):
    """Something to run. If it is a torch module, its weights may be readable too."""

    def box(self, batched: bool) -> Box:
        if names_graph(self.source):
            graph = open_graph(self.source)
            if batched and not graph.batched:
                name = os.fspath(self.source)
                raise InputError(f"{name}: takes N×d tokens, and no batch; leave out {keyword('batched')}")
            return Box(graph.function, graph.batched, graph.format, graph.dim, is_file=True)
        box = open_box(self.source, batched=batched)
        if is_module(module := box.function):
            return replace(box, function=module_function(module), batched=True, format=module_format(module))
        return box


def names_code(source: Any) -> bool:
    return names_box(source) or names_graph(source)


def adapted(source: Any) -> Any:
    """Whatever a user gave as a model or a target, as the core takes it."""
    if names_code(source):
        return Code(source)
    return Saved(source) if is_checkpoint(source) else source
