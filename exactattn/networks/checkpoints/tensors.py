"""The tensors in a checkpoint's shards, read one at a time."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactattn.errors import InputError, quote, require, some_of
from exactattn.networks.checkpoints.files import INDEX_ENDING, CheckpointFiles, read_json
from exactattn.numbers.floating import FORMATS
from exactattn.numbers.matrices import Floats

_FLOATS = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}
_READABLE = {*_FLOATS, "BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64"}  # by NumPy
_SHARD = re.compile(r"model-\d+-of-\d+\.safetensors")
_PIECE = 2**20  # entries held at once, so that an embedding table need not fit in memory


def row_ranges(shape: tuple[int, ...]) -> Sequence[slice | None]:
    """The pieces in which to read a tensor; None is all of it."""
    if (size := math.prod(shape)) <= _PIECE:
        return [None]
    step = max(1, _PIECE * shape[0] // size)
    return [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]


@dataclass(frozen=True)
class Entry:
    shard: str
    dtype: str
    shape: tuple[int, ...]

    @property
    def readable(self) -> bool:
        return self.dtype in _READABLE

    @property
    def format(self) -> str | None:
        """None for what is no float."""
        return _FLOATS.get(self.dtype)


class Tensors:
    """Every tensor that transformers would read, starting from one file of weights or from an index."""

    def __init__(self, files: CheckpointFiles, start: str, dtype: str | None) -> None:
        require("ml_dtypes", "checkpoints")  # teaches NumPy bfloat16
        self._safetensors, self._files = require("safetensors", "checkpoints"), files
        self.entries: dict[str, Entry] = {}
        if start.endswith(INDEX_ENDING):
            index = read_json(files.path(start))
            self._read_shards(start, index.get("weight_map"))
            if dtype is None and isinstance(metadata := index.get("metadata"), dict):
                dtype = metadata.get("dtype")
        else:
            self._read_header(start)
        self.files = {start} | {entry.shard for entry in self.entries.values()}
        # transformers casts every weight to one type: failing a setting, that of the first that it meets.
        floats = (_FLOATS[entry.dtype] for entry in self.entries.values() if entry.dtype in _FLOATS)
        self.dtype = next(floats, "float32") if dtype is None else dtype
        if self.dtype not in _FLOATS.values():
            raise InputError(f"its dtype is {quote(self.dtype)}; set one of {', '.join(_FLOATS.values())}")

    @contextmanager
    def _open(self, shard: str) -> Iterator[Any]:
        if shard not in self._files.names:
            raise InputError(f"the shard {quote(shard, 80)} is missing; copy or download it again")
        try:
            with self._safetensors.safe_open(self._files.path(shard), framework="numpy") as file:
                yield file
        except (self._safetensors.SafetensorError, OSError) as error:
            raise InputError(
                f"{quote(shard, 80)} is truncated or damaged ({error}); copy or download it again"
            ) from None

    def _read_header(self, shard: str) -> None:
        with self._open(shard) as file:
            for name in file.keys():  # noqa: SIM118, the file is no dict
                if name in self.entries:
                    raise InputError(
                        f"the tensor {quote(name, 80)} is in both {quote(self.entries[name].shard, 80)} and "
                        f"{quote(shard, 80)}; save the checkpoint again"
                    )
                part = file.get_slice(name)
                self.entries[name] = Entry(shard, part.get_dtype(), tuple(part.get_shape()))

    def _read_shards(self, index: str, listed: object) -> None:
        """transformers loads all that the listed shards hold, wherever the index says that each tensor is."""
        if not isinstance(listed, dict) or not all(isinstance(shard, str) for shard in listed.values()):
            raise InputError(f"{quote(index, 80)}: weight_map must give a plain file name for each tensor")
        shards = sorted(set(listed.values()))
        for name in self._files.names:
            if _SHARD.fullmatch(name) and name not in shards:
                raise InputError(f"the shard {quote(name, 80)} is not in the index; remove it if it is stale")
        for shard in shards:
            if not shard.endswith(".safetensors"):  # transformers tells a shard's format by its name
                raise InputError(f"the shard {quote(shard, 80)} is not named .safetensors; save it as that")
            self._read_header(shard)
        for name in sorted(listed.keys() | self.entries.keys()):
            if name not in self.entries or self.entries[name].shard != listed.get(name):
                raise InputError(
                    f"the index and the shards disagree about {quote(name, 80)}; save the checkpoint again"
                )

    def loaded(self, name: str) -> tuple[Floats, str]:
        """A weight as transformers loads it, held exactly in float64, and its coarsest format on the way."""
        entry = self.entries[name]
        if (stored := _FLOATS.get(entry.dtype)) is None:
            raise InputError(f"{name} is stored as {entry.dtype}; dequantise it to a float format")
        with self._open(entry.shard) as file, np.errstate(all="ignore"):
            values = file.get_tensor(name)
            if self.dtype != "float64":  # torch too goes to 16 bits by way of float32
                values = values.astype(np.float32).astype(self.dtype)
            return values.astype(np.float64), min(stored, self.dtype, key=lambda f: FORMATS[f].precision)

    def _rounded_on_loading(self, name: str) -> bool:
        stored = _FLOATS.get(self.entries[name].dtype)
        return stored not in (None, self.dtype) and not np.can_cast(str(stored), self.dtype)

    def notes(self, compared: Sequence[str]) -> list[str]:
        """What a verdict on these tensors should say about how they were read."""
        notes = list(self._files.notes)
        if unread := [name for name in self._files.weight_files() if name not in self.files]:
            notes.append(f"these files of weights were not looked at: {some_of(unread)}")
        if any(map(self._rounded_on_loading, compared)):
            notes.append(f"its weights were rounded to {self.dtype}, as transformers loads them")
        return notes

    def pieces(self, name: str) -> Iterator[Floats]:
        """A readable tensor's stored values, some rows at a time."""
        entry = self.entries[name]
        with self._open(entry.shard) as file:
            for rows in row_ranges(entry.shape):
                yield (file.get_tensor(name) if rows is None else file.get_slice(name)[rows]).astype(
                    np.float64
                )
