"""Single tokens: f([x]) = c + Sx, where S is the sum of the heads' value matrices."""

import math
from dataclasses import dataclass

import numpy as np

from exactattn.errors import Mismatch, NotIdentifiable, Undecided
from exactattn.keywords import keyword
from exactattn.networks.whole_layers.box import Box, directions, orthogonal_rows, size
from exactattn.numbers.floating import FORMATS
from exactattn.numbers.matrices import Floats

_ROUNDINGS = 300  # a sound implementation loses a few
_CHECKS = 6


@dataclass(frozen=True)
class Sum:
    c: Floats
    S: Floats  # d×m
    basis: Floats  # the tokens that were asked, scaled to size 1
    rounding: float  # of an answer, relative to its size

    def of(self, tokens: Floats) -> Floats:
        return self.c + tokens @ self.S

    @property
    def gain(self) -> float:
        """The size of Sx for a token x of size 1."""
        return size(self.S) * math.sqrt(len(self.S))

    def noise(self, token_size: float) -> float:
        """The likely error in one entry of an answer."""
        return self.rounding * math.hypot(self.gain * token_size, size(self.c) / 2)


def _not_affine(box: Box, misfit: float) -> Mismatch:
    if misfit < _ROUNDINGS * FORMATS["float32"].eps:
        likely = f"it computes in float32; give {keyword('answers', 'float32')}"
    elif box.norm is None:
        likely = f"a norm is in front (see {keyword('norm')}) or behind, or it computes in 16 bits"
    else:
        likely = f"{keyword('norm')}, {keyword('eps')} or {keyword('residual')} is not the target's"
    return Mismatch(
        f"its answer to one token is not affine in that token, by a relative {misfit:.1e}. Likely, {likely}"
    )


def _token_size(box: Box, c: Floats, rng: np.random.Generator) -> float:
    """One at which c does not drown Sx."""
    if box.norm is not None:
        return box.reach
    x = directions(rng, 2, box.dim)[:, None]
    for exponent in range(0, 40, 4):
        if size(box.ask(x * 2.0**exponent) - c) > size(c):
            return 2.0**exponent
    return 1.0


def _require_affine(box: Box, c: Floats, token_size: float, rng: np.random.Generator) -> None:
    """A few queries, so that a wrong class is refused before d are spent."""
    x, y = directions(rng, 2, box.dim) * token_size
    first, second, mixed = box.ask(np.stack([x, y, x / 4 - y / 8])[:, None]) - c
    if not (first.any() or second.any()):
        raise NotIdentifiable("the answers to single tokens are constant, so the values are 0 or cancel")
    misfit = size(mixed - first / 4 + second / 8) / (size(first) + size(second) + size(c))
    if misfit > _ROUNDINGS * box.format.eps:
        raise _not_affine(box, misfit)


def learn_sum(box: Box, c: Floats, rng: np.random.Generator) -> Sum:
    token_size = _token_size(box, c, rng)
    _require_affine(box, c, token_size, rng)
    basis = orthogonal_rows(rng, box.dim)
    S = basis.T @ (box.ask(basis[:, None] * token_size) - c) / (token_size * box.dim)
    tokens = directions(rng, _CHECKS, box.dim) * token_size
    answers = box.ask(tokens[:, None])
    misfit = size(answers - c - tokens @ S) / math.hypot(size(answers - c), size(c) / 2)
    if misfit > _ROUNDINGS * box.format.eps:
        raise _not_affine(box, misfit)
    return Sum(c, S, basis, max(misfit, 2 * box.format.eps))


def measure_eps(box: Box, c: Floats, rng: np.random.Generator) -> float:
    """The norm's ε. For a token x of size 1, f([tx]) − c is in proportion to t/√(t² + ε)."""
    x = box.lift(directions(rng, 1, box.dim))
    x /= size(x)

    def response(t: float) -> float:
        return size(box.ask_raw(t * x[None]) - c)

    t, top = 1.0, response(1)
    while (ratio := response(t := t / 4) / (top or 1)) > 0.7:
        if t < 1e-10:
            raise Undecided(f"the norm shows no ε above 1e-20; check {keyword('residual')}")
    if not t * 1.01 < ratio:
        raise Mismatch(
            f"its answers grow in step with a token. Likely, it has no norm; drop {keyword('norm')}"
        )
    eps = t**2 * (1 - ratio**2) / (ratio**2 - t**2)
    allowed = 64 * box.format.eps * (1 + size(c) / top) * eps
    decimals = (float(f"{eps:.{digits}e}") for digits in range(17))
    return next(short for short in decimals if abs(short - eps) <= allowed)


def require_stated_residual(box: Box, total: Sum, rng: np.random.Generator) -> None:
    """On two tiny tokens every head attends evenly, so only a residual can tell which is last."""
    if box.norm is not None or total.S.shape[0] != total.S.shape[1]:
        return  # behind a norm, a wrong residual has already shown on single tokens
    x = directions(rng, 1, box.dim)[0] * 2.0**-8
    first, second = box.ask(np.array([[-x, x], [x, -x]]))
    share = float((first - second) @ x / (2 * x @ x))
    if abs(abs(share) - 1) < 0.1:
        likely = f"adds the last token; give {keyword('residual')}"
        if box.residual:
            likely = f"does not add the last token; drop {keyword('residual')}"
        raise Mismatch(f"its answer does not have the stated residual. Likely, it {likely}")
