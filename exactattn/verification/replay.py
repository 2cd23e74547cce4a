"""Tying an accepted certificate to a target. Alone, a certificate speaks only of the data inside it."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from exactattn.checker import Rejected, claims
from exactattn.equivalence.deciding.decision import same_function
from exactattn.errors import InputError, TargetFailure, Undecided
from exactattn.formats.checked import model_of, query_of
from exactattn.formats.vocabularies import read_vocabulary
from exactattn.keywords import keyword
from exactattn.models import AnyModel, Head, Model
from exactattn.models.canonical import merged_heads, with_unit_v
from exactattn.numbers.balls import ONE, ZERO, Ball
from exactattn.numbers.matrices import exact
from exactattn.numbers.scalars import log2, scientific, to_fmpq, to_fraction
from exactattn.numbers.tokens import Query, float_tokens, query_from, token_floats
from exactattn.oracle.asking import Oracle
from exactattn.recovery.options import Options
from exactattn.recovery.setup import Target, for_certified_labels, open_target, oracle_for, target_over
from exactattn.targets.boxes import names_box
from exactattn.verification.sides import Pair, find_side
from exactattn.verification.vocabularies import by_row_numbers

_LEAST_BITS = 64
_FINER_BITS = 8  # than the recorded answer, so that the new one adds little to its width
_BEYOND_FLOATS = 160  # bits; only f(X, bits) can have given an answer this fine
_NOT_AS_CLAIMED = "the target's parameters are not as claimed, so it breaks an assumption of the claim"
_OF_QUERIES = ("answers", "batched", "tolerance", "max_token_norm", "max_queries")
_OF_THE_CLASS = ("bias", "scale", "heads", "rank", "low_rank", "max_denominator")


class _Recorded(NamedTuple):
    query: Query
    output: int
    answer: Ball


def _ball(low: Fraction, high: Fraction) -> Ball:
    return Ball(to_fmpq((low + high) / 2), to_fmpq((high - low) / 2))


def _near(given: fmpq_mat, centre: fmpq_mat, radius: fmpq, square: fmpq = ONE) -> bool:
    """Whether each entry, times the number with this signed square, is within the radius of the centre's."""

    def signed_square(t: fmpq) -> fmpq:  # keeps the order, and makes a ratio of scales rational
        return t * abs(t)

    return all(
        signed_square(y - radius) <= square * signed_square(x) <= signed_square(y + radius)
        for x, y in zip(given.entries(), centre.entries(), strict=True)
    )


def _head_within(head: Head, ours: Head, radius: fmpq) -> bool:
    ratio = to_fmpq(head.scale.signed_square / ours.scale.signed_square)
    return (
        _near(head.score.W.exact(), ours.score.W.exact(), radius, ratio)
        and _near(exact(head.u), exact(ours.u), radius, ratio)
        and _near(head.value.exact(), ours.value.exact(), radius)
    )


def _within(target: AnyModel, claimed: AnyModel, radius: fmpq) -> bool:
    """Whether the target has as many heads, with entries that at the claimed scale are within the radius."""
    if not (isinstance(target, Model) and isinstance(claimed, Model)):
        return False
    heads = list(merged_heads(target).values()) or target.heads[:1]
    if len(heads) != len(claimed.heads) or not _near(exact(target.c), exact(claimed.c), radius):
        return False
    partners = [[_head_within(head, ours, radius) for ours in claimed.heads] for head in heads]
    return bool((maximum_bipartite_matching(csr_array(partners)) >= 0).all())


def _require_class(claim: claims.Enclosed, max_denominator: int | None, options: Options) -> None:
    """What the user says of the target's class must be what the certificate assumes."""
    rank, heads = claim.assumptions.max_rank, claim.model.heads
    agrees = {
        "bias": options.bias == claim.assumptions.bias,
        "scale": options.scale is not None and options.scale.signed_square == heads[0].scale,
        "heads": options.heads == claim.assumptions.max_heads,
        "rank": rank is not None and rank <= (options.rank or 0),
        "low_rank": rank is not None,
        "max_denominator": options.max_denominator == max_denominator,
    }
    for name in options.given(*_OF_THE_CLASS):
        if not agrees[name]:
            raise InputError(f"{keyword(name)} is not what the certificate assumes; leave it out")


def _ask_again(oracle: Oracle, recorded: Sequence[_Recorded], finest: int, noisy: bool) -> None:
    """A `noisy` function may be as far off this time as it was allowed to be then."""
    for index, (query, output, answer) in enumerate(recorded):
        bits = max(_LEAST_BITS, _FINER_BITS - log2(answer.rad)) if answer.rad else finest
        if output >= len(every := oracle.ask_outputs(query, bits)):
            raise Rejected(f"transcript[{index}]: the target has no output {output}")
        fresh = every[output]
        if noisy:
            fresh = Ball(fresh.mid, max(fresh.rad, answer.rad))
        if not fresh.meets(answer):
            mid, gap = (scientific(to_fraction(x), 12) for x in (answer.mid, fresh.mid - answer.mid))
            raise Rejected(f"transcript[{index}]: recorded {mid}, but the target differs by {gap}")
        # A blurred answer would meet almost anything.
        if (oracle.format or oracle.tolerance) and fresh.rad > 2 * answer.rad:
            raise Undecided(
                f"the target's answers are too coarse to confirm transcript[{index}]; give it with the "
                f"{keyword('answers')} and {keyword('tolerance')} that made the certificate"
            )


def _replayed(
    recorded: Sequence[_Recorded],
    dim: int,
    is_exact: bool,
    against: Any,
    options: Options,
    *,
    one_output: bool,
) -> Target:
    """The target, once it has met every recorded answer."""
    finest = max([_LEAST_BITS] + [-log2(y.answer.rad) for y in recorded if y.answer.rad])
    if names_box(against):
        answers = options.answers or ("exact" if is_exact or finest > _BEYOND_FLOATS else None)
        options = replace(options, dim=options.dim or dim, answers=answers)
    vocabulary = None if options.vocabulary is None else read_vocabulary(options.vocabulary)
    if vocabulary is None:
        target = open_target(against, options, learning=one_output)
    else:
        target = target_over(against, vocabulary, options)
    if (width := target.dim if vocabulary is None else vocabulary.dim) != dim:
        raise Rejected(f"the target has width {width}, and the certificate {dim}")
    if vocabulary is not None:
        numbers = by_row_numbers([y.query for y in recorded], vocabulary)
        recorded = [y._replace(query=query) for y, query in zip(recorded, numbers, strict=True)]
    oracle = oracle_for(target, options, total=len(recorded))
    try:
        _ask_again(oracle, recorded, finest, target.model is None and not is_exact and not target.tolerance)
    except TargetFailure as failure:
        if vocabulary is None and oracle.queries <= 1:  # a certificate does not say that its tokens were rows
            failure.add_note(f"If it takes the numbers of rows, give their table as {keyword('vocabulary')}.")
        raise
    return target


def _consistent(answers: int) -> str:
    return (
        f"Asked again, the target is consistent with all {answers:,} recorded answers, as far as "
        "its own precision shows. Whether it meets the assumptions, queries cannot show."
    )


def _holds(answers: int) -> str:
    return f"Asked again, the target meets all {answers:,} recorded answers, and the claim holds of it."


def _replay_member(claim: claims.Membership, against: Any, options: Options) -> str:
    options.refuse(*_OF_THE_CLASS, why="applies to heads, not to a family; leave it out")
    evidence, dim = claim.evidence, claim.evidence.family.dim
    recorded = [_Recorded(query_from(y.x, dim), y.output, _ball(*y.answer)) for y in evidence.transcript]
    _replayed(recorded, dim, claim.max_denominator is not None, against, options, one_output=False)
    return _consistent(len(recorded))


def _replay_recovery(claim: claims.Enclosed, bound: int | None, against: Any, options: Options) -> str:
    """`bound` is the largest denominator of an exact claim."""
    _require_class(claim, bound, options)
    claimed, is_exact = model_of(claim.model), bound is not None
    recorded = [_Recorded(query_of(entry.input), 0, _ball(*entry.answer)) for entry in claim.transcript]
    options = replace(options, low_rank=claim.assumptions.max_rank is not None)
    target = _replayed(recorded, claimed.dim, is_exact, against, options, one_output=True)
    if target.model is None:
        return _consistent(len(recorded))
    radius = ZERO if is_exact else to_fmpq(claim.radius)
    if not (same_function(target.model, claimed) or (radius and _within(target.model, claimed, radius))):
        raise Rejected(_NOT_AS_CLAIMED)
    return _holds(len(recorded))


def _replay_transformer(claim: claims.TransformerRecovery, against: Any, options: Options) -> str:
    options.refuse(*_OF_THE_CLASS, why="applies to heads, not to a Transformer; leave it out")
    evidence, is_exact = claim.evidence, claim.max_denominator is not None
    recorded = [_Recorded(query_of(entry.input), 0, _ball(*entry.answer)) for entry in evidence.transcript]
    target = _replayed(recorded, evidence.model.dim, True, against, options, one_output=True)
    if target.model is None or not is_exact:
        return _consistent(len(recorded))
    if not same_function(target.model, model_of(evidence.model)):
        raise Rejected(_NOT_AS_CLAIMED)
    return _holds(len(recorded))


def _replay_labels(claim: claims.LabelRecovery, against: Any, options: Options) -> str:
    options.refuse(
        *_OF_THE_CLASS, "tolerance", why="does not apply to a certificate from labels; leave it out"
    )
    if options.answers not in (None, "labels"):
        raise InputError(f"this certificate holds labels; leave out {keyword('answers')}")
    evidence, dim = claim.evidence, claim.evidence.model.dim
    options = replace(options, answers="labels", dim=options.dim or (dim if names_box(against) else None))
    target = for_certified_labels(open_target(against, options), options)
    if target.dim != dim:
        raise Rejected(f"the target has width {target.dim}, and the certificate {dim}")
    oracle = oracle_for(target, options, total=len(evidence.transcript))
    for index, label in enumerate(evidence.transcript):
        X = token_floats(query := query_of(label.input), dim)
        if float_tokens(X) != query:
            raise Undecided(f"transcript[{index}] does not fit in float64, in which labels are asked")
        if (oracle.ask_floats(X[None])[0] > 0) != label.is_positive:
            raise Rejected(f"transcript[{index}]: the target gives the other label")
    if not isinstance(target.model, Model):
        return _consistent(len(evidence.transcript))
    radius = to_fmpq(evidence.bounds.radius) if claim.max_denominator is None else ZERO
    if not _within(with_unit_v(target.model, evidence.pivot), model_of(evidence.model), radius):
        raise Rejected(_NOT_AS_CLAIMED)
    return _holds(len(evidence.transcript))


def _replay_ambiguity(claim: claims.Ambiguity, against: Any, options: Options) -> str:
    """The target need be neither head, so only its answers are compared."""
    options.refuse(*_OF_THE_CLASS, why="applies to a recovery, not to a pair; leave it out")
    enclosure = claim.recovery.enclosure if isinstance(claim.recovery, claims.Exact) else claim.recovery
    answers = [
        *(claim.scope if isinstance(claim.scope, tuple) else ()),
        *(enclosure.transcript if enclosure else ()),
    ]
    if not answers:
        raise InputError(f"this certificate holds no answers; leave out {keyword('against')}")
    recorded = [_Recorded(query_of(entry.input), 0, _ball(*entry.answer)) for entry in answers]
    _replayed(recorded, claim.left.dim, False, against, options, one_output=True)
    return _consistent(len(recorded))


def _replay_pair(pair: Pair, against: Any, options: Options) -> str:
    options.refuse(*_OF_QUERIES, *_OF_THE_CLASS, why="applies to a recovery, not to a pair; leave it out")
    return find_side(pair, against, options)


def replay(claim: claims.Claim, against: Any, options: Options) -> str:
    """What the target adds to an established claim. Raises Rejected if it does not belong to it."""
    match claim:
        case claims.Identifiability():
            raise InputError(f"this certificate is about a family, not a target; give {keyword('family')}")
        case claims.Membership():
            return _replay_member(claim, against, options)
        case claims.TransformerRecovery():
            return _replay_transformer(claim, against, options)
        case claims.LabelRecovery():
            return _replay_labels(claim, against, options)
        case claims.Ambiguity():
            return _replay_ambiguity(claim, against, options)
        case claims.Exact():
            return _replay_recovery(claim.enclosure, claim.max_denominator, against, options)
        case claims.Enclosed():
            return _replay_recovery(claim, None, against, options)
        case claims.Difference():
            return _replay_pair(claim.separation, against, options)
        case claims.Witness():
            return _replay_pair(claim.agreement, against, options)
        case claims.Agreement() | claims.LayerAgreement() | claims.LayerDifference():
            return _replay_pair(claim, against, options)
