"""A layer's output to any precision. See "Evaluating a layer" in docs/layer-certificates.md."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from ...layers import Layer, LayerHead, Norm, Prompt
from ...models import Token
from ...work import Work
from ..arithmetic import ONE, ZERO, dot
from ..balls import Ball, Precision, add
from ..evaluation import SOFTMAX_ERROR_PER_TOKEN
from ..exponential import exp_minus
from .folding import output_row, projections
from .rows import Row, on_token, row_of, times
from .scoring import Score, Scorer
from .waves import terms_of, visible

SPARE_BITS = 64  # beyond those asked for; nearly always enough at the first try


class Enclosure(NamedTuple):
    """A real number within `radius` of `middle`."""

    middle: Fraction
    radius: Fraction


class Arrival(NamedTuple):
    """A token x, which the folded rows read as z = x·√square."""

    x: Token
    entries: Row | None  # those of x that are not zero, if there are any
    square: Fraction


def evaluate(layer: Layer, prompt: Prompt, output: int, bits: int, work: Work) -> Enclosure:
    """One output, with a radius of at most 2^−bits. The layer must have an output at the prompt's token."""
    working = bits + SPARE_BITS
    while True:
        enclosure = _output(layer, prompt, output, Scorer(Precision(working, work)))
        if enclosure.radius * (1 << bits) <= 1:
            return enclosure
        working *= 2


def _output(layer: Layer, prompt: Prompt, output: int, scorer: Scorer) -> Enclosure:
    work = scorer.precision.work
    if layer.w is None:
        weights = [ONE] * len(layer.heads)
        parts = [y for head in layer.heads for y in _attend(layer, head, prompt, [output], scorer)]
    else:  # ReLU is 1-Lipschitz
        weights = list(layer.w)
        units = _attend(layer, layer.heads[0], prompt, list(range(len(weights))), scorer)
        parts = [Enclosure(max(unit.middle, ZERO), unit.radius) for unit in units]
    middle = dot([(ONE, layer.c[output]), *zip(weights, (y.middle for y in parts), strict=True)], work)
    return Enclosure(middle, dot(zip(map(abs, weights), (y.radius for y in parts), strict=True), work))


def _attend(
    layer: Layer, head: LayerHead, prompt: Prompt, outputs: list[int], scorer: Scorer
) -> Iterator[Enclosure]:
    precision, work = scorer.precision, scorer.precision.work
    key_rows, query_rows = projections(layer, head, work)
    terms = terms_of(head, len(key_rows), work)

    # Step 1: the query, and the scores of the runs that it sees.
    runs = list(_with_offsets(prompt))
    [b] = [_arrival(x, layer.norm, work) for x, offsets in runs if 0 in offsets]
    scale = precision.root(head.plain.scale)
    q = [precision.product(scale, entry) for entry in _projected(head, query_rows, b, precision)]
    keys, scores = [], []
    for x, offsets in runs:
        if seen := visible(layer.mask, head.window, offsets):
            keys.append(_arrival(x, layer.key_norm, work))
            k = _projected(head, key_rows, keys[-1], precision)
            scores.append(list(scorer.scores(head, terms, k, q, seen)))

    # Step 2: the weights. Step 3: the mean of the values.
    weights, error = _weights(scores, precision)
    for output in outputs:
        yield _mean(output_row(layer, head, output, work), keys, weights, error, precision)


def _with_offsets(prompt: Prompt) -> Iterator[tuple[Token, range]]:
    """Each run's token and its offsets: the query's place less each copy's own."""
    stop = prompt.at + 1
    for x, copies in prompt.runs:
        yield x, range(stop - copies, stop)
        stop -= copies


def _arrival(x: Token, norm: Norm | None, work: Work) -> Arrival:
    entries = row_of(x.values(), work) if x else None
    if norm is None:
        return Arrival(x, entries, ONE)
    share = Fraction(1, len(norm.gain))
    mean = dot([(share, entry) for entry in x.values()], work) if norm.kind == "layer" else ZERO
    squares = dot([(entry, entry) for entry in x.values()], work)
    return Arrival(x, entries, 1 / dot([(share, squares), (-mean, mean), (ONE, norm.eps)], work))


def _linear_part(row: Row, arrival: Arrival, work: Work) -> Fraction:
    return ZERO if arrival.entries is None else on_token(row, arrival.x, arrival.entries, work)


def _read(rows: list[Row], arrival: Arrival, precision: Precision) -> list[Ball]:
    """Each row times (z, 1)."""
    work, factor = precision.work, precision.root(arrival.square)
    return [
        add([precision.scaled(_linear_part(row, arrival, work), factor), precision.of(_constant(row, work))])
        for row in rows
    ]


def _constant(row: Row, work: Work) -> Fraction:
    return times(work, Fraction(row.tops[-1]), Fraction(1, row.bottom))


def _projected(head: LayerHead, rows: list[Row], arrival: Arrival, precision: Precision) -> list[Ball]:
    """k or q, after any q/k norm but before its gains."""
    entries = _read(rows, arrival, precision)
    if head.qk_norm is None:
        return entries
    factor = precision.inverse_rms(entries, head.qk_norm.eps)
    return [precision.product(factor, entry) for entry in entries]


def _weights(runs: list[list[Score]], precision: Precision) -> tuple[list[int], int]:
    """Integers nearly in proportion to the runs' attention, and the softmax's error in the sum norm."""
    bits, work = precision.bits, precision.work
    scores = [score for run in runs for score in run]
    work.spend(20 * len(scores), bits, 0)
    largest = max(score.ball.middle for score in scores)
    weights = [sum(n * exp_minus(largest - ball.middle, bits, work) for ball, n in run) for run in runs]
    keys = sum(score.keys for score in scores)
    return weights, max(score.ball.radius for score in scores) + SOFTMAX_ERROR_PER_TOKEN * keys


def _mean(row: Row, keys: list[Arrival], weights: list[int], error: int, precision: Precision) -> Enclosure:
    work, unit = precision.work, 1 << precision.bits
    first, *others = (_linear_part(row, key, work) for key in keys)
    if all(key.square == 1 for key in keys) and all(other == first for other in others):
        return Enclosure(dot([(ONE, first), (ONE, _constant(row, work))], work), ZERO)

    values = [_read([row], key, precision)[0] for key in keys]
    largest = max(abs(value.middle) for value in values)
    work.spend(4 * len(values) + 40, largest.bit_length() + error.bit_length() + precision.bits)
    middle = sum(weight * value.middle for weight, value in zip(weights, values, strict=True)) // sum(weights)
    radius = max(value.radius for value in values) + error * largest // unit + 2
    return Enclosure(Fraction(middle, unit), Fraction(radius, unit))
