"""The theorem of a certificate about two models."""

from exactattn.checker.certificates import (
    AmbiguityCertificate,
    EquivalenceCertificate,
    Plane,
    SeparatingInput,
    WitnessCertificate,
)
from exactattn.errors import counted
from exactattn.verification.coq import data
from exactattn.verification.coq.designs import multiples
from exactattn.verification.coq.recoveries import one_model, recovery_theorem
from exactattn.verification.coq.theorems import Part, Theorem, definition


def _agreement(length: int | None) -> Part:
    sides, arguments = "d (output k left_model) (output k right_model)", "d outputs left_model right_model"
    if length is None:
        statement = f"forall k, (k < outputs)%nat -> same_function {sides}"
        return Part("The models are one function.", statement, f"Pairs.agreement_sound {arguments}")
    return Part(
        f"The models agree on every input of at most {counted(length, 'token')}.",
        f"forall k, (k < outputs)%nat -> agree_up_to {length} {sides}",
        f"Pairs.agreement_up_to_sound {length} {arguments}",
    )


def _separation(separation: SeparatingInput, dim: int) -> tuple[list[str], Part]:
    (_, lower_top), (upper_bottom, _) = sorted([separation.left, separation.right])
    definitions = [
        definition("X", "list (list Q)", data.tokens(separation.input, dim)),
        definition("gap", "Q", data.fraction(upper_bottom - lower_top)),
    ]
    k, ends = separation.output, " ".join(map(data.fraction, (*separation.left, *separation.right)))
    left, right = (f"run d (output {k} {side}_model) (input_of X)" for side in ("left", "right"))
    return definitions, Part(
        "On the input X the outputs are at least [gap] apart.",
        f"0 < Q2R gap /\\\n   Q2R gap <= Rabs ({left} -\n                    {right})",
        f"Pairs.separation_sound d {k} left_model right_model X gap\n      {ends}",
    )


def _witness_parts(certificate: WitnessCertificate) -> list[Part]:
    differ = "Pairs.written_differently_sound left_model right_model"
    parts = [Part("The two parameter sets differ.", "left_model <> right_model", differ)]
    parts.append(_agreement(certificate.length))
    for side in ("left", "right") if certificate.distinct else ():
        arguments = f"d outputs {side}_model"
        meaning = f"On the {side}, no two heads share their scores, and no v is zero."
        parts.append(Part(meaning, f"distinct_heads {arguments}", f"Pairs.distinct_sound {arguments}"))
    return parts


def pair_theorem(certificate: EquivalenceCertificate | WitnessCertificate) -> Theorem:
    left, right, separation = certificate.left, certificate.right, certificate.separation
    definitions = [
        definition("d", "nat", str(left.dim)),
        definition("outputs", "nat", str(left.outputs)),
        definition("left_model", "ModelData", data.model(left)),
        definition("right_model", "ModelData", data.model(right)),
    ]
    if isinstance(certificate, WitnessCertificate):
        parts = _witness_parts(certificate)
    elif separation is None:
        parts = [_agreement(None)]
    else:
        shorter = len(separation.input) - 1
        parts = [_agreement(shorter)] if certificate.shortest and shorter else []
    if separation is not None:
        more, part = _separation(separation, left.dim)
        definitions, parts = definitions + more, [*parts, part]
    return Theorem("Pairs", definitions, [], parts)


def ambiguity_theorem(certificate: AmbiguityCertificate) -> Theorem:
    """The left model is called `model`, as in the theorem of its recovery."""
    left, right, scope = certificate.left, certificate.right, certificate.scope
    own = (
        recovery_theorem(certificate.recovery)
        if certificate.recovery
        else Theorem("", one_model(left), [], [])
    )
    definitions = [*own.data, definition("other", "ModelData", data.model(right))]
    differ = "~ same_parameters d (entries model) (entries other)"
    parts = [Part("The two heads differ.", differ, "Ambiguity.differ_sound d model other")]
    scaled = {name: f"(with_scale (scale_of scale_square) (entries {name}))" for name in ("model", "other")}
    if isinstance(scope, Plane):
        definitions.append(definition("normal", "list Q", data.vector(scope.normal)))
        definitions.append(definition("level", "Q", data.fraction(scope.level)))
        hints = multiples(scope, left, right)
        parts.append(
            Part(
                "They agree on every input of tokens in the plane.",
                "agree_on_plane d (vec_of normal) (Q2R level)\n     " + "\n     ".join(scaled.values()),
                f"Ambiguity.plane_sound d _ model other normal _ {hints}",
            )
        )
    else:
        definitions.append(definition("recorded", "list Answer", data.answers(scope, left.dim)))
        for name, model in scaled.items():
            lemma = f"Ambiguity.gives_sound d scale_square {name} recorded"
            parts.append(Part(f"[{name}] gives the recorded answers.", f"gives d {model} recorded", lemma))
    return Theorem("Ambiguity", definitions, own.words, [*parts, *own.parts], own.hints)
