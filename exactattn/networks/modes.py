"""Running a torch module, and leaving it as it was."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any


def _set_training(module: Any, mode: bool) -> None:
    with suppress(NotImplementedError):  # a module from torch.export has its mode built in
        module.train(mode)


def _restore_modes(module: Any, modes: Mapping[Any, bool]) -> None:
    """Through `train`, outermost first: a LoRA layer takes its update out of its weight there."""
    for part in module.modules():
        if part.training != modes.get(part, part.training):
            _set_training(part, modes[part])


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Evaluation mode without gradients. Afterwards the modes and torch's generator are as they were."""
    torch = sys.modules["torch"]
    modes = {part: part.training for part in module.modules()}
    # Merging an update into a weight and taking it out again would leave a rounding behind.
    merging = [part for part in modes if part.training and type(part).train is not torch.nn.Module.train]
    weights = [(x, x.detach().clone()) for part in merging for x in part.parameters(recurse=False)]
    inferring = any(x.is_inference() for x in module.parameters())  # such tensors work in that mode alone
    with torch.inference_mode() if inferring else torch.no_grad(), torch.random.fork_rng(devices=[]):
        try:
            _set_training(module, False)
            yield
        finally:
            _restore_modes(module, modes)
            for tensor, before in weights:
                tensor.data.copy_(before)


@contextmanager
def undisturbed(module: Any) -> Iterator[None]:
    """`evaluating`, after which all of the module's tensors and attributes are as they were too."""
    torch = sys.modules["torch"]
    # Pruning sets attributes as the module runs, and a hook may replace a tensor or write into it.
    tables = [table for part in module.modules() for table in (vars(part), part._parameters, part._buffers)]
    entries = [dict(table) for table in tables]
    tensors = [(tensor, tensor.detach().clone()) for tensor in (*module.parameters(), *module.buffers())]
    try:
        with evaluating(module):
            yield
    finally:
        for table, before in zip(tables, entries, strict=True):
            table.clear()
            table.update(before)
        for tensor, before in tensors:
            if not torch.equal(tensor, before):
                tensor.data.copy_(before)
