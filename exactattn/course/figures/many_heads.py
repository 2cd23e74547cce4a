"""Figures about sums of heads."""

import math
from functools import cache

import numpy as np

from exactattn.course.figures.drawing import Axes, Point, box, disc, fixed, line, words
from exactattn.course.figures.movable import Frame, Movable, Slider, evenly
from exactattn.course.figures.one_head import sigmoid

_SCORES = evenly(-5, 5, 0.1)


def _share(score: float, length: int) -> float:
    """The weight of a token that leads all its rivals by this score."""
    return math.exp(score) / (math.exp(score) + length - 1)


def _pair(score: float, length: int) -> Frame:
    axes, average = Axes((-5, 5), (0, 1.1)), 2 / length
    plus, minus = _share(score, length), _share(-score, length)
    background = axes.grid("score under W", evenly(-4, 4, 2), "weight of the first token", [0, 0.5, 1])
    curves = [
        axes.curve(_SCORES, (_share(t, length) for t in _SCORES), "thin first"),
        axes.curve(_SCORES, (_share(-t, length) for t in _SCORES), "thin second"),
        axes.curve(_SCORES, (_share(t, length) + _share(-t, length) for t in _SCORES), "third"),
        axes.curve([-5, 5], [average] * 2, "dashed"),
        words(axes(4.5, 0.78), "W", "first") + words(axes(-4.5, 0.78), "−W", "second"),
        words(axes(-2.6, 1.03), "their sum", "third"),
        words(axes(5, average - 0.09), "averaging" if length > 2 else "", "", "end"),
    ]
    stack = box(axes(score - 0.15, 0), axes(score + 0.15, plus), "first")
    stack += box(axes(score - 0.15, plus), axes(score + 0.15, plus + minus), "second")
    reading = (
        f"The pair gives {fixed(plus, 3)} + {fixed(minus, 3)}, and averaging gives {fixed(average, 3)}. "
        f"The excess is about {fixed(plus + minus - average, 3)}."
    )
    return Frame([background, "".join(curves), stack], reading, [axes(score, plus + minus)])


PAIR = Movable(
    "The pair comes apart.",
    "The input is a + b, followed by copies of b. The heads with W and −W together give the first token the "
    "solid sum, and the averaging head the dashed line. At length 3 the first exceeds the second by E. "
    "Set the length to 2, and they coincide.",
    [Slider("score aᵀWb", evenly(-4.5, 4.5, 0.5), 2), Slider("length of the input", [2, 3, 4, 5], 3)],
    _pair,
    replaces_plot=True,
)

# For each head of the lesson's worked example: Wb, v, and its colour.
_HEADS = [((1, -1), (1, 2), "first"), ((1, 2), (1, -2), "second")]
_TURN = Axes((0, 180), (-2.5, 2.5), 168, 318)


def _along(degrees: float, vector: Point) -> float:
    return math.cos(math.radians(degrees)) * vector[0] + math.sin(math.radians(degrees)) * vector[1]


def _rest(degrees: float, length: float) -> float:
    return sum(sigmoid(length * _along(degrees, Wb)) * _along(degrees, v) for Wb, v, _ in _HEADS)


@cache
def _turn(length: float) -> str:
    angles = np.linspace(0, 180, 361)
    return _TURN.curve(angles, (_rest(angle, length) for angle in angles), "third")


def _on_dial(degrees: float, radius: float = 100) -> Point:
    return 120 + radius * _along(degrees, (1, 0)), 122 - radius * _along(degrees, (0, 1))


def _jumps(degrees: float, length: float) -> Frame:
    background = _TURN.grid("direction of a, in degrees", evenly(0, 180, 45), "r(a)/λ", evenly(-2, 2, 1))
    background += line([*map(_on_dial, evenly(0, 180, 5)), _on_dial(0)], "grid")
    dial = line([_on_dial(0, 0), _on_dial(degrees)], "") + disc(_on_dial(degrees), 4, "")
    dial += words(_on_dial(degrees, 116), "a")
    weights = [sigmoid(length * _along(degrees, Wb)) for Wb, _, _ in _HEADS]
    for k, (Wb, _, style) in enumerate(_HEADS):
        tie, row = math.degrees(math.atan2(Wb[0], -Wb[1])), 42 + 50 * k
        background += line([_on_dial(0, 0), _on_dial(tie)], f"dashed {style}")
        background += _TURN.curve([tie, tie], _TURN.ys, f"dashed {style}")
        background += words((270, row - 7), f"weight in head {k + 1}", style, "start")
        background += box((270, row), (424, row + 16), "line grid")
        dial += box((270, row), (270 + 154 * weights[k], row + 16), style)
    rest = _rest(degrees, length)
    reading = (
        f"Head 1 gives the first token the weight {fixed(weights[0], 3)}, and head 2 gives it "
        f"{fixed(weights[1], 3)}. Then r(a)/λ is {fixed(rest, 3)}."
    )
    return Frame([background, _turn(length), dial], reading, [_on_dial(degrees), _TURN(degrees, rest)])


JUMPS = Movable(
    "One jump for each head.",
    "Drag the tip of a through half a circle. A head switches where a crosses its dashed line, on which its "
    "score is zero. Shorten a, and the jumps melt into one smooth curve.",
    [Slider("direction of a", evenly(0, 180, 3), 24), Slider("length λ of a", [1, 3, 10, 30, 100], 100)],
    _jumps,
    height=362,
    replaces_plot=True,
)
