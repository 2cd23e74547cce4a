"""The labels behind a certificate: one on either side of each flip that bisection found.

Nothing here is trusted: it chooses what to ask, and the checker judges what the labels show.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from exactattn.errors import Undecided
from exactattn.learners.inverses import design_in_order
from exactattn.learners.problem import Learned, Problem
from exactattn.models import Head, Model
from exactattn.models.evaluate import exact_evaluator
from exactattn.numbers.arithmetics import each
from exactattn.numbers.balls import Ball, shorten
from exactattn.numbers.matrices import Array, Floats, floats
from exactattn.numbers.scalars import power_of_two, to_fmpq, to_fraction
from exactattn.numbers.tokens import float_tokens, token
from exactattn.oracle.asking import Oracle

_MARGIN = 2.0**-48  # relative to the terms of an output: 32 roundings of a float64 target
_BISECTED = 32  # margins, which cover what bisection leaves of a probe's length
_WIDENINGS = (1, 2**6, 2**12)  # for a target whose boundary is blurred
_LEAST_C = 2.0**-10  # times the margin, this covers a c that was not told from 0


class Flips(NamedTuple):
    """The label of [lengths[j, i]·A[i] + B[j]; B[j]] turns positive as that length grows."""

    A: Floats
    B: Floats
    lengths: Floats


def _bracket(oracle: Oracle, inputs_at: Callable[[float], Floats]) -> Floats:
    """Two inputs, with a negative label and a positive one. They are the last that were asked."""
    for widening in _WIDENINGS:
        inputs = inputs_at(widening * _MARGIN)
        if oracle.ask_floats(inputs).tolist() == [-1, 1]:
            return inputs
    raise Undecided("the labels do not flip cleanly where bisection put the boundary")


def _lone_inputs(y: Floats, v: Floats, c: float, pivot: int, margin: float) -> Floats:
    """y, moved along the pivot to either side of the boundary."""
    width = margin * max(abs(c) + y.sum(), _LEAST_C)
    inputs = np.tile(y, (2, 1, 1))
    inputs[:, 0, pivot] += v[pivot] * (np.array([-width, width]) - (c + y @ v))
    return inputs


def _probe_inputs(a: Floats, b: Floats, length: float, grain: float, margin: float) -> Floats:
    """All is in multiples of the grain, so that float64 adds exactly. The entries of a are 0 and ±1."""
    width = margin * (_BISECTED * length + abs(b).sum())
    b, lengths = (np.round(x / grain) * grain for x in (b, length + np.array([-width, width])))
    return floats([[end * a + b, b] for end in lengths])


def _rewritten(model: Model, entries: Callable[[Array], Array]) -> Model:
    [head] = model.heads
    return Model(
        [Head(entries(head.W), entries(head.v), u=entries(head.u), scale=head.scale)], entries(model.c)
    )


def _in_decimals(array: Array) -> Array:
    """With all the digits that float64 holds of the largest entry."""
    radius = to_fmpq(abs(array).max()) * power_of_two(-46)
    return np.asarray(each(lambda x: to_fraction(shorten(Ball(to_fmpq(x), radius))), array))


def _gives(model: Model, brackets: Sequence[Floats]) -> bool:
    evaluate = exact_evaluator(model)
    outputs = ([evaluate(float_tokens(X), 128).mid for X in inputs] for inputs in brackets)
    return all(below <= 0 < over for below, over in outputs)


def with_brackets(oracle: Oracle, problem: Problem, learned: Learned, flips: Flips) -> Learned:
    """The estimate, in small fractions if those give the same labels, and with its evidence."""
    model, dim, skipped = learned.model, oracle.dim, len(oracle.transcript)
    assert isinstance(model, Model)
    v, c = floats(model.heads[0].v), float(model.c[0])
    pivot, lone = int(abs(v).argmax()), np.eye(dim + 1, dim)
    searches = [partial(_lone_inputs, y, v, c, pivot) for y in lone]
    for b, lengths in zip(flips.B, flips.lengths, strict=True):
        grain = 2 * np.spacing(abs(b).max() + 2 * lengths.max())
        searches += [
            partial(_probe_inputs, a, b, length, grain) for a, length in zip(flips.A, lengths, strict=True)
        ]
    brackets, ends = [], []
    for search in searches:
        brackets.append(_bracket(oracle, search))
        ends.append(len(oracle.transcript) - skipped)

    probes = np.array([below for below, _ in brackets[dim + 1 :]]).reshape(-1, dim, 2, dim)
    one = [1] * problem.bias
    plan = design_in_order(
        [token([*y, *one]) for y in lone[: dim + problem.bias]],
        [[token(x - b) for x, b in column] for column in probes],
        [token([*column[0, 1], *one]) for column in probes],
        dim + 1,
    )
    evidence = {"pivot": pivot, "brackets": [[end - 2, end - 1] for end in ends], "plan": plan}
    nearest = _rewritten(
        model, partial(each, lambda x: Fraction(x).limit_denominator(problem.max_denominator))
    )
    is_exact = problem.max_denominator**2 * _BISECTED * _MARGIN < 1 and _gives(nearest, brackets)
    model = nearest if is_exact else _rewritten(model, _in_decimals)
    return replace(learned, model=model, exact=is_exact, evidence=evidence, skipped=skipped)
