"""The canonical form: merge heads with equal scale·(W, u), drop those with v = 0, and sort."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from flint import fmpq_mat

from exactattn.errors import InputError
from exactattn.models.origins import Origin, sum_of
from exactattn.models.parameters import Head, Model, require_plain, with_heads, with_origins
from exactattn.models.score import group
from exactattn.numbers.matrices import Matrix, is_zero


def same_sum(left: Sequence[Matrix], right: Sequence[Matrix]) -> bool:
    """Whether two lists of matrices have exactly the same sum."""
    rest, terms = list(right), []
    for matrix in left:
        twin = next((other for other in rest if matrix.written_like(other)), None)
        if twin is None:
            terms.append((1, matrix))
        else:
            rest.remove(twin)
    terms += [(-1, matrix) for matrix in rest]
    if not terms:
        return True
    # One product with a vector refutes most claims before anything is multiplied out.
    probe = fmpq_mat([[index + 1] for index in range(terms[0][1].shape[1])])
    if not is_zero(reduce(add, (sign * matrix.times(probe) for sign, matrix in terms))):
        return False
    return is_zero(reduce(add, (sign * matrix.exact() for sign, matrix in terms)))


def _merged_origins(heads: Sequence[Head]) -> dict[str, Origin]:
    """For heads that share a score. Tensors that gave only a part of the summed v are not its origin."""
    origins = {name: origin for name, origin in heads[0].origins.items() if name != "v"}
    if all("v" in head.origins for head in heads):
        origins["v"] = sum_of(head.origins["v"] for head in heads)
    return origins


def merged_heads(model: Model) -> dict[int, Head]:
    """The heads of the canonical form, in order and still factored, under the index of their first part."""
    heads = {}
    for members in group([head.score for head in model.heads]):
        head, values = model.heads[members[0]], [model.heads[index].value for index in members]
        if not same_sum(values, []):
            total = values[0] if len(values) == 1 else reduce(add, (value.exact() for value in values))
            origins = _merged_origins([model.heads[index] for index in members])
            heads[members[0]] = with_origins(head.with_value(total), origins)
    return heads


def canonical(model: Model) -> Model:
    """The canonical form. Two models are one function exactly when theirs agree.

    A constant function has no heads left, and is written with one whose W and v are zero.
    """
    if not isinstance(model, Model):
        raise InputError("only a sum of heads has a canonical form; give a Model, for instance from `load`")
    require_plain(model, "the canonical form")
    silent = Head(
        np.zeros((model.dim, model.dim)), np.zeros((model.dim, model.outputs)), mask=model.formula.mask
    )
    heads = [
        with_origins(Head.of(head.score.normalised(), head.value.array()), head.origins)
        for head in merged_heads(model).values()
    ]
    return with_heads(model, heads or [silent])


def with_unit_v(model: Model, pivot: int | None = None) -> Model:
    """The same labels, from v and c divided by the size of v at the pivot, or else by its largest entry."""
    v = abs(np.sum([head.v for head in model.heads], axis=0))
    size = (v.max() if pivot is None else v[pivot]) or 1
    return Model([Head.of(head.score, head.v / size) for head in model.heads], model.c / size)
