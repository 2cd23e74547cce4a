"""What one answer says of a head: a token's value, or the score of one token against the last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from exactattn.numbers.balls import ONE, Ball, arb_precision
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.scalars import log2
from exactattn.numbers.tokens import GivenToken, Record, Token, added, scaled, token_floats

MOST_BITS, _SPARE_BITS = 32_000, 128
_POINT_BITS = 1_024  # stands for the precision of an answer that is exact
_NEAR = 1e-3  # of two tokens, whose difference floats would then blur
_VAGUEST = 1 / 8  # the radius of a logit that still says something


def bits_of(answer: Ball) -> int:
    return min(MOST_BITS, -log2(answer.rad)) if answer.rad else _POINT_BITS


def precision_for(answer: Ball) -> int:
    """Of the arithmetic that loses nothing of this answer."""
    return max(0, bits_of(answer) + (log2(answer.mid) if answer.mid else 0)) + _SPARE_BITS


def ball(answer: Ball) -> arb:
    return arb(answer.mid, answer.rad)


def log2_of(x: arb) -> float:
    """Of its size, which may be far outside float64."""
    mantissa, exponent = map(int, x.mid().man_exp())
    return math.log2(abs(mantissa)) + exponent if mantissa else -float(MOST_BITS)


def difference(x: GivenToken, b: GivenToken) -> Token:
    return added(x.entries, scaled(b.entries, -ONE))


def direction(x: GivenToken, b: GivenToken) -> Floats:
    a = x.floats - b.floats
    return a if abs(a).max() > _NEAR * abs(b.floats).max() else token_floats([difference(x, b)], len(a))[0]


@dataclass(frozen=True)
class Extension:
    """With biases, a token has a last coordinate 1, which meets c in a value and u in a pull."""

    dim: int
    bias: bool

    @property
    def width(self) -> int:
        return self.dim + self.bias

    def exact(self, x: GivenToken) -> Token:
        return x.entries | {self.dim: ONE} if self.bias else x.entries

    def floats(self, tokens: Sequence[GivenToken]) -> Floats:
        rows = floats([x.floats for x in tokens]).reshape(-1, self.dim)
        return np.hstack([rows, np.ones((len(rows), int(self.bias)))])


@dataclass
class Values:
    """v, and then c if there are biases."""

    extension: Extension
    entries: Sequence[arb]
    precision: int
    _known: dict[GivenToken, arb] = field(default_factory=dict)

    def of(self, x: GivenToken) -> arb:
        if x not in self._known:
            with arb_precision(self.precision):
                self._known[x] = sum(
                    (self.entries[k] * x_k for k, x_k in self.extension.exact(x).items()), arb(0)
                )
        return self._known[x]


class Reading(NamedTuple):
    """scale·(key − last)ᵀ(W·last + u). A query that is still to be asked has no record, and reads 0."""

    key: GivenToken
    last: GivenToken
    logit: arb
    record: Record | None = None
    weight: float = 0.5  # of the key
    slope: float = 0.0  # of the logit in the answer, times the answer's radius
    helper: GivenToken | None = None  # a third token, for a key that has the value of the last


def keys_of(record: Record) -> list[GivenToken]:
    """The different tokens besides the last."""
    return [x for x in dict.fromkeys(record.tokens) if x is not record.tokens[-1]]


def _read(record: Record, key: GivenToken, values: Values, base: arb, offset: arb) -> Reading | None:
    """The answer is base + p·(the key's value − base), and the logit of p is the reading less the offset."""
    answer, value = ball(record.answer), values.of(key)
    above, below = answer - base, value - answer
    if not (logit := (above / below).log() + offset).rad() < _VAGUEST:
        return None
    slope = abs(1 / above + 1 / below) * record.answer.rad
    signed = float(slope.mid()) * (1 if above > 0 else -1)
    return Reading(key, record.tokens[-1], logit, record, float((above / (above + below)).mid()), signed)


def read_pair(record: Record, values: Values) -> Reading | None:
    """For an input with one key. None if the answer is saturated, or lies outside the two values."""
    [key], last = keys_of(record), record.tokens[-1]
    with arb_precision(precision_for(record.answer)):
        copies = fmpq(record.tokens.count(last), record.tokens.count(key))
        return _read(record, key, values, values.of(last), arb(copies).log())


def read_third(record: Record, pair: Reading, values: Values) -> Reading | None:
    """For an input that is the pair's two tokens and one more."""
    assert pair.record is not None
    [key] = [x for x in keys_of(record) if x is not pair.key]
    with arb_precision(max(precision_for(record.answer), precision_for(pair.record.answer))):
        found = _read(record, key, values, ball(pair.record.answer), pair.logit.exp().log1p())
    return found and found._replace(helper=pair.key)
