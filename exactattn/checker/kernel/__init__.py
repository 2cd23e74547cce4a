"""The mathematics of the checker: a parsed certificate in, a claim or a failure out.

Nothing here reads text or writes a sentence. The steps are numbered as in docs/certificates.md, which
proves them. Start from recovery.py, equivalence.py, witness.py, identifiability.py, members/ or layers/.
"""

from ..certificates import (
    AmbiguityCertificate,
    Certificate,
    EquivalenceCertificate,
    FamilyCertificate,
    LayerCertificate,
    MemberCertificate,
    RecoveryCertificate,
    WitnessCertificate,
)
from ..claims import Claim
from ..work import Work
from .ambiguity import check_ambiguity
from .equivalence import check_equivalence
from .identifiability import check_family
from .layers.equivalence import check_layers
from .members import check_member
from .recovery import check_recovery, smallest_radius
from .witness import check_witness

__all__ = ["check", "smallest_radius"]


def check(certificate: Certificate, work: Work) -> Claim:
    match certificate:
        case RecoveryCertificate():
            return check_recovery(certificate, work)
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
