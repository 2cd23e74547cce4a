"""The commands check and coq-library."""

from typing import Annotated, Any

import typer

import exactattn
from exactattn.cli.endings import Result, wrote
from exactattn.cli.help import GroupedCommand
from exactattn.cli.outputs import check_outputs
from exactattn.cli.recovering import (
    Answers,
    Batched,
    Dim,
    HeadIndex,
    Layer,
    Output,
    Tolerance,
)
from exactattn.cli.running import Json, Timeout, carry_out, option
from exactattn.progress import Progress

_NO_FILE = "\0"  # no argument can hold it


class CheckCommand(GroupedCommand):
    """typer has no option whose value may be left out, so --coq takes the next word only if it ends in .v."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_bare = [x == "--coq" and not y.endswith(".v") for x, y in zip(args, [*args[1:], ""], strict=False)]
        spelt = [f"--coq={_NO_FILE}" if bare else x for x, bare in zip(args, is_bare, strict=True)]
        return super().parse_args(ctx, spelt)


def check(
    certificate: Annotated[str, typer.Argument(metavar="CERT", help="A certificate file.")],
    against: Annotated[str | None, option("TARGET", "Also replay the certificate on this target.")] = None,
    family: Annotated[str | None, option("FAMILY", "Also confirm that its formula is this family's.")] = None,
    vocabulary: Annotated[
        str | None, option("FILE", "Also confirm that its tokens are rows of this table.")
    ] = None,
    coq: Annotated[
        str | None,
        option("[FILE.v]", "Also have Coq prove the claim, and keep the source if a file is named."),
    ] = None,
    bundle: Annotated[
        str | None, option("DIR", "Write all that a referee needs to verify it, in a new folder.")
    ] = None,
    dim: Dim = None,
    answers: Answers = None,
    batched: Batched = False,
    tolerance: Tolerance = None,
    layer: Layer = None,
    head: HeadIndex = None,
    output: Output = None,
    timeout: Timeout = None,
    json: Json = False,
) -> None:
    """Verify a certificate with the independent checker."""
    given = {name: x for name, x in locals().items() if name not in ("coq", "timeout", "json")}
    kept = None if coq == _NO_FILE else coq
    check_outputs([kept], inputs=[certificate, against, family, vocabulary])

    def work(progress: Progress) -> Result:
        result = exactattn.check(**given, coq=kept or coq is not None, progress=progress)
        text = repr(result) + wrote([path for path in (kept, bundle) if path and result])
        return Result(text, result.to_json() if json else None, result.status)

    carry_out(work, timeout, json, [kept])


def coq_library(timeout: Timeout = None, json: Json = False) -> None:
    """Print the folder of the Coq library, compiling it if need be."""

    def work(progress: Progress) -> Result:
        from exactattn.verification.coq.library import compiled_library

        folder = str(compiled_library(progress))
        return Result(folder, {"status": "found", "folder": folder} if json else None, "found")

    carry_out(work, timeout, json)
