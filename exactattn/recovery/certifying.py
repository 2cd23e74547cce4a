"""Turning a learned head and its transcript into the strongest claim that the checker accepts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from flint import fmpz

from exactattn import checker
from exactattn.errors import Mismatch, Undecided
from exactattn.formats.certificates import Certificate, certificate_bytes, input_data, interval_data
from exactattn.formats.model_data import model_to_data
from exactattn.learners.problem import Learned, Problem
from exactattn.numbers.balls import Ball
from exactattn.numbers.scalars import decimal_text, power_of_two, scientific
from exactattn.oracle.asking import Exchange


@dataclass(frozen=True)
class Certified:
    status: Literal["exact", "enclosed"]
    radius: Fraction
    certificate: Certificate
    statements: list[str]
    claim: Mapping[str, str]  # as the file has it


def transcript_entry(exchange: Exchange) -> dict[str, Any]:
    query, (answer,), bits = exchange
    if not answer.rad and len(query) > 1:  # the checker confirms a point only for one token
        answer = Ball(answer.mid, power_of_two(-bits))
    return {"input": input_data(query), "answer": interval_data(answer)}


def radius_text(radius: Fraction) -> str:
    """At least the radius, in two digits; spelt out where an exponent would pass the checker's limit."""
    text = scientific(radius, up=True)
    digits, _, power = text.partition("e")
    if int(power or 0) < -900:
        return decimal_text(fmpz(int(Fraction(digits) * 10)), 1 - int(power))
    return text


def recovery_body(
    transcript: Iterable[Exchange], problem: Problem, learned: Learned, zeros: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """All of a certificate but its claim. `zeros` are further assumptions."""
    evidence, entries = learned.evidence or {}, [*map(transcript_entry, transcript)]
    return {
        "assumptions": {
            "bias": problem.bias,
            "max_rank": len(evidence["cross"]["rows"]) if "cross" in evidence else None,
            **({"max_heads": len(learned.model.heads)} if "a" in evidence["plan"] else {}),
            **(zeros or {}),
        },
        "model": model_to_data(learned.model),
        **evidence,
        "queries": len(entries),
        "transcript": entries,
    }


def _written(body: Mapping[str, Any], claim: Mapping[str, str]) -> bytes:
    """Version 1 holds the probes of one head, 2 the grid of several, and 3 a plan of systems."""
    version = 2 if "a" in body["plan"] else 3 if "values" in body["plan"] else 1
    return certificate_bytes("recovery", version, claim=claim, **body)


def smallest_radius(body: Mapping[str, Any]) -> Fraction:
    """Raises as the checker does."""
    return checker.derive_radius(_written(body, {}))


def prove_recovery(
    body: Mapping[str, Any], max_denominator: int | None, known: Fraction | None = None
) -> Certified:
    """Raises Mismatch if the checker proves that no model of the assumed class gives the answers.

    `max_denominator` is given if the entries seem to be such fractions, and the smallest radius if `known`.
    """

    def checked(status: Literal["exact", "enclosed"], radius: Fraction, **more: str) -> Certified:
        claim = {"status": status, "radius": radius_text(radius), **more}
        data = _written(body, claim)
        return Certified(status, radius, Certificate(data), checker.verify(data), claim)

    try:
        if max_denominator is not None:
            radius = max(Fraction(1, 4 * max(max_denominator, 2**64) ** 2), known or Fraction(0))
            try:
                return checked("exact", radius, max_denominator=str(fmpz(max_denominator)))
            except (checker.Contradiction, checker.Unreadable):
                raise
            except checker.Rejected:
                pass  # entries that only looked like fractions: the enclosure may still hold
        return checked("enclosed", smallest_radius(body) if known is None else known)
    except checker.Contradiction as error:
        raise Mismatch(f"a fresh query contradicts the probes: {error}") from None
    except checker.Rejected as error:
        raise Undecided(f"the checker could not confirm a bound: {error}") from None
