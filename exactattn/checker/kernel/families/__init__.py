"""What outputs determine of a family. docs/family-certificates.md has the arguments."""

from ...certificates import FamilyCertificate
from ...claims import Identifiability
from ...work import Work
from .ranks import check_rank, check_symmetries
from .twins import check_twins


def check_family(certificate: FamilyCertificate, work: Work) -> Identifiability:
    family, rank = certificate.family, certificate.rank
    determined = undetermined = frozenset[int]()
    if rank is not None:
        check_rank(family, rank, work)
        if len(rank.columns) == len(family.names):
            determined = frozenset(rank.columns)
        elif certificate.symmetries is not None:
            determined = check_symmetries(certificate, rank, certificate.symmetries, work)
    for index, twins in enumerate(certificate.twins):
        undetermined |= check_twins(family, certificate.inputs, twins, f"witnesses[{index}]", work)
    return Identifiability(certificate, determined, undetermined)
