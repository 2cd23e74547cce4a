"""Close or different, for plain heads: in exact arithmetic, so that "close" comes with a bound."""

from flint import fmpq

from exactattn.equivalence.closeness.bound import Closeness, Gaps, measure
from exactattn.equivalence.closeness.damage import damaged
from exactattn.equivalence.closeness.tolerance import is_cast, rounding_explains
from exactattn.equivalence.deciding.decision import Decision
from exactattn.equivalence.diagnosis.plain import Fault, Pairing, pair_up
from exactattn.equivalence.verdicts import LayerVerdict
from exactattn.models import AnyModel, Model
from exactattn.numbers.scalars import to_fraction

_ESTIMATE_SLACK = 4  # sketches only estimate a distance, so one a little too large is still measured


def _within_rtol(left: Model, right: Model, pairing: Pairing, rtol: fmpq) -> Closeness | str:
    """How close the models are, if within `rtol`, and otherwise the cause."""
    differences = pairing.differences()
    may_be_close = max(differences["W"], differences["v"]) <= _ESTIMATE_SLACK * float(rtol)
    if rtol and pairing.complete and may_be_close:
        near = measure(left, right, [(a.head, b.head) for a, b in pairing.pairs], rtol).closeness
        if near.relative <= to_fraction(rtol):
            return near
    return pairing.cause(rtol)


def _unless_damaged(left: Model, right: Model, gaps: Gaps) -> Closeness | str:
    """For models that differ by rounding alone."""
    if names := damaged(left, right, gaps):
        return f"Only rounding differs, but cancellation or underflow lets it spoil {' and '.join(names)}."
    return gaps.closeness


def _within_formats(left: Model, right: Model, pairing: Pairing, rtol: fmpq) -> Closeness | str:
    """The same, with each parameter held to the formats of its own tensors. `rtol` is the loosest."""
    if not pairing.complete:
        return pairing.cause(rtol)
    gaps = measure(left, right, [(a.head, b.head) for a, b in pairing.pairs], rtol)
    faults: list[Fault] = [
        (a.index, name)
        for (a, b), head_gaps in zip(pairing.pairs, gaps.heads, strict=True)
        for name, gap in head_gaps.items()
        if not rounding_explains(name, a.head, b.head, gap)
    ]
    if not rounding_explains("c", left, right, gaps.c):
        faults.append((None, "c"))
    return pairing.cause(rtol, faults) if faults else _unless_damaged(left, right, gaps)


def appraise_plain(
    left: AnyModel, right: AnyModel, layer: int | None, decision: Decision, rtol: fmpq, by_format: bool
) -> LayerVerdict:
    """For models not proved equal: "close", or else "different" and its cause, pending an input."""
    if not (isinstance(left, Model) and isinstance(right, Model)):
        cause = (
            "The ReLU networks differ."
            if decision.length == 1
            else "One token gives the same outputs; scores differ."
        )
        return LayerVerdict(layer, "different", decision, [], {}, cause)
    pairing = pair_up(left, right)
    matching, differences = [((a.index,), (b.index,)) for a, b in pairing.pairs], pairing.differences()
    found: Closeness | str
    if by_format and is_cast(left, right):  # before merging, since a cast can merge or silence heads
        matching = [((index,), (index,)) for index in range(len(left.heads))]
        gaps = measure(left, right, list(zip(left.heads, right.heads, strict=True)), rtol)
        found = _unless_damaged(left, right, gaps)
    else:
        found = (_within_formats if by_format else _within_rtol)(left, right, pairing, rtol)
    if isinstance(found, Closeness):
        return LayerVerdict(layer, "close", decision, matching, differences, closeness=found)
    return LayerVerdict(
        layer, "different", decision, matching, differences if pairing.complete else {}, found
    )
