"""Labels: once v is scaled to ±1 at the pivot, two labels on either side of the boundary make one answer."""

from fractions import Fraction
from typing import NamedTuple

from ..certificates import Assumptions, Evidence, Label, LabelCertificate, Query
from ..claims import LabelRecovery
from ..failures.reductions import BoundNotReached, LabelNotGiven, NoBracket, PivotNotUnit
from ..models import Input, Model, Token
from ..work import Work, height
from .arithmetic import ONE, ZERO, above, difference, sum_norm
from .assumptions import require_in_class
from .evaluation import evaluate
from .recovery import parameter_rows, radius_of_reduction
from .transcript import multiplied_out
from .uniqueness import require_unique

STRETCH_SLOPE = 2  # at least that of k·σ(kz) in k, whatever z is
SIGN_BITS = (64, 256)  # they decide only how often a true label is confirmed


class Reduction(NamedTuple):
    """What steps 1 and 2 find."""

    sign: Fraction  # of v at the pivot
    size: Fraction  # at least every |vᵢ| of a scaled rival
    stretches: list[Fraction]
    head: Evidence  # every scaled rival gives these answers


def _lone(index: int, below: Input, over: Input, y: Token, pivot: int, sign: Fraction, work: Work) -> Query:
    """Step 1: f([y + t·sign·e_pivot]) = f([y]) + t."""
    steps = [difference(X[0], y, work) for X in (below, over)]
    t, t_over = (sign * step.get(pivot, ZERO) for step in steps)
    if len(below) > 1 or len(over) > 1 or any(step.keys() - {pivot} for step in steps) or t >= t_over:
        raise NoBracket(index)
    return Query((y,), (-t_over, -t))


def _pair(index: int, below: Input, over: Input, size: Fraction, work: Work) -> tuple[Fraction, Query]:
    """Step 2: from [a + b; b] to [k·a + b; b], the output moves by at most 2|k − 1|·|a·v|."""
    if len(below) != 2 or len(over) != 2 or below[1] != over[1]:
        raise NoBracket(index)
    a, stretched = (difference(x, b, work) for x, b in (below, over))
    k = next((stretched.get(i, ZERO) / a_i for i, a_i in a.items()), ZERO)
    work.spend(24 * len(a), 2 * height(k) + max(map(height, (size, *a.values()))))
    if not k or stretched != {i: k * a_i for i, a_i in a.items()}:
        raise NoBracket(index)
    return k, Query(below, (-above(STRETCH_SLOPE * abs(k - 1) * size * sum_norm(a.values(), work)), ZERO))


def reduce_to_head(certificate: LabelCertificate, work: Work) -> Reduction:
    model, pivot, dim = certificate.model, certificate.pivot, certificate.model.dim
    assumptions = Assumptions(certificate.bias, None, 1)
    require_in_class(model, assumptions, work)
    if abs(sign := multiplied_out(model, work).heads[0].v[0][0][pivot]) != 1:
        raise PivotNotUnit(pivot)
    inputs = []
    for index, places in enumerate(certificate.brackets):
        below, over = (certificate.transcript[k] for k in places)
        if below.is_positive or not over.is_positive:
            raise NoBracket(index)
        inputs.append((index, below.input, over.input))

    # The first brackets are for e_0, e_1, … and then for 0. So vᵢ is the difference of two answers.
    lone = [_lone(*inputs[i], {i: ONE} if i < dim else {}, pivot, sign, work) for i in range(dim + 1)]
    least, most = lone[dim].answer
    size = above(max(max(high - least, most - low) for low, high in (x.answer for x in lone[:dim])))
    pairs = [_pair(*bracket, size, work) for bracket in inputs[dim + 1 :]]
    answers = (*lone, *(query for _, query in pairs))
    evidence = Evidence(model, assumptions, certificate.design, None, answers)
    return Reduction(sign, size, [k for k, _ in pairs], evidence)


def gives(model: Model, label: Label, work: Work) -> bool:
    """Whether the model is shown to give the label."""
    for bits in SIGN_BITS:
        y, is_exact = evaluate(model, label.input, 0, bits, work)
        if is_exact or abs(y) > Fraction(1, 2**bits):
            return (y > 0) == label.is_positive
    return False


def smallest_radius(certificate: LabelCertificate, work: Work) -> Fraction:
    return radius_of_reduction(reduce_to_head(certificate, work).head, work)


def check_labels(certificate: LabelCertificate, work: Work) -> LabelRecovery:
    radius, max_denominator, _ = certificate.bounds
    if (derived := smallest_radius(certificate, work)) > radius:
        raise BoundNotReached("model", radius, derived)
    model = multiplied_out(certificate.model, work)
    missed = next(
        (k for k, label in enumerate(certificate.transcript) if not gives(model, label, work)), None
    )
    if max_denominator is None:
        return LabelRecovery(certificate, missed is None, None)
    most = require_unique(parameter_rows(model), radius, max_denominator)
    if missed is not None:
        raise LabelNotGiven(missed)
    return LabelRecovery(certificate, True, most)
