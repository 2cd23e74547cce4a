"""A random member of a family, hidden behind a source of answers."""

from fractions import Fraction

import numpy as np
from flint import fmpq

from exactattn.errors import InputError, Overflow
from exactattn.families.design import Design, Point
from exactattn.families.members import enclosures
from exactattn.families.reading import Reading
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.floating import Format
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.scalars import to_fraction
from exactattn.numbers.tokens import Query, float_tokens
from exactattn.oracle.sources import ExactSource, FloatSource, Source
from exactattn.targets.hidden import coarsened

_TRIES, _FLOAT_BITS = 64, 128


def random_member(design: Design, bound: Fraction, seed: int) -> Point:
    """Its values are p/q with p and q from 1 to 9 in size, or less if the bound asks for that."""
    # The stream differs from every learner's, so a probe never echoes the member that it probes.
    rng, signs = np.random.default_rng([seed, *b"member"]), design.family.signs
    for attempt in range(_TRIES):
        sizes = (Fraction(*map(int, rng.integers(1, 10, 2))) * min(Fraction(1), bound / 9) for _ in signs)
        either = [-1, 1] if attempt < _TRIES // 2 else [1]  # a root or a logarithm may forbid a minus
        theta = tuple(
            size * (sign or int(rng.choice(either))) for size, sign in zip(sizes, signs, strict=True)
        )
        if design.defined_on(theta):
            return theta
    raise InputError("no random member was found at which the family is defined; name a target")


def member_source(reading: Reading, theta: Point, format: Format | None, noise: fmpq) -> Source:
    """Exact enclosures, moved by up to `noise`; or outputs rounded to the format."""

    def enclose(query: Query, bits: int) -> list[Ball]:
        x = tuple(to_fraction(token.get(k, ZERO)) for token in query for k in range(reading.family.dim))
        formula = reading.formula_on(x)
        if formula is None or (balls := enclosures(formula, theta, x, bits)) is None:
            raise Overflow("the random member is undefined or huge on a query; name a target")
        return balls

    if format is None:
        return ExactSource(coarsened(enclose, noise))

    def answer(X: Floats) -> Floats:
        y = floats([[to_fraction(mid) for mid, _ in enclose(float_tokens(x), _FLOAT_BITS)] for x in X])
        if not np.isfinite(rounded := format.round(y)).all():
            raise Overflow(f"the random member's output overflows {format.name}; use a wider format")
        return rounded

    return FloatSource(answer, format)
