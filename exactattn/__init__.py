"""Learn attention from queries exactly, with certificates, witnesses and proofs that run.

Names load on first use, so that the checker runs with nothing installed and `--help` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

__all__ = [
    "Ask",
    "Audit",
    "Certificate",
    "Check",
    "Comparison",
    "ExactAttnError",
    "Explanation",
    "Finding",
    "Head",
    "Identification",
    "InputError",
    "LessonVerdict",
    "Model",
    "NoWitness",
    "Proof",
    "Recovery",
    "Transformer",
    "Undecided",
    "Witness",
    "assert_equivalent",
    "canonical",
    "certify",
    "check",
    "equiv",
    "explain",
    "identify",
    "load",
    "open_oracle",
    "prove",
    "recover",
    "save",
    "witness",
    "witnesses",
]

if TYPE_CHECKING:
    from exactattn.ambiguity.families.api import identify
    from exactattn.ambiguity.families.identification import Identification
    from exactattn.ambiguity.witness import Witness
    from exactattn.course.api import Explanation, explain, prove
    from exactattn.course.results import Proof
    from exactattn.equivalence.reporting.comparison import Comparison
    from exactattn.errors import ExactAttnError, InputError, NoWitness, Undecided
    from exactattn.facade.checking import check
    from exactattn.facade.comparing import Audit, assert_equivalent, equiv
    from exactattn.facade.loading import load, save
    from exactattn.facade.recovering import certify, open_oracle, recover
    from exactattn.facade.witnessing import witness, witnesses
    from exactattn.formats.certificates import Certificate
    from exactattn.models import Head, Model, Transformer
    from exactattn.models.canonical import canonical
    from exactattn.oracle.public import Ask
    from exactattn.prover.findings import Finding, LessonVerdict
    from exactattn.recovery.result import Recovery
    from exactattn.verification.checking import Check

_HOMES = {
    "ambiguity.families.api": "identify",
    "ambiguity.families.identification": "Identification",
    "ambiguity.witness": "Witness",
    "course.api": "Explanation explain prove",
    "course.results": "Proof",
    "equivalence.reporting.comparison": "Comparison",
    "errors": "ExactAttnError InputError NoWitness Undecided",
    "facade.checking": "check",
    "facade.comparing": "Audit assert_equivalent equiv",
    "facade.loading": "load save",
    "facade.recovering": "certify open_oracle recover",
    "facade.witnessing": "witness witnesses",
    "formats.certificates": "Certificate",
    "models": "Head Model Transformer",
    "models.canonical": "canonical",
    "oracle.public": "Ask",
    "prover.findings": "Finding LessonVerdict",
    "recovery.result": "Recovery",
    "verification.checking": "Check",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"exactattn.{home}"), name)
    raise AttributeError(f"module 'exactattn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
