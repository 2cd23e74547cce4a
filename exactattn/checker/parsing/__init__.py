"""Bytes to a certificate of exact numbers. Nothing unknown is skipped."""

from collections.abc import Callable

from ..certificates import Certificate, Evidence
from ..errors import Unreadable
from ..work import Work
from .families import read_family_certificate
from .members import read_member_certificate
from .pairs import read_ambiguity, read_equivalence, read_witness
from .recovery import read_evidence, read_recovery
from .text import Object, read_certificate

__all__ = ["parse", "parse_evidence"]

_READERS: dict[str, Callable[[Object, Work], Certificate]] = {
    "recovery": read_recovery,
    "witness": read_witness,
    "equivalence": read_equivalence,
    "ambiguity": read_ambiguity,
    "family": read_family_certificate,
    "member": read_member_certificate,
}


def parse(data: bytes, work: Work) -> Certificate:
    document = read_certificate(data)
    kind = document.get("kind")
    if not isinstance(kind, str) or kind not in _READERS:
        raise Unreadable(f"kind: expected one of {', '.join(_READERS)}")
    return _READERS[kind](document, work)


def parse_evidence(data: bytes, work: Work) -> Evidence:
    """A recovery certificate without its claim, which is not read."""
    return read_evidence(read_certificate(data), work)
