"""Choosing between the core's learners, for one output, and the learner of a whole layer."""

from typing import Any

import numpy as np

from exactattn.errors import InputError
from exactattn.learners.problem import Problem
from exactattn.learners.table import Feature, Recipe, named
from exactattn.models import AnyModel, Model
from exactattn.networks.whole_layers.outcome import METHOD, layer_outcome
from exactattn.numbers.balls import ZERO
from exactattn.numbers.scalars import Scale
from exactattn.oracle.asking import Oracle, SeveralOutputs
from exactattn.oracle.sources import answers_of
from exactattn.recovery import pipeline
from exactattn.recovery.methods import features_of, recipe_for
from exactattn.recovery.options import LAYER_OPTIONS, Options
from exactattn.recovery.outcome import Outcome
from exactattn.recovery.result import Recovery
from exactattn.recovery.setup import (
    Target,
    box_target,
    chosen_box,
    chosen_model,
    format_of,
    model_target,
    oracle_for,
    refuse_if_huge,
    with_promises,
)
from exactattn.targets.boxes import Box, names_box
from exactattn.targets.hidden import model_source

_ANSWERS = ("float64", "float32")


def _require_fitting_options(target: Target, options: Options) -> None:
    answers = answers_of(target.source)
    spare: list[Feature] = [] if answers in _ANSWERS else [("answers", answers)]
    spare += [feature for feature in features_of(target, options) if feature not in ("heads", "bias")]
    if spare:
        raise InputError(f"no learner combines a whole layer with {named(spare[0])}; drop one of them")
    options.refuse("max_denominator", why="applies to exact answers without a tolerance; leave it out")


def _recover_layer(target: Target, options: Options, refusal: InputError | None = None) -> Recovery:
    """`refusal` is due if the target turns out to have one output."""
    oracle = oracle_for(target, options)

    def work() -> Outcome:
        if refusal is not None and oracle.ask_vectors(np.zeros((1, 1, target.dim))).size == 1:
            raise refusal
        return layer_outcome(oracle, target, options)

    return pipeline.conduct(oracle, target, options, METHOD, work)


def _until_several_outputs(
    oracle: Oracle, target: Target, recipe: Recipe, options: Options, why: str | None
) -> Outcome:
    oracle.presumes_one_output = True
    try:
        return pipeline.learn(oracle, target, recipe, options, why)
    except SeveralOutputs:
        _require_fitting_options(target, options)
        return layer_outcome(oracle, target, options)


def _recover_either(target: Target, options: Options) -> Recovery:
    """A function has one output until it answers otherwise, unless only a whole layer fits the request."""
    try:
        refuse_if_huge(target.dim, target.problem.heads, options)
        recipe_for(target, options)
    except InputError as refusal:
        try:
            _require_fitting_options(target, options)
        except InputError as other:
            raise InputError(f"{refusal}. If the answers are vectors, {other}") from None
        return _recover_layer(target, options, refusal)
    return pipeline.run(target, options, certifying=False, learn=_until_several_outputs)


def _recover_box(box: Box, options: Options) -> Recovery:
    if options.given(*LAYER_OPTIONS):
        _require_fitting_options(target := box_target(box, options, learning=False), options)
        return _recover_layer(target, options)
    in_floats = (options.answers or box.format or "float64") in _ANSWERS
    if options.heads and in_floats and not options.given("output", "learner", "hidden"):
        return _recover_either(box_target(box, options, learning=False), options)
    return pipeline.run(box_target(box, options, learning=True), options, certifying=False)


def _is_layer(model: AnyModel, options: Options) -> bool:
    """Answers are exact by default, and no layer is learned from those, so some option must ask for one."""
    if options.given(*LAYER_OPTIONS):
        return True
    if not isinstance(model, Model) or model.outputs == 1 or options.learner is not None:
        return False
    return options.answers in _ANSWERS if options.answers else bool(options.given("heads", "layer"))


def _hidden_layer(model: AnyModel, options: Options) -> Target:
    """Unlike other hidden models it need not be plain: as with a function, the answers show that."""
    options.refuse("residual", why="applies to functions only, since a model has none; leave it out")
    answers = options.answers or "float64"
    answering = model_source(model, format_of(answers), labels=answers == "labels", noise=ZERO)
    scales = {head.scale for head in model.heads if head.scale.signed_square}
    problem = Problem(scale=scales.pop() if len(scales) == 1 else Scale(), heads=len(model.heads))
    return with_promises(Target(answering, model.dim, problem, options.tolerance or ZERO, model), options)


def recover_head_or_layer(target: Any, options: Options) -> Recovery:
    if names_box(target):
        return _recover_box(chosen_box(target, options), options)
    if _is_layer(model := chosen_model(target, options), options):
        _require_fitting_options(layer := _hidden_layer(model, options), options)
        return _recover_layer(layer, options)
    return pipeline.run(model_target(model, options, learning=True), options, certifying=False)
