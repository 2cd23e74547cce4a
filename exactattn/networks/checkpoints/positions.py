"""How positions enter a score: rotary frequencies, and T5's buckets of offsets."""

import math
from collections.abc import Callable, Mapping
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import Any

import numpy as np

from exactattn import limits
from exactattn.errors import InputError, quote
from exactattn.formats.model_data import located
from exactattn.models.forms import Rotary
from exactattn.models.masks import Offsets
from exactattn.networks.checkpoints.settings import Settings, positive_number

_DIGITS = 50  # a frequency is the float64 nearest its formula, whatever the platform's `pow` would give
_TURN = Decimal(2 * math.pi)


class _Rope:
    """A config's rope_parameters, for heads of which `rows` rows rotate."""

    def __init__(self, given: Mapping[str, Any], rows: int, longest: Any) -> None:
        self.given, self.rows, self.longest = given, rows, longest

    def number(self, key: str, otherwise: float | None = None) -> float:
        return positive_number(self.given.get(key) or otherwise or self.given.get(key), key)

    def decimal(self, key: str) -> Decimal:
        return Decimal(self.number(key))


def _unscaled(rope: _Rope) -> list[Decimal]:
    return [rope.decimal("rope_theta") ** (Decimal(-row) / rope.rows) for row in range(0, rope.rows, 2)]


def _linear(rope: _Rope) -> list[Decimal]:
    return [theta / rope.decimal("factor") for theta in _unscaled(rope)]


def _blend(theta: Decimal, factor: Decimal, kept: Decimal) -> Decimal:
    """From θ/factor, where nothing is kept, to θ."""
    kept = min(max(kept, Decimal(0)), Decimal(1))
    return theta * (kept + (1 - kept) / factor)


def _llama3(rope: _Rope) -> list[Decimal]:
    """A pair that turns fewer than `low` times in the original length is slowed; past `high` it is kept."""
    low, high = rope.decimal("low_freq_factor"), rope.decimal("high_freq_factor")
    if high < low:
        raise InputError("high_freq_factor is below low_freq_factor; correct them")
    length, factor = rope.decimal("original_max_position_embeddings"), rope.decimal("factor")

    def kept(turns: Decimal) -> Decimal:
        return (turns - low) / (high - low) if high > low else Decimal(turns > low)

    return [_blend(theta, factor, kept(length * theta / _TURN)) for theta in _unscaled(rope)]


def _yarn_factor(rope: _Rope) -> float:
    if rope.given.get("factor") is not None:
        return rope.number("factor")
    longest = positive_number(rope.longest, "max_position_embeddings")
    return longest / rope.number("original_max_position_embeddings")


def _yarn(rope: _Rope) -> list[Decimal]:
    """The pairs before the one that turns beta_fast times are kept, and those after beta_slow are slowed."""
    if rope.rows % 2:
        raise InputError(f"yarn cannot rotate an odd number of rows, {rope.rows}; correct the share")

    def pair_that_turns(times: float) -> float:
        wavelength = rope.number("original_max_position_embeddings") / (times * 2 * math.pi)
        return rope.rows * math.log(wavelength) / (2 * math.log(rope.number("rope_theta")))

    first, last = pair_that_turns(rope.number("beta_fast", 32)), pair_that_turns(rope.number("beta_slow", 1))
    if rope.given.get("truncate", True):
        first, last = math.floor(first), math.ceil(last)
    start, end = Decimal(max(first, 0)), Decimal(min(last, rope.rows - 1))
    span, factor = end - start or Decimal("0.001"), Decimal(_yarn_factor(rope))
    return [_blend(theta, factor, 1 - (j - start) / span) for j, theta in enumerate(_unscaled(rope))]


def _yarn_gain(rope: _Rope) -> float:
    """What the rotated rows of both the query and the key are multiplied by."""

    def gain(mscale: float) -> float:
        return 0.1 * mscale * float(Decimal(max(_yarn_factor(rope), 1)).ln()) + 1

    if rope.given.get("attention_factor") is not None:
        return rope.number("attention_factor")
    if rope.given.get("mscale") and rope.given.get("mscale_all_dim"):
        return gain(rope.number("mscale")) / gain(rope.number("mscale_all_dim"))
    return gain(1)


_SCALINGS: dict[str, Callable[[_Rope], list[Decimal]]] = {
    "default": _unscaled,
    "linear": _linear,
    "llama3": _llama3,
    "yarn": _yarn,
}


def _scaling(given: Any) -> str:
    if not isinstance(given, dict) or any(isinstance(value, dict) for value in given.values()):
        raise InputError("this family takes one set for all its layers; give rope_type and rope_theta")
    kind = given.get("rope_type")
    if not (isinstance(kind, str) and kind in _SCALINGS):
        why = "changes with the length of the input" if kind in ("dynamic", "longrope") else "is unknown"
        raise InputError(f"rope_type {quote(kind)} {why}; the fixed scalings are {', '.join(_SCALINGS)}")
    return kind


def _rotated_rows(settings: Settings, given: Mapping[str, Any], head_size: int) -> int:
    partial = "partial_rotary_factor" in settings.obeyed
    # The other families ignore the share, unless a scaling applies it for them, and then they fail.
    share = given.get("partial_rotary_factor", 1) if partial or given["rope_type"] != "default" else 1
    if type(share) not in (int, float) or not 0 <= share <= 1 or not (partial or share == 1):
        allowed = "a number from 0 to 1" if partial else "1, since this family rotates whole heads"
        raise InputError(f"partial_rotary_factor is {quote(share)}; set it to {allowed}")
    # transformers takes the share of head_dim even in a family whose heads have another size.
    rows = int(
        share * (settings.count("head_dim", limits.WIDTH) if settings.value("head_dim") else head_size)
    )
    if rows + rows % 2 > head_size:
        raise InputError(f"{rows} rotated rows do not pair off in a head of {head_size}; correct the sizes")
    return rows


def rotary_of(settings: Settings, head_size: int) -> Rotary | None:
    if "rope_parameters" not in settings.obeyed:
        return None
    given = settings.value("rope_parameters")
    with located("rope_parameters: "), localcontext(Context(prec=_DIGITS)):
        kind = _scaling(given)
        longest = getattr(settings.config, "max_position_embeddings", None)
        rope = _Rope(given, _rotated_rows(settings, given, head_size), longest)
        try:
            frequencies = tuple(Fraction(float(theta)) for theta in _SCALINGS[kind](rope))
            gain = Fraction(_yarn_gain(rope) if kind == "yarn" else 1)
        except InputError:
            raise
        except (ArithmeticError, ValueError):
            raise InputError("they give no finite frequencies; check rope_theta and the factors") from None
    return Rotary(frequencies, "halves", gain**2) if frequencies else None


def offset_buckets(settings: Settings, *, causal: bool) -> Offsets:
    """For δ = −L … L, the row of T5's table of biases. Farther offsets share the row of the nearer end."""
    total = settings.count("relative_attention_num_buckets", limits.WIDTH, 4)
    buckets = total if causal else total // 2  # for each direction
    near = buckets // 2  # each smaller distance has a bucket to itself
    reach = settings.count("relative_attention_max_distance", (limits.WIDTH - 1) // 2, near + 1)
    offsets = np.arange(-reach, reach + 1)
    distances = offsets.clip(0) if causal else abs(offsets)
    # In float32, step by step as transformers does, since rounding decides the edges of the buckets.
    ratios = np.maximum(distances, near).astype(np.float32) / np.float32(near)
    shares = np.log(ratios.astype(np.float64)).astype(np.float32) / np.float32(math.log(reach / near))
    far = near + (shares * np.float32(buckets - near)).astype(np.int64)
    rows = np.where(distances < near, distances, np.minimum(far, buckets - 1))
    return rows if causal else rows + buckets * (offsets < 0)
