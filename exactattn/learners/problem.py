"""What a learner is told, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactattn.models import AnyModel
from exactattn.numbers.scalars import Scale
from exactattn.oracle.asking import Oracle


@dataclass(frozen=True)
class Problem:
    """The public promises about a target. Nothing here reveals a parameter."""

    bias: bool = False  # u and c may be non-zero
    scale: Scale = field(default_factory=Scale)  # known and not zero; results are written with it
    max_denominator: int = 2**64
    heads: int = 1  # at most
    hidden: int | None = None  # ReLU units, at most
    rank: int | None = None  # of W, at most
    seed: int = 0

    @property
    def denominator_bits(self) -> int:
        """log₂ of the bound, but at least 64: a small bound is no reason to look less closely."""
        return max(64, (self.max_denominator - 1).bit_length())

    def rng(self, purpose: str) -> np.random.Generator:
        """A seeded stream of its own for each purpose, so that validation never repeats learning."""
        return np.random.default_rng([self.seed, *purpose.encode()])


@dataclass(frozen=True)
class Learned:
    """A candidate. It has no status until it has been validated, or its certificate checked."""

    model: AnyModel
    exact: bool = False  # every entry was recognised as a fraction
    evidence: dict[str, Any] | None = None  # what a certificate needs beside the transcript
    skipped: int = 0  # the certificate leaves out this many answers, from the start of the transcript
    score_error: float = 0.0  # of an estimate: the likely error in one entry of scale·W
    notes: tuple[str, ...] = ()  # sentences for the user


Learner = Callable[[Oracle, Problem], Learned]
