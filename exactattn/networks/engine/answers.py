"""What some code answered on some inputs."""

from dataclasses import dataclass

import numpy as np

from exactattn.networks.engine.layer import Layer
from exactattn.networks.engine.probes import Stage
from exactattn.numbers.matrices import Array, Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """B×N×d inputs, and the code's B×T×m answers at T tokens: the `chosen` ones, or else the last."""

    X: Floats
    answers: Floats
    stage: Stage  # from which the inputs were drawn
    chosen: Array | None = None

    @property
    def length(self) -> int:
        return int(self.X.shape[1])

    @property
    def answered(self) -> Array:
        return (
            np.arange(self.length - self.answers.shape[1], self.length)
            if self.chosen is None
            else self.chosen
        )

    def places(self, layer: Layer) -> Array:
        """The tokens at which both the code and this layer have an output."""
        return self.answered if layer.mask in ("causal", "bidirectional") else self.answered[-1:]

    def at(self, places: Array) -> Floats:
        return self.answers[:, np.searchsorted(self.answered, places)]

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.answers).all())
