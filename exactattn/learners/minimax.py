"""Bringing a fit inside every answer, which least squares need not do."""

import numpy as np
from scipy.optimize import linprog

from exactattn.numbers.matrices import Floats

_ROUNDS, _ROWS_A_ROUND = 8, 400  # the worst rows are taken in, a round at a time


def least_largest(G: Floats, misfits: Floats, most: float | None) -> tuple[Floats, float]:
    """The ξ, with no entry above `most`, that makes the largest of |misfits + Gξ| least; and that largest.

    It is NaN if the programme was not solved.
    """
    moves, active = np.zeros(G.shape[1]), np.zeros(0, dtype=int)
    if not (np.isfinite(G).all() and np.isfinite(misfits).all()):
        return moves, np.nan
    bounds = [(None, None) if most is None else (-most, most)] * len(moves) + [(0, None)]
    for _ in range(_ROUNDS):
        active = np.union1d(active, np.argsort(-abs(misfits + G @ moves))[:_ROWS_A_ROUND])
        A = np.hstack([np.vstack([G[active], -G[active]]), -np.ones((2 * len(active), 1))])
        found = linprog(
            np.append(0 * moves, 1), A, np.append(-misfits[active], misfits[active]), bounds=bounds
        )
        if not found.success:
            return moves, np.nan
        moves = found.x[:-1]
        if abs(misfits + G @ moves).max() <= 1.01 * found.fun:
            break
    return moves, float(found.fun)
