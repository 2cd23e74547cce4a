"""What a run establishes about a learned model, by validation or by a certificate."""

import math
from dataclasses import dataclass, replace

from exactattn.errors import InputError, Mismatch, NotIdentifiable, Undecided
from exactattn.formats.certificates import Certificate
from exactattn.keywords import keyword
from exactattn.learners.fresh import ask_fresh
from exactattn.learners.problem import Learned, Problem
from exactattn.learners.validation import (
    confirm_estimate,
    confirm_exact,
    confirm_labels,
    validation_bits,
)
from exactattn.models import AnyModel, Head, Model, Transformer
from exactattn.models.canonical import canonical, merged_heads
from exactattn.numbers.scalars import float_above
from exactattn.oracle.asking import Oracle
from exactattn.recovery.certifying import prove_recovery, recovery_body
from exactattn.recovery.options import Options
from exactattn.recovery.result import NO_GAPS, Gaps, Member, RecoveryStatus
from exactattn.recovery.setup import Target
from exactattn.recovery.statements import (
    advice,
    fewer_parts,
    lengths_tested,
    narrower_class,
    premise,
    window_caveat,
)


class WrongModel(Mismatch):
    """The model that a user's learner returned is not the target, whatever the target's class."""


@dataclass(frozen=True)
class Outcome:
    status: RecoveryStatus
    statements: tuple[str, ...]
    model: AnyModel | None = None
    error_bound: float | None = None
    certificate: Certificate | None = None
    method: str | None = None  # if it is not the one with which the run began
    positional: bool = False  # the statements say already that the target depends on positions
    member: Member | None = None  # in place of a model
    gaps: Gaps = NO_GAPS


def undecided(reason: Undecided, gaps: Gaps = NO_GAPS) -> Outcome:
    return Outcome("undecided", (f"Reason: {reason}.",), gaps=gaps)


def validated(oracle: Oracle, problem: Problem, learned: Learned, why: str) -> Outcome:
    """The status of a model that has no certificate, and what stands behind it."""
    status: RecoveryStatus = "estimated"
    if learned.exact:
        confirm_exact(oracle, problem, learned.model, bits := validation_bits(problem))
        status, fit = "exact", f"to {bits:,} bits"
    elif oracle.labels:
        fit = f"a relative {confirm_labels(oracle, problem, learned):.0e} from its boundary"
    else:
        measured = confirm_estimate(oracle, problem, learned)
        fit = f"to a relative {measured.misfit:.1e}"
        if math.isfinite(measured.score_error):
            fit += (
                f". By that misfit, scale·W is likely off by about {measured.score_error:.0e} or less, "
                "in Frobenius norm"
            )
    statement = (
        f"Validated, not proved: the model matches the target on {lengths_tested(oracle)}, {fit}. "
        f"There is no uniqueness certificate, since {why}."
    )
    return Outcome(status, (statement, *window_caveat(oracle), *learned.notes), learned.model)


def certified(oracle: Oracle, target: Target, learned: Learned, options: Options) -> Outcome:
    problem = target.problem
    if isinstance(learned.model, Transformer):
        skipped = len(oracle.transcript)
        validated(oracle, problem, learned, "")
        return _transformer_proved(oracle, target, replace(learned, skipped=skipped), options)
    if oracle.labels:
        confirm_labels(oracle, problem, learned)
    else:
        ask_fresh(oracle, problem, learned.model.heads, validation_bits(problem))
    return _proved(oracle, target, learned, options)


def _transformer_proved(oracle: Oracle, target: Target, learned: Learned, options: Options) -> Outcome:
    """The model has been validated, so the queries that follow are not spent on a wrong one."""
    from exactattn.learners.transformer.evidence import denominator_bound, gather_evidence

    model = learned.model
    assert isinstance(model, Transformer)
    bound = denominator_bound(model, target.problem) if learned.exact else 1
    learned = replace(learned, evidence=gather_evidence(oracle, target.problem, model, bound))
    return _proved(
        oracle, replace(target, problem=replace(target.problem, max_denominator=bound)), learned, options
    )


def _proved(oracle: Oracle, target: Target, learned: Learned, options: Options) -> Outcome:
    options.report("checking")
    body = recovery_body(oracle.transcript, target.problem, learned)
    try:
        proof = prove_recovery(body, target.problem.max_denominator if learned.exact else None)
    except Mismatch as error:
        # The checker refutes the class that the certificate assumes, which may be less than was asked about.
        if assumed := narrower_class(target.problem, learned):
            raise Undecided(
                f"no model {assumed} gives the answers, and no larger one was found ({error})"
            ) from None
        raise
    statements = (
        "Proved: " + " ".join(proof.statements),
        *fewer_parts(target.problem, learned.model),
        *premise(target, oracle),
        f"The target's class is assumed, and was tested on {lengths_tested(oracle)}.",
        *window_caveat(oracle),
        *advice(oracle, learned.model, proof.radius),
        *learned.notes,
    )
    bound = 0.0 if proof.status == "exact" else float_above(proof.radius)
    return Outcome(proof.status, statements, learned.model, bound, proof.certificate)


def validated_own(oracle: Oracle, problem: Problem, learned: Learned, why: str) -> Outcome:
    """A user's model may be short fractions and still only near the target: then it is an estimate."""
    model = learned.model
    constant = isinstance(model, Model) and not merged_heads(model)
    if constant and oracle.labels:
        raise Undecided("the model is a constant, so it has no boundary on which labels could test it")
    try:
        try:
            outcome = validated(oracle, problem, learned, why)
        except Mismatch:
            if not learned.exact:
                raise
            outcome = validated(oracle, problem, replace(learned, exact=False), why)
    except Mismatch as error:
        raise WrongModel(str(error)) from None
    if constant:
        raise NotIdentifiable("the answers are constant, so every W gives the same function")
    return outcome


def _in_one_scale(model: Model) -> Model:
    """The merged heads, written with one non-zero scale, as a certificate assumes."""
    heads = list(merged_heads(model).values())
    if len({head.scale for head in heads}) > 1 or not heads[0].scale.signed_square:
        heads = list(canonical(model).heads)
    scales = {head.scale for head in heads if not head.score.is_zero()} or {heads[0].scale}
    if len(scales) > 1:
        raise InputError(f"{keyword('learner')} returned heads that share no scale; use `recover`")
    [scale] = scales
    return Model([Head.of(replace(head.score, scale=scale), head.value) for head in heads], model.c)


def certified_own(oracle: Oracle, target: Target, learned: Learned, options: Options) -> Outcome:
    from exactattn.learners.many_heads import evidence as many_heads
    from exactattn.learners.one_head import evidence as one_head

    model, problem = learned.model, target.problem
    if isinstance(model, Transformer) and oracle.sharp:
        skipped = len(oracle.transcript)
        is_exact = validated_own(oracle, problem, learned, "").status == "exact"
        return _transformer_proved(oracle, target, replace(learned, exact=is_exact, skipped=skipped), options)
    if not isinstance(model, Model) or (oracle.tolerance and len(merged_heads(model)) > 1):
        raise InputError(
            f"there is no certificate for the {model!r} from {keyword('learner')}; use `recover`"
        )
    if not oracle.tolerance:  # under noise, the proved bound itself says how good the model is
        learned = replace(learned, exact=validated_own(oracle, problem, learned, "").status == "exact")
    elif not merged_heads(model):
        raise Undecided("the model has v = 0, so no probe can bound its W")
    model = _in_one_scale(model)
    problem = replace(problem, bias=problem.bias or model.biased, scale=model.heads[0].scale)
    if len(model.heads) == 1:
        evidence = one_head.gather_evidence(oracle, problem, model.heads[0])
    else:
        evidence = many_heads.gather_evidence(oracle, problem, model, many_heads.random_grid(model, problem))
    conclude = certified if oracle.tolerance else _proved
    learned = replace(learned, model=model, evidence=evidence)
    return conclude(oracle, replace(target, problem=problem), learned, options)
