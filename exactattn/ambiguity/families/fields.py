"""Guessing symmetries: fields ξ(θ) = Aθ + b along which no output changes. Nothing here is trusted."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq_mat

from exactattn.ambiguity.families.charts import Charts
from exactattn.checker.formulas import evaluate, gradient
from exactattn.families.arithmetics import FLOATS
from exactattn.families.design import Design, Point
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.scalars import to_fmpq

Field = fmpq_mat  # [A | b] over a row of zeros, so that it acts on θ with a 1 appended

_SHIFT_DENOMINATOR = 2**80  # directions are known to 256 bits, so a fraction this short is no accident
_FIELD_DENOMINATOR = 1_000  # fields are known only to float64
_NEGLIGIBLE = 1e-6  # relative; between rounding and the least true singular value
_MOST_UNKNOWNS = 3_000  # of one linear system
_POINTS_PER_PARAMETER = 4  # one fixes a field, and the rest test it


def _field(size: int, entries: dict[tuple[int, int], Fraction]) -> Field:
    field = fmpq_mat(size + 1, size + 1)
    for (i, j), entry in entries.items():
        field[i, j] = to_fmpq(entry)
    return field


def shifts(missing: Sequence[Point]) -> Iterator[Field]:
    """A missing direction whose entries are fractions is likely the same at every point."""
    for direction in missing:
        short = [x.limit_denominator(_SHIFT_DENOMINATOR) for x in direction]
        if all(abs(x - y) * _SHIFT_DENOMINATOR**3 < 1 for x, y in zip(direction, short, strict=True)):
            yield _field(len(short), {(i, len(short)): x for i, x in enumerate(short) if x})


def blocks(missing: Sequence[Point]) -> list[tuple[list[int], int]]:
    """The groups of parameters that move together, each with its number of missing directions."""
    groups: list[tuple[set[int], int]] = []
    for direction in missing:
        support = {i for i, x in enumerate(direction) if x}
        met = [group for group in groups if group[0] & support]
        groups = [group for group in groups if group not in met]
        groups.append((support.union(*(members for members, _ in met)), 1 + sum(n for _, n in met)))
    return [(sorted(members), count) for members, count in groups]


def _jacobian(design: Design, theta: Floats, rng: np.random.Generator) -> Floats:
    """Rows for the design's inputs, each of length 1."""
    size, rows = len(theta), []
    for length, formula in design.family.formulas.items():
        X = floats(list(design.inputs(length, rng, 0)))
        if design.queries is None:
            X = rng.uniform(-1, 1, (2 * size + 64, length * design.family.dim))
            X[::4] = abs(X[::4])  # for logarithms and roots; the rest are many, since a ReLU hides half
        values = evaluate(formula, FLOATS, list(theta), list(X.T))
        for output in range(len(formula.outputs)):
            slopes = gradient(formula, FLOATS, values, output, size)
            rows.append(np.stack([np.broadcast_to(slope, len(X)) for slope in slopes], axis=1))
    jacobian = np.concatenate(rows)
    jacobian = jacobian[np.isfinite(jacobian).all(axis=1)]
    norms = np.linalg.norm(jacobian, axis=1, keepdims=True)
    return floats(jacobian / np.maximum(norms, _NEGLIGIBLE * norms.max(initial=0) or 1))


def _right_singular(matrix: Floats) -> tuple[Floats, Floats]:
    """A singular value and a vector for each column, the largest first, even if there are fewer rows."""
    square = np.linalg.qr(np.vstack([matrix, np.zeros((matrix.shape[1],) * 2)]), mode="r")
    _, values, vectors = np.linalg.svd(square)
    return values, vectors


def echelon(rows: Floats) -> Floats:
    """The reduced echelon form, which is sparse where the span allows."""
    rows, rank = rows.copy(), 0
    for column in range(rows.shape[1]):
        if rank < len(rows) and abs(rows[rank:, column]).max() > _NEGLIGIBLE**0.5:
            best = rank + int(abs(rows[rank:, column]).argmax())
            rows[[rank, best]] = rows[[best, rank]]
            pivot_row = rows[rank] / rows[rank, column]
            rows -= np.outer(rows[:, column], pivot_row)
            rows[rank], rank = pivot_row, rank + 1
    return rows[:rank]


def _block_fields(points: Floats, jacobians: Sequence[Floats], members: list[int], count: int) -> Floats:
    """The [A | b] of a basis of the affine fields that move only these parameters.

    Such a field is fixed by its values at the first P + 1 points, and each value is a mix of the `count`
    missing directions there. The other points give linear equations in the weights of those mixes.
    """
    known = points.shape[1]
    bases = [_right_singular(jacobian[:, members])[1] for jacobian in jacobians]
    unseen = np.stack([basis[-count:] for basis in bases[:known]])
    undo = np.linalg.inv(points[:known])
    equations = [
        np.einsum("k,rp,kmp->rkm", point @ undo, basis[:-count], unseen).reshape(-1, known * count)
        for point, basis in zip(points[known:], bases[known:], strict=True)
    ]
    values, vectors = _right_singular(np.concatenate(equations)[: 4 * known * count])
    mixes = vectors[values < _NEGLIGIBLE * max(values[0], 1)].reshape(-1, known, count)
    if not len(mixes):
        return np.zeros((0, len(members), known))
    fields = np.einsum("jk,skm,kmp->spj", undo, mixes, unseen).reshape(len(mixes), len(members) * known)
    return echelon(np.linalg.qr(fields.T)[0].T).reshape(-1, len(members), known)


def affine_fields(
    design: Design, theta: Point, missing: Sequence[Point], charts: Charts, rng: np.random.Generator
) -> list[Field]:
    """Fields that seem to leave the outputs alone, the sparsest first.

    They act on the coordinates of the charts.
    """
    size = len(theta)
    groups = [(m, n) for m, n in blocks(missing) if n < len(m) and n * (size + 1) <= _MOST_UNKNOWNS]
    if not groups:
        return []
    points = floats(theta) * rng.uniform(0.5, 1.5, (_POINTS_PER_PARAMETER * (size + 1), size))
    found = []
    with np.errstate(all="ignore"):
        jacobians = [_jacobian(design, point, rng) for point in points]
        for point, jacobian in zip(points, jacobians, strict=True):
            for k, chart in charts.items():
                jacobian[:, k] *= chart.stretch(point[k], np)
                point[k] = chart.coordinate(point[k], np)
        for members, count in groups:
            for A in _block_fields(
                np.column_stack([points, np.ones(len(points))]), jacobians, members, count
            ):
                places = [(int(i), int(j)) for i, j in np.argwhere(abs(A) > 1 / (2 * _FIELD_DENOMINATOR))]
                found.append(
                    {
                        (members[i], j): Fraction(A[i, j]).limit_denominator(_FIELD_DENOMINATOR)
                        for i, j in places
                    }
                )
    return [_field(size, entries) for entries in sorted(found, key=len)]
