"""What a run establishes about a whole layer."""

from dataclasses import replace

from exactattn.errors import InputError, Mismatch, Undecided, counted
from exactattn.keywords import keyword
from exactattn.learners.positions import position_notes
from exactattn.models import Model
from exactattn.numbers.scalars import to_fmpq
from exactattn.oracle.asking import Oracle
from exactattn.recovery.options import Options
from exactattn.recovery.outcome import Outcome
from exactattn.recovery.setup import Target
from exactattn.recovery.statements import lengths_tested, window_caveat

METHOD = "whole layer"

# Of an answer. A finding refuses a layer before it is tried, so must be far beyond any rounding.
_PLAINLY_POSITIONAL = 1e-3


def _with_stated_norm(target: Target, options: Options) -> Options:
    """A model tells the kind of its norm and its ε, as it tells its shape."""
    if options.norm is None and isinstance(target.model, Model) and (norm := target.model.norm):
        options = replace(options, norm=norm.kind, eps=options.eps or to_fmpq(norm.eps))
    if options.norm is None:
        options.refuse("eps", why=f"belongs to {keyword('norm')}; add that, or leave it out")
    if options.norm == "layer" and target.dim == 1:
        raise InputError(f"a LayerNorm of width 1 is a constant; leave out {keyword('norm')}")
    return options


def _class_of(target: Target, options: Options) -> str:
    norm = {None: "", "layer": " behind a LayerNorm", "rms": " behind an RMSNorm"}[options.norm]
    residual = ", with a residual" if options.residual else ""
    biases = " without biases" if options.bias is False else ""
    return f"a layer of at most {counted(target.problem.heads, 'head')}{biases}{norm}{residual}"


def _found(model: Model, bound: int) -> str:
    sizes = sorted({int(head.value.factors[-1].any(axis=1).sum()) for head in model.heads})
    size = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
    found = f"Found {counted(len(model.heads), 'head')} of size {size}."
    if len(model.heads) < bound:
        found += (
            f" The bound was {bound}: heads with the same scores count as one, and a faint one goes unseen."
        )
    return found


def _reading(model: Model, residual: bool) -> list[str]:
    """How the model stands to the target's weights."""
    folded = [f"The {model.norm}'s gain and shift are folded into the heads and c."] if model.norm else []
    return folded + ["The model leaves out the residual: add the last token to its output."] * residual


def _outcome(oracle: Oracle, target: Target, options: Options) -> Outcome:
    from exactattn.networks.whole_layers.learner import learn_layer
    from exactattn.networks.whole_layers.validation import LONGEST, confirm_layer

    options = _with_stated_norm(target, options)
    refusal = f"The target is not {_class_of(target, options)}"
    if notes := position_notes(oracle, target.problem, LONGEST, _PLAINLY_POSITIONAL):
        return Outcome("mismatch", (f"{refusal}.", *notes), positional=True)
    try:
        learned = learn_layer(
            oracle,
            target.problem,
            norm=options.norm,
            eps=options.eps,
            residual=options.residual,
            bias=options.bias,
            progress=options.progress,
        )
        model = learned.model
        assert isinstance(model, Model)
        error = confirm_layer(oracle, target.problem, model, options.residual)
    except Mismatch as reason:
        return Outcome("mismatch", (f"{refusal}: {reason}.",))
    statements = (
        f"Validated, not proved: the model matches the target on {lengths_tested(oracle)}, to a relative "
        f"{error:.1e}. There is no uniqueness certificate, since a whole layer is fitted numerically.",
        _found(model, target.problem.heads),
        *learned.notes,
        *_reading(model, options.residual),
        *window_caveat(oracle),
    )
    return Outcome("estimated", statements, model)


def layer_outcome(oracle: Oracle, target: Target, options: Options) -> Outcome:
    try:
        outcome = _outcome(oracle, target, options)
    except Undecided as error:
        outcome = Outcome("undecided", (f"Reason: {error}.",))
    return replace(outcome, method=METHOD)
