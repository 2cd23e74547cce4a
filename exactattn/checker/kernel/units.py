"""A Transformer's ReLU units in reduced form, by ReLU(t) = (t + |t|)/2."""

from fractions import Fraction
from typing import NamedTuple

from ..models import Model, Vector
from ..work import Work, height
from .arithmetic import ONE, ZERO, dot
from .matrices import fingerprint, multiply_out


class Kink(NamedTuple):
    sign: int
    B: Vector


class Network(NamedTuple):
    """z ↦ (v·z + Σ sign·|B·z|)/2. No B is zero, and no two are parallel."""

    v: Vector
    kinks: tuple[Kink, ...]


def leading(entries: Vector) -> Fraction:
    """The first entry that is not zero, or else zero."""
    return next((x for x in entries if x), ZERO)


def absolute_values(model: Model, work: Work) -> list[tuple[Vector, Fraction]]:
    """(n, wₖ|λ|/2) for each non-zero column Aₖ = λn of a Transformer, where n leads with 1."""
    if model.w is None:
        return []
    [columns] = model.heads[0].v
    terms = []
    for w_k, column in zip(model.w, columns, strict=True):
        if lead := leading(column):
            work.spend(20 * len(column), 2 * max(map(height, (w_k, *column))))
            terms.append((tuple(x / lead for x in column), w_k * abs(lead) / 2))
    return terms


def reduced_form(model: Model, work: Work) -> Network:
    """Parallel units are merged, and those that then cancel are dropped."""
    parallel: dict[str, tuple[Vector, list[Fraction]]] = {}
    for n, weight in absolute_values(model, work):
        parallel.setdefault(fingerprint((n,)), (n, []))[1].append(weight)
    kinks = []
    for n, weights in parallel.values():
        if total := 2 * dot(((weight, ONE) for weight in weights), work):
            work.spend(20 * len(n), height(total) + max(map(height, n)))
            kinks.append(Kink(1 if total > 0 else -1, tuple(abs(total) * x for x in n)))
    [v] = multiply_out(((model.w or (),), model.heads[0].v[0]), work)
    return Network(v, tuple(kinks))
