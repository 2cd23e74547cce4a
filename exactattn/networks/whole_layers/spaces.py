"""Each head's output space: the span of its vectors Mₕa over keys near one at which the heads were split."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.linalg import qr

from exactattn.errors import Mismatch, Undecided, counted
from exactattn.keywords import keyword
from exactattn.networks.whole_layers.box import Box, directions, orthogonal_rows, size
from exactattn.networks.whole_layers.separation import (
    REPEATS,
    Design,
    Sheet,
    Split,
    ask_sheet,
    find_heads,
    follow_heads,
)
from exactattn.networks.whole_layers.single_tokens import Sum
from exactattn.networks.whole_layers.sizing import Sizes
from exactattn.numbers.matrices import Floats

# Each try at a split: the factor on the keys' size, and the least and greatest on the queries'.
_TRIES = ((1, 0.3, 4), (1, 0.1, 10), (0.3, 0.3, 30), (1, 1, 4), (0.1, 0.3, 100), (1, 0.3, 100)) * 2
_MOST_STARTS = 3
_FIRST_STEP, _LEAST_STEP = 0.6, 0.03
_ABOVE_NOISE, _DOUBTFUL = 2, 10


@dataclass(frozen=True)
class Spaces:
    bases: list[Floats]  # for each head, r orthonormal rows of length m
    error: float  # of a typical row

    @property
    def crowded(self) -> bool:
        """Whether they have more directions than there are outputs."""
        return any(sum(map(len, self.bases)) > basis.shape[1] for basis in self.bases)


@dataclass(frozen=True)
class _Start:
    key: Floats
    design: Design
    sheet: Sheet
    split: Split


def _design(dim: int, heads: int, sizes: Sizes, spread: Sequence[float], rng: np.random.Generator) -> Design:
    width, count = min(dim, 5 + heads // 8), 4 * heads + 24
    lengths = np.geomspace(spread[0], spread[1], count)[:, None]
    subspace = orthogonal_rows(rng, dim)[:width] * sizes.query
    coordinates = directions(rng, count, width) * lengths / math.sqrt(width)
    return Design(subspace, coordinates, REPEATS[np.arange(count) % len(REPEATS)])


def overlap(outputs: int) -> Undecided:
    return Undecided(
        f"the heads' output spaces overlap, in the {outputs} outputs, so the answers do not tell their "
        f"values apart; choose one output with {keyword('output')}, and use float64 or exact answers"
    )


def _starts(box: Box, total: Sum, sizes: Sizes, bound: int, rng: np.random.Generator) -> Iterator[_Start]:
    """Keys at which the heads were split. When the tries run out, it raises the likely reason."""
    outputs, expected, most = len(total.c), min(bound, 12), 0
    for shrink, *spread in _TRIES:
        key = directions(rng, 1, box.dim)[0] * sizes.key * shrink
        while True:
            design = _design(box.dim, expected, sizes, spread, rng)
            sheet = ask_sheet(box, total, key, design)
            if (heads := sheet.rank()) <= expected or expected == bound:
                break
            expected = min(bound, heads)
        if heads > bound:
            least = "" if heads < min(sheet.answers.shape) else "at least "
            raise Mismatch(
                f"its answers at one key span {least}{heads} directions, and a head gives one. Likely, it "
                f"has more heads; raise {keyword('heads')}"
            )
        most = max(most, heads)
        split = find_heads(sheet, heads, total.rounding, rng) if heads == most > 0 else None
        if split is not None:
            missing = np.linalg.norm(split.vectors.sum(axis=0) - key @ total.S)
            if missing < 10 * split.errors.sum():
                yield _Start(key, design, sheet, split)
    if most == outputs:
        raise overlap(outputs)
    raise Undecided(
        f"the answers show {counted(most, 'head')}, but their weights could not be told apart as sigmoids. "
        "Likely, the scores are not bilinear (a q/k norm or a soft cap), or are too faint, or too alike, "
        f"for {box.format.name}"
    )


def _fewer_queries(start: _Start) -> Design:
    """Those that tell most about the sigmoids, and no more than it takes to follow them."""
    thetas = start.split.thetas
    parts = [start.sheet.weights(thetas).T, *start.sheet.slopes(thetas)]
    telling = np.hstack([np.linalg.qr(part)[0] for part in parts])
    count = len(thetas) + thetas.shape[1] + 4
    return start.design.rows(np.sort(qr(telling.T, mode="r", pivoting=True)[1][:count]))


def _spans(splits: list[Split]) -> Spaces:
    """Of each head's vectors, what stands above the noise."""
    scaled = np.stack([split.vectors / split.errors[:, None] for split in splits], axis=1)
    _, strengths, rows = np.linalg.svd(scaled, full_matrices=False)
    floor = _ABOVE_NOISE * (1 + math.sqrt(len(splits)))
    # If there are more directions than outputs, the faintest may be noise after all.
    surplus = np.sort(strengths, axis=None)[: -scaled.shape[2]]
    clear = strengths > np.clip(surplus.max(initial=0), floor, _DOUBTFUL * floor)
    bases = [head[kept] for head, kept in zip(rows, clear, strict=True) if kept.any()]
    return Spaces(bases, float(np.median(1 / strengths[clear])) if bases else math.inf)


def _followed(box: Box, total: Sum, start: _Start, rng: np.random.Generator) -> Spaces | None:
    """None if the heads are lost at the keys near the start."""
    design, splits, step = _fewer_queries(start), [start.split], _FIRST_STEP
    needed = 4
    while step > _LEAST_STEP:
        key = start.key + step * size(start.key) * directions(rng, 1, box.dim)[0]
        key *= size(start.key) / size(key)
        sheet = ask_sheet(box, total, key, start.design if step < _FIRST_STEP / 8 else design)
        if (split := follow_heads(sheet, start.split, total.rounding, rng)) is None:
            step *= 0.7
            continue
        step = min(_FIRST_STEP, 1.1 * step)
        splits.append(split)
        if len(splits) >= needed:
            spaces = _spans(splits)
            largest = max(map(len, spaces.bases), default=0)
            needed = largest + 3 + largest // 16
            if spaces.crowded or (len(splits) >= needed and largest):
                return spaces
    return None


def output_spaces(box: Box, total: Sum, sizes: Sizes, bound: int, rng: np.random.Generator) -> Spaces:
    crowded = False
    for start in islice(_starts(box, total, sizes, bound, rng), _MOST_STARTS):
        if (spaces := _followed(box, total, start, rng)) is None:
            continue
        if not spaces.crowded:
            return spaces
        if crowded:  # once may be two heads that were taken for each other
            raise overlap(len(total.c))
        crowded = True
    raise Undecided(
        "the heads were told apart at one key, but were lost at the keys near it. Likely, their scores are "
        f"too faint, or too alike, for {box.format.name}"
    )
