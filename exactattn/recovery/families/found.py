"""The member of a family that a run found, and how a result shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import sympy

from exactattn import checker
from exactattn.ambiguity.families import naming, proposition
from exactattn.ambiguity.families.identification import Identification
from exactattn.checker.formulas import Family
from exactattn.checker.models import Rows, Vector
from exactattn.display import latex
from exactattn.display.blocks import Block
from exactattn.formats.certificates import Certificate

_SHORT, _DIGITS = 10**6, 12  # unless it is exact, a value with a longer denominator is shown rounded


@dataclass(frozen=True)
class FoundMember:
    name: str
    family: Family
    members: Rows  # it, and then its twins
    identification: Identification | None = None  # if it is not identifiable
    fix: Mapping[str, Fraction] = field(default_factory=dict)
    is_exact: bool = False  # of the first
    other: Vector | None = None  # a member that gives the same recorded answers

    def _named(self, member: Vector) -> dict[str, Fraction]:
        return dict(sorted([*zip(self.family.names, member, strict=True), *self.family.fixed.items()]))

    def _for_latex(self, which: int) -> dict[str, Any]:
        is_kept = self.is_exact and not which
        return {
            name: x if is_kept or x.denominator <= _SHORT else sympy.Float(sympy.Rational(x), _DIGITS)
            for name, x in self._named(self.members[which]).items()
        }

    @property
    def values(self) -> dict[str, Fraction]:
        return self._named(self.members[0])

    @property
    def twins(self) -> list[dict[str, Fraction]]:
        return [*map(self._named, self.members[1:])]

    @property
    def witness(self) -> Mapping[str, Mapping[str, Any]] | None:
        if self.other is not None:
            return {"left": self.values, "right": self._named(self.other)}
        sides = self.identification.witness if self.identification is not None else None
        return sides and {side: {**values, **self.family.fixed} for side, values in sides.items()}

    @property
    def title(self) -> str:
        return f"a member of the family {self.name} at width {self.family.dim}"

    def blocks(self) -> list[Block]:
        values = self.values
        blocks = [*naming.value_blocks(values), *naming.twin_blocks(values, self.twins)]
        if witness := self.witness:
            blocks += [
                "Another, where it differs:",
                *naming.value_blocks(witness["right"], unless=values),
            ]
        return blocks

    def to_json(self) -> dict[str, Any]:
        return {
            "values": naming.texts(self.values),
            "twins": [*map(naming.texts, self.twins)],
            "witness": self.witness and {side: naming.texts(values) for side, values in self.witness.items()},
            "fix": naming.texts(self.fix),
        }

    def latex(self, certificate: Certificate, sentences: Sequence[str]) -> str:
        """The checker's own sentences make the claim, and the result's others follow as remarks."""
        if self.identification is not None:
            return self.identification.latex()
        claim = " ".join(checker.verify(bytes(certificate)))
        shown = "The member's values follow" + ", and then its first twin's" * bool(self.twins)
        text = proposition.setting(self.name, self.family) + latex.text(
            f"{claim} {shown}; decimals are rounded."
        )
        sides = [self._for_latex(which) for which in range(min(2, len(self.members)))]
        established = latex.proved_by(bytes(certificate))
        statement = latex.proposition(text, [], proposition.value_lines(self.family, *sides), established)
        return "\n".join([statement, *(latex.text(each) for each in sentences if claim not in each)])
