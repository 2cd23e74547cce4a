"""Two heads that given tokens or given answers do not tell apart. See docs/certificates.md."""

from fractions import Fraction

from ..certificates import AmbiguityCertificate, Assumptions, Plane
from ..claims import Ambiguity
from ..failures.pairs import NotAlongTheNormal, SameParameters
from ..failures.recovery import NotInClass
from ..models import Model, Rows, transpose
from ..work import Work, height
from .assumptions import require_in_class
from .recovery import check_recovery
from .transcript import compare_transcript, multiplied_out, require_every_answer

_ANY_HEAD = Assumptions(bias=True, max_rank=None, max_heads=1)


def _pulls(model: Model) -> Rows:
    """The columns of W, and then u."""
    [head] = model.heads
    return (*transpose(head.W[0]), head.u)


def _require_along(plane: Plane, left: Model, right: Model, work: Work) -> None:
    """If each pull changes by a multiple of the normal, all scores of an input change by one number."""
    normal = plane.normal
    pivot = max(range(len(normal)), key=lambda i: abs(normal[i]))
    if not normal[pivot] or (left.c, left.heads[0].v) != (right.c, right.heads[0].v):
        raise NotAlongTheNormal
    for one, other in zip(_pulls(left), _pulls(right), strict=True):
        work.spend(80 * len(normal), max(map(height, (*one, *other, *normal))))
        multiple: Fraction = (other[pivot] - one[pivot]) / normal[pivot]
        if any(y - x != multiple * n for x, y, n in zip(one, other, normal, strict=True)):
            raise NotAlongTheNormal


def check_ambiguity(certificate: AmbiguityCertificate, work: Work) -> Ambiguity:
    written, scope = (certificate.left, certificate.right), certificate.scope
    for model in written:
        require_in_class(model, _ANY_HEAD, work)
    left, right = (multiplied_out(model, work) for model in written)
    if left.heads[0].scale != right.heads[0].scale:
        raise NotInClass(1)
    if left == right:
        raise SameParameters
    if isinstance(scope, Plane):
        _require_along(scope, left, right, work)
    else:
        for model, multiplied in zip(written, (left, right), strict=True):
            require_every_answer(compare_transcript(model, multiplied, scope, work))
    recovery = None if certificate.recovery is None else check_recovery(certificate.recovery, work)
    return Ambiguity(*written, scope, recovery)
