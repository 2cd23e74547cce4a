"""`check`: run the independent checker, and tie a certificate to the user's own target."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from exactattn import checker
from exactattn.checker import MAX_BYTES
from exactattn.checker.claims import Claim, Identifiability, Membership, models_of
from exactattn.checker.wording import description, statements
from exactattn.display.blocks import Block, Listing
from exactattn.display.parameters import kind_of, model_blocks
from exactattn.display.report import Report, Shown
from exactattn.errors import InputError, Undecided, quote
from exactattn.files import PathLike, check_destination, read_file
from exactattn.formats.certificates import Certificate
from exactattn.formats.checked import model_of
from exactattn.formats.model_data import model_for_json
from exactattn.keywords import keyword
from exactattn.models import AnyModel
from exactattn.progress import Progress
from exactattn.recovery.options import Answers, Number, Options
from exactattn.verification import bundles
from exactattn.verification.coq import proving


@dataclass(frozen=True, repr=False)
class Check(Shown):
    """The checker's answer, true if it accepts: what is established, or why it is not."""

    accepted: bool
    statements: tuple[str, ...]
    # Under "model", or under "left" and "right".
    models: Mapping[str, AnyModel] = field(default_factory=dict, compare=False)
    coq: Literal["proved"] | None = None
    formula: tuple[str, ...] = ()  # the lines that write out a family

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def status(self) -> Literal["accepted", "rejected"]:
        return "accepted" if self.accepted else "rejected"

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "accepted": self.accepted,
            "statements": list(self.statements),
            **({"formula": list(self.formula)} if self.formula else {}),
            **({"coq": self.coq} if self.coq else {}),
            **{name: model_for_json(model) for name, model in self.models.items()},
        }

    def report(self) -> Report:
        blocks: list[Block] = []
        for name, model in self.models.items():
            blocks += [f"{name.capitalize()} ({kind_of(model)}):", *model_blocks(model)]
        blocks += self.statements
        if self.formula:  # last, since it may run to pages
            blocks += ["The family and its members, as the certificate has them:"]
            blocks += [Listing("\n".join(self.formula), "text")]
        return Report(self.status, blocks)


def _in_coq(claim: Claim, source: str, keep: PathLike | None, progress: Progress | None) -> list[str]:
    part, beyond = proving.coverage(claim)
    try:
        proved = proving.prove_source(
            source, keep, progress, part, not isinstance(claim, Identifiability | Membership)
        )
    except Undecided as error:
        has_twins = isinstance(claim, Identifiability) and bool(claim.evidence.twins)
        limit = " Its lemmas cover no witness that changes the argument of a root, a logarithm or a sine."
        raise Undecided(f"the checker accepts the certificate, but {error}{limit * has_twins}") from None
    return [proved, *(f"Not in Coq: {sentence}" for sentence in beyond)]


def check(
    certificate: PathLike | bytes | Certificate | None,
    *,
    against: Any = None,
    family: Any = None,
    vocabulary: Any = None,
    coq: bool | PathLike = False,
    bundle: PathLike | None = None,
    dim: int | None = None,
    answers: Answers | None = None,
    batched: bool = False,
    tolerance: Number | None = None,
    max_token_norm: Number | None = None,
    layer: int | None = None,
    head: int | None = None,
    output: int | None = None,
    max_queries: int | None = None,
    bias: bool | None = None,
    scale: Number | None = None,
    heads: int | None = None,
    rank: int | None = None,
    low_rank: bool = False,
    max_denominator: Number | None = None,
    progress: Progress | None = None,
) -> Check:
    """Verify a certificate: a path, bytes, or a result's `certificate`.

    `against` is a target as for `recover`, with its options. A recovery's queries are asked of it again;
    for two models, it must be the same function as one of them. Keywords that describe the target's class,
    from `bias` on, must be what the certificate assumes. An unreadable file raises InputError.
    `family`, as for `identify`, must have the formulas of a certificate about a family.
    `vocabulary` must have the certificate's tokens among its rows, and lie in its plane.

    `coq` also has Coq prove an accepted claim, and keeps the source if it names a file. If Coq does not
    prove it, Undecided is raised. `bundle` names a new folder, in which to write all that a referee needs to
    verify an accepted claim.
    """
    options = Options.of(locals() | {"family": None})
    if against is None:
        described = [name for name in vars(options) if name not in ("progress", "vocabulary")]
        options.refuse(*described, why=f"describes a target; add {keyword('against')}")
    name = "the certificate"
    if isinstance(certificate, str | os.PathLike):
        name, data = os.fspath(certificate), read_file(certificate, MAX_BYTES)
    elif isinstance(certificate, bytes | Certificate):
        data = bytes(certificate)
    else:
        raise InputError(f"{quote(certificate)} is not a certificate; give a path or a result's .certificate")
    try:
        keep = None if isinstance(coq, bool) else coq
        if keep is not None:
            check_destination(keep)
        if bundle is not None:
            bundles.require_unused(bundle)
        source = proving.source_of(data, keep) if coq else None  # so that an uncovered kind is refused early
        options.report("checking")
        claim = checker.establish(data)
        sentences, replayed = statements(claim), []
        if against is not None:
            from exactattn.verification.replay import replay

            replayed += [replay(claim, against, options)]
        if vocabulary is not None:
            from exactattn.verification.vocabularies import confirm_vocabulary

            replayed += [confirm_vocabulary(claim, vocabulary)]
        if family is not None:
            from exactattn.verification.families import confirm_family

            replayed += [confirm_family(claim, family)]
    except checker.Unreadable as error:
        raise InputError(f"{name}: {error}") from None
    except checker.Rejected as error:
        return Check(False, (str(error),))
    models = {name: model_of(model) for name, model in models_of(claim).items()}
    formula = tuple(description(claim)) if isinstance(claim, Identifiability | Membership) else ()
    in_coq = [] if source is None else _in_coq(claim, source, keep, progress)
    if bundle is not None:
        bundles.write_bundle(bundle, claim, data)
    others = [f"Not in Coq: {sentence}" for sentence in replayed] if in_coq else replayed
    return Check(True, (*sentences, *in_coq, *others), models, "proved" if in_coq else None, formula)
