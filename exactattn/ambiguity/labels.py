"""The score functions behind the labels of a witness search."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from exactattn.ambiguity.deadline import Deadline
from exactattn.models import Head
from exactattn.models.score import group
from exactattn.numbers.matrices import Array, exact, fractions


def negated(head: Head) -> Head:
    return Head.of(-head.score, head.value)


def label_heads(heads: Sequence[Head], allows: Callable[[Head], bool]) -> tuple[list[int], dict[int, Head]]:
    """Each head's signed label, and a head for every label and its opposite. Zero scores have label 0.

    Where one score is written in several ways, the table has one that is allowed, if any is.
    """
    count, labels = len(heads), [0] * len(heads)
    signed = [*heads, *map(negated, heads)]
    groups = group([head.score for head in signed])
    # Sorted scores and their opposites are symmetric about zero, so position in the order gives the sign.
    table = {}
    for position, members in enumerate(groups):
        offset = 2 * position - len(groups) + 1
        label = (abs(offset) + 1) // 2 * (1 if offset > 0 else -1)
        *others, last = (signed[index] for index in members)
        table[label] = next(filter(allows, others), last)
        for index in members:
            if index < count:
                labels[index] = label
    return labels, table


def draw(rng: np.random.Generator, shape: tuple[int, ...], reach: int, grid: int) -> Array:
    """Multiples of 1/grid up to reach/grid, not all zero."""
    while not (entries := rng.integers(-reach, reach + 1, shape)).any():
        pass
    return fractions(exact(entries.astype(float)) / grid).reshape(shape)


def add_fresh(
    table: dict[int, Head],
    count: int,
    dim: int,
    rank: int | None,
    bound: Fraction,
    grid: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> None:
    """Give new labels to up to `count` random matrices that differ, even up to sign, from all others."""
    reach, scores = int(bound * grid), [head.score for head in table.values()]
    for _ in range(20 * count if reach else 0):
        if count == 0:
            break
        deadline.check()
        W = draw(rng, (min(rank or dim, dim), dim), reach, grid)
        if len(W) < dim:  # further rows are copies up to sign, which keeps both the rank and the bound
            picks = rng.permutation([*range(len(W)), *rng.integers(0, len(W), dim - len(W))])
            W = W[picks] * rng.choice([-1, 1], (dim, 1)).astype(object)
        head = Head(W, [0] * dim)
        if all(map(head.score.order, scores)):
            label, count = max(table, default=0) + 1, count - 1
            table[label], table[-label] = head, negated(head)
            scores += [head.score, -head.score]
