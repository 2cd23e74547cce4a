"""The model against which a box is tested."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactattn.errors import InputError
from exactattn.formats.sources import refuse_layer_options
from exactattn.keywords import keyword
from exactattn.models import AnyModel
from exactattn.networks.checkpoints.reader import Checkpoint
from exactattn.networks.sources import open_side


@dataclass(frozen=True)
class Reference:
    model: AnyModel
    residual: bool
    checkpoint: Checkpoint | None = None
    layer: int | None = None

    @cached_property
    def normed(self) -> AnyModel | None:
        """The same layer behind its norm, if it has one."""
        try:
            return self.checkpoint.layer(self.layer, with_norm=True) if self.checkpoint else None
        except InputError:
            return None


def reference_from(source: Any, layer: int | None, with_norm: bool, residual: bool) -> Reference:
    if isinstance(side := open_side(source), Checkpoint):
        reference = Reference(side.layer(layer, with_norm), residual, side, layer)
    else:
        refuse_layer_options(layer, with_norm)
        reference = Reference(side, residual)
    if residual and reference.model.dim != reference.model.outputs:
        raise InputError(
            f"{keyword('residual')} needs as many outputs as the width, and the reference has "
            f"{reference.model.outputs:,} and {reference.model.dim:,}; leave it out"
        )
    return reference
