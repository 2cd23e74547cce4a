"""The result of `recover` and `certify`."""

from dataclasses import dataclass
from typing import Any, Literal

from exactattn.display.blocks import Block
from exactattn.display.parameters import kind_of, model_blocks
from exactattn.display.report import Report, Shown
from exactattn.errors import InputError
from exactattn.files import PathLike
from exactattn.formats.certificates import Certificate
from exactattn.formats.model_data import model_for_json
from exactattn.formats.sources import write_model
from exactattn.models import AnyModel, Head, Transformer
from exactattn.models.sizes import real_parameters
from exactattn.numbers.matrices import Array
from exactattn.recovery.proposition import recovery_latex

RecoveryStatus = Literal["exact", "enclosed", "estimated", "not-identifiable", "mismatch", "undecided"]


@dataclass(frozen=True, repr=False, eq=False)
class Recovery(Shown):
    """What was learned, and how far it is established. It is true if there is a model.

    status: "exact", "enclosed" (a proved bound), "estimated" (validated, no proved bound),
        "not-identifiable", "mismatch" or "undecided". The last three come without a model.
    error_bound: the largest error in an entry, where that is proved; 0 for a certified exact model.
    queries: all of them. `validation_queries` and `replayed_queries` (from a journal) are parts of it.
    statements: the claim and its assumptions, or the reason why there is none.
    """

    status: RecoveryStatus
    model: AnyModel | None
    method: str
    queries: int
    validation_queries: int
    statements: tuple[str, ...]
    error_bound: float | None = None
    certificate: Certificate | None = None
    _bias: bool = False
    replayed_queries: int = 0

    def __bool__(self) -> bool:
        return self.model is not None

    def _learned(self) -> AnyModel:
        if self.model is None:
            raise InputError(f"there is no model, since the status is {self.status}: {self.statements[0]}")
        return self.model

    def _head(self) -> Head:
        if len(heads := self._learned().heads) > 1:
            raise InputError(f"the model has {len(heads)} heads; use .model.heads")
        return heads[0]

    @property
    def W(self) -> Array:
        return self._head().W

    @property
    def v(self) -> Array:
        return self._head().v

    def save(self, path: PathLike) -> None:
        """Write the model as a model file."""
        write_model(self._learned(), path, rounded=self.status == "estimated")

    def latex(self) -> str:
        """A statement for a paper: the claim, its assumptions and the matrices. It needs amsmath."""
        model = self._learned()
        if self.certificate is None or isinstance(model, Transformer):
            raise InputError("only a certified result has a statement in LaTeX; use `certify`")
        return recovery_latex(model, self.certificate, self.statements)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "method": self.method,
            "queries": self.queries,
            "validation_queries": self.validation_queries,
            "replayed_queries": self.replayed_queries,
            "error_bound": self.error_bound,
            "certified": self.certificate is not None,
            "statements": list(self.statements),
            "model": self.model and model_for_json(self.model, rounded=self.status == "estimated"),
        }

    def report(self) -> Report:
        learning = self.queries - self.validation_queries
        count = f"Queries: {learning:,} to learn and {self.validation_queries:,} to validate."
        if self.model is None:
            return Report(f"{self.status}: no model", [*self.statements, count])
        if not isinstance(self.model, Transformer) and self.model.outputs == 1:
            least = real_parameters(self.model, self._bias)
            count += f" Learning arbitrary real parameters takes at least {least:,}."
        checked = ", accepted by the checker" if self.certificate else ""
        blocks: list[Block] = [
            *model_blocks(self.model, rounded=self.status == "estimated"),
            count,
            *self.statements,
        ]
        return Report(f"{self.status}: {kind_of(self.model)} ({self.method}){checked}", blocks)
