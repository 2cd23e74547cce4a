"""Low rank: r rows R and r columns C that meet in an invertible U give W = C U⁻¹ R.

From exact answers the rank is found by growing U one pivot at a time. Under noise, and after the nuclear
norm, an estimate gives the rank and the pivots. Rows are those of the plan's readings aᵢᵀW, which
have the rank of W, so zeros in v cost nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from exactattn.errors import Mismatch, Undecided
from exactattn.keywords import keyword
from exactattn.learners.one_head.candidates import provable
from exactattn.learners.one_head.float_cross import learn_float_cross
from exactattn.learners.one_head.meter import Meter
from exactattn.learners.problem import Learned, Problem
from exactattn.numbers.balls import ONE, Ball, arb_precision, shorten, to_grid
from exactattn.numbers.matrices import Floats, Matrix, floats, fractions
from exactattn.numbers.scalars import log2, number_text, power_of_two, to_fraction
from exactattn.numbers.tokens import added, dot, scaled, token
from exactattn.oracle.asking import Oracle

_SPARE_BITS = 64  # for the factor by which U⁻¹ magnifies errors
_INEXACT_PRECISION = 128  # far finer than any noise that float64 estimates can follow
_SLACK_BITS = 32  # that the meter's own margin can lend, before the readings are taken again
_WEIGHT_BITS = 32  # random bits in each entry of the dense probe, so that a residual seldom cancels
_EXTRA_GENERATORS = 12  # columns beyond the pivots; a dozen nearly always generate the lattice of them all
_LOVASZ = 0.5  # half the time of flint's 0.99, for entries that are about one bit longer


def _arb(ball: Ball) -> arb:
    return arb(ball.mid) + arb(0, arb(ball.rad).upper())


class _Cross:
    """The pivots so far, and every reading taken. A residual is what W has beyond C U⁻¹ R."""

    def __init__(self, meter: Meter) -> None:
        self.meter, self.dim = meter, meter.oracle.dim
        self.rows: list[int] = []
        self.columns: list[int] = []
        self.balls: dict[tuple[int, int], Ball] = {}
        self.values: dict[tuple[int, int], tuple[fmpq, bool]] = {}
        # One dense probe, with signs that make its a·v add up, stands for every entry at once.
        rng, plan = meter.problem.rng("cross"), meter.plan
        size = power_of_two(-_WEIGHT_BITS - self.dim.bit_length())  # the entries add up to at most 1

        def draw() -> list[fmpq]:
            return [size * int(n) for n in rng.integers(2 ** (_WEIGHT_BITS - 1), 2**_WEIGHT_BITS, self.dim)]

        self.weights, self.b = draw(), draw()
        self.a: dict[int, fmpq] = {}
        for i in range(self.dim):
            self.weights[i] *= 1 if dot(plan.direction(i, ONE), meter.values.v) > 0 else -1
            self.a = added(self.a, scaled(plan.direction(i, ONE), self.weights[i]))
        self.dense: dict[range, Ball] = {}
        self.row_sums: list[list[arb]] = []  # R·b up to each column, and aᵀC, kept as the cross grows
        self.column_sums: list[arb] = []

    @property
    def precision(self) -> int:
        return 2 * self.meter.goal + 64 if self.meter.sharp else _INEXACT_PRECISION

    def read(self, cells: Iterable[tuple[int, int]]) -> None:
        if new := [cell for cell in cells if cell not in self.balls]:
            balls = self.meter.read([(self.meter.plan.direction(i, ONE), {j: ONE}) for i, j in new])
            for cell, ball in zip(new, balls, strict=True):
                [value], exact = self.meter.settle([ball], row=cell[0])
                self.balls[cell], self.values[cell] = ball, (value, exact)

    def _entry(self, i: int, j: int) -> arb:
        value, exact = self.values[i, j]
        return arb(value) if exact else _arb(self.balls[i, j])

    def _block(self, rows: Sequence[int], columns: Sequence[int]) -> arb_mat:
        return arb_mat(len(rows), len(columns), [self._entry(i, j) for i in rows for j in columns])

    def _beyond(self, measured: arb, left: Sequence[arb], right: Sequence[arb]) -> bool:
        """Whether measured − leftᵀU⁻¹right is certainly not zero."""
        if self.rows:
            solved = self.U.solve(arb_mat([[x] for x in right]), nonstop=True)
            measured -= (arb_mat([list(left)]) * solved)[0, 0]
        return not measured.contains(0)

    def is_pivot(self, i: int, j: int) -> bool:
        self.read([(i, j)])
        with arb_precision(self.precision):
            left, right = self._block([i], self.columns), self._block(self.rows, [j])
            return self._beyond(self._entry(i, j), left.entries(), right.entries())

    def has_residual(self, part: range) -> bool:
        """Whether these columns hold a residual, by one dense probe that is asked once and kept."""
        if part not in self.dense:
            b = token([x if j in part else 0 for j, x in enumerate(self.b)])
            [self.dense[part]] = self.meter.read([(self.a, b)])
        with arb_precision(self.precision):
            right = [sums[part.stop] - sums[part.start] for sums in self.row_sums]
            return self._beyond(_arb(self.dense[part]), self.column_sums, right)

    def find_pivot(self) -> tuple[int, int] | None:
        free_rows = [i for i in range(self.dim) if i not in self.rows]
        j = next(j for j in range(self.dim) if j not in self.columns)
        if self.is_pivot(free_rows[0], j):  # the usual case, and free: the cross needs this entry anyway
            return free_rows[0], j
        part = range(self.dim)
        while len(part) > 1:
            first = part[: len(part) // 2]
            part = first if self.has_residual(first) else part[len(first) :]
        self.read((i, part[0]) for i in free_rows)
        return next(((i, part[0]) for i in free_rows if self.is_pivot(i, part[0])), None)

    def add(self, i: int, j: int) -> None:
        everything = range(self.dim)
        self.read([*((i, k) for k in everything), *((k, j) for k in everything if k != i)])
        self.rows.append(i)
        self.columns.append(j)
        with arb_precision(self.precision):
            self.U = self._block(self.rows, self.columns)
            self.column_sums.append(sum((self._entry(k, j) * self.weights[k] for k in everything), arb(0)))
            self.row_sums.append([arb(0)])
            for k in everything:
                self.row_sums[-1].append(self.row_sums[-1][-1] + self._entry(i, k) * self.b[k])

    def matrix(self, rows: Sequence[int], columns: Sequence[int]) -> fmpq_mat:
        return fmpq_mat([[self.values[i, j][0] for j in columns] for i in rows])


def _grow(meter: Meter) -> _Cross:
    cross, most = _Cross(meter), meter.problem.rank
    while len(cross.rows) < cross.dim and cross.has_residual(range(cross.dim)):
        if len(cross.rows) == most:
            raise Mismatch(f"a dense probe shows that W has rank above {most}")
        if (pivot := cross.find_pivot()) is None:
            raise Mismatch("a dense probe disagrees with the sparse ones, so the logits are not bilinear")
        cross.add(*pivot)
    return cross


def _short_basis(R: fmpq_mat, columns: Sequence[int]) -> fmpq_mat:
    """A basis B of short vectors for (nearly) the lattice that R's columns generate.

    The entries of U⁻¹R are r times as long as those of W; the entries of B⁻¹R are not.
    """
    chosen = [*columns, *[j for j in range(R.ncols()) if j not in columns][:_EXTRA_GENERATORS]]
    generators, denominator = fmpq_mat([[R[i, j] for i in range(R.nrows())] for j in chosen]).numer_denom()
    short = [row for row in generators.lll(False, _LOVASZ).tolist() if any(row)]
    return fmpq_mat(short).transpose() / denominator


def _factors(cross: _Cross, exact: bool) -> tuple[fmpq_mat, fmpq_mat]:
    everything = range(cross.dim)
    U, R = cross.matrix(cross.rows, cross.columns), cross.matrix(cross.rows, everything)
    C = fmpq_mat(cross.meter.plan.solve_rational(cross.matrix(everything, cross.columns).tolist()))
    if exact:
        B = _short_basis(R, cross.columns)
        return C * U.solve(B), B.solve(R)
    bits = cross.precision
    with arb_precision(2 * bits):
        Q = [to_grid(x, bits) for x in arb_mat(U).solve(arb_mat(R)).entries()]
    return C, fmpq_mat(R.nrows(), R.ncols(), Q)


def _concluded(cross: _Cross) -> tuple[Learned, int]:
    """The model with its evidence, and at least log₂ of the condition number of U."""
    meter = cross.meter
    evidence: dict[str, list[object]] = {"rows": [*cross.rows], "columns": [*cross.columns], "inverse": []}
    if not cross.rows:
        zero = fractions(fmpq_mat(1, cross.dim))
        return provable(meter, Matrix((zero.T, zero)), True, cross=evidence), 0
    with arb_precision(cross.precision):
        inverse = [[to_grid(x, cross.precision) for x in row] for row in cross.U.inv().tolist()]
    largest = max(abs(value) for value, _ in cross.values.values())
    inverse_norm = max(sum(map(abs, row)) for row in inverse)
    grain = 1 / (largest * len(cross.rows) ** 2)
    evidence["inverse"] = [
        [number_text(to_fraction(shorten(Ball(x, grain)))) for x in row] for row in inverse
    ]
    used = (ok for (i, j), (_, ok) in cross.values.items() if i in cross.rows or j in cross.columns)
    exact = all(used)
    learned = provable(meter, Matrix(tuple(map(fractions, _factors(cross, exact)))), exact, cross=evidence)
    note = f"The rank, {len(cross.rows)}, is an assumption of the proof; the fresh queries agree with it."
    if not meter.sharp:
        note += " A further part of W that is as faint as the noise would not have shown."
    return replace(learned, notes=(note,)), 2 + log2(len(cross.rows) * largest * inverse_norm)


def _read_cross(meter: Meter, find: Callable[[Meter], _Cross], spare_bits: int) -> Learned:
    """The cross is read again, more finely, if it is too coarse to pin the rest down."""
    learned, condition = _concluded(find(meter))
    if not meter.sharp or 2 * condition <= spare_bits + _SLACK_BITS:
        return learned
    spare_bits = 2 * condition + 16
    return _read_cross(Meter(meter.oracle, meter.problem, spare_bits), find, spare_bits)


def _at_pivots(T: Floats, rank: int, meter: Meter) -> _Cross:
    """Each pivot is the largest entry that the others leave unexplained, which keeps U⁻¹ small."""
    cross, T = _Cross(meter), T + np.outer(meter.plan.signs, T[meter.plan.pivot])
    for _ in range(rank):
        i, j = map(int, np.unravel_index(abs(T).argmax(), T.shape))
        if not T[i, j] or not cross.is_pivot(i, j):
            break
        cross.add(i, j)
        T = T - np.outer(T[:, j], T[i] / T[i, j])
    if not meter.sharp and len(cross.rows) < max(1, rank):
        raise Undecided(
            f"the noise hides the rank of W; lower {keyword('tolerance')}, or do not assume a rank"
        )
    return cross


def meter_for_a_cross(oracle: Oracle, problem: Problem) -> Meter:
    return Meter(oracle, problem, _SPARE_BITS)


def with_cross(meter: Meter, estimate: Learned) -> Learned:
    """A low-rank estimate, read again on the r(2d − r) entries that a certificate needs."""
    head = estimate.model.heads[0]
    rank = len(head.score.factors[-1])
    return _read_cross(meter, partial(_at_pivots, floats(head.W), rank), _SPARE_BITS)


def learn_low_rank(oracle: Oracle, problem: Problem) -> Learned:
    meter = meter_for_a_cross(oracle, problem)
    if oracle.sharp:
        return _read_cross(meter, _grow, _SPARE_BITS)
    estimate = learn_float_cross(meter)
    return with_cross(meter, estimate) if oracle.tolerance else estimate
