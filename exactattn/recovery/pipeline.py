"""target → oracle → learner → validation → certificate → checker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from exactattn import limits
from exactattn.errors import ExactAttnError, InputError, Mismatch, NotIdentifiable, Undecided
from exactattn.keywords import keyword
from exactattn.learners.fresh import SHAPES
from exactattn.learners.positions import position_notes
from exactattn.learners.table import Recipe
from exactattn.oracle.asking import Oracle
from exactattn.oracle.public import Ask
from exactattn.oracle.sources import answers_of
from exactattn.recovery.methods import learner_for, recipe_for, why_uncertified
from exactattn.recovery.options import Options
from exactattn.recovery.outcome import (
    Outcome,
    WrongModel,
    certified,
    certified_own,
    undecided,
    validated,
    validated_own,
)
from exactattn.recovery.result import Recovery
from exactattn.recovery.resuming import confirm_replayed, resume
from exactattn.recovery.setup import Target, for_certified_labels, oracle_for, uncertifiable
from exactattn.recovery.statements import journal_premise, mismatch, spending

Learning = Callable[[Oracle, Target, Recipe, Options, str | None], Outcome]


@contextmanager
def _accounting(oracle: Oracle) -> Iterator[None]:
    """However a run fails, it says how many queries it spent."""
    try:
        yield
    except ExactAttnError as error:
        if oracle.queries:
            error.queries, error.args = oracle.queries, (f"{error}\n{spending(oracle)}",)
        raise
    except BaseException as error:
        error.add_note(spending(oracle))
        raise
    finally:
        if oracle.journal is not None:
            oracle.journal.close()


def learn(oracle: Oracle, target: Target, recipe: Recipe, options: Options, why: str | None) -> Outcome:
    """`why` is the reason why there will be no certificate, if there is one."""
    problem, own = target.problem, options.learner is not None
    try:
        learned = learner_for(recipe, options, why is None)(oracle, problem)
        if why is None:
            return (certified_own if own else certified)(oracle, target, learned, options)
        return (validated_own if own else validated)(oracle, problem, learned, why)
    except WrongModel as error:
        return Outcome("mismatch", (f"Your learner's model is not the target: {error}.",))
    except Mismatch as error:
        return Outcome("mismatch", (mismatch(problem, oracle, error),))
    except NotIdentifiable as error:
        return Outcome("not-identifiable", (f"Reason: {error}.",))


def result_of(outcome: Outcome, method: str, bias: bool) -> Recovery:
    """Of a run that asked nothing."""
    return Recovery(
        outcome.status,
        outcome.model,
        outcome.method or method,
        0,
        0,
        outcome.statements,
        outcome.error_bound,
        outcome.certificate,
        bias,
        _member=outcome.member,
        _gaps=outcome.gaps,
    )


def conduct(
    oracle: Oracle, target: Target, options: Options, method: str, work: Callable[[], Outcome]
) -> Recovery:
    """What every run has around its `work`: the journal, the count of queries, and the result."""
    with _accounting(oracle):
        try:
            if options.journal is not None:
                resume(oracle, options.journal, target, options, method)
            outcome = work()
            if outcome.status == "mismatch":
                confirm_replayed(oracle)
        except Undecided as error:
            outcome = undecided(error)
        unexplained = outcome.status in ("mismatch", "undecided") and not outcome.positional
        looking = (
            unexplained
            and not options.given("family", "vocabulary")
            and (target.model is None or target.model.formula.features)
        )
        with oracle.validating():
            notes = position_notes(oracle, target.problem, oracle.coverage.length) if looking else []
    return replace(
        result_of(outcome, method, target.problem.bias),
        queries=oracle.queries,
        validation_queries=oracle.validation_queries,
        replayed_queries=oracle.replayed_queries,
        statements=(*outcome.statements, *notes, *journal_premise(oracle)),
    )


def run(target: Target, options: Options, *, certifying: bool, learn: Learning = learn) -> Recovery:
    """Learn a target with one output."""
    recipe = recipe_for(target, options, certifying)
    why = why_uncertified(recipe, target, certifying)
    if certifying and why is not None:
        raise uncertifiable(why, target, options)
    if certifying and answers_of(target.source) == "labels":
        target = for_certified_labels(target, options)
    problem, dim = target.problem, target.dim
    if certifying and problem.heads > limits.CERTIFIED_HEADS:
        raise InputError(
            f"a certificate holds at most {limits.CERTIFIED_HEADS} heads; "
            f"lower {keyword('heads')}, or use `recover`"
        )
    total = (dim + problem.bias) * (dim + 1) + len(SHAPES) if recipe.name == "dense" else None
    oracle = oracle_for(target, options, record=why is None, total=total)
    return conduct(oracle, target, options, recipe.name, lambda: learn(oracle, target, recipe, options, why))


def by_hand(target: Target, options: Options) -> Ask:
    """The target's oracle, for a user to ask."""
    oracle = oracle_for(target, options)
    if options.journal is not None:
        resume(oracle, options.journal, target, options, "by hand")
    return Ask(oracle)
