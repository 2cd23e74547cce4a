"""The ways in which people run a model: on whole inputs, padded, packed, and decoding from a cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from exactattn.errors import InputError
from exactattn.networks.checkpoints.plans import Plan
from exactattn.numbers.matrices import Floats

_LONGEST_WINDOW = 8_192  # tokens; the scores of one head then take half a gigabyte
_LOUD = 64  # times the size of the other tokens, so that one token shows among thousands


@dataclass(frozen=True, eq=False)
class Use:
    """One run. `sequences` is B×N: each token has the number of its sequence in the row, or 0 for padding."""

    words: str
    sequences: NDArray[np.int64]
    splits: tuple[int, ...] = ()  # a new call starts at each, with the earlier tokens in a cache
    size: float = 1  # at size 1 scores are near 1
    first: float = 1  # a factor on the first token that is no padding
    idle_mask: bool = False  # a mask is given though nothing is padded, as tokenizers do

    @property
    def length(self) -> int:
        return int(self.sequences.shape[1])

    @property
    def is_padded(self) -> bool:
        return self.idle_mask or not self.sequences.all()

    @property
    def is_packed(self) -> bool:
        return bool(self.sequences.max() > 1)

    @property
    def steps(self) -> list[slice]:
        edges = [0, *self.splits, self.length]
        return list(map(slice, edges, edges[1:]))

    @property
    def positions(self) -> NDArray[np.int64]:
        """1×N. They start again with each packed sequence."""
        places, row = np.arange(self.length), self.sequences[0]
        return (places - np.searchsorted(row, row) if self.is_packed else places)[None]

    def cut(self, length: int) -> "Use":
        splits = tuple(split for split in self.splits if split < length)
        return replace(self, sequences=self.sequences[:, :length], splits=splits)

    def tokens(self, dim: int, size: float) -> tuple[Floats, Floats]:
        """The hidden states, and the keys of cross-attention."""
        X, memory = np.random.default_rng(0).normal(0, size * self.size, (2, *self.sequences.shape, dim))
        X[:, np.flatnonzero(self.sequences[0])[0]] *= self.first
        return X, memory

    def watched(self) -> Iterator[tuple[int, list[int], list[int]]]:
        """The outputs to compare: a row, a sequence's places in that row, and some of those places."""
        for row, numbers in enumerate(self.sequences):
            for number in np.unique(numbers[numbers > 0]):
                sequence = np.flatnonzero(numbers == number).tolist()
                around_splits = (place for split in self.splits for place in (split - 2, split - 1, split))
                chosen = around_splits if self.splits else (sequence[0], sequence[len(sequence) // 2])
                yield row, sequence, sorted({*chosen, sequence[-1]}.intersection(sequence))


def _rows(*rows: str) -> NDArray[np.int64]:
    return np.array([list(map(int, row)) for row in rows])


def whole(length: int, size: float = 1) -> Use:
    return Use("", np.ones((1, length), np.int64), size=size)


def _past_window(window: int, sign: int) -> list[Use]:
    """The first token leaves the window, and then the cache. Under one sign or the other, heads seek it."""
    if window > _LONGEST_WINDOW:
        raise InputError(
            f"its window of {window:,} tokens is too long to test; save it with save_pretrained, and give "
            "the folder"
        )
    unpadded = replace(
        whole(window + 2), words=", past its window,", splits=(window + 1,), first=sign * _LOUD
    )
    return [
        unpadded,
        Use(", padded and past its window,", _rows("0" + "1" * (window + 1)), first=sign * _LOUD),
    ]


def uses_of(plans: Sequence[Plan], packs: bool) -> list[Use]:
    """For one stack of layers that takes text. `packs` says whether restarting positions parts sequences."""
    uses = [
        whole(7, size=6),  # large enough to reach a soft cap
        whole(600),
        Use(", in a padded batch,", _rows("111111111", "111110000", "000111111")),
        replace(whole(7), words=", under a mask of ones,", idle_mask=True),
    ]
    if not any(plan.scoring.rotary or plan.scoring.mask.window or plan.bias_table() for plan in plans):
        uses.append(Use(", padded in the middle,", _rows("111001111")))  # a gap would shift any positions
    if not any(plan.scoring.mask.kind == "causal" for plan in plans):
        return uses
    uses += [
        Use(", decoding from a cache,", _rows("111111111"), splits=(4, 5, 8)),
        Use(", decoding a padded batch from a cache,", _rows("111111111", "001111111"), splits=(4, 5, 8)),
    ]
    if packs:
        uses.append(Use(", as packed sequences,", _rows("111122222")))
    windows = sorted({window for plan in plans if (window := plan.scoring.mask.window)})
    return uses + [use for window in windows for sign in (1, -1) for use in _past_window(window, sign)]
