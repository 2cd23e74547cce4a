"""Which inputs a question is about: all up to some length, or the user's own list."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from exactattn.checker.formulas import Family, Formula, evaluate, outputs
from exactattn.families.arithmetics import BALLS
from exactattn.numbers.balls import arb_precision

Point = tuple[Fraction, ...]  # of the parameters, or of an input's entries row by row

_GENERIC = 2**32  # values for a random entry, so that it meets no coincidence
_TRIES = 32  # random inputs among which a family must be defined on some
BITS = 256


def balls_of(member: Point | Formula) -> list[arb]:
    """A member's values are fractions, or the outputs of a formula."""
    return outputs(member, BALLS) if isinstance(member, Formula) else [*map(BALLS.number, member)]


@dataclass(frozen=True)
class Design:
    family: Family
    queries: Sequence[Point] | None = None  # None for all inputs of the family's lengths
    rounded: Collection[Fraction] = ()  # the family's numbers that were written as floats

    def inputs(self, length: int, rng: np.random.Generator, count: int) -> Iterator[Point]:
        """The user's queries of this length, or else `count` random ones."""
        entries = length * self.family.dim
        if self.queries is not None:
            yield from (x for x in self.queries if len(x) == entries)
            return
        for _ in range(count):
            # Half are positive, since the family may take logarithms or roots of its input.
            least = 1 if rng.integers(2) else -_GENERIC
            yield tuple(Fraction(int(n), _GENERIC) for n in rng.integers(least, _GENERIC, entries))

    def defined_on(self, *members: Point | Formula) -> list[Point] | None:
        """The user's queries, or else an input of each length, if all members are defined on those."""
        with arb_precision(BITS):
            thetas = [*map(balls_of, members)]
            signs = [(sign, x) for theta in thetas for sign, x in zip(self.family.signs, theta, strict=True)]
            if not all(sign * x > 0 if sign else x.is_finite() for sign, x in signs):
                return None

            def is_defined(x: Point) -> bool:
                formula, entries = self.family.formula_for(x), balls_of(x)
                return all(
                    y.is_finite() for theta in thetas for y in evaluate(formula, BALLS, theta, entries)
                )

            if self.queries is not None:
                return list(self.queries) if all(map(is_defined, self.queries)) else None
            rng = np.random.default_rng(0)
            found = [next(filter(is_defined, self.inputs(n, rng, _TRIES)), ()) for n in self.family.formulas]
            return found if all(found) else None

    def random_parameters(self, rng: np.random.Generator) -> Point | None:
        """From ½ to 3/2 in size, at which the family is defined, if any are found."""
        for attempt in range(_TRIES):
            sizes = rng.integers(_GENERIC // 2, 3 * _GENERIC // 2 + 1, len(self.family.names))
            # Mixed signs keep a softmax away from saturation, but a root or a logarithm may forbid them.
            signs = [sign or (1 if attempt % 2 else int(rng.choice([-1, 1]))) for sign in self.family.signs]
            theta = tuple(
                Fraction(sign * int(size), _GENERIC) for sign, size in zip(signs, sizes, strict=True)
            )
            if self.defined_on(theta):
                return theta
        return None
