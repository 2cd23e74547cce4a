"""Telling the heads apart at one key a.

Over many queries b, the answers Σₕ σ(aᵀ(Wₕb + uₕ))·Mₕa have rank H, and each head's sigmoid lies in their
column space. With b in a small subspace, a sigmoid is a function of a few numbers θ, which a search finds.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.optimize import leastsq
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from exactattn.networks.whole_layers.box import Box, size
from exactattn.networks.whole_layers.single_tokens import Sum
from exactattn.numbers.matrices import Floats, floats

# How often a + b and b stand in an input. Uneven counts tell W from −W, and show a head that attends evenly.
REPEATS = np.array([(1, 1), (1, 3), (3, 1)])
_ABOVE_NOISE = 6
_STARTS_A_HEAD = 30
_CLEARLY_NEARER = 0.6


@dataclass(frozen=True)
class Design:
    """Queries b = coordinates·subspace, and for each a row of REPEATS."""

    subspace: Floats
    coordinates: Floats
    repeats: np.ndarray

    def rows(self, chosen: np.ndarray) -> "Design":
        return Design(self.subspace, self.coordinates[chosen], self.repeats[chosen])


@dataclass(frozen=True)
class Sheet:
    """The answers at one key, less c + Sb. A head's weights are σ(features·θ + offsets)."""

    features: Floats
    offsets: Floats
    answers: Floats
    noise: float  # of an entry

    def weights(self, theta: Floats) -> Floats:
        return floats(expit(theta @ self.features.T + self.offsets))

    def slopes(self, theta: Floats) -> Floats:
        weights = self.weights(theta)
        return floats((weights * (1 - weights))[..., None] * self.features)

    def guess(self, weights: Floats) -> Floats:
        """The θ of a sigmoid that has roughly these weights."""
        weights = np.clip(weights, 0.02, 0.98)
        trust = weights * (1 - weights)
        logits = logit(weights) - self.offsets
        return floats(np.linalg.lstsq(self.features * trust[:, None], logits * trust)[0])

    def rank(self) -> int:
        floor = self.noise * sum(map(math.sqrt, self.answers.shape))
        return int(np.sum(np.linalg.svd(self.answers, compute_uv=False) > _ABOVE_NOISE * floor))


@dataclass(frozen=True)
class Split:
    """What each head does at one key."""

    thetas: Floats
    vectors: Floats  # H×m: Mₕa
    errors: Floats  # the likely length of each vector's error


def ask_sheet(box: Box, total: Sum, key: Floats, design: Design) -> Sheet:
    wanted = design.coordinates @ design.subspace
    queries = box.shortened(key, wanted)
    answers = np.empty((len(queries), len(total.c)))
    for keys, lasts in REPEATS:
        if (chosen := (design.repeats == (keys, lasts)).all(axis=1)).any():
            added = np.array([key] * keys + [0 * key] * (lasts - 1))
            answers[chosen] = box.probe(added[None], queries[chosen])
    shrink = np.linalg.norm(queries, axis=1) / np.linalg.norm(wanted, axis=1)
    features = np.column_stack([design.coordinates * shrink[:, None], np.ones(len(queries))])
    offsets = np.log(design.repeats[:, 0] / design.repeats[:, 1])
    return Sheet(features, offsets, answers - total.of(queries), total.noise(size(key + queries)))


class _Space:
    """The column space of a sheet."""

    def __init__(self, sheet: Sheet, heads: int, rounding: float) -> None:
        left, self.values, _ = np.linalg.svd(sheet.answers)
        self.sheet, self.rounding = sheet, rounding
        self.inside, self.outside = left[:, :heads].T, left[:, heads:].T

    def settle(self, theta: Floats) -> Floats:
        """The nearby θ whose sigmoid is closest to the space."""
        sheet, outside = self.sheet, self.outside
        return _minimise(lambda t: outside @ sheet.weights(t), lambda t: outside @ sheet.slopes(t), theta)

    def search(self, theta: Floats, known: Floats) -> Floats:
        """`settle`, but relative to the distance from the known sigmoids, which so repel the search."""
        sheet, outside = self.sheet, self.outside
        away = np.eye(known.shape[1]) - np.linalg.pinv(known) @ known

        def misfit(t: Floats) -> Floats:
            weights = sheet.weights(t)
            return floats(outside @ weights / (np.linalg.norm(away @ weights) + 1e-30))

        def jacobian(t: Floats) -> Floats:
            weights, slopes = sheet.weights(t), sheet.slopes(t)
            new = away @ weights
            length = np.linalg.norm(new) + 1e-30
            return floats(outside @ (slopes - np.outer(weights, new @ slopes / length**2)) / length)

        return _minimise(misfit, jacobian, theta)

    def blur(self, theta: Floats) -> float:
        """The error that rounding puts into each weight of a true sigmoid."""
        weights = self.sheet.weights(theta)
        from_answers = self.sheet.noise * np.linalg.norm(
            self.inside @ weights / self.values[: len(self.inside)]
        )
        from_scores = self.rounding * size(self.sheet.slopes(theta)) * np.linalg.norm(theta)
        return math.hypot(from_answers, from_scores)

    def holds(self, theta: Floats) -> bool:
        return size(self.outside @ self.sheet.weights(theta)) < _ABOVE_NOISE * self.blur(theta)

    def split(self, thetas: Floats) -> Split | None:
        """None unless these sigmoids explain the sheet."""
        sheet, weights = self.sheet, self.sheet.weights(thetas)
        reader = np.linalg.pinv(weights.T)
        vectors = reader @ sheet.answers
        blurs, lengths = np.array([self.blur(theta) for theta in thetas]), np.linalg.norm(vectors, axis=1)
        plain = math.hypot(sheet.noise * math.sqrt(vectors.shape[1]), *blurs * lengths)
        unexplained = np.linalg.norm(sheet.answers - weights.T @ vectors) / math.sqrt(len(self.outside))
        if not (all(map(self.holds, thetas)) and unexplained < _ABOVE_NOISE * plain):
            return None
        # An error in one head's θ leaks its vector into the others'.
        slopes = sheet.slopes(thetas)
        leaks = np.linalg.norm(reader @ slopes @ np.linalg.pinv(self.outside @ slopes), axis=2)
        np.fill_diagonal(leaks, 0)
        leaked = np.linalg.norm(leaks * (blurs * lengths)[:, None], axis=0)
        return Split(thetas, vectors, np.hypot(plain * np.linalg.norm(reader, axis=1), leaked))


def _minimise(
    misfit: Callable[[Floats], Floats], jacobian: Callable[[Floats], Floats], start: Floats
) -> Floats:
    return floats(
        leastsq(misfit, start, Dfun=jacobian, full_output=True, xtol=1e-14, ftol=1e-4, maxfev=80)[0]
    )


def find_heads(
    sheet: Sheet, heads: int, rounding: float, rng: np.random.Generator, hints: Iterable[Floats] = ()
) -> Split | None:
    """From each hint at a θ, and then from random starts. None if some sigmoid is not found."""
    space, thetas = _Space(sheet, heads, rounding), []
    known = np.zeros((1, len(sheet.offsets)))
    spreads = 10 ** rng.uniform(-1.5, 0.5, (_STARTS_A_HEAD * (heads + 1), 1))
    for start in chain(hints, spreads * rng.standard_normal((len(spreads), len(sheet.features.T)))):
        theta = space.search(start, known)
        weights = sheet.weights(theta)
        new = weights - weights @ np.linalg.pinv(known) @ known
        if space.holds(theta) and size(new) > 5 * _ABOVE_NOISE * space.blur(theta) + 1e-12:
            thetas.append(space.settle(theta))
            known = sheet.weights(np.array(thetas))
            if len(thetas) == heads:
                return space.split(np.array(thetas))
    return None


def follow_heads(sheet: Sheet, near: Split, rounding: float, rng: np.random.Generator) -> Split | None:
    """From the split at a nearby key, and in its order. None if a head is lost, or is not recognised."""
    # In many outputs, the change in a head's vector is nearly orthogonal to all the old vectors, which so
    # still read the weights roughly. In few outputs, the old θ are the better hints.
    readings = sheet.answers @ np.linalg.pinv(near.vectors)
    hints = [*map(sheet.guess, readings.T), *near.thetas]
    if (split := find_heads(sheet, len(near.thetas), rounding, rng, hints)) is None:
        return None
    # A head that is taken for another would spoil the output spaces of both, so a match must be clear.
    distances = np.sqrt(abs(cdist(near.vectors, split.vectors, "cosine")))
    order = distances.argmin(axis=1)
    rivals = distances < distances.min(axis=1, keepdims=True) / _CLEARLY_NEARER
    if rivals.sum(axis=1).max() > 1 or len(set(order)) < len(order):
        return None
    return Split(split.thetas[order], split.vectors[order], split.errors[order])
