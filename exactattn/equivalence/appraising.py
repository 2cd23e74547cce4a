"""For two layers that are not proved equal: whether they are close, how far apart, and why.

Heads are paired off, their differences are judged, and a cause is sought. A plain head is a layer without
positions. It differs in two steps: equal heads are merged before pairing, and it is judged exactly.
"""

from dataclasses import replace

from exactattn.equivalence.causes import Cause, together
from exactattn.equivalence.deciding.decision import Decision
from exactattn.equivalence.distance.distances import RESOLUTION, measurable
from exactattn.equivalence.distance.folding import Folded
from exactattn.equivalence.distance.judging import Judgement, Tolerance, judge_by_measuring, judge_exactly
from exactattn.equivalence.distance.matching import Matched, partners
from exactattn.equivalence.distance.outputs import output_gap
from exactattn.equivalence.distance.rounding import values_are_cast
from exactattn.equivalence.distance.settings import Setting, differing_settings, on_common_ground, pairs_of
from exactattn.equivalence.distance.tolerance import is_cast
from exactattn.equivalence.explaining.description import description
from exactattn.equivalence.explaining.diagnosis import mistake_behind
from exactattn.equivalence.verdicts import LayerVerdict
from exactattn.models import AnyModel, Model
from exactattn.models.canonical import merged_heads

_NEAR = 0.2  # heads farther apart than this are not versions of one another


def _of_transformers(decision: Decision) -> Cause:
    if decision.length is None:
        return Cause("scores", "A Transformer's scores are plain, and the other side's are not.")
    if decision.length == 1:
        return Cause("values", "The ReLU networks differ.")
    return Cause("scores", "One token gives the same outputs; scores differ.")


def _cast_hides_heads(left: Model, right: Model, plain: bool) -> bool:
    """Whether one is a cast of the other, which may have merged heads or silenced a faint one."""
    if plain:
        return is_cast(left, right)
    alike = [pairs_of(head.score) for head in left.heads] == [pairs_of(head.score) for head in right.heads]
    return (
        alike and values_are_cast(left, right) and len(Folded.of(left).heads) != len(Folded.of(right).heads)
    )


def _matched(left: Model, right: Model, plain: bool, in_range: bool, by_format: bool) -> Matched:
    if by_format and _cast_hides_heads(left, right, plain):
        A, B = (Folded(model, dict(enumerate(model.heads))) for model in (left, right))
        return Matched(A, B, [(head, head) for head in A.heads])
    A, B = (Folded(model, merged_heads(model)) if plain else Folded.of(model) for model in (left, right))
    # Merged heads come in canonical order, which pairs them where float64 cannot.
    return Matched(A, B, partners(A, B) if in_range else sorted(zip(A.heads, B.heads, strict=False)))


def _differences(matched: Matched, judgement: Judgement, settings: list[Setting]) -> dict[str, float]:
    """A head without a partner, and a setting that is no number, are at a distance of 1."""
    unmatched = {} if matched.complete else {"unmatched": 1.0}
    apart = [1.0 if setting.relative is None else setting.relative for setting in settings]
    return judgement.differences | unmatched | ({"settings": max(apart)} if apart else {})


def _concluded(
    verdict: LayerVerdict, matched: Matched, judgement: Judgement, unlike: list[Cause], tolerance: Tolerance
) -> LayerVerdict:
    """`unlike` are the settings that differ."""
    rtol, plain, in_range = tolerance.measurable, verdict.decision.length is not None, verdict.gap is not None
    mistake = None
    if judgement.faults or not matched.complete:
        mistake = mistake_behind(matched, rtol, plain) if in_range else None
        cause = mistake or description(matched, judgement.faults, rtol if in_range else None, merged=plain)
    elif unlike:
        cause = Cause("unknown", "The weights agree.")
    elif judgement.objection:
        cause = judgement.objection
    else:
        return replace(verdict, verdict="close", closeness=judgement.closeness)
    # No tolerance should pass a mistake or another setting, however slight.
    near = not (unlike or mistake) and verdict.least_rtol <= _NEAR
    return replace(verdict, cause=together(*unlike, cause), near=near)


def appraise(
    left: AnyModel, right: AnyModel, layer: int | None, decision: Decision, tolerance: Tolerance
) -> LayerVerdict:
    """Either "close", or "different" and its cause, pending an input that shows it."""
    verdict = LayerVerdict(layer, "different", decision, [], {})
    if not (isinstance(left, Model) and isinstance(right, Model)):
        return replace(verdict, cause=_of_transformers(decision))
    plain, in_range = decision.length is not None, measurable(left) and measurable(right)
    if not (plain or in_range):
        words = "The parameters differ, and lie beyond the range of float64."
        return replace(verdict, cause=Cause("unknown", words))
    matched = _matched(*on_common_ground(left, right), plain, in_range, tolerance.by_format)
    gap = output_gap(left, right) if in_range else None
    judgement = (
        judge_by_measuring(matched, tolerance, gap)
        if gap and not plain
        else judge_exactly(matched, tolerance)
    )
    settings = differing_settings(left, right, matched.partners or [(0, 0)])
    too_fine = plain and max(judgement.differences.values()) < RESOLUTION  # for a table in float64
    verdict = replace(
        verdict,
        matching=[((a,), (b,)) for a, b in matched.partners],
        differences=_differences(matched, judgement, settings),
        pairs=() if too_fine or not in_range else matched.pairs,
        gap=gap,
    )
    unlike = [
        setting.cause
        for setting in settings
        if not (
            setting.is_rounding and (tolerance.by_format or (setting.relative or 0) <= float(tolerance.rtol))
        )
    ]
    return _concluded(verdict, matched, judgement, unlike, tolerance)
