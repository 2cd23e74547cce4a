"""Why a box differs. An edit of the reference is named only if it then fits every answer of the box."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from exactattn.equivalence.causes import Cause
from exactattn.equivalence.distance.settings import rotary_of, with_rotary, with_scores
from exactattn.equivalence.explaining.mistakes import mistakes, numbered
from exactattn.keywords import keyword
from exactattn.models import AnyModel, Model
from exactattn.models.masks import MaskKind
from exactattn.models.score import Score
from exactattn.networks.audit.fitting import Candidate, Clue, constants, factors, windows
from exactattn.networks.audit.locating import Misses
from exactattn.networks.audit.reference import Reference
from exactattn.networks.engine.allowance import Gap, Gauge
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer
from exactattn.numbers.floating import FORMATS, Format
from exactattn.numbers.matrices import floats

SHORT = 8  # tokens; trials up to this length cost next to nothing


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    heads: tuple[int, ...] = ()


def _other_mask(layer: Layer) -> Iterator[Candidate]:
    if layer.mask in ("causal", "bidirectional"):
        other: MaskKind = "causal" if layer.mask == "bidirectional" else "bidirectional"
        words = "has a causal mask, and the reference none" if other == "causal" else "lacks the causal mask"
        yield Candidate(Cause("mask", f"The masks differ: the box {words}."), layer.with_mask(kind=other))


def _surroundings(layer: Layer, reference: Reference) -> Iterator[Candidate]:
    """The box holds more of the block than the reference does, or less."""
    norms: list[tuple[list[str], Layer]] = [([], layer)]
    if layer.formula.norm:
        norms.append(
            (
                [f"lacks the {layer.formula.norm} in front"],
                replace(layer, formula=replace(layer.formula, norm=None)),
            )
        )
    elif normed := reference.normed:
        norms.append(
            ([f"applies the norm in front ({keyword('with_norm')})"], Layer.of(normed, layer.residual))
        )
    residual = f"adds {'no' if layer.residual else 'a'} residual ({keyword('residual')})"
    edits = norms[1:]
    if layer.dim == layer.outputs:
        edits += [([*words, residual], replace(x, residual=not layer.residual)) for words, x in norms]
    return (
        Candidate(Cause("surroundings", f"The box {' and '.join(words)}."), edited) for words, edited in edits
    )


def _with_rounded_frequencies(score: Score, format: Format) -> Score:
    if not (rotary := rotary_of(score)):
        return score
    return with_rotary(score, frequencies=tuple(map(Fraction, format.round(floats(rotary.frequencies)))))


def _mistaken(layer: Layer, model: AnyModel, format: Format, heads: Sequence[int]) -> Iterator[Candidate]:
    """The usual mistakes of a port, in the whole layer and then in the heads that are suspected."""
    if not isinstance(model, Model):
        return
    for mistake in mistakes(model):
        edited = Layer.of(mistake.edit(), layer.residual)
        words = f"{mistake.title}: the box is the reference with {mistake.change}"
        yield Candidate(Cause(mistake.kind, f"{words}."), edited, tuple(heads))
        if heads:
            mixed = [(edited if h in heads else layer).formula.heads[h] for h in range(len(layer.scores))]
            words = f"{words}, in {numbered('head', list(heads))} alone."
            yield Candidate(
                Cause(mistake.kind, words),
                replace(layer, formula=replace(layer.formula, heads=mixed)),
                tuple(heads),
            )
    if format.precision < FORMATS["float32"].precision and rotary_of(model.heads[0].score):
        words = f"The box's rotary frequencies are rounded to {format.name}; keep them in float32."
        rounded = with_scores(model, partial(_with_rounded_frequencies, format=format))
        yield Candidate(Cause("rotary", words), Layer.of(rounded, layer.residual))


def _fits(gauge: Gauge, trials: Sequence[Trial]) -> bool:
    return not any(gauge.overflows(trial) or gauge.gap(trial) for trial in trials)


def _coarser_format(gauge: Gauge, trials: Sequence[Trial]) -> str:
    """Any small fault fits some coarser format, so one is named only if every answer is a number of it."""
    for format in FORMATS.values():
        is_held = all((format.round(trial.answers) == trial.answers).all() for trial in trials)
        if (
            format.precision < gauge.format.precision
            and is_held
            and _fits(Gauge(gauge.layer, format), trials)
        ):
            return (
                f" Rounding in {format.name} would explain it, and every answer is a {format.name} number: "
                f"if the box computes in that, give {keyword('answers', format.name)}."
            )
    return ""


def _unexplained(gauge: Gauge, trials: Sequence[Trial], misses: Misses, agreed: int) -> Diagnosis:
    if outputs := misses.outputs():
        return Diagnosis(Cause("unknown", f"The box differs only in {numbered('output', outputs)}."))
    heads = misses.heads()
    where = f" only in what {numbered('head', heads)} can write" if heads else ""
    if _fits(gauge, [replace(trial, answers=trial.answers[:, -1:]) for trial in trials]):
        when = "at earlier tokens; at the last it agrees, so look at the mask"
    elif agreed > 1 + (gauge.layer.mask == "cross"):
        when = f"on longer inputs; those of up to {agreed:,} tokens agree"
    elif agreed:
        when = (
            "from two keys on; with one it agrees, so look at the scores, the axis of the softmax, and how "
            "heads are split and merged"
        )
    else:
        when = "with a single key already, so look at the values and the biases"
    words = f"The box differs{where} {when}.{'' if heads else _coarser_format(gauge, trials)}"
    return Diagnosis(Cause("unknown", words), tuple(heads))


def cause_of(gap: Gap, gauge: Gauge, reference: Reference, trials: Sequence[Trial], agreed: int) -> Diagnosis:
    """`trials` are all that have finite answers, and those of up to `agreed` tokens showed no gap."""
    layer, clue = gauge.layer, Clue.of(gauge, gap.trial, gap)
    clues = [clue, *(Clue.of(gauge, x, gap) for x in trials if x.length <= SHORT and x is not gap.trial)]
    misses, misfit = Misses(layer, clues), clue.misfit(layer)

    def candidates() -> Iterator[Candidate]:
        yield from _other_mask(layer)
        yield from windows(layer, gap)
        yield from _mistaken(layer, reference.model, gauge.format, misses.heads())
        yield from _surroundings(layer, reference)
        yield from constants(layer, clues)
        yield from factors(layer, clues)

    for candidate in candidates():
        # The first test keeps out an edit that would fit only by widening the allowance.
        if clue.misfit(candidate.layer) <= misfit / 2 and _fits(Gauge(candidate.layer, gauge.format), trials):
            return Diagnosis(candidate.cause, candidate.heads)
    return _unexplained(gauge, trials, misses, agreed)
