"""From what the user named to a source of answers and the public promises about it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from flint import fmpq

from exactattn import limits
from exactattn.errors import InputError, counted
from exactattn.formats.sources import load
from exactattn.keywords import keyword
from exactattn.learners.problem import Problem
from exactattn.learners.table import WHOLE_LAYER
from exactattn.models import AnyModel, Model, Transformer
from exactattn.models.canonical import canonical
from exactattn.models.parameters import require_plain
from exactattn.models.random import random_model
from exactattn.models.sizes import largest_denominator
from exactattn.numbers.balls import ZERO
from exactattn.numbers.floating import FORMATS, Format
from exactattn.numbers.scalars import Scale
from exactattn.oracle.asking import Oracle
from exactattn.oracle.sources import Source
from exactattn.recovery.options import LAYER_OPTIONS, Options
from exactattn.targets.boxes import names_box, open_box
from exactattn.targets.functions import Outputs, exact_source, float_source
from exactattn.targets.graphs import names_graph
from exactattn.targets.hidden import model_source


@dataclass(frozen=True)
class Target:
    source: Source
    dim: int
    problem: Problem
    tolerance: fmpq
    model: AnyModel | None  # if the user gave one; it never reaches a learner
    whole_layer: bool | None = False  # None: it is one if its answers turn out to be vectors


def _format(answers: str) -> Format | None:
    return None if answers == "exact" else FORMATS.get(answers, FORMATS["float64"])


def refuse_if_huge(dim: int, heads: int, options: Options) -> None:
    if heads * dim * dim > (4 if options.wants_low_rank else 1) * limits.PARAMETERS:
        raise InputError(
            f"a target with {counted(heads, 'head')} of width {dim} has more than the {limits.PARAMETERS:,} "
            f"parameters that can be learned (four times that with {keyword('low_rank')}); choose a smaller "
            f"target, or one head with {keyword('head')}"
        )


def _promises(model: AnyModel) -> Problem:
    """A model's shape, and the power of two that bounds its denominators."""
    heads, hidden = len(model.heads), len(model.w) if isinstance(model, Transformer) else None
    if isinstance(model, Model) and (heads > 1 or not model.heads[0].scale.signed_square):
        model = canonical(model)  # merging heads and folding scales changes the denominators
    scales = {head.scale for head in model.heads if head.scale.signed_square} - {Scale()}
    return Problem(
        bias=isinstance(model, Model) and model.biased,
        scale=scales.pop() if len(scales) == 1 else Scale(),
        max_denominator=1 << max(64, (largest_denominator(model) - 1).bit_length()),
        heads=heads,
        hidden=hidden,
    )


def _random_target(options: Options) -> AnyModel:
    if options.dim is None:
        raise InputError(f"name a target, or give {keyword('dim')} for a random model")
    heads = options.heads or 1
    if options.hidden is not None and (options.bias or heads > 1):
        other = keyword("bias" if options.bias else "heads")
        raise InputError(f"no learner combines {keyword('hidden')} with {other}; drop one of them")
    refuse_if_huge(options.dim, heads, options)
    rank = (options.rank or max(1, options.dim // 8)) if options.wants_low_rank else None
    return random_model(
        options.dim, seed=options.seed, heads=heads, rank=rank, hidden=options.hidden, bias=bool(options.bias)
    )


def _hidden_layer(model: AnyModel, options: Options) -> Target:
    """Unlike other hidden models it need not be plain: as with a function, the answers show that."""
    answers = options.answers or "float64"
    answering = model_source(model, _format(answers), labels=answers == "labels", noise=ZERO)
    scales = {head.scale for head in model.heads if head.scale.signed_square}
    problem = Problem(scale=scales.pop() if len(scales) == 1 else Scale(), heads=len(model.heads))
    tolerance = options.tolerance or ZERO
    return Target(answering, model.dim, problem, tolerance, model, True)


def _is_layer(model: AnyModel, options: Options) -> bool:
    """Answers are exact by default, and no layer is learned from those, so some option must ask for one."""
    if options.given(*LAYER_OPTIONS):
        return True
    if not isinstance(model, Model) or model.outputs == 1 or options.learner is not None:
        return False
    return (
        options.answers in WHOLE_LAYER.answers if options.answers else bool(options.given("heads", "layer"))
    )


def _may_be_layer(options: Options, answers: str) -> bool | None:
    if options.given(*LAYER_OPTIONS):
        return True
    others = options.given("output", "learner", "hidden")
    return None if options.heads and answers in WHOLE_LAYER.answers and not others else False


def _model_target(target: Any, options: Options, learning: bool, layers: bool) -> Target:
    options.refuse("batched", why="applies to functions only; leave it out")
    source = _random_target(options) if target is None else target
    model = load(source, layer=options.layer, head=options.head, output=options.output)
    if options.dim not in (None, model.dim):
        raise InputError(
            f"{keyword('dim', options.dim)} does not match the model's width {model.dim}; leave it out"
        )
    if layers and _is_layer(model, options):
        options.refuse("residual", why="applies to functions only, since a model has none; leave it out")
        return _hidden_layer(model, options)
    if learning:
        require_plain(model, "learning from queries")
        if model.outputs > 1:
            raise InputError(
                f"the model has {model.outputs} outputs; choose one with {keyword('output')}, or `recover` "
                f"the whole layer with {keyword('answers', 'float32')}"
            )
        refuse_if_huge(model.dim, len(model.heads), options)
    answers, tolerance = options.answers or "exact", options.tolerance or ZERO
    answering = model_source(model, _format(answers), labels=answers == "labels", noise=tolerance)
    problem = _promises(model) if learning else Problem()
    return Target(answering, model.dim, problem, tolerance, model)


def _function_target(target: Any, options: Options, learning: bool, layers: bool) -> Target:
    options.refuse("layer", "head", why="applies to checkpoints and models, not functions; leave it out")
    box = open_box(target, batched=options.batched)
    function, batched, dim = box.function, box.batched, options.dim or box.dim
    if dim is None:
        raise InputError(f"a function needs {keyword('dim')}, the width of its tokens")
    if names_graph(target) and box.dim not in (None, dim):
        raise InputError(f"{keyword('dim', dim)} does not match the file's width {box.dim}; leave it out")
    answers = options.answers or box.format or "float64"
    whole_layer = layers and _may_be_layer(options, answers)
    scalar = learning and whole_layer is False
    if scalar:
        refuse_if_huge(dim, options.heads or 1, options)
    outputs = Outputs(options.output, scalar)
    source: Source
    if (format := _format(answers)) is not None:
        source = float_source(function, format, batched=batched, labels=answers == "labels", outputs=outputs)
    elif names_graph(target):
        raise InputError(f"an ONNX file answers in floats; leave out {keyword('answers', 'exact')}")
    elif batched:
        raise InputError(
            f"{keyword('batched')} and torch modules do not combine with {keyword('answers', 'exact')}; "
            "use a float format"
        )
    else:
        source = exact_source(function, dim, outputs)
    return Target(source, dim, Problem(), options.tolerance or ZERO, None, whole_layer)


def open_target(target: Any, options: Options, *, learning: bool = True, layers: bool = False) -> Target:
    """A target for `learning` has one output and a bounded size, and a model makes promises about itself.

    With `layers`, it may be a whole layer instead.
    """
    opened = (_function_target if names_box(target) else _model_target)(target, options, learning, layers)
    promised = options.given("bias", "scale", "max_denominator", "heads", "hidden", "rank", "seed")
    return replace(opened, problem=replace(opened.problem, **{x: getattr(options, x) for x in promised}))


def oracle_for(target: Target, options: Options, *, record: bool = False, total: int | None = None) -> Oracle:
    """`total` is the number of queries to expect, where that is known."""
    return Oracle(
        target.source,
        target.dim,
        tolerance=target.tolerance,
        max_token_norm=options.max_token_norm,
        max_queries=options.max_queries,
        black_box=target.model is None,
        record=record,
        progress=options.progress and partial(options.report, "asking", total=total),
    )
