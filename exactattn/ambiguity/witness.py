"""The result of `witness`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from exactattn.ambiguity.request import Request
from exactattn.ambiguity.statement import witness_latex
from exactattn.display.parameters import model_blocks
from exactattn.display.report import Report, Shown
from exactattn.equivalence.reporting.evidence import separation_blocks, separation_json
from exactattn.equivalence.reporting.plots import plot_pair
from exactattn.equivalence.separating.separation import Separation
from exactattn.files import PathLike
from exactattn.formats.certificates import Certificate
from exactattn.formats.model_data import model_to_data
from exactattn.models import Model


@dataclass(frozen=True, repr=False, eq=False)
class Witness(Shown):
    """Two parameter sets that agree on all inputs of at most `length` tokens (None: of any length)."""

    left: Model
    right: Model
    length: int | None
    certificate: Certificate
    smtlib: str | None  # the query that z3 found unsatisfiable; None for a pair too large for one
    _smt_length: int
    _statements: tuple[str, ...]
    _separation: Separation | None
    _request: Request

    @property
    def status(self) -> Literal["found"]:
        """Where there is none, `witness` raises NoWitness."""
        return "found"

    @property
    def input(self) -> list[list[Fraction]] | None:
        """The rows of a longer input that tells the two apart, if there is one."""
        return self._separation.rows if self._separation else None

    def latex(self) -> str:
        """A statement for a paper: the claim, its assumptions and the matrices. It needs amsmath."""
        return witness_latex(self._request, self.left, self.right, self.input)

    def plot(self, path: PathLike) -> None:
        """Draw both sides and their outputs in a .png, .svg or .pdf file."""
        plot_pair(self.left, self.right, self._separation, path)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "left": model_to_data(self.left, listed=True),
            "right": model_to_data(self.right, listed=True),
            "length": self.length,
            "smt_length": self._smt_length if self.smtlib else None,
            "statements": list(self._statements),
            **separation_json(self._separation),
        }

    def report(self) -> Report:
        blocks = [
            "Left:",
            *model_blocks(self.left, factors=True),
            "Right:",
            *model_blocks(self.right, factors=True),
        ]
        smt = "The pair is too large for a second proof by z3."
        if self.smtlib:
            smt = f"z3 proves the agreement again, for all inputs up to length {self._smt_length}."
        blocks.append(f"Checked: {' '.join(self._statements)} {smt}")
        if self._request.orthogonal:
            blocks.append("Checked exactly: the heads of each side act on pairwise orthogonal subspaces.")
        if self._request.conditioned:
            blocks.append("Checked exactly: the pair meets your condition.")
        if self._separation:
            blocks += separation_blocks(self._separation, "This input tells them apart")
        scope = "one function" if self._separation is None else f"the same outputs up to length {self.length}"
        return Report(f"witness: two parameter sets, {scope}", blocks)
