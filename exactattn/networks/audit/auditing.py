"""One audit: ask, compare, and on a difference confirm it and look for its cause."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exactattn.equivalence.causes import Cause
from exactattn.errors import ExactAttnError, TargetFailure, Undecided
from exactattn.keywords import keyword
from exactattn.models.norms import Norm
from exactattn.networks.audit.causes import SHORT, Diagnosis, cause_of
from exactattn.networks.audit.coverage import coverage_of
from exactattn.networks.audit.questioning import Questioner
from exactattn.networks.audit.reference import Reference
from exactattn.networks.audit.result import Audit, Difference
from exactattn.networks.engine.allowance import Gap, Gauge
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer
from exactattn.networks.engine.probes import Stage, past_every_edge, plan, widest_window, within
from exactattn.numbers.floating import FORMATS
from exactattn.progress import Progress
from exactattn.targets.boxes import Box

_PLAIN = 8  # a gap on a shorter input is shown, unless it is this many times fainter than the plainest


class _Run:
    """The trials of an audit, and what cut them short, if anything did."""

    def __init__(
        self, box: Questioner, layer: Layer, norm: Norm | None, longest: int, budget: int | None, seed: int
    ) -> None:
        rng, scout = np.random.default_rng(seed), Stage(2, 1 / 4, 1, spare=True)
        # One input, which every format holds, shows the format of the answers and the tokens that have one.
        tokens = FORMATS["bfloat16"].round(scout.draw(layer.dim, FORMATS["float16"], rng))
        first = box.ask(tokens, scout)
        self.format = box.format
        stages = plan(layer, norm, self.format, longest, len(first.places(layer)) > 1, rng)
        self.needed = 1 + len(stages)
        self.trials = [first]
        self.stop: TargetFailure | Undecided | None = None
        try:
            for stage in stages if budget is None else within(stages, budget - 1):
                self.trials.append(box.ask(stage.draw(layer.dim, self.format, rng), stage))
        except TargetFailure as failure:
            if stage.length > (answered := max(trial.length for trial in self.trials)):
                failure.add_note(
                    f"It answered inputs of {answered:,} tokens, and failed at {stage.length:,}. "
                    f"If its length is limited, give the limit as {keyword('max_length')}."
                )
            self.stop = failure
        except Undecided as error:
            self.stop = error
        self.trials.sort(key=lambda trial: trial.length)


def _gaps(gauge: Gauge, trials: Sequence[Trial]) -> list[Gap]:
    """Those on the short trials, or failing any, the first on a long one."""
    found: list[Gap] = []
    for trial in trials:
        if found and trial.length > SHORT:
            break
        found += filter(None, [gauge.gap(trial)])
    return found


def _plainest(gaps: Sequence[Gap]) -> Gap:
    """A wrong number is easier to explain than NaN."""
    finite = [gap for gap in gaps if math.isfinite(gap.excess)]
    if not finite:
        return gaps[0]
    return next(gap for gap in finite if gap.excess >= max(x.excess for x in finite) / _PLAIN)


def _unsteady(box: Questioner, gauge: Gauge, gap: Gap) -> Difference | None:
    """Ask about the gap's input alone. None if the answer stands, or if the budget allows no asking."""

    def again() -> Gap:
        return replace(gap, trial=box.ask(gap.trial.X[[gap.index]], gap.trial.stage), index=0)

    def same(a: Gap, b: Gap) -> bool:
        return bool(np.isclose(a.answer, b.answer, rtol=0, atol=gap.allowed / 2, equal_nan=True))

    try:
        if same(gap, second := again()):
            return None
        third = again()
    except Undecided:
        return None
    if same(second, third) and box.batched and len(gap.trial.X) > 1:
        words = "The box's answer depends on the other inputs of a batch: it must take B×N×d, batch first."
        alone = gauge.gap(second.trial)
        return Difference(alone or gap, Diagnosis(Cause("batch", words)), whole_batch=alone is None)
    words = "The box gives different answers to one input, as dropout or a cache that is kept would make it."
    return Difference(gap, Diagnosis(Cause("unsteady", words)))


def _difference(
    box: Questioner, gauge: Gauge, reference: Reference, trials: Sequence[Trial], gaps: Sequence[Gap]
) -> Difference:
    gap = _plainest(gaps)
    if unsteady := _unsteady(box, gauge, gap):
        return unsteady
    if not math.isfinite(gap.answer):
        words = f"The box returns {gap.answer}. If exp overflows, subtract the largest score first."
        return Difference(gap, Diagnosis(Cause("overflow", words)))
    agreed = max((trial.length for trial in trials if trial.length < gaps[0].trial.length), default=0)
    return Difference(gap, cause_of(gap, gauge, reference, [x for x in trials if x.finite], agreed))


def _audit(
    box: Questioner, reference: Reference, layer: Layer, longest: int | None, budget: int | None, seed: int
) -> Audit:
    if longest is None and (window := widest_window(layer)) >= past_every_edge(layer):
        obstacle = (
            f"the reference's window of {window:,} tokens is too long to test; to test shorter inputs alone, "
            f"give {keyword('max_length')}"
        )
        return Audit(0, box.format.name, _obstacle=obstacle)
    normed = None if layer.formula.norm else reference.normed
    run = _Run(
        box, layer, normed.formula.norm if normed else None, longest or past_every_edge(layer), budget, seed
    )
    gauge = Gauge(layer, run.format)
    overflowing = [trial for trial in run.trials if gauge.overflows(trial)]
    trials = [trial for trial in run.trials if trial not in overflowing]
    if gaps := _gaps(gauge, trials):
        difference = _difference(box, gauge, reference, trials, gaps)
        return Audit(box.oracle.queries, run.format.name, _difference=difference)
    if isinstance(run.stop, TargetFailure):
        raise run.stop
    if run.stop:
        short = budget is not None and budget < run.needed
        obstacle = f"{run.stop} to at least {run.needed}, which covers the layer" if short else str(run.stop)
    elif any(not trial.stage.spare or not trial.finite for trial in overflowing):
        obstacle = f"the reference itself overflows {run.format.name} on the probes; use a wider format"
    else:
        coverage = coverage_of(gauge, trials)
        if not coverage.resolution.blind:
            return Audit(box.oracle.queries, run.format.name, _coverage=coverage)
        obstacle = f"rounding in {run.format.name} hides what the heads do; use a wider format"
    return Audit(box.oracle.queries, run.format.name, _obstacle=obstacle)


def audit(
    box: Box,
    reference: Reference,
    answers: str | None,
    longest: int | None,
    budget: int | None,
    seed: int,
    progress: Progress | None,
) -> Audit:
    """Test a box against a reference, on inputs of up to `longest` tokens and at most `budget` of them."""
    layer = Layer.of(reference.model, reference.residual)
    questioner = Questioner(box, layer, answers, budget, progress)
    try:
        with np.errstate(all="ignore"):  # overflow is looked for in the results
            return _audit(questioner, reference, layer, longest, budget, seed)
    except ExactAttnError as error:
        error.queries = questioner.oracle.queries
        raise
