"""What a verdict leaves out, as told by whoever read the models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outside:
    """The tensors and settings that differ outside a verdict, or None if they were not looked at."""

    tensors: Sequence[str] | None
    settings: Sequence[str] | None
    notes: Sequence[str]  # the same in words, with the mask and the files that were passed over
    unmatched: str | None = None  # the note on a mask that only one side states
    on_norms: str | None = None  # the note on norms that differ, which may explain a verdict
    changed: Sequence[str] = ()  # those tensors and settings that are in use, and differ beyond rounding
    same_layer_norms: bool = False  # both have the same LayerNorms in front, outside the verdict

    def to_json(self) -> dict[str, Any]:
        return {"tensors": self.tensors, "settings": self.settings, "notes": self.notes}
