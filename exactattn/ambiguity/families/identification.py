"""The result of `identify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from exactattn.ambiguity.families import naming
from exactattn.ambiguity.families.certifying import Certified
from exactattn.ambiguity.families.proposition import family_latex
from exactattn.ambiguity.families.symmetries import Symmetry
from exactattn.checker.wording import statements
from exactattn.display.blocks import Block, Grid
from exactattn.display.report import Report, Shown
from exactattn.errors import counted, listed
from exactattn.families.design import Design
from exactattn.families.ranks import Ranks
from exactattn.families.reading import Reading
from exactattn.formats.certificates import Certificate
from exactattn.keywords import keyword

FamilyVerdict = Literal["locally-identifiable", "not-identifiable", "undecided"]
Standing = Literal["determined", "undetermined", "undecided"]

_SHOWN = 12  # names in a list


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (", …" if len(names) > _SHOWN else "")


@dataclass(frozen=True, repr=False, eq=False)
class Identification(Shown):
    """What queries determine of a family's parameters. It is true if the family is locally identifiable."""

    _name: str
    _reading: Reading
    _design: Design
    _ranks: Ranks
    _found: Sequence[Symmetry]
    _outcome: Certified | str | None  # or why the checker accepted nothing; None if there was no claim
    _is_given: bool  # the member is the user's, and not a random one

    @property
    def _certified(self) -> Certified | None:
        return self._outcome if isinstance(self._outcome, Certified) else None

    @property
    def _symmetries(self) -> Sequence[Symmetry]:
        """Those whose twins are in the certificate."""
        return self._found[: len(self._certified.claim.evidence.twins)] if self._certified else []

    @property
    def verdict(self) -> FamilyVerdict:
        if self._certified is None:
            return "undecided"
        return "not-identifiable" if self._symmetries else "locally-identifiable"

    status = verdict

    def __bool__(self) -> bool:
        return self.verdict == "locally-identifiable"

    @property
    def certificate(self) -> Certificate | None:
        """For either verdict, with the family's formulas in it; accepted by the checker."""
        return self._certified.certificate if self._certified else None

    @property
    def names(self) -> Sequence[str]:
        return self._design.family.names

    @property
    def parameters(self) -> int:
        return len(self.names)

    @property
    def ranks(self) -> list[int]:
        """How many parameters are determined, at least, by inputs of at most 1, 2, … tokens."""
        return self._ranks.by_length

    @property
    def each(self) -> dict[str, Standing]:
        """For each parameter: determined near the member, moved by a witness, or neither proved."""
        each: dict[str, Standing] = dict.fromkeys(self.names, "undecided")
        if self._certified:
            for k in self._certified.claim.determined:
                each[self.names[k]] = "determined"
            for k in self._certified.claim.undetermined:
                each[self.names[k]] = "undetermined"
        return each

    @property
    def invariants(self) -> list[str]:
        """Expressions in the undetermined parameters that the outputs do determine, near the member."""
        return [*map(str, self._certified.invariants)] if self._certified else []

    @property
    def witness(self) -> Mapping[str, Mapping[str, Any]] | None:
        """`left` and `right` give the same outputs. A value is a Fraction, or else a sympy expression."""
        if not self._symmetries:
            return None
        first = self._symmetries[0]
        right = [Fraction(int(x.p), int(x.q)) if x.is_Rational else x for x in first.right]
        sides = {"left": first.twins.left, "right": right}
        return {side: dict(zip(self.names, values, strict=True)) for side, values in sides.items()}

    def _named(self, member: Sequence[Fraction]) -> dict[str, Fraction]:
        return dict(zip(self.names, member, strict=True))

    @property
    def values(self) -> dict[str, Fraction]:
        """The member that was looked at."""
        rank = self._certified.claim.evidence.rank if self._certified else None
        return self._named(rank.point if rank else self._ranks.theta)

    @property
    def twins(self) -> list[dict[str, Fraction]] | None:
        """All other members within the bound that are the same function; None where that is not proved."""
        census = self._certified.claim.evidence.census if self._certified else None
        return None if census is None else [*map(self._named, census.enclosure.members[1:])]

    @property
    def members(self) -> int | None:
        """How many there are, with the one that was looked at."""
        return None if self.twins is None else len(self.twins) + 1

    @cached_property
    def _changes(self) -> list[naming.Change]:
        return [naming.change_along(symmetry.flow, self.names) for symmetry in self._symmetries]

    @property
    def directions(self) -> list[str]:
        """Independent changes of the parameters that leave the outputs alone, each confirmed on a pair."""
        return [str(change) for change in self._changes]

    @property
    def _inputs(self) -> str:
        if self._design.queries is None:
            return f"all inputs of at most {counted(len(self.ranks), 'token')}"
        return f"the {len(self._design.queries)} given queries"

    @property
    def _is_exact(self) -> bool:
        """Whether the rank is proved from above too."""
        return bool(self or (self._certified and self._certified.claim.evidence.symmetries))

    @property
    def statements(self) -> list[str]:
        checked = [f"Checked: {' '.join(statements(self._certified.claim))}"] if self._certified else []
        return [*checked, *self._on_the_region(), *self._on_what_is_missing(), self._on_other_lengths()]

    def _on_the_region(self) -> list[str]:
        formulas = self._design.family.formulas.values()
        kinked = any(step.operation == "abs" for formula in formulas for step in formula.steps)
        where = (
            "The point is the member that you gave." if self._is_given else "The point is a random member."
        )
        region = (
            " The rank is at least as high almost everywhere in the region around it in which the family is "
            f"analytic{', which ends at the first kink of an Abs, a Max or a Min' * kinked}."
        )
        sentences = [where + region + " At special members, such as v = 0, it may be lower." * bool(self)]
        if self._certified and self._certified.uncounted:
            sentences.append(
                "Left open: distant members may be the same function, as when two heads are swapped. They "
                f"were not counted, since {self._certified.uncounted}."
            )
        return sentences

    def _on_what_is_missing(self) -> list[str]:
        sentences = [f"The checker accepted no claim: {self._outcome}."] * isinstance(self._outcome, str)
        if not self._is_exact and self.ranks[-1] < self.parameters:
            sentences.append(
                "Each count is a lower bound on the rank of the Jacobian, proved with Arb. That it is no "
                "higher is likely, and not proved."
            )
        missing = self._ranks.missing
        if (unexplained := len(missing) - len(self._symmetries)) > 0:
            involved = [name for k, name in enumerate(self.names) if any(x[k] for x in missing)]
            sentences.append(
                f"{counted(unexplained, 'direction')} may be undetermined, but no shift, shear, scaling or "
                f"turn was proved there. Missing directions move {_listed(involved)}."
            )
        if self._ranks.fragile:
            sentences.append(
                "The rank would be higher with each float at its exact value, but that may be due to their "
                "rounding. Write the numbers that you mean, such as Rational(1, 10) or 1/sqrt(32)."
            )
        return sentences

    def _on_other_lengths(self) -> str:
        if not (late := self._reading.late):
            lengths = listed([str(length) for length in self._reading.lengths_read])
            return f"The parameters are those that appear in inputs of {lengths} tokens."
        longest = max(late.values())
        return (
            f"Not in the formulas of these inputs at all: {_listed(list(late))}. Inputs of up to {longest} "
            f"tokens have them, so try {keyword('length', longest)}."
        )

    def to_json(self) -> dict[str, Any]:
        sides = (self.witness or {}).items()
        witness = {side: naming.texts(values) for side, values in sides}
        return {
            "status": self.verdict,
            "verdict": self.verdict,
            "certified": self._certified is not None,
            "parameters": self.parameters,
            "names": list(self.names),
            "ranks": self.ranks,
            "each": self.each,
            "invariants": self.invariants,
            "directions": self.directions,
            "witness": witness or None,
            "values": naming.texts(self.values),
            "members": self.members,
            "twins": None if self.twins is None else [*map(naming.texts, self.twins)],
            "statements": self.statements,
        }

    def _standings(self) -> list[Block]:
        """An array whose entries all stand alike is named once."""
        each = self.each
        named: dict[Standing, list[str]] = {"determined": [], "undetermined": [], "undecided": []}
        for label, rows in naming.arrays(self.names).items():
            entries = [self.names[k] for row in rows for k in row]
            is_whole = len({each[name] for name in entries}) == 1
            for name, shown in [(entries[0], label)] if is_whole else zip(entries, entries, strict=True):
                named[each[name]].append(shown)
        lines = [f"{standing.capitalize()}: {_listed(names)}." for standing, names in named.items() if names]
        if self._certified and (invariants := naming.in_short(self._certified.invariants, self.names)):
            lines.append(f"Determined combinations: {_listed(invariants)}.")
        return [" ".join(lines)]

    def report(self) -> Report:
        lengths = [str(length) for length in range(1, len(self.ranks) + 1)]
        blocks: list[Block] = [
            f"The family {self._name} at width {self._design.family.dim} has {self.parameters} parameters: "
            f"{_listed(list(naming.arrays(self.names)))}.",
            Grid(
                "ranks",
                [["tokens, at most", *lengths], ["determined, at least", *map(str, self.ranks)]],
                header=True,
            ),
        ]
        if witness := self.witness:
            blocks.append("These changes leave the outputs as they are:")
            blocks += [f"{k}. {change.in_full()}" for k, change in enumerate(self._changes, 1)]
            blocks += [
                *self._standings(),
                "A witness, by the first. Left:",
                *naming.value_blocks(witness["left"]),
            ]
            blocks += [
                "Right, where it differs:",
                *naming.value_blocks(witness["right"], unless=witness["left"]),
            ]
        if twins := self.twins:
            blocks += [f"{len(twins) + 1} members are this function. The one that was looked at:"]
            blocks += [*naming.value_blocks(self.values), *naming.twin_blocks(self.values, twins)]
        least = "" if self._is_exact else "at least "
        determined = f"{least}{self.ranks[-1]} of {self.parameters} parameters"
        title = (
            f"{self.verdict}: {self._inputs} determine {determined}{' at the given member' * self._is_given}"
        )
        return Report(title, [*blocks, *self.statements])

    def latex(self) -> str:
        """A proposition for a paper, with the formula, a label and any witness. It needs amsmath."""
        change = self._changes[0] if self._changes else None
        return family_latex(
            self._name, self._design, self._inputs, self._ranks, self._certified, self.witness, change
        )
