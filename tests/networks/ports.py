"""A small random layer, and its port to NumPy, which shares no code with the package and can have slips."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import exactattn as ea

DIM, HEADS, SIZE = 16, 3, 4
EPS = 2.0**-10


@dataclass(frozen=True)
class Port:
    """Called on …×N×d, it gives the outputs at every token. The fields after `seed` are not in `model`."""

    mask: str | None = "causal"
    window: int | None = None
    pairing: str | None = "halves"  # None: no rotary positions
    cap: float | None = None
    norm: str | None = None
    size: float = 1.0  # of the weights of keys and queries
    seed: int = 0
    dtype: str = "float32"
    scales: tuple[float, ...] = (1.0,) * HEADS
    gains: tuple[float, ...] = (1.0,) * HEADS  # of each head's output
    swapped: bool = False
    residual: bool = False

    def but(self, **changes):
        return replace(self, **changes)

    @cached_property
    def weights(self):
        """Float32 holds them exactly."""
        rng = np.random.default_rng(self.seed)
        shapes = dict.fromkeys("KQV", (HEADS, SIZE, DIM)) | {"O": (HEADS, DIM, SIZE), "c": DIM, "gain": DIM}
        shapes |= dict.fromkeys(["key_bias", "query_bias"], (HEADS, SIZE))
        drawn = {name: rng.normal(scale=0.25, size=shape) for name, shape in shapes.items()}
        drawn |= {"K": self.size * drawn["K"], "Q": self.size * drawn["Q"], "gain": 1 + drawn["gain"]}
        return {name: x.astype("float32").astype(float) for name, x in drawn.items()}

    @property
    def frequencies(self):
        return 100.0 ** -np.arange(0, 1, 2 / SIZE)

    @cached_property
    def model(self):
        w, settings = (
            self.weights,
            {"scale": "1/2", "mask": self.mask, "window": self.window, "cap": self.cap},
        )
        if self.pairing:
            settings |= {"frequencies": self.frequencies, "pairing": self.pairing}
        names = [*"KQVO", "key_bias", "query_bias"]
        heads = [ea.Head(**{name: w[name][h] for name in names}, **settings) for h in range(HEADS)]
        norm = {"norm": self.norm, "eps": EPS, "gain": w["gain"]} if self.norm else {}
        return ea.Model(heads, w["c"], **norm)

    def _rotated(self, x):
        if not self.pairing:
            return x
        angles = np.outer(np.arange(x.shape[-2]), self.frequencies)
        cos, sin = np.cos(angles).astype(x.dtype), np.sin(angles).astype(x.dtype)
        a, b = np.split(x, 2, axis=-1) if self.pairing == "halves" else (x[..., 0::2], x[..., 1::2])
        return np.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)

    def _seen(self, length):
        offsets = np.arange(length)[:, None] - np.arange(length)
        return (abs(offsets) < (self.window or length)) & ((offsets >= 0) | (self.mask != "causal"))

    def __call__(self, X):
        w = {name: x.astype(self.dtype) for name, x in self.weights.items()}
        X = x = np.asarray(X, self.dtype)
        if self.norm:
            x = x - x.mean(-1, keepdims=True) if self.norm == "layer" else x
            x = w["gain"] * x / np.sqrt((x * x).mean(-1, keepdims=True) + EPS)
        k, q, v = (x[..., None, :, :] @ w[name].mT for name in "KQV")
        k, q = k + w["key_bias"][:, None], q + w["query_bias"][:, None]
        k, q = map(self._rotated, (q, k) if self.swapped else (k, q))
        scales, gains = np.array([self.scales, self.gains], self.dtype)[:, :, None, None]
        scores = q @ k.mT * (scales / 2)
        scores = self.cap * np.tanh(scores / self.cap) if self.cap else scores
        scores = np.where(self._seen(X.shape[-2]), scores, -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        means = weights / weights.sum(-1, keepdims=True) @ v
        return (gains * means @ w["O"].mT).sum(-3) + w["c"] + (X if self.residual else 0)


PORT = Port()


def audit(box, reference=PORT, **options):
    return ea.equiv(reference.model, box, **{"max_length": 24} | options)


def reproduces(result, box, reference):
    """Whether the reported input shows the reported gap, by the model's own evaluation."""
    X, shown = np.array(result.input), result.to_json()
    expected, found = reference.model(X, at=result.at)[result.output], box(X)[result.at, result.output]
    agrees = np.allclose([expected, found], list(shown["outputs"].values()), rtol=1e-9, atol=1e-12)
    return agrees and abs(found - expected) > shown["allowance"]
