"""From guessed fields to changes of the parameters that are proved, on a pair, to change no output."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from exactattn.ambiguity.families.circuits import BALLS, evaluate
from exactattn.ambiguity.families.design import Design, Point
from exactattn.ambiguity.families.fields import Field, affine_fields, shifts
from exactattn.ambiguity.families.flows import Flow, flow_of
from exactattn.ambiguity.families.identities import GaveUp, Prover
from exactattn.ambiguity.families.ranks import Ranks
from exactattn.numbers.balls import arb_precision
from exactattn.numbers.matrices import Floats, floats, fractions

_PLAIN_STEPS = 8  # a witness has eighths as entries, which are easy to read
_BITS = 256
_DEPENDENT = 1e-10  # a singular value of directions of length 1


@dataclass(frozen=True)
class Symmetry:
    flow: Flow
    left: Point
    right: Point  # a step along the flow from `left`, and proved to give the same outputs


def _seem_equal(design: Design, left: Point, right: Point) -> bool:
    """A quick refutation, which spares a long proof that would fail."""
    rng = np.random.default_rng(0)
    with arb_precision(_BITS):
        for length, circuit in design.family.circuits.items():
            for x in design.inputs(length, rng, 4):
                entries = [*map(BALLS.number, x)]
                one, other = (
                    evaluate(circuit, BALLS, [*map(BALLS.number, t)], entries) for t in (left, right)
                )
                if not all(one[k].overlaps(other[k]) for k in circuit.outputs):
                    return False
    return True


def proved_equal(design: Design, left: Point, right: Point) -> bool:
    """Whether both are in the family, and are proved to agree on the design's inputs where defined."""
    if not design.defined_at(left, right):
        return False
    try:
        for length, circuit in design.family.circuits.items():
            for x in [None] if design.queries is None else design.queries[length]:
                prover = Prover()
                if not prover.equal(prover.outputs(circuit, left, x), prover.outputs(circuit, right, x)):
                    return False
    except GaveUp:
        return False
    return True


def _confirmed(design: Design, field: Field, logged: list[int], left: Point) -> Symmetry | None:
    if (flow := flow_of(field)) is not None:
        flow = replace(flow, logged=logged)
        for step in flow.steps:
            right = flow.after(step, left) or left
            if right != left and _seem_equal(design, left, right) and proved_equal(design, left, right):
                return Symmetry(flow, left, right)
    return None


def _direction(field: Field, logged: list[int], theta: Point) -> Floats:
    """Of length 1, in which the field moves the parameters at theta."""
    coordinates, stretch = floats([*theta, 1]), np.ones(len(theta) + 1)
    stretch[logged], coordinates[logged] = coordinates[logged], np.log(coordinates[logged])
    direction = stretch * (floats(fractions(field)) @ coordinates)
    return floats(direction / (np.linalg.norm(direction) or 1))


def find_symmetries(design: Design, theta: Point, ranks: Ranks, rng: np.random.Generator) -> list[Symmetry]:
    """As many as can be found whose directions at theta are independent, up to the number that is missing."""

    def guesses() -> Iterator[tuple[Field, list[int]]]:
        """Fields, each with the parameters on whose logarithms it acts. The cheap ones come first."""
        yield from ((field, []) for field in shifts(ranks.missing))
        under_log = sorted(set().union(*(circuit.logged for circuit in design.family.circuits.values())))
        for logged in [[], under_log] if under_log else [[]]:
            with suppress(np.linalg.LinAlgError, OverflowError):  # the family is beyond float64
                yield from ((x, logged) for x in affine_fields(design, theta, ranks.missing, logged, rng))

    left = design.random_parameters(rng, _PLAIN_STEPS) or theta
    found: list[Symmetry] = []
    directions: list[Floats] = []
    for field, logged in guesses():
        direction = _direction(field, logged, theta)
        is_new = np.linalg.matrix_rank([*directions, direction], tol=_DEPENDENT) > len(directions)
        if is_new and (symmetry := _confirmed(design, field, logged, left)) is not None:
            found.append(symmetry)
            directions.append(direction)
            if len(found) == len(ranks.missing):
                break
    return found
