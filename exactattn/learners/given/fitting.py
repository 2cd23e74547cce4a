"""The answers outside the linear systems: fitting them too, and finding one that is wrong.

All of this is in float64 and is a search, of which nothing is trusted.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import softmax

from exactattn.learners.family.fitting import most_telling
from exactattn.learners.given.readings import bits_of
from exactattn.learners.given.solving import Solver
from exactattn.learners.minimax import least_largest
from exactattn.models import AnyModel
from exactattn.models.evaluate import exact_evaluator
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.tokens import Record

_TINY = 1e-300
_UNDONE = 0.05  # an answer is suspect if moving it leaves only this share of the scores
_STEEP = 10  # how much less an answer counts for each unit of its misfit
_INSIDE = 0.999  # of a radius
_FLOATS_DO = 1e-10  # for an answer whose radius is this share of the values, and of the scores' size
_LINEAR = 1e-7  # a relative misfit that is small enough for first order, and large enough for float64
_WITNESSES, _STEPS, _SUSPECTS = 12, 24, 3


def _descended(at: Callable[[Floats], tuple[Floats, Floats]], t: Floats) -> tuple[Floats, Floats]:
    """Gauss–Newton in each column's own unknown: the best place, and the norm there."""
    best, least = t, np.full(len(t), np.inf)
    for _ in range(_STEPS):
        left, slopes = at(t)
        norms = np.linalg.norm(left, axis=0)
        best, least = np.where(norms < least, t, best), np.fmin(norms, least)
        step = np.nan_to_num((left * slopes).sum(axis=0) / (slopes**2).sum(axis=0))
        t = np.where(np.isnan(norms), (t + best) / 2, t - step)
    return best, least


class Others:
    """A head from the solver, on some answers."""

    def __init__(self, solver: Solver, model: AnyModel, records: Sequence[Record]) -> None:
        self.solver, self.model, self.records = solver, model, records
        self.radii = np.maximum(floats([float(record.answer.rad) for record in records]), _TINY)
        head, extension = model.heads[0], solver.extension
        self._pulls = (
            float(head.scale) * np.hstack([floats(head.W), floats(head.u)[:, None]])[:, : extension.width]
        )
        self._values = np.append(floats(head.v), float(model.formula.c[0]))[: extension.width]
        places: dict[int, list[int]] = defaultdict(list)
        for k, record in enumerate(records):
            places[len(record.tokens)].append(k)
        self._batches = [
            (ks, floats([extension.floats(records[k].tokens) for k in ks])) for ks in places.values()
        ]

    def _attend(self, X: Floats) -> tuple[Floats, Floats]:
        """The scores and the values of a batch."""
        keys = (X - X[:, -1:])[..., : self.solver.extension.dim]
        return np.einsum("bnd,bd->bn", keys, X[:, -1] @ self._pulls.T), X @ self._values

    @cached_property
    def sizes(self) -> Floats:
        """Of the terms that each output sums."""
        sizes = np.zeros(len(self.records))
        for places, X in self._batches:
            sizes[places] = np.linalg.norm(X * self._values, axis=2).max(axis=1)
        return np.maximum(sizes, _TINY)

    @cached_property
    def misfits(self) -> Floats:
        """The model's outputs, less the answers."""
        misfits, evaluate = np.zeros(len(self.records)), exact_evaluator(self.model, sparse=False)
        for places, X in self._batches:
            scores, values = self._attend(X)
            misfits[places] = (softmax(scores, axis=1) * values).sum(axis=1)
            misfits[places] -= [float(self.records[k].answer.mid) for k in places]
            blur = _FLOATS_DO * self.sizes[places] * (1 + abs(scores).max(axis=1) / 1_000)
            for k in np.array(places)[~(self.radii[places] > blur)]:
                record = self.records[k]
                misfits[k] = float(
                    evaluate(record.query, max(0, bits_of(record.answer)) + 16).mid - record.answer.mid
                )
        return misfits

    @cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        """A weight's odds are (y − B)/(A − y). How each lone answer moves B and A, as shares of those."""
        solver, extension = self.solver, self.solver.extension
        readings, V = solver.scores.readings, solver.of_values.floats
        keys, lasts = (
            extension.floats([x.key for x in readings]),
            extension.floats([x.last for x in readings]),
        )
        weights = floats([[x.weight] for x in readings])
        steepness = floats(
            [[x.slope / max(float(x.record.answer.rad), _TINY) if x.record else 0] for x in readings]
        )
        return steepness * (1 - weights) * (lasts @ V), steepness * weights * (keys @ V)

    @cached_property
    def _moves(self) -> tuple[Floats, Floats]:
        """How v and c move with each lone answer, and how the logits then do, at the same answers."""
        return self.solver.of_values.floats, -sum(self._shares, np.zeros(1))

    @cached_property
    def slopes(self) -> Floats:
        """Of each output: in the lone answers, and then in the logits."""
        (V, T), dim = self._moves, self.solver.extension.dim
        slopes = np.zeros((len(self.records), sum(T.shape)))
        for places, X in self._batches:
            scores, values = self._attend(X)
            weights = softmax(scores, axis=1)
            deviations = weights * (values - (weights * values).sum(axis=1, keepdims=True))
            in_logits = self.solver.coordinates(
                np.einsum("bn,bnd->bd", deviations, X - X[:, -1:])[:, :dim], X[:, -1]
            )
            slopes[places] = np.hstack([np.einsum("bn,bnd->bd", weights, X) @ V + in_logits @ T, in_logits])
        return floats(np.nan_to_num(slopes))

    @cached_property
    def _units(self) -> Floats:
        """How far each lone answer and each logit may move, within the radius of its answer; 1 if made up."""
        solver = self.solver
        lone = [float(x.record.answer.rad) if x.record else 1 for x in solver.lone]
        return floats(lone + [x.slope if x.record else 1 for x in solver.scores.readings])

    @property
    def are_met(self) -> bool:
        return bool((abs(self.misfits) <= _INSIDE * self.radii).all())

    def worst(self, count: int) -> list[Record]:
        with np.errstate(all="ignore"):
            return [self.records[k] for k in np.argsort(-abs(self.misfits) / self.radii)[:count]]

    def centring(self) -> tuple[Floats, float]:
        """Moves for `Solver.head` that bring the answers nearest, and the largest misfit then, in radii.

        Both are to first order. The answers of the systems stay within their own radii.
        """
        units = self._units * [record is not None for record in self.solver.basis]
        with np.errstate(all="ignore"):
            moves, largest = least_largest(
                self.slopes * units / self.radii[:, None], self.misfits / self.radii, _INSIDE
            )
        count, scaled = len(self.solver.lone), moves * units
        return np.append(
            moves[:count] * (units[:count] > 0), scaled[count:] + self._moves[1] @ scaled[:count]
        ), largest

    def _left_by_each(self, misfits: Floats) -> tuple[Floats, Floats]:
        """For each equation: the least misfit if its answer alone moves, and the share of the scores left."""
        (V, T), solver, dim = self._moves, self.solver, self.solver.extension.dim
        count, (of_last, of_key) = len(solver.lone), self._shares
        inputs = [solver.extension.floats(record.tokens) for record in self.records]
        X, lasts = np.vstack(inputs), np.vstack([X[[-1] * len(X)] for X in inputs])
        ends = np.cumsum([len(X) for X in inputs])
        scores, values = map(np.hstack, zip(*(self._attend(X[None]) for X in inputs), strict=True))
        by_logits = solver.coordinates((X - lasts)[:, :dim], lasts)
        by_values = np.hstack([X @ V, np.zeros_like(by_logits)])

        def scores_at(t: Floats) -> tuple[Floats, Floats]:
            """For each token and each equation, and their slopes."""
            above, below = -t[:count] * of_last, t[:count] * of_key
            shifts, rates = np.log1p(above) - np.log1p(below), -of_last / (1 + above) - of_key / (1 + below)
            moved = scores.T + np.hstack([by_logits @ shifts, by_logits * t[count:]])
            return moved, np.hstack([by_logits @ rates, by_logits])

        def misfits_at(t: Floats) -> tuple[Floats, Floats]:
            (moved, by_scores), worths = scores_at(t), values.T + by_values * t
            left, slopes = [], []
            for k, part in enumerate(map(slice, [0, *ends], ends)):
                weights = softmax(moved[part], axis=0)
                output = (weights * worths[part]).sum(axis=0)
                left.append(output - softmax(scores[0, part]) @ values[0, part] + misfits[k])
                slopes.append(
                    (weights * ((worths[part] - output) * by_scores[part] + by_values[part])).sum(axis=0)
                )
            return floats(left) / self.sizes[:, None], floats(slopes) / self.sizes[:, None]

        # A wrong answer to a short probe makes the scores huge, and then the right move about undoes them.
        still = np.zeros(sum(T.shape))
        neutral, _ = _descended(scores_at, still)
        undone = abs(scores_at(neutral)[0]).max(axis=0) / abs(scores).max()
        return np.fmin(_descended(misfits_at, still)[1], _descended(misfits_at, neutral)[1]), undone

    def suspects(self) -> list[Record]:
        """The answers that would best explain the misfits if just one were wrong, the likeliest first."""
        with np.errstate(all="ignore"):
            excess = abs(self.misfits) / (self.radii + abs(self.slopes) @ abs(self._units))
            order = np.argsort(-np.nan_to_num(excess, nan=np.inf))
            # The worst, and some that fit: those clear the equations on which they depend.
            picked = [*order[: _WITNESSES // 2], *order[_WITNESSES // 2 :][:: 1 + len(order) // _WITNESSES]]
            few = Others(self.solver, self.model, [self.records[k] for k in picked])
            relative = abs(few.misfits / few.sizes)
            misfits = few.misfits * max(1, _LINEAR / max(relative.max(), _TINY))
            relative = misfits / few.sizes
            alone = [np.linalg.norm(np.delete(relative, k)) for k in range(len(relative))]
            by_moving, undone = few._left_by_each(misfits)
            left = np.nan_to_num(np.append(alone, by_moving), nan=np.inf)
        candidates = [*few.records, *self.solver.basis]
        ranked = [
            candidates[k]
            for k in np.argsort(left, kind="stable")[:_SUSPECTS]
            if left[k] <= 100 * left.min() + _TINY
        ]
        if (undone := np.nan_to_num(undone, nan=np.inf)).min() < _UNDONE:
            ranked.insert(0, self.solver.basis[int(undone.argmin())])
        return list({id(record): record for record in ranked if record is not None}.values())


def made_up_answers(solver: Solver, records: Sequence[Record]) -> tuple[Floats, list[Record]]:
    """Moves that bring the made-up answers to what these others suggest; and the most telling of those."""
    is_open = np.array([record is None for record in solver.basis])
    if not is_open.any():
        return np.zeros(len(is_open)), []
    moves, best = np.zeros(len(is_open)), (np.inf, np.zeros(len(is_open)), list[Record]())
    for _ in range(_STEPS):
        others = Others(solver, solver.head(moves, recognising=False).model, records)
        with np.errstate(all="ignore"):
            J, misfits = others.slopes[:, is_open] / others.sizes[:, None], others.misfits / others.sizes
            # Long tokens saturate, and mislead a step from far away.
            weights = 1 / (1 + np.linalg.norm(J, axis=1) + _STEEP * abs(misfits))
        if (size := float(np.linalg.norm(weights * misfits))) < best[0]:
            best = size, moves, [records[k] for k in most_telling(J * weights[:, None])[: is_open.sum()]]
        step = np.linalg.lstsq(J * weights[:, None], weights * misfits)[0]
        if not abs(step).max() > 1e-13:
            break
        moves = moves.copy()
        moves[is_open] -= step / max(1, abs(step).max())
    return best[1], best[2]
