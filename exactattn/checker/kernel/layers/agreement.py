"""Two layers agree on all inputs up to a length. See "Agreement" in docs/layer-certificates.md."""

from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction

from ...claims import LayerAgreement
from ...failures.pairs import (
    AgreementNotShown,
    ConstantsDiffer,
    Discrepancy,
    HeadsUnmatched,
    MasksDiffer,
    NormsDiffer,
    Side,
    UnitsNotCompared,
)
from ...layers import Layer
from ...work import Work
from ..arithmetic import ONE, dot
from .folding import value_factors, without_constant
from .invariants import Invariants, invariants_of, same_forms
from .outer_sums import Outer, is_zero
from .rows import Row, combination, row_of

# Stands for no bound on the offsets. Windows and offset biases end far before it, and nothing else reads it.
UNBOUNDED = 2**29


@dataclass
class Group:
    """Heads with the same invariants, and the sum of the left ones' v less the right ones'."""

    invariants: Invariants
    members: list[tuple[Side, int]] = field(default_factory=list)
    values: list[Outer] = field(default_factory=list)


def check_agreement(left: Layer, right: Layer, length: int | None, work: Work) -> LayerAgreement:
    """`length` is None for inputs of every length."""
    every_token = left.mask is not None and right.mask is not None
    farthest = UNBOUNDED if length is None else length - 1
    offsets = range(-farthest if every_token else 0, farthest + 1)
    discrepancy = _compare_kinds(left, right) or _compare_sums(left, right, offsets, work)
    if discrepancy is not None:
        raise AgreementNotShown(length, discrepancy)
    return LayerAgreement(left, right, length, every_token)


def _compare_kinds(left: Layer, right: Layer) -> Discrepancy | None:
    """Step 1: both sides make the same z of each key, and of the query."""
    if left.w is not None or right.w is not None:
        return UnitsNotCompared()
    if (left.mask == "cross") != (right.mask == "cross"):
        return MasksDiffer()
    left_norm, right_norm = (layer.norm and (layer.norm.kind, layer.norm.eps) for layer in (left, right))
    return None if left_norm == right_norm else NormsDiffer()


def _compare_sums(left: Layer, right: Layer, offsets: range, work: Work) -> Discrepancy | None:
    sides: dict[Side, Layer] = {"left": left, "right": right}
    values = {
        side: [value_factors(layer, head, work) for head in layer.heads] for side, layer in sides.items()
    }

    # Step 2: the constants.
    left_c, right_c = (_constants(layer, values[side], work) for side, layer in sides.items())
    for output, (c_left, c_right) in enumerate(zip(left_c, right_c, strict=True)):
        if c_left != c_right:
            return ConstantsDiffer(output, c_left, c_right)

    # Step 3: group the heads.
    by_summary: dict[str, list[Group]] = defaultdict(list)
    for side, layer in sides.items():
        for index, (head, terms) in enumerate(zip(layer.heads, values[side], strict=True)):
            group = _group_for(invariants_of(layer, head, offsets, work), by_summary, work)
            group.members.append((side, index))
            sign = ONE if side == "left" else -ONE
            group.values += [Outer(sign, column, without_constant(row)) for column, row in terms]

    # Step 4: within each group, the v cancel.
    for groups in by_summary.values():
        for group in groups:
            if not is_zero(group.values, work):
                return HeadsUnmatched(tuple(group.members))
    return None


def _constants(layer: Layer, values: list[list[tuple[Row, Row]]], work: Work) -> list[Fraction]:
    """c, and what a norm's shift adds to every value, and so to their mean."""
    shifts = [(row.entry(-1), column) for terms in values for column, row in terms if row.tops[-1]]
    total = combination([(ONE, row_of(layer.c, work)), *shifts], work)
    return [dot([(Fraction(top), Fraction(1, total.bottom))], work) for top in total.tops]


def _group_for(invariants: Invariants, by_summary: dict[str, list[Group]], work: Work) -> Group:
    candidates = by_summary[invariants.summary]
    for group in candidates:
        if same_forms(group.invariants, invariants, work):
            return group
    candidates.append(Group(invariants))
    return candidates[-1]
