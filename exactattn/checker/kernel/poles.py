"""Many heads, steps 2 to 4: what the answers at one point (a, b) show of each head.

With n copies of b, the answer exceeds that to [b] by g(n) = Σₕ cₕ·zₕ/(zₕ + n). Here cₕ = a·vₕ is a head's
signal, tₕ = aᵀ(Wₕb + uₕ) its reading, and zₕ = exp(s·tₕ). Suppose that a rival's g is within η of the
model's for n = 0 … 2H − 1. The proof in docs/certificates.md shows how near its heads must then be.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from ..work import Work, height
from .arithmetic import ONE, above, least_gap, root_bounds, sum_norm

ABOVE_E = 3
LARGEST_LOGIT = 64  # past this a head is saturated, and the powers below would only waste work


class Sensitivity(NamedTuple):
    """If `pairing`·η < 1, the heads pair off, with readings within `reading`·η and signals `signal`·η."""

    pairing: Fraction
    reading: Fraction
    signal: Fraction


def sensitivity(
    readings: Sequence[Fraction], signals: Sequence[Fraction], scale: Fraction, work: Work
) -> Sensitivity | None:
    """None if the point is of no use: two heads read alike there, or one is silent or saturated."""
    H, (least_scale, most_scale) = len(readings), root_bounds(scale)
    work.spend(20 * H * H.bit_length(), max(map(height, (*readings, *signals))) + height(scale))
    gap, faintest = least_gap(readings), min(map(abs, signals))
    largest_logit = most_scale * max(map(abs, readings))
    if gap == 0 or faintest == 0 or largest_logit > LARGEST_LOGIT:
        return None

    # Step 2: every z lies in [1/Z, Z], and any two are at least 3r apart.
    Z = ABOVE_E ** ceil(largest_logit)
    logit_gap = ONE if gap is None else min(ONE, least_scale * gap)
    r = 1 / above(3 * Z / logit_gap)
    G = Z + 2 * H
    theta = r / G
    work.spend(20 * H.bit_length(), 3 * H * (height(theta) + G.bit_length()) + height(faintest))

    # Step 3: if Kη < 1, each z of the model has one of the rival's within Kηr.
    K = above(2 * Z * G ** (2 * H) / (faintest * theta ** (2 * H - 1)))
    reading = above(2 * Z * K * r / least_scale)

    # Step 4: with the z that near, the same lemma bounds each signal.
    signal = above(4 * Z * G**H * (1 + K * r * sum_norm(signals, work)) / theta ** (H - 1))
    return Sensitivity(K, reading, signal)
