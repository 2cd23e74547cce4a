"""The stored tensors from which a loaded model's parameters were computed, and what lay around them.

None of this changes what a model computes, or is written to model files. It tells `equiv` how much
rounding to allow for, and what its verdict leaves out.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from exactattn.numbers.matrices import Floats
from exactattn.numbers.scalars import Scale

IDLE = "idle_key_bias"  # the origin of a key bias that has no effect, unless it is misread as another


class Stored(NamedTuple):
    """A tensor as float64, which holds it exactly, and the name of the format in which it is stored."""

    values: Floats
    format: str

    @classmethod
    def zeros(cls, size: int) -> "Stored":
        """A bias that the layer does not have."""
        return cls(np.zeros(size), "float64")

    def transposed(self) -> "Stored":
        return Stored(self.values.T, self.format)

    def part(self, *index: Any) -> "Stored":
        return Stored(self.values[index], self.format)

    def thirds(self) -> list["Stored"]:
        """The query, key and value parts of a fused weight or bias."""
        return [Stored(part, self.format) for part in np.array_split(self.values, 3)]


Product = tuple[Stored, Stored]  # (A, B) stands for AᵀB


@dataclass(frozen=True, eq=False)
class Origin:
    """A parameter as scale·Σ AᵀB. Each of scale·W, scale·u, v and c has this form."""

    products: tuple[Product, ...]
    scale: Scale = field(default_factory=Scale)

    @property
    def tensors(self) -> list[Stored]:
        return [tensor for product in self.products for tensor in product]

    def column(self, index: int) -> "Origin":
        return replace(self, products=tuple((A, B.part(slice(None), [index])) for A, B in self.products))


def sum_of(origins: Iterable[Origin]) -> Origin:
    """The origin of a sum of values, which have no scale."""
    return Origin(tuple(product for origin in origins for product in origin.products))


@dataclass(frozen=True)
class ModuleTest:
    """How a live module was found to compute the weights that were read from it."""

    longest: int  # tokens in the longest input
    resolution: float  # a fault above this share of the largest output would have shown
    batch_first: bool
    ways: tuple[str, ...]  # in which inputs were given, such as "padded"


@dataclass(frozen=True)
class Context:
    """Where in a checkpoint a layer was read."""

    checkpoint: str
    layer: int
    label: str
