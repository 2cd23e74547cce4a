"""A member of a family from recorded answers, by least squares and the local claim.

Sums of heads take this way too, and so does one head whose linear systems are incomplete.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from exactattn import checker
from exactattn.checker.certificates import MemberCertificate, Observation
from exactattn.errors import InputError, Undecided, counted, listed
from exactattn.families import matrix, mix, softmax, vector
from exactattn.families.design import Design, Point
from exactattn.families.elimination.effort import OutOfReach
from exactattn.families.points import generic_ranks
from exactattn.families.reading import Reading
from exactattn.keywords import keyword
from exactattn.learners.family.fitting import Samples
from exactattn.learners.family.learner import Estimate
from exactattn.learners.family.recorded import fitted_to, second_member, telling_inputs
from exactattn.learners.family.validation import Fresh
from exactattn.learners.problem import Problem
from exactattn.models import AnyModel, Head, Model
from exactattn.numbers.balls import ZERO
from exactattn.numbers.matrices import floats
from exactattn.numbers.scalars import to_fraction
from exactattn.numbers.tokens import GivenToken, Record
from exactattn.recovery.families import outcomes
from exactattn.recovery.families.certifying import accepted, prove_locally
from exactattn.recovery.families.found import FoundMember
from exactattn.recovery.outcome import Outcome, undecided
from exactattn.recovery.result import NOTHING_OPEN, Gaps
from exactattn.recovery.setup import unpromised

_LONG_TESTS, _NAMED, _LARGE = 4, 3, 16


@dataclass(frozen=True)
class Heads:
    """A sum of heads, as a family."""

    problem: Problem

    def _names(self, letter: str) -> list[str]:
        return [letter] if self.problem.heads == 1 else [f"{letter}{h}" for h in range(self.problem.heads)]

    def __call__(self, X: sympy.Matrix) -> sympy.Matrix:
        square, bias, dim = self.problem.scale.signed_square, self.problem.bias, X.cols
        scale = sympy.sign(square) * sympy.sqrt(sympy.Rational(abs(square)))
        total = sympy.Matrix([sympy.Symbol("c") if bias else 0])
        for W, u, v in zip(*map(self._names, "Wuv"), strict=True):
            pull = matrix(W, dim, dim) * X[-1, :].T + (vector(u, dim) if bias else sympy.zeros(dim, 1))
            total += mix(X, softmax(X * pull * scale), v)
        return total

    def values_of(self, model: AnyModel) -> dict[str, Any]:
        values = {"c": model.formula.c[0]}
        for head, *names in zip(model.heads, *map(self._names, "Wuv"), strict=True):
            for name, array in zip(names, (head.W, head.u, head.v), strict=True):
                values |= {"_".join([name, *map(str, index)]): x for index, x in np.ndenumerate(array)}
        return values

    def model_of(self, values: Mapping[str, Any], dim: int) -> Model:
        def row(name: str) -> list[Any]:
            return [values.get(f"{name}_{k}", 0) for k in range(dim)]

        each = zip(*map(self._names, "Wuv"), strict=True)
        heads = [
            Head([row(f"{W}_{i}") for i in range(dim)], row(v), u=row(u), scale=self.problem.scale)
            for W, u, v in each
        ]
        return Model(heads, values.get("c", 0))


@dataclass(frozen=True)
class Start:
    """What the linear systems of one head suggest."""

    values: Mapping[str, Any]
    rows: Sequence[Record]  # as many as parameters, if they determine those


def _flat(record: Record, dim: int) -> Point:
    return tuple(to_fraction(x.entries.get(k, ZERO)) for x in record.tokens for k in range(dim))


@dataclass(frozen=True)
class Fit:
    name: str
    reading: Reading
    records: Sequence[Record]
    problem: Problem
    rounding: float  # of answers that promise nothing; 0 if they do
    tokens: Sequence[GivenToken] | None  # those that may be asked, unless all may
    report: Callable[..., None]

    def _observations(self) -> list[tuple[Record, Observation]]:
        family, found = self.reading.family, []
        for record in (record for record in self.records if len(record.tokens) in family.formulas):
            if record.output >= len(family.formulas[len(record.tokens)].outputs):
                raise InputError(f"{record.place}: the family has no output {record.output}")
            mid, rad = record.answer
            ends = to_fraction(mid - rad), to_fraction(mid + rad)
            found.append((record, Observation(_flat(record, family.dim), record.output, ends)))
        return found

    def _require_the_rest(
        self, member: Point, radius: Fraction, used: Sequence[tuple[Record, Observation]]
    ) -> str:
        """Raises Undecided if an answer rules out all members that near. Returns how many were tested."""
        family = self.reading.family
        longer = [record for record in self.records if len(record.tokens) not in family.formulas]
        tested = [(record, family.formula_for(y.x), y.x) for record, y in used]
        for record in longer[:_LONG_TESTS]:
            if (formula := self.reading.formula_on(x := _flat(record, family.dim))) is not None:
                tested.append((record, formula, x))
        fresh = (
            (record, Fresh(replace(f, outputs=f.outputs[record.output :][:1]), x, [record.answer]))
            for record, f, x in tested
        )
        if wrong := [record.place for record, y in fresh if y.rules_out(member, radius)]:
            raise Undecided(f"the member that fits the other answers does not give {listed(wrong[:_NAMED])}")
        untested = len(self.records) - len(tested)
        return (
            f"None of the {counted(len(tested), 'answer')} rules it out."
            + f" {untested:,} more, on longer inputs, were not used." * bool(untested)
        )

    def _isolated(
        self,
        estimate: Estimate,
        used: Sequence[tuple[Record, Observation]],
        rows: Sequence[int],
        certifying: bool,
    ) -> Outcome:
        reason = unpromised()
        if not self.rounding:
            try:
                proof = prove_locally(
                    estimate, rows, to_fraction(max(record.answer.rad for record, _ in used))
                )
            except OutOfReach as failure:
                reason = str(failure)
            else:
                evidence = proof.claim.evidence
                return outcomes.proved(
                    self.name, proof, [self._require_the_rest(evidence.members[0], evidence.radius, used)]
                )
        if certifying:
            raise Undecided(f"a member fits, but not even the local claim was proved, since {reason}")
        return outcomes.estimated(
            self.name, self.reading.family, estimate, counted(len(used), "recorded answer"), reason
        )

    def _two_members(self, estimate: Estimate, observations: tuple[Observation, ...]) -> Outcome:
        family = self.reading.family
        if len(observations) < len(self.records):
            raise Undecided(
                "the short inputs leave some parameters open, and the others were not used; raise "
                f"{keyword('length')}"
            )
        members = second_member(estimate)
        try:
            proof = accepted(MemberCertificate(family, members, observations, None, Fraction(0), None))
        except checker.Rejected as failure:
            raise Undecided(
                "the answers seem to leave some parameters open, but no two members were shown to fit "
                f"({failure})"
            ) from None
        found = FoundMember(self.name, family, members[:1], other=members[1])
        sentence = "Proved: " + " ".join(checker.wording.statements(proof.claim))
        return Outcome("not-identifiable", (sentence,), certificate=proof.certificate, member=found)

    def outcome(self, start: Start | None, certifying: bool) -> Outcome:
        family, rng = self.reading.family, self.problem.rng("family")
        design, used = Design(family, None, self.reading.rounded), self._observations()
        suggested = {*map(id, start.rows if start else ())}
        sizes = [max(map(abs, y.x)) for _, y in used]
        large = _LARGE * sorted(sizes)[len(sizes) // 2]
        # On the few that are far larger than the rest, float64 overflows. They are tested afterwards.
        fitted = [
            pair for pair, size in zip(used, sizes, strict=True) if size <= large or id(pair[0]) in suggested
        ]
        generic, samples = generic_ranks(design, rng), Samples(family, [y for _, y in fitted], self.rounding)
        rows: Sequence[int] = [k for k, (record, _) in enumerate(fitted) if id(record) in suggested]
        theta = floats([start.values[name] for name in family.names]) if start else None
        estimate, rows = fitted_to(samples, generic.rank, self.problem, theta, rows, self.report)
        if len(estimate.columns) == len(family.names):
            return replace(self._isolated(estimate, used, rows, certifying), gaps=NOTHING_OPEN)
        try:
            if len(estimate.columns) == generic.rank:  # no query would help
                outcome = outcomes.ambiguous(
                    self.name,
                    self.reading,
                    design,
                    generic,
                    estimate,
                    counted(len(used), "recorded answer"),
                    rng,
                )
                return replace(outcome, gaps=NOTHING_OPEN)
            outcome = self._two_members(estimate, tuple(y for _, y in used))
        except Undecided as reason:
            outcome = undecided(reason)
        return replace(outcome, gaps=Gaps(None, telling_inputs(estimate, self.tokens, rng)))
