"""From the checker's own types to the package's, so that what is used is what was checked."""

from typing import Any

import numpy as np

from exactattn.checker import models as checked
from exactattn.checker.layers import Layer, LayerHead
from exactattn.models import AnyModel, Head, Model, Transformer
from exactattn.numbers.matrices import Matrix
from exactattn.numbers.scalars import Scale, to_fmpq
from exactattn.numbers.tokens import Query


def _plain_keys(head: checked.Head) -> dict[str, Any]:
    W = Matrix(tuple(np.array(factor, dtype=object) for factor in head.W))
    v = Matrix(tuple(np.array(factor, dtype=object).T for factor in reversed(head.v)))
    return {"W": W, "v": v, "u": head.u, "scale": Scale(head.scale)}


def _layer_keys(head: LayerHead) -> dict[str, Any]:
    keys = _plain_keys(head.plain)
    keys |= {"cap": head.cap, "window": head.window}
    if head.bias_reach or head.offset_bias[0]:
        keys["offset_bias"] = head.offset_bias
    if head.key_bias or head.query_bias or head.rotary or head.qk_norm:
        K_transposed, Q = keys.pop("W").factors
        keys |= {"K": K_transposed.T, "Q": Q, "u": None}
        keys |= {"key_bias": head.key_bias, "query_bias": head.query_bias}
    if head.rotary:
        keys |= vars(head.rotary)
    if norm := head.qk_norm:
        keys |= {"qk_eps": norm.eps, "key_gain": norm.key_gain, "query_gain": norm.query_gain}
    return keys


def model_of(model: checked.Model | Layer) -> AnyModel:
    in_front: dict[str, Any] = {}
    if isinstance(model, Layer):
        heads = [Head(**_layer_keys(head), mask=model.mask) for head in model.heads]
        if norm := model.norm:
            in_front = {"norm": norm.kind, "eps": norm.eps, "gain": norm.gain, "shift": norm.shift}
    else:
        heads = [Head(**_plain_keys(head)) for head in model.heads]
    if model.w is None:
        return Model(heads, model.c, **in_front)
    return Transformer(heads[0].score.W, heads[0].value.array(), model.w, scale=heads[0].scale)


def query_of(X: checked.Input) -> Query:
    return [{index: to_fmpq(entry) for index, entry in x.items()} for x in X]
