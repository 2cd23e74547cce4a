"""The theorem of a certificate that recovers heads."""

from math import floor

from exactattn.checker import MAX_BYTES
from exactattn.checker.certificates import (
    Bounds,
    Design,
    Evidence,
    Grid,
    RecoveryCertificate,
)
from exactattn.checker.kernel.transcript import compare_transcript, multiplied_out
from exactattn.checker.models import Model
from exactattn.checker.work import Work
from exactattn.verification.coq import data
from exactattn.verification.coq.designs import design_term
from exactattn.verification.coq.theorems import Part, Theorem, definition

AND = " /\\\n  "


def _plan(certificate: RecoveryCertificate) -> str:
    evidence = certificate.evidence
    plan, dim = evidence.plan, evidence.model.dim
    if isinstance(plan, Design):
        return f"Recovery.DesignPlan ({design_term(plan, evidence, certificate.bounds.radius)})"
    if isinstance(plan, Grid):
        points = [data.listed(data.token(x, dim) for x in side) for side in (plan.a, plan.b)]
        inverses = [data.rows(inverse, 2) for inverse in (plan.a_inverse, plan.b_inverse)]
        parts = [f"Recovery.GridPlan {evidence.assumptions.max_heads}", *points, *inverses]
        return "\n  ".join([*parts, data.fraction(plan.line)])
    probes = f"{plan.pivot} {data.listed(map(str, plan.signs))}%Z"
    if (cross := evidence.cross) is None:
        return f"Recovery.ProbePlan {probes}"
    lines = f"{data.indices(cross.rows)} {data.indices(cross.columns)}"
    return f"Recovery.CrossPlan {probes} {len(cross.rows)} {lines}\n  {data.rows(cross.inverse, 2)}"


def _admissible(evidence: Evidence) -> str:
    assumed = evidence.assumptions
    count = f"<= {assumed.max_heads}" if isinstance(evidence.plan, Grid) else "= 1"
    conditions = [f"(length (heads m) {count})%nat"]
    conditions += [] if assumed.max_rank is None else [f"rank_at_most {assumed.max_rank} d m"]
    if assumed.zero_rows or assumed.zero_columns:
        conditions.append(
            f"zero_in d {data.indices(assumed.zero_rows)} {data.indices(assumed.zero_columns)} m"
        )
    conditions += [] if assumed.bias else ["unbiased d m"]
    conditions += ["gives d (with_scale (scale_of scale_square) m) answers"]
    return (
        "(** A real model of the assumed class that gives the answers. *)\n"
        f"Definition admissible (m : Model) : Prop :=\n  {AND.join(conditions)}."
    )


def _gives_its_answers(evidence: Evidence) -> bool:
    """This only chooses which theorem Coq is asked to prove."""
    model, work = evidence.model, Work(MAX_BYTES)
    exchanges = compare_transcript(model, multiplied_out(model, work), evidence.transcript, work)
    return all(exchange.outcome.inside for exchange in exchanges)


def one_model(model: Model) -> list[str]:
    return [
        definition("d", "nat", str(model.dim)),
        definition("model", "ModelData", data.model(model)),
        definition("scale_square", "Q", data.fraction(model.heads[0].scale)),
    ]


def bound_definitions(bounds: Bounds) -> list[str]:
    definitions = [definition("radius", "Q", data.fraction(bounds.radius))]
    if bounds.max_denominator is not None:
        definitions.append(definition("most", "Z", data.integer(floor(bounds.max_denominator))))
    return definitions


def strongest(near: Part, own: str, unique: str, bounds: Bounds, is_admissible: bool) -> Part:
    """The enclosure `near`, with what else the certificate shows. Its lemma has a {} for the claim's name."""
    meaning, statement, lemma = near
    if bounds.max_denominator is not None:
        meaning += (
            "  This one is admissible, and is\n"
            "    the only such model whose entries are fractions with denominators at most [most]."
        )
        return Part(meaning, AND.join([f"({statement})", own, unique]), lemma.format("exact") + " most")
    if is_admissible:
        return Part(f"{meaning}  This one is admissible.", f"({statement}){AND}{own}", lemma.format("fitted"))
    return Part(meaning, statement, lemma.format("enclosed"))


def recovery_theorem(certificate: RecoveryCertificate) -> Theorem:
    evidence, bounds, dim = certificate.evidence, certificate.bounds, certificate.evidence.model.dim
    definitions = [
        *one_model(evidence.model),
        definition("answers", "list Answer", data.answers(evidence.transcript, dim)),
        *bound_definitions(bounds),
    ]
    bias = data.truth(evidence.assumptions.bias)
    part = strongest(
        Part(
            "Every admissible model is within the radius of this one.",
            "forall m, admissible m -> within d (Q2R radius) m (entries model)",
            f"Recovery.{{}}_sound d scale_square {bias} plan model answers radius",
        ),
        "admissible (entries model)",
        f"denominators_at_most most d (entries model){AND}"
        "(forall m, admissible m -> denominators_at_most most d m ->\n"
        "             same_parameters d m (entries model))",
        bounds,
        bounds.max_denominator is not None or _gives_its_answers(evidence),
    )
    plan = definition("plan", "Recovery.Plan", _plan(certificate))
    return Theorem("Recovery", definitions, [_admissible(evidence)], [part], [plan])
