"""An input that separates two models: sought in float64, and proved in Arb."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from exactattn.equivalence.deciding.decision import Decision
from exactattn.equivalence.separating.candidates import Candidates
from exactattn.equivalence.separating.probes import Probes
from exactattn.equivalence.separating.separation import Separation
from exactattn.equivalence.separating.shortest import shortest_separation
from exactattn.errors import InputError
from exactattn.models import AnyModel, Model
from exactattn.models.evaluate import exact_outputs
from exactattn.models.parameters import with_norm
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import Matrix
from exactattn.numbers.scalars import power_of_two

# Gaps, as shares of the outputs' size.
_PLAIN = 1 / 32  # needs no improving
_REAL = 1e-9  # is more than float64's rounding
_BETTER = 4  # times the gap, for which a later and longer input is worth taking

_BITS = (96, 1024)  # at which a gap too fine for float64 is sought
_MARGIN = 2**30  # a gap is this many times the enclosures' radius


@dataclass(frozen=True)
class _Lead:
    """The best of some probes."""

    share: float
    probes: Probes
    index: int
    output: int


def _leads(left: AnyModel, right: AnyModel, candidates: Candidates) -> Iterator[_Lead]:
    arithmetic = Arithmetic()
    usual = None  # the outputs' size on short inputs; a long run of zeros makes them small, and the gap too
    for probes in candidates.in_order():
        A, B = (probes.outputs(model.formula, arithmetic) for model in (left, right))
        sizes = np.maximum(abs(A), abs(B)).max(axis=1, keepdims=True)
        usual = np.median(sizes) if usual is None else usual
        shares = np.nan_to_num(abs(A - B) / np.maximum(sizes, usual), nan=0, posinf=0)
        index, output = np.unravel_index(shares.argmax(), shares.shape)
        yield _Lead(float(shares.max()), probes, int(index), int(output))


def _best_lead(left: AnyModel, right: AnyModel, candidates: Candidates, enough: float) -> _Lead | None:
    best = None
    with suppress(InputError, OverflowError), np.errstate(all="ignore"):  # weights may not fit in floats
        for lead in _leads(left, right, candidates):
            if lead.share > min(enough, _BETTER * best.share if best else _REAL):
                best = lead
            if best and best.share >= enough:
                break
    return best


def _one_output(model: AnyModel, output: int) -> AnyModel:
    """Unlike `Model.output`, this multiplies nothing out."""
    if not isinstance(model, Model):
        return model
    heads = []
    for head in model.heads:
        *first, last = head.value.factors
        heads.append(head.with_value(Matrix((*first, last[:, [output]]))))
    return with_norm(Model(heads, model.c[[output]]), model.norm)


def _proved(
    left: AnyModel, right: AnyModel, probes: Probes, index: int, output: int | None, bits: int
) -> Separation | None:
    """The separation by this output, or by the best of all, if the enclosures are far apart."""
    query, at = probes.exact(index)
    sides = [model if output is None else _one_output(model, output) for model in (left, right)]
    A, B = (exact_outputs(model, sparse=False, at=at)(query, bits) for model in sides)
    best, rad = max(range(len(A)), key=lambda k: abs(A[k].mid - B[k].mid)), power_of_two(-bits)
    if abs(A[best].mid - B[best].mid) <= _MARGIN * rad:
        return None
    balls = Ball(A[best].mid, rad), Ball(B[best].mid, rad)
    return Separation(query, left.dim, best if output is None else output, *balls, at)


def separate(
    left: AnyModel, right: AnyModel, decision: Decision, ignore: fmpq = ZERO, show: bool = True
) -> Separation | None:
    """An input on which the models are proved to differ, if one is found.

    One to `show` is the first, and so a short one, with a gap that is plain in float32; failing that, it has
    about the largest. Rounding errors of the share `ignore` are not magnified, and do not count as plain.
    For plain heads the theory gives more: an input is always found, and no shorter one would do.
    """
    if decision.length is not None:
        return shortest_separation(left, right, decision, ignore)
    rounding = min(16 * float(ignore), 4 * _PLAIN)
    candidates = Candidates(left, right, decision, max(rounding, _REAL))
    lead = _best_lead(left, right, candidates, max(_PLAIN, rounding) if show else _REAL)
    for bits in _BITS if lead else ():
        if lead and (found := _proved(left, right, lead.probes, lead.index, lead.output, bits)):
            return found
    attempts = (_proved(left, right, x, 0, None, bits) for bits in _BITS for x in candidates.generic())
    return next(filter(None, attempts), None)
