"""The commands certify and recover."""

from collections.abc import Callable
from typing import Annotated

import typer

import exactattn
from exactattn.cli.endings import Result, wrote
from exactattn.cli.identifying import Bound, Fix
from exactattn.cli.outputs import check_outputs
from exactattn.cli.running import Json, Seed, Timeout, carry_out, option
from exactattn.errors import InputError
from exactattn.progress import Progress

_KINDS = "exact (default for files), float64 (for functions), float32, float16, bfloat16 or labels."
Answers = Annotated[str | None, option("KIND", _KINDS)]
Dim = Annotated[int | None, option("D", "Width of a function's tokens, or of a random model.")]
Batched = Annotated[bool, typer.Option("--batched", help="f takes B×N×d and returns B answers.")]
Tolerance = Annotated[str | None, option("T", "Answers are off by at most T.")]
Layer = Annotated[int | None, option("L", "Layer of a checkpoint, from 0.")]
HeadIndex = Annotated[int | None, option("H", "Keep this one head of the model, from 0.")]
Output = Annotated[int | None, option("K", "Keep this one output coordinate, from 0.")]
_TARGET = "A model file, file.py:function, module:function, .onnx or a checkpoint. None: a random model."
# The Python functions take all the rest.
_NOT_OPTIONS = ("target", "out", "timeout", "latex", "json", "certifies")


def _learning_command(certifies: bool) -> Callable[..., None]:
    """`certify` takes the options that have no certificate only to say so, and its help leaves them out."""

    def command(
        target: Annotated[str | None, typer.Argument(metavar="[TARGET]", help=_TARGET)] = None,
        out: Annotated[
            str | None,
            typer.Option(
                "-o",
                "--out",
                metavar="FILE",
                help=f"Write the {'certificate' if certifies else 'model, or the values'}.",
            ),
        ] = None,
        dim: Dim = None,
        answers: Answers = None,
        batched: Batched = False,
        tolerance: Tolerance = None,
        max_token_norm: Annotated[str | None, option("R", "No token may be longer than R.")] = None,
        max_length: Annotated[int | None, option("N", "Validate on at most N tokens (1,024).")] = None,
        max_denominator: Annotated[
            str | None, option("Q", "The promise behind 'exact'. Default: 2^64, or what the file needs.")
        ] = None,
        bias: Annotated[bool | None, typer.Option("--bias/--no-bias", help="The target has u and c.")] = None,
        scale: Annotated[str | None, option("S", "The known score scale, such as '1/sqrt(32)'.")] = None,
        low_rank: Annotated[bool, typer.Option("--low-rank", help="W has low rank.")] = False,
        rank: Annotated[int | None, option("R", "W has rank at most R.")] = None,
        method: Annotated[
            str | None, option("NAME", "cross or nuclear for low rank; clipped for a tolerance.")
        ] = None,
        norm_bound: Annotated[
            str | None, option("B", "For clipped: the Frobenius norm of W is at most B.")
        ] = None,
        margin: Annotated[str | None, option("MU", "For clipped: no entry of v is smaller than MU.")] = None,
        heads: Annotated[
            int | None,
            option("H", "At most H heads." + " With vector answers: the whole layer." * (not certifies)),
        ] = None,
        hidden: Annotated[int | None, option("M", "A one-layer Transformer with at most M units.")] = None,
        vocabulary: Annotated[
            str | None, option("FILE", "Send only rows of this table: .npy, .csv or .json.")
        ] = None,
        transcript: Annotated[
            str | None,
            option("FILE", "No target: use these answers. JSON Lines, a journal or a certificate."),
        ] = None,
        family: Annotated[
            str | None, option("FAMILY", "It is a member of this family, as for identify.")
        ] = None,
        length: Annotated[
            int | None, option("N", "Learn from inputs of at most N tokens. Default: 3.")
        ] = None,
        fix: Fix = None,
        bound: Bound = None,
        norm: Annotated[
            str | None, option("KIND", "layer or rms: a whole layer normalises its tokens first.", certifies)
        ] = None,
        eps: Annotated[str | None, option("E", "That norm's ε. Default: it is measured.", certifies)] = None,
        residual: Annotated[
            bool,
            typer.Option(
                "--residual", help="A whole layer adds the last token to its answer.", hidden=certifies
            ),
        ] = False,
        layer: Layer = None,
        head: HeadIndex = None,
        output: Output = None,
        max_queries: Annotated[int | None, option("N", "Give up after N queries.")] = None,
        journal: Annotated[
            str | None, option("FILE", "Keep each answer here as it arrives; a rerun asks only for the rest.")
        ] = None,
        latex: Annotated[
            bool, typer.Option("--latex", help="Print a statement for a paper.", hidden=not certifies)
        ] = False,
        seed: Seed = 0,
        timeout: Timeout = None,
        json: Json = False,
    ) -> None:
        options = {name: x for name, x in locals().items() if name not in _NOT_OPTIONS}
        if latex and not certifies:
            raise InputError("--latex states what a certificate proves; use certify")
        check_outputs([out], inputs=[target, family, vocabulary, transcript], journal=journal)

        def work(progress: Progress) -> Result:
            learn = exactattn.certify if certifies else exactattn.recover
            result = learn(target, progress=progress, timeout=timeout if family else None, **options)
            text = repr(result)
            if out is not None and (result.model or result.values):
                (result.certificate if certifies and result.certificate else result).save(out)
                text += wrote([out])
            data = result.to_json() if json else None
            if latex and result.certificate and (result or result.values):
                text = result.latex()
                data = data and data | {"latex": text}
            return Result(text, data, result.status)

        carry_out(work, timeout, json, [out, journal])

    return command


certify, recover = _learning_command(certifies=True), _learning_command(certifies=False)
certify.__name__, certify.__doc__ = "certify", "Recover attention from queries, with a certificate."
recover.__name__, recover.__doc__ = "recover", "Learn a target's parameters from queries alone."
