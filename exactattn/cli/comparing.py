"""The command equiv."""

from typing import Annotated

import typer

import exactattn
from exactattn.cli.endings import Result, wrote
from exactattn.cli.outputs import check_outputs
from exactattn.cli.running import Json, Timeout, carry_out, option
from exactattn.cli.saving import Out, Plot, check_plot, save_certificate
from exactattn.errors import InputError
from exactattn.progress import Progress

Latex = Annotated[bool, typer.Option("--latex", help="Print the pair as LaTeX.")]


def _check_box_outputs(right: str, outputs: dict[str, str | bool | None]) -> None:
    from exactattn.networks.sources import names_code

    for flag, value in outputs.items():
        if value and names_code(right):
            raise InputError(f"{flag} needs two models, and B is a black box; leave it out, or take --json")


def equiv(
    left: Annotated[str, typer.Argument(metavar="A", help="A model file or a checkpoint.")],
    right: Annotated[
        str, typer.Argument(metavar="B", help="Another, or a black box: file.py:function or .onnx.")
    ],
    out: Out = None,
    rtol: Annotated[
        str | None,
        option("R", "Tolerance for 'close'. Default: rounding in each tensor's format; 0 for model files."),
    ] = None,
    layer: Annotated[int | None, option("L", "Compare this layer only, from 0.")] = None,
    with_norm: Annotated[
        bool, typer.Option("--with-norm", help="Include the norm in front of each layer.")
    ] = False,
    residual: Annotated[
        bool, typer.Option("--residual", help="The box adds each token to its output.")
    ] = False,
    answers: Annotated[
        str | None, option("FORMAT", "The box's: float64, float32, float16 or bfloat16.")
    ] = None,
    batched: Annotated[bool, typer.Option("--batched", help="The box takes B×N×d.")] = False,
    max_length: Annotated[
        int | None, option("N", "The longest input for a box (default: 1,024, or past any window).")
    ] = None,
    max_queries: Annotated[int | None, option("N", "Ask a box at most N times.")] = None,
    seed: Annotated[int | None, option("S", "Of a box's inputs (default 0).")] = None,
    latex: Latex = False,
    plot: Plot = None,
    timeout: Timeout = None,
    json: Json = False,
) -> None:
    """Decide whether two models are one function.

    If B is a black box, test it against A.
    """
    check_outputs([out, plot], inputs=[left, right])

    def work(progress: Progress) -> Result:
        check_plot(plot)
        _check_box_outputs(right, {"--out": out, "--plot": plot, "--latex": latex})
        result = exactattn.equiv(
            left, right, rtol=rtol, layer=layer, with_norm=with_norm, residual=residual, answers=answers,
            batched=batched, max_length=max_length, max_queries=max_queries, seed=seed, progress=progress,
        )  # fmt: skip
        if isinstance(result, exactattn.Audit):
            return Result(repr(result), result.to_json() if json else None, result.verdict)
        page = result.latex() if latex else repr(result)
        data, written = result.to_json() | ({"latex": page} if latex else {}), []
        if out is not None:
            progress("checking", 0, None)
            data |= save_certificate(result.certificate, out, result._why_no_certificate)
            written += [out] if result.certificate else []
        if plot is not None:
            result.plot(plot)
            written.append(plot)
        return Result(page + ("" if latex else wrote(written)), data if json else None, result.verdict)

    carry_out(work, timeout, json, [out, plot])
