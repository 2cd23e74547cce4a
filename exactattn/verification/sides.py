"""Tying a certificate about two models to a target, which must be the same function as one of them."""

from functools import cache
from typing import Any

from exactattn.checker import Rejected, claims
from exactattn.equivalence.comparing import compare
from exactattn.equivalence.deciding.decision import plain_pair, same_function
from exactattn.errors import InputError, Undecided
from exactattn.formats.checked import model_of
from exactattn.formats.sources import Readable, load
from exactattn.keywords import keyword
from exactattn.models import AnyModel
from exactattn.recovery.options import Options

Pair = claims.Agreement | claims.Separation | claims.LayerAgreement | claims.LayerDifference


def _may_be_equal(target: AnyModel, side: AnyModel) -> bool:
    """For two that are not proved equal. Beyond plain heads, only a separating input rules it out."""
    if (target.dim, target.outputs) != (side.dim, side.outputs) or plain_pair(target, side):
        return False
    return compare(target, side).verdict != "different"


def _scope(target: AnyModel, side: AnyModel) -> str:
    """Plain heads need no word on masks: each of their outputs is the last of some input."""
    if side.formula.mask == target.formula.mask or (side.formula.mask is None and plain_pair(target, side)):
        return ""
    return " at the last token; only one of the two states a mask"


def find_side(pair: Pair, against: Any, options: Options) -> str:
    """Which side the target is. Raises Rejected if it is proved to be neither, and else Undecided."""

    @cache
    def loaded(with_norm: bool) -> AnyModel:
        chosen = {"layer": options.layer, "head": options.head, "output": options.output}
        target = load(against, **chosen, with_norm=with_norm)
        if options.dim not in (None, target.dim):
            given = keyword("dim", options.dim)
            raise InputError(f"{given} is not the model's width {target.dim}; leave it out")
        return target

    has_layers, unmatched = isinstance(against, Readable) and against.has_layers, []
    for name, checked in (("left", pair.left), ("right", pair.right)):
        side = model_of(checked)
        target = loaded(side.formula.norm is not None and has_layers)
        if same_function(target, side):
            return f"The target is the same function as the {name} model{_scope(target, side)}."
        unmatched.append((name, target, side))
    for name, target, side in unmatched:
        if _may_be_equal(target, side):
            raise Undecided(f"the target is neither proved to be the {name} model, nor to differ from it")
    raise Rejected("the target is neither of the certificate's two models")
