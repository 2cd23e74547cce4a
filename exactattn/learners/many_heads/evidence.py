"""The queries that a certificate for a sum of heads still lacks, and how precise they must be.

Nothing here is trusted: it chooses what to ask, and the checker judges what the answers show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from flint import fmpq, fmpq_mat

from exactattn.checker.kernel.arithmetic import least_gap
from exactattn.checker.kernel.poles import sensitivity
from exactattn.checker.work import Work
from exactattn.errors import Undecided
from exactattn.formats.certificates import input_data
from exactattn.learners.lone_tokens import top_up_values
from exactattn.learners.many_heads.interpolation import repeated
from exactattn.learners.problem import Problem
from exactattn.models import Model
from exactattn.models.token_sizes import moderate_exponent
from exactattn.numbers.balls import ONE, ZERO
from exactattn.numbers.scalars import log2, number_text, power_of_two, to_fmpq, to_fraction
from exactattn.numbers.tokens import Query, Token, added, dot, scaled, token, token_rows
from exactattn.oracle.asking import Oracle

_GENERIC_BITS = 24  # of a random number, so that it meets a coincidence about once in 2^24 tries
_SPARE_BITS = 16  # for the small factors by which the checker rounds and adds
_AMPLE_WORK = 2**40  # bytes of a file, as a budget that never runs out


@dataclass(frozen=True)
class Grid:
    """The points (a, b) of a certificate: d of a, and d of b, or d + 1 with biases."""

    a: Sequence[Token]
    b: Sequence[Token]

    @cached_property
    def matrices(self) -> tuple[fmpq_mat, fmpq_mat]:
        """Their rows are the a, and the b with a 1 appended if there are biases."""
        dim = len(self.a)
        return token_rows(self.a, dim), token_rows([b | {dim: ONE} for b in self.b], len(self.b))

    @cached_property
    def inverses(self) -> list[fmpq_mat]:
        return [matrix.inv() for matrix in self.matrices]


def random_grid(model: Model, problem: Problem) -> Grid:
    """Points at which none of the model's heads saturates."""
    rng, dim, top = problem.rng("grid"), model.dim, 2**_GENERIC_BITS
    rows = [token(row) for row in rng.integers(-top, top, (2 * dim + problem.bias, dim)) / top]
    a, b = rows[:dim], rows[dim:]
    size = power_of_two(min(0, *(moderate_exponent(model.heads, [*a, last]) for last in b)))
    return Grid([scaled(x, size) for x in a], [scaled(x, size) for x in b])


def _norm(matrix: fmpq_mat) -> fmpq:
    return max(sum(map(abs, row), ZERO) for row in matrix.tolist())


def needed_bits(readings: Sequence[fmpq], signals: Sequence[fmpq], grid: Grid, problem: Problem) -> int:
    """The precision of answers that pins these heads down at a point, finely enough for the whole grid."""
    t, c = ([to_fraction(x) for x in numbers] for numbers in (readings, signals))
    per_eta = sensitivity(t, c, problem.scale.signed_square, Work(_AMPLE_WORK))
    if per_eta is None:
        raise Undecided("two heads read alike at a random point, or one is silent there; try another seed")
    pairing, reading, signal = (log2(to_fmpq(x)) for x in per_eta)
    undo_A, undo_B = (log2(_norm(inverse)) for inverse in grid.inverses)
    goal = 2 * problem.denominator_bits
    to_tell_lines = reading - log2(to_fmpq(least_gap(t) or 1)) + 2 * _GENERIC_BITS
    to_tell_signals = signal - log2(min(map(abs, signals))) + _GENERIC_BITS
    for_entries = goal + undo_A + max(signal, reading + undo_B)
    return max(pairing, to_tell_lines, to_tell_signals, for_entries) + _SPARE_BITS


def _points(grid: Grid, values: list[list[fmpq]], line: fmpq) -> Iterator[tuple[Token, Token]]:
    """The grid, and the third points that settle which head is which."""

    def towards(first: Token, other: Token) -> Token:
        return added(scaled(first, 1 - line), scaled(other, line))

    yield from ((a, b) for b in grid.b for a in grid.a)
    if len(values) > 1:
        yield from ((towards(grid.a[0], a), grid.b[0]) for a in grid.a[1:])
    for a in grid.a:
        signals = combinations([dot(a, v) for v in values], 2)
        if any(abs(x - y) * 2**_GENERIC_BITS <= abs(x) + abs(y) for x, y in signals):
            yield from ((a, towards(grid.b[0], b)) for b in grid.b[1:])


def _key(query: Query) -> str:
    return repr([sorted(x.items()) for x in (query[0], query[-1])]) + str(len(query))


def _top_up(oracle: Oracle, queries: Sequence[Query], bits: int) -> None:
    held = {_key(x.query) for x in oracle.transcript if x.precision >= bits and x.query[1:-1] == x.query[2:]}
    for query in queries:
        if _key(query) not in held:
            oracle.ask([query], bits)


def _short(inverse: fmpq_mat, matrix: fmpq_mat) -> list[list[Any]]:
    """The inverse with as few digits as keep ‖I − inverse·matrix‖ well below ½."""
    unit = power_of_two(-log2(16 * matrix.nrows() * _norm(matrix)))
    return [[number_text(to_fraction(round(x / unit) * unit)) for x in row] for row in inverse.tolist()]


def gather_evidence(oracle: Oracle, problem: Problem, model: Model, grid: Grid) -> dict[str, Any]:
    """Ask what the transcript lacks, and return the rest of what a certificate needs."""
    heads, top = model.heads, 2**_GENERIC_BITS
    line = fmpq(int(problem.rng("line").integers(top // 4, 3 * top // 4)) | 1, top)
    values = [head.value.exact().entries() for head in heads]
    points = list(_points(grid, values, line))

    def bits_at(a: Token, b: Token) -> int:
        readings = [dot(a, head.score.pull(b).entries()) for head in heads]
        return needed_bits(readings, [dot(a, v) for v in values], grid, problem)

    bits = max(bits_at(a, b) for a, b in points)
    longest = max(map(_norm, grid.matrices))  # by which an error in Σv reaches an answer
    top_up_values(oracle, problem.bias, bits + max(0, log2(longest)))
    _top_up(oracle, [repeated(a, b, n) for a, b in points for n in range(1, 2 * len(heads))], bits)
    a_inverse, b_inverse = map(_short, grid.inverses, grid.matrices)
    plan = {"a": input_data(grid.a), "b": input_data(grid.b), "line": str(line)}
    return {"plan": plan | {"a_inverse": a_inverse, "b_inverse": b_inverse}}
