"""Models with positions, masks, caps and norms, as exact numbers. docs/files.md defines each part."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

from .models import Head, Token, Vector

Mask = Literal["causal", "bidirectional", "cross"]
Pairing = Literal["halves", "adjacent"]
NormKind = Literal["layer", "rms"]


@dataclass(frozen=True)
class Rotary:
    frequencies: Vector
    pairing: Pairing
    amplitude: Fraction

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """For each frequency, the row of its real part and the row of its imaginary part."""
        n = len(self.frequencies)
        return [(j, j + n) if self.pairing == "halves" else (2 * j, 2 * j + 1) for j in range(n)]


@dataclass(frozen=True)
class QKNorm:
    eps: Fraction
    key_gain: Vector
    query_gain: Vector


@dataclass(frozen=True)
class LayerHead:
    """A plain head, and what a layer adds to it. The next four parts need W as Kᵀ·Q, and no u."""

    plain: Head
    key_bias: Vector | None
    query_bias: Vector | None
    rotary: Rotary | None
    qk_norm: QKNorm | None
    cap: Fraction | None
    offset_bias: Vector  # for the offsets −L … L
    window: int | None

    @property
    def bias_reach(self) -> int:
        return len(self.offset_bias) // 2

    def bias_at(self, offset: int) -> Fraction:
        reach = self.bias_reach
        return self.offset_bias[reach + max(-reach, min(reach, offset))]


@dataclass(frozen=True)
class Norm:
    kind: NormKind
    eps: Fraction
    gain: Vector
    shift: Vector


@dataclass(frozen=True)
class Layer:
    """c plus a sum of heads, behind any norm; or, with w, a Transformer, as in `Model`."""

    heads: tuple[LayerHead, ...]
    c: Vector
    w: Vector | None
    mask: Mask | None  # without one, only the last token has an output
    norm: Norm | None

    @property
    def dim(self) -> int:
        return len(self.heads[0].plain.u)

    @property
    def outputs(self) -> int:
        return len(self.c)

    @property
    def key_norm(self) -> Norm | None:
        """The norm that keys and values pass. Under a cross mask only the query passes one."""
        return None if self.mask == "cross" else self.norm


class Run(NamedTuple):
    token: Token
    copies: int


@dataclass(frozen=True)
class Prompt:
    """An input, and the token at which it is read."""

    runs: tuple[Run, ...]
    at: int  # counted from 0, over all copies

    @property
    def length(self) -> int:
        return sum(run.copies for run in self.runs)
