"""Models as the checker reads them, and their outputs to any precision."""

from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from operator import mul
from typing import Any

from .arithmetic import ZERO, Work, dot, exp_minus, height, log2_above, scaled_integer
from .errors import Unreadable
from .reader import Token, fields, items, matrix, signed_square, vector

Rows = tuple[tuple[Fraction, ...], ...]
Product = tuple[Rows, ...]  # one matrix, or two to be multiplied
ONE = Fraction(1)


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


def apply(product: Product, x: Token, rows: set[int], work: Work) -> Token:
    """The chosen entries of product · x."""
    if len(product) == 2:
        x = apply(product[1:], x, set(range(len(product[1]))), work)
    return {i: dot(((product[0][i][j], x_j) for j, x_j in x.items()), work) for i in rows}


def token_values(head: Head, X: list[Token], output: int, work: Work) -> list[Fraction]:
    return [apply(head.v, x, {output}, work)[output] for x in X]


def _attend(head: Head, X: list[Token], output: int, bits: int, work: Work) -> tuple[Fraction, bool]:
    """A fraction within 2^−bits of a head's output, and whether it is the output exactly."""
    values = token_values(head, X, output, work)
    if all(value == values[0] for value in values):
        return values[0], True
    pull = apply(head.W, X[-1], set().union(*X), work)
    pull = {i: pull_i + head.u[i] if head.u[i] else pull_i for i, pull_i in pull.items()}
    # In units of 2^−precision: scores are off by at most `terms`, which moves the softmax by as much in
    # the sum norm; weights are off by 2 each, and since the largest is exactly 1, that moves it by 4N.
    terms = max(map(len, X))
    precision = bits + 1 + max(0, *map(log2_above, values)) + (terms + 4 * len(X)).bit_length()
    longest = max(map(height, (*pull.values(), *(entry for x in X for entry in x.values()))))
    work.spend(8 * sum(map(len, X)), precision + 2 * longest + height(head.scale))
    scores = [sum(scaled_integer(x_i, pull[i], head.scale, precision) for i, x_i in x.items()) for x in X]
    top = max(scores)
    weights = [exp_minus(top - score, precision, work) for score in scores]
    work.spend(4 * len(X), precision + max(map(height, values)))
    # Rounding the terms and the quotient down loses under 2 more units, which the extra bit pays for.
    total = sum((y.numerator * n << precision) // y.denominator for y, n in zip(values, weights, strict=True))
    return Fraction(total // sum(weights), 1 << precision), False


def evaluate(model: Model, X: list[Token], output: int, bits: int, work: Work) -> tuple[Fraction, Fraction]:
    """The output and a bound on its error, which is 2^−bits or 0."""
    if model.w is None:
        terms = [(ONE, head, output) for head in model.heads]
    else:
        terms = [(w_k, model.heads[0], k) for k, w_k in enumerate(model.w)]
    # ReLU is 1-Lipschitz, so in both cases the errors add up, weighted.
    finer = bits + len(terms).bit_length() + max(0, *(log2_above(weight) for weight, _, _ in terms))
    total, exact = [(ONE, model.c[output])], True
    for weight, head, k in terms:
        value, known = _attend(head, X, k, finer, work)
        total.append((weight, value if model.w is None else max(value, ZERO)))
        exact = exact and known
    return dot(total, work), ZERO if exact else Fraction(1, 1 << bits)


def bits_for(low: Fraction, high: Fraction) -> int:
    """A precision well beyond the width of an interval."""
    return max(0, -log2_above(high - low)) + 24
