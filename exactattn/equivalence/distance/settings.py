"""The parts of a layer that a config sets, and no tensor holds: masks, frequencies, caps and ε."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactattn.equivalence.causes import Cause, CauseKind
from exactattn.equivalence.deciding.decision import masks_clash
from exactattn.equivalence.distance.folding import Folded
from exactattn.equivalence.distance.weights import Weights
from exactattn.models import Model
from exactattn.models.forms import Projections, QKNorm, Rotary
from exactattn.models.score import Score
from exactattn.numbers.matrices import floats
from exactattn.numbers.scalars import scientific

FLOAT32_SETTING = 2.0**-20  # how far a power of the base may be off if it was computed in float32


def rotary_of(score: Score) -> Rotary | None:
    return score.form.rotary if isinstance(score.form, Projections) else None


def pairs_of(score: Score) -> int:
    return len(rotary.frequencies) if (rotary := rotary_of(score)) else 0


def qk_norm_of(score: Score) -> QKNorm | None:
    return score.form.norm if isinstance(score.form, Projections) else None


def frequencies_for(base: float, pairs: int) -> tuple[Fraction, ...]:
    return tuple(Fraction(base ** (-pair / pairs)) for pair in range(pairs))


def base_of(frequencies: Sequence[Fraction]) -> float | None:
    """The `rope_theta` that gives these frequencies, if one does."""
    given, pairs = floats(frequencies), len(frequencies)
    if pairs < 2 or not 1e-30 < given[-1] < 1:
        return None
    base = float(f"{given[-1] ** (-pairs / (pairs - 1)):.6g}")
    return base if np.allclose(floats(frequencies_for(base, pairs)), given, rtol=1e-5, atol=0) else None


def with_form(score: Score, **changes: Any) -> Score:
    return replace(score, form=replace(score.form.projections, **changes))


def with_rotary(score: Score, **changes: Any) -> Score:
    rotary = rotary_of(score)
    return with_form(score, rotary=replace(rotary, **changes)) if rotary else score


def with_scores(model: Model, change: Callable[[Score], Score]) -> Model:
    weights = Weights.of(model)
    return replace(weights, scores=[change(score) for score in weights.scores]).model()


def on_common_ground(left: Model, right: Model) -> tuple[Model, Model]:
    """Both without a rotation or a q/k norm that they do not share, so that their weights can be compared.

    Silent heads have no say: they get no partner, so nobody would report what was taken away for their sake.
    """
    mine, theirs = (Folded.of(model).heads.values() for model in (left, right))
    features: dict[str, Callable[[Score], int]] = {"rotary": pairs_of, "norm": lambda x: bool(qk_norm_of(x))}
    lost: dict[str, Any] = {
        name: None
        for name, amount in features.items()
        if {amount(head.score) for head in mine} != {amount(head.score) for head in theirs}
    }
    if not lost:
        return left, right
    return with_scores(left, partial(with_form, **lost)), with_scores(right, partial(with_form, **lost))


class Setting(NamedTuple):
    """One that differs."""

    cause: Cause
    relative: float | None = None  # if it is a number on both sides

    @property
    def is_rounding(self) -> bool:
        return self.relative is not None and self.relative <= FLOAT32_SETTING


def _relative(a: Fraction, b: Fraction) -> float:
    return float(abs(a - b) / max(a, b)) if a != b else 0.0


def _numbers(kind: CauseKind, subject: str, a: Fraction | None, b: Fraction | None) -> Iterator[Setting]:
    if a != b:
        mine, theirs = ("none" if x is None else scientific(x, 7) for x in (a, b))
        yield Setting(
            Cause(kind, f"{subject}: {mine} against {theirs}."), _relative(a, b) if a and b else None
        )


def _frequencies(left: Rotary | None, right: Rotary | None) -> Iterator[Setting]:
    A, B = (sorted(map(abs, rotary.frequencies), reverse=True) if rotary else [] for rotary in (left, right))
    if len(A) != len(B):
        words = f"The rotary positions differ: {2 * len(A)} rows of a head rotate, against {2 * len(B)}."
        yield Setting(Cause("rotary", words))
    elif A != B:
        changes, (mine, theirs) = list(map(_relative, A, B)), map(base_of, (A, B))
        if mine and theirs and mine != theirs:
            detail = f"base {mine:,.10g} against {theirs:,.10g} (rope_theta)"
        else:
            changed, worst = sum(x > FLOAT32_SETTING for x in changes), changes.index(max(changes))
            detail = (
                f"in {changed} of {len(A)} pairs, most of all {scientific(A[worst], 7)} against "
                f"{scientific(B[worst], 7)} (see rope_scaling and rope_theta)"
            )
        yield Setting(Cause("rotary", f"Frequencies differ: {detail}."), max(changes))


def _of_heads(left: Score, right: Score) -> Iterator[Setting]:
    if left.mask.window != right.mask.window:
        mine, theirs = (
            f"a window of {x.mask.window:,}" if x.mask.window else "no window" for x in (left, right)
        )
        yield Setting(Cause("mask", f"The masks differ: {mine} against {theirs}."))
    yield from _frequencies(rotary_of(left), rotary_of(right))
    yield from _numbers("cap", "The soft caps differ", left.cap, right.cap)
    a, b = (norm.eps if (norm := qk_norm_of(score)) else None for score in (left, right))
    if (a is None) != (b is None):
        yield Setting(Cause("norm", f"Only the {'left' if a else 'right'} side has a q/k norm."))
    else:
        yield from _numbers("norm", "The eps of the q/k norms differs", a, b)


def differing_settings(left: Model, right: Model, partners: Iterable[tuple[int, int]]) -> list[Setting]:
    found = []
    if masks_clash(left, right):
        mine, theirs = (model.formula.mask or "none" for model in (left, right))
        found.append(Setting(Cause("mask", f"The masks differ: {mine} against {theirs}.")))
    if left.norm and right.norm and left.norm.kind == right.norm.kind:
        found += _numbers("norm", f"The eps of the {left.norm}s differs", left.norm.eps, right.norm.eps)
    elif left.norm or right.norm:
        words = f"The norms in front differ: {left.norm or 'none'} against {right.norm or 'none'}."
        found.append(Setting(Cause("norm", words)))
    for a, b in partners:
        found += _of_heads(left.heads[a].score, right.heads[b].score)
    return list(dict.fromkeys(found))
