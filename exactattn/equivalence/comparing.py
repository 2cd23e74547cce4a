"""Equal, close or different, for one pair of models or for several: decide, appraise, separate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from flint import fmpq

from exactattn.equivalence.appraising import appraise
from exactattn.equivalence.deciding.decision import decide
from exactattn.equivalence.distance.judging import Tolerance
from exactattn.equivalence.distance.tolerance import formats_of, loosest_rtol
from exactattn.equivalence.outside import Outside
from exactattn.equivalence.reporting.comparison import Comparison
from exactattn.equivalence.separating.searching import separate
from exactattn.equivalence.verdicts import LayerVerdict
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.models import AnyModel, Model
from exactattn.models.origins import ModuleTest
from exactattn.numbers.scalars import to_fraction
from exactattn.progress import Progress

_CHECKED_AT_ONCE = 150_000  # entries; the certificate of a larger pair is made when it is asked for

Models = tuple[AnyModel, AnyModel]


@dataclass(frozen=True)
class LayerPair:
    """Two models, read only when their turn comes, so that one layer of a network is in memory at a time."""

    read: Callable[[], Models]
    number: int | None = None
    label: str = ""
    read_behind_norm: Callable[[], Models] | None = None  # if both have the same LayerNorm in front


def _verdict(
    left: AnyModel, right: AnyModel, layer: int | None, given: fmpq | None, show: bool
) -> LayerVerdict:
    """`show` asks for a separating input to show. Without it, one is found only where the proof needs it."""
    if (left.dim, left.outputs) != (right.dim, right.outputs):
        raise InputError(
            f"the models have widths {left.dim} and {right.dim}, with {left.outputs} and {right.outputs} "
            "outputs; compare models that take the same inputs and give as many outputs"
        )
    if given and not all(isinstance(model, Model) for model in (left, right)):
        raise InputError(
            f"{keyword('rtol')} compares sums of heads, not Transformers; leave it out, or give 0"
        )
    formats = formats_of(left, right) if given is None else set()
    tolerance = Tolerance(loosest_rtol(formats) if given is None else given, by_format=bool(formats))
    decision = decide(left, right)
    if decision.equal:
        matching = [(match.left, match.right) for match in decision.matches]
        return LayerVerdict(layer, "equal", decision, matching, dict.fromkeys("Wuvc", 0.0))
    verdict = appraise(left, right, layer, decision, tolerance)
    if verdict.verdict == "close" or (decision.length is not None and not show):
        return verdict
    if separation := separate(left, right, decision, tolerance.rtol, show):
        return replace(verdict, separation=separation if show else None)
    return replace(verdict, verdict="undecided")


def _compared(pair: LayerPair, given: fmpq | None, show: bool) -> tuple[LayerVerdict, Models]:
    models = pair.read()
    verdict = _verdict(*models, pair.number, given, show)
    if verdict.verdict == "different" and pair.read_behind_norm:
        # A LayerNorm's tokens lie in a hyperplane, off which centred weights may differ as they like.
        normed = pair.read_behind_norm()
        behind = _verdict(*normed, pair.number, given, show=False)
        if behind.verdict in ("equal", "close"):
            models, verdict = normed, replace(behind, behind_norm=True)
    return replace(verdict, label=pair.label), models


def _entries(model: AnyModel) -> int:
    return len(model.heads) * model.dim * (model.dim + model.outputs)


def compare_layers(
    pairs: Sequence[LayerPair],
    rtol: fmpq | None,
    *,
    real: bool = False,
    outside: Outside | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Without `rtol`, the formats of the tensors set the tolerance. `real` layers come from a network."""
    verdicts, kept, separation = [], None, None
    formats: set[str] = set()
    trials: list[ModuleTest] = []
    for done, pair in enumerate(pairs):
        if progress:
            progress("comparing layers", done, len(pairs))
        verdict, models = _compared(pair, rtol, show=separation is None)
        verdicts.append(verdict)
        formats |= formats_of(*models) if rtol is None else set()
        trials += [model.trial for model in models if isinstance(model, Model) and model.trial]
        if verdict.verdict == "different" and separation is None:
            kept, separation = models, verdict.separation
        elif len(pairs) == 1:
            kept = models
    # Cancellation or underflow can take an honest cast past the tolerance of its format.
    accepted = [verdict.closeness.relative for verdict in verdicts if verdict.closeness]
    loosest = max([to_fraction(loosest_rtol(formats) if rtol is None else rtol), *accepted])
    result = Comparison(
        tuple(verdicts), loosest, kept, separation, real, outside, frozenset(formats), tuple(trials)
    )
    if kept and not real and sum(map(_entries, kept)) < _CHECKED_AT_ONCE:
        _ = result.certificate  # the checker confirms the verdict before anyone sees it
    return result


def compare(left: AnyModel, right: AnyModel) -> Comparison:
    """Two models, with no tolerance."""
    return compare_layers([LayerPair(lambda: (left, right))], fmpq(0))
