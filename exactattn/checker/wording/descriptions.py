"""The models of a claim, in a few lines each."""

from ..claims import Claim, Identifiability, Membership, models_of
from ..layers import Layer, LayerHead
from ..models import Head, Model, Rows
from ..phrases import SHOWN, counted, number
from .families import family_description, member_description


def description(claim: Claim) -> list[str]:
    """The models that the statements speak of, or their corners."""
    if isinstance(claim, Identifiability):
        return family_description(claim)
    if isinstance(claim, Membership):
        return member_description(claim)
    return [line for name, model in models_of(claim).items() for line in _model(name, model)]


def _model(name: str, model: Model | Layer) -> list[str]:
    kind = counted(len(model.heads), "head") if model.w is None else "a one-layer Transformer"
    lines = [f"{name}: {kind} of width {model.dim}, with {counted(model.outputs, 'output')}"]
    heads: tuple[Head | LayerHead, ...] = model.heads[:SHOWN]
    for index, head in enumerate(heads):
        parts = _head(head) if isinstance(head, Head) else _layer_head(head)
        lines.append(f"  head {index}: {', '.join(parts)}")
    lines += ["  ..."] if len(model.heads) > SHOWN else []
    lines += [f"  c = {_matrix((model.c,))}"] if any(model.c) else []
    lines += _layer(model) if isinstance(model, Layer) else []
    return lines + ([] if model.w is None else [f"  w = {_matrix((model.w,))}"])


def _head(head: Head) -> list[str]:
    parts = [f"W = {' '.join(map(_matrix, head.W))}", f"v = {' '.join(map(_matrix, head.v))}"]
    parts += [f"u = {_matrix((head.u,))}"] if any(head.u) else []
    return parts + ([f"scale * |scale| = {number(head.scale)}"] if head.scale != 1 else [])


def _layer_head(head: LayerHead) -> list[str]:
    vectors = {"key_bias": head.key_bias, "query_bias": head.query_bias, "offset_bias": head.offset_bias}
    parts = _head(head.plain) + [f"{key} = {_matrix((x,))}" for key, x in vectors.items() if x and any(x)]
    if rotary := head.rotary:
        parts += [f"frequencies = {_matrix((rotary.frequencies,))}", f"pairing = {rotary.pairing}"]
        parts += [f"amplitude = {number(rotary.amplitude)}"] if rotary.amplitude != 1 else []
    if norm := head.qk_norm:
        parts += [f"qk_eps = {number(norm.eps)}", f"key_gain = {_matrix((norm.key_gain,))}"]
        parts += [f"query_gain = {_matrix((norm.query_gain,))}"]
    parts += [f"cap = {number(head.cap)}"] if head.cap else []
    return parts + ([f"window = {head.window}"] if head.window else [])


def _layer(layer: Layer) -> list[str]:
    lines = [f"  mask = {layer.mask}"] if layer.mask else []
    if norm := layer.norm:
        vectors = f"gain = {_matrix((norm.gain,))}, shift = {_matrix((norm.shift,))}"
        lines.append(f"  norm = {norm.kind}, eps = {number(norm.eps)}, {vectors}")
    return lines


def _matrix(rows: Rows) -> str:
    shown = [" ".join(map(number, row[:SHOWN])) + " ..." * (len(row) > SHOWN) for row in rows[:SHOWN]]
    return f"[{'; '.join(shown)}{'; ...' * (len(rows) > SHOWN)}]"
