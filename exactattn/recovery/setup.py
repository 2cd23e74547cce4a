"""From what the user named to a source of answers and the public promises about it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from flint import fmpq

from exactattn import limits
from exactattn.errors import InputError, counted
from exactattn.formats.sources import load
from exactattn.formats.vocabularies import Vocabulary
from exactattn.keywords import keyword
from exactattn.learners.problem import Problem
from exactattn.models import AnyModel, Model, Transformer
from exactattn.models.canonical import canonical, with_unit_v
from exactattn.models.parameters import require_plain
from exactattn.models.random import random_model
from exactattn.models.sizes import largest_denominator
from exactattn.numbers.balls import ZERO
from exactattn.numbers.floating import FORMATS, Format
from exactattn.numbers.scalars import Scale
from exactattn.oracle.asking import Oracle
from exactattn.oracle.sources import Source, answers_of
from exactattn.recovery.options import Options
from exactattn.targets.boxes import Box, names_box, open_box
from exactattn.targets.functions import Outputs, exact_source, float_source
from exactattn.targets.hidden import model_source, true_labels
from exactattn.targets.rows import looking_up, taking_rows

_LABEL_DENOMINATOR = 2**10  # unless more is promised; float64 tokens place a boundary to about 1e-13


@dataclass(frozen=True)
class Target:
    source: Source
    dim: int
    problem: Problem
    tolerance: fmpq
    model: AnyModel | None  # if the user gave one; it never reaches a learner
    is_random_member: bool = False  # of a family; then its answers need no promise
    vocabulary: str | None = None  # its digest, if the source takes the numbers of rows


def format_of(answers: str) -> Format | None:
    return None if answers == "exact" else FORMATS.get(answers, FORMATS["float64"])


def refuse_if_huge(dim: int, heads: int, options: Options) -> None:
    if heads * dim * dim > (4 if options.wants_low_rank else 1) * limits.PARAMETERS:
        if options.given("vocabulary", "transcript"):
            raise InputError(
                f"a head of width {dim:,} has more than the {limits.PARAMETERS:,} parameters that can be "
                "learned; give tokens with fewer coordinates"
            )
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


def with_promises(target: Target, options: Options) -> Target:
    """What the user says of the target's class overrules what a model says of itself."""
    promised = options.given("bias", "scale", "max_denominator", "heads", "hidden", "rank", "seed")
    return replace(target, problem=replace(target.problem, **{x: getattr(options, x) for x in promised}))


def chosen_model(target: Any, options: Options) -> AnyModel:
    options.refuse("batched", why="applies to functions only; leave it out")
    source = _random_target(options) if target is None else target
    model = load(source, layer=options.layer, head=options.head, output=options.output)
    if options.dim not in (None, model.dim):
        raise InputError(
            f"{keyword('dim', options.dim)} does not match the model's width {model.dim}; leave it out"
        )
    return model


def model_target(model: AnyModel, options: Options, *, learning: bool) -> Target:
    if learning:
        require_plain(model, "learning from queries")
        if model.outputs > 1:
            raise InputError(
                f"the model has {model.outputs} outputs; choose one with {keyword('output')}, or `recover` "
                f"the whole layer with {keyword('answers', 'float32')}"
            )
        refuse_if_huge(model.dim, len(model.heads), options)
    answers, tolerance = options.answers or "exact", options.tolerance or ZERO
    answering = model_source(model, format_of(answers), labels=answers == "labels", noise=tolerance)
    problem = _promises(model) if learning else Problem()
    return with_promises(Target(answering, model.dim, problem, tolerance, model), options)


def for_certified_labels(target: Target, options: Options) -> Target:
    """Labels resolve only small denominators, which are those of the model once its v is scaled.

    A model's labels become true ones: float64 can give the wrong sign beside the boundary.
    """
    source, bound = target.source, _LABEL_DENOMINATOR
    if isinstance(target.model, Model):
        source = true_labels(target.model)
        scaled = with_unit_v(canonical(target.model) if len(target.model.heads) > 1 else target.model)
        bound = max(bound, 1 << (largest_denominator(scaled) - 1).bit_length())
    return replace(
        target,
        source=source,
        problem=replace(target.problem, max_denominator=options.max_denominator or bound),
    )


def chosen_box(target: Any, options: Options) -> Box:
    options.refuse("layer", "head", why="applies to checkpoints and models, not functions; leave it out")
    return open_box(target, batched=options.batched)


def box_target(box: Box, options: Options, *, learning: bool) -> Target:
    if (dim := options.dim or box.dim) is None:
        raise InputError(f"a function needs {keyword('dim')}, the width of its tokens")
    if box.is_file and box.dim not in (None, dim):
        raise InputError(f"{keyword('dim', dim)} does not match the file's width {box.dim}; leave it out")
    if learning:
        refuse_if_huge(dim, options.heads or 1, options)
    answers, outputs = options.answers or box.format or "float64", Outputs(options.output, learning)
    source: Source
    if (format := format_of(answers)) is not None:
        labels = answers == "labels"
        source = float_source(box.function, format, batched=box.batched, labels=labels, outputs=outputs)
    elif box.is_file:
        raise InputError(f"an ONNX file answers in floats; leave out {keyword('answers', 'exact')}")
    elif box.batched:
        raise InputError(
            f"{keyword('batched')} and torch modules do not combine with {keyword('answers', 'exact')}; "
            "use a float format"
        )
    else:
        source = exact_source(box.function, dim, outputs)
    return with_promises(Target(source, dim, Problem(), options.tolerance or ZERO, None), options)


def open_target(target: Any, options: Options, *, learning: bool = True) -> Target:
    """A target for `learning` has one output and a bounded size, and a model makes promises about itself."""
    if names_box(target):
        return box_target(chosen_box(target, options), options, learning=learning)
    return model_target(chosen_model(target, options), options, learning=learning)


def target_over(target: Any, vocabulary: Vocabulary, options: Options) -> Target:
    """Its tokens have width 1, and are the numbers of the vocabulary's rows."""
    if names_box(target):
        box = chosen_box(target, options)
        if box.is_file or box.format is not None:
            raise InputError(
                f"with {keyword('vocabulary')}, a box is a function of row numbers; wrap it in one"
            )
        return replace(
            box_target(taking_rows(box), replace(options, dim=1), learning=True),
            vocabulary=vocabulary.digest(),
        )
    hidden = open_target(target, replace(options, dim=vocabulary.dim) if target is None else options)
    if hidden.dim != vocabulary.dim:
        raise InputError(
            f"the model has width {hidden.dim}, and the vocabulary {vocabulary.dim}; change either"
        )
    return replace(
        hidden, source=looking_up(hidden.source, vocabulary), dim=1, vocabulary=vocabulary.digest()
    )


def unpromised() -> str:
    """Why float answers alone give no certificate."""
    return f"float answers promise no error without a positive {keyword('tolerance')}"


def uncertifiable(why: str, target: Target, options: Options) -> InputError:
    """A function is taken to answer in floats unless the user says otherwise, which is easily forgotten."""
    is_presumed = target.model is None and options.answers is None and why == unpromised()
    exact = f". If your function is an exact f(X, bits), give {keyword('answers', 'exact')}" * is_presumed
    return InputError(
        f"there is no uniqueness certificate here, since {why}; use `recover`, whose result is validated on "
        f"fresh queries{exact}"
    )


def refuse_idle_denominator(target: Target, options: Options) -> None:
    if answers_of(target.source) != "exact" or target.tolerance:
        options.refuse("max_denominator", why="applies to exact answers without a tolerance; leave it out")


def require_fit_answers(target: Target, options: Options, *, certifying: bool) -> None:
    """Denominators need exact answers, and a certificate needs those or a tolerance."""
    refuse_idle_denominator(target, options)
    if certifying and not (answers_of(target.source) == "exact" or target.tolerance):
        raise uncertifiable(unpromised(), target, options)


def oracle_for(target: Target, options: Options, *, record: bool = False, total: int | None = None) -> Oracle:
    """`total` is the number of queries to expect, where that is known."""
    return Oracle(
        target.source,
        target.dim,
        tolerance=target.tolerance,
        max_token_norm=options.max_token_norm,
        max_queries=options.max_queries,
        max_length=options.max_length,
        black_box=target.model is None,
        takes_rows=target.vocabulary is not None,
        record=record,
        progress=options.progress and partial(options.report, "asking", total=total),
    )
