"""The scores. Once the values are known, one answer to [a₁ + b; …; aₙ + b; b] gives n logits of every head.

A few columns Wb and a few rows aᵀW then determine each W of low rank.
"""

import math
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from exactattn.errors import Undecided
from exactattn.networks.whole_layers.box import Box, orthogonal_rows, size
from exactattn.networks.whole_layers.single_tokens import Sum
from exactattn.networks.whole_layers.sizing import KEY_SHARE, Sizes
from exactattn.networks.whole_layers.spaces import overlap
from exactattn.networks.whole_layers.values import Values
from exactattn.numbers.matrices import Floats, floats

_SHARE = 0.65  # of the head size: the keys in one input. More would make their vectors nearly dependent
_SPREAD = 0.5  # of the sharpest head's logits. More would leave some weights close to the noise
_NOISE_ALLOWED = 3e-5  # relative to a head's logits. The error in its W is about ten times this
_FAINT = 1 / 3  # of the sharpest head's logits
_WORTH_A_READING = 1.5  # a gain in the size of the queries
_ABOVE_NOISE = 3
_MOST_STEPS, _MOST_READINGS = 30, 3
_PILOT = 4  # queries


class Scores(NamedTuple):
    """One head's W = KᵀQ and u."""

    K: Floats
    Q: Floats
    u: Floats


class _Group(NamedTuple):
    """Keys that are asked together."""

    keys: Floats
    weights: Floats  # maps an answer to the weight of each key under each head


@dataclass(frozen=True)
class _Reader:
    box: Box
    total: Sum
    values: Values
    heads: list[int]  # those to read. The others may saturate, which does no harm

    def groups(self, keys: Floats) -> list[_Group]:
        width = math.ceil(_SHARE * min(map(len, self.values.O)))
        vectors, groups = self.values.of(keys), []
        for chosen in np.array_split(np.arange(len(keys)), math.ceil(len(keys) / width)):
            groups.append(_Group(keys[chosen], self._inverse(np.concatenate(vectors[:, chosen]))))
        return groups

    def _inverse(self, vectors: Floats) -> Floats:
        """From a combination of the vectors to its weights. It must not lose half the digits."""
        basis, root = np.linalg.qr(vectors.T)
        if (abs(root.diagonal()) <= math.sqrt(self.total.rounding) / 10 * np.linalg.norm(root, axis=0)).any():
            raise overlap(vectors.shape[1])
        return floats(solve_triangular(root, basis.T).T)

    def _read(self, group: _Group, queries: Floats) -> Floats:
        # b's own weight is what the keys leave, and so has all their errors. Copies of b make it large.
        count = len(group.keys)
        copies = round(1.5 * math.sqrt(count - 1)) or 1
        added = np.vstack([group.keys, np.zeros((copies - 1, self.box.dim))])
        answers = self.box.probe(added[None], queries) - self.total.of(queries)
        weights = (answers @ group.weights).T.reshape(-1, count, len(queries))[self.heads]
        own = (1 - weights.sum(axis=1, keepdims=True)) / copies
        return floats(np.log(np.maximum(weights, 1e-12) / np.maximum(own, 1e-12)))

    def logits(self, groups: list[_Group], queries: Floats) -> Floats:
        """H×n×B: aᵀ(Wₕb + uₕ). A weight that is lost in the noise gives a large logit."""
        return np.concatenate([self._read(group, queries) for group in groups], axis=1)

    def biases(self, groups: list[_Group]) -> Floats:
        """H×n×1: aᵀuₕ."""
        return self.logits(groups, np.zeros((1, self.box.dim)))


def _sharpest(logits: Floats) -> float:
    return max(map(size, logits))


def _key_basis(reader: _Reader, sizes: Sizes, rng: np.random.Generator) -> Floats:
    """Long keys, but short along each u, where they would saturate."""
    box, basis, short = reader.box, orthogonal_rows(rng, reader.box.dim), sizes.key
    for _ in range(_MOST_STEPS):
        if _sharpest(biases := reader.biases(reader.groups(basis * short))) < 2 * _SPREAD:
            break
        short /= 4
    u = biases[:, :, 0] @ basis / (short * box.dim)
    long = min(KEY_SHARE * box.reach, 4 * sizes.key, max(sizes.key, 4 * sizes.query))
    _, strengths, along = np.linalg.svd(u * long / _SPREAD, full_matrices=False)
    keys = basis - basis @ along.T * (1 - 1 / np.hypot(1, strengths)) @ along
    return floats(np.round(keys * 2**10) * 2**-10 * long)  # so that a rerun asks the same, to the last bit


def _room(box: Box, keys: Floats, basis: Floats) -> float:
    """The largest t that keeps every a ± tb within reach."""
    inner = float(abs(keys @ basis.T).max()) / box.dim
    return math.sqrt(inner**2 + box.reach**2 - max(map(size, keys)) ** 2) - inner


def _query_size(reader: _Reader, groups: list[_Group], basis: Floats, query: float, room: float) -> float:
    """Near `query`, the size at which the sharpest head's logits have the spread that is wanted."""
    pilot = groups[: math.ceil(2 * _PILOT / len(groups[0].keys))]
    biases, query = reader.biases(pilot), min(query, room)
    for _ in range(_MOST_STEPS):
        spread = _sharpest(reader.logits(pilot, basis[:_PILOT] * query) - biases)
        if spread < 3 * _SPREAD:
            quarter_octaves = round(4 * math.log2(_SPREAD / max(spread, _SPREAD / 16)))
            return float(min(room, query * 2 ** (quarter_octaves / 4)))
        query /= 4
    raise Undecided("no query is short enough to keep every head from saturating")


def _rank(columns: Floats, noise: float) -> int:
    floor = _ABOVE_NOISE * noise * sum(map(math.sqrt, columns.shape))
    return int(np.sum(np.linalg.svd(columns, compute_uv=False) > floor))


class _Glimpse(NamedTuple):
    """What a few queries show of each head."""

    biases: Floats  # H×d×1
    columns: Floats  # H×d×2: aᵀWₕb for all keys
    noises: Floats  # of a logit

    @property
    def spreads(self) -> Floats:
        return floats(list(map(size, self.columns)))

    @property
    def poor(self) -> np.ndarray:
        """Whether the head's W would be too far off, from the fewest of these queries that fix it."""
        return self.noises > _NOISE_ALLOWED * self.spreads


def _glimpse(reader: _Reader, groups: list[_Group], queries: Floats) -> _Glimpse:
    biases = reader.biases(groups)
    columns = reader.logits(groups, queries[:2]) - biases
    # A logit is linear in b, so what is left of these is noise.
    opposite = reader.logits(groups, -queries[:2].mean(axis=0, keepdims=True)) - biases
    noises = [size(x) / 2 + reader.box.format.eps for x in opposite[:, :, 0] + columns.mean(axis=2)]
    return _Glimpse(biases, columns, floats(noises))


def _cross(
    reader: _Reader, groups: list[_Group], queries: Floats, glimpse: _Glimpse, thorough: bool
) -> list[Scores]:
    """From an orthogonal basis of queries. Being `thorough` halves the error, for half as many again."""
    biases, columns, noises = glimpse
    while True:
        ranks, have = list(map(_rank, columns, noises)), columns.shape[2]
        spare = max(4, max(ranks) if thorough else max(ranks) // 4)
        if have >= (needed := min(len(queries), max(ranks) + spare)):
            break
        columns = np.concatenate([columns, reader.logits(groups, queries[have:needed]) - biases], axis=2)

    # Each group of keys costs d queries here, so take no more than fix the rows well.
    counts = np.cumsum([len(group.keys) for group in groups])
    chosen = min(len(groups), 1 + int(np.sum(counts < max(ranks) + 3 * spare // 4)))
    rows = columns[:, : (count := counts[chosen - 1])]
    if have < len(queries):
        rest = reader.logits(groups[:chosen], queries[have:]) - biases[:, :count]
        rows = np.concatenate([rows, rest], axis=2)

    from_keys = np.linalg.inv(np.vstack([group.keys for group in groups]))
    from_queries, found = queries / np.sum(queries[0] ** 2), []
    for h, rank in enumerate(ranks):
        left = np.linalg.svd(columns[h], full_matrices=False)[0][:, : max(rank, 1)]
        right = np.linalg.lstsq(left[:count], rows[h])[0] * bool(rank)
        u = from_keys @ biases[h, :, 0] * (size(biases[h]) > _ABOVE_NOISE * noises[h])
        found.append(Scores((from_keys @ left).T, right @ from_queries, u))
    return found


def learn_scores(
    box: Box, total: Sum, sizes: Sizes, values: Values, rng: np.random.Generator
) -> list[Scores]:
    """Queries that suit the sharpest head barely move a faint one, which is read again with longer ones."""
    reader = _Reader(box, total, values, heads=list(range(len(values.O))))
    keys, basis = _key_basis(reader, sizes, rng), orthogonal_rows(rng, box.dim)
    groups, room, query = reader.groups(keys), _room(box, keys, basis), sizes.query
    found: dict[int, Scores] = {}
    for readings_left in reversed(range(_MOST_READINGS)):
        query = _query_size(reader, groups, basis, query, room)
        room = min(room, size(keys))  # beyond that, the rounding of Sb grows as fast as the logits
        glimpse = _glimpse(reader, groups, basis * query)
        again = readings_left > 0 and room > _WORTH_A_READING * query
        faint = again & glimpse.poor & (glimpse.spreads < _FAINT * glimpse.spreads.max())
        scores = _cross(reader, groups, basis * query, glimpse, thorough=bool(glimpse.poor[~faint].any()))
        found |= zip(reader.heads, scores, strict=True)
        if not faint.any():
            break
        reader = replace(reader, heads=list(compress(reader.heads, faint)))
    return list(found.values())
