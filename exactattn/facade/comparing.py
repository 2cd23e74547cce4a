"""`equiv` and `assert_equivalent`: two models are compared, and a black box is audited against a model."""

import warnings
from fractions import Fraction
from typing import Any

from flint import fmpq

from exactattn import limits
from exactattn.equivalence.reporting.comparison import Comparison
from exactattn.errors import InputError
from exactattn.keywords import keyword
from exactattn.networks.audit.auditing import audit
from exactattn.networks.audit.reference import reference_from
from exactattn.networks.audit.result import Audit
from exactattn.networks.comparing import compare_sources
from exactattn.networks.modules import is_network, is_part_of_network, is_readable_module
from exactattn.networks.sources import Code, names_code
from exactattn.numbers.arguments import positive, whole
from exactattn.progress import Progress

__all__ = ["Audit", "assert_equivalent", "equiv"]


def _is_box(side: Any, asked_to_run: bool = False) -> bool:
    """A module whose weights can be read is compared exactly, unless an option of audits is given."""
    if is_network(side):
        return False
    from_transformers = is_part_of_network(side) and type(side).forward.__module__.startswith("transformers.")
    return names_code(side) and (asked_to_run or not (from_transformers or is_readable_module(side)))


def _tolerance(rtol: float | Fraction | str | None) -> fmpq | None:
    given = None if rtol is None else positive(rtol, keyword("rtol"), or_zero=True)
    if given is not None and given >= 1:
        raise InputError(
            f"{keyword('rtol')} of 1 or more would call any two models close; give a small number"
        )
    return given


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
    with any of them an attention module is run and not read; see docs/real-layers.md.

    >>> equiv({"W": [[0]], "v": [3]}, lambda X: 3 * X.mean()).verdict
    'consistent'
    """
    if _is_box(left):
        raise InputError(
            "the first side is a black box, whose weights cannot be read; put the reference first and the "
            "box second. docs/real-layers.md shows how to write a module's own weights as a reference"
        )
    flags = {"residual": residual or None, "batched": batched or None}
    values = {"answers": answers, "max_length": max_length, "max_queries": max_queries, "seed": seed}
    given = [name for name, value in (flags | values).items() if value is not None]
    if not _is_box(right, asked_to_run=bool(given)):
        if given:
            raise InputError(f"{keyword(given[0])} applies to black boxes, not to two models; leave it out")
        return compare_sources(left, right, _tolerance(rtol), layer, with_norm, progress)
    if rtol is not None:
        raise InputError(
            f"{keyword('rtol')} compares weights, which a box does not show; allow for coarser rounding "
            f"with {keyword('answers')}"
        )
    longest = None if max_length is None else whole(max_length, keyword("max_length"), 2, limits.AUDIT_LENGTH)
    budget = None if max_queries is None else whole(max_queries, keyword("max_queries"), 1)
    seed = 0 if seed is None else whole(seed, keyword("seed"), 0)
    reference = reference_from(left, layer, with_norm, residual)
    return audit(Code(right).box(batched), reference, answers, longest, budget, seed, progress)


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
