"""The scores of a run of equal keys. See "Evaluating a layer" in docs/layer-certificates.md."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from ...layers import LayerHead
from ...models import Vector
from ..balls import EXACT_ZERO, Ball, Precision, add
from ..matrices import fingerprint
from .turns import TURN_ERROR, turns
from .waves import Term

# Heads nearly always share their frequencies, so tables of turns are kept, up to about 400 MB.
TURNS_IN_A_TABLE = 2**17
TABLES_KEPT = 32
LEAST_PRICE_OF_A_SCORE = 60


class Score(NamedTuple):
    ball: Ball
    keys: int  # how many have it


class Scorer:
    """Scores keys at one precision."""

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self._table = lru_cache(TABLES_KEPT)(self._new_table)

    def _new_table(self, frequencies: Vector, offsets: range) -> list[tuple[int, ...]]:
        """For each offset, the cosine and the sine of each frequency in turn."""
        bits, work = self.precision.bits, self.precision.work
        columns = [column for theta in frequencies for column in turns(theta, offsets, bits, work)]
        return list(zip(*columns, strict=True))

    def scores(
        self, head: LayerHead, terms: list[Term], k: list[Ball], q: list[Ball], seen: list[range]
    ) -> Iterator[Score]:
        """Of the key k at each offset that is seen. The scale is already in q."""
        precision = self.precision
        steady, frequencies, coefficients = self._waves(terms, k, q)
        for offsets in seen:
            if all(coefficient == EXACT_ZERO for coefficient in coefficients):
                capped = self._capped(head, steady)
                for offset, keys in _stretches(offsets, head.bias_reach):
                    yield Score(add([capped, precision.of(head.bias_at(offset))]), keys)
            else:
                for offset, turning in self._turning(frequencies, coefficients, offsets):
                    capped = self._capped(head, add([steady, turning]))
                    yield Score(add([capped, precision.of(head.bias_at(offset))]), 1)

    def _waves(self, terms: list[Term], k: list[Ball], q: list[Ball]) -> tuple[Ball, Vector, list[Ball]]:
        """The part that δ does not enter; the other frequencies; and the factor of each cosine and sine."""
        precision = self.precision
        steady: list[Ball] = []
        turning: dict[str, tuple[Fraction, dict[str, list[Ball]]]] = {}
        for wave, frequency, weight, i, j in terms:
            precision.work.spend(40, frequency.numerator.bit_length() + frequency.denominator.bit_length(), 0)
            part = precision.scaled(weight, precision.product(k[i], q[j]))
            if frequency:
                _, parts = turning.setdefault(
                    fingerprint(((frequency,),)), (frequency, {"cos": [], "sin": []})
                )
                parts[wave].append(part)
            else:
                steady.append(part)
        coefficients = [add(parts[wave]) for _, parts in turning.values() for wave in ("cos", "sin")]
        return add(steady), tuple(frequency for frequency, _ in turning.values()), coefficients

    def _turning(
        self, frequencies: Vector, coefficients: list[Ball], offsets: range
    ) -> Iterator[tuple[int, Ball]]:
        """Σ coefficient·wave at each offset. No wave exceeds 1, so one radius serves them all."""
        bits, middles = self.precision.bits, [coefficient.middle for coefficient in coefficients]
        size = sum(map(abs, middles))
        radius = add(coefficients).radius + ((TURN_ERROR * size) >> bits) + 2
        self.precision.work.spend(
            len(offsets) * (len(middles) + LEAST_PRICE_OF_A_SCORE), size.bit_length(), bits
        )
        stride = TURNS_IN_A_TABLE // len(frequencies)
        for start in range(0, len(offsets), stride):
            part = offsets[start : start + stride]
            for offset, waves in zip(part, self._table(frequencies, part), strict=True):
                yield offset, Ball(sum(map(mul, middles, waves)) >> bits, radius)

    def _capped(self, head: LayerHead, t: Ball) -> Ball:
        if head.cap is None:
            return t
        return self.precision.scaled(head.cap, self.precision.tanh(self.precision.scaled(1 / head.cap, t)))


def _stretches(offsets: range, reach: int) -> Iterator[tuple[int, int]]:
    """The offsets in stretches that share one bias: the first of each, and how many it has."""
    start = offsets.start
    while start < offsets.stop:
        stop = offsets.stop if start >= reach else min(offsets.stop, max(start, -reach) + 1)
        yield start, stop - start
        start = stop
