"""`equiv`: equal, close or different, for two models or for every layer of two checkpoints."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from flint import fmpq

from exactattn.equivalence.appraising import appraise
from exactattn.equivalence.closeness.tolerance import formats_of, loosest_rtol
from exactattn.equivalence.deciding.decision import decide
from exactattn.equivalence.reporting.comparison import Comparison
from exactattn.equivalence.reporting.scope import Side, outside_of
from exactattn.equivalence.separating.plain import separate
from exactattn.equivalence.separating.searching import separate_layers
from exactattn.equivalence.verdicts import LayerVerdict
from exactattn.errors import InputError
from exactattn.formats.checkpoints.files import is_checkpoint
from exactattn.formats.checkpoints.modules import is_module
from exactattn.formats.checkpoints.reader import Checkpoint
from exactattn.formats.sources import load, refuse_other_formats
from exactattn.keywords import keyword
from exactattn.models import AnyModel, Model
from exactattn.models.origins import Trial
from exactattn.numbers.arguments import positive, whole
from exactattn.numbers.scalars import to_fraction
from exactattn.progress import Progress

_CHECKED_AT_ONCE = 150_000  # entries; the certificate of a larger pair is made when it is asked for


def _judge(
    left: AnyModel, right: AnyModel, layer: int | None, given: fmpq | None, show: bool
) -> LayerVerdict:
    """`show` asks for a separating input to show. Without it, one is found only where the proof needs it."""
    if (left.dim, left.outputs) != (right.dim, right.outputs):
        raise InputError(
            f"the models have widths {left.dim} and {right.dim}, with {left.outputs} and {right.outputs} "
            "outputs; compare models that take the same inputs and give as many outputs"
        )
    formats = formats_of(left, right) if given is None else set()
    rtol, by_format = loosest_rtol(formats) if given is None else given, bool(formats)
    if given and not all(isinstance(model, Model) for model in (left, right)):
        raise InputError(
            f"{keyword('rtol')} compares sums of heads, not Transformers; leave it out, or give 0"
        )
    decision = decide(left, right)
    if decision.equal:
        matching = [(match.left, match.right) for match in decision.matches]
        return LayerVerdict(layer, "equal", decision, matching, dict.fromkeys("Wuvc", 0.0))
    verdict = appraise(left, right, layer, decision, rtol, by_format)
    if verdict.verdict == "close":
        return verdict
    if decision.length is not None:
        return replace(verdict, separation=separate(left, right, decision, rtol) if show else None)
    if separation := separate_layers(left, right, decision, rtol, show):
        return replace(verdict, separation=separation if show else None)
    return replace(verdict, verdict="undecided")


def _read(side: Side, number: int | None, with_norm: bool) -> AnyModel:
    return side.layer(number, with_norm) if isinstance(side, Checkpoint) else side


def _layer_numbers(checkpoints: list[Checkpoint], layer: int | None) -> list[int | None]:
    if layer is not None and not checkpoints:
        raise InputError(f"{keyword('layer')} applies to checkpoints only; leave it out")
    if layer is not None or len(checkpoints) < 2:
        return [layer if layer is None else whole(layer, keyword("layer"), 0)]
    A, B = checkpoints
    if A.layers != B.layers:
        raise InputError(
            f"{A.name} has {A.layers} layers and {B.name} has {B.layers}; choose one with {keyword('layer')}"
        )
    return list(range(A.layers))


def _entries(model: AnyModel) -> int:
    return len(model.heads) * model.dim * (model.dim + model.outputs)


def equiv(
    left: Any,
    right: Any,
    *,
    rtol: float | Fraction | str | None = None,
    layer: int | None = None,
    with_norm: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """`exactattn.equiv` for two models, each anything that `load` reads."""
    given = None if rtol is None else positive(rtol, keyword("rtol"), or_zero=True)
    if given is not None and given >= 1:
        raise InputError(
            f"{keyword('rtol')} of 1 or more would call any two models close; give a small number"
        )
    for side in (left, right):
        refuse_other_formats(side)
    sides = [Checkpoint(side) if is_checkpoint(side) else load(side) for side in (left, right)]
    numbers = _layer_numbers([side for side in sides if isinstance(side, Checkpoint)], layer)
    if with_norm and not any(isinstance(side, Checkpoint) for side in sides):
        raise InputError(f"{keyword('with_norm')} applies to checkpoints only; leave it out")
    outside = outside_of(sides, numbers, with_norm, None if given is None else float(given))

    verdicts, kept, separation = [], None, None
    formats: set[str] = set()
    trials: list[Trial] = []
    for done, number in enumerate(numbers):  # one layer in memory at a time, and the first that differs
        if progress:
            progress("comparing layers", done, len(numbers))
        A, B = (_read(side, number, with_norm) for side in sides)
        verdict = _judge(A, B, number, given, show=separation is None)
        if verdict.verdict == "different" and outside and outside.same_layer_norms:
            # A LayerNorm's tokens lie in a hyperplane, off which centred weights may differ as they like.
            normed = [_read(side, number, True) for side in sides]
            if (behind := _judge(normed[0], normed[1], number, given, show=False)).verdict in (
                "equal",
                "close",
            ):
                (A, B), verdict = normed, replace(behind, behind_norm=True)
        formats |= formats_of(A, B) if given is None else set()
        trials += [model.trial for model in (A, B) if isinstance(model, Model) and model.trial]
        label = next((side.label(number) for side in sides if isinstance(side, Checkpoint)), "")
        verdicts.append(replace(verdict, label=label))
        if verdict.verdict == "different" and separation is None:
            kept, separation = (A, B), verdict.separation
        elif len(numbers) == 1:
            kept = (A, B)
    real = any(is_checkpoint(side) or is_module(side) for side in (left, right))
    # Cancellation or underflow can take an honest cast past the tolerance of its format.
    accepted = [verdict.closeness.relative for verdict in verdicts if verdict.closeness]
    loosest = max([to_fraction(loosest_rtol(formats) if given is None else given), *accepted])
    result = Comparison(
        tuple(verdicts), loosest, kept, separation, real, outside, frozenset(formats), tuple(trials)
    )
    if kept and not real and sum(map(_entries, kept)) < _CHECKED_AT_ONCE:
        _ = result.certificate  # the checker confirms the verdict before anyone sees it
    return result
