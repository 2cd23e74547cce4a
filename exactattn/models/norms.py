"""The LayerNorm or RMSNorm in front of a layer."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.matrices import Array

NormKind = Literal["layer", "rms"]
NORM_KINDS: tuple[NormKind, ...] = get_args(NormKind)


def unit_rms(arithmetic: Arithmetic, x: Array, eps: Fraction) -> Array:
    """x/√(mean x² + ε), along the last axis."""
    mean_square = (x * x).sum(axis=-1, keepdims=True) / x.shape[-1]
    return arithmetic.round(x / arithmetic.sqrt(mean_square + arithmetic.number(eps)))


@dataclass(frozen=True, eq=False)
class Norm:
    """x ↦ gain ⊙ x/√(mean x² + ε) + shift. A LayerNorm first takes the mean of its entries from x.

    Under a cross mask it acts on the query alone, since the keys come from another network.
    """

    kind: NormKind
    eps: Fraction
    gain: Array
    shift: Array

    def of(self, arithmetic: Arithmetic, X: Array) -> Array:
        centred = X - X.sum(axis=-1, keepdims=True) / X.shape[-1] if self.kind == "layer" else X
        unit = unit_rms(arithmetic, centred, self.eps)
        return arithmetic.round(unit * arithmetic.array(self.gain) + arithmetic.array(self.shift))

    def __str__(self) -> str:
        return "LayerNorm" if self.kind == "layer" else "RMSNorm"
