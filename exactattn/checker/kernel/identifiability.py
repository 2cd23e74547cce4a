"""What outputs determine of a family. docs/family-certificates.md has the arguments."""

from dataclasses import replace
from itertools import combinations
from typing import cast

from ..certificates import Census, FamilyCertificate, Rank
from ..claims import Identifiability
from ..eliminations import Elimination
from ..failures.families import SameMember
from ..formulas import Family, Formula, Step
from ..work import Work
from .families.identities import require_agreement
from .families.ranks import check_rank, check_symmetries
from .families.twins import check_twins
from .members import check_member, require_admissible, require_within


def _check_census(family: Family, rank: Rank, census: Census, work: Work) -> None:
    """The same function gives the same answers, so it is near a listed member, and then it is that one."""
    enclosure = census.enclosure
    members, elimination = enclosure.members, cast(Elimination, enclosure.proof)  # the parser saw to that
    check_member(enclosure, work)
    require_admissible(enclosure, elimination, work)
    work.spend(8 * len(members) ** 2 * len(rank.point))
    if any(one == other for one, other in combinations(members, 2)):
        raise SameMember("census.members")
    for index, (member, inverse) in enumerate(zip(members, census.inverses, strict=True)):
        require_within(elimination.bound, member, place := f"census.members[{index}]")
        box = replace(rank, point=member, radius=enclosure.radius, bits=elimination.bits, inverse=inverse)
        check_rank(family, box, work)
        if index:
            values = Formula([Step("number", detail=x) for x in member], range(len(member)))
            require_agreement(family, None, members[0], values, place, work)


def check_family(certificate: FamilyCertificate, work: Work) -> Identifiability:
    family, rank = certificate.family, certificate.rank
    determined = undetermined = frozenset[int]()
    if rank is not None:
        check_rank(family, rank, work)
        if len(rank.columns) == len(family.names):
            determined = frozenset(rank.columns)
        elif certificate.symmetries is not None:
            determined = check_symmetries(certificate, rank, certificate.symmetries, work)
        if certificate.census is not None:
            _check_census(family, rank, certificate.census, work)
    for index, twins in enumerate(certificate.twins):
        undetermined |= check_twins(family, certificate.inputs, twins, f"witnesses[{index}]", work)
    return Identifiability(certificate, determined, undetermined)
