"""A one-layer Transformer: kinks.py bounds its network, and between two kinks it answers as one head does."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from ..certificates import Assumptions, Evidence, Query, TransformerCertificate
from ..claims import TransformerRecovery
from ..failures.reductions import BoundNotReached, OutsideThePiece
from ..models import Entry, Model, Token, Vector
from ..work import Work
from .arithmetic import ONE, ZERO, above, dot, sum_norm
from .contradiction import Radii, require_within_reach
from .evaluation import compare
from .kinks import NetworkBound, bound_network
from .matrices import multiply_out, row_times
from .recovery import radius_of_reduction
from .transcript import Exchange, require_every_answer
from .uniqueness import require_unique
from .units import Network, reduced_form


class Reduction(NamedTuple):
    """What steps 1 to 5 find."""

    network: Network
    bound: NetworkBound
    sides: tuple[int, ...]  # the sign of each B·x in the piece
    widening: Fraction  # of an answer, for a rival's network in place of the model's
    head: Evidence  # a head with a rival's W, and with the piece's gradient as v, gives these answers


def _gradient(network: Network, sides: tuple[int, ...], work: Work) -> Vector:
    weights = [Fraction(1, 2)] + [
        Fraction(k.sign * side, 2) for k, side in zip(network.kinks, sides, strict=True)
    ]
    [gradient] = multiply_out(((tuple(weights),), (network.v, *(k.B for k in network.kinks))), work)
    return gradient


def _is_in_piece(x: Token, network: Network, sides: tuple[int, ...], work: Work) -> bool:
    return all(side * row_times(k.B, x, work) >= 0 for k, side in zip(network.kinks, sides, strict=True))


def reduce_to_head(certificate: TransformerCertificate, work: Work) -> Reduction:
    model = certificate.model
    network = reduced_form(model, work)
    bound = bound_network(network, certificate.lines, certificate.transcript, work)

    # Step 5: the mean of two tokens in a piece is in it too, and there the model's network is linear.
    sides = tuple(
        1 if dot(zip(k.B, certificate.piece, strict=True), work) >= 0 else -1 for k in network.kinks
    )
    pairs = {k: query for k, query in enumerate(certificate.transcript) if len(query.input) == 2}
    for position, query in pairs.items():
        if not all(_is_in_piece(x, network, sides, work) for x in query.input):
            raise OutsideThePiece(position)
    longest = max((sum_norm(x.values(), work) for query in pairs.values() for x in query.input), default=ZERO)
    widening = above(dot([(bound.radius, longest)], work) * (1 + len(sides)) / 2)
    gradient = _gradient(network, sides, work)
    answers = [Query(({i: ONE},), (y, y)) for i, y in enumerate(gradient)]
    answers += [Query(x.input, (x.answer[0] - widening, x.answer[1] + widening)) for x in pairs.values()]
    head = Model((replace(model.heads[0], v=((gradient,),)),), (ZERO,), None)
    evidence = Evidence(head, Assumptions(False, None, 1), certificate.design, None, tuple(answers))
    return Reduction(network, bound, sides, widening, evidence)


def _radii(reduction: Reduction, work: Work) -> dict[str, Fraction]:
    return {"v and B": reduction.bound.radius, "W": radius_of_reduction(reduction.head, work)}


def smallest_radius(certificate: TransformerCertificate, work: Work) -> Fraction:
    return max(_radii(reduce_to_head(certificate, work), work).values())


def _terms_as_heads(model: Model, network: Network) -> Model:
    """A head for each of v·z and the B·z. The output moves by less than theirs do together."""
    rows = (network.v, *(kink.B for kink in network.kinks))
    return Model(tuple(replace(model.heads[0], v=((row,),)) for row in rows), (ZERO,), None)


def check_transformer(certificate: TransformerCertificate, work: Work) -> TransformerRecovery:
    model, (radius, max_denominator, _) = certificate.model, certificate.bounds
    reduction = reduce_to_head(certificate, work)
    radii = _radii(reduction, work)
    for part, derived in radii.items():
        if derived > radius:
            raise BoundNotReached(part, radius, derived)
    exchanges = [
        Exchange(k, query.input, query.answer, compare(model, query.input, 0, query.answer, work))
        for k, query in enumerate(certificate.transcript)
    ]
    # Step 6: contradictions.
    terms = _terms_as_heads(model, reduction.network)
    require_within_reach(exchanges, terms, Radii(ZERO, radii["v and B"], ZERO, radii["W"]), work)
    v, kinks = reduction.network
    if max_denominator is None:
        return TransformerRecovery(certificate, len(kinks), all(x.outcome.inside for x in exchanges), None)
    rows = [(Entry("v"), v), *((Entry("B", (k,)), kink.B) for k, kink in enumerate(kinks))]
    rows += [(Entry("W", (i,)), row) for i, row in enumerate(multiply_out(model.heads[0].W, work))]
    most = require_unique(rows, radius, max_denominator)
    require_every_answer(exchanges)
    return TransformerRecovery(certificate, len(kinks), True, most)
