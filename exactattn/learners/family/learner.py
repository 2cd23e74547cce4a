"""Least squares from many starts on tokens of several sizes, and then the queries that say most."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice

import numpy as np

from exactattn.checker.formulas import Family
from exactattn.errors import Undecided
from exactattn.families.design import Point
from exactattn.families.points import plain_values
from exactattn.keywords import keyword
from exactattn.learners.family.fitting import Outputs, Samples, most_telling, term_sizes
from exactattn.learners.family.observing import Inputs, observe
from exactattn.learners.family.sharpening import LOST_BITS, gives, newton, recognised
from exactattn.learners.problem import Problem
from exactattn.learners.validation import validation_bits
from exactattn.numbers.matrices import Floats, floats
from exactattn.oracle.asking import Oracle
from exactattn.progress import Progress

# log₂ of the tokens' sizes. On large ones a softmax saturates, and on small ones it is flat.
_EXPONENTS = (-2, -4, 0, -6)
_START_SIZES = (1, 1 / 4, 3, 1)
_ROUNDS, _MOST_CANDIDATES = 8, 6
_POOL = 16  # candidate inputs for each parameter and size
UNSEEN = 1e-9  # a singular value, beside the largest


@dataclass(frozen=True)
class Estimate:
    """A member that fits all answers so far. It has no status yet."""

    theta: Point
    samples: Samples
    columns: Sequence[int]  # the parameters that the answers determine, once the others are fixed
    errors: Floats  # likely ones; 0 for exact answers
    bits: int | None = None  # of exact answers
    exact: bool = False  # every value was recognised as a fraction

    @property
    def rows(self) -> list[int]:
        """As many answers as columns, which determine them best."""
        theta = floats(self.theta)
        J = self.samples.jacobian(theta)[:, self.columns] / self.samples.noise(theta)[:, None]
        J *= self.samples.gentleness(theta)[:, None]
        return most_telling(J)[: len(self.columns)] if self.columns else []


def rounding_of(oracle: Oracle) -> float:
    return oracle.format.eps if oracle.format else 0.0


def starts(family: Family, rng: np.random.Generator) -> Iterator[Floats]:
    for size in _START_SIZES:
        theta = size * rng.normal(size=len(family.names))
        yield np.where(family.signs, family.signs * np.exp(theta / size / 2), theta)


def _determined(samples: Samples, theta: Floats, most: int) -> list[int]:
    """Independent columns of the Jacobian. Those left are scalars if possible, which are natural to fix."""
    J, names = samples.jacobian(theta), samples.family.names
    J = J / np.maximum(np.linalg.norm(J, axis=1), np.finfo(float).tiny)[:, None]
    _, singular, directions = np.linalg.svd(J, full_matrices=len(J) < len(theta))
    rank = min(most, int((singular > UNSEEN * singular[0]).sum()))
    liking = [100 if not any(map(str.isdigit, name)) else 1 for name in names]
    free = (
        most_telling(directions[rank:].T * np.array(liking)[:, None])[: len(theta) - rank]
        if rank < len(theta)
        else []
    )
    return [k for k in range(len(theta)) if k not in free]


def settled(samples: Samples, theta: Floats, rank: int) -> Estimate | None:
    """The best fit near a start, with short values where the answers leave a choice. None if it misfits."""
    theta = samples.fitted(theta, noise=samples.noise(theta))
    if not samples.fits(theta):
        return None
    columns = _determined(samples, theta, rank)
    if len(columns) < len(theta):
        start = floats(plain_values(tuple(map(Fraction, theta))))
        start[columns] = theta[columns]
        plain = samples.fitted(start, columns, samples.noise(theta))
        theta = plain if samples.fits(plain) else theta
    return Estimate(tuple(map(Fraction, theta)), samples, columns, samples.likely_errors(theta, columns))


def sharpened(estimate: Estimate, bits: int, max_denominator: int) -> Estimate | None:
    """For answers that have so many bits. None if the member gives them only roughly."""
    family, observations = estimate.samples.family, estimate.samples.observations
    theta = newton(family, estimate.theta, [observations[k] for k in estimate.rows], estimate.columns, bits)
    if theta is None:
        return None
    theta, exact = recognised(theta, bits, max_denominator)
    if not gives(family, theta, observations, bits):
        return None
    return replace(estimate, theta=theta, errors=0 * estimate.errors, bits=bits, exact=exact)


def _telling_inputs(inputs: Inputs, theta: Floats, exponent: int) -> list[Point]:
    """Those on which this member's outputs depend most on its parameters, beside the noise."""
    family, oracle = inputs.family, inputs.oracle
    pool = [x for step in range(-1, 4) for x in inputs.batch(_POOL * len(theta) // 4, exponent + step)]
    rows = [(x, output) for x in pool for output in range(len(family.formula_for(x).outputs))]
    outputs = Outputs(family, rows)
    y, J = np.nan_to_num(outputs.values(theta), posinf=0, neginf=0), outputs.jacobian(theta)
    noise = float(oracle.tolerance) + max(rounding_of(oracle), 2.0**-53) * term_sizes(y, J, theta)
    J, chosen = J * (outputs.gentleness(theta) / np.maximum(noise, 1e-100))[:, None], list[int]()
    for _ in range(1 if oracle.sharp else 8 if rounding_of(oracle) > 1e-4 else 3):  # noise averages out
        chosen += most_telling(J)[: len(theta)]
        J[chosen] = 0
    return list(dict.fromkeys(rows[k][0] for k in chosen))


def _candidates(inputs: Inputs, bits: int, report: Progress) -> Iterator[tuple[Samples, Floats, int]]:
    """Members that fit the answers on tokens of one size. Those are asked when the size is first tried."""
    family, oracle, batches = inputs.family, inputs.oracle, dict[int, Samples]()
    count = 2 * len(family.names) + 8
    for turn, exponent in enumerate(_EXPONENTS * _ROUNDS):
        if exponent not in batches:
            observations = observe(oracle, family, inputs.batch(count, exponent), bits)
            batches[exponent] = Samples(family, observations, rounding_of(oracle))
        report("fitting", turn, len(_EXPONENTS) * _ROUNDS)
        for start in starts(family, inputs.rng):
            if batches[exponent].fits(theta := batches[exponent].fitted(start)):
                yield batches[exponent], theta, exponent


def learn_member(inputs: Inputs, problem: Problem, rank: int, report: Progress) -> Estimate:
    """`rank` is that of a random member. Raises Undecided if none is found, since one may yet exist."""
    family, oracle, bits = inputs.family, inputs.oracle, validation_bits(problem) + LOST_BITS
    reason = (
        "no member was found that gives the answers. The target may be outside the family, or its answers "
        f"less precise than stated (see {keyword('tolerance')}); or another {keyword('seed')} may find one"
    )
    for batch, theta, exponent in islice(_candidates(inputs, bits, report), _MOST_CANDIDATES):
        telling = observe(oracle, family, _telling_inputs(inputs, theta, exponent), bits)
        estimate = settled(Samples(family, [*batch.observations, *telling], batch.rounding), theta, rank)
        if estimate and oracle.sharp:
            estimate = sharpened(estimate, bits, problem.max_denominator)
        if estimate:
            return estimate
    raise Undecided(reason)


def finer(oracle: Oracle, estimate: Estimate) -> Callable[[int], Point]:
    """The member to any number of bits. Past those that it has, some queries are asked again."""
    family = estimate.samples.family

    def member(bits: int) -> Point:
        theta: Point | None = estimate.theta
        if bits + LOST_BITS > (estimate.bits or 0):
            wanted = [estimate.samples.observations[k] for k in estimate.rows]
            again = observe(oracle, family, list(dict.fromkeys(y.x for y in wanted)), bits + LOST_BITS)
            used = [y for y in again if any((y.x, y.output) == (old.x, old.output) for old in wanted)]
            theta = newton(family, estimate.theta, used, estimate.columns, bits + LOST_BITS)
        if theta is None:
            raise Undecided("finer answers do not fit the member that the first ones gave")
        # A value that was recognised as a fraction stays one.
        is_long = [old.denominator > 2 ** ((estimate.bits or 0) // 2) for old in estimate.theta]
        pairs = zip(theta, estimate.theta, is_long, strict=True)
        return tuple(Fraction(round(x * 2**bits), 2**bits) if long else old for x, old, long in pairs)

    return member
