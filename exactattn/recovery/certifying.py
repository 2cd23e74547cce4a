"""Turning a learned model and its transcript into the strongest claim that the checker accepts."""

from collections.abc import Mapping, Sequence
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


def _label_entry(exchange: Exchange) -> dict[str, Any]:
    return {"input": input_data(exchange.query), "label": 1 if exchange.answer[0].mid > 0 else -1}


def _kind(evidence: Mapping[str, Any]) -> tuple[str, int]:
    """With the first version of the format that holds it."""
    if "lines" in evidence or "brackets" in evidence:
        return "transformer" if "lines" in evidence else "labels", 3
    return "recovery", 2 if "a" in evidence["plan"] else 3 if "values" in evidence["plan"] else 1


def recovery_body(
    transcript: Sequence[Exchange], problem: Problem, learned: Learned, zeros: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """All of a certificate but its claim. `zeros` are further assumptions."""
    evidence = learned.evidence or {}
    kind, _ = _kind(evidence)
    entries = [*map(_label_entry if kind == "labels" else transcript_entry, transcript[learned.skipped :])]
    assumptions: dict[str, Any] = {"bias": problem.bias}
    if kind == "recovery":
        assumptions["max_rank"] = len(evidence["cross"]["rows"]) if "cross" in evidence else None
        assumptions |= {"max_heads": len(learned.model.heads)} if "a" in evidence["plan"] else {}
    return {
        **({} if kind == "transformer" else {"assumptions": assumptions | dict(zeros or {})}),
        "model": model_to_data(learned.model),
        **evidence,
        "queries": len(entries),
        "transcript": entries,
    }


def _written(body: Mapping[str, Any], claim: Mapping[str, str]) -> bytes:
    return certificate_bytes(*_kind(body), claim=claim, **body)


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
            try:
                if known is None and _kind(body)[0] == "labels":  # their radius is far from the usual one
                    known = smallest_radius(body)
                radius = max(Fraction(1, 4 * max(max_denominator, 2**64) ** 2), known or Fraction(0))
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
