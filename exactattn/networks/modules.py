"""Live torch modules. Torch is never imported here: whoever holds a module has imported it."""

import sys
from typing import Any

from exactattn.errors import InputError
from exactattn.models.origins import Stored
from exactattn.numbers.floating import FORMATS


def is_module(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def is_network(value: Any) -> bool:
    """Whether this is a whole transformers model. Whoever holds one has imported the module named here."""
    modelling = sys.modules.get("transformers.modeling_utils")
    return modelling is not None and isinstance(value, modelling.PreTrainedModel)


def is_part_of_network(value: Any) -> bool:
    kinds = type(value).__mro__
    return is_module(value) and any(kind.__module__.startswith("transformers.models.") for kind in kinds)


def is_readable_module(value: Any) -> bool:
    """Whether it is a `torch.nn.MultiheadAttention` with torch's own forward. Any other is a black box."""
    if not is_module(value):
        return False
    attention = sys.modules["torch"].nn.MultiheadAttention
    return isinstance(value, attention) and type(value).forward is attention.forward


def _format_name(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def float_format(tensor: Any) -> str | None:
    return name if (name := _format_name(tensor)) in FORMATS else None


def float_tensors(module: Any) -> list[Any]:
    """The tensors that set a module's format: its float parameters, or failing any, its float buffers."""
    parameters, buffers = list(module.parameters()), list(module.buffers())
    if any(tensor.is_meta for tensor in parameters + buffers):
        raise InputError(
            f"the {type(module).__name__} is on the meta device, which has no values; load its weights"
        )
    return [p for p in parameters if p.is_floating_point()] or [b for b in buffers if b.is_floating_point()]


def module_format(module: Any) -> str:
    """The name of the coarsest format among a module's float tensors."""
    names = set(map(_format_name, float_tensors(module)))
    return next((name for name in ("bfloat16", "float16", "float32") if name in names), "float64")


def stored_tensor(tensor: Any, size: int = 0) -> Stored:
    if tensor is None:
        return Stored.zeros(size)
    if (name := _format_name(tensor)) not in FORMATS:
        raise InputError(f"the module holds {name} weights; cast it to one of {', '.join(FORMATS)}")
    return Stored(tensor.detach().cpu().double().numpy().copy(), name)
