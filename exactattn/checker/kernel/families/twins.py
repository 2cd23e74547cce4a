"""Two different members of a family that give the same outputs."""

from collections.abc import Sequence

from ...certificates import Twins
from ...failures.families import SameMember
from ...formulas import Family, evaluate, outputs
from ...models import Vector
from ...work import Work
from .identities import require_agreement
from .ranks import require_member
from .reals import Reals

BITS = 512


def check_twins(
    family: Family, inputs: Sequence[Vector] | None, twins: Twins, place: str, work: Work
) -> frozenset[int]:
    """The parameters in which the two are proved to differ."""
    reals = Reals(BITS, work)
    left, right = [*map(reals.of, twins.left)], outputs(twins.right, reals)
    for side, theta in (("left", left), ("right", right)):
        require_member(family, theta, f"{place}.{side}")
        for x in twins.defined_on:  # or the two could agree for want of any output
            work.spend(len(family.formula_for(x).steps))
            evaluate(family.formula_for(x), reals, theta, [*map(reals.of, x)])
    apart = [abs(x.middle - y.middle) > x.radius + y.radius for x, y in zip(left, right, strict=True)]
    if not any(apart):
        raise SameMember(place)
    require_agreement(family, inputs, twins.left, twins.right, place, work)
    return frozenset(k for k, differs in enumerate(apart) if differs)
