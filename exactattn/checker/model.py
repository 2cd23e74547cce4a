"""Models as the checker reads them, and their outputs to any precision."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from math import lcm
from operator import mul
from typing import Any, NamedTuple

from .arithmetic import ONE, ZERO, Work, dot, exp_minus, height, log2_above, round_up, scaled_integer
from .errors import Unreadable
from .reader import Token, fields, items, matrix, signed_square, vector

MODEL_FORMAT = "exactattn.model/1"

Rows = tuple[tuple[Fraction, ...], ...]
Product = tuple[Rows, ...]  # one matrix, or two to be multiplied


@dataclass(frozen=True)
class Head:
    W: Product
    u: tuple[Fraction, ...]
    scale: Fraction  # the signed square s·|s|
    v: Product  # transposed: a row for each output


@dataclass(frozen=True)
class Model:
    heads: tuple[Head, ...]
    c: tuple[Fraction, ...]  # one entry for each output
    w: tuple[Fraction, ...] | None  # a Transformer outputs Σ wₖ·ReLU(output k of its one head)

    @property
    def dim(self) -> int:
        return len(self.heads[0].u)


def transpose(rows: Rows) -> Rows:
    return tuple(zip(*rows, strict=True))


def _read_head(value: dict[str, Any], place: str, work: Work) -> Head:
    def read(key: str) -> Rows:
        return matrix(value[key], f"{place}.{key}", work)

    given = " ".join(sorted(value.keys() & {"W", "K", "Q"})), " ".join(sorted(value.keys() & {*"vVOA"}))
    if given[0] not in ("W", "K Q") or given[1] not in ("v", "O V", "A"):
        raise Unreadable(f"{place}: expected W or both K and Q, and v or both V and O")
    W = (read("W"),) if "W" in value else (transpose(read("K")), read("Q"))
    if "V" in value:
        v: Product = (read("O"), read("V"))
    elif "A" in value or isinstance(items(value["v"], f"{place}.v")[0], list):
        v = (transpose(read(given[1])),)
    else:
        v = ((vector(value["v"], f"{place}.v", None, work),),)
    dim = len(W[0])
    if any(len(p[-1][0]) != dim or (len(p) == 2 and len(p[0][0]) != len(p[1])) for p in (W, v)):
        raise Unreadable(f"{place}: the sizes of the matrices do not fit together")
    u = vector(value["u"], f"{place}.u", dim, work) if "u" in value else (ZERO,) * dim
    return Head(W, u, signed_square(value.get("scale", "1"), f"{place}.scale", work), v)


def read_model(value: Any, place: str, work: Work) -> Model:
    keys = "W K Q v V O u scale"
    if isinstance(value, dict) and value.get("format", MODEL_FORMAT) != MODEL_FORMAT:
        raise Unreadable(f'{place}.format: expected "{MODEL_FORMAT}"')
    if isinstance(value, dict) and "A" in value:
        head = _read_head(fields(value, place, "A w", "W K Q scale format"), place, work)
        return Model((head,), (ZERO,), vector(value["w"], f"{place}.w", len(head.v[0]), work))
    if isinstance(value, dict) and "heads" in value:
        listed = items(fields(value, place, "heads", "c format")["heads"], f"{place}.heads", most=1024)
        named = [(head, f"{place}.heads[{index}]") for index, head in enumerate(listed)]
        heads = tuple(_read_head(fields(head, name, "", keys), name, work) for head, name in named)
    else:
        heads = (_read_head(fields(value, place, "", f"{keys} c format"), place, work),)
    outputs, c = len(heads[0].v[0]), value.get("c", "0")
    if any((len(head.u), len(head.v[0])) != (len(heads[0].u), outputs) for head in heads):
        raise Unreadable(f"{place}: the heads differ in size")
    return Model(
        heads, vector(c if isinstance(c, list) else [c] * outputs, f"{place}.c", outputs, work), None
    )


def _as_integers(rows: Rows, work: Work) -> list[tuple[list[int], int]]:
    """Each row as integers over one denominator."""
    result = []
    for row in rows:
        bottom = 1
        for x in row:
            work.spend(6, height(x) + bottom.bit_length(), height(x))
            bottom = lcm(bottom, x.denominator)
        work.spend(len(row), bottom.bit_length(), max(1024, *map(height, row)))
        result.append(([x.numerator * (bottom // x.denominator) for x in row], bottom))
    return result


def multiply_out(product: Product, work: Work) -> Rows:
    if len(product) == 1:
        return product[0]
    rows, columns = _as_integers(product[0], work), _as_integers(transpose(product[1]), work)
    bits = [max(abs(x).bit_length() for tops, q in side for x in (*tops, q)) for side in (rows, columns)]
    work.spend(len(rows) * len(columns) * len(product[1]), *bits)
    work.spend(len(rows) * len(columns) * 40, sum(bits))
    return tuple(tuple(Fraction(sum(map(mul, a, b)), p * q) for b, q in columns) for a, p in rows)


def apply(product: Product, x: Token, rows: Iterable[int], work: Work) -> list[Fraction]:
    """The chosen entries of product · x."""
    if len(product) == 2:
        x = dict(enumerate(apply(product[1:], x, range(len(product[1])), work)))
    return [dot(zip(map(product[0][i].__getitem__, x), x.values(), strict=False), work) for i in rows]


def token_values(head: Head, X: list[Token], output: int, work: Work) -> list[Fraction]:
    return [apply(head.v, x, (output,), work)[0] for x in X]


def _attend(head: Head, X: list[Token], output: int, bits: int, work: Work) -> tuple[Fraction, bool]:
    """A fraction within 2^−bits of a head's output, and whether it is the output exactly."""
    values = token_values(head, X, output, work)
    if values.count(values[0]) == len(values):
        return values[0], True
    rows = list(set().union(*X))
    pulls = zip(rows, apply(head.W, X[-1], rows, work), strict=True)
    pull = {i: pull_i + head.u[i] if head.u[i] else pull_i for i, pull_i in pulls}
    # In units of 2^−precision: scores are off by at most `terms`, which moves the softmax by as much in
    # the sum norm; weights are off by 2 each, and since the largest is exactly 1, that moves it by 4N.
    terms, scale = sum(map(len, X)), head.scale.as_integer_ratio()
    precision = bits + 1 + max(0, *map(log2_above, values)) + (terms + 4 * len(X)).bit_length()
    longest = max(map(height, chain(pull.values(), values, [head.scale], *(x.values() for x in X))))
    work.spend(4 * (terms + len(X)), precision + 2 * longest)
    scores = [sum([scaled_integer(x_i, pull[i], scale, precision) for i, x_i in x.items()]) for x in X]
    top, total, weights = max(scores), 0, 0
    for score, value in zip(scores, values, strict=True):
        weight, (p, q) = exp_minus(top - score, precision, work), value.as_integer_ratio()
        total, weights = total + (p * weight << precision) // q, weights + weight
    # Rounding the terms and the quotient down loses under 2 more units, which the extra bit pays for.
    return Fraction(total // weights, 1 << precision), False


def evaluate(model: Model, X: list[Token], output: int, bits: int, work: Work) -> tuple[Fraction, bool]:
    """A fraction within 2^−bits of the model's output, and whether it is the output exactly."""
    if model.w is None:
        finer = bits + len(model.heads).bit_length()
        parts = [_attend(head, X, output, finer, work) for head in model.heads]
        if len(parts) == 1 and not model.c[output]:
            return parts[0]
        terms = [(ONE, model.c[output])] + [(ONE, y) for y, _ in parts]
    else:  # ReLU is 1-Lipschitz, so here too the errors add up
        finer = bits + len(model.w).bit_length() + max(0, *map(log2_above, model.w))
        parts = [_attend(model.heads[0], X, k, finer, work) for k in range(len(model.w))]
        terms = [(w_k, max(y, ZERO)) for w_k, (y, _) in zip(model.w, parts, strict=True)]
    return dot(terms, work), all(exact for _, exact in parts)


class Outcome(NamedTuple):
    """How a model's output on an input stands to an interval."""

    output: Fraction  # nearly
    inside: bool  # the output is proved to lie in the interval
    miss: Fraction  # at least the distance between any two of `output`, the true one and any interval point
    beyond: Fraction  # at most the distance from the interval to the true output


def compare(
    model: Model, X: list[Token], output: int, ends: tuple[Fraction, Fraction], work: Work
) -> Outcome:
    (a, b), (c, d) = ends[0].as_integer_ratio(), ends[1].as_integer_ratio()
    if (width := c * b - a * d) < 0:
        raise Unreadable("an interval has its lower end above its upper end")
    bits = 24 + (max(0, (b * d).bit_length() - width.bit_length()) if width else 64)
    y, exact = evaluate(model, X, output, bits, work)
    # All of the following are numerators over one denominator.
    p, q = y.as_integer_ratio()
    bottom, error = b * d * q << bits, 0 if exact else b * d * q
    near, far = sorted([(p * b - a * q) * d << bits, (c * q - p * d) * b << bits])
    beyond = Fraction(-near - error, bottom) if -near > error else ZERO
    return Outcome(y, near >= error, round_up(far + error, bottom), beyond)
