"""Ways to misread which rows of a checkpoint belong to which head."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from exactattn.equivalence.distance.weights import Rows, Weights

_Item = TypeVar("_Item")


def _picked(items: Sequence[_Item], order: Sequence[int]) -> list[_Item]:
    return [items[index] for index in order]


def tiling(heads: int, size: int) -> list[int]:
    """For each query head, a head of the group that it reads if groups are tiled and not repeated."""
    return [head % (heads // size) * size for head in range(heads)]


def reordered(weights: Weights, order: Sequence[int], parts: Sequence[str]) -> Weights:
    """Each head takes these parts, such as "key", from the head that `order` names."""
    changes: dict[str, Any] = {part: _picked(getattr(weights, part), order) for part in parts}
    return replace(weights, **changes)


def transposed(weights: Weights, parts: Sequence[str]) -> Weights:
    """These square weights are read as [in, out], as GPT-2 stores them, in place of [out, in]."""
    heads = len(weights.output)
    changes: dict[str, Any] = {}
    for part in parts:
        if part == "output":
            changes[part] = np.split(np.vstack(weights.output).T, heads)
        else:
            old = getattr(weights, part)
            new = np.split(np.vstack([rows.weight for rows in old]).T, heads)
            changes[part] = [Rows(weight, rows.bias) for weight, rows in zip(new, old, strict=True)]
    return replace(weights, **changes)


def reversed_shards(heads: int, shards: int) -> list[int]:
    return np.arange(heads).reshape(shards, -1)[::-1].ravel().tolist()


def misread_fused(weights: Weights, size: int, shards: int, stored_stacked: bool) -> Weights:
    """One matrix holds all queries, keys and values, stacked or shard by shard, and is read the other way.

    `size` query heads share each key and value head.
    """
    heads, groups = len(weights.query), len(weights.query) // size
    stacked = [*weights.query, *weights.key[::size], *weights.value[::size]]
    parts = np.split(np.arange(len(stacked)), [heads, heads + groups])
    by_shard = np.hstack([part.reshape(shards, -1) for part in parts]).ravel()
    read = _picked(stacked, (np.argsort(by_shard) if stored_stacked else by_shard).tolist())
    keys, values = (
        [read[start + head // size] for head in range(heads)] for start in (heads, heads + groups)
    )
    return replace(weights, query=read[:heads], key=keys, value=values)
