"""From the tensors of a real attention layer to a sum of heads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.models import Head, Model
from exactattn.models.forms import Bilinear, Rotary
from exactattn.models.masks import Mask, Offsets
from exactattn.models.norms import NormKind
from exactattn.models.origins import IDLE, Origin, Stored
from exactattn.models.parameters import with_origins
from exactattn.numbers.matrices import Matrix, exact
from exactattn.numbers.scalars import Scale

_ONE = Stored(np.ones((1, 1)), "float64")
_ROWS_AT_ONCE = 128  # of a weight that is turned into exact numbers


@dataclass(frozen=True, eq=False)
class Scoring:
    """How a layer uses its tensors. Each key head serves a run of neighbouring query heads."""

    heads: int
    key_heads: int
    scale: Scale = field(default_factory=Scale)
    mask: Mask = field(default_factory=Mask)
    rotary: Rotary | None = None
    cap: float | None = None
    qk_eps: float | None = None
    buckets: Offsets | None = None  # for δ = −L … L, the row of the table of biases


@dataclass(frozen=True, eq=False)
class Weights:
    """The query, key, value and output weights, each [out, in], their biases, and what some families add."""

    weights: Sequence[Stored]
    biases: Sequence[Stored]
    gains: Sequence[Stored] = ()  # of the query's norm and the key's; all heads share them
    bias_table: Stored | None = None  # a column for each head


@dataclass(frozen=True, eq=False)
class StoredNorm:
    """The norm in front of a layer."""

    kind: NormKind
    eps: float
    gain: Sequence[Stored]  # terms that add up to it
    shift: Stored


def _itself(*terms: Stored) -> Origin:
    """The origin of a parameter that is a stored tensor, or the sum of several."""
    matrices = [term if term.values.ndim == 2 else term.part(None) for term in terms]
    return Origin(tuple((Stored(np.eye(len(matrix.values)), "float64"), matrix) for matrix in matrices))


def _check(tensors: Weights, scoring: Scoring) -> None:
    inner, width = tensors.weights[0].values.shape
    if inner % scoring.heads:
        raise InputError(
            f"{scoring.heads} heads do not divide {inner} query rows; correct the number of heads"
        )
    shared = (inner // scoring.heads * scoring.key_heads, width)
    shapes = {"query": (inner, width), "key": shared, "value": shared, "output": (width, inner)}
    for (name, shape), (weight, _), (bias, _) in zip(
        shapes.items(), tensors.weights, tensors.biases, strict=True
    ):
        if weight.shape != shape or bias.shape != shape[:1]:
            raise InputError(f"the {name} weight {weight.shape} or bias {bias.shape} does not fit the layer")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise InputError(
                f"the {name} weight or bias holds NaN or infinity; it may have overflowed in a cast"
            )


def _keywords(scoring: Scoring) -> dict[str, Any]:
    """Those of `Head` that no tensor gives."""
    return {
        "scale": scoring.scale,
        "cap": scoring.cap,
        "qk_eps": scoring.qk_eps,
        "mask": scoring.mask.kind,
        "window": scoring.mask.window,
        **(vars(scoring.rotary) if scoring.rotary else {}),
    }


def _rows(tensors: Weights, scoring: Scoring, head: int) -> tuple[slice, slice]:
    """A head's rows among the queries, and among the keys and values."""
    size = len(tensors.weights[0].values) // scoring.heads
    key_head = head // (scoring.heads // scoring.key_heads)
    return slice(head * size, (head + 1) * size), slice(key_head * size, (key_head + 1) * size)


def _head(tensors: Weights, scoring: Scoring, index: int, behind_norm: bool) -> Head:
    own, shared = _rows(tensors, scoring, index)
    (query, key, value, output), (query_bias, key_bias, _, _) = tensors.weights, tensors.biases
    parts = {"K": key.part(shared), "Q": query.part(own)}
    parts |= {"key_bias": key_bias.part(shared), "query_bias": query_bias.part(own)}
    if tensors.gains:
        parts["query_gain"], parts["key_gain"] = tensors.gains
    if tensors.bias_table is not None:
        parts["offset_bias"] = tensors.bias_table.part(scoring.buckets, index)
    V, O = value.part(shared), output.part(slice(None), own)
    keywords: dict[str, Any] = _keywords(scoring) | {name: part.values for name, part in parts.items()}
    head = Head(V=V.values, O=O.values, **keywords)

    origins = {"v": Origin(((V, O.transposed()),))}
    if isinstance(head.score.form, Bilinear):
        origins[IDLE] = _itself(parts.pop("key_bias"))  # it adds the same number to every score
        origins["W"] = Origin(((parts["K"], parts["Q"]),), scoring.scale)
        origins["u"] = Origin(((parts["K"], query_bias.part(own, None)),), scoring.scale)
    if head.score.features or behind_norm:
        origins |= {name: _itself(part) for name, part in parts.items()}
    return with_origins(head, origins)


def _constant(tensors: Weights, scoring: Scoring) -> tuple[Any, Origin]:
    """c = O·b_v + b_o, since the weights of each head's values add up to 1."""
    output, (_, _, value_bias, output_bias) = tensors.weights[3], tensors.biases
    of_heads = [value_bias.values[_rows(tensors, scoring, head)[1]] for head in range(scoring.heads)]
    b = Stored(np.concatenate(of_heads), value_bias.format)
    origin = Origin(((b.part(slice(None), None), output.transposed()), (_ONE, output_bias.part(None))))
    if not b.values.any():
        return output_bias.values, origin
    c = exact(output_bias.values)
    for start in range(0, len(b.values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        c += Matrix((output.values[:, rows],)).times(exact(b.values[rows]))
    return c.entries(), origin


def _exact_sum(terms: Sequence[Stored]) -> Any:
    """Floats if they hold it exactly, and otherwise fractions."""
    first, *rest = (term.values for term in terms)
    rounded, total = sum(rest, first), sum(map(exact, rest), exact(first))
    return rounded if exact(rounded) == total else total.entries()


def attention_layer(tensors: Weights, scoring: Scoring, norm: StoredNorm | None = None) -> Model:
    """One head for each query head, in order."""
    _check(tensors, scoring)
    heads = [_head(tensors, scoring, index, norm is not None) for index in range(scoring.heads)]
    c, origin = _constant(tensors, scoring)
    if norm is None:
        return with_origins(Model(heads, c), {"c": origin})
    model = Model(heads, c, norm=norm.kind, eps=norm.eps, gain=_exact_sum(norm.gain), shift=norm.shift.values)
    return with_origins(model, {"c": origin, "gain": _itself(*norm.gain), "shift": _itself(norm.shift)})
