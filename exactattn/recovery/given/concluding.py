"""What some answers establish about one head, once the linear systems have been chosen."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from exactattn import checker
from exactattn.errors import Mismatch, Undecided, listed
from exactattn.formats.certificates import Certificate, certificate_bytes
from exactattn.formats.model_data import model_to_data
from exactattn.keywords import keyword
from exactattn.learners.given.fitting import Others
from exactattn.learners.given.readings import ball, bits_of, precision_for
from exactattn.learners.given.solving import Solver
from exactattn.learners.problem import Learned
from exactattn.models import AnyModel
from exactattn.numbers.balls import arb_precision
from exactattn.numbers.matrices import Floats
from exactattn.numbers.tokens import Record
from exactattn.oracle.asking import Exchange
from exactattn.recovery.certifying import (
    Certified,
    prove_recovery,
    recovery_body,
    smallest_radius,
    transcript_entry,
)

_TRIED = 8  # answers that are set against the systems, or directions in which a second head is sought
_FEW = 3
_CLEARLY_OUT = 2  # radii; less may be due to second order
_NEGLIGIBLE = 1e-12
_MOST_CENTRED = 400  # equations whose own answers take part in the centring


@dataclass(eq=False)
class Conflict(Exception):
    """Some answers fit no head. Without a `proof`, that holds only to first order."""

    words: str
    suspects: Sequence[Record]
    proof: str | None


def _exchanges(records: Sequence[Record]) -> list[Exchange]:
    return [Exchange(record.query, [record.answer], bits_of(record.answer)) for record in records]


def _body(
    solver: Solver, learned: Learned, records: Sequence[Record], *, scores: bool = True
) -> dict[str, Any]:
    positions, designer = {id(record): k for k, record in enumerate(records)}, solver.designer
    plan = solver.plan(positions) if scores else solver.plan_of_values(positions)
    zeros = {"zero_rows": designer.zero_rows, "zero_columns": designer.zero_columns}
    assumed = {key: list(places) for key, places in zeros.items() if places}
    return recovery_body(
        _exchanges(records), solver.problem, replace(learned, evidence={"plan": plan}), assumed
    )


def _is_refuted(body: dict[str, Any]) -> bool:
    try:
        smallest_radius(body)
    except checker.Rejected as failure:
        return isinstance(failure, checker.Contradiction)
    return False


def _checked(solver: Solver) -> str:
    assumed = "" if solver.problem.bias else " without u or c"
    return f"The checker proved that no single head{assumed} gives those answers together."


def _places(records: Sequence[Record]) -> str:
    more = [f"{len(records) - _FEW} more"] * (len(records) > _FEW)
    return listed([record.place for record in records[:_FEW]] + more)


def require_one_answer_each(records: Sequence[Record]) -> None:
    """Raises Conflict if an input is recorded twice, with answers that do not meet."""
    groups = defaultdict[object, list[Record]](list)
    for record in records:
        groups[record.tokens].append(record)
    for group in groups.values():
        high = max(group, key=lambda y: y.answer.mid - y.answer.rad)
        low = min(group, key=lambda y: y.answer.mid + y.answer.rad)
        if high.answer.mid - high.answer.rad > low.answer.mid + low.answer.rad:
            words = f"{low.place} and {high.place} give different answers to one input"
            raise Conflict(words, [low, high], "No function does that.")


def require_in_range(solver: Solver) -> None:
    """An output is a mean of its tokens' values. Raises Conflict for an answer that cannot be."""
    lone = [x.record for x in solver.lone if x.record]
    if len(lone) < len(solver.lone):
        return

    def is_outside(record: Record) -> bool:
        values = [solver.values.of(x) for x in set(record.tokens)]
        with arb_precision(precision_for(record.answer)):
            answer = ball(record.answer)
            return all(answer > y for y in values) or all(answer < y for y in values)

    def premises(record: Record) -> list[Record]:
        shares = abs(solver.extension.floats(record.tokens) @ solver.of_values.floats).max(axis=0)
        return [y for y, share in zip(lone, shares, strict=True) if share > _NEGLIGIBLE * shares.max()]

    if not (outside := [*filter(is_outside, solver.designer.records)]):
        return
    record = min(outside[: _TRIED**3], key=lambda record: len(premises(record)))
    own = premises(record)
    with suppress(Undecided):
        if len(own) > _FEW and not solver.missing:  # the other answers will narrow it down
            return
    if _is_refuted(_body(solver, Learned(solver.uniform_head()), [*lone, record], scores=False)):
        basis = f", which follow from {_places(own)}" * bool(own)
        words = f"{record.place} lies outside the range of its tokens' values{basis}"
        raise Conflict(words, [record, *own], _checked(solver))


def _conflict(solver: Solver, others: Others, proved: bool) -> Conflict:
    [worst], suspects = others.worst(1), others.suspects()
    words = (
        f"{worst.place} {'contradicts' if proved else 'seems to contradict'} the {len(solver.basis):,} "
        "answers that determine a head. If just one answer is wrong, it is most likely "
        f"{' or '.join(x.place for x in suspects)}"
    )
    named = [*suspects, *[worst] * all(worst is not x for x in suspects)]
    return Conflict(words, named, _checked(solver) if proved else None)


def require_no_contradiction(solver: Solver, learned: Learned, others: Others) -> None:
    basis = [record for record in solver.basis if record]
    if _is_refuted(_body(solver, learned, [*basis, *others.worst(_TRIED)])):
        raise _conflict(solver, others, proved=True)


def centred(solver: Solver) -> tuple[Floats, Learned, Others, float]:
    """The moves that make a head give all answers, if any are found; the head; and its misfit."""
    records, moves = solver.designer.records, np.zeros(len(solver.basis))
    learned = solver.head()
    if (others := Others(solver, learned.model, records)).are_met:
        return moves, learned, others, 0
    if learned.exact:
        learned = solver.head(recognising=False)
        others = Others(solver, learned.model, records)
    used = {id(record) for record in solver.basis}
    rest = (
        others
        if len(used) <= _MOST_CENTRED
        else Others(solver, learned.model, [y for y in records if id(y) not in used])
    )
    centre, largest = rest.centring() if rest.records else (moves, 0)
    if largest < 1:
        moved = solver.head(centre, recognising=False)
        if (after := Others(solver, moved.model, records)).are_met:
            return centre, moved, after, largest
    return moves, learned, others, largest


def proved_head(solver: Solver) -> tuple[Certified, Learned, dict[str, Any]]:
    """For complete systems. Raises Conflict, or Undecided if the checker proves no bound."""
    _, learned, others, largest = centred(solver)
    if not others.are_met:
        require_no_contradiction(solver, learned, others)
        if largest > _CLEARLY_OUT:
            raise _conflict(solver, others, proved=False)
    body = _body(solver, learned, solver.designer.records)
    try:
        # The other answers do not change the radius, and sharp ones make it far smaller than is claimed.
        is_sharp = learned.exact and learned.score_error < 2.0**-200
        known = None if is_sharp else smallest_radius(_body(solver, learned, [y for y in solver.basis if y]))
        return (
            prove_recovery(body, solver.problem.max_denominator if learned.exact else None, known),
            learned,
            body,
        )
    except checker.Rejected as failure:
        raise Undecided(
            f"the checker could not confirm a bound ({failure}); give a smaller {keyword('tolerance')}"
        ) from None
    except Mismatch:
        raise _conflict(solver, others, proved=True) from None


def accepted_pair(left: AnyModel, right: AnyModel, **scope: Any) -> tuple[Certificate, list[str]]:
    """Raises as the checker does."""
    data = certificate_bytes("ambiguity", 3, left=model_to_data(left), right=model_to_data(right), **scope)
    return Certificate(data), checker.verify(data)


class Pair(NamedTuple):
    heads: tuple[AnyModel, AnyModel]
    certificate: Certificate
    sentences: list[str]


def both_fitting(left: AnyModel, right: AnyModel, records: Sequence[Record]) -> Pair | None:
    """If the checker accepts that."""
    entries = [*map(transcript_entry, _exchanges(records))]
    try:
        return Pair((left, right), *accepted_pair(left, right, queries=len(entries), transcript=entries))
    except checker.Rejected:
        return None


def two_heads(solver: Solver, guessed: Sequence[Solver]) -> Pair | None:
    """For systems that lack an answer: two heads that differ in that one, if both give all the others."""
    records = solver.designer.records
    if guessed:
        left, right = (centred(each)[1].model for each in guessed)
        if Others(guessed[0], left, records).are_met and (found := both_fitting(left, right, records)):
            return found
    moves, learned, others, _ = centred(solver)
    missing = [k for k, record in enumerate(solver.basis) if record is None]
    for k in missing[::-1][:_TRIED] if others.are_met else ():
        right = solver.head(moves + (np.arange(len(moves)) == k), recognising=learned.exact).model
        if Others(solver, right, records).are_met and (found := both_fitting(learned.model, right, records)):
            return found
    return None
