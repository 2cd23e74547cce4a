"""Recovery, step 9: within a small radius there is only one fraction with a small denominator."""

from collections.abc import Iterable
from fractions import Fraction
from math import floor

from ..failures.recovery import DenominatorTooLarge, FractionsNotSeparated
from ..models import Entry, Vector


def require_separated(radius: Fraction, Q: Fraction) -> int:
    """Two different fractions with denominators at most Q are at least 1/Q² apart. Returns ⌊Q⌋."""
    if Q < 1 or radius * Q**2 >= 1:
        raise FractionsNotSeparated(Q, radius)
    return floor(Q)


def require_unique(rows: Iterable[tuple[Entry, Vector]], radius: Fraction, Q: Fraction) -> int:
    """Each entry must be the only fraction within the radius whose denominator is at most Q. Returns ⌊Q⌋."""
    most = require_separated(radius, Q)
    for place, row in rows:
        for k, x in enumerate(row):
            if x.denominator > most:
                entry = place._replace(indices=(*place.indices, k))
                raise DenominatorTooLarge(entry, x.denominator, Q)
    return most
