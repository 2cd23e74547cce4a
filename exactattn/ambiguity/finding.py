"""`witness`: pairs of parameter sets that compute one function, or the reason why there are none."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from exactattn.ambiguity import smt
from exactattn.ambiguity.constraints import unmet
from exactattn.ambiguity.deadline import Deadline
from exactattn.ambiguity.entries import constrained_pairs
from exactattn.ambiguity.factors import refactored_pairs
from exactattn.ambiguity.labelled import free_pairs, twins
from exactattn.ambiguity.obstacles import known_obstacle
from exactattn.ambiguity.orthogonal import orthogonal_pairs
from exactattn.ambiguity.request import MOST_COUNT, Pair, Request, Where, WitnessKind, read_request
from exactattn.ambiguity.solver import Z3
from exactattn.ambiguity.witness import Witness
from exactattn.equivalence.deciding.decision import decide
from exactattn.equivalence.reporting.evidence import certify_pair
from exactattn.equivalence.separating.searching import separate
from exactattn.errors import NoWitness, Undecided
from exactattn.formats.model_data import model_to_data
from exactattn.keywords import keyword
from exactattn.models import Model
from exactattn.numbers.arguments import positive, whole
from exactattn.numbers.scalars import to_fraction

_LONGEST_SEARCH = 10**6  # seconds; a longer timeout might not fit in a float


def _candidates(solver: Z3, request: Request, where: Where | None) -> Iterator[Pair | None]:
    if request.kind == "factors":
        return refactored_pairs(solver, request)
    if where is not None:
        return constrained_pairs(solver, request, where)
    if request.orthogonal:
        return orthogonal_pairs(solver, request)
    return twins(solver, request, request.given) if request.given else free_pairs(solver, request)


def _confirmed(left: Model, right: Model, request: Request, deadline: Deadline) -> Witness:
    """Two confirmations that share nothing with the search: the checker's, and an SMT proof."""
    deadline.check()
    if broken := unmet(request, left, right):
        raise Undecided(f"the search gave a pair that does not meet {broken}; try another {keyword('seed')}")
    separation = separate(left, right, decide(left, right)) if request.length else None
    claim = {"length": request.length, "distinct": request.distinct}
    deadline.check()
    certificate, statements = certify_pair("witness", claim, left, right, separation)
    smt_length, text = request.length or 3, None
    entries = (request.heads + request.twin_heads) * request.dim * (request.dim + left.outputs)
    if entries <= smt.MOST_ENTRIES:
        deadline.check()
        text = smt.agreement_query(left, right, smt_length)
        if smt.solve(text, deadline.check()) != "unsat":
            deadline.check()
            raise Undecided(
                "the checker accepts the pair, but z3 did not finish its second proof; try a smaller size"
            )
    return Witness(
        left, right, request.length, certificate, text, smt_length, tuple(statements), separation, request
    )


def _identity(left: Model, right: Model, ordered: bool) -> frozenset[Any]:
    """Equal for two pairs that differ only in the order of sides or, unless `ordered`, of heads."""
    sides = ([repr(head) for head in model_to_data(m, listed=True)["heads"]] for m in (left, right))
    return frozenset(tuple(heads) if ordered else frozenset(Counter(heads).items()) for heads in sides)


def witnesses(
    count: int,
    dim: int | None = None,
    heads: int | None = None,
    *,
    of: Any = None,
    kind: WitnessKind = "shared",
    length: int | None = None,
    distinct: bool = False,
    max_entry: float | Fraction | str | None = None,
    rank: int | None = None,
    twin_heads: int | None = None,
    orthogonal: bool = False,
    where: Where | None = None,
    seed: int = 0,
    timeout: float | Fraction | str = 60,
) -> list[Witness]:
    """`count` witnesses that differ from each other; the other arguments are those of `witness`."""
    count = whole(count, keyword("count"), 1, MOST_COUNT)
    seconds = min(to_fraction(positive(timeout, keyword("timeout"))), Fraction(_LONGEST_SEARCH))
    deadline = Deadline(float(seconds))
    request = read_request(
        dim, heads, of, kind, length, distinct, max_entry, rank, twin_heads, orthogonal, where
    )
    solver = Z3(whole(seed, keyword("seed"), 0), deadline)
    if obstacle := known_obstacle(request):
        raise NoWitness(f"no witness exists: {obstacle}")
    found: dict[frozenset[Any], Pair] = {}
    for pair in filter(None, _candidates(solver, request, where)):
        deadline.check()
        found.setdefault(_identity(*pair, ordered=request.kind == "permutation"), pair)
        if len(found) == count:
            return [_confirmed(left, right, request, deadline) for left, right in found.values()]
    raise Undecided(
        f"the search found {len(found)} of {count} witnesses; ask for fewer, or relax the options"
    )


def witness(
    dim: int | None = None,
    heads: int | None = None,
    *,
    of: Any = None,
    kind: WitnessKind = "shared",
    length: int | None = None,
    distinct: bool = False,
    max_entry: float | Fraction | str | None = None,
    rank: int | None = None,
    twin_heads: int | None = None,
    orthogonal: bool = False,
    where: Where | None = None,
    seed: int = 0,
    timeout: float | Fraction | str = 60,
) -> Witness:
    """Two parameter sets of this width and number of heads (2 by default) that compute one function.

    `of` is anything that `load` reads, and becomes the left side. `kind` says how the sides differ. With
    a `length` of 1 or 2 they agree that far and differ later. `distinct` forbids a zero v, and two heads
    of a side with one W. `max_entry` and `rank` bound what is chosen. `twin_heads` is the number of
    heads on the right. `orthogonal` puts the heads of each side on pairwise orthogonal subspaces.
    `where(left, right)` gets two lists of heads whose `.W[i][j]` and `.v[i]` are real z3 terms, and
    returns a formula that the pair must meet. `seed` fixes whatever is drawn at random, and `timeout`
    is the seconds for the whole call, looked at between its steps.

    Raises NoWitness if there is none, and Undecided if neither a pair nor that is established.

    >>> len(witness(1, 2, length=2, distinct=True).input)
    3
    """
    (found,) = witnesses(
        1,
        dim,
        heads,
        of=of,
        kind=kind,
        length=length,
        distinct=distinct,
        max_entry=max_entry,
        rank=rank,
        twin_heads=twin_heads,
        orthogonal=orthogonal,
        where=where,
        seed=seed,
        timeout=timeout,
    )
    return found
