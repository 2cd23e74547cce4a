"""`recover`, `certify` and `open_oracle`. Their keywords are spelt out, so that an editor completes them."""

from collections.abc import Callable, Mapping
from typing import Any

from exactattn.facade.adapting import adapted
from exactattn.files import PathLike
from exactattn.keywords import keyword
from exactattn.models.norms import NormKind
from exactattn.oracle.public import Ask
from exactattn.progress import Progress
from exactattn.recovery.options import (
    FAMILY_OPTIONS,
    LAYER_OPTIONS,
    Answers,
    Fixed,
    MethodName,
    Number,
    Options,
)
from exactattn.recovery.pipeline import by_hand, run
from exactattn.recovery.result import Recovery
from exactattn.recovery.setup import open_target

_OWN_RUNS = ("family", "vocabulary", "transcript")


def _options(arguments: Mapping[str, Any]) -> Options:
    """A user's learner may return a module too."""
    options = Options.of(arguments)
    if options.family is None:
        options.refuse(*FAMILY_OPTIONS, why=f"applies to a family; add {keyword('family')}")
    if (learner := options.learner) is None:
        return options
    return Options.of({**arguments, "learner": lambda ask: adapted(learner(ask))})


def _own_run(target: Any, options: Options, *, certifying: bool) -> Recovery:
    """These are imported late, since the other learners need not wait for them."""
    if options.given("transcript", "vocabulary"):
        from exactattn.recovery.given.running import run_given

        return run_given(adapted(target), options, certifying=certifying)
    from exactattn.recovery.families.running import run_family

    return run_family(adapted(target), options, certifying=certifying)


def recover(
    target: Any = None,
    *,
    dim: int | None = None,
    answers: Answers | None = None,
    batched: bool = False,
    tolerance: Number | None = None,
    max_token_norm: Number | None = None,
    max_length: int | None = None,
    max_denominator: Number | None = None,
    bias: bool | None = None,
    scale: Number | None = None,
    low_rank: bool = False,
    rank: int | None = None,
    method: MethodName | None = None,
    norm_bound: Number | None = None,
    margin: Number | None = None,
    heads: int | None = None,
    hidden: int | None = None,
    vocabulary: Any = None,
    transcript: Any = None,
    family: str | Callable[[Any], Any] | None = None,
    length: int | None = None,
    fix: Fixed | None = None,
    bound: Number | None = None,
    timeout: Number | None = None,
    norm: NormKind | None = None,
    eps: Number | None = None,
    residual: bool = False,
    layer: int | None = None,
    head: int | None = None,
    output: int | None = None,
    max_queries: int | None = None,
    seed: int = 0,
    journal: PathLike | None = None,
    learner: Callable[[Ask], Any] | None = None,
    relu_learner: Callable[..., tuple[Any, Any]] | None = None,
    progress: Progress | None = None,
) -> Recovery:
    """Learn a target's parameters from queries alone.

    The target is a function, a torch module, anything that `load` reads, or None for a random model.
    The keywords are the flags of `exactattn recover`. `learner(ask)` is a learner of your own, which
    returns anything that `load` reads. `progress(stage, done, total)` is told how far the run is.
    Given `heads`, a target that answers with vectors is learned as a whole layer. Given a `family`, as for
    `identify`, the result has `values` and `twins` in place of a model. With a `vocabulary`, a table or its
    file, only its rows are sent. With a `transcript` of earlier answers there is no target.

    Bad input raises InputError. Every other outcome is the `status` of the result.

    >>> recover({"W": [["1/2"]], "v": [3]}).W[0, 0]
    Fraction(1, 2)
    >>> recover({"W": [[1]], "v": [0]}).status
    'not-identifiable'
    """
    options = _options(locals())
    if options.given(*_OWN_RUNS):
        return _own_run(target, options, certifying=False)
    from exactattn.networks.whole_layers.recovering import recover_head_or_layer

    return recover_head_or_layer(adapted(target), options)


def certify(
    target: Any = None,
    *,
    dim: int | None = None,
    answers: Answers | None = None,
    batched: bool = False,
    tolerance: Number | None = None,
    max_token_norm: Number | None = None,
    max_length: int | None = None,
    max_denominator: Number | None = None,
    bias: bool | None = None,
    scale: Number | None = None,
    low_rank: bool = False,
    rank: int | None = None,
    method: MethodName | None = None,
    norm_bound: Number | None = None,
    margin: Number | None = None,
    heads: int | None = None,
    hidden: int | None = None,
    vocabulary: Any = None,
    transcript: Any = None,
    family: str | Callable[[Any], Any] | None = None,
    length: int | None = None,
    fix: Fixed | None = None,
    bound: Number | None = None,
    timeout: Number | None = None,
    norm: NormKind | None = None,
    eps: Number | None = None,
    residual: bool = False,
    layer: int | None = None,
    head: int | None = None,
    output: int | None = None,
    max_queries: int | None = None,
    seed: int = 0,
    journal: PathLike | None = None,
    learner: Callable[[Ask], Any] | None = None,
    relu_learner: Callable[..., tuple[Any, Any]] | None = None,
    progress: Progress | None = None,
) -> Recovery:
    """`recover`, for the learners whose result has a certificate; the others raise InputError.

    A result with a model has a `certificate` that the checker has accepted. After a `learner` of your
    own, it asks whatever else the certificate needs.
    """
    options = _options(locals())
    if options.given(*_OWN_RUNS):
        return _own_run(target, options, certifying=True)
    options.refuse(*LAYER_OPTIONS, why="is for a whole layer, which has no certificate; use `recover`")
    return run(open_target(adapted(target), options), options, certifying=True)


def open_oracle(
    target: Any = None,
    *,
    dim: int | None = None,
    answers: Answers | None = None,
    batched: bool = False,
    tolerance: Number | None = None,
    max_token_norm: Number | None = None,
    layer: int | None = None,
    head: int | None = None,
    output: int | None = None,
    max_queries: int | None = None,
    journal: PathLike | None = None,
    seed: int = 0,
    heads: int | None = None,
    hidden: int | None = None,
    rank: int | None = None,
    bias: bool | None = None,
) -> Ask:
    """A target as for `recover`, to be asked by hand. The last five keywords shape a random one.

    >>> ask = open_oracle({"W": [[1]], "v": ["2/3"]})
    >>> ask([[3]]), ask.queries
    (Fraction(2, 1), 1)
    """
    options = Options.of(locals())
    if target is not None:
        options.refuse("seed", "heads", "hidden", "rank", "bias", why="shapes a random target; leave it out")
    return by_hand(open_target(adapted(target), options, learning=False), options)
