"""family → oracle → member → validation → the strongest claim that the checker accepts."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactattn.ambiguity.families.request import (
    bound_of,
    deadline_of,
    family_function,
    fixed_values,
    lengths_up_to,
)
from exactattn.checker.parsing.formulas import MAX_DIM
from exactattn.errors import InputError, Undecided
from exactattn.families.design import Design
from exactattn.families.elimination.effort import Effort, OutOfReach
from exactattn.families.members import beyond
from exactattn.families.points import generic_ranks
from exactattn.families.reading import Reading, read_family
from exactattn.keywords import keyword
from exactattn.learners.family.learner import Estimate, learn_member
from exactattn.learners.family.observing import Inputs
from exactattn.learners.family.validation import Misfit, confirm_member
from exactattn.learners.problem import Problem
from exactattn.numbers.arguments import whole
from exactattn.numbers.balls import ZERO
from exactattn.numbers.scalars import to_fraction
from exactattn.oracle.asking import Oracle
from exactattn.recovery.families import outcomes
from exactattn.recovery.families.certifying import Proved, prove_globally, prove_locally
from exactattn.recovery.options import LAYER_OPTIONS, Options
from exactattn.recovery.outcome import Outcome
from exactattn.recovery.pipeline import conduct
from exactattn.recovery.result import Recovery
from exactattn.recovery.setup import (
    Target,
    format_of,
    open_target,
    oracle_for,
    require_fit_answers,
    unpromised,
    with_promises,
)
from exactattn.recovery.statements import lengths_tested, premise
from exactattn.targets.members import member_source, random_member

_EFFORT = 400_000_000  # some minutes
_OF_HEADS = ("heads", "bias", "scale", "low_rank", "rank", "hidden", "method", "norm_bound", "margin")


@dataclass(frozen=True)
class _Run:
    name: str
    reading: Reading
    target: Target
    oracle: Oracle
    options: Options
    bound: Fraction
    deadline: float
    certifying: bool

    def _globally(self, estimate: Estimate) -> Proved | str:
        """Or the reason why not."""
        if not self.oracle.sharp:
            return f"that needs exact answers, without a {keyword('tolerance')}"
        effort = Effort(_EFFORT, self.deadline, self.options.progress)
        try:
            return prove_globally(self.oracle, self.target.problem, estimate, self.bound, effort)
        except OutOfReach as reason:
            return str(reason)

    def _short_of_global(self, estimate: Estimate, why: str, caveats: list[str]) -> Outcome:
        family, oracle = self.reading.family, self.oracle
        if oracle.format is not None and not oracle.tolerance:
            reason = unpromised()
        else:
            self.options.report("checking")
            try:
                proved = prove_locally(estimate, estimate.rows, to_fraction(oracle.tolerance))
            except OutOfReach as failure:
                reason = str(failure)
            else:
                caveats = [f"There is no claim about all members, since {why}.", *caveats]
                return outcomes.proved(self.name, proved, caveats)
        if self.certifying:
            raise Undecided(f"a member fits, but not even the local claim was proved, since {reason}")
        return outcomes.estimated(self.name, family, estimate, lengths_tested(oracle), reason)

    def outcome(self) -> Outcome:
        reading, oracle, problem = self.reading, self.oracle, self.target.problem
        design, rng = Design(reading.family, None, reading.rounded), problem.rng("family")
        generic = generic_ranks(design, rng)
        inputs = Inputs(oracle, reading.family, generic.theta, rng)
        estimate = learn_member(inputs, problem, generic.rank, self.options.report)
        is_isolated = len(estimate.columns) == len(estimate.theta)
        if is_isolated and (large := beyond(reading.family, estimate.theta, self.bound)):
            raise Undecided(f"the member that fits the answers has {large}; raise it")
        try:
            fresh = confirm_member(inputs, reading, estimate)
        except Misfit as misfit:
            # Only an elimination shows that no other member could do better.
            proved = self._globally(estimate) if is_isolated else "it is not the only one that fits"
            return outcomes.misfitting(self.name, misfit, proved)
        if not is_isolated:
            return outcomes.ambiguous(
                self.name, reading, design, generic, estimate, lengths_tested(oracle), rng
            )
        caveats = [
            *premise(self.target, oracle),
            f"That the target is in the family is assumed, and was tested on {lengths_tested(oracle)}.",
        ]
        if isinstance(proved := self._globally(estimate), str):
            return self._short_of_global(estimate, proved, caveats)
        evidence = proved.claim.evidence
        caveats.append("The certificate keeps only the answers that its proof uses.")
        if any(y.rules_out(twin, evidence.radius) for twin in evidence.members[1:] for y in fresh):
            caveats.append(
                "The claim allows a twin that a fresh answer rules out, so it is another function. A larger "
                f"{keyword('length')} may remove it."
            )
        return outcomes.proved(self.name, proved, caveats)


def _hidden_member(reading: Reading, bound: Fraction, options: Options) -> Target:
    options.refuse("batched", "layer", "head", "output", why="applies to a target; name one, or leave it out")
    theta, tolerance = random_member(Design(reading.family), bound, options.seed), options.tolerance or ZERO
    source = member_source(reading, theta, format_of(options.answers or "exact"), tolerance)
    return with_promises(
        Target(source, reading.family.dim, Problem(), tolerance, None, is_random_member=True), options
    )


def run_family(given: Any, options: Options, *, certifying: bool) -> Recovery:
    """With no target, a random member is hidden."""
    deadline, bound = deadline_of(options.timeout), bound_of(options.bound)
    others = (*_OF_HEADS, *LAYER_OPTIONS, "learner", "relu_learner")
    options.refuse(
        *others, why=f"does not combine with {keyword('family')}, whose formula says all; leave it out"
    )
    if options.answers == "labels":
        raise InputError(f"no learner combines {keyword('family')} with labels; drop one of them")
    name, function = family_function(options.family)
    target = None if given is None else open_target(given, options, learning=False)
    if (dim := target.dim if target else options.dim) is None:
        raise InputError(f"name a target, or give {keyword('dim')} for a random member")
    whole(dim, "the width of a family", 1, MAX_DIM)
    reading = read_family(function, dim, lengths_up_to(options.length), fixed_values(options.fix))
    target = target or _hidden_member(reading, bound, options)
    require_fit_answers(target, options, certifying=certifying)
    oracle = oracle_for(target, options)
    run = _Run(name, reading, target, oracle, options, bound, deadline, certifying)
    return conduct(oracle, target, options, "family", run.outcome)
