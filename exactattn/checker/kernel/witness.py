"""Two sums of heads differ as written, and yet agree up to a length."""

from ..certificates import WitnessCertificate
from ..claims import Witness
from ..failures.pairs import SameParameters, SharedScores, Side, ZeroValues
from ..models import Model
from ..work import Work
from .agreement import check_agreement
from .arithmetic import ONE
from .heads import first_remainder, score_key
from .matrices import fingerprint
from .separation import check_separation


def check_witness(certificate: WitnessCertificate, work: Work) -> Witness:
    left, right = certificate.left, certificate.right
    if left == right:
        raise SameParameters
    agreement = check_agreement(left, right, certificate.length, work)
    if certificate.distinct:
        _require_distinct("left", left, work)
        _require_distinct("right", right, work)
    separation = None
    if certificate.separation is not None:
        separation = check_separation(left, right, certificate.separation, work)
    return Witness(agreement, certificate.distinct, separation)


def _require_distinct(side: Side, model: Model, work: Work) -> None:
    """No two heads share a key, and no v is zero."""
    keys = {fingerprint((score_key(head, work),)) for head in model.heads}
    if len(keys) < len(model.heads):
        raise SharedScores(side)
    for head in model.heads:
        if first_remainder([(ONE, head.v)], work) is None:
            raise ZeroValues(side)
