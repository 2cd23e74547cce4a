"""The result of `identify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from exactattn.ambiguity.families import naming
from exactattn.ambiguity.families.reading import Family
from exactattn.display import latex
from exactattn.display.blocks import Block, Grid
from exactattn.display.parameters import grid
from exactattn.display.report import Report, Shown
from exactattn.errors import counted, listed
from exactattn.keywords import keyword
from exactattn.numbers.matrices import Array
from exactattn.numbers.scalars import to_fmpq

FamilyVerdict = Literal["locally-identifiable", "not-identifiable", "undecided"]
Values = Mapping[str, Fraction]

_SHOWN = 12  # names in a list


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (", …" if len(names) > _SHOWN else "")


@dataclass(frozen=True, repr=False, eq=False)
class Identification(Shown):
    """What queries determine of a family's parameters. It is true if the family is locally identifiable.

    names: of the parameters. ranks: how many are determined, at least, by inputs of at most 1, 2, … tokens.
    witness: `left` and `right`, two sets of values that are proved to give the same outputs.
    """

    verdict: FamilyVerdict
    names: Sequence[str]
    ranks: list[int]
    witness: Mapping[str, Values] | None
    _family: str
    _dim: int
    _queries: int | None  # the number of the user's own
    _changes: Sequence[naming.Change]
    _involved: Sequence[str]  # the parameters that move in some missing direction
    _read: Family
    _fragile: bool  # more rank depends on the last bits of floats

    @property
    def status(self) -> FamilyVerdict:
        return self.verdict

    def __bool__(self) -> bool:
        return self.verdict == "locally-identifiable"

    @property
    def parameters(self) -> int:
        return len(self.names)

    @property
    def directions(self) -> list[str]:
        """Independent changes of the parameters that leave the outputs alone, each confirmed on a pair."""
        return [str(change) for change in self._changes]

    @property
    def _inputs(self) -> str:
        if self._queries is None:
            return f"all inputs of at most {counted(len(self.ranks), 'token')}"
        return f"the {self._queries} given queries"

    @property
    def statements(self) -> list[str]:
        return [*self._grounds(), *self._on_floats(), self._on_other_lengths()]

    def _on_floats(self) -> list[str]:
        if not self._fragile:
            return []
        return [
            "The rank would be higher with each float at its exact value, but that may be due to their "
            "rounding. Write the numbers that you mean, such as Rational(1, 10) or 1/sqrt(32)."
        ]

    def _on_other_lengths(self) -> str:
        if not (late := self._read.late):
            lengths = listed([str(length) for length in self._read.lengths_read])
            return f"The parameters are those that appear in inputs of {lengths} tokens."
        longest = max(late.values())
        return (
            f"Not in the formulas of these inputs at all: {_listed(list(late))}. Inputs of up to {longest} "
            f"tokens have them, so try {keyword('length', longest)}."
        )

    def _grounds(self) -> list[str]:
        missing = self.parameters - self.ranks[-1]
        if not missing:
            return [
                "Proved with Arb: at a random choice of the parameters the Jacobian has full rank, so no "
                "other choice near it gives the same answers. The same follows almost everywhere in the "
                "region around it in which the family is analytic.",
                "Left open: distant choices may still agree, as when two heads are swapped, and so may "
                "nearby ones at special points, such as v = 0.",
            ]
        sentences = [
            "Each count is a lower bound on the rank of the Jacobian, proved with Arb at random parameters. "
            "That it is no higher is likely, and not proved."
        ]
        if self.witness is not None:
            sentences.append(
                f"Proved symbolically: the two parameter sets give the same outputs on {self._inputs}, "
                "wherever both are defined. Each change above was proved on such a pair."
            )
        if (unexplained := missing - len(self._changes)) and self._involved:
            sentences.append(
                f"{counted(unexplained, 'direction')} may be undetermined, but no shift, shear, scaling "
                "or turn with rational entries was proved there. "
                f"Missing directions move {_listed(self._involved)}."
            )
        return sentences

    def _arrays(self, values: Values) -> dict[str, Array]:
        return {
            label: np.array([[values[self.names[k]] for k in row] for row in rows], dtype=object)
            for label, rows in naming.arrays(self.names).items()
        }

    def to_json(self) -> dict[str, Any]:
        sides = (self.witness or {}).items()
        witness = {side: {name: str(to_fmpq(x)) for name, x in values.items()} for side, values in sides}
        return {
            "status": self.verdict,
            "verdict": self.verdict,
            "parameters": self.parameters,
            "names": list(self.names),
            "ranks": self.ranks,
            "directions": self.directions,
            "witness": witness or None,
            "statements": self.statements,
        }

    def report(self) -> Report:
        lengths = [str(length) for length in range(1, len(self.ranks) + 1)]
        blocks: list[Block] = [
            f"The family {self._family} at width {self._dim} has {self.parameters} parameters: "
            f"{_listed(list(naming.arrays(self.names)))}.",
            Grid(
                "ranks",
                [["tokens, at most", *lengths], ["determined, at least", *map(str, self.ranks)]],
                header=True,
            ),
        ]
        if self.witness is not None:
            blocks.append("These changes leave the outputs as they are:")
            blocks += [f"{k}. {change.in_full()}" for k, change in enumerate(self._changes, 1)]
            left, right = (self._arrays(self.witness[side]) for side in ("left", "right"))
            changed = {label: x for label, x in right.items() if not np.array_equal(x, left[label])}
            for lead, arrays in (
                ("A witness, by the first. Left:", left),
                ("Right, where it differs:", changed),
            ):
                blocks += [lead, *(grid(label, x.T if x.shape[1] == 1 else x) for label, x in arrays.items())]
        least = "" if self else "at least "
        determined = f"{least}{self.ranks[-1]} of {self.parameters} parameters"
        title = f"{self.verdict}: {self._inputs} determine {determined}"
        return Report(title, [*blocks, *self.statements])

    def latex(self) -> str:
        """A statement for a paper; it needs amsmath."""
        family = rf"\texttt{{{latex.text(self._family)}}}"
        labels = ", ".join(f"${naming.latex_name(label)}$" for label in naming.arrays(self.names))
        assumptions = [
            f"$f$ is the family {family} on tokens of width ${self._dim}$, with ${self.parameters}$ real "
            f"parameters in {labels}"
        ]
        rank = f"On {self._inputs}, the Jacobian of $f$ in the parameters has rank"
        where = "at almost every point of a region in which $f$ is analytic"
        if self.witness is None:
            claim = (
                f"{rank} at least ${self.ranks[-1]}$ {where}. Whether $f$ is identifiable was not decided."
            )
            if self:
                claim = (
                    f"{rank} ${self.parameters}$ {where}. There $f$ is locally identifiable: no other nearby "
                    "parameters give the same outputs. Distant ones may."
                )
            return latex.proposition(claim, assumptions, [], "Proved in ball arithmetic at a rational point.")
        left, right = (self._arrays(self.witness[side]) for side in ("left", "right"))
        lines = []
        for label, array in left.items():
            name, (one, other) = naming.latex_name(label), map(_latex_array, (array, right[label]))
            lines.append(f"{name} &= {one} & {name}' &= {name if one == other else other}")
        claim = (
            f"Then $f$ is not identifiable from {self._inputs}: the two parameter sets below give the "
            f"same outputs on them, wherever both are defined. "
            f"They are related by {self._changes[0].latex()}."
        )
        return latex.proposition(claim, assumptions, lines, "Proved by exact symbolic computation.")


def _latex_array(array: Array) -> str:
    return latex.number(array[0, 0]) if array.size == 1 else latex.matrix(array)
