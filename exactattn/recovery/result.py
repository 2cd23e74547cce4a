"""The result of `recover` and `certify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Protocol

from exactattn.display.blocks import Block
from exactattn.display.parameters import kind_of, model_blocks
from exactattn.display.propositions import recovery_latex
from exactattn.display.report import Report, Shown
from exactattn.errors import InputError
from exactattn.files import PathLike, write_file
from exactattn.formats.certificates import Certificate
from exactattn.formats.json_text import dump_json
from exactattn.formats.model_data import model_for_json
from exactattn.formats.sources import write_model
from exactattn.models import AnyModel, Head, Transformer
from exactattn.models.sizes import real_parameters
from exactattn.numbers.matrices import Array
from exactattn.numbers.scalars import number_text

RecoveryStatus = Literal[
    "exact", "enclosed", "local", "estimated", "not-identifiable", "mismatch", "undecided"
]


class Member(Protocol):
    """What a run found in a family. It is made in `families/`, which is slow to import."""

    @property
    def title(self) -> str: ...

    @property
    def values(self) -> dict[str, Fraction]: ...

    @property
    def twins(self) -> list[dict[str, Fraction]]: ...

    @property
    def witness(self) -> Mapping[str, Any] | None: ...

    @property
    def fix(self) -> Mapping[str, Fraction]: ...

    def blocks(self) -> list[Block]: ...

    def to_json(self) -> dict[str, Any]: ...

    def latex(self, certificate: Certificate, sentences: Sequence[str]) -> str: ...


class Gaps(NamedTuple):
    """What given tokens or answers leave open."""

    witness: tuple[AnyModel, AnyModel] | None = None
    next_queries: Sequence[Sequence[Any]] | None = None  # None where nothing was given
    suspects: Sequence[str] = ()  # the places of answers that contradict the others


NO_GAPS = Gaps()  # of a run that chose its own queries
NOTHING_OPEN = Gaps(None, ())


@dataclass(frozen=True, repr=False, eq=False)
class Recovery(Shown):
    """What was learned, and how far it is established. It is true if a model or a member was learned.

    status: "exact", "enclosed" (a proved bound), "local" (proved only among nearby members of a family),
        "estimated" (validated, no proved bound), "not-identifiable", "mismatch" or "undecided". The last
        three come without a model.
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
    _member: Member | None = None
    _gaps: Gaps = NO_GAPS

    def __bool__(self) -> bool:
        return self.status in ("exact", "enclosed", "local", "estimated")

    @property
    def certified(self) -> bool:
        return self.certificate is not None

    @property
    def values(self) -> dict[str, Fraction] | None:
        """For a family: from each parameter's name to its value, the fixed ones too."""
        return self._member.values if self._member else None

    @property
    def twins(self) -> list[dict[str, Fraction]]:
        """The other members that the claim allows. Only "exact" and "enclosed" say that there are no more."""
        return self._member.twins if self._member else []

    @property
    def witness(self) -> Mapping[str, Any] | None:
        """With "not-identifiable": `left` and `right`, which both fit."""
        if self._gaps.witness:
            return dict(zip(("left", "right"), self._gaps.witness, strict=True))
        return self._member.witness if self._member else None

    @property
    def next_queries(self) -> Sequence[Sequence[Any]]:
        """For a transcript: inputs that would settle what is open, as rows of numbers or row numbers."""
        return self._gaps.next_queries or []

    @property
    def suspects(self) -> Sequence[str]:
        """For a transcript that fits no head: the places of a few answers, such as "line 7"."""
        return self._gaps.suspects

    @property
    def fix(self) -> Mapping[str, Fraction]:
        """With a witness in a family: values for `fix` that would leave the other parameters determined."""
        return self._member.fix if self._member else {}

    def _learned(self) -> AnyModel:
        if self._member and self.model is None:
            raise InputError("the result is a member of a family, and no model; use .values")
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
        """Write the model as a model file, or a member's values as JSON."""
        if self._member and self.model is None:
            write_file(path, dump_json(self._member.to_json()["values"]) + "\n")
        else:
            write_model(self._learned(), path, rounded=self.status == "estimated")

    def latex(self) -> str:
        """A statement for a paper: the claim, its assumptions and the matrices. It needs amsmath."""
        if self._member and self.certificate:
            return self._member.latex(self.certificate, self.statements)
        if self.certificate is None:
            if not self._member:
                self._learned()  # without a model, the status is the better reason
            raise InputError("only a certified result has a statement in LaTeX; use `certify`")
        return recovery_latex(self.certificate, self.statements)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "method": self.method,
            "queries": self.queries,
            "validation_queries": self.validation_queries,
            "replayed_queries": self.replayed_queries,
            "error_bound": self.error_bound,
            "certified": self.certified,
            "statements": list(self.statements),
            "model": self.model and model_for_json(self.model, rounded=self.status == "estimated"),
            **(self._member.to_json() if self._member else {}),
            **self._gaps_json(),
        }

    def _gaps_json(self) -> dict[str, Any]:
        witness, inputs, suspects = self._gaps
        if inputs is None:
            return {}
        written = [[x if isinstance(x, int) else [*map(number_text, x)] for x in X] for X in inputs]
        sides = witness and dict(zip(("left", "right"), map(model_for_json, witness), strict=True))
        return {"next_queries": written, "suspects": list(suspects)} | (
            {"witness": sides} if sides or not self._member else {}
        )

    def report(self) -> Report:
        learning = self.queries - self.validation_queries
        count = f"Queries: {learning:,} to learn and {self.validation_queries:,} to validate."
        count = count if self.queries or self._gaps.next_queries is None else "No query was asked."
        checked = ", accepted by the checker" if self.certificate else ""
        if self._member:
            title = f"{self.status}: {self._member.title}{checked}"
            return Report(title, [*self._member.blocks(), count, *self.statements])
        if witness := self._gaps.witness:
            sides = ["One head that fits:", *model_blocks(witness[0]), "Another:", *model_blocks(witness[1])]
            return Report(
                f"{self.status}: two heads fit ({self.method}){checked}", [*sides, count, *self.statements]
            )
        if self.model is None:
            return Report(f"{self.status}: no model", [*self.statements, count])
        if not isinstance(self.model, Transformer) and self.model.outputs == 1 and self.queries:
            least = real_parameters(self.model, self._bias)
            count += f" Learning arbitrary real parameters takes at least {least:,}."
        blocks: list[Block] = [
            *model_blocks(self.model, rounded=self.status == "estimated"),
            count,
            *self.statements,
        ]
        return Report(f"{self.status}: {kind_of(self.model)} ({self.method}){checked}", blocks)
