"""Watching attention modules inside their running network.

The network makes its own masks, positions and caches. But each attention module gets random tokens in place
of the hidden states, and works in float64, so that neither tame inputs nor rounding hide a fault.
"""

import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.networks.checkpoints.plans import Plan
from exactattn.networks.live.uses import Use
from exactattn.networks.modes import undisturbed
from exactattn.numbers.matrices import Floats, floats

_LARGEST_TOKEN = 64
_ANGLE_ERROR = 5e-6  # relative; transformers computes angles in float32


@contextmanager
def widened(module: Any) -> Iterator[None]:
    """The module holds wide copies of its tensors, on the CPU, and is as it was afterwards."""
    held = [(x, x.data) for x in (*module.parameters(), *module.buffers())]
    with undisturbed(module):
        try:
            for x, data in held:
                x.data = _widened(data, wide_dtype(module)).clone()
            yield
        finally:
            for x, data in held:
                x.data = data


def wide_dtype(module: Any) -> Any:
    """float64, unless the module insists on float32, as GPT-2 does when it upcasts."""
    torch = sys.modules["torch"]
    return torch.float32 if getattr(module, "reorder_and_upcast_attn", False) else torch.float64


def _widened(x: Any, dtype: Any) -> Any:
    if not sys.modules["torch"].is_tensor(x):
        return x
    return x.cpu().to(dtype) if x.is_floating_point() else x.cpu()


def token_size(module: Any, plan: Plan) -> float:
    """The size of random entries at which a typical head's scores spread by about 1."""
    spread = float(plan.scoring.scale) * math.sqrt(plan.head_size)
    for role in "qk":
        name = next(name for roles, name in plan.block.projections.items() if role in roles)
        weight = module.get_submodule(name).weight.detach().cpu().double()
        spread *= math.sqrt(min(weight.shape) * float(weight.square().mean()))
    return 1 / max(math.sqrt(spread), 1 / _LARGEST_TOKEN)


@dataclass
class Watch:
    """One attention module during one use. Its hooks fill in `outputs`, by row and place."""

    module: Any
    plan: Plan
    use: Use
    size: float
    dim: int
    step: slice = field(default_factory=lambda: slice(0))
    outputs: dict[tuple[int, int], Floats] = field(default_factory=dict)
    reads_norm: bool = True  # its tokens were the very output of the norm in front
    fault: InputError | None = None
    is_running: bool = False
    _normalised: Any = None
    _like: Any = None
    _projected: list[Any] = field(default_factory=list)
    _during_call: ExitStack = field(default_factory=ExitStack)

    def attach(self, hooks: ExitStack, norm: Any) -> None:
        """Ours is the first hook before the module and the last after it, so the user's count as its own."""
        hooks.enter_context(self._during_call)
        hooks.enter_context(
            self.module.register_forward_pre_hook(self._before, prepend=True, with_kwargs=True)
        )
        hooks.enter_context(self.module.register_forward_hook(self._after))
        if self.plan.block.goes_on:
            projection = self.module.get_submodule(self.plan.block.projections["o"])
            hooks.enter_context(projection.register_forward_hook(self._after_projection))
        if norm is not None:
            hooks.enter_context(norm.register_forward_hook(self._after_norm))

    def _after_norm(self, _module: Any, _inputs: Any, output: Any) -> None:
        self._normalised = output

    def _after_projection(self, _module: Any, _inputs: Any, output: Any) -> None:
        self._projected.append(output.clone())

    def _exact_tables(self, handed: Any) -> tuple[Any, ...]:
        """The cosines and sines of the angles in float64. The network's own must be roundings of them."""
        torch, rotary = sys.modules["torch"], self.plan.scoring.rotary
        angles = self.use.positions[:, self.step, None] * np.tile(
            floats(rotary.frequencies if rotary else []), 2
        )
        gain = math.sqrt(rotary.amplitude) if rotary else 1
        tables = gain * np.cos(angles), gain * np.sin(angles)
        for ours, theirs in zip(tables, handed, strict=False):
            allowed = gain * (torch.finfo(theirs.dtype).eps + _ANGLE_ERROR * (1 + abs(angles)))
            if (
                theirs.shape[1:] != ours.shape[1:]
                or not (abs(theirs.cpu().double().numpy() - ours) <= allowed).all()
            ):
                self.fault = InputError(
                    f"its rotary_emb{self.use.words} does not compute the angles of its config; load the "
                    "model again"
                )
        return tuple(map(torch.from_numpy, tables))

    def _before(self, _module: Any, arguments: Any, keywords: Any) -> tuple[Any, Any]:
        torch, hidden = sys.modules["torch"], arguments[0] if arguments else keywords["hidden_states"]
        self.reads_norm &= self._normalised is hidden
        self.is_running, self._normalised, self._like, self._projected = True, None, hidden.new_zeros(0), []
        X, memory = self.use.tokens(self.dim, self.size)

        def fed(x: Any) -> Any:
            if x is hidden:
                x = torch.tensor(X[:, self.step])
            elif torch.is_tensor(x) and x.ndim == 3:
                x = torch.tensor(memory)
            return _widened(x, wide_dtype(self.module))

        keywords = {key: fed(x) for key, x in keywords.items()}
        if "position_embeddings" in keywords:
            keywords["position_embeddings"] = self._exact_tables(keywords["position_embeddings"])
        self._during_call.enter_context(widened(self.module))
        return tuple(map(fed, arguments)), keywords

    def _after(self, _module: Any, _inputs: Any, returned: Any) -> tuple[Any, ...]:
        self._during_call.close()
        if self.plan.block.goes_on and len(self._projected) != 1:
            self.fault = InputError(
                f"the output projection of {self.plan.label} does not run once; look for a replaced forward"
            )
        output = (self._projected or returned)[0]
        for row, _, places in self.use.watched():
            for place in (place for place in places if self.step.start <= place < self.step.stop):
                self.outputs[row, place] = floats(output[row, place - self.step.start].clone().numpy())
        self.is_running, is_tensor = False, sys.modules["torch"].is_tensor
        return tuple(x.to(self._like) if is_tensor(x) else x for x in returned)
