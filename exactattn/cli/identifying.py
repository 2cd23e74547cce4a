"""The command identify."""

from typing import Annotated

import typer

import exactattn
from exactattn.cli.endings import Result, wrote
from exactattn.cli.outputs import check_outputs
from exactattn.cli.running import Json, Seed, Statement, Timeout, carry_out, option
from exactattn.cli.saving import Out, save_certificate
from exactattn.progress import Progress

_FAMILY = (
    "file.py:function, written in sympy; or one-head, factors, temperature, position-bias, sink, soft-cap, "
    "mean-pooling, linear, sigmoid, rotary, two-heads, grouped-heads, alibi, gated, differential, residual, "
    "relu-transformer or stacked."
)
Fix = Annotated[list[str] | None, option("NAME=VALUE", "Take a parameter as known. May be repeated.")]
Bound = Annotated[str | None, option("B", "No parameter is larger than B in size. Default: 16.")]


def identify(
    family: Annotated[str, typer.Argument(metavar="FAMILY", help=_FAMILY)],
    dim: Annotated[int, option("D", "Width of the tokens.")],
    length: Annotated[int, option("N", "Queries have at most N tokens.")] = 3,
    of: Annotated[str | None, option("VALUES", "Ask about this member: JSON, from names to numbers.")] = None,
    fix: Fix = None,
    bound: Bound = None,
    out: Out = None,
    latex: Statement = False,
    seed: Seed = 0,
    timeout: Timeout = None,
    json: Json = False,
) -> None:
    """Find what queries leave undetermined in a family of models."""
    check_outputs([out], inputs=[family, of])

    def work(progress: Progress) -> Result:
        progress("identifying", 0, None)
        result = exactattn.identify(
            family, dim, length=length, of=of, fix=fix, bound=bound, timeout=timeout, seed=seed
        )
        page = result.latex() if latex else repr(result)
        data = result.to_json() | ({"latex": page} if latex else {})
        if out is not None:
            data |= save_certificate(result.certificate, out, "'undecided' has none")
        written = [out] if out and result.certificate else []
        return Result(page + ("" if latex else wrote(written)), data if json else None, result.verdict)

    carry_out(work, timeout, json, [out])
