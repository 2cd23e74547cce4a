"""An elimination as JSON, as docs/family-certificates.md specifies it."""

from fractions import Fraction
from typing import Any

from exactattn.checker.eliminations import (
    Absurdity,
    Arrival,
    Coefficient,
    Combination,
    Either,
    Elimination,
    Estimate,
    Line,
    Logarithm,
    Polynomial,
    Reciprocal,
    Trace,
)
from exactattn.numbers.scalars import fraction_text


def _polynomial(p: Polynomial) -> dict[str, str]:
    return {
        " ".join(str(ord(name)) for name in m): fraction_text(Fraction(x, p.bottom))
        for m, x in p.terms.items()
    }


def _line(line: Line) -> list[Any]:
    match line:
        case Coefficient(order, value, weights):
            return ["coefficient", order, fraction_text(value), [[k, fraction_text(w)] for k, w in weights]]
        case Combination(terms):
            return ["sum", [[k, _polynomial(p)] for k, p in terms]]
        case Estimate(polynomial):
            return ["estimate", _polynomial(polynomial)]
        case Reciprocal(atom):
            return ["reciprocal", atom]
        case Logarithm(atom, earlier, value):
            return ["logarithm", atom, earlier, fraction_text(value)]


def _end(end: Arrival | Absurdity | Either) -> list[Any]:
    match end:
        case Arrival(member, lines):
            return ["member", member, list(lines)]
        case Absurdity(line, root):
            return ["absurd", line, _polynomial(root)]
        case Either(line, factors, cases):
            return ["either", line, *map(_polynomial, factors), *map(_trace, cases)]


def _trace(trace: Trace) -> dict[str, Any]:
    return {"lines": [*map(_line, trace.lines)], "end": _end(trace.end)}


def elimination_data(elimination: Elimination) -> dict[str, Any]:
    return {
        "bound": fraction_text(elimination.bound),
        "scale": elimination.scale,
        "bits": elimination.bits,
        "atoms": [[function, _polynomial(argument)] for function, argument in elimination.atoms],
        "trace": _trace(elimination.trace),
    }
