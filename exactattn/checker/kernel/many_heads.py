"""Recovery of a sum of heads: how far from the model can at most as many heads be that give these answers?

This file follows "Many heads" in docs/certificates.md. A rival is any admissible model.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations

from ..certificates import Grid
from ..failures.recovery import GridNotInvertible, HeadsNotPinned, PairingNotSettled, Place, PointNotAsked
from ..models import Head, Model, Rows, Token
from ..work import Work, height
from .arithmetic import ONE, ZERO, above, dot, least_gap
from .inverses import INVERSE_GROWTH, MAX_DEFECT, defect, norm
from .matrices import apply, fingerprint, row_times
from .poles import sensitivity
from .transcript import Exchange, Sharpest


@dataclass(frozen=True)
class Point:
    """The model's heads at one (a, b). A rival's pair off with them, to within these radii."""

    readings: list[Fraction]
    signals: list[Fraction]
    reading_radius: Fraction
    signal_radius: Fraction


class Points:
    """Steps 1 to 4, at any point whose answers are in the transcript."""

    def __init__(
        self, model: Model, exchanges: list[Exchange], c_radius: Fraction, v_radii: list[Fraction], work: Work
    ) -> None:
        """`v_radii` are those of Σv."""
        self.heads, self.c_radius, self.v_radii, self.work = model.heads, c_radius, v_radii, work
        self.misses: Sharpest[tuple[str, str, int]] = Sharpest()
        for exchange in exchanges:
            first, *rest = exchange.input
            if rest and all(x == rest[0] for x in rest):
                self.misses.offer((_name(first), _name(rest[0]), len(rest)), exchange.outcome.miss, exchange)

    def _spread(self, x: Token) -> Fraction:
        """The radius of x·Σv."""
        return dot(((abs(x_k), self.v_radii[k]) for k, x_k in x.items()), self.work)

    def at(self, a: Token, b: Token, place: Place) -> Point:
        # Step 1: η. One-token answers give g(0) = a·Σv, and the c + b·Σv that the others hold beside g(n).
        first, last = _name(_combination(ONE, a, ONE, b, self.work)), _name(b)
        keys = [(first, last, n) for n in range(1, 2 * len(self.heads))]
        if missing := [n for *_, n in keys if (first, last, n) not in self.misses.bounds]:
            raise PointNotAsked(place, missing[0])
        worst = max((self.misses.bounds[key] for key in keys), key=lambda bound: bound.radius)
        eta = above(max(self._spread(a), worst.radius + self.c_radius + self._spread(b)))

        # Steps 2 to 4.
        readings = [_reading(head, a, b, self.work) for head in self.heads]
        signals = [row_times(head.v[0][0], a, self.work) for head in self.heads]
        per_eta = sensitivity(readings, signals, self.heads[0].scale, self.work)
        if per_eta is None or per_eta.pairing * eta >= 1:
            raise HeadsNotPinned(place, worst.source and worst.source.citation())
        return Point(readings, signals, per_eta.reading * eta, per_eta.signal * eta)


def bound_heads(points: Points, grid: Grid, bias: bool, dim: int, work: Work) -> tuple[Fraction, Fraction]:
    """One radius for every entry of every v, and one for those of every W and u."""
    table = [[points.at(a, b, Place(i, j)) for j, b in enumerate(grid.b)] for i, a in enumerate(grid.a)]

    # Step 5: a rival's heads pair off in the same way at every point: down the first column, then along rows.
    if len(points.heads) > 1:
        for i, (a, row) in enumerate(zip(grid.a, table, strict=True)):
            if i > 0:
                between = _combination(1 - grid.line, grid.a[0], grid.line, a, work)
                third = points.at(between, grid.b[0], Place(i, 0, along="a"))
                if not _line_settles(table[0][0], row[0], third, grid.line, work):
                    raise PairingNotSettled(Place(i, 0))
            for j in range(1, len(row)):
                if not _signals_settle(row[0], row[j]):
                    between = _combination(1 - grid.line, grid.b[0], grid.line, grid.b[j], work)
                    third = points.at(a, between, Place(i, j, along="b"))
                    if not _line_settles(row[0], row[j], third, grid.line, work):
                        raise PairingNotSettled(Place(i, j))

    # Step 6: a head's signals are A·v, and its readings A·[W | u]·Bᵀ, where B has a column of ones for u.
    A = _dense(grid.a, dim)
    B = tuple((*row, ONE) if bias else row for row in _dense(grid.b, dim))
    if defect(grid.a_inverse, A, work) > MAX_DEFECT:
        raise GridNotInvertible("a")
    if defect(grid.b_inverse, B, work) > MAX_DEFECT:
        raise GridNotInvertible("b")
    undo_A, undo_B = (above(INVERSE_GROWTH * norm(Z, work)) for Z in (grid.a_inverse, grid.b_inverse))
    v_radius = undo_A * max(row[0].signal_radius for row in table)
    score_radius = undo_A * undo_B * max(point.reading_radius for row in table for point in row)
    return above(v_radius), above(score_radius)


def _signals_settle(one: Point, other: Point) -> bool:
    """The points share a, so a rival's head has one signal at both. It is near only one of the model's."""
    gap = least_gap(one.signals)
    return gap is None or gap > one.signal_radius + other.signal_radius


def _line_settles(start: Point, end: Point, third: Point, line: Fraction, work: Work) -> bool:
    """A rival's head reads (1 − λ)·start + λ·end at the third point. No two of the model's mix to that."""
    slack = abs(1 - line) * start.reading_radius + abs(line) * end.reading_radius + third.reading_radius
    sizes = map(height, (*start.readings, *end.readings, *third.readings))
    work.spend(10 * len(third.readings) ** 3, max(sizes) + height(line))
    for h, k in permutations(range(len(third.readings)), 2):
        mixed = (1 - line) * start.readings[h] + line * end.readings[k]
        low, high = mixed - slack, mixed + slack
        if any(low <= reading <= high for reading in third.readings):
            return False
    return True


def _reading(head: Head, a: Token, b: Token, work: Work) -> Fraction:
    """aᵀ(Wb + u)."""
    pulls = apply(head.W, b, a, work)
    return dot([*zip(a.values(), pulls, strict=True), *((a_i, head.u[i]) for i, a_i in a.items())], work)


def _combination(s: Fraction, x: Token, t: Fraction, y: Token, work: Work) -> Token:
    """s·x + t·y."""
    entries = {k: dot([(s, x.get(k, ZERO)), (t, y.get(k, ZERO))], work) for k in x.keys() | y.keys()}
    return {k: entry for k, entry in entries.items() if entry}


def _name(x: Token) -> str:
    """Text that determines the token."""
    coordinates = sorted(x)
    return f"{coordinates} {fingerprint((tuple(x[k] for k in coordinates),))}"


def _dense(tokens: tuple[Token, ...], dim: int) -> Rows:
    return tuple(tuple(x.get(k, ZERO) for k in range(dim)) for x in tokens)
