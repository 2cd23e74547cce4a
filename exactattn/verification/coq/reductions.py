"""The theorem of a certificate for a Transformer, or from labels. The checker's reduction gives the hints."""

from exactattn.checker import MAX_BYTES
from exactattn.checker.certificates import LabelCertificate, TransformerCertificate
from exactattn.checker.kernel import labels, transformers
from exactattn.checker.kernel.evaluation import compare
from exactattn.checker.work import Work
from exactattn.verification.coq import data
from exactattn.verification.coq.designs import design_term
from exactattn.verification.coq.recoveries import AND, bound_definitions, one_model, strongest
from exactattn.verification.coq.theorems import Part, Theorem, definition


def transformer_theorem(certificate: TransformerCertificate) -> Theorem:
    model, bounds, work = certificate.model, certificate.bounds, Work(MAX_BYTES)
    (v, kinks), bound, sides, widening, head = transformers.reduce_to_head(certificate, work)
    written = data.column(f"({data.truth(kink.sign > 0)}, {data.vector(kink.B)})" for kink in kinks)
    reduced = (
        f"{{| data_attention := {data.matrix(model.heads[0].W)};\n  data_linear := {data.vector(v)};\n"
        f"  data_kinks := {written} |}}"
    )
    definitions = [
        definition("d", "nat", str(model.dim)),
        definition("model", "TransformerData", reduced),
        definition("scale_square", "Q", data.fraction(model.heads[0].scale)),
        definition("answers", "list Answer", data.answers(certificate.transcript, model.dim)),
        *bound_definitions(bounds),
    ]
    admissible = (
        "(** A real Transformer, in reduced form, with no more kinks than are assumed, that gives the "
        "answers. *)\nDefinition admissible (t : Transformer) : Prop :=\n"
        f"  (length (kinks t) <= {len(kinks)})%nat{AND}transformer_gives d (scale_of scale_square) t "
        "answers."
    )
    plan = [
        "Transformers.Build_Plan",
        *map(data.vector, (certificate.lines.start, certificate.lines.step)),
        *map(data.fraction, bound),
        data.listed(data.truth(side > 0) for side in sides),
        data.vector(head.model.heads[0].v[0][0]),
        data.fraction(widening),
        f"({design_term(certificate.design, head, bounds.radius)})",
    ]
    part = strongest(
        Part(
            "Every admissible Transformer is within the radius of this one.",
            "forall t, admissible t -> transformer_within d (Q2R radius) t (transformer_of model)",
            "Transformers.{}_sound d scale_square plan model answers radius",
        ),
        "admissible (transformer_of model)",
        f"transformer_fractions most d (transformer_of model){AND}"
        "(forall t, admissible t -> transformer_fractions most d t ->\n"
        "             transformer_within d 0 t (transformer_of model))",
        bounds,
        bounds.max_denominator is not None
        or all(compare(model, x.input, 0, x.answer, work).inside for x in certificate.transcript),
    )
    hints = [definition("plan", "Transformers.Plan", "\n  ".join(plan))]
    return Theorem("Transformers", definitions, [admissible], [part], hints)


def label_theorem(certificate: LabelCertificate) -> Theorem:
    model, bounds, pivot, work = certificate.model, certificate.bounds, certificate.pivot, Work(MAX_BYTES)
    sign, size, stretches, head = labels.reduce_to_head(certificate, work)
    dim, transcript = model.dim, certificate.transcript
    written = data.column(
        f"label {data.tokens(x.input, dim)} {data.truth(x.is_positive)}" for x in transcript
    )
    definitions = [*one_model(model), definition("labels", "list Label", written), *bound_definitions(bounds)]
    conditions = ["(length (heads m) = 1)%nat", *["unbiased d m"] * (not certificate.bias)]
    admissible = (
        "(** A real head that gives the labels. *)\nDefinition admissible (m : Model) : Prop :=\n  "
        + AND.join([*conditions, "gives_labels d (with_scale (scale_of scale_square) m) labels."])
    )
    factors = [""] * (dim + 1) + [f"{data.fraction(k)}, " for k in stretches]
    brackets = [
        f"({below}%nat, {over}%nat, {factor}{data.answer(query, dim)})"
        for (below, over), factor, query in zip(certificate.brackets, factors, head.transcript, strict=True)
    ]
    plan = [
        f"Labels.Build_Plan {data.truth(sign > 0)} {data.column(brackets[: dim + 1])}",
        f"{data.fraction(size)} {data.column(brackets[dim + 1 :])}",
        f"({design_term(certificate.design, head, bounds.radius)})",
    ]
    part = strongest(
        Part(
            f"Every admissible head is within the radius of this one, once entry {pivot} of its v is scaled "
            "to +-1.",
            "forall m, admissible m -> exists gain, 0 < gain /\\\n"
            f"     unit_at {pivot} (with_gain gain m) /\\ within d (Q2R radius) (with_gain gain m) (entries "
            "model)",
            f"Labels.{{}}_sound d scale_square {data.truth(certificate.bias)} {pivot} plan model labels "
            "radius",
        ),
        f"admissible (entries model) /\\ unit_at {pivot} (entries model)",
        f"denominators_at_most most d (entries model){AND}"
        f"(forall m, admissible m -> unit_at {pivot} m -> denominators_at_most most d m ->\n"
        "             same_parameters d m (entries model))",
        bounds,
        all(labels.gives(model, label, work) for label in transcript),
    )
    return Theorem(
        "Labels", definitions, [admissible], [part], [definition("plan", "Labels.Plan", "\n  ".join(plan))]
    )
