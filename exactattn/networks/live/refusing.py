"""Refusing a module that does not compute its weights, and naming what may be at fault."""

import math
import sys
from typing import Any

from exactattn.errors import InputError, quote
from exactattn.networks.engine.allowance import Gauge
from exactattn.networks.engine.answers import Trial
from exactattn.numbers.scalars import scientific


def _suspects(module: Any) -> str:
    """What the module has that could come between its weights and its outputs."""
    torch = sys.modules["torch"]
    everywhere = torch.nn.modules.module
    pruned = torch.nn.utils.prune.is_pruned(module) if "torch.nn.utils.prune" in sys.modules else False
    parts, is_torchs = list(module.modules()), isinstance(module, torch.nn.MultiheadAttention)
    signs = {
        "a forward hook": any(part._forward_hooks for part in parts),
        "pruning": pruned,
        "a forward pre-hook": any(part._forward_pre_hooks for part in parts) and not pruned,
        "a global hook": everywhere._global_forward_hooks or everywhere._global_forward_pre_hooks,
        "a parametrization": any(hasattr(part, "parametrizations") for part in parts),
        "a replaced forward": any("forward" in vars(part) for part in parts),
        "a changed head_dim": is_torchs and module.head_dim * module.num_heads != module.embed_dim,
    }
    patch = (
        "a patch to its code or torch's" if is_torchs else "a patch, or a setting changed since it was built"
    )
    return " and ".join(sign for sign, present in signs.items() if present) or patch


def failure(error: Exception, how: str = "") -> str:
    return f"running it{how} raised {type(error).__name__} {quote(str(error), 100)}"


def refusal(module: Any, finding: str) -> InputError:
    return InputError(
        f"the {type(module).__name__} does not compute the weights that it holds: {finding}. "
        f"Look for {_suspects(module)}; remove it, or use `recover` to learn the module from its outputs"
    )


def require_agreement(module: Any, gauge: Gauge, trial: Trial, where: str) -> None:
    if gap := gauge.gap(trial):
        share = abs(gap.answer - gap.expected) / (abs(gauge.expected(trial)).max() or 1)
        finding = f"off by a relative {scientific(share)}" if math.isfinite(share) else "not finite"
        raise refusal(module, f"on an input of {where} its output is {finding}")
