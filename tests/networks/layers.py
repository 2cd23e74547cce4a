"""Random attention layers, computed as a framework would: in their own format, with every bias."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Layer:
    K: np.ndarray  # H×k×d, as is Q
    Q: np.ndarray
    V: np.ndarray  # H×r×d
    O: np.ndarray  # H×r×m
    biases: dict
    norm: str | None = None
    eps: float = 1e-5
    residual: bool = False

    def __call__(self, X):
        """From …×N×d to the output at the last token."""
        x = X
        if self.norm:
            x = x - x.mean(-1, keepdims=True) if self.norm == "layer" else x
            x = x / np.sqrt((x * x).mean(-1, keepdims=True) + self.eps)
            x = x * self.biases["gain"] + self.biases["shift"]
        x = x[..., None, :, :]
        k, q, v = (
            tokens @ weight.transpose(0, 2, 1) + self.biases[name]
            for name, weight, tokens in (("k", self.K, x), ("q", self.Q, x[..., -1:, :]), ("v", self.V, x))
        )
        scores = self.scores(q, k)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        y = (weights / weights.sum(-1, keepdims=True) @ v @ self.O).sum((-3, -2)) + self.biases["c"]
        return y + X[..., -1, :] if self.residual else y

    def scores(self, q, k):
        return q @ k.swapaxes(-1, -2)

    def matrices(self):
        """Each head's W and v, on the tokens that leave a norm without gain."""
        dim = self.K.shape[2]
        G = (np.eye(dim) - (self.norm == "layer") / dim) * (self.biases["gain"] if self.norm else 1)
        return [
            (G @ K.T @ Q @ G.T, G @ V.T @ O)
            for K, Q, V, O in zip(self.K, self.Q, self.V, self.O, strict=True)
        ]


def random_layer(dim, heads, size, *, outputs=None, rank=None, seed=0, bias=0.3, sharpness=1, **more):
    rng, outputs, rank = np.random.default_rng(seed), outputs or dim, rank or size
    dtype, kind = more.pop("dtype", "float32"), more.pop("kind", Layer)

    def normal(spread, *shape):
        return (spread * rng.standard_normal(shape)).astype(dtype)

    biases = {name: normal(bias, heads, 1, n) for name, n in (("k", rank), ("q", rank), ("v", size))}
    biases |= {"c": normal(bias, outputs), "gain": 1 + normal(0.2, dim), "shift": normal(bias / 3, dim)}
    K, Q = normal((dim * rank) ** -0.5, heads, rank, dim), normal(sharpness * dim**-0.5, heads, rank, dim)
    V, O = normal(dim**-0.5, heads, size, dim), normal((heads * size) ** -0.5, heads, size, outputs)
    return kind(K, Q, V, O, biases, **more)


def worst_errors(layer, model):
    """Relative, of a W and of a v, once each true head is matched with the nearest in v."""

    def relative(found, true):
        return np.linalg.norm(found - true) / (np.linalg.norm(true) or 1)

    errors = []
    for W, v in layer.matrices():
        head = min(model.heads, key=lambda head: relative(head.value.floats(), v))
        errors.append(
            (relative(float(head.scale) * head.score.W.floats(), W), relative(head.value.floats(), v))
        )
    return np.max(errors, axis=0)
