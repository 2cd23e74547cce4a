"""Least squares in float64, on the family's formula."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import qr
from scipy.optimize import least_squares

from exactattn.checker.certificates import Observation
from exactattn.checker.formulas import Family, evaluate, gradient
from exactattn.families.arithmetics import FLOATS
from exactattn.families.design import Point
from exactattn.numbers.matrices import Floats, floats

_FAR = 1e6  # stands for a misfit that overflows
_STOPPING = {"max_nfev": 150, "ftol": 1e-6, "xtol": 1e-15, "gtol": 1e-15}
_RIDGE = 1e-8  # a faint pull towards the start, or noise would carry a member far along a symmetry
_FLOAT_BITS = 30  # to which a fit is judged, at most


class Outputs:
    """Some outputs on some inputs, as functions of the parameters."""

    def __init__(self, family: Family, rows: Sequence[tuple[Point, int]]) -> None:
        self.family, self._count = family, len(rows)
        places: dict[tuple[int, int], list[int]] = defaultdict(list)
        for place, (x, output) in enumerate(rows):
            places[len(x) // family.dim, output].append(place)
        self._groups = [
            (family.formulas[length], output, chosen, list(floats([rows[k][0] for k in chosen]).T))
            for (length, output), chosen in places.items()
        ]

    def values(self, theta: Floats) -> Floats:
        y = np.zeros(self._count)
        with np.errstate(all="ignore"):
            for formula, output, places, x in self._groups:
                y[places] = evaluate(formula, FLOATS, list(theta), x)[formula.outputs[output]]
        return y

    def gentleness(self, theta: Floats) -> Floats:
        """Near 1 where every argument of exp is small. Elsewhere gradients change fast, and prove little."""
        steepest = np.zeros(self._count)
        with np.errstate(all="ignore"):
            for formula, _, places, x in self._groups:
                values = evaluate(formula, FLOATS, list(theta), x)
                for step in formula.steps:
                    if step.operation == "exp":
                        steepest[places] = np.maximum(steepest[places], abs(values[step.operands[0]]))
        return floats(np.nan_to_num((1 + steepest / 2) ** -4))

    def jacobian(self, theta: Floats) -> Floats:
        """With 0 where it overflows."""
        J = np.zeros((self._count, len(theta)))
        with np.errstate(all="ignore"):
            for formula, output, places, x in self._groups:
                values = evaluate(formula, FLOATS, list(theta), x)
                for k, column in enumerate(gradient(formula, FLOATS, values, output, len(theta))):
                    J[places, k] = column
        return floats(np.nan_to_num(J, posinf=0, neginf=0))


def term_sizes(y: Floats, J: Floats, theta: Floats) -> Floats:
    """About the size of the terms that each output sums, by which its rounding goes."""
    return floats(abs(y) + abs(J) @ abs(theta))


def most_telling(J: Floats) -> list[int]:
    """The rows, so ordered that each adds most to those before it."""
    return [*map(int, qr(J.T, mode="r", pivoting=True)[1])]


class Samples(Outputs):
    """With the answers. Each may be off by its radius, and by `rounding` of the size of its terms."""

    def __init__(self, family: Family, observations: Sequence[Observation], rounding: float) -> None:
        super().__init__(family, [(y.x, y.output) for y in observations])
        self.observations, self.rounding = observations, max(rounding, 2.0**-53)
        self.answers = floats([sum(y.answer) / 2 for y in observations])
        self.radii = floats([(y.answer[1] - y.answer[0]) / 2 for y in observations])
        self.typical = float(np.median(abs(self.answers))) or float(abs(self.answers).max()) or 1.0

    def noise(self, theta: Floats, rounding: float = 0) -> Floats:
        sizes = np.maximum(term_sizes(self.answers, self.jacobian(theta), theta), self.typical / 16)
        return floats(self.radii + max(rounding, self.rounding) * sizes)

    def fits(self, theta: Floats) -> bool:
        """The power leaves room for a long computation, and is far below what a wrong member leaves."""
        allowed = self.radii + self.noise(theta, max(self.rounding**0.75, 2.0**-_FLOAT_BITS))
        # A member whose terms cancel could excuse any misfit as rounding.
        allowed = np.minimum(
            allowed, 2 * self.radii + self.rounding**0.4 * np.maximum(abs(self.answers), self.typical)
        )
        return bool((abs(self.values(theta) - self.answers) <= allowed).all())

    def fitted(
        self, start: Floats, columns: Sequence[int] | None = None, noise: Floats | None = None
    ) -> Floats:
        """The nearest least misfit, moving only these parameters. One with a sign moves by its logarithm."""
        moving = np.arange(len(start)) if columns is None else np.array(columns, dtype=int)
        signs = np.array(self.family.signs)[moving]
        weights = (
            np.full(len(self.answers), 1 / self.typical)
            if noise is None
            else noise.mean() / noise / self.typical
        )

        def member(phi: Floats) -> Floats:
            theta = start.copy()
            theta[moving] = np.where(signs, signs * np.exp(np.clip(phi, -100, 100)), phi)
            return theta

        def misfits(phi: Floats) -> Any:
            own = np.nan_to_num(weights * (self.values(member(phi)) - self.answers), nan=_FAR)
            return np.concatenate([own.clip(-_FAR, _FAR), _RIDGE * (phi - first)])

        def slopes(phi: Floats) -> Any:
            theta = member(phi)
            own = weights[:, None] * self.jacobian(theta)[:, moving] * np.where(signs, theta[moving], 1)
            return np.concatenate([own.clip(-(_FAR**8), _FAR**8), _RIDGE * np.eye(len(phi))])

        if not len(moving):
            return start
        with np.errstate(all="ignore"):
            first = np.where(signs, np.log(abs(start[moving])), start[moving])
            return member(least_squares(misfits, first, slopes, method="lm", x_scale=1.0, **_STOPPING).x)

    def likely_errors(self, theta: Floats, columns: Sequence[int]) -> Floats:
        """Of each parameter, if every answer is off by all its noise in the worst direction."""
        errors, scaled = np.zeros(len(theta)), self.jacobian(theta)[:, columns] / self.noise(theta)[:, None]
        errors[columns] = abs(np.linalg.pinv(scaled, rcond=0)).sum(axis=1)
        return errors
