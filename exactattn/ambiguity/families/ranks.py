"""The rank of the Jacobian in the parameters, proved from below by elimination in Arb."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from exactattn.ambiguity.families.circuits import BALLS, WIDE_BALLS, Arithmetic, Circuit, evaluate, gradient
from exactattn.ambiguity.families.design import Design, Point
from exactattn.numbers.balls import arb_precision, to_grid
from exactattn.numbers.scalars import to_fraction

_BITS, _BITS_PER_PARAMETER = 512, 24  # each step of the elimination widens the balls
_PATIENCE = 8  # random rows in a run that add nothing; one would nearly always do
_KEPT_BITS = 256  # of a direction's entries


@dataclass(frozen=True)
class Ranks:
    by_length: list[int]  # for inputs of at most 1, 2, … tokens
    missing: list[list[Fraction]]  # nearly a basis of the directions that no row sees, in echelon form
    fragile: bool  # the rank is higher for the floats' exact values than could be shown for all near them

    @property
    def rank(self) -> int:
        return self.by_length[-1]


class _Output(NamedTuple):
    """One row of the Jacobian belongs to a mix of the outputs on one input."""

    circuit: Circuit
    x: Point
    weights: Sequence[int]

    def gradient(self, arithmetic: Arithmetic, theta: Sequence[arb]) -> list[arb] | None:
        """None where the family or a derivative is undefined."""
        values = evaluate(self.circuit, arithmetic, theta, [*map(arithmetic.number, self.x)])
        row = gradient(self.circuit, arithmetic, values, self.weights, len(theta))
        return row if all(entry.is_finite() for entry in (*values, *row)) else None


class _Echelon:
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

    def missing(self, size: int) -> list[list[Fraction]]:
        def entry(free: int, k: int) -> Fraction:
            if k not in self.rows or self.rows[k][free].contains(0):
                return Fraction(k == free)
            return to_fraction(to_grid(-self.rows[k][free], _KEPT_BITS))

        return [[entry(free, k) for k in range(size)] for free in range(size) if free not in self.rows]


def _less(row: list[arb], known: list[arb], pivot: int) -> list[arb]:
    """The row less the multiple of `known` that clears its entry at the pivot, where `known` has a 1."""
    factor = row[pivot]
    return [x - factor * y for x, y in zip(row, known, strict=True)]


def _outputs(design: Design, length: int, rng: np.random.Generator) -> Iterator[_Output]:
    """Each output on the user's queries, or random mixes of the outputs on random inputs."""
    circuit = design.family.circuits[length]
    count = len(circuit.outputs)
    for x in design.inputs(length, rng, 4 * (len(design.family.names) + _PATIENCE)):
        mixes = rng.integers(1, 2**30, (1, count)) if design.queries is None else np.eye(count, dtype=int)
        yield from (_Output(circuit, x, weights) for weights in mixes.tolist())


def _rank_despite_rounding(outputs: Sequence[_Output], pivots: Sequence[int], theta: Sequence[arb]) -> int:
    """How many of these rows stay independent when each float is any number that it may stand for."""
    rows = [output.gradient(WIDE_BALLS, theta) or [arb.nan()] * len(theta) for output in outputs]
    for rank in range(len(rows), 0, -1):
        minor = arb_mat([[row[k] for k in pivots[:rank]] for row in rows[:rank]])
        # Beside an approximate inverse the minor is near I, where elimination hardly widens the balls.
        determinant = (minor.mid().inv(nonstop=True).mid() * minor).det()
        if determinant.is_finite() and not determinant.contains(0):
            return rank
    return 0


def ranks_at(design: Design, theta: Point, rng: np.random.Generator) -> Ranks:
    """Each rank is a proved lower bound at these parameters. That it is no higher is only likely."""
    echelon, size, ranks, independent = _Echelon(), len(theta), [], []
    with arb_precision(_BITS + _BITS_PER_PARAMETER * size):
        balls = [*map(BALLS.number, theta)]
        for length in range(1, design.length + 1):
            idle = 0
            for output in _outputs(design, length, rng) if length in design.family.circuits else ():
                if (row := output.gradient(BALLS, balls)) is None:
                    continue
                if echelon.add(row):
                    independent.append(output)
                    idle = 0
                else:
                    idle += 1
                if len(independent) == size or (idle == _PATIENCE and design.queries is None):
                    break
            ranks.append(len(independent))
        firm = len(independent)
        if any(circuit.has_floats for circuit in design.family.circuits.values()):
            firm = _rank_despite_rounding(independent, list(echelon.rows), balls)
        return Ranks([min(rank, firm) for rank in ranks], echelon.missing(size), firm < len(independent))
