"""Models with the keys of `exactattn.model/2`, and inputs with runs of one token."""

from itertools import groupby
from typing import Any, TypeVar, get_args

from ..errors import Unreadable
from ..layers import Layer, LayerHead, Mask, Norm, NormKind, Pairing, Prompt, QKNorm, Rotary, Run
from ..models import Head, Vector
from ..work import Work
from .models import MODEL_FORMAT, read_model
from .numbers import MAX_TOKENS, integer, positive, token, vector
from .text import Object, fields, items

LAYER_FORMAT = "exactattn.model/2"
MAX_WINDOW = 2**24
MAX_LENGTH = 2**26  # room for the widest window on both sides of a query

_OF_PROJECTIONS = {"key_bias", "query_bias", "frequencies", "qk_eps"}
_HEAD_KEYS = _OF_PROJECTIONS | {"pairing", "amplitude", "key_gain", "query_gain"}
_HEAD_KEYS |= {"cap", "offset_bias", "mask", "window"}
_NORM_KEYS = {"norm", "eps", "gain", "shift"}
_NEEDS = {
    **dict.fromkeys(sorted(_OF_PROJECTIONS), "K"),
    **dict.fromkeys(("pairing", "amplitude"), "frequencies"),
    **dict.fromkeys(("key_gain", "query_gain"), "qk_eps"),
    **dict.fromkeys(("eps", "gain", "shift"), "norm"),
    "norm": "eps",
}
_Name = TypeVar("_Name", bound=str)


def is_layer(value: Any) -> bool:
    """Whether a model, which may be malformed, is written with more than the first format holds."""
    return isinstance(value, dict) and (value.get("format") == LAYER_FORMAT or _plain_part(value) != value)


def has_places(separation: Any) -> bool:
    """Whether a separation, which may be malformed, has `at` or a run."""
    if not isinstance(separation, dict):
        return False
    listed = separation.get("input")
    return "at" in separation or (isinstance(listed, list) and any(map(_is_run, listed)))


def read_layer(value: Any, place: str, work: Work) -> Layer:
    if not isinstance(value, dict):
        raise Unreadable(f"{place}: expected an object")
    plain = _plain_part(value)
    if value.get("format", LAYER_FORMAT) == LAYER_FORMAT:
        plain["format"] = MODEL_FORMAT
    elif is_layer(value):
        raise Unreadable(f'{place}.format: expected "{LAYER_FORMAT}"')
    model = read_model(plain, place, work)

    written = [(value, place)]
    if "heads" in value:
        written = [(head, f"{place}.heads[{index}]") for index, head in enumerate(value["heads"])]
    heads = tuple(_head(head, *where, work) for head, where in zip(model.heads, written, strict=True))
    masks = {_mask(*where) for where in written}
    if len(masks) > 1:
        raise Unreadable(f"{place}: the heads differ in their masks")
    return Layer(heads, model.c, model.w, masks.pop(), _norm(value, place, model.dim, work))


def _plain_part(model: Object) -> Object:
    """Without the later keys, where they may stand. `read_model` refuses any that stand elsewhere."""
    if "A" in model:
        return dict(model)
    if "heads" not in model:
        return _without(model, _HEAD_KEYS | _NORM_KEYS)
    heads = model["heads"]
    if isinstance(heads, list):
        heads = [_without(head, _HEAD_KEYS) if isinstance(head, dict) else head for head in heads]
    return _without(model, _NORM_KEYS) | {"heads": heads}


def _without(value: Object, keys: set[str]) -> Object:
    return {key: item for key, item in value.items() if key not in keys}


def _head(plain: Head, value: Object, place: str, work: Work) -> LayerHead:
    _require_companions(value, place)
    if "u" in value and (special := value.keys() & _OF_PROJECTIONS):
        raise Unreadable(f"{place}.u: cannot stand beside {min(special)}; give query_bias instead")
    rows = plain.inner_size
    key_bias, query_bias = (
        vector(value[key], f"{place}.{key}", rows, work) if key in value else None
        for key in ("key_bias", "query_bias")
    )
    offset_bias = vector(value.get("offset_bias", ["0"]), f"{place}.offset_bias", None, work)
    if len(offset_bias) % 2 == 0:
        raise Unreadable(f"{place}.offset_bias: expected an odd number of entries")
    return LayerHead(
        plain,
        key_bias,
        query_bias,
        rotary=_rotary(value, place, rows, work) if "frequencies" in value else None,
        qk_norm=_qk_norm(value, place, rows, work) if "qk_eps" in value else None,
        cap=positive(value["cap"], f"{place}.cap", work) if "cap" in value else None,
        offset_bias=offset_bias,
        window=integer(value["window"], f"{place}.window", 1, MAX_WINDOW) if "window" in value else None,
    )


def _rotary(head: Object, place: str, rows: int, work: Work) -> Rotary:
    frequencies = vector(head["frequencies"], f"{place}.frequencies", None, work)
    if 2 * len(frequencies) > rows:
        raise Unreadable(f"{place}.frequencies: {len(frequencies)} pairs do not fit in the rows of K")
    pairing: Pairing = _choice(head.get("pairing", "halves"), f"{place}.pairing", get_args(Pairing))
    return Rotary(frequencies, pairing, positive(head.get("amplitude", "1"), f"{place}.amplitude", work))


def _qk_norm(head: Object, place: str, rows: int, work: Work) -> QKNorm:
    gains = (_vector_or("1", head, key, place, rows, work) for key in ("key_gain", "query_gain"))
    return QKNorm(positive(head["qk_eps"], f"{place}.qk_eps", work), *gains)


def _mask(head: Object, place: str) -> Mask | None:
    if "mask" not in head:
        return None
    mask: Mask = _choice(head["mask"], f"{place}.mask", get_args(Mask))
    if mask == "cross" and "window" in head:
        raise Unreadable(f"{place}.window: cross-attention has none")
    return mask


def _norm(model: Object, place: str, dim: int, work: Work) -> Norm | None:
    _require_companions(model, place)
    if "norm" not in model:
        return None
    return Norm(
        kind=_choice(model["norm"], f"{place}.norm", get_args(NormKind)),
        eps=positive(model["eps"], f"{place}.eps", work),
        gain=_vector_or("1", model, "gain", place, dim, work),
        shift=_vector_or("0", model, "shift", place, dim, work),
    )


def _require_companions(value: Object, place: str) -> None:
    for key, needed in _NEEDS.items():
        if key in value and needed not in value:
            raise Unreadable(f"{place}.{key}: needs {needed} too")


def _vector_or(default: str, value: Object, key: str, place: str, length: int, work: Work) -> Vector:
    return vector(value.get(key, [default] * length), f"{place}.{key}", length, work)


def _choice(value: Any, place: str, names: tuple[_Name, ...]) -> _Name:
    if value not in names:
        raise Unreadable(f"{place}: expected one of {', '.join(names)}")
    return names[names.index(value)]


def read_prompt(separation: Object, dim: int, work: Work) -> Prompt:
    """The `input` and `at` of a separation. Neighbours that are equal become one run."""
    place = "separation.input"
    listed = [_run(item, place, dim, work) for item in items(separation["input"], place, most=MAX_TOKENS)]
    runs = [Run(x, sum(run.copies for run in same)) for x, same in groupby(listed, lambda run: run.token)]
    length = sum(run.copies for run in runs)
    if length > MAX_LENGTH:
        raise Unreadable(f"{place}: expected at most {MAX_LENGTH:,} tokens")
    at = integer(separation.get("at", str(length - 1)), "separation.at", 0, length - 1)
    return Prompt(tuple(runs), at)


def _is_run(item: Any) -> bool:
    return isinstance(item, dict) and "token" in item


def _run(item: Any, place: str, dim: int, work: Work) -> Run:
    if not _is_run(item):
        return Run(token(item, place, dim, work), 1)
    entries = fields(item, place, {"token", "count"})["token"]
    if isinstance(entries, list):
        entries = {str(index): x for index, x in enumerate(items(entries, f"{place}: token", dim))}
    return Run(token(entries, place, dim, work), integer(item["count"], f"{place}: count", 1, MAX_LENGTH))
