"""Transformers, steps 1 to 4: lone tokens fix a network that has no more kinks than the model."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..certificates import Lines, Query
from ..failures.reductions import JumpsAlike, KinksTooClose, NoBend, TokenNotAsked
from ..models import Interval, Vector
from ..work import Work, height
from .arithmetic import ONE, ZERO, above, dot, least_gap
from .matrices import fingerprint
from .units import Kink, Network

WINDOW = 4  # steps; a station looks two to each side


class NetworkBound(NamedTuple):
    misfit: Fraction  # η, of the second differences
    radius: Fraction  # of each entry of v and of every B


class _LoneAnswers:
    """g(x) = f([x])."""

    def __init__(self, transcript: Iterable[Query], dim: int, work: Work) -> None:
        self.work = work
        self._answers: dict[str, Interval] = {}
        for query in transcript:
            if len(query.input) == 1:
                work.spend(20 * dim)
                x = tuple(query.input[0].get(i, ZERO) for i in range(dim))
                self._answers.setdefault(fingerprint((x,)), query.answer)

    def misfit(self, terms: Sequence[tuple[int, Vector]], expected: Fraction, purpose: str) -> Fraction:
        """At least |Σ n·g(x) − expected|."""
        ends: list[tuple[Fraction, Interval]] = []
        for n, x in terms:
            if (answer := self._answers.get(fingerprint((x,)))) is None:
                raise TokenNotAsked(purpose)
            ends.append((Fraction(n), answer if n > 0 else (answer[1], answer[0])))
        low, high = (dot(((n, answer[end]) for n, answer in ends), self.work) for end in (0, 1))
        return max(high - expected, expected - low)


def _moved(x: Vector, t: Fraction | int, q: Vector, work: Work) -> Vector:
    work.spend(60 * len(x), max(map(height, (*x, *q))) + height(t))
    return tuple(x_i + t * q_i for x_i, q_i in zip(x, q, strict=True))


def _axis(j: int, dim: int, length: Fraction = ONE) -> Vector:
    """For j = dim, it is zero."""
    return tuple(length if i == j else ZERO for i in range(dim))


def _product(x: Vector, y: Vector, work: Work) -> Fraction:
    return dot(zip(x, y, strict=True), work)


def _least_gap(numbers: Sequence[Fraction], work: Work) -> Fraction | None:
    work.spend(20 * len(numbers) * len(numbers).bit_length(), max(map(height, numbers), default=0))
    return least_gap(numbers)


def _places(kinks: Sequence[Kink], start: Vector, step: Vector, work: Work) -> list[Fraction]:
    """The t at which start + t·step meets each kink."""
    return [-_product(start, kink.B, work) / _product(step, kink.B, work) for kink in kinks]


def bound_network(network: Network, lines: Lines, transcript: Iterable[Query], work: Work) -> NetworkBound:
    dim, q = len(network.v), lines.step
    g = _LoneAnswers(transcript, dim, work)

    # Step 1: g(e_i) − g(−e_i) = v_i.
    radii = [
        g.misfit([(1, _axis(i, dim)), (-1, _axis(i, dim, -ONE))], v_i, f"v[{i}]")
        for i, v_i in enumerate(network.v)
    ]

    # Steps 2 and 3: on each line, the second differences at each kink are one and two times its jump.
    jumps = [kink.sign * abs(_product(q, kink.B, work)) for kink in network.kinks]
    if not all(jumps):
        raise NoBend(jumps.index(ZERO))
    misfits, places = [ZERO] * len(jumps), []
    for j in range(dim + 1):
        start = _moved(lines.start, 1, _axis(j, dim), work)
        places.append(_places(network.kinks, start, q, work))
        if (gap := _least_gap(places[j], work)) is not None and gap < WINDOW:
            raise KinksTooClose(j)
        for k, (t, jump) in enumerate(zip(places[j], jumps, strict=True)):
            x = _moved(start, t, q, work)
            for steps in (1, 2):
                terms = [(1, _moved(x, steps, q, work)), (1, _moved(x, -steps, q, work)), (-2, x)]
                misfits[k] = max(misfits[k], g.misfit(terms, steps * jump, f"kink {k} on line {j}"))
    eta = above(max(misfits, default=ZERO))
    if any(abs(jump) <= eta for jump in jumps):
        raise NoBend(misfits.index(max(misfits)))

    # Step 4: the jumps say which kink is which on every line, and then the places give B.
    if (gap := _least_gap(jumps, work)) is not None and gap <= 4 * eta:
        raise JumpsAlike
    shifts = (abs(t - base) for line in places for t, base in zip(line, places[dim], strict=True))
    return NetworkBound(eta, above(max(*radii, eta * (6 + 2 * max(shifts, default=ZERO)))))
