"""Models and their inputs, as exact numbers."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

Vector = tuple[Fraction, ...]
Rows = tuple[Vector, ...]
Product = tuple[Rows, ...]  # one matrix, or two to be multiplied
Token = dict[int, Fraction]  # the non-zero entries, by coordinate
Input = tuple[Token, ...]
Interval = tuple[Fraction, Fraction]  # closed, with the lower end first


@dataclass(frozen=True)
class Head:
    """On tokens x_1 … x_N it outputs the mean of the values v·x_i, under the softmax of s·x_iᵀ(W·x_N + u)."""

    W: Product
    u: Vector
    scale: Fraction  # the signed square s·|s|, which is rational even if s is a root
    v: Product  # transposed: a row for each output

    @property
    def inner_size(self) -> int:
        """The number of rows of K and Q, or the width if W is given whole. It bounds the rank of W."""
        return len(self.W[-1])

    @property
    def outputs(self) -> int:
        return len(self.v[0])


@dataclass(frozen=True)
class Model:
    """c plus a sum of heads; or, with w, a Transformer that outputs Σ wₖ·ReLU(output k of its one head)."""

    heads: tuple[Head, ...]
    c: Vector  # one entry for each output
    w: Vector | None

    @property
    def dim(self) -> int:
        return len(self.heads[0].u)

    @property
    def outputs(self) -> int:
        return len(self.c)


class Entry(NamedTuple):
    """A place among a head's parameters, such as W[2][3]."""

    parameter: Literal["W", "u", "v", "c", "B"]
    indices: tuple[int, ...] = ()
    head: int | Literal["every"] | None = None  # in a sum of heads


def transpose(rows: Rows) -> Rows:
    return tuple(zip(*rows, strict=True))
