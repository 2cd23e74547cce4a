"""Inverses of the linear systems in a design, for the learner and for the checker."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import Any

from flint import arb, arb_mat, fmpq

from exactattn.errors import Undecided
from exactattn.numbers.balls import ONE, ZERO, arb_precision, to_grid
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.scalars import log2, power_of_two
from exactattn.numbers.tokens import Token, token_rows

_DEFECT_BITS = 14  # the checker's inverse is off by about 2^-14, which hardly widens a radius
_PRECISION = 512  # bits, at first


class Inverse:
    """Of a square matrix, whose last rows are those of entries that are 0."""

    def __init__(self, rows: Sequence[Token], zeros: Sequence[int], precision: int) -> None:
        self._rows, self._count, self.precision = [*rows, *({k: ONE} for k in zeros)], len(rows), precision
        for _ in range(4):
            with arb_precision(self.precision):
                inverse = arb_mat(token_rows(self._rows, len(self._rows))).inv(nonstop=True)
            if all(x.is_finite() for x in inverse.entries()):
                self._matrix = inverse
                return
            self.precision *= 4
        raise Undecided("the tokens are too near to dependent")

    def solve(self, columns: Sequence[Sequence[arb]]) -> list[list[arb]]:
        """For a row of right-hand sides of each equation."""
        zeros = [[arb(0)] * len(columns[0])] * (len(self._rows) - self._count)
        with arb_precision(self.precision):
            return list((self._matrix * arb_mat([*columns, *zeros])).tolist())

    @cached_property
    def floats(self) -> Floats:
        """Without the columns that meet the zeros."""
        return floats([[float(x.mid()) for x in row[: self._count]] for row in self._matrix.tolist()])

    def data(self) -> list[dict[str, Any]]:
        """Its sparse rows, with as few digits as the checker needs."""
        sizes = (sum(map(abs, row.values()), ZERO) * len(self._rows) for row in self._rows)
        places = [log2(size) + _DEFECT_BITS for size in sizes]

        def rounded(x: arb, bits: int) -> fmpq:
            return (
                to_grid(x, max(0, bits) + 8) * power_of_two(bits) + power_of_two(-1)
            ).floor() * power_of_two(-bits)

        with arb_precision(self.precision):
            rows = [[*map(rounded, row, places)] for row in self._matrix.tolist()]
        return [{str(k): str(x) for k, x in enumerate(row) if x} for row in rows]


def design_in_order(
    lone: Sequence[Token], systems: Sequence[Sequence[Token]], lasts: Sequence[Token], first_probe: int
) -> dict[str, Any]:
    """The answers start with those to `lone`, and from `first_probe` on they fill the systems in turn.

    A system's rows are the a of its probes. With biases, `lone` and `lasts` have their last coordinate 1.
    """

    def inverse(rows: Sequence[Token]) -> list[dict[str, Any]]:
        return Inverse(rows, (), _PRECISION).data()

    places = count(first_probe)
    return {
        "values": {"answers": [*range(len(lone))], "inverse": inverse(lone)},
        "scores": [{"answers": [next(places) for _ in rows], "inverse": inverse(rows)} for rows in systems],
        "last_inverse": inverse(lasts),
    }
