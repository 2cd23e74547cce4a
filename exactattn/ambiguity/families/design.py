"""Which inputs a question is about: all up to some length, or the user's own list."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactattn.ambiguity.families.circuits import BALLS, Circuit, evaluate
from exactattn.ambiguity.families.reading import Family
from exactattn.numbers.balls import arb_precision

Point = Sequence[Fraction]  # of the parameters, or of an input's entries row by row

_GENERIC = 2**32  # values for a random entry, so that it meets no coincidence
_TRIES = 32  # random inputs among which a family must be defined on some
_BITS = 256


@dataclass(frozen=True)
class Design:
    family: Family
    dim: int
    queries: Mapping[int, Sequence[Point]] | None  # by length; None for all inputs of the family's lengths

    @property
    def length(self) -> int:
        return max(self.family.circuits)

    def random_input(self, circuit: Circuit, rng: np.random.Generator) -> Point:
        """Every other one is positive, in case the family takes logarithms or roots of its input."""
        least = 1 if rng.integers(2) else -_GENERIC
        return [Fraction(int(n), _GENERIC) for n in rng.integers(least, _GENERIC, circuit.inputs)]

    def inputs(self, length: int, rng: np.random.Generator, count: int) -> Iterator[Point]:
        """The user's queries of this length, or else `count` random ones."""
        if self.queries is not None:
            return iter(self.queries[length])
        return (self.random_input(self.family.circuits[length], rng) for _ in range(count))

    def defined_at(self, *members: Point) -> bool:
        """Whether all are defined on each of the user's queries, or else on some input of each length."""
        for theta in members:
            if any(sign * x <= 0 for sign, x in zip(self.family.signs, theta, strict=True) if sign):
                return False
        rng, enough = np.random.default_rng(0), any if self.queries is None else all

        def finite(circuit: Circuit, x: Point) -> bool:
            entries = [*map(BALLS.number, x)]
            return all(
                value.is_finite()
                for theta in members
                for value in evaluate(circuit, BALLS, [*map(BALLS.number, theta)], entries)
            )

        with arb_precision(_BITS):
            circuits = self.family.circuits.items()
            return all(enough(finite(c, x) for x in self.inputs(n, rng, _TRIES)) for n, c in circuits)

    def random_parameters(self, rng: np.random.Generator, steps: int = _GENERIC) -> Point | None:
        """Multiples of 1/steps from ½ to 3/2 in size, at which the family is defined, if any are found."""
        for attempt in range(_TRIES):
            sizes = rng.integers(steps // 2, 3 * steps // 2 + 1, len(self.family.names))
            # Mixed signs keep a softmax away from saturation, but a root or a logarithm may forbid them.
            signs = [sign or (1 if attempt % 2 else int(rng.choice([-1, 1]))) for sign in self.family.signs]
            theta = [Fraction(sign * int(size), steps) for sign, size in zip(signs, sizes, strict=True)]
            if self.defined_at(theta):
                return theta
        return None
