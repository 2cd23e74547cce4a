"""From guessed fields to changes of the parameters that are proved, on a pair, to change no output."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

import numpy as np
from flint import fmpq, fmpq_mat

from exactattn.ambiguity.families.circuits import BALLS, evaluate
from exactattn.ambiguity.families.design import Design, Point
from exactattn.ambiguity.families.fields import Field, affine_fields, shifts
from exactattn.ambiguity.families.flows import Flow, flow_of
from exactattn.ambiguity.families.identities import GaveUp, Prover
from exactattn.ambiguity.families.ranks import Ranks
from exactattn.numbers.balls import arb_precision
from exactattn.numbers.scalars import to_fmpq

_PLAIN_STEPS = 8  # a witness has eighths as entries, which are easy to read
_BITS = 256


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


def _confirmed(design: Design, field: Field, left: Point) -> Symmetry | None:
    if (flow := flow_of(field)) is not None:
        for step in flow.steps:
            right = flow.after(step, left)
            if right != left and _seem_equal(design, left, right) and proved_equal(design, left, right):
                return Symmetry(flow, left, right)
    return None


def find_symmetries(design: Design, theta: Point, ranks: Ranks, rng: np.random.Generator) -> list[Symmetry]:
    """As many as can be found whose directions at theta are independent, up to the number that is missing."""

    def fitted() -> Iterator[Field]:  # only if shifts do not suffice
        with suppress(np.linalg.LinAlgError, OverflowError):  # the family is beyond float64
            yield from affine_fields(design, theta, ranks.missing, rng)

    left = design.random_parameters(rng, _PLAIN_STEPS) or theta
    column = fmpq_mat([[to_fmpq(x)] for x in (*theta, Fraction(1))])
    found: list[Symmetry] = []
    directions: list[list[fmpq]] = []
    for field in chain(shifts(ranks.missing), fitted()):
        direction = (field * column).entries()
        is_new = fmpq_mat([*directions, direction]).rank() > len(directions)
        if is_new and (symmetry := _confirmed(design, field, left)) is not None:
            found.append(symmetry)
            directions.append(direction)
            if len(found) == len(ranks.missing):
                break
    return found
