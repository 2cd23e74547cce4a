"""A ReLU network from one-token queries.

Since ReLU(t) = (t + |t|)/2, the network is ½v·x + ½Σₖ sₖ|Jₖ·x| with v = Aw and sₖ = ±1. Each Jₖ is the
jump of the gradient between two neighbouring sectors.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from flint import fmpq

from exactattn.errors import Mismatch, Undecided
from exactattn.keywords import keyword
from exactattn.learners.problem import Problem
from exactattn.learners.transformer.relu_network import Network, OneToken, rational, rounded
from exactattn.learners.transformer.relu_sectors import Sector, find_sectors, too_many_kinks
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Array, Floats
from exactattn.numbers.recognition import Settled, settle
from exactattn.numbers.scalars import power_of_two, scientific, to_fraction

Unit = tuple[Array, fmpq]  # a column of A, and its entry of w
_CELLS = (16, 64, 256)  # the first grid of each attempt; with its midpoints, the last is as fine as a sweep
_SEARCHED = 36  # the signs of m units cost 2^(m/2) sums
_GROSS = power_of_two(-12)  # no rounding explains a relative error this large


def common_denominator(entries: Array) -> int:
    return math.lcm(*(int(entry.q) for entry in entries))


def _settled(g: OneToken, balls: list[Ball], problem: Problem) -> Settled:
    """Entries of some wₖAₖ, which are products of two parameters."""
    if g.oracle.format is not None:
        return Settled([ball.mid for ball in balls], exact=False)
    if not any(ball.rad for ball in balls):  # points need no bound on denominators
        return Settled([ball.mid for ball in balls], exact=True)
    return settle(balls, problem.max_denominator**2)


def _terms(g: OneToken, sectors: list[Sector], problem: Problem) -> tuple[list[Unit], Array, bool]:
    """Each (Jₖ, sₖ), then v, and whether every entry was recognised as a fraction."""
    terms, exact = [], g.oracle.format is None
    for before, after in pairwise(sectors):
        radius = before.radius + after.radius
        settled = _settled(g, [Ball(entry, radius) for entry in after.gradient - before.gradient], problem)
        jump, exact = np.array(settled.values), exact and settled.exact
        terms.append((jump, fmpq(1 if jump @ (after.point - before.point) > 0 else -1)))
    v = []
    for i, axis in enumerate(rational(np.eye(g.oracle.dim, dtype=int))):
        # vᵢ sums over the units, so its denominator may be far above the bound, but most of it is known.
        known = common_denominator(np.array([jump[i] for jump, _ in terms])) if exact and g.noise else 1
        plus, minus = (g.ask_and_keep(x, known.bit_length()) for x in (axis, -axis))
        multiple = Ball((plus.mid - minus.mid) * known, (plus.rad + minus.rad) * known)
        settled = _settled(g, [multiple], problem)
        v.append(settled.values[0] / known)
        exact = exact and settled.exact
    return terms, np.array(v), exact


def _signed_sums(terms: Floats) -> Floats:
    """Σₖ ±terms[k] for every choice of signs; bit k of the index is set where term k is negated."""
    sums = np.zeros(1)
    for term in terms:
        sums = np.concatenate([sums + term, sums - term])
    return sums


def _likely_signs(terms: Floats, v: Floats, direction: Floats) -> Iterator[list[int]]:
    """Guesses at the ε in {±1}ᵐ with Σₖ εₖ·terms[k] = v."""
    lengths = abs(terms).max(axis=1, keepdims=True).clip(min=2.0**-1000)
    yield [1 if c >= 0 else -1 for c in np.linalg.lstsq((terms / lengths).T, v)[0]]  # for independent terms
    if len(terms) <= _SEARCHED:  # meet in the middle, in one random coordinate
        half, shadows = len(terms) // 2, terms @ direction
        wanted, offered = v @ direction - _signed_sums(shadows[:half]), _signed_sums(shadows[half:])
        order = offered.argsort()
        nearest = order[np.searchsorted((offered[order][1:] + offered[order][:-1]) / 2, wanted)]
        best = int(abs(offered[nearest] - wanted).argmin())
        choice = best | int(nearest[best]) << half
        yield [-1 if choice >> k & 1 else 1 for k in range(len(terms))]


def _with_linear_part(units: list[Unit], v: Array, negligible: fmpq) -> list[Unit]:
    """The units, and as few more as make Aw equal v. ReLU(t) − ReLU(−t) = t carries what is missing."""
    rest = (v - sum(a * w for a, w in units)) / 2
    if abs(rest).sum() <= negligible:
        return units
    for k, (a, w) in enumerate(units):
        c = (rest @ a) / (a @ a)
        if abs(rest - a * c).sum() <= negligible:
            return [*units[:k], *([(a, w + c)] if w + c else []), (-a, -c), *units[k + 1 :]]
    return [*units, (rest, fmpq(1)), (-rest, fmpq(-1))]


def _readable(a: Array, w: fmpq) -> Unit:
    """The same unit with coprime integers in its column, unless that is longer to write."""
    factor = fmpq(common_denominator(a), math.gcd(*(int(entry.p) for entry in a)))
    forms = (a * factor, w / factor), (a, w)
    return min(forms, key=lambda unit: sum(x.p.bit_length() + x.q.bit_length() for x in (*unit[0], unit[1])))


def _network(g: OneToken, terms: list[Unit], v: Array, exact: bool) -> Network:
    """Any orientation of the Jₖ gives the same function. The true one needs no units for a linear part."""
    choices = [terms]
    if terms:
        signed = rounded(np.array([jump * s for jump, s in terms]) / g.size)
        for signs in _likely_signs(signed, rounded(v / g.size), rounded(g.draw())):
            choices.append([(jump * sign, s) for (jump, s), sign in zip(terms, signs, strict=True)])
    units = min(
        (_with_linear_part(units, v, ZERO if exact else g.tolerance / 8) for units in choices), key=len
    )
    units = [_readable(*unit) if exact else unit for unit in units] or [(v * 0, ZERO)]
    network = Network(np.array([a for a, _ in units]).T, np.array([w for _, w in units]), exact)
    return network if exact else network.estimate()


def learn_relu(g: OneToken, problem: Problem, hidden: int) -> Network:
    """A network with at most `hidden` kinks that agrees with g at the check points."""
    start = g.draw()
    for cells in _CELLS:
        terms, v, exact = _terms(g, find_sectors(g, start, cells, hidden), problem)
        if len(terms) > hidden:
            raise too_many_kinks(hidden)
        network = _network(g, terms, v, exact)
        g.sweep(hidden - len(terms))
        # Units that cancel outside a narrow wedge slip through a grid, so the next path starts inside it.
        error, start = g.misfit(network)
        if error <= (ZERO if exact else g.tolerance):
            return network
    off = f"the network that fits the probes is off by a relative {scientific(to_fraction(error / g.size))}"
    if error > g.size * _GROSS:
        raise Mismatch(f"{off} on a fresh lone token")
    mend = "use exact answers" if g.oracle.format is not None else f"raise {keyword('max_denominator')}"
    raise Undecided(f"{off}, as when units are very faint or nearly parallel; {mend}")
