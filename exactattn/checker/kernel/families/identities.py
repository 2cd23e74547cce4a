"""Two things that hold on every input: two members agree, or a direction changes no output."""

from collections.abc import Callable, Sequence

from ...failures.families import NotAnIdentity
from ...formulas import Family, Formula, derivatives_along, evaluate, outputs
from ...models import Vector
from ...work import Work
from .polynomials import Polynomial, Polynomials

_MANY_INPUTS = 16  # past this, a proof for all inputs of the length is worth trying first

Identity = Callable[[Polynomials, Formula, list[Polynomial]], bool]


def _holds_on(family: Family, length: int, x: Vector | None, identity: Identity, work: Work) -> bool:
    algebra = Polynomials(work)
    entries = algebra.unknowns("input", length * family.dim) if x is None else [*map(algebra.number, x)]
    work.spend(8 * (len(family.formulas[length].steps) + len(entries) + len(family.names)))
    return identity(algebra, family.formulas[length], entries)


def _require(
    family: Family, inputs: Sequence[Vector] | None, identity: Identity, place: str, work: Work
) -> None:
    for length in family.formulas:
        listed = [x for x in inputs or () if len(x) == length * family.dim]
        if (inputs is None or len(listed) > _MANY_INPUTS) and _holds_on(family, length, None, identity, work):
            continue
        if inputs is None or not all(_holds_on(family, length, x, identity, work) for x in listed):
            raise NotAnIdentity(place, length)


def require_agreement(
    family: Family, inputs: Sequence[Vector] | None, left: Vector, right: Formula, place: str, work: Work
) -> None:
    """On these inputs, or on all, wherever both members are defined."""

    def agree(algebra: Polynomials, formula: Formula, x: list[Polynomial]) -> bool:
        work.spend(4 * len(right.steps))
        members = [*map(algebra.number, left)], outputs(right, algebra)
        sides = [outputs(formula, algebra, theta, x) for theta in members]
        return all(map(algebra.vanishes, map(algebra.less, *sides)))

    _require(family, inputs, agree, place, work)


def is_unseen(
    algebra: Polynomials, formula: Formula, x: list[Polynomial], fields: Sequence[Formula], parameters: int
) -> bool:
    """Whether each output's derivative along each field is 0, for all members, wherever it is defined."""
    theta = algebra.unknowns("parameter", parameters)
    values = evaluate(formula, algebra, theta, x)
    return all(
        algebra.vanishes(change)
        for field in fields
        for change in derivatives_along(formula, algebra, values, outputs(field, algebra, theta))
    )


def require_unseen(
    family: Family, inputs: Sequence[Vector] | None, fields: Sequence[Formula], work: Work
) -> None:
    def unseen(algebra: Polynomials, formula: Formula, x: list[Polynomial]) -> bool:
        work.spend(4 * sum(len(formula.steps) + len(field.steps) for field in fields))
        return is_unseen(algebra, formula, x, fields, len(family.names))

    _require(family, inputs, unseen, "symmetries.fields", work)
