"""One head from given tokens or answers, in the result's terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flint import fmpq

from exactattn.errors import Undecided, counted
from exactattn.formats.vocabularies import Vocabulary
from exactattn.keywords import keyword
from exactattn.learners.given.designing import Input
from exactattn.learners.given.fitting import Others
from exactattn.learners.given.pools import Rows, gap_to, row_off
from exactattn.learners.given.solving import Solver
from exactattn.models import AnyModel, Head, Model
from exactattn.numbers.balls import ZERO
from exactattn.numbers.matrices import floats, fractions
from exactattn.numbers.scalars import float_above, to_fraction
from exactattn.recovery.given.concluding import (
    Conflict,
    Pair,
    accepted_pair,
    both_fitting,
    proved_head,
    require_no_contradiction,
)
from exactattn.recovery.outcome import Outcome
from exactattn.recovery.result import NOTHING_OPEN, Gaps
from exactattn.recovery.setup import unpromised

_VAGUE = 16  # times the answers' radius, for each token; asking such a token alone would help
_ROUNDINGS = 64  # of a float answer, within which two heads count as alike
_MISFIT_POWER = 0.4  # of the noise: far above what an inverse makes of rounding, and far below a wrong class


def written(inputs: Sequence[Input], dim: int) -> list[list[Any]]:
    """As row numbers if all the tokens are rows, and otherwise as numbers."""

    def entries(X: Input) -> list[Any]:
        if all(x.row is not None for x in X):
            return [x.row for x in X]
        return [[to_fraction(x.entries.get(k, ZERO)) for k in range(dim)] for x in X]

    return [*map(entries, inputs)]


def conflicting(conflict: Conflict, solver: Solver, *, is_promised: bool) -> Outcome:
    """Without a promise about the answers' precision, a conflict shows nothing."""
    gaps, biases = Gaps(None, [], [record.place for record in conflict.suspects]), solver.problem.bias
    head = "one head" + ("" if biases else f" without biases (see {keyword('bias')})")
    if conflict.proof is not None and is_promised:
        sentence = f"The answers are not those of {head}, or are less precise than stated: {conflict.words}."
        return Outcome("mismatch", (sentence, conflict.proof), gaps=gaps)
    mend = f"If they are less precise than that, give a larger {keyword('tolerance')}."
    return Outcome(
        "undecided", (f"No head was found that gives all the answers: {conflict.words}.", mend), gaps=gaps
    )


def ambiguous(pair: Pair, *remarks: str) -> Outcome:
    sentences = (f"Proved: {' '.join(pair.sentences)}", *remarks)
    return Outcome("not-identifiable", sentences, certificate=pair.certificate, gaps=Gaps(pair.heads, []))


def flat(solver: Solver) -> Outcome:
    """For tokens that all have one value, or whose values are too vague to tell."""
    reason = "as far as the answers show, all tokens have one value"
    if (pair := both_fitting(solver.uniform_head(), solver.uniform_head(1), solver.designer.records)) is None:
        raise Undecided(f"{reason}, so that they show nothing of W")
    finest = max(x.record.answer.rad for x in solver.lone if x.record)
    tokens = solver.designer.pool.tokens
    vague = [(x,) for x in tokens if finest and solver.values.of(x).rad() > finest * _VAGUE * len(tokens)]
    outcome = ambiguous(pair, f"{reason.capitalize()}, and then no answer depends on W.")
    return replace(outcome, gaps=outcome.gaps._replace(next_queries=written(vague, solver.extension.dim)))


def estimated(solver: Solver, noise: float, tested: str) -> Outcome:
    """For float answers without a tolerance."""
    learned = solver.head(recognising=False)
    others = Others(solver, learned.model, solver.designer.records)
    if (misfit := float(abs(others.misfits / others.sizes).max())) > noise**_MISFIT_POWER:
        require_no_contradiction(solver, learned, others)
        raise Undecided(
            f"the head is off by a relative {misfit:.1e} on {others.worst(1)[0].place}; use a wider format"
        )
    head = learned.model.heads[0]
    model = Model(
        [Head(floats(head.W), floats(head.v), u=floats(head.u), scale=head.scale)],
        floats(learned.model.formula.c),
    )
    sentence = (
        f"Validated, not proved: the model matches {tested}, to a relative {misfit:.1e}. There is no "
        f"certificate, since {unpromised()}."
    )
    return Outcome("estimated", (sentence,), model, gaps=NOTHING_OPEN)


def proved(solver: Solver, caveats: Sequence[str]) -> tuple[Outcome, dict[str, Any]]:
    """And the certificate's parts, without its model."""
    proof, learned, body = proved_head(solver)
    bound = 0.0 if proof.status == "exact" else float_above(proof.radius)
    sentences = ("Proved: " + " ".join(proof.statements), *caveats)
    outcome = Outcome(proof.status, sentences, learned.model, bound, proof.certificate, gaps=NOTHING_OPEN)
    return outcome, {"claim": proof.claim} | {key: part for key, part in body.items() if key != "model"}


def _shifted(model: AnyModel, normal: Sequence[fmpq]) -> Model:
    head = model.heads[0]
    W = head.score.W.exact()
    for i, x in enumerate(normal):
        W[i, 0] += x
    return Model(
        [Head(fractions(W), fractions(head.value.exact()), u=head.u, scale=head.scale)], model.formula.c
    )


def _require_alike(left: AnyModel, right: AnyModel, solver: Solver, rounding: float) -> None:
    one, other = (Others(solver, model, solver.designer.records) for model in (left, right))
    if (abs(one.misfits - other.misfits) > one.radii + _ROUNDINGS * rounding * one.sizes).any():
        raise Undecided(
            "the rows lie too near a plane to determine W from these answers, and too far from it for a "
            "witness; use exact answers, or rescale the coordinates"
        )


def up_to_a_plane(
    outcome: Outcome,
    recovery: dict[str, Any] | None,
    rows: Rows,
    vocabulary: Vocabulary,
    solver: Solver,
    rounding: float,
) -> Outcome:
    """For a vocabulary that lies in a plane, from the outcome for heads with zeros where it is silent."""
    assert outcome.model is not None
    normal, level = rows.plane(exactly=True)
    where = "Every row of the vocabulary lies in that plane."
    if row_off(vocabulary, normal, level) is not None:
        normal, level = rows.plane(exactly=False)
        _require_alike(outcome.model, _shifted(outcome.model, normal), solver, rounding)
        where = (
            f"The rows lie only near that plane, to a relative {gap_to(vocabulary, normal, level):.0e}. On "
            "the recorded inputs the two heads agree to the precision of the answers, and finer answers "
            "might tell them apart."
        )
    left, plane = outcome.model, {"normal": [*map(str, normal)], "level": str(level)}
    right = _shifted(left, normal)
    certificate, sentences = accepted_pair(
        left, right, plane=plane, **({"recovery": recovery} if recovery else {})
    )
    designer, dim = solver.designer, vocabulary.dim
    determined = (
        f"The differences between tokens span {dim - len(designer.zero_rows)} of "
        f"{counted(dim, 'direction')}. The answers determine each token's value, and the score aᵀ(Wb + u) "
        "for every such difference a and token b, and nothing more. Every head has the same outputs on the "
        "vocabulary as one with zeros in the spare rows and columns, and that one is shown first."
    )
    if not (resolution := designer.resolution).is_sharp:
        determined += (
            " All that leaves out any direction in which the rows extend by less than a relative "
            f"{resolution.cut:.0e}."
        )
    rest = outcome.statements[1:] if recovery else outcome.statements
    statements = (f"Proved: {' '.join(sentences)}", where, determined, *rest)
    return replace(
        outcome,
        status="not-identifiable",
        statements=statements,
        certificate=certificate,
        gaps=Gaps((left, right), []),
    )
