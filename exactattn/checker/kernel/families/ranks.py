"""The Jacobian's rank over a box: from below by an inverse, and from above by fields that it does not see."""

from collections.abc import Sequence
from operator import mul

from ...certificates import FamilyCertificate, Rank, Symmetries
from ...failures.families import NotAMember, NotInvariant, NotInvertible
from ...formulas import Family, Formula, evaluate, gradient, outputs
from ...models import Rows
from ...work import Work
from ..balls import Ball
from .identities import is_unseen, require_unseen
from .polynomials import Polynomials
from .reals import Reals, sign, size


def require_member(family: Family, theta: Sequence[Ball], place: str) -> None:
    for parameter, (wanted, x) in enumerate(zip(family.signs, theta, strict=True)):
        if wanted and sign(x) != wanted:
            raise NotAMember(place, parameter)


def _box(rank: Rank, reals: Reals) -> list[Ball]:
    reach = size(reals.of(rank.radius))
    return [Ball(x.middle, x.radius + reach) for x in map(reals.of, rank.point)]


def _require_inverse(inverse: Rows, matrix: Sequence[Sequence[Ball]], reals: Reals, place: str) -> None:
    """‖I − ZJ‖ ≤ 1/2 in the largest row sum, for every J in the balls. Any Z will do, so it is rounded."""
    one, longest = 1 << (2 * reals.bits), max(size(x).bit_length() for row in matrix for x in row)
    columns = [[x.middle for x in column] for column in zip(*matrix, strict=True)]
    spreads = [sum(x.radius for x in row) for row in matrix]
    for i, row in enumerate(inverse):
        Z = [reals.of(z).middle for z in row]
        reals.work.spend(len(Z) * (len(Z) + 1), max(z.bit_length() for z in Z), longest)
        defect = sum(abs(one * (i == j) - sum(map(mul, Z, column))) for j, column in enumerate(columns))
        if 2 * (defect + sum(map(mul, map(abs, Z), spreads))) > one:
            raise NotInvertible(place)


def _gradient(
    formula: Formula, reals: Reals, values: Sequence[Ball], output: int, parameters: int
) -> list[Ball]:
    reals.work.spend(8 * len(formula.steps) + parameters)
    return gradient(formula, reals, values, output, parameters)


def check_rank(family: Family, rank: Rank, work: Work) -> None:
    reals = Reals(rank.bits, work)
    require_member(family, box := _box(rank, reals), "rank.point")
    jacobian = []
    for x, output in rank.rows:
        formula = family.formula_for(x)
        values = evaluate(formula, reals, box, [*map(reals.of, x)])
        row = _gradient(formula, reals, values, output, len(box))
        jacobian.append([row[column] for column in rank.columns])
    _require_inverse(rank.inverse, jacobian, reals, "rank")


def check_symmetries(
    certificate: FamilyCertificate, rank: Rank, symmetries: Symmetries, work: Work
) -> frozenset[int]:
    """The parameters that no field moves. The parser has seen that fields and rank add up to all."""
    fields, count, reals = symmetries.fields, len(rank.point), Reals(rank.bits, work)
    box, free = _box(rank, reals), [k for k in range(count) if k not in rank.columns]
    directions = [outputs(field, reals, box) for field in fields]
    _require_inverse(symmetries.inverse, [[row[k] for k in free] for row in directions], reals, "symmetries")
    require_unseen(certificate.family, certificate.inputs, fields, work)
    algebra = Polynomials(work)
    if invariants := symmetries.invariants:
        values = evaluate(invariants, reals, box)
        for output in range(len(invariants.outputs)):  # raises unless it is differentiable in the box
            _gradient(invariants, reals, values, output, count)
        work.spend(4 * len(fields) * len(invariants.steps))
        if not is_unseen(algebra, invariants, [], fields, count):
            raise NotInvariant
    moves = [outputs(field, algebra, algebra.unknowns("parameter", count)) for field in fields]
    return frozenset(k for k in range(count) if not any(move[k] for move in moves))
