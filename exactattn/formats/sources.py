"""`load` and `save`: from whatever names or holds a model to the model, and back to a file."""

import json
import os
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from exactattn import limits
from exactattn.errors import InputError, quote
from exactattn.files import PathLike, read_file, write_file
from exactattn.formats.json_text import dump_json, parse_json
from exactattn.formats.model_data import HEAD_KEYS, format_of, located, model_from_data, model_to_data
from exactattn.formats.npz import dump_npz, parse_npz
from exactattn.keywords import keyword
from exactattn.models import AnyModel, Head, Model, Transformer
from exactattn.models.parameters import with_heads

_SAVE_ARRAYS = 'save W and v together with numpy.savez("model.npz", W=W, v=v), and give model.npz'
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".joblib")
_MODEL_KEYS = {*HEAD_KEYS, "c", "A", "w"}
_LONGEST_HEADER = 2**16  # bytes of a .safetensors header; one that lists a model's few arrays is far shorter


class Readable(ABC):
    """A source whose reader lives outside the core, such as a checkpoint."""

    @property
    @abstractmethod
    def has_layers(self) -> bool: ...

    @abstractmethod
    def read(self, layer: int | None, with_norm: bool) -> AnyModel: ...


def refuse_layer_options(layer: int | None, with_norm: bool) -> None:
    if layer is not None or with_norm:
        option = keyword("with_norm" if layer is None else "layer")
        raise InputError(f"{option} applies to checkpoints only; leave it out")


def _holds_bare_arrays(path: str) -> bool:
    """Whether a .safetensors file names its tensors as a model file does, and so is no checkpoint."""
    try:
        with open(path, "rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(min(length, _LONGEST_HEADER)))
    except (OSError, ValueError, RecursionError):  # the reader of checkpoints says what is wrong
        return False
    return isinstance(header, dict) and not _MODEL_KEYS.isdisjoint(header)


def refuse_other_formats(source: Any) -> None:
    """Raise InputError, with the way to a model file, if the source names a kind of file that is not read."""
    if not isinstance(source, str | os.PathLike) or os.path.isdir(source):
        return
    name = os.fspath(source)
    if name.lower().endswith(_PICKLES):
        raise InputError(
            f"{name}: pickles are never loaded. Load it yourself and, as NumPy arrays, {_SAVE_ARRAYS}; "
            "or save a transformers model with save_pretrained(folder), and give the folder"
        )
    if name.lower().endswith(".npy") or (name.endswith(".safetensors") and _holds_bare_arrays(name)):
        raise InputError(f"{name}: is neither a model file nor a checkpoint; {_SAVE_ARRAYS}")
    code = re.fullmatch(r"(.+\.py)(?::(\w+))?", name, re.IGNORECASE)
    if code is not None:
        target = shlex.quote(f"{code[1]}:{code[2] or 'function'}")
        raise InputError(
            f"{name}: is not a model file; a function is named as file.py:function, and for tokens of width "
            f"D its model is written by `exactattn recover {target} --dim D -o model.json`."
        )


def _is_npz(data: bytes) -> bool:
    """An archive's first member is named right after the 30 bytes of its header."""
    name_length = int.from_bytes(data[26:28], "little")
    return data.startswith(b"PK") and data[30 : 30 + name_length].endswith(b".npy")


def _parse_text(data: bytes) -> Any:
    """A table or a spreadsheet is not JSON with a slip in it, so no advice on JSON would mend it."""
    try:
        parsed = parse_json(data)
    except InputError:
        text = data.decode(json.detect_encoding(data), "replace")
        is_binary = "\0" in text
        resembles_json = "{" in text or (text.lstrip().startswith("[") and "," in text)
        if is_binary or (re.search(r"\d", text) and not resembles_json):
            raise InputError(
                'is not a model file, which is JSON such as {"W": [[1, 0], [0, 1]], "v": [1, 2]}; '
                f"write that, or {_SAVE_ARRAYS}"
            ) from None
        raise
    if isinstance(parsed, dict) and str(parsed.get("format")).startswith("exactattn.certificate/"):
        raise InputError("is a certificate, not a model; give it to `exactattn check`.")
    return parsed


def model_from_bytes(data: bytes, *, npz: bool = False) -> AnyModel:
    return model_from_data(parse_npz(data) if npz or _is_npz(data) else _parse_text(data))


def _whole(source: Any, layer: int | None, with_norm: bool) -> AnyModel:
    if isinstance(source, Readable):
        return source.read(layer, with_norm)
    refuse_other_formats(source)
    refuse_layer_options(layer, with_norm)
    if isinstance(source, Model | Transformer):
        return source
    if isinstance(source, Head):
        return Model([source])
    if isinstance(source, Mapping):
        return model_from_data(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{quote(source)} is not a model; give a model, a dict, or the path of a model file")
    npz = os.fspath(source).lower().endswith(".npz")
    data = read_file(source, limits.NPZ_BYTES if npz else limits.JSON_BYTES)
    with located(f"{source}: "):
        return model_from_bytes(data, npz=npz)


def load(
    source: Any,
    *,
    layer: int | None = None,
    head: int | None = None,
    output: int | None = None,
    with_norm: bool = False,
) -> AnyModel:
    """The model in a .json or .npz file, a dict, a checkpoint, a transformers model or an attention module.

    `layer` picks a checkpoint's layer, and `with_norm` includes the norm in front of it. `head` keeps one
    head, with the constant c, and `output` keeps one output coordinate. Raises InputError, naming the place,
    if the source is malformed or unsupported.
    """
    model = _whole(source, layer, with_norm)
    if isinstance(model, Transformer):
        if head or output:
            raise InputError(
                f"a Transformer has one head and one output; drop {keyword('head')} and {keyword('output')}"
            )
        return model
    if head is not None:
        if not 0 <= head < len(model.heads):
            raise InputError(f"{keyword('head', head)} is out of range; use 0 to {len(model.heads) - 1}")
        model = with_heads(model, [model.heads[head]])
    return model if output is None else model.output(output)


def write_model(model: AnyModel, path: PathLike, *, rounded: bool = False) -> None:
    npz = os.fspath(path).lower().endswith(".npz")
    # `rounded` leaves floats as they are. JSON then writes their shortest decimals, and .npz all their bits.
    data = {"format": format_of(model)} | model_to_data(model, rounded=rounded or npz)
    write_file(path, dump_npz(data) if npz else dump_json(data) + "\n")


def save(model: Head | AnyModel, path: PathLike) -> None:
    """Write a model without loss, as .npz if the path ends so and otherwise as JSON."""
    write_model(load(model), path)
