"""How far rounding may take a faithful box from the reference, and whether a box stays within that.

The allowance is measured, by running the reference in the box's format. It never depends on the answers.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer
from exactattn.numbers.arithmetics import Rounded
from exactattn.numbers.floating import FORMATS, Format
from exactattn.numbers.matrices import Array, Floats, floats

_SAMPLED = 64  # tokens at which rounding is measured
_EARLY = 8  # of them come first in a long input, where a causal mask averages least rounding away
# Over the largest rounding error seen. Wide formats lose most in their sums, whose order varies from code
# to code. 16-bit code sums in float32, and rounds no more often than the reference does.
_MARGINS = {"float64": 8, "float32": 8, "float16": 4, "bfloat16": 4}
_SUSPECTS_AT_ONCE = 32
_SHAKES = 24
_LAST_PREFERRED = 4  # a gap at the last token is the easiest to reproduce, and wins unless this much smaller


@dataclass(frozen=True)
class Gap:
    """One output, at one token of one of a trial's inputs, that is further off than rounding explains."""

    trial: Trial
    index: int
    at: int
    output: int
    expected: float
    allowed: float

    @property
    def answer(self) -> float:
        return float(self.trial.at(np.array([self.at]))[self.index, 0, self.output])

    @property
    def excess(self) -> float:
        return abs(self.answer - self.expected) / self.allowed


class Gauge:
    """A layer beside itself in a format. No allowance is below `floor`, a share of the largest output."""

    def __init__(self, layer: Layer, format: Format, floor: float = 0) -> None:
        self.layer, self.format, self.floor = layer, format, floor
        self._allowances: dict[Trial, Floats] = {}
        self._expected: dict[Trial, Floats] = {}

    @cached_property
    def _rounded(self) -> Layer:
        return self.layer.rounded(self.format)

    def expected(self, trial: Trial) -> Floats:
        """The layer's outputs at the trial's places."""
        if trial not in self._expected:
            self._expected[trial] = self.layer(trial.X, trial.places(self.layer))
        return self._expected[trial]

    def _sample(self, trial: Trial) -> tuple[Floats, Array]:
        """Inputs and places like the trial's, with enough tokens to show how rounding errors spread."""
        X, length = trial.X, trial.length
        places = np.arange(max(0, length - _SAMPLED), length)
        if length > _SAMPLED and len(trial.places(self.layer)) > 1:
            places = np.append(
                np.arange(_EARLY), np.linspace(_EARLY, length - 1, _SAMPLED - _EARLY, dtype=int)
            )
        inputs = -(-_SAMPLED // len(places))
        if inputs <= len(X):
            return X[:inputs], places
        more = replace(trial.stage, count=inputs - len(X)).draw(
            X.shape[2], self.format, np.random.default_rng(0)
        )
        return np.concatenate([X, more]), places

    def allowance(self, trial: Trial) -> Floats:
        """For each output. It is not finite if the reference itself overflows the format."""
        if trial not in self._allowances:
            X, places = self._sample(trial)
            exact = self.layer(X, places).reshape(-1, self.layer.outputs)
            errors = abs(self._rounded(X, places).reshape(exact.shape) - exact)
            # A result may be exact by luck, and c is added here in one piece.
            of_c = max(self.format.eps, Rounded(self.format).drift(self.layer.dim)) * self.layer.terms_of_c
            errors = np.maximum(errors, np.maximum(self.format.eps * abs(exact), of_c))
            # Each output has a typical error, and all outputs together tell how far the tails reach.
            typical = errors.mean(axis=0) + 2.0 ** (self.format.tiny_exponent + 1)
            measured = _MARGINS[self.format.name] * max((errors / typical).max(), 1) * typical
            self._allowances[trial] = np.maximum(measured, self.floor * abs(exact).max())
        return self._allowances[trial]

    def _shaken(self, X: Floats, places: Array) -> Floats:
        """How far the T×m outputs on one input move when the scores are shaken by more than their rounding.

        A saturated head is steady at most tokens, so a sample can miss the few at which two keys nearly tie.
        """
        layer, rng, margin = self.layer, np.random.default_rng(0), _MARGINS[self.format.name]
        still, shaken = np.zeros(1), np.zeros(1)
        for head, rounded in zip(layer.attending(X, places), self._rounded.attending(X, places), strict=True):
            seen = np.isfinite(head.scores)
            exact = head.scores[seen]
            errors = np.maximum(abs(rounded.scores[seen] - exact), self.format.eps * abs(exact))
            shakes = margin * errors.mean() * rng.standard_normal((_SHAKES, *head.scores.shape[1:]))
            still, shaken = still + head.under(head.scores), shaken + head.under(head.scores + shakes)
        moves = layer.finish(shaken, X, places) - layer.finish(still, X, places)
        return floats(np.nan_to_num(abs(moves).max(axis=0), posinf=0))

    def _gap_in(self, trial: Trial, index: int, expected: Floats, misses: Floats) -> Gap | None:
        """On one input, whose answers miss the T×m `expected` outputs by `misses`."""
        places, allowance = trial.places(self.layer), self.allowance(trial)
        excess = (misses / allowance).max(axis=1)
        suspects = np.argsort(-excess)[: np.count_nonzero(excess > 1)]
        batches = np.split(suspects, range(_SUSPECTS_AT_ONCE, len(suspects), _SUSPECTS_AT_ONCE))
        if excess[-1] > max(1, excess.max() / _LAST_PREFERRED):
            batches.insert(0, np.array([len(places) - 1]))
        for rows in map(np.sort, batches):
            allowed = np.maximum(allowance, 2 * self._shaken(trial.X[[index]], places[rows]))
            ratios = misses[rows] / allowed
            row, output = map(int, np.unravel_index(ratios.argmax(), ratios.shape))
            if ratios[row, output] > 1:
                wanted = float(expected[rows[row], output])
                return Gap(trial, index, int(places[rows[row]]), output, wanted, float(allowed[row, output]))
        return None

    def _non_finite(self, trial: Trial) -> Gap:
        index, row, output = map(int, np.argwhere(~np.isfinite(trial.answers))[0])
        at = int(trial.answered[row])
        expected = self.layer(trial.X[[index]], np.array([at]))[0, 0, output]
        return Gap(trial, index, at, output, float(expected), float(self.allowance(trial)[output]))

    def overflows(self, trial: Trial) -> bool:
        """Whether the format is too narrow for the layer itself on these inputs, which then test nothing."""
        if not np.isfinite(self.allowance(trial)).all():
            return True
        return not trial.finite and not np.isfinite(self._rounded(trial.X, np.arange(trial.length))).all()

    def gap(self, trial: Trial) -> Gap | None:
        """The plainest gap beyond rounding, if there is one, on a trial that does not overflow."""
        if not trial.finite:
            return self._non_finite(trial)
        places, expected = trial.places(self.layer), self.expected(trial)
        misses = np.nan_to_num(abs(trial.at(places) - expected), nan=np.inf)
        excess = (misses / self.allowance(trial)).max(axis=(1, 2))
        suspects = [int(index) for index in np.argsort(-excess) if excess[index] > 1]
        return next(filter(None, (self._gap_in(trial, k, expected[k], misses[k]) for k in suspects)), None)


class WidenedGauge(Gauge):
    """For code that is run in float64 but takes a few steps in float32: only the floor is allowed."""

    def __init__(self, layer: Layer, floor: float) -> None:
        super().__init__(layer, FORMATS["float64"], floor)

    def allowance(self, trial: Trial) -> Floats:
        largest = abs(self.expected(trial)).max()
        return np.full(self.layer.outputs, max(self.floor * largest, np.finfo(float).tiny))

    def _shaken(self, X: Floats, places: Array) -> Floats:
        """Nothing: the code gets its angles in float64, so no rounding of theirs is to be forgiven."""
        return np.zeros((len(places), self.layer.outputs))
