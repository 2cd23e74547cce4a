"""Reading the weights of a `torch.nn.MultiheadAttention`."""

from typing import Any

from exactattn.errors import InputError
from exactattn.models import Model
from exactattn.networks.checkpoints.layers import Scoring, Weights, attention_layer
from exactattn.networks.modules import float_tensors, is_readable_module, stored_tensor
from exactattn.numbers.scalars import Scale


def require_readable(module: Any) -> None:
    if not is_readable_module(module):
        raise InputError(
            f"cannot read the weights of a {type(module).__name__}; give a torch.nn.MultiheadAttention or "
            "a transformers model, write its weights as a Model (see docs/real-layers.md), or use `recover` "
            "to learn the module from its outputs"
        )
    float_tensors(module)  # refuses a module without values


def module_weights(module: Any) -> Weights:
    """Of a `torch.nn.MultiheadAttention`."""
    features = {
        "add_zero_attn": module.add_zero_attn,
        "add_bias_kv": module.bias_k is not None,
        "kdim or vdim other than embed_dim": module.in_proj_weight is None,
    }
    for feature, used in features.items():
        if used:
            raise InputError(f"{feature} is not expressible as a sum of heads; use a layer without it")
    dim = module.embed_dim
    weights = [*stored_tensor(module.in_proj_weight).thirds(), stored_tensor(module.out_proj.weight)]
    biases = [*stored_tensor(module.in_proj_bias, 3 * dim).thirds(), stored_tensor(module.out_proj.bias, dim)]
    return Weights(weights, biases)


def module_layer(module: Any, weights: Weights) -> Model:
    scale = Scale.of(f"1/sqrt({module.head_dim})")
    return attention_layer(weights, Scoring(module.num_heads, module.num_heads, scale))
