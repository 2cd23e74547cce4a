"""Recovery certificates: how far from the claimed model can a head be that gives these answers?

Each `radius` below bounds the distance between a claimed entry and the same entry of any such head.
"""

from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from .arithmetic import ONE, ZERO, Work, dot, height, ratio, root_bounds, round_up, show
from .errors import Contradiction, Rejected, Unreadable
from .model import Head, Model, Outcome, Rows, compare, multiply_out, read_model, token_values
from .reader import MAX_PARTS, Token, fields, flag, integer, interval, items, matrix, number, tokens

_GRAIN = 2**40


class Exchange(NamedTuple):
    position: int
    X: list[Token]
    answer: tuple[Fraction, Fraction]
    outcome: Outcome  # of the claimed model

    def __str__(self) -> str:
        centre, output = sum(self.answer, ZERO) / 2, self.outcome.output
        return (
            f"transcript[{self.position}] answers {show(centre)} +- {show(self.answer[1] - centre)}, "
            f"the model gives {show(output)} (difference {show(output - centre)})"
        )


class Bound(NamedTuple):
    radius: Fraction
    name: str
    claimed: Fraction
    source: Exchange | None = None


@dataclass(frozen=True)
class Recovery:
    """A certificate's data. The directions of its probes are a_i = e_i + signs[i]·e_pivot."""

    head: Head  # with W multiplied out
    c: Fraction
    bias: bool
    rank: int | None
    pivot: int
    signs: list[int]
    transcript: list[Exchange]

    def reading(self, i: int, j: int) -> Fraction:
        """a_iᵀ W e_j in the claimed model."""
        W = self.head.W[0]
        return W[i][j] + self.signs[i] * W[self.pivot][j]


def _read(certificate: dict[str, Any], work: Work) -> Recovery:
    fields(certificate, "certificate", "format kind claim assumptions model plan queries transcript", "cross")
    assumed = fields(certificate["assumptions"], "assumptions", "bias max_rank")
    bias, model = flag(assumed["bias"], "assumptions.bias"), read_model(certificate["model"], "model", work)
    head, dim = model.heads[0], model.dim
    if len(model.heads) > 1 or len(model.c) > 1 or model.w is not None or not head.scale:
        raise Rejected("model: expected one head with one output and a non-zero scale")
    if not bias and (model.c[0] or any(head.u)):
        raise Rejected("model: has u or c, but the certificate assumes no bias")
    rank = (
        None if assumed["max_rank"] is None else integer(assumed["max_rank"], "assumptions.max_rank", 0, dim)
    )
    if (rank is None) == ("cross" in certificate):
        raise Unreadable("cross: must be given exactly when a rank is assumed")
    inner_size = len(head.W[-1])
    head = replace(head, W=(multiply_out(head.W, work),), v=(multiply_out(head.v, work),))
    if rank is not None and inner_size > rank and any(map(any, head.W[0])):
        raise Rejected(f"model: must give K and Q with at most {rank} rows, the assumed rank")
    plan = fields(certificate["plan"], "plan", "pivot signs")
    pivot = integer(plan["pivot"], "plan.pivot", 0, dim - 1)
    signs = [integer(sign, "plan.signs", -1, 1) for sign in items(plan["signs"], "plan.signs", dim)]
    if signs[pivot]:
        raise Rejected("plan.signs: must be 0 at the pivot")
    listed = items(certificate["transcript"], "transcript", most=MAX_PARTS)
    if integer(certificate["queries"], "queries", 0, MAX_PARTS) != len(listed):
        raise Rejected(f"queries: claimed {certificate['queries']}, but the transcript holds {len(listed)}")
    merged, transcript = Model((head,), model.c, None), []
    for index, entry in enumerate(listed):
        place = f"transcript[{index}]"
        X = tokens(fields(entry, place, "input answer")["input"], place, dim, work)
        answer = interval(entry["answer"], place, work)
        form = model if len(X[-1]) > 2 * inner_size else merged  # K and Q are quicker on a dense token
        transcript.append(Exchange(index, X, answer, compare(form, X, 0, answer, work)))
    return Recovery(head, model.c[0], bias, rank, pivot, signs, transcript)


def _keep_best(best: dict[Any, tuple[Fraction, Exchange]], key: Any, radius: Fraction, by: Exchange) -> None:
    if key not in best or radius < best[key][0]:
        best[key] = (radius, by)


def _need(best: dict[Any, tuple[Fraction, Exchange]], key: Any, name: str) -> tuple[Fraction, Exchange]:
    if key not in best:
        raise Rejected(f"{name}: no query pins it down; one is missing, saturated or answered too widely")
    return best[key]


def _value_bounds(r: Recovery) -> tuple[Bound, list[Bound]]:
    """f([0]) = c, and f([t·e_i]) = c + t·v_i."""
    best: dict[Any, tuple[Fraction, Exchange]] = {}
    singles = [q for q in r.transcript if len(q.X) == 1]
    for q in singles:
        if not q.X[0]:
            _keep_best(best, "c", q.outcome.miss, q)
    c_radius, c_source = _need(best, "c", "c") if r.bias else (ZERO, None)
    for q in singles:
        if len(q.X[0]) == 1:
            [(i, t)] = q.X[0].items()
            _keep_best(best, i, round_up(*ratio(q.outcome.miss + c_radius, t)), q)
    found = [(f"v[{i}]", v_i, *_need(best, i, f"v[{i}]")) for i, v_i in enumerate(r.head.v[0][0])]
    return Bound(c_radius, "c", r.c, c_source), [Bound(x, name, v_i, q) for name, v_i, x, q in found]


def _direction(r: Recovery, a: Token) -> tuple[int, Fraction] | None:
    """(i, t) if a = t·a_i."""
    i = next((i for i in a if i != r.pivot), r.pivot)
    if i in a and a == ({i: a[i], r.pivot: a[i] * r.signs[i]} if r.signs[i] else {i: a[i]}):
        return i, a[i]
    return None


def _logit_bounds(r: Recovery, c: Bound, v: list[Bound], work: Work) -> dict[Any, tuple[Fraction, Exchange]]:
    """Radii of a_iᵀu, under the key (i, None), and of a_iᵀWe_j, under (i, j).

    They come from f([a + b; b]) = c + b·v + sigmoid(scale·aᵀ(Wb + u))·(a·v), with b = 0 first.
    """
    best: dict[Any, tuple[Fraction, Exchange]] = {}
    scale, values = root_bounds(r.head.scale)[0], r.head.v[0][0]
    scale_height = height(scale)
    blurred = c.radius or any(bound.radius for bound in v)
    probes = [q for q in r.transcript if len(q.X) == 2 and len(q.X[1]) <= 1]
    for q in sorted(probes, key=lambda q: len(q.X[1])):
        a, b = dict(q.X[0]), q.X[1]
        [(j, b_j)] = b.items() if b else [(None, ONE)]
        if j is not None and (first_j := a.pop(j, ZERO)) != b_j:
            a[j] = first_j - b_j
        found = _direction(r, a)
        signal = dot(((a_k, values[k]) for k, a_k in a.items()), work)
        if found is None or not signal or (r.bias and b and (found[0], None) not in best):
            continue
        (i, t), slack = found, q.outcome.miss
        if blurred:
            slack += c.radius + dot(((abs(x_k), v[k].radius) for x in (a, b) for k, x_k in x.items()), work)
        # The true attention weight and the model's both lie within slack/|signal| of (output − base)/signal.
        # Only their distance from 0 and 1 matters here, so it is counted in steps of 1/_GRAIN.
        base = b_j * values[j] if j is not None else ZERO
        y, y_under = q.outcome.output.as_integer_ratio()
        z, z_under = (base + r.c if r.bias else base).as_integer_ratio()
        rise = (y * z_under - z * y_under) * signal.denominator
        weight = rise * _GRAIN // (y_under * z_under * signal.numerator)
        top, bottom = ratio(slack, signal)
        work.spend(20, rise.bit_length() + bottom.bit_length() + scale_height)
        edge = min(weight, _GRAIN - weight - 1) - top * _GRAIN // bottom - 1
        if edge <= 0:
            continue
        # The logit's slope is 1/(p(1 − p)), which between the two weights is largest at the edge.
        top, bottom = ratio(slack, signal, scale, t, b_j)
        radius = round_up(top * _GRAIN**2, bottom * edge * (_GRAIN - edge))
        _keep_best(best, (i, j), radius + best[i, None][0] / abs(b_j) if r.bias and b else radius, q)
    return best


def _cross_radius(r: Recovery, value: Any, best: dict[Any, Any], work: Work) -> Fraction:
    """A radius for every a_iᵀWe_j, from those on a cross: a matrix of rank ≤ r is C·U⁻¹·R."""
    cross, dim, rank = fields(value, "cross", "rows columns inverse"), len(r.signs), r.rank
    if not rank:
        if any(cross[key] != [] for key in cross):
            raise Unreadable("cross: must be empty for rank 0")
        return ZERO
    rows, columns = (
        [integer(k, f"cross.{key}", 0, dim - 1) for k in items(cross[key], f"cross.{key}", rank)]
        for key in ("rows", "columns")
    )
    Z = matrix(items(cross["inverse"], "cross.inverse", rank), "cross.inverse", work)
    items(list(Z[0]), "cross.inverse[0]", rank)
    work.spend(80 * rank * dim)
    cells = [(i, j) for i in rows for j in range(dim)] + [(i, j) for i in range(dim) for j in columns]
    error = max(_need(best, (i, j), f"W[{i}][{j}]")[0] for i, j in cells)
    work.spend(10 * len(cells), max(height(x) for row in r.head.W[0] for x in row))
    largest = max(abs(r.reading(i, j)) for i, j in cells) + error
    U: Rows = tuple(tuple(r.reading(i, j) for j in columns) for i in rows)
    near_identity = multiply_out((Z, U), work)

    def norm(M: Any) -> Fraction:
        return max(dot(((abs(x), ONE) for x in row), work) for row in M)

    defect = norm([[x - (i == j) for j, x in enumerate(row)] for i, row in enumerate(near_identity)])
    if defect + norm(Z) * rank * error > Fraction(1, 2):
        raise Rejected(
            "cross.inverse: does not show that the block where rows and columns meet is invertible"
        )
    radius = error * (1 + 2 * norm(Z) * rank * largest) ** 2
    return round_up(radius.numerator, radius.denominator)


def _worst_bounds(r: Recovery, certificate: dict[str, Any], work: Work) -> list[Bound]:
    """The entries of c, v, u and W with the largest radii, in that order."""
    c, v = _value_bounds(r)
    best, dim, W = _logit_bounds(r, c, v, work), len(r.signs), r.head.W[0]

    def worst(name: str, columns: list[int | None]) -> Bound:
        # Row i of W is a_iᵀW − signs[i]·a_pivotᵀW, and likewise for u.
        result = Bound(-ONE, "", ZERO)
        for j in columns:
            for i in range(dim):
                place = f"{name}[{i}]" + ("" if j is None else f"[{j}]")
                radius, source = _need(best, (i, j), place)
                if r.signs[i]:
                    radius += _need(best, (r.pivot, j), place)[0]
                if radius > result.radius:
                    result = Bound(radius, place, r.head.u[i] if j is None else W[i][j], source)
        return result

    u = worst("u", [None]) if r.bias else Bound(ZERO, "u", ZERO)
    if r.rank is None:
        score = worst("W", list(range(dim)))
    else:
        score = Bound(2 * _cross_radius(r, certificate["cross"], best, work), "W, outside the cross", ZERO)
    return [c, max(v, key=lambda bound: bound.radius), u, score]


def _refute(r: Recovery, bounds: list[Bound], work: Work) -> None:
    """Raise Contradiction if some answer is out of reach of every head within the radii."""
    c, v, u, W = (bound.radius for bound in bounds)
    for q in r.transcript:
        if q.outcome.beyond:
            lengths = [dot(((abs(x_k), ONE) for x_k in x.values()), work) for x in q.X]
            value = max(map(abs, token_values(r.head, q.X, 0, work)))
            work.spend(20, sum(map(height, (c, v, u, W, value, max(lengths), r.head.scale))))
            reach = c + max(lengths) * (v + value * root_bounds(r.head.scale)[1] * (W * lengths[-1] + u))
            if q.outcome.beyond > reach:
                raise Contradiction(f"{q}, and the other answers allow a difference of only {show(reach)}")


def smallest_radius(certificate: dict[str, Any], work: Work) -> Fraction:
    r = _read(certificate, work)
    bounds = _worst_bounds(r, certificate, work)
    _refute(r, bounds, work)
    return max(bound.radius for bound in bounds)


def check_recovery(certificate: dict[str, Any], work: Work) -> list[str]:
    r = _read(certificate, work)
    claim = fields(certificate["claim"], "claim", "status radius", "max_denominator")
    if claim["status"] != ("exact" if "max_denominator" in claim else "enclosed"):
        raise Unreadable('claim.status: expected "exact" with a max_denominator, or "enclosed" without')
    radius = number(claim["radius"], "claim.radius", work)
    bounds = _worst_bounds(r, certificate, work)
    _refute(r, bounds, work)
    for bound in bounds:
        if bound.radius > radius:
            raise Rejected(
                f"{bound.name}: claimed {show(bound.claimed)} to within {show(radius)}, but the answers "
                f"give only {show(bound.radius)}" + (f"; {bound.source}" if bound.source else "")
            )
    scale = _plain(certificate["model"].get("heads", [certificate["model"]])[0].get("scale", "1"))
    assumed = f"with scale {scale}" if len(scale) <= 60 else "with this model's scale"
    assumed += "" if r.bias else ", without u or c"
    assumed += "" if r.rank is None else f", with W of rank at most {r.rank}"
    short = _plain(claim["radius"]) if len(claim["radius"]) < 20 else show(radius, ROUND_CEILING)
    statements = [
        f"Every single head ({assumed}) that gives these {len(r.transcript):,} answers "
        f"is within {short} of this model in each entry of {'W, u, v and c' if r.bias else 'W and v'}."
    ]
    if claim["status"] == "exact":
        limit = number(claim["max_denominator"], "claim.max_denominator", work)
        _check_unique(r, radius, limit)
        statements.append(
            "This model gives those answers, and is the only such head whose entries are fractions "
            f"with denominators at most {_show_limit(limit // 1)}."
        )
    return statements


def _plain(text: str) -> str:
    """The text of a number or scale that has been read, in ASCII and without its spaces or line breaks."""
    return "".join(text.split()).replace("−", "-")


def _show_limit(limit: int) -> str:
    """The limit exactly: rounding it either way could make the statement false."""
    exponent = limit.bit_length() - 1
    return f"2^{exponent}" if limit == 2**exponent and exponent > 16 else str(Decimal(limit))


def _check_unique(r: Recovery, radius: Fraction, limit: Fraction) -> None:
    if limit < 1 or radius * limit**2 >= 1:
        raise Rejected(
            f"claim.max_denominator: claimed {show(limit)}, but a radius of {show(radius)} does not "
            "separate all fractions with such denominators"
        )
    named = [("c", (r.c,)), ("v", r.head.v[0][0]), ("u", r.head.u)]
    most = limit // 1
    for name, row in named + [(f"W[{i}]", row) for i, row in enumerate(r.head.W[0])]:
        for k, x in enumerate(row):
            if x.denominator > most:
                raise Rejected(
                    f"{name}[{k}]: claimed a denominator of at most {show(limit)}, "
                    f"but it is {show(Fraction(x.denominator))}"
                )
    for q in r.transcript:
        if not q.outcome.inside:
            raise Rejected(f"the model is not shown to give an answer: {q}")
