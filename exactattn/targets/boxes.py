"""Black boxes: code that can be run but not read."""

import os
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from exactattn.errors import InputError
from exactattn.models.evaluate import Evaluable
from exactattn.targets.functions import Function, import_function


@dataclass(frozen=True)
class Box:
    """A function of NumPy arrays, with what its source tells of it."""

    function: Function
    batched: bool
    format: str | None = None
    dim: int | None = None
    is_file: bool = False  # then its width is no mere default, and it answers in floats


class Runnable(ABC):
    """A box that is opened outside the core, such as a torch module."""

    @abstractmethod
    def box(self, batched: bool) -> Box: ...


def names_box(target: Any) -> bool:
    if isinstance(target, str) and re.fullmatch(r"(.+\.py|[\w.]+):\w*", target):
        return not os.path.exists(target)
    return isinstance(target, Runnable) or (callable(target) and not isinstance(target, Evaluable))


def open_box(target: Any, *, batched: bool = False) -> Box:
    """The box that `names_box` saw. `batched` is the user's word that a function takes B×N×d."""
    if isinstance(target, Runnable):
        return target.box(batched)
    function = import_function(target) if isinstance(target, str) else target
    if isinstance(function, type):
        raise InputError(f"{function.__name__} is a class; name an instance of it, or a function")
    return Box(function, batched, dim=getattr(function, "embed_dim", None))
