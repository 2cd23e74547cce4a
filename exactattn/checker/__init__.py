"""The certificate checker: the standard library alone, integers and fractions alone.

It shares no code with the rest of exactattn. docs/certificates.md specifies what it accepts and
argues why that is sound. A file passes through three stages:

    parsing/     bytes → a certificate (certificates.py), which is well formed but not yet believed
    kernel/      a certificate → a claim that holds (claims.py), or a failure (failures/)
    wording/     a claim → sentences
"""

from fractions import Fraction

from . import kernel, parsing, wording
from .certificates import Certificate
from .claims import Claim
from .errors import Contradiction, Rejected, Unreadable
from .parsing.text import MAX_BYTES
from .work import Work

__all__ = [
    "MAX_BYTES",
    "Claim",
    "Contradiction",
    "Rejected",
    "Unreadable",
    "derive_radius",
    "establish",
    "read",
    "report",
    "verify",
]


def read(data: bytes) -> Certificate:
    """What a certificate says, well formed but not believed. Raises as `establish` does."""
    return parsing.parse(data, Work(len(data)))


def establish(data: bytes) -> Claim:
    """The claim that a certificate proves. Raises Rejected, or its subclass Contradiction or Unreadable."""
    work = Work(len(data))
    return kernel.check(parsing.parse(data, work), work)


def verify(data: bytes) -> list[str]:
    """The claim that a certificate proves, as sentences. Raises as `establish` does."""
    return wording.statements(establish(data))


def report(data: bytes) -> list[str]:
    """The same sentences, after the models that they speak of."""
    claim = establish(data)
    return wording.description(claim) + wording.statements(claim)


def derive_radius(data: bytes) -> Fraction:
    """The smallest radius that a certificate which recovers a model could claim; its own claim is ignored."""
    work = Work(len(data))
    return kernel.smallest_radius(parsing.parse_without_claim(data, work), work)
