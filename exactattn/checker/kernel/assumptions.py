"""What the proofs take for granted about the models in a certificate."""

from ..certificates import Assumptions
from ..failures.pairs import SizesDiffer
from ..failures.recovery import BiasNotAssumed, NotInClass, RankNotShown, ZerosNotKept
from ..layers import Layer
from ..models import Head, Model
from ..work import Work
from .matrices import multiply_out


def require_in_class(model: Model, assumptions: Assumptions, work: Work) -> None:
    """The model of a recovery must itself be of the assumed class, with as many heads as that allows."""
    head = model.heads[0]
    one_scale = bool(head.scale) and all(other.scale == head.scale for other in model.heads)
    is_sum_of_heads = model.w is None and model.outputs == 1
    if not is_sum_of_heads or len(model.heads) != assumptions.max_heads or not one_scale:
        raise NotInClass(assumptions.max_heads)
    if not assumptions.bias and (model.c[0] or any(any(head.u) for head in model.heads)):
        raise BiasNotAssumed
    if assumptions.zero_rows or assumptions.zero_columns:
        _require_zeros(head, assumptions, work)
    rank = assumptions.max_rank
    if rank is not None and head.inner_size > rank and not _has_zero_W(head, work):
        raise RankNotShown(rank)


def _require_zeros(head: Head, assumptions: Assumptions, work: Work) -> None:
    W, [v] = multiply_out(head.W, work), multiply_out(head.v, work)
    in_rows = (x for i in assumptions.zero_rows for x in (*W[i], head.u[i]))
    in_columns = (row[j] for j in assumptions.zero_columns for row in (*W, v))
    if any(in_rows) or any(in_columns):
        raise ZerosNotKept


def _has_zero_W(head: Head, work: Work) -> bool:
    return not any(any(row) for row in multiply_out(head.W, work))


def require_same_sizes(left: Model | Layer, right: Model | Layer) -> None:
    if (left.dim, left.outputs) != (right.dim, right.outputs):
        raise SizesDiffer
