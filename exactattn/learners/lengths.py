"""Validating a target that takes only so many tokens. An error is believed to be a limit once it repeats."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from exactattn.errors import Overflow, TargetFailure, Undecided
from exactattn.oracle.asking import Oracle

Result = TypeVar("Result")
Row = TypeVar("Row")  # a token, in any form

_DECISIVE = 3  # on two tokens, heads with opposite W pass for one that averages
_MOST_RECOVERIES = 4  # of a target that fails and then answers the same query


def as_long_as_it_goes(
    oracle: Oracle, query: Sequence[Row], ask: Callable[[Sequence[Row]], Result]
) -> list[Result]:
    """What `ask` makes of the query, or of even choices of its tokens if so many are not to be had.

    A length is too long only if the target fails on it, answers with one token fewer, and fails on it again.
    """
    coverage, results = oracle.coverage, []

    def attempt(length: int) -> TargetFailure | None:
        """A failure at a length that has worked is an error, unless it passes at once."""
        for last_chance in (False, True):
            try:
                results.append(ask([query[k * (len(query) - 1) // (length - 1)] for k in range(length)]))
            except Overflow:  # that is a matter of size, and no limit on the length
                raise
            except TargetFailure as failure:
                if length > max(coverage.length, _DECISIVE - 1):
                    return failure
                if last_chance:
                    raise
            else:
                break
        coverage.answers, coverage.length = coverage.answers + 1, max(coverage.length, length)
        return None

    def shortest_failing(fails: int) -> int:
        while fails - (works := max(coverage.length, _DECISIVE - 1)) > 1:
            if attempt(middle := (works + fails) // 2):
                fails = middle
        return fails

    with oracle.validating():
        wanted = min(len(query), coverage.too_long - 1) if coverage.too_long else len(query)
        wanted = min(wanted, oracle.max_length or wanted)
        for _ in range(_MOST_RECOVERIES):
            if (failure := attempt(wanted)) is None:
                return results
            fails = shortest_failing(wanted)
            attempt(fails - 1)
            if (failure := attempt(fails)) is not None:
                if fails == _DECISIVE:
                    raise Undecided(
                        f"the target takes no more than {fails - 1} tokens, on which several heads can pass "
                        f"for one. On {fails}, {str(failure).splitlines()[0]}"
                    )
                coverage.too_long = fails
                return results
            if fails == wanted:
                return results
    raise Undecided(f"the target keeps failing on {wanted:,} tokens, but at no fixed length; run it again")
