"""From a request to the learner that serves it."""

from collections.abc import Callable
from typing import Any

from exactattn.errors import ExactAttnError, InputError, quote
from exactattn.formats.model_data import located
from exactattn.formats.sources import load
from exactattn.keywords import keyword
from exactattn.learners.problem import Learner
from exactattn.learners.table import Feature, Recipe, choose
from exactattn.models import AnyModel, Model, Transformer
from exactattn.models.parameters import require_plain
from exactattn.oracle.public import Ask
from exactattn.oracle.sources import answers_of
from exactattn.recovery.options import Options
from exactattn.recovery.setup import Target, refuse_idle_denominator, unpromised


def features_of(target: Target, options: Options) -> list[Feature]:
    problem = target.problem
    present = {
        "hidden": problem.hidden is not None,
        "heads": problem.heads > 1,
        "low_rank": options.wants_low_rank,
        "tolerance": bool(target.tolerance),
        "bias": problem.bias,
    }
    features: list[Feature] = [name for name, is_present in present.items() if is_present]
    features += [("method", options.method)] if options.method else []
    return [*features, *options.given("learner", "relu_learner", "max_token_norm", "norm_bound", "margin")]


def recipe_for(target: Target, options: Options, certifying: bool = False) -> Recipe:
    answers = answers_of(target.source)
    implied = f" (a model implies {keyword('heads')}, {keyword('hidden')} and {keyword('bias')})"
    recipe = choose(features_of(target, options), answers, implied if target.model else "")
    if not (certifying and answers == "labels"):
        refuse_idle_denominator(target, options)
    return recipe


def why_uncertified(recipe: Recipe, target: Target, certifying: bool) -> str | None:
    """None if the result is to have a certificate. `recover` gives one where it costs no more queries."""
    answers, problem = answers_of(target.source), target.problem
    if (problem.heads > 1 or problem.hidden is not None) and (answers != "exact" or target.tolerance):
        subject = "several heads" if problem.hidden is None else "a Transformer"
        return f"one for {subject} needs exact answers: f(X, bits), with {keyword('answers', 'exact')}"
    if answers == "labels" and recipe.purpose == "learner":
        return "one from labels needs the flips that the built-in learner finds"
    if answers not in ("exact", "labels") and not target.tolerance:
        return unpromised()
    if not (certifying or recipe.proves_for_free):
        return "that takes more queries: `certify` would ask them, and prove the result"
    return None


def _require_promises(model: AnyModel, options: Options) -> None:
    """The options that describe the target's class hold of what a user's learner returns."""
    units = len(model.w) if isinstance(model, Transformer) else 0
    broken = {
        "heads": options.heads is not None and len(model.heads) > options.heads,
        "hidden": options.hidden is not None and not 0 < units <= options.hidden,
        "bias": options.bias is False and isinstance(model, Model) and model.biased,
        "scale": options.scale is not None and any(head.scale != options.scale for head in model.heads),
    }
    for name, is_broken in broken.items():
        if is_broken:
            raise InputError(
                f"{keyword('learner')} returned a model that does not keep to {keyword(name)}; change either"
            )


def _returning_a_model(learner: Callable[[Ask], Any], options: Options) -> Callable[[Ask], AnyModel]:
    def learn(ask: Ask) -> AnyModel:
        try:
            returned = learner(ask)
        except ExactAttnError:
            raise
        except Exception as error:
            problem = f"raised {quote(error, 200)}; it is called as learner(ask)"
            raise InputError(f"{keyword('learner')} {problem}") from error
        with located(f"what {keyword('learner')} returned: "):
            model = load(returned)
            require_plain(model, "a result")
        _require_promises(model, options)
        return model

    return learn


def learner_for(recipe: Recipe, options: Options, certifying: bool) -> Learner:
    own = {} if options.learner is None else {"learner": _returning_a_model(options.learner, options)}
    return recipe.learner(vars(options) | own | {"certifying": certifying})
