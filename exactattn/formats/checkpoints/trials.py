"""Running a live attention module, to test that it computes the weights that were read from it."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactattn.errors import InputError, quote
from exactattn.models.origins import Stored, Trial
from exactattn.numbers.scalars import scientific

# (batch, length, size of the tokens). At size 1 scores are near 1, so attention is neither even nor
# saturated. The longest input is past a window of 512 tokens.
_INPUTS = ((2, 1, 1), (2, 2, 1), (3, 7, 2), (2, 7, 1 / 8), (1, 64, 1), (1, 600, 1))
_WEIGHTS_UP_TO = 64  # tokens; asking for the attention weights takes another path through torch
_LARGEST_TOKEN = 64  # for an entry; tiny weights would otherwise call for tokens that overflow float16
_MARGIN = 8  # another order of the same operations may round this much worse than ours
_FINE_ENOUGH = 1e-3  # a resolution that no 16-bit format reaches
_FINEST = 1e-12  # float64 has no wider format against which to measure its rounding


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
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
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


@dataclass(frozen=True)
class Reading:
    """The query, key, value and output projections that were read, and how the heads use them."""

    weights: Sequence[Stored]
    biases: Sequence[Stored]
    heads: int
    scale: float

    def outputs(self, X: Any, *, key_bias: bool = True) -> Any:
        """The layer at every token of a B×N×d tensor, in that tensor's format."""
        torch = sys.modules["torch"]

        def project(index: int, x: Any) -> Any:
            weight, bias = (torch.tensor(part[index].values).to(X) for part in (self.weights, self.biases))
            return torch.nn.functional.linear(x, weight, bias if key_bias or index != 1 else None)

        heads = zip(*(project(index, X).chunk(self.heads, dim=-1) for index in range(3)), strict=True)
        means = [((q * self.scale) @ k.mT).softmax(dim=-1) @ v for q, k, v in heads]
        return project(3, torch.cat(means, dim=-1))

    def token_size(self) -> float:
        """The size of random entries at which a typical head's scores spread by about 1."""
        Q, K, b_query = self.weights[0].values, self.weights[1].values, self.biases[0].values
        keys = np.square(K).sum(axis=1)
        quadratic = self.scale * math.sqrt(keys @ np.square(Q).sum(axis=1) / self.heads)
        linear = self.scale * math.sqrt(keys @ np.square(b_query) / self.heads)
        return 1 / max(math.sqrt(quadratic), linear, 1 / _LARGEST_TOKEN)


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


def _largest(outputs: Any) -> float:
    """The largest norm of a token's output; NaN counts as infinite."""
    return float(outputs.norm(dim=-1).nan_to_num(math.inf, math.inf).max())


class _CannotRun(Exception):
    """The module gives no answer in the format of the input."""


class _OutOfRange(_CannotRun):
    """Even a faithful module would overflow."""


def _resolution(module: Any, call: Callable[..., Any], reading: Reading, like: Any) -> float:
    """Test the module in the format of `like`. Returns the share of the outputs above which a fault shows."""
    torch, rng, size = sys.modules["torch"], np.random.default_rng(0), reading.token_size()
    inputs = [
        torch.from_numpy(rng.normal(scale=size * factor, size=(batch, length, module.embed_dim))).to(like)
        for batch, length, factor in _INPUTS
    ]
    # The key bias has no effect but to add rounding error, so the reference leaves it out.
    expected = [reading.outputs(X.cpu().double(), key_bias=False) for X in inputs]
    # What a faithful module loses to rounding is measured, by doing its work in its format.
    rounding = max(
        _largest(reading.outputs(X).cpu().double() - y) for X, y in zip(inputs, expected, strict=True)
    )
    if not math.isfinite(rounding):
        raise _OutOfRange(f"its outputs overflow {like.dtype}")
    largest = max(map(_largest, expected)) or 1.0
    allowed = _MARGIN * rounding + max(torch.finfo(like.dtype).eps, _FINEST) * largest
    for X, y in zip(inputs, expected, strict=True):
        try:
            answers = list(_answers(module, call, X))
        except Exception as error:  # hooks are the user's code, and may raise anything
            raise _CannotRun(failure(error)) from None
        if any(answer.dtype != X.dtype for answer in answers):
            raise _CannotRun(f"it answers {X.dtype} in another format")
        if (miss := max(_largest(answer.cpu().double() - y) for answer in answers)) > allowed:
            share = f"off by a relative {scientific(miss / largest)}" if math.isfinite(miss) else "not finite"
            raise refusal(module, f"on an input of length {X.shape[1]} its output is {share}")
    return 2 * allowed / largest  # the module's own rounding may offset a fault by up to `allowed`


def _widened_resolution(module: Any, reading: Reading, dtype: Any) -> float:
    """The same test, with the module's tensors replaced for the time being by copies in a wider format."""
    torch = sys.modules["torch"]
    tensors = dict([*module.named_parameters(), *module.named_buffers()])
    wide = {name: tensor.to(dtype) for name, tensor in tensors.items() if tensor.is_floating_point()}

    def call(*inputs: Any, **options: Any) -> Any:
        return torch.func.functional_call(module, wide, inputs, options)

    return _resolution(module, call, reading, module.out_proj.weight.to(dtype))


def _finest_resolution(module: Any, reading: Reading) -> float:
    torch, like = sys.modules["torch"], module.out_proj.weight
    try:
        resolution = _resolution(module, module, reading, like)
    except _CannotRun as error:
        mixed = len({parameter.dtype for parameter in module.parameters()}) > 1
        if mixed or isinstance(error, _OutOfRange):  # no fault of the module, which can run when widened
            return _widened_resolution(module, reading, torch.float64)
        raise
    # Rounding hides faults that a wider format shows. But a weight that is computed as the module runs
    # would come out otherwise in that format, and a hook may hold narrow tensors of its own.
    held = (module.in_proj_weight, module.in_proj_bias, module.out_proj.weight, module.out_proj.bias)
    if all(x is None or isinstance(x, torch.nn.Parameter) for x in held):
        for wider in (torch.float32, torch.float64):
            if resolution > _FINE_ENOUGH and torch.finfo(wider).bits > torch.finfo(like.dtype).bits:
                with suppress(_CannotRun):
                    resolution = min(resolution, _widened_resolution(module, reading, wider))
    return resolution


def try_module(module: Any, reading: Reading, read_again: Callable[[], Reading]) -> Trial:
    """Raises InputError unless the module, which must be `undisturbed`, computes what was read."""
    try:
        with sys.modules["torch"].autocast(module.out_proj.weight.device.type, enabled=False):
            resolution = _finest_resolution(module, reading)
    except _CannotRun as error:
        raise refusal(module, str(error)) from None
    if resolution >= 1:
        raise InputError(
            f"the {type(module).__name__} loses its outputs to rounding, so running it tests nothing; "
            "look for huge weights or biases, or cast it to a wider format"
        )
    after = read_again()
    for old, new in zip((*reading.weights, *reading.biases), (*after.weights, *after.biases), strict=True):
        if not np.array_equal(old.values, new.values):
            raise refusal(module, "they change when it runs")
    return Trial(
        max(length for _, length, _ in _INPUTS), resolution, bool(module.batch_first), ("whole", "padded")
    )
