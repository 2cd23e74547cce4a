"""Asking a box for what the linear systems lack, with nothing but rows of its vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from exactattn import limits
from exactattn.errors import Undecided
from exactattn.formats.vocabularies import Vocabulary
from exactattn.learners.fresh import LONGEST
from exactattn.learners.given.designing import Designer, Input
from exactattn.learners.given.pools import Rows
from exactattn.learners.given.readings import Extension, log2_of
from exactattn.learners.given.solving import Solver
from exactattn.learners.lengths import as_long_as_it_goes
from exactattn.learners.problem import Problem
from exactattn.numbers.balls import Ball
from exactattn.numbers.scalars import power_of_two
from exactattn.numbers.tokens import GivenToken, Record, row_token
from exactattn.oracle.asking import Oracle

# A logit t hides about 1.44·|t| bits. Its size is not known beforehand, and to ask again would cost a query.
_AMPLE_BITS, _LONE_BITS, _GOAL_BITS = 4_000, 12_000, 192
_ROUNDS = 6
_SATURATED = 1 / 64  # a weight this near 0 or 1 magnifies noise, so that another key is tried
_FRESH_LENGTHS, _RUNS = (3, 3, 4, 5, 6, 8, 9, LONGEST), 32


@dataclass
class Asker:
    oracle: Oracle  # its tokens are the numbers of rows
    problem: Problem
    vocabulary: Vocabulary
    records: list[Record] = field(default_factory=list)

    @property
    def goal(self) -> int:
        """The bits to which a logit is wanted."""
        return 2 * self.problem.denominator_bits + _GOAL_BITS

    def ask(self, tokens: Sequence[GivenToken], bits: int) -> Record:
        rows = [x.row or 0 for x in tokens]
        [answer] = self.oracle.ask_outputs([*map(row_token, rows)], min(bits, limits.BITS))
        shown = ", ".join(map(str, rows[:9])) + ", …" * (len(rows) > 9)
        self.records.append(Record(tuple(tokens), answer, f"the answer on the rows [{shown}]"))
        return self.records[-1]

    def validate(self) -> list[Record]:
        """Fresh inputs of three tokens and more, from all over the table."""
        rng, first = self.problem.rng("validation"), len(self.records)
        for length in _FRESH_LENGTHS:
            rows = rng.integers(self.vocabulary.size, size=min(length, _RUNS)).repeat(max(1, length // _RUNS))
            tokens = [self.vocabulary[row] for row in rows.tolist()]
            as_long_as_it_goes(self.oracle, tokens, lambda some: self.ask(some, self.goal + _GOAL_BITS))
        return self.records[first:]


def _shortened(asker: Asker, solver: Solver) -> list[Record]:
    """Each sharp answer with only the bits that its logit needs, which keeps a certificate short."""
    spare = {
        id(x.record): max(0, int(-log2_of(x.logit.rad())) - asker.goal)
        if x.record and x.record.answer.rad
        else 0
        for x in solver.scores.readings
    }
    for x in solver.scores.readings:
        if x.helper is not None:  # it rests on the answer of its pair too
            pair = next(y for y in solver.scores.readings if (y.key, y.last) == (x.helper, x.last))
            spare[id(pair.record)] = min(spare[id(pair.record)], spare[id(x.record)])
    least = power_of_two(-_AMPLE_BITS)  # for an answer that is a point, as where W is 0
    radii = {
        id(y): (y.answer.rad or least) * power_of_two(spare[id(y)]) for y in asker.records if id(y) in spare
    }
    finest = min(radii.values()) * power_of_two(-_GOAL_BITS // 2)
    return [
        y._replace(answer=Ball(y.answer.mid, max(y.answer.rad, radii.get(id(y), finest))))
        for y in asker.records
    ]


def _gentler(solver: Solver, designer: Designer) -> list[Input]:
    """Other keys, for the readings that are nearly saturated. The head so far tells which would not be."""
    weak = {id(x.record) for x in solver.scores.readings if not _SATURATED < x.weight < 1 - _SATURATED}
    if not weak:
        return []
    head = solver.head().model.heads[0]
    asked = {record.tokens for record in designer.records}

    def keys_for(last: GivenToken) -> Sequence[GivenToken]:
        keys = [x for x in designer.pool.tokens if (x, last) not in asked]
        scores = head.score.at_last(np.array([[*(x.floats for x in keys), last.floats]]))[0]
        gentlest = np.argsort(abs(scores[:-1] - scores[-1]))[: 2 * designer.extension.dim + len(keys) // 16]
        return [keys[k] for k in gentlest]

    kept = [record for record in designer.records if id(record) not in weak]
    try:
        wanted = Solver(
            replace(designer, records=kept, pool=_Narrowed(designer.pool.tokens, keys_for)), solver.problem
        ).missing
    except Undecided:
        return []
    return [tokens for tokens in wanted if tokens not in asked]


@dataclass(frozen=True)
class _Narrowed:
    tokens: Sequence[GivenToken]
    keys_for: Callable[[GivenToken], Sequence[GivenToken]]


def learn_over(asker: Asker, rows: Rows) -> Designer:
    """Asks d lone tokens and d² pairs, or a few more if noisy answers saturate. Returns what to solve."""
    problem, oracle = asker.problem, asker.oracle
    extension = Extension(asker.vocabulary.dim, problem.bias)
    designer = Designer(asker.records, extension, rows, rows.directions.resolution, *rows.zeros(extension))
    for x in designer.lone_tokens():
        asker.ask([x.token], _LONE_BITS)
    for turn in range(_ROUNDS):
        solver = Solver(designer, problem)
        try:
            missing = solver.missing
        except Undecided:  # no query would help; what the answers show is for the caller to say
            break
        for tokens in missing:
            asker.ask(tokens, _LONE_BITS if turn else _AMPLE_BITS + asker.goal)
        if missing:
            continue
        if oracle.sharp:
            asker.records[:] = _shortened(asker, solver)
        for tokens in () if oracle.sharp else _gentler(solver, designer):
            asker.ask(tokens, _AMPLE_BITS)
        break
    return designer
