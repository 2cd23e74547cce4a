"""target → oracle → learner → validation → certificate → checker."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from exactattn import limits
from exactattn.errors import ExactAttnError, InputError, Mismatch, NotIdentifiable, Undecided
from exactattn.keywords import keyword
from exactattn.learners.fresh import SHAPES
from exactattn.learners.positions import position_notes
from exactattn.learners.table import WHOLE_LAYER, Recipe
from exactattn.oracle.asking import Oracle, SeveralOutputs
from exactattn.recovery.layers import layer_outcome
from exactattn.recovery.methods import learner_for, recipe_for, why_uncertified
from exactattn.recovery.options import LAYER_OPTIONS, Options
from exactattn.recovery.outcome import (
    Outcome,
    WrongModel,
    certified,
    certified_own,
    validated,
    validated_own,
)
from exactattn.recovery.result import Recovery
from exactattn.recovery.resuming import confirm_replayed, resume
from exactattn.recovery.setup import Target, open_target, oracle_for, refuse_if_huge
from exactattn.recovery.statements import journal_premise, mismatch, spending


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


def _outcome(
    oracle: Oracle,
    target: Target,
    recipe: Recipe,
    options: Options,
    why: str | None,
    refusal: InputError | None = None,
) -> Outcome:
    """`why` is the reason why there will be no certificate, if there is one."""
    problem, own = target.problem, options.learner is not None
    try:
        if refusal is not None and oracle.ask_vectors(np.zeros((1, 1, target.dim))).size == 1:
            raise refusal
        if recipe is WHOLE_LAYER:
            return layer_outcome(oracle, target, options)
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


def _layer_recipe(target: Target, options: Options) -> Recipe:
    return recipe_for(replace(target, whole_layer=True), options)


def _first_recipe(target: Target, options: Options) -> tuple[Recipe, InputError | None]:
    """A function has one output until it answers otherwise, unless only a whole layer fits the request.

    In that case, this also gives the refusal that is due if the function does have one output.
    """
    try:
        if target.whole_layer is None:
            refuse_if_huge(target.dim, target.problem.heads, options)
        return recipe_for(target, options), None
    except InputError as refusal:
        if target.whole_layer is not None:
            raise
        try:
            return _layer_recipe(target, options), refusal
        except InputError as other:
            raise InputError(f"{refusal}. If the answers are vectors, {other}") from None


def _open(named: Any, options: Options, certifying: bool) -> Target:
    if certifying:
        options.refuse(*LAYER_OPTIONS, why="is for a whole layer, which has no certificate; use `recover`")
    return open_target(named, options, layers=not certifying)


def run(named: Any, options: Options, *, certifying: bool) -> Recovery:
    target = _open(named, options, certifying)
    recipe, refusal = _first_recipe(target, options)
    why = why_uncertified(recipe, target, certifying)
    if certifying and why is not None:
        raise InputError(
            f"there is no uniqueness certificate here, since {why}; "
            "use `recover`, whose result is validated on fresh queries"
        )
    problem, dim = target.problem, target.dim
    if certifying and problem.heads > limits.CERTIFIED_HEADS:
        raise InputError(
            f"a certificate holds at most {limits.CERTIFIED_HEADS} heads; "
            f"lower {keyword('heads')}, or use `recover`"
        )
    total = (dim + problem.bias) * (dim + 1) + len(SHAPES) if recipe.name == "dense" else None
    oracle = oracle_for(target, options, record=why is None, total=total)
    with _accounting(oracle):
        try:
            if options.journal is not None:
                resume(oracle, options.journal, target, options, recipe.name)
            oracle.presumes_one_output = target.whole_layer is None and refusal is None
            try:
                outcome = _outcome(oracle, target, recipe, options, why, refusal)
            except SeveralOutputs:
                recipe = _layer_recipe(target, options)
                outcome = _outcome(oracle, target, recipe, options, recipe.uncertified)
            if outcome.status == "mismatch":
                confirm_replayed(oracle)
        except Undecided as error:
            outcome = Outcome("undecided", (f"Reason: {error}.",))
        unexplained = outcome.status in ("mismatch", "undecided") and not outcome.positional
        looking = unexplained and (oracle.black_box or recipe is WHOLE_LAYER)
        with oracle.validating():
            notes = position_notes(oracle, problem, oracle.coverage.length) if looking else []
    return Recovery(
        outcome.status,
        outcome.model,
        recipe.name,
        oracle.queries,
        oracle.validation_queries,
        (*outcome.statements, *notes, *journal_premise(oracle)),
        outcome.error_bound,
        outcome.certificate,
        problem.bias,
        oracle.replayed_queries,
    )
