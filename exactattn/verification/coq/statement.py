"""A parsed certificate as a Coq file: its data, its claim as a theorem, and a proof by computation.

The file is made from the certificate, not from the Python kernel's verdict on it, so Coq is a second judge.
"""

from collections.abc import Sequence
from math import floor
from typing import NamedTuple

from exactattn.checker import MAX_BYTES
from exactattn.checker.certificates import (
    AmbiguityCertificate,
    Certificate,
    Design,
    EquivalenceCertificate,
    Evidence,
    FamilyCertificate,
    Grid,
    LayerCertificate,
    MemberCertificate,
    Plane,
    RecoveryCertificate,
    SeparatingInput,
    WitnessCertificate,
)
from exactattn.checker.kernel.transcript import compare_transcript, multiplied_out
from exactattn.checker.models import Input, Model
from exactattn.checker.work import Work
from exactattn.errors import InputError, counted
from exactattn.keywords import keyword
from exactattn.verification.coq import data
from exactattn.verification.coq.designs import design_term, multiples
from exactattn.verification.coq.families import family_source
from exactattn.verification.coq.members import member_source

THEOREM = "certificate"
MOST_ENTRIES = 1_000_000  # of the models multiplied out and the tokens written in full

_HEADER = """\
(** The claim of an exactattn certificate, as a theorem about the real numbers.

    To check it, install Coq and Coq Interval, and run

      coqc -Q "$(exactattn coq-library)" ExactAttn {name}

    The command in brackets compiles the library, and prints the folder that also holds its source.  To
    read the theorem you need only the definitions in Model.v, Vocabulary.v, Certified/Data.v and
    Certified/Claims.v.  A rational is written p # q, and a long integer in hexadecimal or with [long].

    The proof holds if coqc reports no error.  It ends by listing the axioms: those of the standard library's
    real numbers and machine integers, as docs/trust.md explains. *)

From ExactAttn Require Import Certified.Claims.
From ExactAttn Require Certified.{module}.
"""
_BY_COMPUTATION = "vm_cast_no_check (eq_refl true)"  # the kernel runs the computation, once, at Qed


_OfHeads = RecoveryCertificate | AmbiguityCertificate | EquivalenceCertificate | WitnessCertificate


class _Part(NamedTuple):
    """One conjunct of the theorem."""

    meaning: str
    statement: str
    lemma: str  # proves the statement, once a computation gives true


class _Theorem(NamedTuple):
    module: str
    data: Sequence[str]
    words: Sequence[str]  # definitions that the statement uses
    parts: Sequence[_Part]
    hints: Sequence[str] = ()  # definitions that only the proof uses


def _definition(name: str, kind: str, term: str) -> str:
    return f"Definition {name} : {kind} := {term}."


def _plan(certificate: RecoveryCertificate) -> str:
    evidence = certificate.evidence
    plan, dim = evidence.plan, evidence.model.dim
    if isinstance(plan, Design):
        return f"Recovery.DesignPlan ({design_term(plan, evidence, certificate.radius)})"
    if isinstance(plan, Grid):
        points = [data.listed(data.token(x, dim) for x in side) for side in (plan.a, plan.b)]
        inverses = [data.rows(inverse, 2) for inverse in (plan.a_inverse, plan.b_inverse)]
        parts = [f"Recovery.GridPlan {evidence.assumptions.max_heads}", *points, *inverses]
        return "\n  ".join([*parts, data.fraction(plan.line)])
    probes = f"{plan.pivot} {data.listed(map(str, plan.signs))}%Z"
    if (cross := evidence.cross) is None:
        return f"Recovery.ProbePlan {probes}"
    lines = " ".join(f"{data.listed(map(str, side))}%nat" for side in (cross.rows, cross.columns))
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
    joined = " /\\\n  ".join(conditions)
    return (
        "(** A real model of the assumed class that gives the answers. *)\n"
        f"Definition admissible (m : Model) : Prop :=\n  {joined}."
    )


def _gives_its_answers(evidence: Evidence) -> bool:
    """This only chooses which theorem Coq is asked to prove."""
    model, work = evidence.model, Work(MAX_BYTES)
    exchanges = compare_transcript(model, multiplied_out(model, work), evidence.transcript, work)
    return all(exchange.outcome.inside for exchange in exchanges)


def _one_model(model: Model) -> list[str]:
    return [
        _definition("d", "nat", str(model.dim)),
        _definition("model", "ModelData", data.model(model)),
        _definition("scale_square", "Q", data.fraction(model.heads[0].scale)),
    ]


def _recovery(certificate: RecoveryCertificate) -> _Theorem:
    evidence, dim = certificate.evidence, certificate.evidence.model.dim
    definitions = [
        *_one_model(evidence.model),
        _definition("answers", "list Answer", data.answers(evidence.transcript, dim)),
        _definition("radius", "Q", data.fraction(certificate.radius)),
    ]
    arguments = f"d scale_square {'true' if evidence.assumptions.bias else 'false'} plan model answers radius"
    meaning = "Every admissible model is within the radius of this one."
    enclosed = "forall m, admissible m -> within d (Q2R radius) m (entries model)"
    part = _Part(meaning, enclosed, f"Recovery.enclosed_sound {arguments}")
    if certificate.max_denominator is not None:
        definitions.append(_definition("most", "Z", data.integer(floor(certificate.max_denominator))))
        part = _Part(
            f"{meaning}  This one is admissible, and is\n"
            "    the only such model whose entries are fractions with denominators at most [most].",
            f"({enclosed}) /\\\n"
            "  admissible (entries model) /\\ denominators_at_most most d (entries model) /\\\n"
            "  (forall m, admissible m -> denominators_at_most most d m ->\n"
            "             same_parameters d m (entries model))",
            f"Recovery.exact_sound {arguments} most",
        )
    elif _gives_its_answers(evidence):
        both = f"({enclosed}) /\\\n  admissible (entries model)"
        part = _Part(f"{meaning}  This one is admissible.", both, f"Recovery.fitted_sound {arguments}")
    plan = _definition("plan", "Recovery.Plan", _plan(certificate))
    return _Theorem("Recovery", definitions, [_admissible(evidence)], [part], [plan])


def _agreement(length: int | None) -> _Part:
    sides, arguments = "d (output k left_model) (output k right_model)", "d outputs left_model right_model"
    if length is None:
        statement = f"forall k, (k < outputs)%nat -> same_function {sides}"
        return _Part("The models are one function.", statement, f"Pairs.agreement_sound {arguments}")
    return _Part(
        f"The models agree on every input of at most {counted(length, 'token')}.",
        f"forall k, (k < outputs)%nat -> agree_up_to {length} {sides}",
        f"Pairs.agreement_up_to_sound {length} {arguments}",
    )


def _separation(separation: SeparatingInput, dim: int) -> tuple[list[str], _Part]:
    (_, lower_top), (upper_bottom, _) = sorted([separation.left, separation.right])
    definitions = [
        _definition("X", "list (list Q)", data.tokens(separation.input, dim)),
        _definition("gap", "Q", data.fraction(upper_bottom - lower_top)),
    ]
    k, ends = separation.output, " ".join(map(data.fraction, (*separation.left, *separation.right)))
    left, right = (f"run d (output {k} {side}_model) (input_of X)" for side in ("left", "right"))
    return definitions, _Part(
        "On the input X the outputs are at least [gap] apart.",
        f"0 < Q2R gap /\\\n   Q2R gap <= Rabs ({left} -\n                    {right})",
        f"Pairs.separation_sound d {k} left_model right_model X gap\n      {ends}",
    )


def _witness_parts(certificate: WitnessCertificate) -> list[_Part]:
    differ = "Pairs.written_differently_sound left_model right_model"
    parts = [_Part("The two parameter sets differ.", "left_model <> right_model", differ)]
    parts.append(_agreement(certificate.length))
    for side in ("left", "right") if certificate.distinct else ():
        arguments = f"d outputs {side}_model"
        meaning = f"On the {side}, no two heads share their scores, and no v is zero."
        parts.append(_Part(meaning, f"distinct_heads {arguments}", f"Pairs.distinct_sound {arguments}"))
    return parts


def _pair(certificate: EquivalenceCertificate | WitnessCertificate) -> _Theorem:
    left, right, separation = certificate.left, certificate.right, certificate.separation
    definitions = [
        _definition("d", "nat", str(left.dim)),
        _definition("outputs", "nat", str(left.outputs)),
        _definition("left_model", "ModelData", data.model(left)),
        _definition("right_model", "ModelData", data.model(right)),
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
    return _Theorem("Pairs", definitions, [], parts)


def _ambiguity(certificate: AmbiguityCertificate) -> _Theorem:
    """The left model is called `model`, as in the theorem of its recovery."""
    left, right, scope = certificate.left, certificate.right, certificate.scope
    own = _recovery(certificate.recovery) if certificate.recovery else _Theorem("", _one_model(left), [], [])
    definitions = [*own.data, _definition("other", "ModelData", data.model(right))]
    differ = "~ same_parameters d (entries model) (entries other)"
    parts = [_Part("The two heads differ.", differ, "Ambiguity.differ_sound d model other")]
    scaled = {name: f"(with_scale (scale_of scale_square) (entries {name}))" for name in ("model", "other")}
    if isinstance(scope, Plane):
        definitions.append(_definition("normal", "list Q", data.vector(scope.normal)))
        definitions.append(_definition("level", "Q", data.fraction(scope.level)))
        hints = multiples(scope, left, right)
        parts.append(
            _Part(
                "They agree on every input of tokens in the plane.",
                "agree_on_plane d (vec_of normal) (Q2R level)\n     " + "\n     ".join(scaled.values()),
                f"Ambiguity.plane_sound d _ model other normal _ {hints}",
            )
        )
    else:
        definitions.append(_definition("recorded", "list Answer", data.answers(scope, left.dim)))
        for name, model in scaled.items():
            lemma = f"Ambiguity.gives_sound d scale_square {name} recorded"
            parts.append(_Part(f"[{name}] gives the recorded answers.", f"gives d {model} recorded", lemma))
    return _Theorem("Ambiguity", definitions, own.words, [*parts, *own.parts], own.hints)


def _require_covered(certificate: _OfHeads) -> None:
    models: Sequence[Model]
    inputs: Sequence[Input]
    if isinstance(certificate, RecoveryCertificate):
        models, inputs = [certificate.evidence.model], [x.input for x in certificate.evidence.transcript]
    elif isinstance(certificate, AmbiguityCertificate):
        answers = certificate.recovery.evidence.transcript if certificate.recovery else ()
        recorded = () if isinstance(certificate.scope, Plane) else certificate.scope
        models, inputs = [certificate.left, certificate.right], [x.input for x in (*answers, *recorded)]
    else:
        models = [certificate.left, certificate.right]
        inputs = [certificate.separation.input] if certificate.separation else []
    if any(model.w is not None for model in models):
        raise InputError(f"Coq covers sums of heads, not one-layer Transformers; drop {keyword('coq')}")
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
            theorem = _recovery(certificate)
        case AmbiguityCertificate():
            theorem = _ambiguity(certificate)
        case _:
            theorem = _pair(certificate)
    parts = theorem.parts
    meaning = "\n    ".join(part.meaning for part in parts)
    statement = " /\\\n  ".join(f"({part.statement})" if len(parts) > 1 else part.statement for part in parts)
    steps = [f"refine ({part.lemma} _).\n    {_BY_COMPUTATION}." for part in parts]
    proof = "\n".join([f"  split.\n  {{ {step} }}" for step in steps[:-1]] + [f"  {{ {steps[-1]} }}"])
    hints = ["(** Hints for the proof.  The theorem does not mention them. *)", *theorem.hints]
    sections = [
        _HEADER.format(name=name, module=theorem.module),
        "(** * The data *)\n\nOpen Scope Q_scope.",
        *theorem.data,
        *(hints if theorem.hints else []),
        "(** * The claim *)\n\nOpen Scope R_scope.",
        *theorem.words,
        f"(** {meaning} *)\nTheorem {THEOREM} :\n  {statement}.\nProof.\n{proof}\nQed.",
        f"Print Assumptions {THEOREM}.",
    ]
    return "\n\n".join(section.rstrip() for section in sections) + "\n"
