"""From the linear systems to a head, and to the plan that the checker follows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from exactattn.learners.given.designing import Designer, Input, Lone, Scores
from exactattn.learners.given.readings import Values, ball, bits_of, difference, log2_of, precision_for
from exactattn.learners.inverses import Inverse
from exactattn.learners.problem import Learned, Problem
from exactattn.models import Head, Model
from exactattn.numbers.balls import ZERO, Ball, arb_precision, shorten, to_grid
from exactattn.numbers.matrices import Floats, floats
from exactattn.numbers.recognition import snap
from exactattn.numbers.scalars import power_of_two
from exactattn.numbers.tokens import Record

_SPARE_BITS = 256  # for what an inverse loses
_FURTHER_BITS = 24
_SURE_BITS = 6  # a ball is this much narrower than the gap between fractions, before one is read in it


def _as_ball(x: arb, precision: int) -> Ball:
    return Ball(to_grid(x, precision), to_grid(x.rad(), precision) + 2 * power_of_two(-precision))


class Solver:
    """Queries that are still to be asked take part with made-up answers, so that the systems are square."""

    def __init__(self, designer: Designer, problem: Problem) -> None:
        self.designer, self.problem, self.extension = designer, problem, designer.extension
        self.lone: list[Lone] = designer.lone_tokens()
        finest = max((precision_for(x.record.answer) for x in self.lone if x.record), default=0)
        coarse = max((precision_for(record.answer) for record in designer.records), default=0)
        rows = [self.extension.exact(x.token) for x in self.lone]
        self.of_values = Inverse(rows, designer.zero_columns, max(finest, coarse) + _SPARE_BITS)
        self.values = self.values_for(np.zeros(len(self.lone)), unknown=1)

    def values_for(self, moves: Floats, unknown: float = 0) -> Values:
        """Each answer is moved by so many radii. A made-up one is that number, give or take `unknown`."""
        with arb_precision(self.of_values.precision):
            answers = [
                [ball(x.record.answer) + arb(x.record.answer.rad) * move if x.record else arb(move, unknown)]
                for x, move in zip(self.lone, moves.tolist(), strict=True)
            ]
        return Values(self.extension, [x for [x] in self.of_values.solve(answers)], self.of_values.precision)

    @property
    def is_flat(self) -> bool:
        """Whether all tokens have one value, as far as the answers show. Then W does not matter."""
        first, *others = (self.values.of(x) for x in self.designer.pool.tokens)
        return all(x.record for x in self.lone) and all(y.overlaps(first) for y in others)

    def uniform_head(self, W: Any = 0) -> Model:
        """With the values that the lone tokens give, and W times the identity."""
        dim, values = self.extension.dim, self.values
        balls = [_as_ball(x, values.precision) for x in values.entries]
        *_, v = self._numbers([*([Ball(ZERO)] for _ in range(dim)), balls], recognising=True)[0]
        return Model(
            [Head(W * np.eye(dim), v[:dim], scale=self.problem.scale)], v[dim] if len(v) > dim else 0
        )

    @cached_property
    def scores(self) -> Scores:
        return self.designer.scores(self.values, is_known=all(x.record for x in self.lone))

    @property
    def missing(self) -> list[Input]:
        return [(x.token,) for x in self.lone if x.record is None] + self.scores.missing

    @property
    def basis(self) -> list[Record | None]:
        """The answer behind each equation: first those for the values, and then those for the scores."""
        return [x.record for x in self.lone] + [x.record for x in self.scores.readings]

    @cached_property
    def inverses(self) -> tuple[list[Inverse], Inverse | None]:
        """Of each system of scores, and of the last tokens."""
        designer, scores = self.designer, self.scores
        known = (-int(log2_of(x.logit.rad())) for x in scores.readings if x.record)
        precision = min(max(known, default=0), self.of_values.precision) + _SPARE_BITS
        if not scores.by_last:
            return [Inverse([*map(designer.product, scores.readings)], (), precision)], None
        systems = [[difference(x.key, x.last) for x in system] for system in scores.systems]
        shared = {repr(rows): rows for rows in systems}  # as all are, for the probes of a plan
        inverses = {text: Inverse(rows, designer.zero_rows, precision) for text, rows in shared.items()}
        lasts = [self.extension.exact(system[0].last) for system in scores.systems]
        return [inverses[repr(rows)] for rows in systems], Inverse(lasts, designer.zero_columns, precision)

    def coordinates(self, a: Floats, last: Floats) -> Floats:
        """For rows a and extended last tokens: how much each reading counts in scale·aᵀ(W·last + u)."""
        inverses, of_lasts = self.inverses
        if of_lasts is None:
            return floats((a[:, :, None] * last[:, None]).reshape(len(a), -1) @ inverses[0].floats)
        shares = last @ of_lasts.floats
        return np.hstack([a @ inverse.floats * shares[:, [j]] for j, inverse in enumerate(inverses)])

    def _pulls(self, logits: Sequence[arb]) -> list[list[arb]]:
        """The rows of scale·[W | u]."""
        (inverses, of_lasts), width = self.inverses, self.extension.width
        if of_lasts is None:
            entries = [x for [x] in inverses[0].solve([[t] for t in logits])]
            return [entries[start : start + width] for start in range(0, len(entries), width)]
        each = iter(logits)
        systems = zip(inverses, self.scores.systems, strict=True)
        pulls = [[x for [x] in inverse.solve([[next(each)] for _ in system])] for inverse, system in systems]
        return [list(row) for row in zip(*of_lasts.solve(pulls), strict=True)]

    def head(self, moves: Floats | None = None, *, recognising: bool = True) -> Learned:
        """There is a move for each of the `basis`: as for `values_for`, and then by which a logit changes."""
        moves, count = np.zeros(len(self.basis)) if moves is None else moves, len(self.lone)
        values, shifts = self.values_for(moves[:count]), moves[count:]
        readings, precision = self.scores.readings, self.inverses[0][0].precision
        with arb_precision(precision):
            scale = arb(self.problem.scale.approximate(precision))
            logits = [(x.logit + shift) / scale for x, shift in zip(readings, shifts.tolist(), strict=True)]
        rows = [[_as_ball(x, precision) for x in row] for row in self._pulls(logits)]
        rows.append([_as_ball(x, values.precision) for x in values.entries])
        numbers, exact = self._numbers(rows, recognising)
        dim, bias = self.extension.dim, self.extension.bias
        W, u, v = (
            [row[:dim] for row in numbers[:dim]],
            [row[dim] for row in numbers[:dim]] if bias else None,
            numbers[dim],
        )
        model = Model([Head(W, v[:dim], u=u, scale=self.problem.scale)], v[dim] if bias else 0)
        error = max(float(x.rad) for row in rows[:dim] for x in row)
        return Learned(model, exact, score_error=error)

    def _numbers(self, rows: list[list[Ball]], recognising: bool) -> tuple[list[list[fmpq]], bool]:
        """Fractions if every entry is one, and otherwise decimals."""
        designer, Q = self.designer, self.problem.max_denominator
        for i, row in enumerate(rows):
            for j in range(len(row)):
                if i in designer.zero_rows or j in designer.zero_columns:
                    row[j] = Ball(ZERO)
        if recognising and all(x.rad * Q**2 * 2**_SURE_BITS < 1 for row in rows for x in row):
            found = [[y for x in row if (y := snap(x, Q)) is not None] for row in rows]
            if all(len(some) == len(row) for some, row in zip(found, rows, strict=True)):
                return found, True
        # A radius adds up worst cases, so the digits go further. Then the model gives the answers themselves.
        finest = power_of_two(
            -max(map(bits_of, (x.answer for x in designer.records)), default=0) - _FURTHER_BITS
        )
        numbers = [[shorten(Ball(x.mid, min(x.rad, finest))) for x in row] for row in rows]
        if not any(x.record.answer.rad for x in self.lone if x.record):  # no decimal gives the answer 1/3
            snapped = (snap(x, Q) if x.rad < finest else None for x in rows[-1])
            numbers[-1] = [y if x is None else x for x, y in zip(snapped, numbers[-1], strict=True)]
        return numbers, False

    def plan_of_values(self, positions: dict[int, int]) -> dict[str, Any]:
        """A plan with nothing for the scores. It is enough to refute an answer outside its tokens' values."""
        designer, dim, width = self.designer, self.extension.dim, self.extension.width
        values = {"answers": [positions[id(x.record)] for x in self.lone], "inverse": self.of_values.data()}
        empty = {"answers": [0] * (dim - len(designer.zero_rows)), "inverse": [{}] * dim}
        return {"values": values, "scores": [empty] * len(self.lone), "last_inverse": [{}] * width}

    def plan(self, positions: dict[int, int]) -> dict[str, Any]:
        """`positions` are those in the certificate's transcript, by the `id` of each record."""

        def system(records: Sequence[Record | None], inverse: Inverse) -> dict[str, Any]:
            return {"answers": [positions[id(record)] for record in records], "inverse": inverse.data()}

        inverses, of_lasts = self.inverses
        pairs = zip(self.scores.systems, inverses, strict=True)
        return {
            "values": system([x.record for x in self.lone], self.of_values),
            "scores": [system([x.record for x in readings], inverse) for readings, inverse in pairs],
            **({"last_inverse": of_lasts.data()} if of_lasts else {}),
        }
