"""Guessing short expressions in the parameters that no symmetry changes. The checker has the last word."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement, permutations, product

import numpy as np
import sympy
from scipy.linalg import null_space

from exactattn.ambiguity.families.fields import echelon
from exactattn.ambiguity.families.naming import arrays
from exactattn.checker.formulas import Formula, outputs
from exactattn.families.arithmetics import FLOATS
from exactattn.families.design import Point
from exactattn.numbers.matrices import Floats, floats

_MOST_MOVED = 40  # parameters; the number of candidates grows as the square
_NEGLIGIBLE = 1e-9
_DENOMINATOR = 1_000
_TESTS = 4  # points at which a single term is tried

# θᵢ times one of these of θⱼ, with the function's derivative over its value.
_FACTORS: Sequence[tuple[Callable[[sympy.Expr], sympy.Expr], Callable[[Floats], Floats | int]]] = (
    (lambda y: 1 / y, lambda y: -1 / y),
    (sympy.exp, lambda y: 1),
    (lambda y: sympy.exp(-y), lambda y: -1),
    (lambda y: y**-2, lambda y: -2 / y),
    (lambda y: y**2, lambda y: 2 / y),
    (lambda y: 1 / sympy.log(y), lambda y: -1 / (y * np.log(y))),
)


class _Samples:
    """Points near a member, as P×n, and the fields there, as F×P×n."""

    def __init__(self, fields: Sequence[Formula], theta: Point, count: int) -> None:
        self.points = floats(theta) * np.random.default_rng(0).uniform(0.5, 1.5, (count, len(theta)))
        speeds = (outputs(field, FLOATS, list(self.points.T)) for field in fields)
        self.speeds = np.array([np.stack([np.broadcast_to(x, count) for x in row], axis=1) for row in speeds])


def _combinations(terms: Sequence[sympy.Expr], changes: Sequence[Floats]) -> list[sympy.Expr]:
    """A sparse basis of the sums of these terms whose changes cancel."""
    matrix = np.stack([change.ravel() for change in changes], axis=1)
    sums = echelon(null_space(np.linalg.qr(matrix, mode="r"), _NEGLIGIBLE).T)
    weights = [
        [sympy.Rational(Fraction(x).limit_denominator(_DENOMINATOR)) for x in row] for row in sums.tolist()
    ]
    return [sympy.Add(*(w * term for w, term in zip(row, terms, strict=True) if w)) for row in weights]


def _candidates(
    samples: _Samples, moved: Sequence[int], symbols: Sequence[sympy.Symbol]
) -> Iterator[list[sympy.Expr]]:
    """Group by group, the simplest first."""
    y, speed = samples.points.T, samples.speeds.transpose(2, 0, 1)
    terms, changes = [symbols[i] for i in moved], [speed[i] for i in moved]
    yield _combinations(terms, changes)
    pairs = list(combinations_with_replacement(moved, 2))
    products = [speed[i] * y[j] + speed[j] * y[i] for i, j in pairs]
    yield _combinations([*(symbols[i] * symbols[j] for i, j in pairs), *terms], products + changes)
    # A parameter that stands alone, such as a temperature, makes the most natural divisor.
    alone = {rows[0][0] for rows in arrays([x.name for x in symbols]).values() if np.size(rows) == 1}
    for (of, slope), (i, j) in sorted(
        product(_FACTORS, permutations(moved, 2)), key=lambda x: x[1][1] not in alone
    ):
        parts = (speed[i] / y[i])[:, :_TESTS], (speed[j] * slope(y[j]))[:, :_TESTS]
        if np.allclose(parts[0], -parts[1], rtol=_NEGLIGIBLE, atol=0):
            yield [symbols[i] * of(symbols[j])]
    for i in moved:
        terms += [sympy.exp(symbols[i]), sympy.exp(-symbols[i])]
        changes += [speed[i] * np.exp(y[i]), -speed[i] * np.exp(-y[i])]
    yield _combinations(terms, changes)


def find_invariants(fields: Sequence[Formula], names: Sequence[str], theta: Point) -> list[sympy.Expr]:
    """In the parameters that move. Each group adds something that the earlier ones do not determine."""
    symbols = [sympy.Symbol(name) for name in names]
    with np.errstate(all="ignore"):
        moved = np.flatnonzero(_Samples(fields, theta, _TESTS).speeds.any(axis=(0, 1))).tolist()
        if not len(fields) < len(moved) <= _MOST_MOVED:
            return []
        samples = _Samples(fields, theta, len(moved) * (len(moved) + 8))
        if not (
            np.isfinite(samples.speeds).all() and samples.points.all() and abs(samples.points).max() < 100
        ):
            return []
        at = dict(zip(symbols, map(sympy.Float, samples.points[0]), strict=True))
        found: list[sympy.Expr] = []
        gradients = [[0.0] * len(moved)]
        for group in _candidates(samples, moved, symbols):
            known, rank = list(gradients), np.linalg.matrix_rank(gradients, rtol=_NEGLIGIBLE)
            if rank >= len(moved) - len(fields):
                break
            for invariant in group:
                slopes = [float(invariant.diff(symbols[k]).xreplace(at)) for k in moved]
                if np.linalg.matrix_rank([*known, slopes], rtol=_NEGLIGIBLE) > rank:
                    found.append(invariant)
                    gradients.append(slopes)
    return found
