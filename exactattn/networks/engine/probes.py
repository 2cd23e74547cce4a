"""Which inputs to ask about: random tokens, sized from the reference, at lengths from 1 up."""

import math
from dataclasses import dataclass, replace

import numpy as np

from exactattn import limits
from exactattn.models.norms import Norm
from exactattn.models.token_sizes import telling_size
from exactattn.networks.engine.layer import Layer
from exactattn.numbers.arithmetics import Arithmetic
from exactattn.numbers.floating import Format
from exactattn.numbers.matrices import Floats, floats, nearest_float

_SHORT_PILOT, _LONG_PILOT = (8, 4), (1, 48)  # inputs and tokens; a token's own key counts less among many
_SHARED = 3  # heads whose best sizes lie within this factor share one size
_SHORT = ((2, 4), (3, 6), (8, 4))  # (length, inputs)
_MIDDLE = (33, 130)  # just past the sizes of blocks that kernels favour
_SPARE_LENGTH = 5
_USUAL_LONGEST = 1_024
_SPIKY = 5  # a power of Gaussian entries
_RESIDUAL_SIZE = 200  # of entries before a norm; real ones get that large, and their squares overflow float16


@dataclass(frozen=True)
class Stage:
    """`count` inputs of one length, whose entries have the standard deviation `size`."""

    length: int
    size: float
    count: int
    spare: bool = False  # the layer is covered without it
    norm: Norm | None = None  # through which the tokens come, as they do in the network

    def draw(self, dim: int, format: Format, rng: np.random.Generator) -> Floats:
        X = rng.standard_normal((self.count, self.length, dim))
        if self.norm is None:
            return format.round(self.size * X)
        X[::2] **= _SPIKY  # real tokens often have most of their length in a few entries
        return format.round(self.norm.of(Arithmetic(), X))


def _sizes(layer: Layer, shape: tuple[int, int], format: Format, rng: np.random.Generator) -> list[float]:
    """A few sizes, with one that suits each head. The one that suits most heads comes first."""
    pilot = rng.standard_normal((*shape, layer.dim))
    groups: list[list[float]] = []
    reach = format.max_exponent / 2 - 1  # so that the square of an entry fits the format
    for size in sorted(telling_size(layer.formula, score, pilot, reach=reach) for score in layer.scores):
        if groups and size <= _SHARED * groups[-1][0]:
            groups[-1].append(size)
        else:
            groups.append([size])
    return [math.sqrt(group[0]) * math.sqrt(group[-1]) for group in sorted(groups, key=len, reverse=True)]


def widest_window(layer: Layer) -> int:
    return max(score.mask.window or 0 for score in layer.scores)


def past_every_edge(layer: Layer) -> int:
    """A length well past each window and each table of offsets, as far as the limit allows."""
    tables = (len(bias) // 2 for score in layer.scores if (bias := score.offset_bias) is not None)
    edge = max([widest_window(layer), *tables])
    return min(max(_USUAL_LONGEST, edge + edge // 4), limits.AUDIT_LENGTH)


def _real_stages(layer: Layer, norm: Norm | None, size: float, length: int) -> list[Stage]:
    """Tokens as large as the layer gets in its network, and as a cap needs in order to matter."""
    stages = []
    if norm is not None:
        stages.append(Stage(length, float(np.sqrt(np.mean(floats(norm.gain) ** 2))), 6, norm=norm))
    if layer.formula.norm is not None:
        stages.append(Stage(length, _RESIDUAL_SIZE, 3, spare=True))
    if caps := [nearest_float(score.cap) for score in layer.scores if score.cap]:
        stages.append(Stage(length, 2 * size * math.sqrt(max(caps)), 6, spare=True))
    return stages


def plan(
    layer: Layer, norm: Norm | None, format: Format, longest: int, every_token: bool, rng: np.random.Generator
) -> list[Stage]:
    """The stages of an audit, shortest first. `norm` is one in front of the layer, and outside the box."""
    short, long = (_sizes(layer, shape, format, rng) for shape in (_SHORT_PILOT, _LONG_PILOT))
    repeats = 1 if every_token else 3  # of a long input, which is then a single answer and not one a token
    windows = {score.mask.window for score in layer.scores if score.mask.window}
    edges = sorted({*_MIDDLE, *(window + step for window in windows for step in (0, 1))})
    stages = [
        Stage(1, short[0], 4),
        *(Stage(length, size, count) for length, count in _SHORT for size in short),
        # Small tokens show biases and a norm's ε, large ones a cap or a clamp, and those of size 1 are usual.
        *(Stage(min(_SPARE_LENGTH, longest), x, 3, spare=True) for x in (min(short) / 8, 2 * max(short), 1)),
        *_real_stages(layer, norm, max(short), min(_SPARE_LENGTH, longest)),
        *(Stage(length, long[0], repeats) for length in edges if length < longest),
    ]
    if longest not in dict(_SHORT):
        stages += [Stage(longest, size, repeats) for size in long]
    shortest = 2 if layer.mask == "cross" else 1
    return sorted((x for x in stages if shortest <= x.length <= longest), key=lambda stage: stage.length)


def within(stages: list[Stage], budget: int) -> list[Stage]:
    """The same stages with fewer inputs, but at least one each, where the budget calls for that."""
    most = max(stage.count for stage in stages)
    while most > 1 and sum(min(stage.count, most) for stage in stages) > budget:
        most -= 1
    return [replace(stage, count=min(stage.count, most)) for stage in stages]
