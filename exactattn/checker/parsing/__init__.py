"""Bytes to a certificate of exact numbers. Nothing unknown is skipped."""

from collections.abc import Callable

from ..certificates import Certificate
from ..errors import Unreadable
from ..work import Work
from .families import read_family_certificate
from .members import read_member_certificate
from .pairs import read_ambiguity, read_equivalence, read_witness
from .recovery import read_recovery
from .reductions import read_labels, read_transformer
from .text import Object, read_certificate

__all__ = ["parse", "parse_without_claim"]

_READERS: dict[str, Callable[[Object, Work], Certificate]] = {
    "recovery": read_recovery,
    "transformer": read_transformer,
    "labels": read_labels,
    "witness": read_witness,
    "equivalence": read_equivalence,
    "ambiguity": read_ambiguity,
    "family": read_family_certificate,
    "member": read_member_certificate,
}


def _parsed(document: Object, work: Work) -> Certificate:
    kind = document.get("kind")
    if not isinstance(kind, str) or kind not in _READERS:
        raise Unreadable(f"kind: expected one of {', '.join(_READERS)}")
    return _READERS[kind](document, work)


def parse(data: bytes, work: Work) -> Certificate:
    return _parsed(read_certificate(data), work)


def parse_without_claim(data: bytes, work: Work) -> Certificate:
    """A certificate that recovers a model, with a radius of 0 in place of its own claim."""
    return _parsed(read_certificate(data) | {"claim": {"status": "enclosed", "radius": "0"}}, work)
