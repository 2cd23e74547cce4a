"""What a run establishes about a member of a family, in the result's terms."""

import shlex
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactattn.ambiguity.families.api import evidence_at
from exactattn.ambiguity.families.identification import Identification
from exactattn.checker.eliminations import Elimination
from exactattn.checker.formulas import Family
from exactattn.checker.wording import statements
from exactattn.errors import Undecided, quote, some_of
from exactattn.families.design import Design, Point
from exactattn.families.ranks import Ranks
from exactattn.families.reading import Reading
from exactattn.keywords import keyword
from exactattn.learners.family.learner import Estimate
from exactattn.learners.family.validation import Misfit
from exactattn.numbers.scalars import float_above, scientific
from exactattn.recovery.families.certifying import Proved
from exactattn.recovery.families.found import FoundMember
from exactattn.recovery.outcome import Outcome
from exactattn.recovery.result import RecoveryStatus

_DIGITS = 17  # of a value that is not known exactly; as many as a float64 has


def _decimals(estimate: Estimate) -> Point:
    return tuple(
        x if estimate.exact or x.denominator < 1_000 else Fraction(scientific(x, _DIGITS))
        for x in estimate.theta
    )


def proved(name: str, proof: Proved, caveats: Sequence[str]) -> Outcome:
    claim, evidence = proof.claim, proof.claim.evidence
    status: RecoveryStatus = "local"
    if isinstance(evidence.proof, Elimination):
        status = "enclosed" if claim.max_denominator is None else "exact"
    bound = {"exact": 0.0, "enclosed": float_above(evidence.radius)}.get(status)
    sentences = ("Proved: " + " ".join(statements(claim)), *caveats)
    found = FoundMember(name, evidence.family, evidence.members, is_exact=status == "exact")
    return Outcome(status, sentences, error_bound=bound, certificate=proof.certificate, member=found)


def estimated(name: str, family: Family, estimate: Estimate, tested: str, why: str) -> Outcome:
    """Where errors are as large as the values, validation would pass almost any target."""
    values = zip(family.names, estimate.theta, estimate.errors, strict=True)
    if loose := [parameter for parameter, x, error in values if error > max(1.0, abs(float(x))) / 2]:
        raise Undecided(f"a member fits, but the answers are too coarse to determine {some_of(loose)}")
    error = (
        f" Each value is likely off by {estimate.errors.max():.0e} or less." if estimate.errors.any() else ""
    )
    sentences = (
        f"Validated, not proved: the member matches the target on {tested}.{error} There is no "
        f"certificate, since {why}.",
        "Other members may give the same answers, as when two heads are swapped.",
    )
    return Outcome("estimated", sentences, member=FoundMember(name, family, (_decimals(estimate),)))


def misfitting(name: str, misfit: Misfit, proof: Proved | str) -> Outcome:
    """`proof` is an elimination for the member that failed validation, or the reason why there is none."""
    if isinstance(proof, str):
        raise Undecided(
            f"{misfit.words}. Either the target is outside the family, or another member fits. That none "
            f"does is not proved, since {proof}"
        )
    evidence = proof.claim.evidence
    if not all(misfit.fresh.rules_out(member, evidence.radius) for member in evidence.members):
        raise Undecided(
            f"{misfit.words}. A twin or a member very near it may do better; try a larger "
            f"{keyword('length')} or {keyword('max_denominator')}"
        )
    twins = " and its twins" * (len(evidence.members) > 1)
    sentences = (
        f"The target is no member of the family {quote(name)} within {keyword('bound')}, or its answers are "
        f"less precise than stated: {misfit.words}.",
        f"The checker accepted that only members near this one{twins} give the answers on tiny tokens, and "
        "Arb showed that none of those gives the fresh one.",
    )
    return Outcome("mismatch", sentences)


def _advice(reading: Reading, fix: dict[str, Fraction]) -> str:
    if late := [name for name in fix if name in reading.late]:
        longer = keyword("length", max(reading.late[name] for name in late))
        return f"Only longer inputs have {some_of(late)}; give {longer}, or {keyword('fix')}."
    if keyword("fix").startswith("--"):
        written = " ".join(keyword("fix", shlex.quote(f"{name}={x}")) for name, x in fix.items())
    else:
        written = keyword("fix", {name: str(x) for name, x in fix.items()})
    return f"To learn the others, take these as known, at these values or at your own: {written}"


def ambiguous(
    name: str,
    reading: Reading,
    design: Design,
    generic: Ranks,
    estimate: Estimate,
    tested: str,
    rng: np.random.Generator,
) -> Outcome:
    """For a member that the answers leave free in some direction. A no needs a witness."""
    family, member = reading.family, _decimals(estimate)
    fix = {family.names[k]: x for k, x in enumerate(member) if k not in estimate.columns}
    result = Identification(name, reading, design, *evidence_at(design, generic, member, rng), True)
    if result.verdict != "not-identifiable":
        raise Undecided(
            f"a member fits, but the answers hardly depend on {some_of(list(fix))} there, and no witness was "
            f"proved. {_advice(reading, fix)}".rstrip(".")
        )
    sentences = (
        f"This member matches the target on {tested}, and so do others. These changes leave its outputs "
        f"as they are: {'; '.join(result.directions)}.",
        result.statements[0],
        _advice(reading, fix),
    )
    found = FoundMember(name, family, (member,), result, fix)
    return Outcome("not-identifiable", sentences, certificate=result.certificate, member=found)
