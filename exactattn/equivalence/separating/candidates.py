"""The inputs on which two layers are likeliest to differ, the short ones first."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from exactattn import limits
from exactattn.equivalence.deciding.decision import Decision
from exactattn.equivalence.separating.probes import Attender, Probes, aimed
from exactattn.errors import InputError
from exactattn.models import AnyModel
from exactattn.models.score import Score
from exactattn.models.token_sizes import telling_size
from exactattn.numbers.matrices import Floats, floats

_SHORT = (0, 1, 2)  # offsets
_LONG = (8, 64, 512, 4096)  # at which slow frequencies have turned
_PAIRS = 2  # of heads, at which keys are aimed
_AIMED = 4  # probes at a time
_REACH = 40  # exponent of a size
_EXTREMES = (4, 16, 2**-4, 2**-8, 2**-12)  # times the usual size: a cap needs large tokens, and ε small ones
_NEXT = np.array([1])


def _settings(score: Score) -> tuple[object, ...]:
    """Those that tokens of the usual size may not feel."""
    norm = score.form.projections.norm
    return score.cap, norm and norm.eps


def _bias_offsets(one: Score, other: Score) -> set[int]:
    """Each way from the query, the offset at which two offset biases are farthest from a constant apart."""
    biases = [np.zeros(1, int) if x.offset_bias is None else x.offset_bias for x in (one, other)]
    reach = max(map(len, biases)) // 2
    A, B = (np.pad(bias.astype(object), reach - len(bias) // 2, "edge") for bias in biases)
    change = abs(A - B - (A - B)[reach])
    return {int(change[reach:].argmax()), -int(change[reach::-1].argmax())}


class Candidates:
    """Heads whose slopes differ by less than the share `least_difference` count as alike."""

    def __init__(self, left: AnyModel, right: AnyModel, decision: Decision, least_difference: float) -> None:
        self.rng, self.dim, self.least_difference = np.random.default_rng(0), left.dim, least_difference
        self.formulas = left.formula, right.formula
        self.masks = {formula.mask for formula in self.formulas}
        unbalanced = [match for match in decision.matches if not match.balanced]
        sides = [i for m in unbalanced for i in m.left], [i for m in unbalanced for i in m.right]
        self.suspects = [
            [Attender(formula.heads[i][0], formula) for i in indices or range(len(formula.heads))]
            for formula, indices in zip(self.formulas, sides, strict=True)
        ]
        self.scores = [head.score for side in self.suspects for head in side]

    def _draw(self, count: int, reach: int = 2) -> Floats:
        """Tokens with entries of at most 2, in steps of 2/reach."""
        tokens = floats(self.rng.integers(-reach, reach + 1, (count, self.dim)) * (2 / reach))
        tokens[~tokens.any(axis=1), 0] = 1
        return tokens

    def _random(self, offset: int, size: float, count: int, reach: int = 2) -> Probes:
        keys, queries = (size * self._draw(count, reach) for _ in range(2))
        return Probes(keys, queries, offset, padded=offset < 0 and self.masks == {"cross"})

    @cached_property
    def size(self) -> float:
        """The power of two at which the sharpest suspect's attention is telling."""
        # A norm that is within reach of its ε is not at work as it usually is.
        if all(formula.norm for formula in self.formulas):
            return 1.0
        pilot, heads = self._draw(8)[None], [head for side in self.suspects for head in side[:4]]
        with suppress(InputError, OverflowError), np.errstate(all="ignore"):  # weights may not fit in floats
            sizes = (telling_size(head.formula, head.score, pilot, reach=_REACH) for head in heads)
            return float(2.0 ** np.round(np.log2(min(sizes))))
        return 1.0

    @cached_property
    def pairs(self) -> list[tuple[Attender, Attender]]:
        """Suspects with their nearest on the other side, the least alike first."""
        keys, queries = (self.size * self._draw(16) for _ in range(2))
        A, B = (
            np.array([head.unmasked().scores(keys, queries, _NEXT)[:, 0] for head in side])
            for side in self.suspects
        )
        distances = np.array([abs(B - scores).sum(axis=1) for scores in A])
        order = np.argsort(-distances.min(axis=1), kind="stable")
        return [(self.suspects[0][i], self.suspects[1][distances[i].argmin()]) for i in order]

    def _defined(self, offsets: set[int]) -> list[int]:
        """Those at which both models have an output, and one of them may see the key; the nearest first."""
        masks = {score.mask for score in self.scores}
        later_keys = None not in self.masks

        def useful(offset: int) -> bool:
            if (offset < 0 and not later_keys) or (offset == 0 and "cross" in self.masks):
                return False
            return abs(offset) < limits.SEPARATING_TOKENS and any(x.sees(offset) for x in masks)

        both_ways = offsets | {-offset for offset in offsets}
        return sorted(filter(useful, both_ways), key=lambda offset: (abs(offset), offset < 0))

    def _edges(self) -> set[int]:
        """The offsets at which windows or offset biases part."""
        edges = {score.mask.window for score in self.scores if score.mask.window}
        for one, other in zip(*self.suspects, strict=False):
            edges |= _bias_offsets(one.score, other.score)
        return edges

    def _at(self, offset: int) -> Iterator[Probes]:
        if abs(offset) <= _LONG[0]:
            yield self._random(offset, self.size, 64 if self.dim <= 64 else 8)
        if offset:
            # A window that hides this key from one head alone matters more than a difference of scores.
            parted = sorted(self.pairs, key=lambda pair: len({x.score.mask.sees(offset) for x in pair}) == 1)
            for pair in parted[:_PAIRS]:
                yield aimed(self._random(offset, self.size, _AIMED), pair, self.least_difference)

    def _extreme(self, offset: int) -> Iterator[Probes]:
        for factor in _EXTREMES:
            probes = self._random(offset, self.size * factor, 16)
            yield probes
            yield replace(probes, keys=probes.keys / factor)

    def in_order(self) -> Iterator[Probes]:
        short = self._defined(set(_SHORT))
        for offset in short:
            yield from self._at(offset)
        norms = {formula.norm and formula.norm.eps for formula in self.formulas}
        if len(norms) > 1 or len(set(map(_settings, self.scores))) > 1:
            for offset in short:
                yield from self._extreme(offset)
        rotating = any(score.form.projections.rotary for score in self.scores)
        for offset in self._defined(self._edges() | set(_LONG if rotating else ())):
            if offset not in short:
                yield from self._at(offset)

    def generic(self) -> Iterator[Probes]:
        """One input for each offset that may matter, with entries fine enough to miss coincidences."""
        for offset in self._defined(set(_SHORT) | self._edges()):
            yield self._random(offset, self.size, 1, reach=2**7)
