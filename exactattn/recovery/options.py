"""The options that describe a target and a recovery, validated before any query is asked."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any, Literal, get_args

from exactattn import limits
from exactattn.errors import InputError, quote
from exactattn.files import PathLike
from exactattn.keywords import keyword
from exactattn.models.norms import NORM_KINDS, NormKind
from exactattn.numbers.arguments import positive, whole
from exactattn.numbers.scalars import Scale, to_fraction
from exactattn.progress import Progress

Answers = Literal["exact", "float64", "float32", "float16", "bfloat16", "labels"]
MethodName = Literal["cross", "nuclear", "clipped"]
Number = int | float | Fraction | str
Fixed = Mapping[str, Any] | Iterable[str]

FAMILY_OPTIONS = ("length", "fix", "bound", "timeout")  # they are validated where the family is read
LAYER_OPTIONS = ("norm", "eps", "residual")  # each asks for a whole layer

_WHOLE: dict[str, tuple[int, int | None]] = {
    "dim": (1, limits.WIDTH),
    "rank": (1, limits.WIDTH),
    "heads": (1, limits.HEADS),
    "hidden": (1, limits.WIDTH),
    "max_length": (3, None),  # on two tokens, several heads can pass for one
    **dict.fromkeys(("layer", "head", "output", "max_queries", "seed"), (0, None)),
}
_CHOICES = {"answers": get_args(Answers), "method": get_args(MethodName), "norm": NORM_KINDS}
_FUNCTIONS = ("learner", "relu_learner", "progress")


def _denominator_bound(value: Any) -> int:
    """It may be written 2^k, 2**k or 1e30."""
    name = keyword("max_denominator")
    if isinstance(value, str) and "^" in (text := value.replace("**", "^")):
        base, power = (to_fraction(part, name) for part in text.split("^", 1))
        value = base ** int(power) if base in (2, 10) and power in range(limits.DIGITS) else 0
    bound = to_fraction(value, name)
    if bound < 1 or bound.denominator != 1:
        raise InputError(f"{name}: expected a positive whole number, such as 1000 or 2^64")
    return int(bound)


def _validated(name: str, value: Any) -> Any:
    """The value in the form that the rest of the code uses."""
    spelt = keyword(name)
    if name in _WHOLE:
        return whole(value, spelt, *_WHOLE[name])
    if name in ("tolerance", "max_token_norm", "norm_bound", "margin", "eps"):
        return positive(value, spelt, or_zero=name == "tolerance")
    if name == "max_denominator":
        return _denominator_bound(value)
    if name == "scale":
        if not (scale := Scale.of(value, spelt)).signed_square:
            raise InputError(f"{keyword('scale', 0)} would hide W; give the scale that the target uses")
        return scale
    if name in _CHOICES and value not in _CHOICES[name]:
        raise InputError(f"{spelt} {quote(value)}: expected one of {', '.join(_CHOICES[name])}")
    if name in _FUNCTIONS and not callable(value):
        raise InputError(f"{spelt} {quote(value)}: expected a function")
    if name == "journal" and not (isinstance(value, str | os.PathLike) and os.fspath(value)):
        raise InputError(f"{spelt} {quote(value)}: expected the path of a file")
    return value


@dataclass(frozen=True)
class Options:
    """Each field is the keyword of the same name; None leaves it to the target."""

    dim: int | None = None
    answers: Answers | None = None
    batched: bool = False
    tolerance: Any = None
    max_token_norm: Any = None
    max_denominator: Any = None
    bias: bool | None = None
    scale: Any = None
    low_rank: bool = False
    rank: int | None = None
    method: MethodName | None = None
    norm_bound: Any = None
    margin: Any = None
    heads: int | None = None
    hidden: int | None = None
    vocabulary: Any = None
    transcript: Any = None
    family: Any = None
    length: int | None = None
    fix: Fixed | None = None
    bound: Any = None
    timeout: Any = None
    norm: NormKind | None = None
    eps: Any = None
    residual: bool = False
    layer: int | None = None
    head: int | None = None
    output: int | None = None
    max_queries: int | None = None
    max_length: int | None = None
    seed: int = 0
    journal: PathLike | None = None
    learner: Callable[..., Any] | None = None
    relu_learner: Callable[..., Any] | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                object.__setattr__(self, name, _validated(name, value))

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Options":
        """From the arguments of a public function, those that are options."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls) if field.name in arguments})

    def given(self, *names: str) -> list[str]:
        """Those of the named options that were not left at their defaults."""
        pairs = ((name, getattr(self, name), getattr(Options, name)) for name in names)
        return [name for name, x, default in pairs if (x is not None if default is None else x != default)]

    def refuse(self, *names: str, why: str) -> None:
        """Raise InputError if one of these options was given, so that none is ever ignored."""
        if given := self.given(*names):
            raise InputError(f"{keyword(given[0])} {why}")

    def report(self, stage: str, done: int = 0, total: int | None = None) -> None:
        if self.progress is not None:
            self.progress(stage, done, total)

    @property
    def wants_low_rank(self) -> bool:
        return self.low_rank or self.rank is not None or self.method in ("cross", "nuclear")
