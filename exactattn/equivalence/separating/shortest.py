"""For plain models that differ: an input of the shortest length that shows it, in exact arithmetic."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from flint import fmpq, fmpq_mat

from exactattn import limits
from exactattn.equivalence.deciding.decision import Decision, split
from exactattn.equivalence.separating.separation import Separation
from exactattn.errors import Undecided
from exactattn.models import AnyModel, Head, Model
from exactattn.models.evaluate import exact_evaluator
from exactattn.models.token_sizes import moderate_exponent
from exactattn.numbers.balls import ZERO, Ball
from exactattn.numbers.matrices import exact
from exactattn.numbers.scalars import log2, power_of_two
from exactattn.numbers.tokens import Query, Token, added, dot, scaled, token

_ONE = fmpq(1)
_PLAIN = fmpq(1, 8)  # a gap of this share of the outputs needs no improving


def _total(heads: Sequence[Head], of: Callable[[Head], fmpq_mat], zero: fmpq_mat) -> fmpq_mat:
    return sum((of(head) for head in heads), zero)


def _differing_outputs(A: Model, B: Model, decision: Decision, length: int) -> list[int]:
    """Output coordinates, those on which the values that fail to cancel are largest first."""
    if A.outputs == 1:
        return [0]
    row = fmpq_mat([np.random.default_rng(0).integers(-(2**30), 2**30, A.dim).tolist()]) / 2**30
    zero = fmpq_mat(1, A.outputs)
    sets = [(tuple(range(len(A.heads))), tuple(range(len(B.heads))))]
    sets = sets if length == 1 else [(m.left, m.right) for m in decision.matches if not m.balanced]
    sizes = [abs(x) if length == 1 else ZERO for x in (exact(A.c) - exact(B.c)).entries()]
    for mine, theirs in sets:
        left, right = (
            _total([model.heads[i] for i in members], lambda head: head.value.combine_rows(row), zero)
            for model, members in ((A, mine), (B, theirs))
        )
        sizes = [size + abs(x) for size, x in zip(sizes, (left - right).entries(), strict=True)]
    return sorted((k for k in range(A.outputs) if sizes[k]), key=lambda k: -sizes[k]) or [0]


def _directions(dim: int, rng: np.random.Generator) -> Iterator[Token]:
    """Random vectors of integers, small at first; later ones are generic enough to miss every coincidence."""
    for attempt in itertools.count():
        reach = 1 << (attempt // 8) ** 2
        if x := token(rng.integers(-min(reach, 2**30), min(reach, 2**30) + 1, dim)):
            yield scaled(x, fmpq(1, min(reach, 2**30)))


def _cancelling(keep: Sequence[fmpq], show: Sequence[fmpq]) -> Token:
    """A two-entry x with x·keep = 0 and x·show = 1; empty if the vectors are parallel."""
    p = max(range(len(keep)), key=lambda k: abs(keep[k]))
    ratios = [entry / keep[p] if keep[p] else ZERO for entry in keep]
    i = max(range(len(keep)), key=lambda k: abs(show[k] - ratios[k] * show[p]))
    size = show[i] - ratios[i] * show[p]
    return scaled(added({i: _ONE}, scaled({p: _ONE}, -ratios[i])), 1 / size) if size else {}


def _one_token(A: Model, B: Model, magnify: bool) -> Iterator[Query]:
    left, right = (
        _total(m.heads, lambda head: head.value.exact(), fmpq_mat(A.dim, 1)).entries() for m in (A, B)
    )
    change = [y - x for x, y in zip(left, right, strict=True)]
    best = max(range(A.dim), key=lambda i: abs(change[i]))
    yield [{best: _ONE} if change[best] else {}]
    yield [{}]
    if magnify and change[best]:
        yield [{best: power_of_two(max(0, 1 - log2(change[best])))}]
        yield [_cancelling(left, change)]
    yield from ([x] for x in _directions(A.dim, np.random.default_rng(0)))


def _pull(head: Head, b: Token) -> list[fmpq]:
    return list((head.score.pull(b) * head.scale.approximate(512)).entries())


def _probes(heads: Sequence[Head], length: int, magnify: bool) -> Iterator[Query]:
    """Inputs [a + b; b; …] on which the chosen heads attend neither evenly nor to one token alone."""
    rng, dim = np.random.default_rng(0), heads[0].dim
    directions = _directions(dim, rng)
    for attempt in itertools.count():
        a, b, head = next(directions), next(directions), heads[attempt % len(heads)]
        size = power_of_two(moderate_exponent([head], [a, b]))
        a, b = scaled(a, size), scaled(b, size)
        options = [a, scaled(a, fmpq(2)), scaled(a, fmpq(-4))]
        if magnify and attempt >= 4 and len(heads) > 1:
            # Two heads that nearly coincide: hold the logit of one at 0, and give the other 3.
            mine = _pull(head, b)
            changes = [
                [y - x for x, y in zip(mine, _pull(h, b), strict=True)] for h in heads[:16] if h is not head
            ]
            nearest = min(changes, key=lambda change: max(map(abs, change)))
            if step := _cancelling(mine, nearest):
                options.append(scaled(step, power_of_two(1)))
                values = head.value.exact().entries()
                if free := _cancelling(mine, values) if not dot(step, values) else {}:
                    options.append(
                        added(options[-1], scaled(free, max(map(abs, values)) * max(map(abs, step.values()))))
                    )
        for a in options:
            yield [added(a, b)] + [b] * (length - 1)


def _stretched(query: Query, factor: fmpq) -> Query:
    """(ka, b/k) keeps every aᵀWb and multiplies the gap by k."""
    a, b = added(query[0], scaled(query[-1], -_ONE)), scaled(query[-1], 1 / factor)
    return [added(scaled(a, factor), b)] + [b] * (len(query) - 1)


def _search(
    left: AnyModel, right: AnyModel, decision: Decision, length: int, output: int, magnify: bool
) -> Separation | None:
    if isinstance(left, Model) and isinstance(right, Model) and left.outputs > 1:
        left, right = left.output(output), right.output(output)
    (A, _), (B, _) = split(left), split(right)
    evaluators = [exact_evaluator(model, sparse=False) for model in (left, right)]

    def attempt(query: Query, most_bits: int) -> Separation | None:
        bits = 96
        while bits <= most_bits:
            one, other = (evaluate(query, bits) for evaluate in evaluators)
            if abs(one.mid - other.mid) > (one.rad + other.rad) * 2**30:
                # A point is widened like the rest, since the checker confirms points only for one token.
                rad = power_of_two(-bits) if length > 1 else ZERO
                if abs(one.mid - other.mid) > rad * 2**30:
                    return Separation(query, left.dim, output, Ball(one.mid, rad), Ball(other.mid, rad))
            if not one.rad and not other.rad and one.mid == other.mid:
                break
            bits *= 4
        return None

    unbalanced = [match for match in decision.matches if not match.balanced] or decision.matches
    heads = [A.heads[match.left[0]] if match.left else B.heads[match.right[0]] for match in unbalanced]
    candidates = _one_token(A, B, magnify) if length == 1 else _probes(heads, length, magnify)
    best, patience = None, 12 if left.dim > 128 else 60
    for count, query in enumerate(itertools.islice(candidates, 4 * patience)):
        found = attempt(query, 384 if best or count < patience else limits.BITS)
        if found and (best is None or found.relative_gap > 2 * best.relative_gap):
            best = found
        if best and (best.relative_gap >= _PLAIN or count >= patience):
            break
    if best and magnify and best.gap < _PLAIN:
        factor = power_of_two(1 - log2(best.gap))
        larger = attempt(
            [scaled(best.query[0], factor)] if length == 1 else _stretched(best.query, factor), limits.BITS
        )
        if larger and larger.gap > 2 * best.gap and 16 * larger.relative_gap > min(best.relative_gap, _PLAIN):
            return larger
    return best


def shortest_separation(left: AnyModel, right: AnyModel, decision: Decision, ignore: fmpq) -> Separation:
    """An input of the shortest length that separates the models.

    With `ignore`, a length at which the outputs differ by no more than that share is passed over if a
    longer one does better, and rounding errors are not magnified: the input should show the real fault.
    """
    assert decision.length is not None
    (A, _), (B, _) = split(left), split(right)
    found: list[Separation] = []
    for length in range(decision.length, 4 if ignore else decision.length + 1):
        outputs = _differing_outputs(A, B, decision, length)[:64]
        searches = (_search(left, right, decision, length, output, not ignore) for output in outputs)
        found += filter(None, [next(filter(None, searches), None)])
        if found and found[-1].relative_gap > min(16 * ignore, _PLAIN):
            break
    if not found:
        raise Undecided(
            f"the models differ, but no input was found that shows it within {limits.BITS:,} bits"
        )
    return max(found, key=lambda separation: separation.relative_gap)
