"""Tying an accepted certificate to a target. Alone, a certificate speaks only of the data inside it."""

from typing import Any

from exactattn.checker import Rejected
from exactattn.checker.reader import read_certificate
from exactattn.equivalence.deciding import same_function
from exactattn.formats.model_data import model_from_data
from exactattn.formats.sources import load
from exactattn.models import AnyModel
from exactattn.numbers.balls import Ball
from exactattn.numbers.scalars import log2, scientific, to_fmpq, to_fraction
from exactattn.oracle import Oracle
from exactattn.recovery.options import Options
from exactattn.recovery.setup import names_function, open_target


def _ball(interval: list[str]) -> Ball:
    low, high = (to_fmpq(to_fraction(end)) for end in interval)
    return Ball((low + high) / 2, (high - low) / 2)


def _replay_queries(certificate: dict[str, Any], claimed: AnyModel, against: Any, options: Options) -> str:
    target = open_target(against, options)
    if target.dim != claimed.dim:
        raise Rejected(f"the target has width {target.dim}, and the certificate {claimed.dim}")
    oracle = Oracle(target.source, target.dim, tolerance=target.tolerance)
    recorded = [_ball(entry["answer"]) for entry in certificate["transcript"]]
    finest = max([64] + [-log2(answer.rad) for answer in recorded if answer.rad])
    for index, (entry, answer) in enumerate(zip(certificate["transcript"], recorded, strict=True)):
        query = [
            {int(i): x for i, text in row.items() if (x := to_fmpq(to_fraction(text)))}
            for row in entry["input"]
        ]
        bits = max(64, 8 - log2(answer.rad)) if answer.rad else finest
        [fresh] = oracle.ask([query], bits)
        # A blurred answer would meet almost anything, so it must be about as sharp as the recorded one.
        if not fresh.meets(answer) or (oracle.format and fresh.rad > 2 * answer.rad):
            mid, gap = (scientific(to_fraction(x), 12) for x in (answer.mid, fresh.mid - answer.mid))
            blur = " (the target's answers are too coarse to confirm it)" if fresh.meets(answer) else ""
            raise Rejected(f"transcript[{index}]: recorded {mid}, but the target differs by {gap}{blur}")
    if (
        target.model
        and certificate["claim"]["status"] == "exact"
        and not same_function(target.model, claimed)
    ):
        raise Rejected(
            "the target gives these answers but is not this model: it breaks the claim's assumptions"
        )
    return f"Asked again, the target agrees with all {oracle.queries:,} recorded answers."


def replay(data: bytes, against: Any, options: dict[str, Any]) -> str:
    """What the target adds to an accepted certificate. Raises Rejected if it does not belong to it."""
    certificate = read_certificate(data)
    if certificate["kind"] == "recovery":
        claimed = model_from_data(certificate["model"])
        defaults: dict[str, Any] = {"dim": claimed.dim} if names_function(against) else {}
        # Only f(X, bits) can have given the answers behind an exact claim.
        defaults |= {"answers": "exact"} if certificate["claim"]["status"] == "exact" else {}
        return _replay_queries(certificate, claimed, against, Options(**defaults | options))
    settings = Options(**options)
    model = load(against, layer=settings.layer, head=settings.head, output=settings.output)
    for side in ("left", "right"):
        if same_function(model, model_from_data(certificate[side])):
            return f"The target is the same function as the {side} model."
    raise Rejected("the target is neither of the certificate's two models")
