"""Calling a transformers model, or one of its attention modules alone, as one step of a use."""

import inspect
import math
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.networks.checkpoints.plans import Plan
from exactattn.networks.live.uses import Use, uses_of, whole


def part(network: Any, name: str) -> Any:
    try:
        return network.base_model.get_submodule(name)
    except AttributeError:
        raise InputError(
            f"has no module {name}, though it has its tensors; give the model as it was built"
        ) from None


def _fixed_input(config: Any, side: str) -> tuple[str, tuple[int, ...], int] | None:
    """Speech and images have one size. This gives the input's name and shape, and its number of tokens."""
    if config.model_type == "vit":
        image, patch = (np.broadcast_to(x, 2) for x in (config.image_size, config.patch_size))
        return (
            "pixel_values",
            (1, config.num_channels, *image.tolist()),
            1 + math.prod((image // patch).tolist()),
        )
    if config.model_type == "whisper" and side == "encoder":
        length = config.max_source_positions
        return "input_features", (1, config.num_mel_bins, 2 * length), length
    return None


def uses_for(config: Any, plans: Sequence[Plan], packs: bool) -> list[Use]:
    """Those that a stack with these layers takes. Text is cut to the positions that it has."""
    if fixed := _fixed_input(config, plans[0].block.side):
        return [whole(fixed[2], size=6), whole(fixed[2])]
    places = getattr(config, "max_target_positions", None) or getattr(config, "max_position_embeddings", None)
    if not places or getattr(config, "rope_parameters", None):
        return uses_of(plans, packs)
    # RoBERTa's positions start after its padding.
    reserved = 1 + (config.pad_token_id or 0) if "roberta" in config.model_type else 0
    return [use.cut(max(1, places - reserved)) for use in uses_of(plans, packs)]


def pads_memory(config: Any) -> bool:
    """Whether cross-attention takes a padding mask. Speech has one length, and needs none."""
    return bool(config.model_type != "whisper")


def run_stack(network: Any, plans: Sequence[Plan], use: Use, step: slice, cache: Any) -> Any:
    """Run the stack that has these layers. Returns the cache for the next step."""
    torch, config, side = sys.modules["torch"], network.config, plans[0].block.side
    zeros = partial(torch.zeros, dtype=network.dtype, device=network.device)
    tensor = partial(torch.tensor, device=network.device)
    stack = network.base_model if side == "layer" else part(network, side)
    if fixed := _fixed_input(config, side):
        stack(**{fixed[0]: zeros(fixed[1])})
        return None
    if use.splits and cache is None and side == "decoder":  # a lone one sizes its own by the encoder's depth
        transformers = sys.modules["transformers"]
        cache = transformers.EncoderDecoderCache(transformers.DynamicCache(), transformers.DynamicCache())
    rows, real = len(use.sequences), tensor(np.sign(use.sequences))
    inputs = {"inputs_embeds": zeros(rows, step.stop - step.start, config.hidden_size)}
    inputs |= {"use_cache": bool(use.splits)} | ({} if cache is None else {"cache": cache})
    if use.is_padded:
        inputs["attention_mask"] = real[:, : step.stop]
    if use.is_packed:
        inputs["position_ids"] = tensor(use.positions)
    if any(plan.block.mask == "cross" for plan in plans):
        inputs["encoder_hidden_states"] = zeros(rows, use.length, config.hidden_size)
        if use.is_padded and pads_memory(config):
            inputs["encoder_attention_mask"] = real
    output = stack(**inputs, return_dict=True)
    return output.cache if use.splits else None


def run_alone(module: Any, plans: Sequence[Plan], use: Use, step: slice, cache: Any) -> Any:
    """The same for a module outside its network, with the mask that its config describes."""
    torch, (plan,) = sys.modules["torch"], plans
    if use.splits and cache is None:
        cache = sys.modules["transformers"].DynamicCache()
    sees = np.array([plan.scoring.mask.sees(offset) for offset in range(-use.length, use.length)])
    offsets = np.arange(step.start, step.stop)[:, None] - np.arange(step.stop)
    together = use.sequences[:, step, None] == use.sequences[:, None, : step.stop]
    mask = np.where(sees[use.length + offsets] & together, 0, -np.inf)[:, None]
    tokens = torch.zeros(len(use.sequences), step.stop - step.start, module.config.hidden_size)
    angles = {"position_embeddings": ()} if plan.scoring.rotary else {}
    name = "layer_past" if "layer_past" in inspect.signature(module.forward).parameters else "cache"
    module(hidden_states=tokens, attention_mask=torch.tensor(mask), **{name: cache}, **angles)
    return cache
