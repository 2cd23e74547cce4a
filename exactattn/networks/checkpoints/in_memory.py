"""A transformers model in memory, or one of its attention modules, read like a checkpoint."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.networks.checkpoints.config import Config, live_config
from exactattn.networks.checkpoints.plans import Plan
from exactattn.networks.checkpoints.tensors import row_ranges
from exactattn.networks.modules import float_format, float_tensors, is_network, stored_tensor
from exactattn.numbers.matrices import Floats, floats

_FLOAT32_ERROR = 4e-6  # relative; what transformers' own arithmetic may leave in a frequency


@dataclass(frozen=True)
class _Entry:
    shape: tuple[int, ...]
    format: str | None
    readable: bool = True


class LiveTensors:
    """A module's tensors, with the methods of `Tensors`. `path` is where the module stands in its network."""

    def __init__(self, module: Any, path: str, notes: Sequence[str]) -> None:
        tied = getattr(module, "all_tied_weights_keys", ())  # a saved checkpoint holds each of these once
        self._held = {path + name: x for name, x in module.state_dict().items() if name not in tied}
        self._notes = notes
        self.entries = {name: _Entry(tuple(x.shape), float_format(x)) for name, x in self._held.items()}

    def loaded(self, name: str) -> tuple[Floats, str]:
        return stored_tensor(self._held[name])

    def pieces(self, name: str) -> Iterator[Floats]:
        for rows in row_ranges(self.entries[name].shape):
            yield (self._held[name] if rows is None else self._held[name][rows]).cpu().double().numpy()

    def notes(self, compared: Sequence[str]) -> list[str]:
        return list(self._notes)


def _with_held_frequencies(network: Any, config: Config) -> tuple[Config, list[str]]:
    """Casting a model to 16 bits rounds its frequencies too, after which the config no longer gives them."""
    rotary = config.plans[0].scoring.rotary
    buffer = getattr(getattr(network.base_model, "rotary_emb", None), "inv_freq", None)
    if rotary is None or buffer is None or tuple(buffer.shape) != (len(rotary.frequencies),):
        return config, []
    held, format = stored_tensor(buffer)
    if np.allclose(held, floats(rotary.frequencies), rtol=_FLOAT32_ERROR, atol=0):
        return config, []
    if not np.isfinite(held).all():
        raise InputError("rotary_emb.inv_freq holds NaN or infinity; load the model again")
    rotary = replace(rotary, frequencies=tuple(map(Fraction, held.tolist())))
    plans = tuple(replace(plan, scoring=replace(plan.scoring, rotary=rotary)) for plan in config.plans)
    note = (
        f"the frequencies were read from rotary_emb.inv_freq, in {format}, and are not the config's; "
        "a cast rounds them, and from_pretrained(dtype=…) does not"
    )
    return replace(config, plans=plans), [note]


def _plan_of(module: Any, config: Config) -> Plan | None:
    """The layer that an attention module is, if it says so itself and holds all of that layer."""
    index, parts = getattr(module, "layer_idx", None), dict(module.named_modules())
    for plan in config.plans:
        block = plan.block
        if (plan.index, block.side, block.mask) == (index, "layer", "causal"):
            return plan if parts.keys() >= set(block.projections.values()) else None
    return None


def read_live(module: Any) -> tuple[Config, LiveTensors, Plan | None]:
    """The config and the tensors; and for an attention module outside its network, the layer that it is."""
    float_tensors(module)  # refuses a module without values
    if is_network(module):
        config, notes = _with_held_frequencies(module, live_config(module.config))
        return config, LiveTensors(module, "", notes), None
    if hasattr(module, "config") and (plan := _plan_of(module, config := live_config(module.config))):
        return config, LiveTensors(module, plan.in_module(""), []), plan
    raise InputError("does not say which attention layer it is; give the whole model, and choose the layer")
