"""The steps in order, and the model that they give."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactattn.errors import Mismatch
from exactattn.learners.problem import Learned, Problem
from exactattn.models import Head, Model
from exactattn.models.norms import NormKind
from exactattn.networks.whole_layers.box import Box
from exactattn.networks.whole_layers.refining import refined
from exactattn.networks.whole_layers.scores import Scores, learn_scores
from exactattn.networks.whole_layers.single_tokens import learn_sum, measure_eps, require_stated_residual
from exactattn.networks.whole_layers.sizing import find_sizes
from exactattn.networks.whole_layers.spaces import output_spaces
from exactattn.networks.whole_layers.values import Values, learn_values
from exactattn.numbers.matrices import Floats
from exactattn.numbers.scalars import to_fraction
from exactattn.oracle.asking import Oracle
from exactattn.progress import Progress


def _padded(factors: list[Floats]) -> list[Floats]:
    """With rows of zeros up to one shape, so that the heads stack, as in a checkpoint or an .npz file."""
    rows = max(map(len, factors))
    return [np.pad(factor, [(0, rows - len(factor)), (0, 0)]) for factor in factors]


def _heads(box: Box, problem: Problem, values: Values, scores: list[Scores], biased: bool) -> list[Head]:
    scale = float(problem.scale)
    K = _padded([box.lift(score.K) for score in scores])
    Q = _padded([box.lift(score.Q) / scale for score in scores])
    V, O = _padded([box.lift(U.T) for U in values.U]), _padded(values.O)
    u = [box.lift(score.u) / scale if biased else None for score in scores]
    return [Head(K=K[h], Q=Q[h], u=u[h], V=V[h], O=O[h].T, scale=problem.scale) for h in range(len(scores))]


def learn_layer(
    oracle: Oracle,
    problem: Problem,
    *,
    norm: NormKind | None,
    eps: Any,
    residual: bool,
    bias: bool | None,
    progress: Progress | None,
) -> Learned:
    """Without `eps`, a norm's ε is measured. u and c are learned unless `bias` is False."""

    def report(stage: str) -> None:
        if progress is not None:
            progress(stage, 0, None)

    rng, notes = problem.rng("layer"), []
    c = oracle.ask_vectors(np.zeros((1, 1, oracle.dim)))[0]
    box = Box(oracle, norm, float(eps or 0), residual, report)
    box.require_fit(len(c))
    if bias is False and c.any():
        raise Mismatch("its answer to a zero token is not zero")
    if norm and eps is None:
        box = replace(box, eps=measure_eps(box, c, rng))
        notes.append(f"The norm's ε was measured as {box.eps}.")
    total = learn_sum(box, c, rng)
    require_stated_residual(box, total, rng)
    sizes = find_sizes(box, total, rng)
    report("separating heads")
    spaces = output_spaces(box, total, sizes, problem.heads, rng)
    values = learn_values(box, total, sizes, spaces, rng)
    report("reading scores")
    scores = learn_scores(box, total, sizes, values, rng)
    values, scores = refined(box, c, values, scores, max(sizes), rng)

    heads = _heads(box, problem, values.trimmed(total), scores, biased=bias is not False)
    stated = Fraction(repr(box.eps)) if eps is None else to_fraction(eps)
    model = Model(heads, 0 if bias is False else c, norm=norm, eps=stated if norm else None)
    return Learned(model, notes=tuple(notes))
