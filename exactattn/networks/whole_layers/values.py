"""The value factors Mₕ = OₕUₕ, polished by Gauss-Newton steps on probes whose tilts are left free.

Each key a of a basis has been asked alone, and is asked in a few rounds of probes. The unknowns are its
values zₕ = Uₕa and each probe's tilts. O is eliminated, since given those it is a linear least squares.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from exactattn.errors import Undecided
from exactattn.networks.whole_layers.box import Box, directions, size
from exactattn.networks.whole_layers.single_tokens import Sum
from exactattn.networks.whole_layers.sizing import KEY_SHARE, Sizes, tilts
from exactattn.networks.whole_layers.spaces import Spaces
from exactattn.numbers.matrices import Floats, floats

_ROUNDS, _MOST_ROUNDS = 2, 6
_SMALL = 64  # below this width a round costs little, and chance matters more
_MOST_STEPS, _MOST_ITERATIONS = 20, 150
_ABOVE_NOISE = 4
_LEAST_ROUNDINGS = 30  # in a direction of a head's values
_DAMPING = 1e-5  # keeps a step out of the directions that change nothing
_FLAT_ABOVE = 0.1  # an eigenvalue of OᵀO


@dataclass(frozen=True)
class Values:
    """Head h maps a token x to x·U[h]·O[h]. The rows of each O are orthonormal."""

    U: list[Floats]  # d×r
    O: list[Floats]  # r×m

    def trimmed(self, total: Sum) -> "Values":
        """Without the directions in which a head writes nothing: they were noise, taken for its space."""
        Us, Os = [], []
        for U, O in zip(self.U, self.O, strict=True):
            left, strengths, right = np.linalg.svd(U, full_matrices=False)
            rank = max(1, int(np.sum(strengths > _LEAST_ROUNDINGS * total.rounding * total.gain)))
            Us.append(left[:, :rank] * strengths[:rank])
            Os.append(right[:rank] @ O)
        return Values(Us, Os)

    def of(self, keys: Floats) -> Floats:
        """H×n×m: each head's vector for each key."""
        return np.stack([keys @ U @ O for U, O in zip(self.U, self.O, strict=True)])


class _Inner:
    """The R = Σr inner coordinates, which the heads share out."""

    def __init__(self, sizes: list[int]) -> None:
        self.sizes, ends = sizes, np.cumsum(sizes).tolist()
        self.parts = [slice(end - r, end) for end, r in zip(ends, sizes, strict=True)]

    def spread(self, by_head: Floats) -> Floats:
        return np.repeat(by_head, self.sizes, axis=-1)

    def gather(self, inner: Floats) -> Floats:
        return np.add.reduceat(inner, [part.start for part in self.parts], axis=-1)

    def orthonormal(self, Z: Floats, O: Floats) -> tuple[list[Floats], list[Floats]]:
        """Each head's factors, with orthonormal rows in O."""
        factored = [np.linalg.qr(O[part].T) for part in self.parts]
        values = [Z[:, part] @ mix.T for part, (_, mix) in zip(self.parts, factored, strict=True)]
        return values, [columns.T for columns, _ in factored]


class _Step(NamedTuple):
    Z: Floats
    tilts: Floats


class _Fit:
    """answers[j, i] ≈ Σₕ tilts[j, i, h]·Z[i, part h]·O[part h], with the best O for this Z and these tilts.

    Round 0 is the sum, whose tilts are known.
    """

    def __init__(self, answers: Floats, inner: _Inner, Z: Floats, tilts: Floats, near: Floats) -> None:
        self.answers, self.inner, self.tilts = answers, inner, tilts
        features = (inner.spread(tilts) * Z).reshape(-1, Z.shape[1])
        root = cholesky(features.T @ features)
        self.span = features @ solve_triangular(root, np.eye(len(root)))  # orthonormal columns
        # Solving for the change from an O that is `near` keeps the last digits.
        misfits = answers.reshape(len(features), -1) - features @ near
        explained = self.span.T @ misfits
        self.misfits = misfits - self.span @ explained
        self.error = size(self.misfits)
        values, outputs = inner.orthonormal(Z, near + solve_triangular(root, explained))
        self.Z, self.O = np.hstack(values), np.vstack(outputs)

    def step(self, accuracy: float) -> _Step:
        """By conjugate gradients in float32, which is twice as quick; the next step mends its error."""
        inner, shape = self.inner, self.tilts.shape
        # Each unknown is scaled to move the answers equally.
        Z_scale = inner.spread(1 / np.sqrt(np.sum(self.tilts**2, axis=0)))
        tilt_scale = (np.arange(shape[0]) > 0)[:, None, None] / np.sqrt(inner.gather(self.Z**2))
        by_Z = (inner.spread(self.tilts) * Z_scale).astype(np.float32)
        by_tilt = (inner.spread(tilt_scale) * self.Z).astype(np.float32)
        span, overlaps = self.span.astype(np.float32), (self.O @ self.O.T).astype(np.float32)

        def unpacked(step: Floats) -> _Step:
            return _Step(step[: self.Z.size].reshape(self.Z.shape), step[self.Z.size :].reshape(shape))

        def pulled_back(change: Floats) -> Floats:
            change = change.reshape(by_Z.shape)
            return np.append(np.sum(change * by_Z, axis=0), inner.gather(change * by_tilt))

        def normal(packed: Floats) -> Floats:
            step = unpacked(packed)
            change = (by_Z * step.Z + by_tilt * inner.spread(step.tilts)).reshape(span.shape)
            return pulled_back((change - span @ (span.T @ change)) @ overlaps) + _DAMPING * packed

        pull = pulled_back((self.misfits @ self.O.T / self.error).astype(np.float32))
        operator = LinearOperator((len(pull), len(pull)), normal, dtype=np.float32)
        step = unpacked(cg(operator, pull, rtol=accuracy, maxiter=_MOST_ITERATIONS)[0])
        return _Step(step.Z * Z_scale * self.error, step.tilts * tilt_scale * self.error)

    def moved(self, step: _Step, share: float) -> "_Fit":
        return _Fit(
            self.answers, self.inner, self.Z + share * step.Z, self.tilts + share * step.tilts, self.O
        )


def _best_tilts(rounds: Floats, inner: _Inner, Z: Floats, O: Floats) -> Floats:
    grams = np.stack([inner.gather(Z[:, part] @ (O[part] @ O.T) * Z) for part in inner.parts], axis=1)
    pulls = inner.gather(rounds @ O.T * Z)
    return floats((np.linalg.pinv(grams, hermitian=True) @ pulls.transpose(1, 2, 0)).transpose(2, 0, 1))


def _polished(fit: _Fit, noise: float, box: Box) -> _Fit:
    for turn in range(_MOST_STEPS):
        if not fit.error:
            break
        box.report(f"fitting values, step {turn + 1}")
        # Far off, a step is only as good as its linear model; close by, there is little left to gain.
        step = fit.step(accuracy=min(0.05, max(3e-3, fit.error / size(fit.answers), noise / fit.error / 50)))
        trials = (fit.moved(step, share) for share in (1, 1 / 4, 1 / 16))
        better = next((trial for trial in trials if trial.error < fit.error), fit)
        fit, gain = better, fit.error / (better.error or fit.error)
        if gain < 1.02 or (fit.error < noise and gain < 20):
            break
    return fit


def _flattening(O: Floats) -> Floats:
    """A map of the outputs that shrinks the directions which many heads share. The solver is quicker so."""
    eigenvalues, vectors = np.linalg.eigh(O.T @ O)
    return floats(vectors / np.sqrt(1 + eigenvalues / _FLAT_ABOVE) @ vectors.T)


def _with_longer_keys(box: Box, sizes: Sizes) -> Sizes:
    """They rise above the rounding of Sb. u then tilts the heads more, which free tilts can bear."""
    key = max(sizes.key, min(2 * sizes.key, 8 * sizes.query, KEY_SHARE * box.reach))
    return Sizes(key, sizes.query * sizes.key / key)


def learn_values(box: Box, total: Sum, sizes: Sizes, spaces: Spaces, rng: np.random.Generator) -> Values:
    sizes = _with_longer_keys(box, sizes)
    keys, O, inner = total.basis * sizes.key, np.vstack(spaces.bases), _Inner(list(map(len, spaces.bases)))
    sums, flat = keys @ total.S, _flattening(O)
    # The sum alone gives a start, but O is ill-conditioned, so its error must be held back by a ridge.
    left, strengths, right = np.linalg.svd(O, full_matrices=False)
    Z = sums @ right.T * (strengths / (strengths**2 + spaces.error**2)) @ left.T
    noise = 2 * total.noise(math.hypot(sizes.key, 2 * sizes.query)) * size(flat) * math.sqrt(len(flat))
    probed: list[Floats] = []
    for count in range(_ROUNDS + 2 * (box.dim < _SMALL), _MOST_ROUNDS + 1, 2):
        while len(probed) < count:
            queries = box.shortened(keys, directions(rng, box.dim, box.dim) * 2 * sizes.query)
            probed.append(tilts(box, total, keys, queries))
        rounds = np.array(probed)
        lone = max(size(rounds), noise) / size(sums)  # the sum counts as much as a round
        free = _best_tilts(rounds @ flat, inner, Z, O @ flat)
        start = np.concatenate([np.full_like(free[:1], lone), free])
        fit = _polished(_Fit(np.array([lone * sums, *rounds]) @ flat, inner, Z, start, O @ flat), noise, box)
        if fit.error < _ABOVE_NOISE * noise:
            U = keys.T @ fit.Z / (box.dim * sizes.key**2)
            return Values(*inner.orthonormal(U, floats(np.linalg.solve(flat, fit.O.T).T)))
    raise Undecided(
        f"the heads' values fit the answers only to a relative {fit.error / size(fit.answers):.1e}. Likely, "
        f"their output spaces overlap, or their scores are too faint for {box.format.name}"
    )
