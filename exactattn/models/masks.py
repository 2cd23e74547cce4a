"""Where tokens stand, and which of them a query sees.

A key's offset δ is the query's place less its own, so earlier keys have δ > 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

MaskKind = Literal["causal", "bidirectional", "cross"]
MASK_KINDS: tuple[MaskKind, ...] = get_args(MaskKind)
Offsets = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Layout:
    """The places of T queries and of N keys.

    With `runs`, there is one query, and each token that is given stands for that many keys in a row. A long
    gap of zero tokens then costs little.
    """

    queries: Offsets
    keys: Offsets
    runs: Offsets | None = None

    @classmethod
    def of(cls, length: int, places: Any) -> "Layout":
        """For the queries at these places of an input."""
        return cls(np.asarray(places), np.arange(length))

    @classmethod
    def of_runs(cls, offsets: list[Offsets]) -> "Layout":
        """For one query, and the offsets of each run."""
        return cls(np.zeros(1, np.int64), -np.concatenate(offsets), np.array(list(map(len, offsets))))

    @cached_property
    def offsets(self) -> Offsets:
        """T×N."""
        return self.queries[:, None] - self.keys


@dataclass(frozen=True)
class Mask:
    """Causal: δ ≥ 0. Bidirectional: every δ. Cross: δ ≠ 0. A window also asks for |δ| < window.

    A model that states no kind is defined at the last token only, where causal and bidirectional agree.
    """

    kind: MaskKind | None = None
    window: int | None = None

    def sees(self, offset: Any) -> Any:
        """For one offset, or for each in an array."""
        seen = offset >= 0 if self.kind == "causal" else (offset != 0) | (self.kind != "cross")
        return seen if self.window is None else seen & (abs(offset) < self.window)

    def __str__(self) -> str:
        return (self.kind or "not stated") + (f", with a window of {self.window:,}" if self.window else "")
