"""A parsed certificate as a Coq file: its data, its claim as a theorem, and a proof by computation.

The file is made from the certificate, not from the Python kernel's verdict on it, so Coq is a second judge.
"""

from collections.abc import Sequence

from exactattn.checker.certificates import (
    AmbiguityCertificate,
    Certificate,
    EquivalenceCertificate,
    FamilyCertificate,
    LabelCertificate,
    LayerCertificate,
    MemberCertificate,
    Plane,
    RecoveryCertificate,
    TransformerCertificate,
    WitnessCertificate,
)
from exactattn.checker.models import Input, Model
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.verification.coq.families import family_source
from exactattn.verification.coq.members import member_source
from exactattn.verification.coq.pairs import ambiguity_theorem, pair_theorem
from exactattn.verification.coq.recoveries import recovery_theorem
from exactattn.verification.coq.reductions import label_theorem, transformer_theorem
from exactattn.verification.coq.theorems import THEOREM, written

MOST_ENTRIES = 1_000_000  # of the models multiplied out and the tokens written in full

_OfHeads = (
    RecoveryCertificate
    | TransformerCertificate
    | LabelCertificate
    | AmbiguityCertificate
    | EquivalenceCertificate
    | WitnessCertificate
)


def _require_covered(certificate: _OfHeads) -> None:
    models: Sequence[Model]
    inputs: Sequence[Input]
    if isinstance(certificate, RecoveryCertificate):
        models, inputs = [certificate.evidence.model], [x.input for x in certificate.evidence.transcript]
    elif isinstance(certificate, TransformerCertificate | LabelCertificate):
        models, inputs = [certificate.model], [x.input for x in certificate.transcript]
    elif isinstance(certificate, AmbiguityCertificate):
        answers = certificate.recovery.evidence.transcript if certificate.recovery else ()
        recorded = () if isinstance(certificate.scope, Plane) else certificate.scope
        models, inputs = [certificate.left, certificate.right], [x.input for x in (*answers, *recorded)]
    else:
        models = [certificate.left, certificate.right]
        inputs = [certificate.separation.input] if certificate.separation else []
    if len(models) > 1 and any(model.w is not None for model in models):
        raise InputError(f"Coq compares sums of heads, not one-layer Transformers; drop {keyword('coq')}")
    parameters = sum(len(model.heads) * model.dim * (model.dim + model.outputs) for model in models)
    if (entries := parameters + models[0].dim * sum(map(len, inputs))) > MOST_ENTRIES:
        raise InputError(
            f"the certificate has {entries:,} entries in its models and tokens, and Coq is given at most "
            f"{MOST_ENTRIES:,}; drop {keyword('coq')}"
        )


def coq_source(certificate: Certificate, name: str) -> str:
    """The text of the file. `name` is a file name that Coq accepts, for the header."""
    if isinstance(certificate, FamilyCertificate):
        return family_source(certificate, name, THEOREM)
    if isinstance(certificate, MemberCertificate):
        return member_source(certificate, name, THEOREM)
    if isinstance(certificate, LayerCertificate):
        raise InputError(
            "Coq covers plain heads at the last token, not an equivalence of exactattn.certificate/2, "
            f"with its positions, masks, caps and norms; drop {keyword('coq')}"
        )
    _require_covered(certificate)
    match certificate:
        case RecoveryCertificate():
            return written(recovery_theorem(certificate), name)
        case TransformerCertificate():
            return written(transformer_theorem(certificate), name)
        case LabelCertificate():
            return written(label_theorem(certificate), name)
        case AmbiguityCertificate():
            return written(ambiguity_theorem(certificate), name)
        case _:
            return written(pair_theorem(certificate), name)
