"""A last fit of every parameter at once, for a small layer on which the steps have lost digits.

That happens by chance, as when a head of size 1 gives some key a value near 0, or O is nearly singular.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr
from scipy.special import softmax

from exactattn.networks.whole_layers.box import Box, directions, size
from exactattn.networks.whole_layers.scores import Scores
from exactattn.networks.whole_layers.values import Values
from exactattn.numbers.matrices import Floats, floats

_MOST_ENTRIES = 2**17  # of all the W and M, which are dense here
_GOOD_ENOUGH = 1000  # roundings
_ANSWERS_A_PARAMETER = 2.5
_SPREAD = 1.5  # of the scores
_MOST_STEPS, _MOST_ITERATIONS = 8, 300


class _LowRank:
    """A stack of matrices, each cut to its rank."""

    def __init__(self, matrices: Floats, ranks: list[int]) -> None:
        left, strengths, right = np.linalg.svd(matrices, full_matrices=False)
        kept = np.arange(strengths.shape[1]) < np.array(ranks)[:, None]
        self.ranks, top = ranks, max(ranks)
        self.left, self.right = (left * kept[:, None])[:, :, :top], (right * kept[:, :, None])[:, :top]
        self.scaled_left = self.left * strengths[:, None, :top]
        self.matrices = self.scaled_left @ self.right

    def tangent(self, change: Floats) -> Floats:
        """The part of a change that keeps the ranks, to first order."""
        along = self.left @ (self.left.mT @ change)
        return floats(along + (change - along) @ self.right.mT @ self.right)

    def moved(self, change: Floats) -> "_LowRank":
        return _LowRank(self.matrices + change, self.ranks)

    def factors(self) -> tuple[list[Floats], list[Floats]]:
        return (
            [left[:, :rank] for left, rank in zip(self.scaled_left, self.ranks, strict=True)],
            [right[:rank] for right, rank in zip(self.right, self.ranks, strict=True)],
        )


@dataclass(frozen=True)
class _Layer:
    W: _LowRank  # H×d×d
    u: Floats  # H×d×1
    M: _LowRank  # H×d×m


class _Pass:
    """A layer's outputs on B×N×d tokens, less c, and their derivative in W, u and M."""

    def __init__(self, layer: _Layer, X: Floats) -> None:
        self.layer, self.X = layer, X
        self.weights = softmax(self._scores(layer.W.matrices, layer.u), axis=2)  # B×H×N
        self.means = self.weights @ X  # B×H×d
        self.outputs = self._values(self.means, layer.M.matrices)

    def _scores(self, W: Floats, u: Floats) -> Floats:
        return floats((W @ self.X[:, -1].T + u).transpose(2, 0, 1) @ self.X.mT)

    def _values(self, means: Floats, M: Floats) -> Floats:
        return floats(means.reshape(len(means), -1) @ M.reshape(-1, M.shape[2]))

    def _through_softmax(self, change: Floats) -> Floats:
        """It is its own transpose."""
        return floats(self.weights * (change - np.sum(self.weights * change, axis=2, keepdims=True)))

    def forward(self, W: Floats, u: Floats, M: Floats) -> Floats:
        means = self._through_softmax(self._scores(self.layer.W.tangent(W), u)) @ self.X
        return self._values(means, self.layer.M.matrices) + self._values(self.means, self.layer.M.tangent(M))

    def backward(self, outputs: Floats) -> list[Floats]:
        means = (self.layer.M.matrices @ outputs.T).transpose(2, 0, 1)
        pulls = (self._through_softmax(means @ self.X.mT) @ self.X).transpose(1, 2, 0)  # H×d×B
        W, M = pulls @ self.X[:, -1], self.means.transpose(1, 2, 0) @ outputs
        return [self.layer.W.tangent(W), pulls.sum(axis=2, keepdims=True), self.layer.M.tangent(M)]


def _stepped(now: _Pass, misfits: Floats, row_scale: Floats, rng: np.random.Generator) -> _Layer:
    """One Gauss-Newton step. Each head's W, u and M is scaled by how strongly it moves the answers."""
    probe = now.backward(row_scale * rng.standard_normal(misfits.shape))
    scales = [1 / (np.sqrt(np.mean(x * x, axis=(1, 2), keepdims=True)) + 1e-300) for x in probe]
    ends = np.cumsum([x.size for x in probe])

    def unpacked(step: Floats) -> list[Floats]:
        pieces = np.split(step, ends[:-1])
        return [x.reshape(like.shape) * scale for x, like, scale in zip(pieces, probe, scales, strict=True)]

    def backward(outputs: Floats) -> Floats:
        pieces = now.backward(row_scale * outputs.reshape(misfits.shape))
        return np.concatenate([(x * scale).ravel() for x, scale in zip(pieces, scales, strict=True)])

    def forward(step: Floats) -> Floats:
        return (row_scale * now.forward(*unpacked(step))).ravel()

    operator = LinearOperator((misfits.size, ends[-1]), forward, backward, dtype=float)
    W, u, M = unpacked(lsqr(operator, misfits.ravel(), atol=1e-4, btol=1e-4, iter_lim=_MOST_ITERATIONS)[0])
    return _Layer(now.layer.W.moved(W), now.layer.u + u, now.layer.M.moved(M))


def _inputs(box: Box, layer: _Layer, count: int, usual: float, rng: np.random.Generator) -> Floats:
    """The heads take turns to have tokens of the size that suits them, within a factor of the `usual`."""
    quadratic, linear = np.linalg.norm(layer.W.matrices, axis=(1, 2)), np.linalg.norm(layer.u, axis=(1, 2))
    suited = 2 * _SPREAD / (linear + np.sqrt(linear**2 + 4 * _SPREAD * quadratic) + 1e-300)
    sizes = np.resize(np.minimum(suited, min(8 * usual, box.reach)), count)
    length = max(layer.M.ranks) + 2
    return directions(rng, count * length, box.dim).reshape(count, length, -1) * sizes[:, None, None]


def refined(
    box: Box, c: Floats, values: Values, scores: list[Scores], usual: float, rng: np.random.Generator
) -> tuple[Values, list[Scores]]:
    """The same, if the layer is large or already good. `usual` is a size of tokens that has worked."""
    dim, sizes = box.dim, list(map(len, values.O))
    if len(scores) * dim * (dim + len(c)) > _MOST_ENTRIES:
        return values, scores
    # Noise may have hidden a direction of W, and a head's size nearly always bounds its rank.
    ranks = [min(dim, max(len(score.K), r)) for score, r in zip(scores, sizes, strict=True)]
    W = _LowRank(np.array([score.K.T @ score.Q for score in scores]), ranks)
    u = np.array([score.u for score in scores])[:, :, None]
    layer = _Layer(W, u, _LowRank(values.of(np.eye(dim)), sizes))

    X = _inputs(box, layer, max(8, len(scores)), usual, rng)
    answers = box.ask(X) - c
    if size(answers - _Pass(layer, X).outputs) < _GOOD_ENOUGH * box.format.eps * size(answers):
        return values, scores

    box.report("refining")
    parameters = 2 * dim * (max(ranks) / min(sizes) + 1)  # for each number that an answer holds
    X = _inputs(box, layer, int(_ANSWERS_A_PARAMETER * parameters) + 8 * len(scores), usual, rng)
    answers, now = box.ask(X) - c, _Pass(layer, X)
    row_scale = 1 / np.sqrt(np.mean(X * X, axis=(1, 2)))[:, None]
    for _ in range(_MOST_STEPS):
        misfits = row_scale * (answers - now.outputs)
        after = _Pass(_stepped(now, misfits, row_scale, rng), X)
        left = size(row_scale * (answers - after.outputs)) / size(misfits)
        now = after if left < 1 else now
        if not left < 0.7:
            break
    layer = now.layer
    scores = [Scores(K.T, Q, u) for K, Q, u in zip(*layer.W.factors(), layer.u[:, :, 0], strict=True)]
    return Values(*layer.M.factors()), scores
