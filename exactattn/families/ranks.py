"""The rank of the Jacobian in the parameters, proved from below by elimination in Arb."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from exactattn.checker.formulas import Family, evaluate, gradient
from exactattn.checker.models import Rows
from exactattn.checker.parsing.formulas import MAX_BITS
from exactattn.families.arithmetics import BALLS, Balls
from exactattn.families.design import Design, Point, balls_of
from exactattn.numbers.balls import arb_precision, to_grid
from exactattn.numbers.scalars import to_fraction

_BITS, _BITS_PER_PARAMETER = 512, 24  # each step of the elimination widens the balls
_PATIENCE = 8  # random rows in a run that add nothing; one would nearly always do
_SPARE_BITS = 24  # of an inverse
_KEPT_BITS = 256  # of a direction's entries


class Row(NamedTuple):
    """One row of the Jacobian belongs to one output on one input."""

    x: Point
    output: int


@dataclass(frozen=True)
class Ranks:
    theta: Point
    by_length: list[int]  # for inputs of at most 1, 2, … tokens
    rows: list[Row]  # these and the columns make a minor that is invertible
    columns: list[int]
    missing: list[Point]  # nearly a basis of the directions that no row sees, in echelon form
    fragile: bool  # the rank is higher for the floats' exact values than could be shown for all near them

    @property
    def rank(self) -> int:
        return self.by_length[-1]


def precision_for(theta: Point) -> int:
    return _BITS + _BITS_PER_PARAMETER * len(theta)


def _gradient(family: Family, row: Row, arithmetic: Balls, theta: Sequence[arb]) -> list[arb] | None:
    """None where the family or a derivative is undefined."""
    formula = family.formula_for(row.x)
    values = evaluate(formula, arithmetic, theta, balls_of(row.x))
    slopes = gradient(formula, arithmetic, values, row.output, len(theta))
    return slopes if all(entry.is_finite() for entry in (*values, *slopes)) else None


def minor(
    family: Family, theta: Point, rows: Sequence[Row], columns: Sequence[int], arithmetic: Balls
) -> arb_mat:
    found = (_gradient(family, row, arithmetic, balls_of(theta)) or [arb.nan()] * len(theta) for row in rows)
    return arb_mat([[slopes[k] for k in columns] for slopes in found])


def _log2_size(matrix: arb_mat) -> int:
    """Of its largest entry, from above."""
    mantissa, exponent = max(abs(x.mid()) for x in matrix.entries()).man_exp()
    return int(exponent) + int(mantissa).bit_length()


def short_inverse(matrix: arb_mat) -> tuple[Rows, int] | None:
    """Nearly the inverse, and about how many bits are lost in using it."""
    inverse = matrix.mid().inv(nonstop=True)
    if not all(x.is_finite() for x in (*matrix.entries(), *inverse.entries())):
        return None
    large = max(0, _log2_size(matrix))
    if (lost := large + max(0, _log2_size(inverse))) > MAX_BITS:
        return None
    rows = tuple(tuple(to_fraction(to_grid(x, large + _SPARE_BITS)) for x in row) for row in inverse.tolist())
    return rows, lost


class Echelon:
    """Rows in reduced echelon form. Each pivot's ball left out zero, so the true rows are independent."""

    def __init__(self) -> None:
        self.rows: dict[int, list[arb]] = {}

    def add(self, row: list[arb]) -> bool:
        for pivot, known in self.rows.items():
            row = _less(row, known, pivot)
        certain = [k for k, x in enumerate(row) if k not in self.rows and x.is_finite() and not x.contains(0)]
        if not certain:
            return False
        pivot = max(certain, key=lambda k: abs(row[k]).mid())
        row = [x / row[pivot] for x in row]
        self.rows = {k: _less(known, row, pivot) for k, known in self.rows.items()} | {pivot: row}
        return True

    def missing(self, size: int) -> list[Point]:
        def entry(free: int, k: int) -> Fraction:
            if k not in self.rows or self.rows[k][free].contains(0):
                return Fraction(k == free)
            return to_fraction(to_grid(-self.rows[k][free], _KEPT_BITS))

        return [tuple(entry(free, k) for k in range(size)) for free in range(size) if free not in self.rows]


def _less(row: list[arb], known: list[arb], pivot: int) -> list[arb]:
    """The row less the multiple of `known` that clears its entry at the pivot, where `known` has a 1."""
    factor = row[pivot]
    return [x - factor * y for x, y in zip(row, known, strict=True)]


def _rank_despite_rounding(design: Design, theta: Point, rows: Sequence[Row], columns: Sequence[int]) -> int:
    """How many of these rows stay independent when each float is any number that it may stand for."""
    wide = minor(design.family, theta, rows, columns, Balls(design.rounded)).tolist()
    for rank in range(len(rows), 0, -1):
        corner = arb_mat([row[:rank] for row in wide[:rank]])
        # Beside an approximate inverse the minor is near I, where elimination hardly widens the balls.
        determinant = (corner.mid().inv(nonstop=True).mid() * corner).det()
        if determinant.is_finite() and not determinant.contains(0):
            return rank
    return 0


def _new_rows(
    design: Design, length: int, theta: Point, echelon: Echelon, rng: np.random.Generator
) -> Iterator[Row]:
    """Those on inputs of this length that add to the rank."""
    formula, balls, idle = design.family.formulas[length], balls_of(theta), 0
    # A kink hides a part of the formula from most inputs, so more of them must add nothing.
    patience = _PATIENCE * (4 if any(step.operation == "abs" for step in formula.steps) else 1)
    for x in design.inputs(length, rng, 4 * (len(theta) + patience)):
        if len(echelon.rows) == len(theta) or (idle == patience and design.queries is None):
            return
        rows = [Row(x, output) for output in range(len(formula.outputs))]
        defined = [(row, slopes) for row in rows if (slopes := _gradient(design.family, row, BALLS, balls))]
        added = [row for row, slopes in defined if echelon.add(slopes)]
        idle = 0 if added else idle + bool(defined)
        yield from added


def ranks_at(design: Design, theta: Point, rng: np.random.Generator) -> Ranks:
    """Each rank is a proved lower bound at these parameters. That it is no higher is only likely."""
    echelon, ranks, rows = Echelon(), [], list[Row]()
    with arb_precision(precision_for(theta)):
        for length in range(1, max(design.family.formulas) + 1):
            rows += _new_rows(design, length, theta, echelon, rng) if length in design.family.formulas else ()
            ranks.append(len(rows))
        columns = list(echelon.rows)
        firm = _rank_despite_rounding(design, theta, rows, columns) if design.rounded and rows else len(rows)
        by_length, missing = [min(rank, firm) for rank in ranks], echelon.missing(len(theta))
        return Ranks(theta, by_length, rows[:firm], columns[:firm], missing, firm < len(rows))
