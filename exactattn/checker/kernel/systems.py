"""Recovery, step 5: from the radii of some linear equations to those of their unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

from ..failures.recovery import SystemNotInvertible
from ..models import Token
from ..work import Work, height
from .arithmetic import above, dot, round_up
from .inverses import INVERSE_GROWTH, MAX_DEFECT
from .transcript import Bound


def _in_integers(rows: Sequence[Token], work: Work) -> tuple[list[dict[int, int]], int, int]:
    """The rows over one denominator; that denominator; and the length of the longest integer."""
    bottom, entries = 1, [x for row in rows for x in row.values()]
    for x in entries:
        if bottom % x.denominator:
            work.spend(8, bottom.bit_length(), height(x))
            bottom = lcm(bottom, x.denominator)
    bits = bottom.bit_length() + max(map(height, entries), default=0)
    work.spend(8 * len(entries), bits, bits // 8)
    return (
        [{k: x.numerator * (bottom // x.denominator) for k, x in row.items()} for row in rows],
        bottom,
        bits,
    )


@dataclass(frozen=True)
class Solution:
    """For equations with the matrix A, and a Z with ‖I − ZA‖ ≤ 1/2. Both are given by sparse rows."""

    sizes: Sequence[Token]  # |Z|
    defects: Sequence[Fraction]  # the absolute row sums of I − ZA

    @classmethod
    def of(cls, A: Sequence[Token], Z: Sequence[Token], work: Work) -> "Solution":
        rows, bottom, bits = _in_integers(A, work)
        defects = []
        for i, row in enumerate(Z):
            [weights], own_bottom, own_bits = _in_integers([row], work)
            work.spend(2 * sum(len(rows[k]) + 1 for k in weights) + 32, bits, own_bits)
            total = {i: -bottom * own_bottom}
            for k, z in weights.items():
                for j, a in rows[k].items():
                    total[j] = total.get(j, 0) + z * a
            defects.append(round_up(sum(map(abs, total.values())), bottom * own_bottom))
        if max(defects) > MAX_DEFECT:
            raise SystemNotInvertible
        return cls([{k: abs(z) for k, z in row.items()} for row in Z], defects)

    def bounds(self, equations: Sequence[Bound], work: Work) -> list[Bound]:
        """x = Z(Ax) + (I − ZA)x, and the largest entry of x is at most twice that of the first term."""
        first = [self._applied(row, equations, work) for row in self.sizes]
        if not any(self.defects):
            return first
        largest = INVERSE_GROWTH * max(bound.radius for bound in first)
        work.spend(64 * len(first), height(largest))
        pairs = zip(first, self.defects, strict=True)
        return [Bound(above(radius + defect * largest), source) for (radius, source), defect in pairs]

    @staticmethod
    def _applied(row: Token, equations: Sequence[Bound], work: Work) -> Bound:
        """It cites the row's first equation. A row is not empty, or its defect would be 1."""
        k = next(iter(row))
        if len(row) == 1 and row[k] == 1:  # as for most probes
            return equations[k]
        return Bound(dot(((z, equations[k].radius) for k, z in row.items()), work), equations[k].source)
