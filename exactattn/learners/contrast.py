"""What two float64 tokens show of a sum of heads, once its linear part is taken away.

With the pull wₕ = scale·(Wₕb + uₕ) of each head, the output on [a + b; b] is

    c + (b + a/2)·Σv + E(a),   E(a) = Σₕ tanh(a·wₕ/2) · (a·vₕ)/2.

The contrast E is blind to a head with wₕ = 0, and to the change from (wₕ, vₕ) to (−wₕ, −vₕ).
"""

from dataclasses import dataclass

import numpy as np

from exactattn.errors import Mismatch
from exactattn.learners.problem import Problem
from exactattn.numbers.matrices import Floats
from exactattn.oracle import Oracle

EPS = 2.0**-53
ROUNDING = 2.0**-42  # relative; more than a sound float64 implementation is off by
HARD = 2.0**200  # a probe this long saturates every head, and its square is still finite


class Unlucky(Exception):
    """An attempt failed in a way that another random draw may mend. The message says how."""


def norms(rows: Floats) -> Floats:
    return np.asarray(np.linalg.norm(rows, axis=-1))


@dataclass(frozen=True)
class Contrast:
    oracle: Oracle
    c: float
    total: Floats  # Σv

    @classmethod
    def measure(cls, oracle: Oracle, problem: Problem) -> "Contrast":
        """Read c and Σv from single tokens, so long that c does not blur them."""
        c = float(oracle.ask_floats(np.zeros((1, 1, oracle.dim)))[0])
        if c and not problem.bias:
            raise Mismatch("its output on a zero token is not zero")
        return cls(oracle, c, (oracle.ask_floats(HARD * np.eye(oracle.dim)[:, None]) - c) / HARD)

    def ask(self, a: Floats, b: Floats, copies: int = 1) -> Floats:
        """For each row of a, the output on [a + b; b; …; b] less what even attention would give."""
        X = np.repeat(np.broadcast_to(b, a.shape)[:, None], copies + 1, axis=1)
        X[:, 0] += a
        return np.asarray(self.oracle.ask_floats(X) - self.c - (b + a / (copies + 1)) @ self.total)
