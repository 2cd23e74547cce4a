"""The learners: what each is for, and which answers and options it takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.learners.problem import Learner
from exactattn.numbers.floating import FORMATS

Feature = str | tuple[str, str]  # an option, or an option with one value
_NUMBERS = ("exact", *FORMATS)


@dataclass(frozen=True)
class Recipe:
    """A learner serves a request that has its `purpose` and one of its kinds of `answers`."""

    name: str
    home: str  # module:function, imported when chosen, since some learners pull in heavy libraries
    purpose: Feature | None
    answers: tuple[str, ...]
    takes: tuple[Feature, ...] = ()  # what else the request may have
    needs: tuple[str, ...] = ()  # and must have
    arguments: tuple[str, ...] = ()  # options, or `certifying`, that are handed to the function
    proves_for_free: bool = True  # if not, a certificate takes more queries, which only `certify` asks

    def learner(self, options: Mapping[str, Any]) -> Learner:
        module, _, function = self.home.partition(":")
        learn = getattr(import_module(module, __package__), function)
        return partial(learn, **{name: options[name] for name in self.arguments})


_CROSS = ("low_rank", ("method", "cross"), "tolerance", "max_token_norm", "bias")

# The first that serves a request is chosen.
RECIPES = (
    Recipe(
        "your learner",
        ".own:learn_with",
        "learner",
        (*_NUMBERS, "labels"),
        takes=("hidden", "heads", "tolerance", "max_token_norm", "bias"),
        arguments=("learner",),
        proves_for_free=False,
    ),
    Recipe(
        "antisymmetric reduction",
        ".transformer.reduction:learn_transformer",
        "hidden",
        ("exact", "float64"),
        arguments=("relu_learner",),
        proves_for_free=False,
    ),
    Recipe(
        "continuation",
        ".many_heads.continuation:learn_by_continuation",
        "heads",
        ("exact",),
        takes=("bias",),
        arguments=("certifying",),
        proves_for_free=False,
    ),
    Recipe(
        "isolation",
        ".many_heads.isolation:learn_by_isolation",
        "heads",
        ("float64",),
        takes=("bias",),
    ),
    Recipe(
        "clipped estimator",
        ".one_head.clipped:learn_clipped",
        ("method", "clipped"),
        ("exact", "float64", "float32"),
        needs=("tolerance", "norm_bound", "margin"),
        arguments=("norm_bound", "margin"),
    ),
    Recipe(
        "nuclear norm",
        ".one_head.nuclear:learn_nuclear",
        ("method", "nuclear"),
        _NUMBERS,
        takes=_CROSS,
        arguments=("certifying",),
        proves_for_free=False,
    ),
    Recipe("cross", ".one_head.cross:learn_low_rank", "low_rank", _NUMBERS, takes=_CROSS),
    Recipe("dense", ".one_head.dense:learn_dense", None, _NUMBERS, ("tolerance", "max_token_norm", "bias")),
    Recipe(
        "bisection on labels",
        ".one_head.labels:learn_from_labels",
        None,
        ("labels",),
        takes=("bias",),
        arguments=("certifying",),
        proves_for_free=False,
    ),
)


def named(feature: Feature) -> str:
    return keyword(feature) if isinstance(feature, str) else keyword(*feature)


def choose(features: list[Feature], answers: str, hint: str = "") -> Recipe:
    """The recipe for a request with these features. Raises InputError, naming two that do not combine."""
    purpose = next(r.purpose for r in RECIPES if r.purpose in features or r.purpose is None)
    recipe = next((r for r in RECIPES if r.purpose == purpose and answers in r.answers), None)
    first = purpose or ("answers", answers)
    spare: list[Feature] = [("answers", answers)]
    if recipe is not None:
        spare = [f for f in features if f not in (purpose, *recipe.takes, *recipe.needs, *recipe.arguments)]
        if not spare and not set(recipe.needs) <= set(features):
            raise InputError(f"{named(first)} needs {', '.join(map(keyword, recipe.needs))}")
        if not spare:
            return recipe
    owner = next((r.purpose for r in RECIPES if spare[0] in r.arguments and spare[0] not in r.takes), None)
    if owner is not None:
        raise InputError(f"{named(spare[0])} belongs to {named(owner)}; add that, or leave it out")
    raise InputError(f"no learner combines {named(first)} with {named(spare[0])}; drop one of them{hint}")
