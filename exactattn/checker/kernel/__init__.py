"""The mathematics of the checker: a parsed certificate in, a claim or a failure out.

Nothing here reads text or writes a sentence. The steps are numbered as in docs/certificates.md, which
proves them. Start from recovery.py, transformers.py, labels.py, equivalence.py,
witness.py, identifiability.py, members/ or layers/.
"""

from fractions import Fraction

from ..certificates import (
    AmbiguityCertificate,
    Certificate,
    EquivalenceCertificate,
    FamilyCertificate,
    LabelCertificate,
    LayerCertificate,
    MemberCertificate,
    RecoveryCertificate,
    TransformerCertificate,
    WitnessCertificate,
)
from ..claims import Claim
from ..errors import Unreadable
from ..work import Work
from . import labels, recovery, transformers
from .ambiguity import check_ambiguity
from .equivalence import check_equivalence
from .identifiability import check_family
from .layers.equivalence import check_layers
from .members import check_member
from .witness import check_witness

__all__ = ["check", "smallest_radius"]


def check(certificate: Certificate, work: Work) -> Claim:
    match certificate:
        case RecoveryCertificate():
            return recovery.check_recovery(certificate, work)
        case TransformerCertificate():
            return transformers.check_transformer(certificate, work)
        case LabelCertificate():
            return labels.check_labels(certificate, work)
        case EquivalenceCertificate():
            return check_equivalence(certificate, work)
        case AmbiguityCertificate():
            return check_ambiguity(certificate, work)
        case LayerCertificate():
            return check_layers(certificate, work)
        case FamilyCertificate():
            return check_family(certificate, work)
        case MemberCertificate():
            return check_member(certificate, work)
        case WitnessCertificate():
            return check_witness(certificate, work)


def smallest_radius(certificate: Certificate, work: Work) -> Fraction:
    match certificate:
        case RecoveryCertificate():
            return recovery.smallest_radius(certificate.evidence, work)
        case TransformerCertificate():
            return transformers.smallest_radius(certificate, work)
        case LabelCertificate():
            return labels.smallest_radius(certificate, work)
    raise Unreadable("kind: expected one that recovers a model")
