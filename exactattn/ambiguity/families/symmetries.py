"""From guessed fields to changes of the parameters that are proved, on a pair, to change no output."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import sympy

from exactattn.ambiguity.families.charts import Charts, charts_to_try
from exactattn.ambiguity.families.fields import Field, affine_fields, shifts
from exactattn.ambiguity.families.flows import Flow, flow_of, velocity
from exactattn.checker import Rejected
from exactattn.checker.certificates import Twins
from exactattn.checker.formulas import Formula, outputs
from exactattn.checker.kernel.families.twins import check_twins
from exactattn.checker.work import Work
from exactattn.errors import InputError
from exactattn.families.arithmetics import BALLS, FLOATS
from exactattn.families.design import BITS, Design, Point, balls_of
from exactattn.families.ranks import Ranks
from exactattn.families.translation import formula_of
from exactattn.numbers.balls import arb_precision
from exactattn.numbers.matrices import Floats, floats

_DEPENDENT = 1e-10  # a singular value of directions of length 1


@dataclass(frozen=True)
class Symmetry:
    flow: Flow
    field: Formula  # how fast it moves each parameter
    twins: Twins
    right: Sequence[sympy.Expr]  # the values of the second twin, which is a step along the flow


def _seem_equal(design: Design, left: Point, right: Formula) -> bool:
    """A quick refutation, which spares a long proof that would fail."""
    rng = np.random.default_rng(0)
    with arb_precision(BITS):
        members = [balls_of(left), balls_of(right)]
        for length, formula in design.family.formulas.items():
            for x in design.inputs(length, rng, 4):
                one, other = (outputs(formula, BALLS, theta, balls_of(x)) for theta in members)
                if not all(y.overlaps(z) for y, z in zip(one, other, strict=True)):
                    return False
    return True


def proved_twins(design: Design, left: Point, right: Sequence[sympy.Expr]) -> Twins | None:
    """The two, if the checker finds them to be different members that agree on the design's inputs."""
    with suppress(InputError, Rejected):  # the first, for a value that is not real
        values = formula_of(right)
        if (defined_on := design.defined_on(left, values)) and _seem_equal(design, left, values):
            twins = Twins(left, values, tuple(defined_on))
            check_twins(design.family, design.queries, twins, "", Work(0))
            return twins
    return None


def _guesses(design: Design, at: Sequence[Ranks], rng: np.random.Generator) -> Iterator[tuple[Field, Charts]]:
    """The cheap ones come first."""
    generic = at[0]
    yield from ((field, {}) for field in shifts(generic.missing))
    for charts in charts_to_try(design.family):
        with suppress(np.linalg.LinAlgError, OverflowError):  # the family is beyond float64
            yield from (
                (x, charts) for x in affine_fields(design, generic.theta, generic.missing, charts, rng)
            )
    yield from ((field, {}) for special in at[1:] for field in shifts(special.missing))


def _direction(field: Formula, theta: Point) -> Floats:
    """Of length 1, or else 0."""
    with np.errstate(all="ignore"):
        direction = floats(outputs(field, FLOATS, list(floats(theta))))
        return floats(np.nan_to_num(direction / np.linalg.norm(direction), posinf=0, neginf=0))


def find_symmetries(
    design: Design, at: Sequence[Ranks], left: Point, rng: np.random.Generator
) -> list[Symmetry]:
    """As many with independent directions as can be found, up to the number that is missing.

    `at` are the ranks at a random member, and then at any that was asked about. Each pair starts at `left`.
    """
    symbols = [sympy.Dummy() for _ in left]
    found: list[Symmetry] = []
    directions: list[Floats] = []
    for guess, charts in _guesses(design, at, rng):
        field = formula_of(velocity(guess, charts, symbols), symbols)
        direction = _direction(field, at[-1].theta)
        is_new = np.linalg.matrix_rank([*directions, direction], tol=_DEPENDENT) > len(directions)
        if not (is_new and (flow := flow_of(guess))):
            continue
        flow = replace(flow, charts=charts)
        for right in (flow.after(step, left) for step in flow.steps):
            if twins := proved_twins(design, left, right):
                found.append(Symmetry(flow, field, twins, right))
                directions.append(direction)
                break
        if len(found) == len(at[-1].missing):
            break
    return found
