"""A design, and the multiples that move one head to another along a normal, as hints for a Coq proof."""

from collections.abc import Sequence
from fractions import Fraction

from exactattn.checker.certificates import Design, Evidence, Plane, Query, System
from exactattn.checker.kernel.arithmetic import ONE, log2_above
from exactattn.checker.kernel.transcript import multiplied_out
from exactattn.checker.models import Model, Token
from exactattn.checker.work import Work
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.verification.coq import data
from exactattn.verification.coq.families import precision

MOST_PRODUCTS = 1_200_000  # to check the inverses, which is about d = 32
_SPARE_BITS = 96


def _inverse(rows: Sequence[Token]) -> str:
    return data.listed((data.token(row, len(rows)) for row in rows), "\n     ")


def _largest(rows: Sequence[Token]) -> Fraction:
    return max([ONE, *(abs(x) for row in rows for x in row.values())])


def _steps(transcript: Sequence[Query], k: int, earlier: Sequence[int]) -> str:
    """An input of three tokens is weighed against an earlier pair, and any other against its last token."""
    X = transcript[k].input
    for pair in earlier if len(X) == 3 and X[-1] not in X[:2] and X[0] != X[1] else ():
        if transcript[pair].input in (X[1:], X[::2]):
            return f"[({k}, {int(transcript[pair].input != X[1:])}); ({pair}, 0)]"
    return f"[({k}, {next((place for place, x in enumerate(X) if x != X[-1]), 0)})]"


def _system(system: System, transcript: Sequence[Query]) -> str:
    used = data.listed(_steps(transcript, k, system.answers[:n]) for n, k in enumerate(system.answers))
    return f"Designs.Build_System {used}%nat\n    {_inverse(system.inverse)}"


def design_term(design: Design, evidence: Evidence, radius: Fraction) -> str:
    transcript, assumed = evidence.transcript, evidence.assumptions
    if sum(len(system.inverse) ** 3 for system in (design.values, *design.scores)) > MOST_PRODUCTS:
        raise InputError(
            f"Coq is given linear systems of at most {MOST_PRODUCTS:,} products, as at d = 32; drop "
            f"{keyword('coq')}"
        )
    if design.last_inverse is None:
        scores = f"Designs.AtOnce ({_system(design.scores[0], transcript)})"
    else:
        lasts = (data.token(transcript[x.answers[0]].input[-1], evidence.model.dim) for x in design.scores)
        systems = (f"({b}, {_system(x, transcript)})" for b, x in zip(lasts, design.scores, strict=True))
        listed = data.listed(systems, "\n   ")
        scores = f"Designs.ByLast\n  {listed}\n    {_inverse(design.last_inverse)}"
    used = (transcript[k].answer for system in design.scores for k in system.answers)
    shares = ((high - low) / (abs(high) + 1) for low, high in used if high > low)
    fine = log2_above(1 / min(shares, default=ONE))
    growth = max(_largest(system.inverse) for system in design.scores) * _largest(design.last_inverse or ())
    coarse = log2_above(growth / radius) if radius else fine
    bits = (precision(max(0, count) + _SPARE_BITS) for count in (max(fine, coarse), coarse))
    parts = [
        f"Designs.Build_Design {data.indices(assumed.zero_rows)} {data.indices(assumed.zero_columns)}",
        f"{data.indices(design.values.answers)}\n    {_inverse(design.values.inverse)}",
        f"({scores})",
        " ".join(bits),
    ]
    return "\n  ".join(parts)


def multiples(plane: Plane, left: Model, right: Model) -> str:
    """Of the normal, by which each column of W changes; and then that by which u does."""
    pivot = max(range(left.dim), key=lambda i: abs(plane.normal[i]))
    work = Work(MOST_PRODUCTS)
    heads = (multiplied_out(model, work).heads[0] for model in (left, right))
    one, other = ((*head.W[0][pivot], head.u[pivot]) for head in heads)
    *of_W, of_u = ((y - x) / (plane.normal[pivot] or 1) for x, y in zip(one, other, strict=True))
    return f"{data.vector(of_W)}%Q {data.fraction(of_u)}%Q"
