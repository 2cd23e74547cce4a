"""Live torch modules. Torch is never imported here: whoever holds a module has imported it."""

import sys
from typing import Any

from exactattn.errors import InputError
from exactattn.formats.checkpoints.layers import Scoring, Weights, attention_layer
from exactattn.formats.checkpoints.trials import Reading, try_module, undisturbed
from exactattn.models import Model
from exactattn.models.origins import Stored
from exactattn.models.parameters import with_source
from exactattn.numbers.floating import FORMATS
from exactattn.numbers.scalars import Scale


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


def _read(module: Any, scale: Scale) -> Reading:
    dim = module.embed_dim
    weights = [*stored_tensor(module.in_proj_weight).thirds(), stored_tensor(module.out_proj.weight)]
    biases = [*stored_tensor(module.in_proj_bias, 3 * dim).thirds(), stored_tensor(module.out_proj.bias, dim)]
    return Reading(weights, biases, module.num_heads, float(scale))


def model_from_module(module: Any) -> Model:
    """The self-attention of a `torch.nn.MultiheadAttention`, exactly, as seen by the last token.

    The module is then run, and refused if it does not compute what was read.
    """
    if not is_readable_module(module):
        raise InputError(
            f"cannot read the weights of a {type(module).__name__}; give a torch.nn.MultiheadAttention or "
            "a transformers model, write its weights as a Model (see docs/auditing.md), or use `recover` to "
            "learn the module from its outputs"
        )
    float_tensors(module)  # refuses a module without values
    with undisturbed(module):  # in training mode, even reading a parametrized weight can change it
        features = {
            "add_zero_attn": module.add_zero_attn,
            "add_bias_kv": module.bias_k is not None,
            "kdim or vdim other than embed_dim": module.in_proj_weight is None,
        }
        for feature, used in features.items():
            if used:
                raise InputError(f"{feature} is not expressible as a sum of heads; use a layer without it")
        scale = Scale.of(f"1/sqrt({module.head_dim})")
        reading = _read(module, scale)
        model = attention_layer(
            Weights(reading.weights, reading.biases), Scoring(reading.heads, reading.heads, scale)
        )
        trial = try_module(module, reading, lambda: _read(module, scale))
    return with_source(model, trial=trial)
