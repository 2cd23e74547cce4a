"""Where one lone token's answer is missing: the values for it that the pairs leave possible."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from flint import arb

from exactattn.learners.given.readings import keys_of
from exactattn.learners.given.solving import Solver
from exactattn.numbers.balls import Ball, arb_precision, to_grid
from exactattn.numbers.tokens import Record

_MOST_PAIRS = 256
_SHARES = (7 / 16, 5 / 8)  # of the possible range. Its middle is often 0, where no pair shows anything


def with_a_guess(solver: Solver) -> list[Solver]:
    """Two solvers, each with another made-up answer, under which every pair's lies between its two values."""
    missing = [k for k, x in enumerate(solver.lone) if x.record is None]
    if len(missing) != 1:
        return []
    at_0, at_1 = (solver.values_for(t * np.eye(len(solver.lone))[missing[0]]) for t in (0, 1))
    with arb_precision(at_0.precision):
        # For each pair and token: the value less the answer is level + t·slope, for the missing answer t.
        lines = [
            [
                ((at_0.of(x) - y.answer.mid).mid(), at_1.of(x) - at_0.of(x))
                for x in (*keys_of(y), y.tokens[-1])
            ]
            for y in solver.designer.records
            if len(keys_of(y)) == 1
        ]
        lines = [pair for pair in lines if any(abs(slope) > 0 for _, slope in pair)][:_MOST_PAIRS]
        turns = sorted((-level / slope).mid() for pair in lines for level, slope in pair if abs(slope) > 0)
        ends = (
            [turns[0] - 1 - abs(turns[0]), *turns, turns[-1] + 1 + abs(turns[-1])]
            if turns
            else [arb(-1), arb(1)]
        )

        def is_possible(t: arb) -> bool:
            return all((p + t * q.mid()) * (r + t * s.mid()) < 0 for (p, q), (r, s) in lines)

        found = next(((low, high) for low, high in pairwise(ends) if is_possible((low + high) / 2)), None)
        guesses = (
            [to_grid(found[0] + share * (found[1] - found[0]), at_0.precision) for share in _SHARES]
            if found
            else []
        )
    made_up = (Record((solver.lone[missing[0]].token,), Ball(t), "a guess") for t in guesses)
    return [
        Solver(replace(solver.designer, records=[*solver.designer.records, y]), solver.problem)
        for y in made_up
    ]
