"""The runs over a vocabulary and from a transcript. Both end in the same linear systems."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactattn.errors import InputError, Undecided
from exactattn.formats.vocabularies import Vocabulary, read_vocabulary
from exactattn.keywords import keyword
from exactattn.learners.given.pools import spanning_rows
from exactattn.learners.given.solving import Solver
from exactattn.learners.given.spanning import Resolution
from exactattn.learners.given.vocabulary import Asker, learn_over
from exactattn.oracle.asking import Oracle
from exactattn.recovery.given import outcomes
from exactattn.recovery.given.concluding import Conflict, require_in_range
from exactattn.recovery.given.transcripts import run_transcript
from exactattn.recovery.options import LAYER_OPTIONS, Options
from exactattn.recovery.outcome import Outcome
from exactattn.recovery.pipeline import conduct
from exactattn.recovery.result import Recovery
from exactattn.recovery.setup import Target, oracle_for, refuse_if_huge, require_fit_answers, target_over
from exactattn.recovery.statements import lengths_tested, premise, window_caveat

_OF_OTHER_LEARNERS = (
    *("low_rank", "rank", "hidden", "method", "norm_bound", "margin", "max_token_norm"),
    *("learner", "relu_learner", "bound", "timeout", *LAYER_OPTIONS),
)
_DECIMALS = (
    "The table's 0.1 means 1/10. If your function holds the table as floats, its tokens differ from these; "
    "give that array, or save it as .npy."
)
_FRAGILE = (
    "The rows lie in a plane but for their rounding, as those behind a LayerNorm do. Exact answers see that "
    "rounding. Float answers would leave W open along the plane's normal."
)


def _outcome(oracle: Oracle, target: Target, vocabulary: Vocabulary, options: Options) -> Outcome:
    problem, rounding = target.problem, oracle.format.eps if oracle.format else 0.0
    typical = float(np.median(abs(next(vocabulary.chunks())[1]).max(axis=1))) or 1
    options.report("choosing rows")
    rows = spanning_rows(vocabulary, Resolution(rounding + float(oracle.tolerance) / typical))
    asker = Asker(oracle, problem, vocabulary)
    designer = learn_over(asker, rows)
    asker.validate()
    options.report("checking")
    solver, recovery, tested = Solver(designer, problem), None, lengths_tested(oracle)
    try:
        require_in_range(solver)
        if solver.is_flat:
            return outcomes.flat(solver)
        if solver.missing:
            raise Undecided("attention is saturated on too many pairs, beyond the precision of the answers")
        if rounding and not oracle.tolerance:
            outcome = outcomes.estimated(solver, rounding, f"the target on {tested}")
        else:
            caveats = [
                *premise(target, oracle),
                f"The target's class is assumed, and was tested on {tested}.",
            ]
            outcome, recovery = outcomes.proved(
                solver, [*caveats, *window_caveat(oracle), *[_FRAGILE] * rows.directions.is_fragile]
            )
    except Conflict as conflict:
        # The zeros are no loss only if the rows lie in their plane exactly, as they do for sharp answers.
        outcome = outcomes.conflicting(
            conflict, solver, is_promised=oracle.sharp or not rows.directions.lacks
        )
        may_round = oracle.sharp and oracle.black_box and vocabulary.rounds_as_floats
        return replace(outcome, statements=(*outcome.statements, *[_DECIMALS] * may_round))
    return (
        outcomes.up_to_a_plane(outcome, recovery, rows, vocabulary, solver, rounding)
        if rows.directions.lacks
        else outcome
    )


def _run_vocabulary(given: Any, vocabulary: Vocabulary, options: Options, *, certifying: bool) -> Recovery:
    options.refuse(
        "family", "length", "fix", why=f"goes with {keyword('vocabulary')} only for a {keyword('transcript')}"
    )
    refuse_if_huge(vocabulary.dim, 1, options)
    target = target_over(given, vocabulary, options)
    if target.problem.heads > 1 or target.problem.hidden is not None:
        raise InputError(
            f"only one head is learned over a vocabulary; give {keyword('heads', 1)} to test whether one fits"
        )
    require_fit_answers(target, options, certifying=certifying)
    oracle = oracle_for(target, options)
    return conduct(
        oracle, target, options, "vocabulary", lambda: _outcome(oracle, target, vocabulary, options)
    )


def run_given(target: Any, options: Options, *, certifying: bool) -> Recovery:
    which = keyword("transcript" if options.given("transcript") else "vocabulary")
    options.refuse(*_OF_OTHER_LEARNERS, why=f"does not combine with {which}; leave it out")
    if options.answers == "labels":
        raise InputError(f"no learner combines {which} with labels; drop one of them")
    vocabulary = None if options.vocabulary is None else read_vocabulary(options.vocabulary)
    if vocabulary is not None and options.dim not in (None, vocabulary.dim):
        raise InputError(
            f"{keyword('dim', options.dim)} does not match the vocabulary's width {vocabulary.dim}; leave it "
            "out"
        )
    if options.given("transcript"):
        if target is not None:
            raise InputError(f"{which} stands in place of a target; leave one of them out")
        return run_transcript(vocabulary, options, certifying=certifying)
    assert vocabulary is not None
    return _run_vocabulary(target, vocabulary, options, certifying=certifying)
