"""Opening a journal for a run, once it is known to belong to that run's target and options."""

import numpy as np

from exactattn.errors import InputError, quote
from exactattn.files import PathLike, check_destination
from exactattn.formats.digests import model_digest
from exactattn.formats.journals import Answer, ExactRequest, Journal
from exactattn.keywords import keyword
from exactattn.oracle.asking import Oracle
from exactattn.oracle.sources import answers_of
from exactattn.recovery.options import LAYER_OPTIONS, Options
from exactattn.recovery.setup import Target

_ASKED_AGAIN, _LABELS_ASKED_AGAIN = 8, 32  # a label is one bit, where a number is dozens
_MEND = "name a new file for this run"


def _settings(target: Target, options: Options, method: str) -> dict[str, str]:
    """All that decides the queries or their answers. The budget does not, so a rerun may raise it."""
    settings = {
        "dim": target.dim,
        "answers": answers_of(target.source),
        "tolerance": target.tolerance,
        **vars(target.problem),
        "max_denominator": hex(target.problem.max_denominator),
        "method": method,
        **{name: getattr(options, name) for name in ("output", "max_token_norm", "norm_bound", "margin")},
    }
    settings |= {name: getattr(options, name) for name in options.given(*LAYER_OPTIONS)}
    settings |= {} if target.vocabulary is None else {"vocabulary": target.vocabulary}
    settings["target"] = "a function" if target.model is None else model_digest(target.model)
    return {name: str(value) for name, value in settings.items()}


def _agree(oracle: Oracle, old: Answer, new: Answer) -> bool:
    if len(old) != len(new):
        return False
    if oracle.format is not None and not oracle.tolerance:  # threads may sum in another order each time
        return bool(np.allclose(np.asarray(old), np.asarray(new), rtol=oracle.format.eps**0.55, atol=0))
    return all(x.meets(y) for x, y in zip(oracle.enclosures(old), oracle.enclosures(new), strict=True))


def _ask_again(oracle: Oracle, journal: Journal, count: int | None) -> None:
    """Raise InputError unless the target repeats that many of the journal's answers, or all."""
    for request, old in journal.earlier(count, oracle.dim, exact=oracle.format is None):
        new = oracle.answer_aside([request] if isinstance(request, ExactRequest) else request[None])
        if not _agree(oracle, old, new):
            raise InputError(
                f"{journal.name}: is the journal of another target, since this one answers one of its "
                f"queries otherwise; {_MEND}"
            )


def confirm_replayed(oracle: Oracle) -> None:
    """Before a definite no: it may be that the target has changed, and that only old answers contradict."""
    if oracle.journal is not None and oracle.black_box and oracle.replayed_queries:
        _ask_again(oracle, oracle.journal, None)


def _require_same_settings(journal: Journal, settings: dict[str, str], is_model: bool) -> None:
    for name in settings | journal.settings:
        was, now = journal.settings.get(name), settings.get(name)
        if name != "target" and was != now:
            raise InputError(
                f"{journal.name}: is the journal of another target or other options ({keyword(name)} was "
                f"{quote(was)}, and is {quote(now)}); {_MEND}"
            )
    if is_model and journal.settings.get("target") != settings["target"]:
        raise InputError(f"{journal.name}: is the journal of another target; {_MEND}")


def resume(oracle: Oracle, path: PathLike, target: Target, options: Options, method: str) -> None:
    """Give the oracle its journal. A model is known by its digest, and a function only by its answers."""
    check_destination(path)
    settings = _settings(target, options, method)
    journal = Journal(path, settings)
    try:
        _require_same_settings(journal, settings, is_model=target.model is not None)
        if target.model is None:
            _ask_again(oracle, journal, _LABELS_ASKED_AGAIN if oracle.labels else _ASKED_AGAIN)
    except BaseException:
        journal.close()
        raise
    oracle.journal = journal
