"""Many heads from float64 answers, where interpolation is too ill-conditioned.

At one random b, the jumps of hard attention isolate the heads, and least squares polishes their pulls
and v. Then b moves in each direction: first by a step so small that the heads stay recognisable,
which shows W roughly, and then by a full one. Three tokens settle what two cannot see.
"""

import math
from dataclasses import replace

import numpy as np

from exactattn.errors import Mismatch, Undecided
from exactattn.learners.assembly import assemble
from exactattn.learners.contrast import HARD, ROUNDING, Contrast, Unlucky, norms
from exactattn.learners.jumps import first_estimates
from exactattn.learners.polish import Slice, polish, probe_lengths, probes, rounding
from exactattn.learners.problem import Learned, Problem
from exactattn.models import Model
from exactattn.models.evaluate import float_evaluator
from exactattn.numbers.matrices import Floats
from exactattn.oracle import Oracle

_ATTEMPTS = 6
_SHORT = 2.0**-40  # without biases (ka, b/k) keeps every logit, and so short a b adds no rounding
_WORST_ERROR = 1e-6  # relative to the head; a looser estimate would leave validation little to check


def _require_even_attention(contrast: Contrast, problem: Problem, rng: np.random.Generator) -> None:
    """One token gives a linear function of itself, and so do more if the last is zero and there is no u."""
    dim = len(contrast.total)
    a, zero = rng.normal(size=(1, dim)), np.zeros(dim)
    # Σv may be zero, so hard attention on two tokens shows how large the terms are.
    size = abs(contrast.ask(HARD * a, rng.normal(size=dim))[0]) / HARD + norms(contrast.total) * norms(a[0])
    noise = 2**10 * ROUNDING * (size + abs(contrast.c))
    if size and abs(contrast.ask(a, zero, 0)[0]) > noise:
        raise Mismatch("its output on one token is not a linear function of that token")
    if size and not problem.bias and abs(contrast.ask(HARD * a, zero)[0]) / HARD > noise:
        raise Mismatch("its attention is uneven although the last token is zero")


def _isolate(
    contrast: Contrast, problem: Problem, direction: Floats, rng: np.random.Generator, effort: int
) -> Slice:
    """First estimates at a b in this direction. With biases, b's own scores should be near 1."""
    length = 1.0 if problem.bias else _SHORT
    for _ in range(6):
        b = length * direction
        pulls, v = first_estimates(contrast, b, problem.heads, rng, effort)
        score = length * norms(pulls).max(initial=0)
        if not problem.bias or not score or 2.0**-6 < score < 2.0**6:
            break
        length /= math.sqrt(score)
    return Slice(b, pulls, v, norms(pulls))


def _follow(
    contrast: Contrast, base: Slice, base_error: Floats, ends: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The pulls at each of the ends, and the likely error in an entry for each head."""
    lengths, step = probe_lengths(base), 0.0
    foreseen = np.repeat(base.pulls[None], len(ends), axis=0)
    error = 16 * base.reach / math.sqrt(len(base.b))  # all that is known at first: pulls are of one size
    while step < 1:
        # As far toward the ends as the present error lets the logits be foreseen.
        previous, step = step, min(1.0, 1 / (8 * float((lengths * error).max())))
        if step < min(1.0, 4 * previous):
            raise Unlucky("the heads are too close to one another, or too faint, to follow as b moves")
        typical, error = np.sqrt((norms(foreseen) ** 2).mean(axis=0)), base_error
        for pulls, end in zip(foreseen, ends, strict=True):
            b, guess = (1 - step) * base.b + step * end, (1 - step) * base.pulls + step * pulls
            heads = Slice(b, guess, base.v, np.maximum(norms(guess), typical))
            found, found_error = polish(contrast, heads, rng, final=step == 1)
            pulls[:] = (found.pulls - (1 - step) * base.pulls) / step
            error = np.maximum(error, np.hypot(found_error, (1 - step) * base_error) / step)
    return foreseen, error


def _signs(contrast: Contrast, heads: Slice, rng: np.random.Generator) -> Floats:
    """For each head, −1 if it is really (−w, −v). Three tokens give an output linear in these signs."""
    a = probes(heads, [2] * len(heads.v), rng)
    logits, signal = a @ heads.pulls.T, a @ heads.v.T
    up, down = (np.tanh((t - math.log(2)) / 2) / 2 + 1 / 6 for t in (logits, -logits))  # σ(t − ln 2) − ⅓
    answers = contrast.ask(a, heads.b, 2) - (signal * (up - down) / 2).sum(axis=1)
    weights = 1 / rounding(contrast, heads, a)
    signs = np.linalg.lstsq(signal * (up + down) / 2 * weights[:, None], answers * weights)[0]
    if not (abs(abs(signs) - 1) < 0.01).all():
        raise Unlucky("a head acts on three tokens as no single head would")
    return np.asarray(np.sign(signs))


def _require_fit(contrast: Contrast, model: Model, base: Slice, rng: np.random.Generator) -> None:
    """Heads with parallel W can cancel in every jump, so look for them on a ladder of lengths."""
    dim, length = len(base.b), float(norms(base.b))
    ladder = np.array([*2.0 ** np.arange(-36, 37, 12) / length, HARD])
    X = rng.normal(size=(len(ladder), 4, dim)) / math.sqrt(dim)
    X[:, :-1] *= ladder[:, None, None]
    X[:, -1] *= length
    values = (
        sum(norms(head.value.floats()[:, 0]) for head in model.heads) * (ladder + length) / math.sqrt(dim)
    )
    scores = np.clip((ladder + length) * base.reach.max(initial=0) / math.sqrt(dim), 64, 2**18)
    allowed = ROUNDING * (4 * scores * values + abs(contrast.c))
    if not (abs(contrast.oracle.ask_floats(X) - float_evaluator(model)(X)) <= allowed).all():
        raise Unlucky("the heads that hard attention shows do not explain longer inputs")


def _attempt(contrast: Contrast, problem: Problem, rng: np.random.Generator, effort: int) -> Learned:
    dim = len(contrast.total)
    basis = np.linalg.qr(rng.normal(size=(dim, dim)))[0].T
    base = _isolate(contrast, problem, basis[0], rng, effort)
    length, W, u, v, error = float(norms(base.b)), np.zeros((0, dim, dim)), base.v, base.v, np.zeros(0)
    if len(v):
        base, base_error = polish(contrast, base, rng, final=True, with_v=True)
        signs = _signs(contrast, base, rng)[:, None]
        base = replace(base, pulls=signs * base.pulls, v=signs * base.v)
        # The base serves for its own direction. With biases, its opposite tells u from W.
        ends = np.vstack([-base.b, length * basis[1:]])[not problem.bias :]
        pulls, error = _follow(contrast, base, base_error, ends, rng)
        if not (error < _WORST_ERROR * np.maximum(base.reach, norms(pulls).max(axis=0))).all():
            raise Unlucky("rounding hides a head whose v is too faint")
        u, v = (base.pulls + pulls[0]) / 2 if problem.bias else np.zeros_like(v), base.v
        W = (
            (np.concatenate([base.pulls[None], pulls[problem.bias :]]) - u).transpose(1, 2, 0)
            @ basis
            / length
        )
    # What the jumps leave of Σv belongs to a head that attends evenly.
    rest, blur = contrast.total - v.sum(axis=0), 16 * ROUNDING * norms(v).sum()
    if len(v) and base.reach.min():
        blur += float((base_error / base.reach * norms(v)).sum()) * 64
    if norms(rest) > blur:
        W, u, v = np.concatenate([W, np.zeros((1, dim, dim))]), np.vstack([u, 0 * rest]), np.vstack([v, rest])
    model = assemble(problem, W / float(problem.scale), u / float(problem.scale), v, contrast.c)
    _require_fit(contrast, model, base, rng)
    if len(v) > problem.heads:
        raise Mismatch(f"it takes {len(v)} heads to give its answers")
    return Learned(model, score_error=float(error.max(initial=0)) / length)


def learn_by_isolation(oracle: Oracle, problem: Problem) -> Learned:
    """The canonical form to about float64 precision, if d ≥ 2 and no two heads' pulls are parallel."""
    if oracle.dim < 2:
        raise Undecided("float64 answers need d ≥ 2, since at d = 1 all W are parallel; use exact answers")
    contrast, rng = Contrast.measure(oracle, problem), problem.rng("isolation")
    _require_even_attention(contrast, problem, rng)
    for effort in range(_ATTEMPTS):
        try:
            with np.errstate(all="ignore"):  # a wrong guess may give NaN, which passes no test
                return _attempt(contrast, problem, rng, effort)
        except (Unlucky, np.linalg.LinAlgError) as error:
            reason = error
    raise Undecided(
        f"in {_ATTEMPTS} attempts the heads could not be isolated: {reason}. Either two heads have "
        "parallel W, or nearly so, which takes exact answers, or the target is not attention"
    )
