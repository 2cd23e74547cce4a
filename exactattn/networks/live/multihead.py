"""Running a `torch.nn.MultiheadAttention`, to test that it computes the weights that were read from it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.models import Model
from exactattn.models.origins import ModuleTest
from exactattn.models.parameters import with_source
from exactattn.networks.checkpoints.multihead import module_layer, module_weights, require_readable
from exactattn.networks.engine.allowance import Gauge
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer
from exactattn.networks.engine.probes import plan
from exactattn.networks.live.refusing import failure, refusal, require_agreement
from exactattn.networks.modes import undisturbed
from exactattn.networks.modules import float_format
from exactattn.numbers.floating import FORMATS

_LONGEST = 600  # tokens; past a window of 512
_WEIGHTS_UP_TO = 64  # tokens; asking for the attention weights takes another path through torch
_FLOAT32_SUMS = 4e-6  # of the largest output; what torch's kernels may lose in a sum over the longest input
_FINE_ENOUGH = 1e-3  # a resolution that no 16-bit format reaches


class _CannotRun(Exception):
    """The module gives no answer in the format of the input."""


class _OutOfRange(_CannotRun):
    """Even a faithful module would overflow."""


def _answers(module: Any, call: Callable[..., Any], X: Any) -> Iterator[Any]:
    """The module's outputs on B×N×d tokens, by each path through torch, and beside masked tokens."""
    torch, (batch, length, _) = sys.modules["torch"], X.shape
    calls: list[tuple[Any, dict[str, Any]]] = [(X, {"need_weights": False})]
    if length <= _WEIGHTS_UP_TO:
        padded = torch.cat([X, -X], dim=1)
        hidden = torch.arange(2 * length, device=X.device) >= length
        calls += [
            (X, {"need_weights": True}),
            (padded, {"need_weights": False, "key_padding_mask": hidden.expand(batch, -1)}),
            (padded, {"need_weights": False, "attn_mask": hidden.expand(2 * length, -1)}),
        ]
    for tokens, options in calls:
        x = (tokens if module.batch_first else tokens.transpose(0, 1)).clone()
        y = call(x, x, x, **options)[0]
        if y.shape != x.shape:
            raise ValueError(f"the output has shape {tuple(y.shape)}")
        yield (y if module.batch_first else y.transpose(0, 1))[:, :length]


def _resolution(module: Any, call: Callable[..., Any], layer: Layer, like: Any) -> float:
    """Test the module in the format of `like`. Returns the share of the outputs above which a fault shows."""
    torch, rng = sys.modules["torch"], np.random.default_rng(0)
    name = float_format(like) or "float64"
    gauge, shares = Gauge(layer, FORMATS[name], 1e-12 if name == "float64" else _FLOAT32_SUMS), []
    for stage in plan(layer, None, gauge.format, _LONGEST, True, rng):
        X = stage.draw(layer.dim, gauge.format, rng)
        try:
            answers = torch.cat(list(_answers(module, call, torch.from_numpy(X).to(like))))
        except Exception as error:  # hooks are the user's code, and may raise anything
            raise _CannotRun(failure(error)) from None
        if answers.dtype != like.dtype:
            raise _CannotRun(f"it answers {like.dtype} in another format")
        trial = Trial(np.tile(X, (len(answers) // len(X), 1, 1)), answers.cpu().double().numpy(), stage)
        if not gauge.overflows(trial):
            require_agreement(module, gauge, trial, f"length {stage.length}")
            # The module's own rounding may offset a fault by as much as is allowed.
            share = 2 * gauge.allowance(trial).max() / (abs(gauge.expected(trial)).max() or 1)
            shares += [] if stage.spare else [float(share)]
        elif not stage.spare:
            raise _OutOfRange(f"its outputs overflow {like.dtype}")
    return max(shares)


def _widened_resolution(module: Any, layer: Layer, dtype: Any) -> float:
    """The same test, with the module's tensors replaced for the time being by copies in a wider format."""
    torch = sys.modules["torch"]
    tensors = dict([*module.named_parameters(), *module.named_buffers()])
    wide = {name: tensor.to(dtype) for name, tensor in tensors.items() if tensor.is_floating_point()}

    def call(*inputs: Any, **options: Any) -> Any:
        return torch.func.functional_call(module, wide, inputs, options)

    return _resolution(module, call, layer, module.out_proj.weight.to(dtype))


def _finest_resolution(module: Any, layer: Layer) -> float:
    torch, like = sys.modules["torch"], module.out_proj.weight
    try:
        resolution = _resolution(module, module, layer, like)
    except _CannotRun as error:
        mixed = len({parameter.dtype for parameter in module.parameters()}) > 1
        if mixed or isinstance(error, _OutOfRange):  # no fault of the module, which can run when widened
            return _widened_resolution(module, layer, torch.float64)
        raise
    # Rounding hides faults that a wider format shows. But a weight that is computed as the module runs
    # would come out otherwise in that format, and a hook may hold narrow tensors of its own.
    held = (module.in_proj_weight, module.in_proj_bias, module.out_proj.weight, module.out_proj.bias)
    if all(x is None or isinstance(x, torch.nn.Parameter) for x in held):
        for wider in (torch.float32, torch.float64):
            if resolution > _FINE_ENOUGH and torch.finfo(wider).bits > torch.finfo(like.dtype).bits:
                with suppress(_CannotRun):
                    resolution = min(resolution, _widened_resolution(module, layer, wider))
    return resolution


def tested_module(module: Any) -> Model:
    """The module's self-attention, exactly, as seen by the last token. Refused unless it computes that."""
    require_readable(module)
    with undisturbed(module):  # in training mode, even reading a parametrized weight can change it
        model = module_layer(module, before := module_weights(module))
        autocast = sys.modules["torch"].autocast(module.out_proj.weight.device.type, enabled=False)
        try:
            with autocast, np.errstate(all="ignore"):  # overflow is looked for in the results
                resolution = _finest_resolution(module, Layer.of(model).with_mask(kind="bidirectional"))
        except _CannotRun as error:
            raise refusal(module, str(error)) from None
        after = module_weights(module)
    if resolution >= 1:
        raise InputError(
            f"the {type(module).__name__} loses its outputs to rounding, so running it tests nothing; "
            "look for huge weights or biases, or cast it to a wider format"
        )
    for old, new in zip((*before.weights, *before.biases), (*after.weights, *after.biases), strict=True):
        if not np.array_equal(old.values, new.values):
            raise refusal(module, "they change when it runs")
    return with_source(
        model, trial=ModuleTest(_LONGEST, resolution, bool(module.batch_first), ("whole", "padded"))
    )
