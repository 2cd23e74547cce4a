"""Edits of the reference that have a number in them, fitted to the box's answers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from exactattn.equivalence.causes import Cause
from exactattn.models.attention import Attending, softmax
from exactattn.models.score import Score
from exactattn.networks.engine.allowance import Gap, Gauge
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer, outputs_at_scale
from exactattn.numbers.matrices import Array, Floats, Matrix

_PLACES = 16  # of a long input, which are enough to fit a number or to turn a candidate down
_STARTS = (1, 0, -1, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 2, 4, 16, 64)
_MOST_EVALUATIONS = 16


@dataclass(frozen=True)
class Candidate:
    """What the box may be, and the words that would say so."""

    cause: Cause
    layer: Layer
    heads: tuple[int, ...] = ()  # if only some are edited


@dataclass(frozen=True, eq=False)
class Clue:
    """A few tokens of a trial, with the box's answers there."""

    X: Floats
    places: Array
    answers: Floats
    allowance: Floats

    @classmethod
    def of(cls, gauge: Gauge, trial: Trial, gap: Gap) -> "Clue":
        places = trial.places(gauge.layer)
        places = np.union1d(
            places[:: -(-len(places) // _PLACES)], gap.at if trial is gap.trial else places[-1]
        )
        return cls(trial.X, places, trial.at(places), gauge.allowance(trial))

    def misses(self, outputs: Floats) -> Floats:
        """In allowances."""
        return np.nan_to_num((self.answers - outputs) / self.allowance, nan=np.inf)

    def misfit(self, layer: Layer) -> float:
        return float(abs(self.misses(layer(self.X, self.places))).max())


def _under_each_window(head: Attending) -> Floats:
    """The N×m outputs at a single token, under windows of 1 to N."""
    distances = abs(head.layout.offsets[0])
    weights = softmax(head.arithmetic, head.scores[0, 0])[:, None]
    terms = weights * np.hstack([head.values[0], np.ones_like(weights)])
    rings = np.zeros_like(terms)
    np.add.at(rings, distances, terms)
    sums = rings.cumsum(axis=0)
    return head.written(sums[:, :-1] / sums[:, -1:])


def windows(layer: Layer, gap: Gap) -> Iterator[Candidate]:
    """The window that best explains the gap's token."""
    if layer.mask == "cross":
        return
    X, place = gap.trial.X[[gap.index]], np.array([gap.at])
    unbounded = layer.with_mask(window=None)
    totals = reduce(np.add, map(_under_each_window, unbounded.attending(X, place)))
    outputs = layer.finish(totals[:, None], X, place)
    misses = np.square(outputs - gap.trial.at(place)[gap.index]).sum(axis=(1, 2))
    window, own = int(np.nan_to_num(misses, nan=np.inf).argmin()) + 1, layer.scores[0].mask.window
    if own:
        words = f"The windows differ: the box has none, and the reference one of {own:,}."
        yield Candidate(Cause("mask", words), unbounded)
    against = f"one of {own:,}" if own else "none"
    words = f"The windows differ: the box has a window of {window:,} tokens, and the reference {against}."
    yield Candidate(Cause("mask", words), layer.with_mask(window=window))


def _best_factor(misses: Callable[[float], Floats]) -> tuple[float, float]:
    """The least sum of squared misses, and the factor that gives it, from the best of a few starts."""
    from scipy.optimize import least_squares  # slow to import, and only a failed audit needs it

    least, start = min((float(np.square(misses(start)).sum()), float(start)) for start in _STARTS)
    if not math.isfinite(least):
        return least, start
    fit = least_squares(lambda x: misses(x[0]), [start], method="lm", max_nfev=_MOST_EVALUATIONS)
    return min((least, start), (2 * float(fit.cost), float(fit.x[0])))


def _times(factor: float) -> str:
    """With enough digits to tell the factor from 1."""
    return f"{factor:.{3 + max(0, -math.floor(math.log10(abs(factor - 1) or 1)) - 1)}g}"


def _scaled(score: Score, value: Matrix, factor: float) -> tuple[Score, Matrix]:
    return score.times(Fraction(factor)), value


def _amplified(score: Score, value: Matrix, factor: float) -> tuple[Score, Matrix]:
    return score, Matrix((value.factors[0] * factor, *value.factors[1:]))


def factors(layer: Layer, clues: Sequence[Clue]) -> Iterator[Candidate]:
    """The best factor on the scale, and then on the values, of one head or of all."""
    working = [list(layer.attending(clue.X, clue.places)) for clue in clues]
    parts = [[head.outputs() for head in heads] for heads in working]
    totals = [np.sum(outputs, axis=0) for outputs in parts]
    count = len(layer.scores)
    groups = [tuple(range(count)), *((head,) for head in range(count) if count > 1)]

    def misses(of_scale: bool, group: tuple[int, ...], factor: float) -> Floats:
        found = []
        for clue, heads, ys, total in zip(clues, working, parts, totals, strict=True):
            changes = (
                (outputs_at_scale(heads[h], factor) if of_scale else factor * ys[h]) - ys[h] for h in group
            )
            found.append(clue.misses(layer.finish(sum(changes, total), clue.X, clue.places)).ravel())
        return np.concatenate(found)

    for title, noun, edit in (("scales", "scale", _scaled), ("values", "output", _amplified)):
        (_, factor), group = min((_best_factor(partial(misses, edit is _scaled, x)), x) for x in groups)
        whose = f"head {group[0]}" if len(group) == 1 else "every head"
        change = f"the {noun} of {whose} is {_times(factor)} times the reference's"
        edited = layer.edited(partial(edit, factor=factor), group)
        cause = Cause("scale" if edit is _scaled else "values", f"The {title} differ: in the box, {change}.")
        yield Candidate(cause, edited, group if len(group) == 1 else ())


def constants(layer: Layer, clues: Sequence[Clue]) -> Iterator[Candidate]:
    misses = [(clue.answers - layer(clue.X, clue.places)).mean(axis=(0, 1)) for clue in clues]
    allowances = np.array([clue.allowance for clue in clues])
    shift = np.average(misses, axis=0, weights=np.square(allowances.min(axis=0) / allowances))
    output = int(abs(shift).argmax())
    words = (
        "The constant c differs, which comes from the value bias and the output bias: most at output "
        f"{output}, by {shift[output]:.3g}."
    )
    yield Candidate(
        Cause("bias", words), replace(layer, formula=replace(layer.formula, c=layer.formula.c + shift))
    )
