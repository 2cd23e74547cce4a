"""Adding equations, order by order, until they leave only a member and its twins."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product

import numpy as np
from flint import arb, fmpq, fmpq_mpoly

from exactattn.checker.formulas import Family, outputs
from exactattn.families.arithmetics import BALLS
from exactattn.families.design import Design, Point, balls_of
from exactattn.families.elimination.basis import Basis, Swollen, row_reduced
from exactattn.families.elimination.cases import Case, Solver, Unsolved, solutions
from exactattn.families.elimination.effort import Effort, OutOfReach
from exactattn.families.elimination.equations import Equations
from exactattn.families.elimination.planning import Plan, plan_for
from exactattn.families.ranks import Echelon
from exactattn.numbers.balls import arb_precision

_MOST_ORDER = 9
_FIRST_BITS, _SPARE_BITS, _PASSES = 64, 48, 3
_RANK_BITS = 1_024
_FURTHER_DEGREES = 2  # past the equations' own, before more equations are tried
_SWELL, _LONGEST = 12, 15_000  # bits of a coefficient: as a multiple of the member's, and at most


def _seem_twins(family: Family, one: Sequence[fmpq], other: Sequence[fmpq], bits: int | None) -> bool:
    """Whether the two agree on some random inputs. `bits` is their precision, if they are rounded."""
    rng, design = np.random.default_rng(0), Design(family)
    with arb_precision(max(_RANK_BITS, 2 * (bits or 0))):
        error = arb(0, arb(2) ** (-bits * 3 // 4)) if bits else arb(0)
        members = [[x + error for x in theta] for theta in (one, other)]
        for length, formula in family.formulas.items():
            for x, size in zip(design.inputs(length, rng, 4), (1 / 8, 1 / 2, 1, 4), strict=True):
                sides = (
                    outputs(formula, BALLS, theta, [size * entry for entry in balls_of(x)])
                    for theta in members
                )
                if not all(y.overlaps(z) for y, z in zip(*sides, strict=True)):
                    return False
    return True


class _Tangents:
    """The rank of the equations at the member. While it is not full, a basis would be work for nothing."""

    def __init__(self, equations: Equations, point: Sequence[fmpq]) -> None:
        self._point, self._echelon = point, Echelon()
        for k, argument in enumerate(equations.arguments, equations.ring.parameters):
            if equations.ring.atoms[k - equations.ring.parameters].function == "exp":
                self.add(equations.context.gen(k) - point[k] * argument)

    @property
    def are_enough(self) -> bool:
        return len(self._echelon.rows) == len(self._point)

    def add(self, p: fmpq_mpoly) -> None:
        if not self.are_enough:
            with arb_precision(_RANK_BITS):
                self._echelon.add([arb(p.derivative(k)(*self._point)) for k in range(len(self._point))])


def _with_twins(solver: Solver, basis: Basis, degree: int) -> Case | None:
    """The solutions, if the equations so far leave only the member and others that seem to equal it."""
    family, trial = solver.equations.family, basis.copy()
    with suppress(Unsolved, Swollen):
        if trial.complete(degree + _FURTHER_DEGREES):
            case, member = solver.solve(trial), solver.point[: len(family.names)]
            bits = solver.bits if solver.has_rounded else None
            if all(_seem_twins(family, member, x, bits) for x in solutions(case)):
                return case
    return None


def _solved(solver: Solver, effort: Effort, with_row_reduction: bool) -> Case:
    equations, point = solver.equations, solver.point
    modest = min(_LONGEST, _SWELL * (max(x.height_bits() for x in point) + _FIRST_BITS))
    most_bits = _LONGEST if with_row_reduction else modest
    basis, tangents, degree = Basis(equations.context, effort, most_bits), _Tangents(equations, point), 0
    for fact in equations.about_atoms(point):
        basis.add(fact)
        tangents.add(fact.polynomial)
    for order, length in product(range(_MOST_ORDER + 1), equations.lengths):
        found = equations.facts(length, order, point)
        facts = list(row_reduced(found, effort) if with_row_reduction else found)
        if basis.add(*facts):
            degree = max(degree, *(fact.polynomial.total_degree() for fact in facts))
            for fact in facts:
                tangents.add(fact.polynomial)
            if tangents.are_enough and (case := _with_twins(solver, basis, degree)):
                return case
    raise OutOfReach(
        equations.obstacle or f"the series up to order {_MOST_ORDER} did not single out a member"
    )


def _solved_either_way(solver: Solver, effort: Effort) -> Case:
    """Row reduction draws on about three times the answers, so it is used only if the numbers swell."""
    for with_row_reduction in (False, True):
        with suppress(Swollen):
            return _solved(solver, effort, with_row_reduction)
    raise OutOfReach("the numbers in the elimination grew too long")


def eliminate(
    family: Family, bound: Fraction, member: Point | Callable[[int], Point], radius: Fraction, effort: Effort
) -> Plan:
    """A trace that ends within the radius of the member or of a twin. Raises OutOfReach if none is found.

    A member that is not known exactly is given as a function of the bits that are wanted. How many those
    are is seen only from a trace, so a first one is found with few.
    """
    equations, bits = Equations(family, bound, effort), _FIRST_BITS
    for _ in range(_PASSES):
        point = equations.point(member(bits) if callable(member) else member, bits)
        solver = Solver(equations, point, bits, has_rounded=callable(member) or bool(equations.arguments))
        plan = plan_for(_solved_either_way(solver, effort), equations, solver.point, bound, radius)
        if not solver.has_rounded or plan.bits_needed + _SPARE_BITS <= bits:
            return plan
        bits = plan.bits_needed + 2 * _SPARE_BITS
    raise OutOfReach("the elimination loses more bits the more it is given")
