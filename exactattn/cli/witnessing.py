"""The command witness."""

import os
from typing import TYPE_CHECKING, Annotated, cast

import typer

import exactattn
from exactattn.cli.endings import Result, wrote
from exactattn.cli.outputs import check_outputs
from exactattn.cli.running import Json, Seed, Statement, carry_out, option
from exactattn.cli.saving import Out, Plot, check_plot
from exactattn.errors import InputError
from exactattn.files import write_file
from exactattn.progress import Progress

if TYPE_CHECKING:
    from exactattn.ambiguity.request import WitnessKind


def _numbered(path: str, number: int) -> str:
    stem, suffix = os.path.splitext(path)
    return path if number == 1 else f"{stem}-{number}{suffix}"


def witness(
    dim: Annotated[int | None, option("D", "Width of the tokens (default 2).")] = None,
    heads: Annotated[int | None, option("H", "Heads on each side (default 2).")] = None,
    twin_heads: Annotated[int | None, option("K", "The right side has K heads instead.")] = None,
    out: Out = None,
    of: Annotated[str | None, option("MODEL", "Find a twin of this model.")] = None,
    kind: Annotated[str, option("NAME", "shared, permutation, silent, cancelling or factors.")] = "shared",
    length: Annotated[int | None, option("N", "Equal only up to this length.")] = None,
    distinct: Annotated[
        bool, typer.Option("--distinct", help="No two heads of a side share W, and no v is zero.")
    ] = False,
    orthogonal: Annotated[
        bool, typer.Option("--orthogonal", help="The heads of a side act on pairwise orthogonal subspaces.")
    ] = False,
    max_entry: Annotated[str | None, option("M", "No entry that is chosen is larger than M.")] = None,
    rank: Annotated[int | None, option("R", "Every W has rank at most R.")] = None,
    count: Annotated[int, option("K", "Find K pairs. Files after the first end in -2, -3, ….")] = 1,
    smtlib: Annotated[str | None, option("FILE", "Save the SMT proof.")] = None,
    latex: Statement = False,
    plot: Plot = None,
    timeout: Annotated[str, option("SECONDS", "Give up after this long, with exit 3.")] = "60",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Find two parameter sets that compute one function."""
    from exactattn.ambiguity.request import MOST_COUNT

    if smtlib is not None and os.path.isdir(smtlib):
        smtlib = os.path.join(smtlib, "witness.smt2")
    numbers = range(1, min(count, MOST_COUNT) + 1)  # the search refuses a larger count
    outputs = [_numbered(path, n) for n in numbers for path in (out, smtlib, plot) if path is not None]
    check_outputs(outputs, inputs=[of])

    def work(progress: Progress) -> Result:
        check_plot(plot)
        progress("searching", 0, None)
        found = exactattn.witnesses(
            count, dim, heads, of=of, kind=cast("WitnessKind", kind), length=length, distinct=distinct,
            max_entry=max_entry, rank=rank, twin_heads=twin_heads, orthogonal=orthogonal, seed=seed,
            timeout=timeout,
        )  # fmt: skip
        if smtlib is not None and found[0].smtlib is None:
            raise InputError("a pair of this size is too large for --smtlib; leave it out")
        pages, written = [pair.latex() if latex else repr(pair) for pair in found], []
        for number, pair in enumerate(found, 1):
            savers = (
                (out, pair.certificate.save),
                (smtlib, lambda path, pair=pair: write_file(path, pair.smtlib)),
                (plot, pair.plot),
            )
            for path, save in savers:
                if path is not None:
                    written.append(_numbered(path, number))
                    save(written[-1])
        listed = [
            pair.to_json() | ({"latex": page} if latex else {})
            for pair, page in zip(found, pages, strict=True)
        ]
        data = {"status": "found", **listed[0], "witnesses": listed}
        return Result("\n\n".join(pages) + ("" if latex else wrote(written)), data if json else None, "found")

    carry_out(work, timeout, json, outputs)
