"""Where a difference lies, when no edit of the reference explains it: in which heads or outputs."""

from collections.abc import Sequence

import numpy as np

from exactattn.networks.audit.fitting import Clue
from exactattn.networks.engine.layer import Layer
from exactattn.numbers.matrices import Floats

_CLEAR = 3  # a part is named only if the misses elsewhere are this many times smaller
_FEW_OUTPUTS, _FEW_HEADS = 8, 4


def _beside(layer: Layer, heads: Sequence[int], gaps: Floats) -> Floats:
    """What is left of T×m gaps outside all that these heads can write."""
    basis = np.linalg.qr(np.vstack([layer.formula.heads[head][1].factors[-1] for head in heads]).T).Q
    left: Floats = gaps - gaps @ basis @ basis.T
    return left


class Misses:
    """The box's answers less the reference's, a row for each token of the clues."""

    def __init__(self, layer: Layer, clues: Sequence[Clue]) -> None:
        gaps = [(clue.answers - layer(clue.X, clue.places)).reshape(-1, layer.outputs) for clue in clues]
        self._layer, self._gaps = layer, np.vstack(gaps)
        self._allowances = np.repeat([clue.allowance for clue in clues], list(map(len, gaps)), axis=0)
        self._excess = abs(self._gaps / self._allowances)

    def outputs(self) -> list[int]:
        """The few outputs that differ, if the others agree."""
        excess = self._excess.max(axis=0)
        wrong = np.flatnonzero(excess > 1)
        few = len(wrong) <= min(_FEW_OUTPUTS, len(excess) // 2)
        return wrong.tolist() if few and (excess[wrong] > _CLEAR).all() else []

    def heads(self) -> list[int]:
        """The few heads in whose output spaces the gaps lie, if there are such."""
        layer, found = self._layer, list[int]()
        room = layer.outputs // 2  # a larger space would hold much of any gap
        sizes = [len(value.factors[-1]) for _, value in layer.formula.heads]
        for _ in range(_FEW_HEADS):
            if not (others := [h for h, size in enumerate(sizes) if h not in found and size <= room]):
                break
            left = {h: _beside(layer, [*found, h], self._gaps) / self._allowances for h in others}
            found.append(best := min(others, key=lambda h: np.square(left[h]).sum()))
            room -= sizes[best]
            if abs(left[best]).max() <= min(1, self._excess.max() / _CLEAR):
                return sorted(found) if len(found) < len(sizes) else []
        return []
