"""About how small a fault would have shown on the inputs that were asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactattn.models.score import Score
from exactattn.networks.engine.allowance import Gauge
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import outputs_at_scale
from exactattn.numbers.matrices import Floats, Matrix

_STEP = 2.0**-10
_LONGEST = 64  # tokens; longer inputs cost more to weigh, and add little
_SAFETY = 1.5  # the box's own rounding may offset a part of a fault
_COARSEST = 1.0  # a head whose scale or values could double unseen is not tested


@dataclass(frozen=True)
class Resolution:
    """For each head that has them, the least relative change in its scale, or its values, that would show."""

    scales: dict[int, float]
    values: dict[int, float]

    @staticmethod
    def hidden(changes: dict[int, float]) -> list[int]:
        return [head for head, change in changes.items() if change > _COARSEST]

    @staticmethod
    def worst(changes: dict[int, float]) -> float | None:
        """Among the heads that are not hidden."""
        return max((change for change in changes.values() if change <= _COARSEST), default=None)

    @property
    def blind(self) -> bool:
        """Whether rounding hides the scores of every head, or the values of every head."""
        return any(changes and self.worst(changes) is None for changes in (self.scales, self.values))


def _has_values(value: Matrix) -> bool:
    return all(factor.any() for factor in value.factors)


def _has_scores(score: Score, value: Matrix) -> bool:
    form = score.form.projections
    projects = (form.K.any() or form.key_bias.any()) and (form.Q.any() or form.query_bias.any())
    return bool(projects and score.scale.signed_square) and score.mask.window != 1 and _has_values(value)


def _effects(gauge: Gauge, trial: Trial) -> Floats:
    """H×2: how fast a relative change in a head's scale, or its values, moves an output, in allowances."""
    layer, X, places = gauge.layer, trial.X, trial.places(gauge.layer)
    heads = list(layer.attending(X, places))
    parts = [head.outputs() for head in heads]
    total = np.sum(parts, axis=0)
    before = layer.finish(total, X, places)

    def effect(change: Floats) -> float:
        return (
            float((abs(layer.finish(total + change, X, places) - before) / gauge.allowance(trial)).max())
            / _STEP
        )

    return np.array(
        [
            (effect(outputs_at_scale(head, 1 + _STEP) - y), effect(_STEP * y))
            for head, y in zip(heads, parts, strict=True)
        ]
    )


def resolution(gauge: Gauge, trials: Sequence[Trial]) -> Resolution:
    heads = gauge.layer.formula.heads
    effects = [_effects(gauge, trial) for trial in trials if trial.length <= _LONGEST]
    changes = _SAFETY / np.fmax.reduce([np.zeros((len(heads), 2)), *effects])
    return Resolution(
        {index: float(changes[index, 0]) for index, head in enumerate(heads) if _has_scores(*head)},
        {index: float(changes[index, 1]) for index, (_, v) in enumerate(heads) if _has_values(v)},
    )
