"""The default tolerance: what rounding in each tensor's own format can explain.

Each of a head's W, u and v, and the constant c, is judged alone, from the tensors that it was computed
from. Comparing those tensors directly is the sharper test, since cancellation in a product can magnify
a rounding or hide a change. The product is compared only where a conversion may have rewritten them.
These tests choose between "close" and "different"; the bound that comes with "close" never rests on them.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from flint import arb, fmpq

from exactattn.equivalence.distance.bound import Gap
from exactattn.models import AnyModel, Head, Model
from exactattn.models.origins import IDLE, Origin, Product, Stored
from exactattn.numbers.balls import ZERO
from exactattn.numbers.floating import FORMATS
from exactattn.numbers.matrices import Array, Floats, floats
from exactattn.numbers.scalars import power_of_two

# Casting both factors to bfloat16 moves a product by about 0.24%, or 0.33% if both sides were cast.
# This is 0.59%: well above that, and well below a change of 1%.
_LOOSEST = fmpq(3, 512)
_ROUNDINGS = 8  # what the arithmetic of a conversion may cost
_TWO_ROUNDINGS = 0.0085  # of bfloat16 at their worst, and still below 1%
_FITTED = 1.5  # radii, since a factor that is fitted to rounded numbers has an error of its own
_FLOAT32_NOISE = 2.0**-20  # of a row's largest entry; what arithmetic before a cast may leave in the others
SIXTEEN_BITS = frozenset({"float16", "bfloat16"})


def format_rtol(name: str) -> fmpq:
    return min(_ROUNDINGS * power_of_two(-FORMATS[name].precision), _LOOSEST)


def formats_of(*models: AnyModel) -> set[str]:
    """The formats of the tensors that bear on what the models compute."""
    sums = [model for model in models if isinstance(model, Model)]
    parts: list[Head | Model] = [*sums, *(head for model in sums for head in model.heads)]
    return formats_in(origin for part in parts for name, origin in part.origins.items() if name != IDLE)


def formats_in(origins: Iterable[Origin]) -> set[str]:
    return {tensor.format for origin in origins for tensor in _effective(origin.products)}


def loosest_rtol(formats: Iterable[str]) -> fmpq:
    return max(map(format_rtol, formats), default=ZERO)


def _effective(products: Iterable[Product]) -> list[Stored]:
    """A product with a zero factor is exact, whatever its formats."""
    return [tensor for A, B in products if A.values.any() and B.values.any() for tensor in (A, B)]


def _norms(values: Floats, axis: int | None) -> Floats:
    """Euclidean norms that neither overflow nor underflow."""
    return np.asarray(np.hypot.reduce(abs(values), axis=axis))


def _radius(tensor: Stored) -> Floats:
    """How far each entry may lie from what it stands for: half a step in 16 bits, else a few roundings."""
    format = FORMATS[tensor.format]
    step = np.where(tensor.values == 0, format.tiny_exponent, np.frexp(tensor.values)[1] - format.precision)
    half_step = np.ldexp(0.5, np.maximum(step, format.tiny_exponent))
    return half_step if tensor.format in SIXTEEN_BITS else _ROUNDINGS * half_step


def is_rounding(A: Stored, B: Stored) -> bool:
    """Whether two tensors agree within their radii: a matrix in each row, and a vector as a whole."""
    if np.array_equal(A.values, B.values):
        return True
    # Two casts of one number to one format are equal, so a format that both sides share counts once.
    radius = _radius(A) + _radius(B) if A.format != B.format else np.maximum(_radius(A), _radius(B))
    axis = None if 1 in A.values.shape else 1
    change = abs(A.values - B.values)
    # Or the radius of one huge entry would cover a change in all the rest of its row.
    each = 2 * radius + _FLOAT32_NOISE * abs(A.values).max(axis=axis, keepdims=True)
    return bool((_norms(change, axis) <= _norms(radius, axis)).all() and (change <= each).all())


def is_rebalanced(left: Product, right: Product, alike: Array | None = None) -> bool:
    """Whether each row of one factor grew as that of the other shrank, and both were then rounded.

    In a small head the roundings do not average out, so the product alone would seem too far off. Rows
    with one label in `alike` must share their factor.
    """
    (A, B), (C, D) = left, right
    labels = np.arange(len(A.values)) if alike is None else alike
    together = labels[:, None] == labels

    def growth(old: Stored, new: Stored, rows: Array) -> Floats:
        return floats(
            rows @ (old.values * new.values).sum(axis=1) / (rows @ np.square(old.values).sum(axis=1))
        )

    def follows(old: Stored, new: Stored, factors: Floats) -> bool:
        radius = abs(factors) * _radius(old) + _radius(new)
        axis = None if 1 in old.values.shape else 1
        return bool((_norms(factors * old.values - new.values, axis) <= _FITTED * _norms(radius, axis)).all())

    most = _TWO_ROUNDINGS if 1 in B.values.shape else float(_LOOSEST)  # one entry may be all of a bias
    with np.errstate(all="ignore"):  # a row of zeros has no factor, and then nothing follows
        factors = growth(A, C, together)[:, None]
        overall = growth(Stored(B.values / factors, B.format), D, np.ones(len(labels)))
        return follows(A, C, factors) and follows(B, D, 1 / factors) and bool(abs(overall - 1) <= most)


def changed_tensors(left: Origin | None, right: Origin | None) -> list[tuple[Stored, Stored]] | None:
    """The tensors that are no rounding of their counterparts; None if the two sides do not pair off."""
    if left is None or right is None or left.scale != right.scale:
        return None
    if [A.values.shape for A in left.tensors] != [B.values.shape for B in right.tensors]:
        return None
    return [(A, B) for A, B in zip(left.tensors, right.tensors, strict=True) if not is_rounding(A, B)]


def is_cast(left: Model, right: Model) -> bool:
    """Whether, head by head in their order, every tensor is a rounding of its counterpart."""
    if len(left.heads) != len(right.heads):
        return False
    parts: list[tuple[Head | Model, Head | Model, str]] = [(left, right, "c")]
    parts += [(a, b, name) for a, b in zip(left.heads, right.heads, strict=True) for name in "Wuv"]
    return all(changed_tensors(a.origins.get(name), b.origins.get(name)) == [] for a, b, name in parts)


def _term_sizes(product: Product) -> Floats:
    """The norms of the terms AᵣᵀBᵣ, one for each row r, whose sum is AᵀB."""
    A, B = product
    return _norms(A.values, 1) * _norms(B.values, 1)


def _uncancelled(origin: Origin) -> float:
    """The norm of the parameter if its terms were orthogonal. Rounding errors are in proportion to it."""
    sizes = np.concatenate([_term_sizes(product) for product in origin.products])
    return abs(float(origin.scale)) * float(_norms(sizes, None))


def summing_allowance(origin: Origin) -> float:
    """For c, whose terms may cancel to nothing.

    Wide formats add in their own precision, so errors grow with the sum of the terms' sizes. The 16-bit
    formats add in a wider one, which leaves only the terms' own independent roundings.
    """
    total = 0.0
    for product in origin.products:
        formats, sizes = {tensor.format for tensor in product}, _term_sizes(product)
        size = _norms(sizes, None) if formats & SIXTEEN_BITS else sizes.sum()
        total += float(loosest_rtol(formats)) * float(size)
    return total


def _allowance(name: str, origins: Sequence[Origin], formats: set[str], size: arb) -> arb:
    """How far apart two products may be. `size` is the norm of the larger."""
    rtol, sixteen_bits = loosest_rtol(formats), bool(formats & SIXTEEN_BITS)
    if name == "c":
        return arb(max(map(summing_allowance, origins))).max(arb(0) if sixteen_bits else rtol * size)
    terms = arb(max(map(_uncancelled, origins)))
    if sixteen_bits:  # there is no room to spare below 1%, by either measure
        return rtol * size.min(terms)
    return (rtol * size.max(terms)).min(_LOOSEST * size)


def rounding_explains(name: str, left: Head | Model, right: Head | Model, gap: Gap) -> bool:
    """Whether the formats account for the gap in the parameter `name` of two heads, or in c of two models."""
    if gap.distance.is_zero():
        return True
    mine, theirs = left.origins.get(name), right.origins.get(name)
    origins = [origin for origin in (mine, theirs) if origin]
    formats = formats_in(origins)
    if not formats:
        return False
    changed = changed_tensors(mine, theirs)
    if changed == []:
        return True
    # If just one tensor changed, no other has made up for it. A bias of zero may have been folded, though.
    alone = changed and len(changed) == 1 and all(tensor.values.any() for tensor in changed[0])
    if alone and formats & SIXTEEN_BITS:
        return False
    if formats & SIXTEEN_BITS and changed and mine and len(changed) == len(mine.tensors) == 2:
        (A, C), (B, D) = changed
        if is_rebalanced((A, B), (C, D)):
            return True
    return bool(gap.distance <= _allowance(name, origins, formats, gap.size))
