"""Recovery, step 7: an answer that no model within the radii can give."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

from ..failures.recovery import AnswerOutOfRange, AnswerOutOfReach
from ..models import Head, Input, Model
from ..work import Work, height
from .arithmetic import root_bounds, sum_norm
from .evaluation import token_values
from .logits import Logits
from .transcript import Exchange


class Radii(NamedTuple):
    """The largest radius in each parameter."""

    c: Fraction
    v: Fraction
    u: Fraction
    W: Fraction


def require_within_range(exchanges: Iterable[Exchange], logits: Logits) -> None:
    """One head's output is a mean of its tokens' values, whatever W is."""
    for exchange in (exchange for exchange in exchanges if exchange.outcome.beyond):
        values = [(logits.value(x), logits.value_error(x)) for x, _ in groupby(exchange.input)]
        low, high = exchange.answer
        if all(y + error < low for y, error in values) or all(y - error > high for y, error in values):
            raise AnswerOutOfRange(exchange.citation())


def require_within_reach(exchanges: Iterable[Exchange], model: Model, radii: Radii, work: Work) -> None:
    for exchange in exchanges:
        if exchange.outcome.beyond:
            allowed = radii.c + sum(reach(head, radii, exchange.input, work) for head in model.heads)
            if exchange.outcome.beyond > allowed:
                raise AnswerOutOfReach(exchange.citation(), allowed)


def reach(head: Head, radii: Radii, X: Input, work: Work) -> Fraction:
    """At least the distance on X between the outputs of this head and of any within the radii."""
    lengths = [sum_norm(x.values(), work) for x in X]
    L = max(lengths)
    largest_value = max(map(abs, token_values(head, X, 0, work)))
    work.spend(20, sum(map(height, (*radii, largest_value, L, head.scale))))

    # Softmax is 1-Lipschitz from the max norm to the sum norm, so the weights move no more than the scores.
    _, most_scale = root_bounds(head.scale)
    score_shift = L * most_scale * (radii.W * lengths[-1] + radii.u)
    return L * radii.v + largest_value * score_shift
