"""The sentences that stand beside a result: what it assumes, and what to try next."""

from fractions import Fraction

from exactattn.errors import counted
from exactattn.keywords import keyword
from exactattn.learners.problem import Learned, Problem
from exactattn.models import AnyModel, Transformer
from exactattn.models.kinks import reduced
from exactattn.numbers.scalars import scientific, to_fraction
from exactattn.oracle.asking import Oracle
from exactattn.recovery.setup import Target


def premise(target: Target, oracle: Oracle) -> list[str]:
    """What must hold of the answers for a proved claim to be about the target."""
    if oracle.tolerance:
        rounding = ", plus eight roundings of its format" if oracle.format else ""
        tolerance = scientific(to_fraction(oracle.tolerance), 6, up=True)
        if target.vocabulary is not None:
            return [f"Assumed: every answer is within {tolerance} of the true value{rounding}."]
        largest = scientific(to_fraction(oracle.largest_entry), 2, up=True)
        bounded = f" If that holds only of short tokens, give {keyword('max_token_norm')}."
        return [
            f"Assumed: every answer is within {tolerance} of the true value{rounding}, on tokens with "
            f"entries up to {largest}.{bounded if oracle.max_token_norm is None else ''}"
        ]
    if target.model or target.is_random_member:
        return []
    if oracle.labels:
        return [
            "Assumed: every label is the sign of the true output, even a few dozen roundings from the "
            "boundary."
        ]
    return ["Assumed: every answer of f(X, bits) is within 2^-bits of the true value."]


def _parts(problem: Problem, model: AnyModel) -> tuple[int, int, str]:
    """How many were found, the bound on them, and what they are."""
    if isinstance(model, Transformer):
        return len(reduced(model).signs), problem.hidden or 0, "kink"
    return len(model.heads), problem.heads, "head"


def narrower_class(problem: Problem, learned: Learned) -> str | None:
    """What a certificate of this model assumes, if the user did not."""
    if cross := (learned.evidence or {}).get("cross"):
        rank, dim = len(cross["rows"]), learned.model.dim
        return f"of rank at most {rank}" if rank < min(problem.rank or dim, dim) else None
    found, bound, noun = _parts(problem, learned.model)
    return f"with at most {counted(found, noun)}" if found < bound else None


def fewer_parts(problem: Problem, model: AnyModel) -> list[str]:
    found, bound, noun = _parts(problem, model)
    if found >= bound:
        return []
    return [
        f"Found {counted(found, noun)}, fewer than the bound of {bound}. The proof covers models "
        f"with at most {found}. It does not rule out one with more, whose other {noun}s could be too faint "
        "to show."
    ]


def lengths_tested(oracle: Oracle) -> str:
    coverage = oracle.coverage
    tested = f"{coverage.answers} fresh queries of up to {coverage.length} tokens"
    tested += f" (it raised an error on {coverage.too_long}, twice)" if coverage.too_long else ""
    tested += f", with entries up to {scientific(coverage.entry)}" if coverage.entry else ""
    return tested + (
        f", with scores up to {scientific(to_fraction(coverage.score), 2)}" if coverage.score else ""
    )


def window_caveat(oracle: Oracle) -> list[str]:
    if not oracle.black_box or oracle.coverage.too_long:
        return []
    return [f"A window of about {oracle.coverage.length:,} tokens or more would not have shown."]


def mismatch(problem: Problem, oracle: Oracle, reason: Exception) -> str:
    finding = (
        f"The target is not {_class_of(problem)}, or its answers are less precise than stated: {reason}."
    )
    if problem.heads > 1 or problem.hidden is not None or oracle.tolerance or oracle.labels:
        return finding
    return (
        f"{finding} If they are rounded or noisy, give {keyword('tolerance')}. If it may have several heads, "
        f"give their most as {keyword('heads')}."
    )


def journal_premise(oracle: Oracle) -> list[str]:
    if not oracle.replayed_queries:
        return []
    answers = f"{oracle.replayed_queries:,} answers came from the journal"
    if not oracle.black_box:
        return [f"{answers}, which was written for this model."]
    return [f"{answers}. The target repeated a sample of them; that it would repeat all is assumed."]


def advice(oracle: Oracle, model: AnyModel, radius: Fraction) -> list[str]:
    """For a bound too wide to tell W from zero: it shrinks in proportion to the tolerance."""
    if not oracle.tolerance or (largest := to_fraction(abs(model.heads[0].W).max())) >= radius:
        return []
    goal = (largest or radius) / 10
    enough = scientific(to_fraction(oracle.tolerance) * goal / radius, 1)
    return [
        "The bound is wider than every entry of W. "
        f"A tolerance of about {enough} would bring it down to {scientific(goal, 1)}."
    ]


def _class_of(problem: Problem) -> str:
    if problem.hidden is not None:
        return f"a one-layer Transformer with at most {problem.hidden} units"
    heads = "one head" if problem.heads == 1 else f"a sum of at most {problem.heads} heads"
    rank = f" of rank at most {problem.rank}" if problem.rank else ""
    biases = "" if problem.bias else f" without biases (see {keyword('bias')})"
    return heads + rank + biases


def spending(oracle: Oracle) -> str:
    """For a run that ends in an error."""
    spent = f"Queries spent: {oracle.queries:,}."
    if not oracle.queries - oracle.validation_queries:
        return spent
    if oracle.journal is None:
        return f"{spent} With {keyword('journal')}, a rerun would not ask them again."
    return f"{spent} Their answers are kept in {oracle.journal.name}; run again to go on from there."
