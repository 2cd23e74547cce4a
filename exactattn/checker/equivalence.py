"""Certificates about two models: they are one function, agree up to a length, or differ."""

from collections import Counter, defaultdict
from dataclasses import replace
from decimal import ROUND_FLOOR
from fractions import Fraction
from typing import Any

from .arithmetic import ONE, ZERO, Work, dot, height, show
from .errors import Rejected, Unreadable
from .model import Head, Model, Product, Rows, compare, multiply_out, read_model
from .reader import MAX_TOKENS, fields, flag, integer, interval, tokens

Key = tuple[Fraction, ...]
Terms = list[tuple[Fraction, Product]]  # a weighted sum of value matrices


def _read_pair(certificate: dict[str, Any], work: Work) -> tuple[Model, Model]:
    fields(certificate, "certificate", "format kind claim left right", "separation")
    left, right = (read_model(certificate[side], side, work) for side in ("left", "right"))
    if (left.dim, len(left.c)) != (right.dim, len(right.c)):
        raise Rejected("left and right differ in width or in their number of outputs")
    return left, right


def _name(*matrices: Rows) -> str:
    """Text that determines the matrices, to group by. Fractions can be chosen to share one hash."""
    return "|".join(
        ";".join(" ".join([f"{x.numerator:x}/{x.denominator:x}" for x in row]) for row in rows)
        for rows in matrices
    )


def _score_key(head: Head, work: Work) -> Key:
    """The entries of scale·(W, u), each as its signed square, which determines it."""
    entries = [x for row in multiply_out(head.W, work) for x in row] + list(head.u)
    work.spend(60 * len(entries), 2 * max(map(height, entries)) + height(head.scale))
    return tuple(head.scale * x * abs(x) for x in entries)


def _first_nonzero(terms: Terms, work: Work) -> str | None:
    """Where a sum of value matrices is not zero, if anywhere. Terms written alike are combined first."""
    alike: dict[str, Terms] = defaultdict(list)
    for weight, product in terms:
        alike[_name(*product)].append((weight, product))
    totals = [(dot(((x, ONE) for x, _ in listed), work), listed[0][1]) for listed in alike.values()]
    left = [(total, multiply_out(product, work)) for total, product in totals if total]
    for k, row in enumerate(left[0][1] if left else ()):
        for i in range(len(row)):
            if total := dot(((weight, v[k][i]) for weight, v in left), work):
                return (
                    f"entry {i} of v (output {k}) should cancel between the sides, but {show(total)} is left"
                )
    return None


def _split(model: Model, work: Work) -> tuple[list[Head], list[tuple[Key, Fraction]]]:
    """A model as heads and terms weight·|its head with this direction as v|, by ReLU(t) = (t + |t|)/2."""
    if model.w is None:
        return list(model.heads), []
    head, kinks = model.heads[0], []
    for w_k, unit in zip(model.w, head.v[0], strict=True):
        if lead := next((x for x in unit if x), ZERO):
            work.spend(20 * len(unit), 2 * max(map(height, (w_k, *unit))))
            kinks.append((tuple(x / lead for x in unit), w_k * abs(lead) / 2))
    return [replace(head, v=((tuple(w_k / 2 for w_k in model.w),), head.v[0]))], kinks


def _disagreement(left: Model, right: Model, length: int | None, work: Work) -> str | None:
    """None if the models agree on every input of at most `length` tokens (None: of any length)."""
    for k, (c_left, c_right) in enumerate(zip(left.c, right.c, strict=True)):
        if c_left != c_right:
            return f"c[{k}] is {show(c_left)} on the left and {show(c_right)} on the right"
    # Heads whose scores are written alike are grouped first, so that most never need multiplying out.
    alike: dict[str, tuple[Head, Terms]] = {}
    kinks: dict[str, dict[str, list[tuple[Fraction, Fraction]]]] = {}  # by key, then by direction
    for sign, model in ((ONE, left), (-ONE, right)):
        heads, absolute_values = _split(model, work)
        for head in heads:
            written = _name(*head.W, (head.u, (head.scale,)))
            alike.setdefault(written, (head, []))[1].append((sign, head.v))
        key = _score_key(model.heads[0], work) if absolute_values and length != 1 else ()
        units = kinks.setdefault(_name((key,)), defaultdict(list))
        for direction, weight in absolute_values:
            units[_name((direction,))].append((sign, weight))
    if any(dot(weights, work) for units in kinks.values() for weights in units.values()):
        return "the ReLU units do not match"
    sums: dict[str | None, Terms] = defaultdict(list)
    sums[None] = [term for _, terms in alike.values() for term in terms]
    for head, terms in alike.values() if length != 1 else ():
        if _first_nonzero(terms, work):
            key = _score_key(head, work)
            if length != 2 or (lead := next((x for x in key if x), ZERO)) > 0:
                sums[_name((key,))] += terms
            elif lead:  # sigmoid(−t) = 1 − sigmoid(t), and sigmoid(0) is a constant
                sums[_name((tuple(-x for x in key),))] += [(-x, v) for x, v in terms]
    for group, terms in sums.items():
        if found := _first_nonzero(terms, work):
            return f"{'over all heads' if group is None else 'among heads that share their scores'}, {found}"
    return None


def _check_agreement(left: Model, right: Model, length: int | None, work: Work) -> str:
    scope = "of every length" if length is None else f"of at most {length} token(s)"
    if found := _disagreement(left, right, length, work):
        raise Rejected(f"claimed equal on all inputs {scope}, but {found}")
    return f"The two models give the same output on all real inputs {scope}."


def _check_separation(left: Model, right: Model, value: Any, work: Work) -> tuple[int, str]:
    separation = fields(value, "separation", "input output left right")
    X = tokens(separation["input"], "separation.input", left.dim, work)
    output = integer(separation["output"], "separation.output", 0, len(left.c) - 1)
    enclosures = []
    for side, model in (("left", left), ("right", right)):
        low, high = interval(separation[side], f"separation.{side}", work)
        y, inside, _, _ = compare(model, X, output, (low, high), work)
        if not inside:
            raise Rejected(
                f"separation.{side}: claimed {show(low)} to {show(high)}, derived {show(y)} "
                f"(difference {show(y - (low + high) / 2)})"
            )
        enclosures.append((low, high))
    (_, lower_top), (upper_bottom, _) = sorted(enclosures)
    if lower_top >= upper_bottom:
        raise Rejected("separation: the two enclosures overlap, so the outputs may be equal")
    gap = show(upper_bottom - lower_top, ROUND_FLOOR)
    return len(X), f"On the given input of {len(X)} token(s), output {output} differs by at least {gap}."


def check_equivalence(certificate: dict[str, Any], work: Work) -> list[str]:
    left, right = _read_pair(certificate, work)
    claim = fields(certificate["claim"], "claim", "verdict", "shortest" * ("separation" in certificate))
    if (verdict := claim["verdict"]) != ("different" if "separation" in certificate else "equal"):
        raise Rejected('claim.verdict: expected "different" with a separation, or "equal" without')
    if verdict == "equal":
        return [_check_agreement(left, right, None, work)]
    length, statement = _check_separation(left, right, certificate["separation"], work)
    if flag(claim.get("shortest", False), "claim.shortest") and length > 1:
        return [statement, _check_agreement(left, right, length - 1, work)]
    return [statement]


def check_witness(certificate: dict[str, Any], work: Work) -> list[str]:
    left, right = _read_pair(certificate, work)
    claim = fields(certificate["claim"], "claim", "length distinct")
    length = None if claim["length"] is None else integer(claim["length"], "claim.length", 1, MAX_TOKENS)
    if left == right:
        raise Rejected("left and right are the same parameters, so they witness nothing")
    if left.w is not None or right.w is not None:
        raise Unreadable("a witness is a pair of sums of heads, not of Transformers")
    statements = ["The two parameter sets differ.", _check_agreement(left, right, length, work)]
    if flag(claim["distinct"], "claim.distinct"):
        for side, model in (("left", left), ("right", right)):
            if max(Counter(_name((_score_key(head, work),)) for head in model.heads).values()) > 1:
                raise Rejected(f"{side}: claimed distinct, but two heads share their scores")
            if not all(_first_nonzero([(ONE, head.v)], work) for head in model.heads):
                raise Rejected(f"{side}: claimed distinct, but a head has v = 0")
        statements.append("No two heads of a side share their scores, and no v is zero.")
    if "separation" in certificate:
        statements.append(_check_separation(left, right, certificate["separation"], work)[1])
    return statements
