"""The options of `recover` and `certify`, validated before any query is asked."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from exactattn import limits
from exactattn.errors import InputError, quote
from exactattn.numbers.arguments import whole
from exactattn.numbers.floating import FORMATS
from exactattn.numbers.scalars import to_fraction

ANSWERS = ("exact", *FORMATS, "labels")
METHODS = ("cross", "nuclear", "clipped")


@dataclass(frozen=True)
class Options:
    """Each field is the command-line option of the same name; None leaves it to the target."""

    dim: int | None = None
    answers: str | None = None
    batched: bool = False
    tolerance: Any = None
    max_token_norm: Any = None
    max_denominator: Any = None
    bias: bool | None = None
    scale: Any = None
    low_rank: bool = False
    rank: int | None = None
    method: str | None = None
    norm_bound: Any = None
    margin: Any = None
    heads: int | None = None
    hidden: int | None = None
    layer: int | None = None
    head: int | None = None
    output: int | None = None
    max_queries: int | None = None
    seed: int = 0
    relu_learner: Callable[..., Any] | None = None
    progress: Callable[[str, int, int | None], None] | None = None  # (stage, done, total if known)

    def __post_init__(self) -> None:
        ranges: dict[str, tuple[int, int | None]] = {
            "dim": (1, limits.WIDTH),
            "rank": (1, limits.WIDTH),
            "heads": (1, limits.HEADS),
            "hidden": (1, limits.WIDTH),
            **dict.fromkeys(("layer", "head", "output", "max_queries", "seed"), (0, None)),
        }
        for name, bounds in ranges.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole(value, "--" + name.replace("_", "-"), *bounds))
        for flag, value, choices in (
            ("--answers", self.answers, ANSWERS),
            ("--method", self.method, METHODS),
        ):
            if value is not None and value not in choices:
                raise InputError(f"{flag} {quote(value)}: expected one of {', '.join(choices)}")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        names = [field.name for field in fields(cls)]
        for name in given.keys() - names:
            near = difflib.get_close_matches(name, names, 1, 0.4)
            raise InputError(
                f"unknown option {quote(name)}" + (f"; did you mean {near[0]!r}?" if near else "")
            )
        return cls(**given)

    @property
    def wants_low_rank(self) -> bool:
        return self.low_rank or self.rank is not None or self.method in ("cross", "nuclear")

    @property
    def denominator_bound(self) -> int | None:
        """--max-denominator as an integer; it may be written 2^k, 2**k or 1e30."""
        value = self.max_denominator
        if value is None:
            return None
        if isinstance(value, str) and "^" in (text := value.replace("**", "^")):
            base, power = (to_fraction(part, "--max-denominator") for part in text.split("^", 1))
            value = base ** int(power) if base in (2, 10) and power in range(limits.DIGITS) else 0
        bound = to_fraction(value, "--max-denominator")
        if bound < 1 or bound.denominator != 1:
            raise InputError("--max-denominator: expected a positive whole number, such as 1000 or 2^64")
        return int(bound)
