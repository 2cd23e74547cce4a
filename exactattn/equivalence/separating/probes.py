"""Inputs made of one key, one query and zeros between them, tried in float64. They prove nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from exactattn.models.attention import Formula, outputs
from exactattn.models.masks import Layout, Mask, Offsets
from exactattn.models.score import Score
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.tokens import Query, token

_DIRECTIONS = 128  # of each head's K, in which a key is moved
_NUDGE = 2**-12  # of a key's length, for a slope
_STEPS = 3
_FINEST = 2**-7  # of a token's largest entry, so that even bfloat16 holds it exactly


@dataclass(frozen=True)
class Probes:
    """B inputs, in each of which the key stands at one offset from the query. At 0 the query is alone."""

    keys: Floats
    queries: Floats
    offset: int
    padded: bool = False  # by a zero on the query's other side, to vie with the key under a cross mask

    def runs(self) -> list[tuple[Floats, Offsets]]:
        """The B×d tokens of each run and its offsets, with the key's run first and the query's last."""
        step, zeros = (1 if self.offset > 0 else -1), np.zeros_like(self.queries)
        between = [-step] * self.padded + list(range(step, self.offset, step))
        runs = [(self.keys, [self.offset] if self.offset else []), (zeros, between), (self.queries, [0])]
        return [(tokens, np.array(offsets)) for tokens, offsets in runs if offsets]

    def outputs(self, formula: Formula, arithmetic: Arithmetic) -> Floats:
        """B×m."""
        tokens, offsets = zip(*self.runs(), strict=True)
        layout = Layout.of_runs(list(offsets))
        return outputs(formula, arithmetic, np.stack(tokens, axis=1), self.queries[:, None], layout)[:, 0]

    def exact(self, index: int) -> tuple[Query, int]:
        """One of the inputs, and the token at which it is read; −1 if that is the last."""
        runs = [(token(tokens[index]), offsets.tolist()) for tokens, offsets in self.runs()]
        by_offset = {offset: x for x, offsets in runs for offset in offsets}
        query = [by_offset[offset] for offset in sorted(by_offset, reverse=True)]
        return query, max(by_offset) if min(by_offset) < 0 else -1


@dataclass(frozen=True)
class Attender:
    """One head's score, with the norm in front of it."""

    score: Score
    formula: Formula
    arithmetic: Arithmetic = field(default_factory=Arithmetic)

    def scores(self, keys: Floats, queries: Floats, offsets: Offsets) -> Floats:
        """B×N, for B×d keys and queries."""
        X = self.formula.as_keys(self.arithmetic, keys[:, None])
        b = self.formula.as_queries(self.arithmetic, queries[:, None])
        return self.score.of(self.arithmetic, X, b, Layout.of_runs([offsets]))[:, 0]

    def unmasked(self) -> "Attender":
        return replace(self, score=replace(self.score, mask=Mask()))

    def rivals(self, probes: Probes) -> Floats:
        """The score at which the key would get half of the attention."""
        others = [self.scores(tokens, probes.queries, offsets) for tokens, offsets in probes.runs()[1:]]
        return floats(np.logaddexp.reduce(np.hstack(others), axis=1))

    def directions(self) -> Floats:
        """Rows that span, or for a wide K sample, the changes of a key that the score sees."""
        K, norm = floats(self.score.form.projections.K[:_DIRECTIONS]), self.formula.norm
        return K * floats(norm.gain) if norm and self.formula.mask != "cross" else K


def _step(slope: Floats, change: float, longest: float) -> Floats:
    """The shortest move that changes a linear function by this much, cut to a greatest length."""
    steepness = np.linalg.norm(slope)
    return slope / steepness * np.clip(change / steepness, -longest, longest) if steepness else slope


def _rounded(x: Floats) -> Floats:
    unit = _FINEST * 2 ** np.ceil(np.log2(abs(x).max()))
    return floats(np.round(x / unit) * unit)


def aimed(probes: Probes, pair: Sequence[Attender], least_difference: float) -> Probes:
    """Keys moved until two heads give them about half of their attention, the one more than the other.

    A random key among δ others gets 1/δ of it, which hides a difference. Heads whose slopes differ by less
    than the share `least_difference` are not played against each other.
    """
    basis = np.linalg.qr(np.vstack([head.directions() for head in pair]).T)[0].T
    rivals = np.array([head.rivals(probes) for head in pair]).T
    offsets, heads, keys = np.array([probes.offset]), [head.unmasked() for head in pair], []
    for x, b, wanted in zip(probes.keys, probes.queries, rivals, strict=True):
        length = float(np.linalg.norm(x))
        for _ in range(_STEPS):
            nearby = np.vstack([x, x + _NUDGE * length * basis])
            scores = np.array([head.scores(nearby, b[None], offsets)[:, 0] for head in heads])
            leads = scores[:, 0] - np.where(np.isfinite(wanted), wanted, scores[:, 0])
            slopes = (scores[:, 1:] - scores[:, :1]) / (_NUDGE * length)
            shared, apart, spread = slopes.mean(axis=0), slopes[0] - slopes[1], leads[0] - leads[1]
            move = np.zeros(len(basis))
            if np.linalg.norm(apart) > least_difference * np.linalg.norm(shared) and abs(spread) < 2:
                move = _step(apart, np.copysign(2, spread) - spread, length / 2)
            x = x + (move + _step(shared, -leads.mean() - shared @ move, length)) @ basis
        keys.append(_rounded(x))
    return replace(probes, keys=np.array(keys))
