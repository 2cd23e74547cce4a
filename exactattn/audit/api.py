"""`equiv` and `assert_equivalent`: two models are compared, and a black box is audited against a model."""

import warnings
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from exactattn import limits
from exactattn.audit.auditing import audit
from exactattn.audit.causes import Reference
from exactattn.audit.layer import Layer
from exactattn.audit.questioning import Questioner
from exactattn.audit.result import Audit
from exactattn.equivalence import compare
from exactattn.equivalence.reporting.comparison import Comparison
from exactattn.errors import ExactAttnError, InputError
from exactattn.formats.checkpoints.files import is_checkpoint
from exactattn.formats.checkpoints.modules import is_network, is_part_of_network, is_readable_module
from exactattn.formats.checkpoints.reader import Checkpoint
from exactattn.formats.sources import load, refuse_other_formats
from exactattn.keywords import keyword
from exactattn.models import AnyModel
from exactattn.numbers.arguments import whole
from exactattn.progress import Progress
from exactattn.targets.boxes import names_box, open_box


def _is_box(side: Any, asked_to_run: bool = False) -> bool:
    """A module whose weights can be read is compared exactly, unless an option of audits is given."""
    if is_network(side):
        return False
    from_transformers = is_part_of_network(side) and type(side).forward.__module__.startswith("transformers.")
    return names_box(side) and (asked_to_run or not (from_transformers or is_readable_module(side)))


def _reference(source: Any, layer: int | None, with_norm: bool, residual: bool) -> Reference:
    refuse_other_formats(source)
    checkpoint = Checkpoint(source) if is_checkpoint(source) else None

    @cache
    def normed() -> AnyModel | None:
        try:
            return checkpoint.layer(layer, with_norm=True) if checkpoint else None
        except InputError:  # it has no norm in front
            return None

    if checkpoint:
        model: AnyModel = checkpoint.layer(layer, with_norm=with_norm)
    elif with_norm:
        raise InputError(f"{keyword('with_norm')} applies to checkpoints only; leave it out")
    else:
        model = load(source, layer=layer)
    if residual and model.dim != model.outputs:
        raise InputError(
            f"{keyword('residual')} needs as many outputs as the width, and the reference has "
            f"{model.outputs:,} and {model.dim:,}; leave it out"
        )
    return Reference(model, residual, normed)


def equiv(
    left: Any,
    right: Any,
    *,
    rtol: float | Fraction | str | None = None,
    layer: int | None = None,
    with_norm: bool = False,
    residual: bool = False,
    answers: str | None = None,
    batched: bool = False,
    max_length: int | None = None,
    max_queries: int | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Comparison | Audit:
    """Decide whether two models compute one function, or test whether a black box computes a model.

    For two models, each anything that `load` reads, the verdict is "equal" (exactly, at every length),
    "close" (matched heads agree within `rtol`), "different" (on an input that is given) or "undecided". Two
    checkpoints are compared layer by layer, unless `layer` picks one; `with_norm` includes the norm in front
    of each. Without `rtol`, weights from a checkpoint or a module may differ by rounding in their own
    formats, and others not at all.

    >>> equiv({"heads": [{"W": [[1]], "v": [1]}, {"W": [[1]], "v": [2]}]}, {"W": [[1]], "v": [3]}).verdict
    'equal'

    If `right` is a function, a torch module whose weights cannot be read, or an .onnx file, it is run on
    inputs of up to `max_length` tokens (1,024, or more for a window). The verdict is "consistent" (tested,
    not proved), "different" or "undecided". The options from `residual` to `seed` are for this case, and
    with any of them an attention module is run and not read; see docs/auditing.md.

    >>> equiv({"W": [[0]], "v": [3]}, lambda X: 3 * X.mean()).verdict
    'consistent'
    """
    if _is_box(left):
        raise InputError(
            "the first side is a black box, whose weights cannot be read; put the reference first and the "
            "box second. docs/auditing.md shows how to write a module's own weights as a reference"
        )
    flags = {"residual": residual or None, "batched": batched or None}
    values = {"answers": answers, "max_length": max_length, "max_queries": max_queries, "seed": seed}
    given = [name for name, value in (flags | values).items() if value is not None]
    if not _is_box(right, asked_to_run=bool(given)):
        if given:
            raise InputError(f"{keyword(given[0])} applies to black boxes, not to two models; leave it out")
        return compare.equiv(left, right, rtol=rtol, layer=layer, with_norm=with_norm, progress=progress)
    if rtol is not None:
        raise InputError(
            f"{keyword('rtol')} compares weights, which a box does not show; allow for coarser rounding "
            f"with {keyword('answers')}"
        )
    longest = None if max_length is None else whole(max_length, keyword("max_length"), 2, limits.AUDIT_LENGTH)
    budget = None if max_queries is None else whole(max_queries, keyword("max_queries"), 1)
    seed = 0 if seed is None else whole(seed, keyword("seed"), 0)
    reference = _reference(left, layer, with_norm, residual)
    running = Layer.of(reference.model, residual)
    box = Questioner(open_box(right, batched=batched), running, answers, budget, progress)
    try:
        with np.errstate(all="ignore"):  # overflow is looked for in the results
            return audit(box, reference, running, longest, budget, seed)
    except ExactAttnError as error:
        error.queries = box.oracle.queries
        raise


def assert_equivalent(
    left: Any,
    right: Any,
    *,
    rtol: float | Fraction | str | None = None,
    layer: int | None = None,
    with_norm: bool = False,
    attention_only: bool = False,
    **box_options: Any,
) -> None:
    """Raise AssertionError, with the cause and an input that shows it, unless `equiv` says yes.

    It takes the options of `equiv`. Two whole networks must also agree outside attention, tensor by tensor
    and up to rounding, unless a `layer` is named or `attention_only` is set. A pass prints no report, so it
    warns if only one side states a mask, or if a module or a box could be tested only coarsely or in part.
    """
    __tracebackhide__ = True
    if not (result := equiv(left, right, rtol=rtol, layer=layer, with_norm=with_norm, **box_options)):
        raise AssertionError(repr(result))
    if isinstance(result, Comparison) and (
        objections := result._objections(attention_only or layer is not None)
    ):
        raise AssertionError(" ".join(objections))
    for caution in result._cautions:
        warnings.warn(caution, stacklevel=2)
