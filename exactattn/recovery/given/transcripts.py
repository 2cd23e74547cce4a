"""What recorded answers prove, with no oracle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactattn.ambiguity.families.request import family_function, fixed_values, lengths_up_to
from exactattn.checker.parsing.formulas import MAX_DIM, MAX_PARAMETERS
from exactattn.errors import InputError, Undecided, counted
from exactattn.families.reading import read_family
from exactattn.formats.transcripts import Transcript, read_transcript
from exactattn.formats.vocabularies import Vocabulary
from exactattn.keywords import keyword
from exactattn.learners.given.designing import Designer
from exactattn.learners.given.fitting import made_up_answers
from exactattn.learners.given.guessing import with_a_guess
from exactattn.learners.given.pools import RealTokens, Rows, spanning_rows
from exactattn.learners.given.readings import Extension
from exactattn.learners.given.solving import Solver
from exactattn.learners.given.spanning import Resolution
from exactattn.learners.problem import Problem
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.floating import FORMATS
from exactattn.numbers.scalars import scientific, to_fmpq, to_fraction
from exactattn.numbers.tokens import Record
from exactattn.recovery.given import outcomes
from exactattn.recovery.given.concluding import Conflict, require_in_range, require_one_answer_each, two_heads
from exactattn.recovery.given.members import Fit, Heads, Start
from exactattn.recovery.options import Options
from exactattn.recovery.outcome import Outcome, undecided
from exactattn.recovery.pipeline import result_of
from exactattn.recovery.result import NOTHING_OPEN, Recovery
from exactattn.recovery.setup import refuse_if_huge

_OF_A_TARGET = ("batched", "layer", "head", "max_queries", "max_length", "journal")
_ROUNDINGS = 8  # of a float answer
_LONGEST, _MOST_GUIDES = 9, 64  # tokens of an input that gets a formula; answers that guide a start
_ONLY_LOCAL = (
    "A claim about all heads needs answers to lone tokens and to pairs that determine the head, and the "
    "transcript has too few."
)


def _with_radii(transcript: Transcript, options: Options) -> tuple[list[Record], float]:
    """The answers as balls; and their rounding, if nothing is promised of them."""
    records, tolerance = transcript.records, options.tolerance or ZERO
    is_promised = transcript.is_enclosed or bool(tolerance)
    format = FORMATS.get(options.answers or ("exact" if is_promised else "float64"))
    sizes = np.array([max(abs(x.floats).max() for x in record.tokens) for record in records])
    answers = np.array([abs(float(record.answer.mid)) for record in records])
    # An output may be small by cancelling, so its rounding goes by the size of its tokens too.
    ratio = 0 if is_promised else np.median(answers / np.maximum(sizes, np.finfo(float).tiny))
    roundings = _ROUNDINGS * (format.eps if format else 0) * np.maximum(answers, ratio * sizes)
    balls = (
        Ball(y.answer.mid, y.answer.rad + tolerance + to_fmpq(float(more)))
        for y, more in zip(records, roundings, strict=True)
    )
    widened = [record._replace(answer=answer) for record, answer in zip(records, balls, strict=True)]
    return widened, 0.0 if is_promised else (format or FORMATS["float64"]).eps


@dataclass(frozen=True)
class _Run:
    records: Sequence[Record]
    dim: int
    problem: Problem
    rounding: float
    vocabulary: Vocabulary | None
    options: Options
    certifying: bool

    @property
    def _resolution(self) -> Resolution:
        shares = [
            float(y.answer.rad / abs(y.answer.mid)) for y in self.records if y.answer.rad < abs(y.answer.mid)
        ]
        return Resolution(float(np.median(shares or [0])))

    def _rows(self) -> Rows | None:
        return None if self.vocabulary is None else spanning_rows(self.vocabulary, self._resolution)

    def as_a_family(self, start: Start | None = None) -> Outcome:
        options, heads = self.options, Heads(self.problem)
        name, function = ("of heads", heads) if options.family is None else family_function(options.family)
        asked = lengths_up_to(options.length)
        lengths = {len(y.tokens) for y in self.records if len(y.tokens) <= (options.length or _LONGEST)}
        if not lengths:
            raise InputError(
                f"every input has over {options.length or _LONGEST} tokens; raise {keyword('length')}, up to "
                "16"
            )
        reading, rows = (
            read_family(function, self.dim, {*lengths, *asked}, fixed_values(options.fix)),
            self._rows(),
        )
        fit = Fit(
            name,
            reading,
            self.records,
            self.problem,
            self.rounding,
            rows.tokens if rows else None,
            options.report,
        )
        outcome = fit.outcome(start, self.certifying)
        if options.family is not None or outcome.member is None:
            return outcome
        sides = outcome.member.witness
        pair = sides and (heads.model_of(sides["left"], self.dim), heads.model_of(sides["right"], self.dim))
        gaps = outcome.gaps._replace(witness=pair or None)
        return replace(outcome, model=heads.model_of(outcome.member.values, self.dim), gaps=gaps)

    @property
    def is_small(self) -> bool:
        """Enough to be treated as a family."""
        return (
            self.dim <= MAX_DIM
            and self.problem.heads * self.dim * (self.dim + 1 + self.problem.bias) < MAX_PARAMETERS
        )

    def _beyond_the_systems(self, solver: Solver, guessed: Sequence[Solver]) -> Outcome:
        """Where other answers see what the systems lack."""
        if not self.is_small:
            raise Undecided(
                f"the answers outside the linear systems are used only up to {MAX_PARAMETERS} parameters"
            )
        own, nearest = {*map(id, self.records)}, guessed[0] if guessed else solver
        basis = [record for record in nearest.basis if record and id(record) in own]
        used = {*map(id, basis)}
        guides = [y for y in self.records if id(y) not in used and len(y.tokens) <= _LONGEST][:_MOST_GUIDES]
        if not guides or not all(x.record for x in nearest.lone):
            return self.as_a_family()
        moves, telling = made_up_answers(nearest, guides)
        spare = sorted((y for y in guides if y not in telling), key=lambda y: len(y.tokens))[
            : len(guessed[:1])
        ]
        model = nearest.head(moves, recognising=False).model
        return self.as_a_family(Start(Heads(self.problem).values_of(model), [*basis, *telling, *spare]))

    def _incomplete(self, solver: Solver) -> Outcome:
        guessed, missing = with_a_guess(solver), solver.missing
        if guessed:
            missing = [*((x.token,) for x in solver.lone if x.record is None), *guessed[0].missing]
        if pair := two_heads(solver, guessed):
            outcome = outcomes.ambiguous(pair)
        else:
            try:
                outcome = self._beyond_the_systems(solver, guessed)
            except Undecided as reason:
                outcome = undecided(reason)
        if outcome.status == "local":
            outcome = replace(outcome, statements=(*outcome.statements, _ONLY_LOCAL))
        return replace(outcome, gaps=outcome.gaps._replace(next_queries=outcomes.written(missing, self.dim)))

    def as_one_head(self) -> Outcome:
        extension, rows = Extension(self.dim, self.problem.bias), self._rows()
        zeros = (
            rows.zeros(extension)
            if rows and all(x.row is not None for y in self.records for x in y.tokens)
            else ((), ())
        )
        pool = rows if rows and (any(zeros) or not rows.directions.lacks) else RealTokens(self.dim)
        solver = Solver(Designer(self.records, extension, pool, self._resolution, *zeros), self.problem)
        try:
            require_one_answer_each(self.records)
            require_in_range(solver)
            if solver.is_flat:
                return outcomes.flat(solver)
            if solver.missing:
                return self._incomplete(solver)
            tested = counted(len(self.records), "recorded answer")
            outcome, recovery = (
                (outcomes.estimated(solver, self.rounding, tested), None)
                if self.rounding
                else outcomes.proved(solver, [])
            )
        except Conflict as conflict:
            return outcomes.conflicting(
                conflict,
                solver,
                is_promised=not self.rounding and (not any(zeros) or self._resolution.is_sharp),
            )
        if rows and self.vocabulary and any(zeros):
            return outcomes.up_to_a_plane(outcome, recovery, rows, self.vocabulary, solver, self.rounding)
        spare = len(self.records) - len(solver.basis)
        tests = f"that is tested by {spare:,} of them" if spare else "no answer is left over to test that"
        return replace(
            outcome, statements=(*outcome.statements, f"That one head gave the answers is assumed; {tests}.")
        )


def run_transcript(vocabulary: Vocabulary | None, options: Options, *, certifying: bool) -> Recovery:
    options.refuse(
        *_OF_A_TARGET, why=f"applies to a target, and {keyword('transcript')} has none; leave it out"
    )
    if options.family is not None:
        options.refuse(
            "heads", "bias", "scale", why=f"does not combine with {keyword('family')}; leave it out"
        )
    options.report("reading")
    transcript = read_transcript(options.transcript, options.dim, vocabulary)
    options = replace(
        options, **{name: x for name, x in transcript.stated.items() if not options.given(name)}
    )
    records, rounding = _with_radii(transcript, options)
    if certifying and rounding:
        raise InputError(
            f"a number alone does not say how good it is; give {keyword('tolerance')}, or write each answer "
            "as [low, high], or use `recover`"
        )
    if options.output is not None:
        records = [record._replace(output=0) for record in records if record.output == options.output]
    if not records or (options.family is None and any(record.output for record in records)):
        raise InputError(
            f"heads are learned from one output; choose one that has answers with {keyword('output')}"
        )
    refuse_if_huge(transcript.dim, 1, options)
    promised = options.given("bias", "scale", "max_denominator", "heads", "seed")
    problem = Problem(**{name: getattr(options, name) for name in promised})
    run = _Run(records, transcript.dim, problem, rounding, vocabulary, options, certifying)
    if problem.heads > 1 and options.family is None and not run.is_small:
        raise InputError(
            f"several heads are learned from a transcript only up to {MAX_PARAMETERS} parameters"
        )
    try:
        outcome = run.as_a_family() if options.family is not None or problem.heads > 1 else run.as_one_head()
    except Undecided as reason:
        outcome = undecided(reason, NOTHING_OPEN)
    notes = []
    if options.tolerance and outcome.status != "undecided":
        notes.append(
            f"Assumed: every answer is within {scientific(to_fraction(options.tolerance), 6, up=True)} of "
            "the true value."
        )
    if wanted := outcome.gaps.next_queries:
        notes.append(
            f"`next_queries`, in the result and its JSON, lists {counted(len(wanted), 'input')} whose "
            "answers should settle what is open."
        )
    return result_of(replace(outcome, statements=(*outcome.statements, *notes)), "transcript", problem.bias)
