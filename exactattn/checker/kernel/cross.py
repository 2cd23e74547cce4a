"""Recovery, step 6: all of W from r rows and r columns of T, since a matrix of rank ≤ r is C·U⁻¹·R."""

from fractions import Fraction

from ..certificates import Cross, Plan
from ..failures.recovery import CrossNotInvertible
from ..models import Entry, Rows
from ..work import Work, height
from .arithmetic import ZERO, above
from .inverses import INVERSE_GROWTH, MAX_DEFECT, defect, norm
from .scores import Readings

READINGS_PER_ENTRY = 2  # W_ij = T_ij − σ_i·T_pivot,j


def cross_radius(W: Rows, plan: Plan, cross: Cross, readings: Readings, work: Work) -> Fraction:
    """A radius for every entry of W. The model and the true head both have rank ≤ r."""
    r, dim, Z = len(cross.rows), len(W), cross.inverse
    if r == 0:
        return ZERO

    def T(i: int, j: int) -> Fraction:
        return W[i][j] + plan.signs[i] * W[plan.pivot][j]

    work.spend(80 * r * dim)
    cells = [(i, j) for i in cross.rows for j in range(dim)]
    cells += [(i, j) for i in range(dim) for j in cross.columns]
    epsilon = max(readings.of_T.require(cell, Entry("W", cell)).radius for cell in cells)
    work.spend(10 * len(cells), max(height(x) for row in W for x in row))
    M = max(abs(T(i, j)) for i, j in cells) + epsilon

    # The true block is within r·ε of U in norm, so this one test covers both.
    U = tuple(tuple(T(i, j) for j in cross.columns) for i in cross.rows)
    Z_norm = norm(Z, work)
    if defect(Z, U, work) + r * epsilon * Z_norm > MAX_DEFECT:
        raise CrossNotInvertible

    kappa = r * M * INVERSE_GROWTH * Z_norm
    T_radius = epsilon * (1 + kappa) ** 2
    return READINGS_PER_ENTRY * above(T_radius)
