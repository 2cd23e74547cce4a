"""Figures about one head."""

import math
from fractions import Fraction

import numpy as np

from exactattn.course.figures.drawing import Axes, box, disc, fixed, line, short, words
from exactattn.course.figures.movable import Frame, Movable, Slider, evenly

# The head of the worked examples.
_W, _V = np.array([[1, 2], [0, -1]]), np.array([3, 1])
_SCORES = evenly(-5, 5, 0.1)


def sigmoid(t: float) -> float:
    return 1 / (1 + math.exp(-t))


def _logit(p: float) -> float:
    if not 0 < p < 1:
        return math.copysign(math.inf, p - 0.5)
    return math.log(p / (1 - p))


def _attention(degrees: float) -> Frame:
    angle, plane = math.radians(degrees), Axes((-1.6, 1.6), (-1.2, 1.2), 4, 184, 100, 340)
    tokens = np.array([[1.5, 0.5], [-1.5, 0.5], [math.cos(angle), math.sin(angle)]])
    scores, values = tokens @ _W @ tokens[-1], tokens @ _V
    weights = np.exp(scores) / np.exp(scores).sum()
    places = [plane(*token) for token in tokens]
    headings = {34: "token", 128: "score", 250: "weight", 400: "value"}
    background = disc(plane(0, 0), 75, "line grid") + disc(plane(0, 0), 2, "faint")
    background += "".join(words((x, 216), heading, "faint") for x, heading in headings.items())
    background += line([(8, 224), (432, 224)], "grid") + line([(8, 308), (432, 308)], "grid")
    marks = []
    for k, (name, style) in enumerate({"x₁": "first", "x₂": "second", "x₃": "third"}.items()):
        (x, y), radius, row = places[k], 26 * math.sqrt(weights[k]), 245 + 26 * k
        # The moving token's name stands above or below it, clear of its lines and inside the picture.
        aside = math.copysign(40, tokens[k][0]) if k < 2 else 0
        down = math.copysign(radius + 14, tokens[k][1]) if k == 2 else 0
        marks += [
            line([places[2], places[k]], f"thin {style}"),
            disc(places[k], radius, f"area {style}") + disc(places[k], 3, style),
            words((x + aside, y + 5 + down), name, style),
            words((34, row), name, style) + words((148, row), fixed(scores[k]), "", "end"),
            box((180, row - 13), (180 + 130 * weights[k], row + 3), style),
            words((186 + 130 * weights[k], row), fixed(weights[k]), "", "start"),
            words((420, row), fixed(values[k]), "", "end"),
        ]
    answer, products = weights @ values, zip(weights, values, strict=True)
    marks += [words((420, 328), f"answer {fixed(answer)}", "strong", "end")]
    total = " + ".join(f"{fixed(weight)} × ({fixed(value)})" for weight, value in products)
    return Frame([background, "".join(marks)], f"The answer is about {total} ≈ {fixed(answer)}.", [places[2]])


ATTENTION = Movable(
    "One head reads three tokens.",
    "The last token, x₃, does the looking. Drag it round its circle, and watch the attention move: each "
    "disc's area is a token's weight. Here W has the rows (1, 2) and (0, −1), and v = (3, 1).",
    [Slider("direction of x₃, in degrees", evenly(0, 355, 5), 340)],
    _attention,
    height=336,
)


def _contest(lead: float, shift: float) -> Frame:
    axes, weight = Axes((-5, 5), (0, 1), 118, 248), sigmoid(lead)
    rail = Axes((-8, 8), (0, 1), left=76)
    background = axes.grid("lead of the first token", evenly(-4, 4, 2), "its weight", [0, 0.5, 1])
    background += axes.curve(_SCORES, map(sigmoid, _SCORES), "first")
    bars = words((4, 14), "scores", "faint", "start") + line([(250, 22), (250, 78)], "grid")
    for name, score, style, row in [("first", shift + lead, "first", 26), ("second", shift, "second", 54)]:
        end = rail(score, 0)[0]
        bars += words((46, row + 15), name, style, "start") + box((250, row), (end, row + 20), style)
        bars += words((max(end, 250) + 6, row + 15), short(score), "", "start")
    shares = line([axes(lead, 0), axes(lead, weight)], "thick first")
    shares += line([axes(lead, weight), axes(lead, 1)], "thick second")
    reading = f"The first token gets the weight {fixed(weight, 3)}, and the second {fixed(1 - weight, 3)}."
    return Frame([background, bars, shares], reading, [axes(lead, weight)])


CONTEST = Movable(
    "Only the lead matters.",
    "The curve is the sigmoid: a tie gives one half, and a large lead gives nearly all. Raise both scores "
    "together, and the weights do not move.",
    [Slider("lead", evenly(-4, 4, 0.5), 1), Slider("added to both scores", evenly(-2, 2, 1), 1)],
    _contest,
    height=292,
    replaces_plot=True,
)


def _reading(score: float, signal: float) -> Frame:
    axes, answer = Axes((-5, 5), (-2, 4)), 1 + signal * sigmoid(score)
    background = axes.grid("score of the probe", evenly(-4, 4, 2), "answer, when b·v = 1", evenly(-2, 4, 1))
    curve = axes.curve(_SCORES, (1 + signal * sigmoid(t) for t in _SCORES), "first")
    if signal == 0:
        way_back, reading = "", "With no signal, every score gives the answer 1. There is no way back."
    else:
        weight = (answer - 1) / signal
        way_back = line([axes(-5, answer), axes(score, answer), axes(score, -2)], "dashed second")
        reading = (
            f"The answer is {fixed(answer, 4)}. Subtract 1 and divide by the signal: the weight is "
            f"{fixed(weight, 4)}. Its logit is {fixed(_logit(weight))}, the score."
        )
    return Frame([background, curve, way_back], reading, [axes(score, answer)])


READING = Movable(
    "From the answer back to the score.",
    "Follow the dashes from the answer across to the curve, and down. Then turn the signal to zero.",
    [Slider("score aᵀWb", evenly(-4, 4, 0.5), 2), Slider("signal a·v", evenly(-3, 3, 1), 3)],
    _reading,
)


def _noise(score: float, error: float) -> Frame:
    axes, weight = Axes((-5, 5), (0, 1)), sigmoid(score)
    below, above = max(weight - error, 0), min(weight + error, 1)
    low, high = _logit(below), _logit(above)
    background = axes.grid("score", evenly(-4, 4, 2), "weight", [0, 0.5, 1])
    background += axes.curve(_SCORES, map(sigmoid, _SCORES), "first")
    left, right = max(low, -5), min(high, 5)
    edge = [axes(t, sigmoid(t)) for t in np.linspace(left, right, 9)]
    bands = line([axes(-5, below), *edge, axes(-5, above)], "area first")
    bands += line([axes(left, 0), *edge, axes(right, 0)], "area second")
    reading = f"The weight is between {fixed(below, 3)} and {fixed(above, 3)}. "
    if math.isinf(high - low):
        reading += "That reaches the end of the sigmoid, so the score could be of any size."
    else:
        reading += (
            f"So the score is between {fixed(low)} and {fixed(high)}: "
            f"the logit has magnified the error {fixed((high - low) / (2 * error), 1)} times."
        )
    return Frame([background, bands], reading, [axes(score, weight)])


NOISE = Movable(
    "Noise through the logit.",
    "An uncertain weight, across, becomes an uncertain score, down. Drag the score away from zero.",
    [Slider("score", evenly(-4, 4, 0.25), 1.5), Slider("error in the weight", [0.01, 0.02, 0.05, 0.1], 0.05)],
    _noise,
)


def _fractions(places: int, bound: int) -> Frame:
    unit = 10.0**-places
    weight = round(sigmoid(2 / 3), places)
    low, high = _logit(weight - unit / 2), _logit(weight + unit / 2)
    axes = Axes((0.3, 1.1), (0, 21))
    background = axes.grid("score", [0.4, 0.6, 0.8, 1], "denominator", [1, 5, 10, 15, 20])
    fractions = {Fraction(m, q) for q in range(1, bound + 1) for m in range(2 * q)}
    shown = sorted(x for x in fractions if 0.3 <= x <= 1.1)
    inside = [x for x in shown if low <= x <= high]
    dots = "".join(disc(axes(float(x), x.denominator), 2.5, "faint") for x in shown)
    band = box(axes(low, 0), axes(high, 21), "outlined second")
    band += "".join(disc(axes(float(x), x.denominator), 4, "first") for x in inside)
    left = f"only {inside[0]}" if len(inside) == 1 else f"{len(inside)} fractions"
    reading = (
        f"The weight rounds to {fixed(weight, places)}, so the score is between {fixed(low, 4)} and "
        f"{fixed(high, 4)}. That leaves {left}."
    )
    return Frame([background, dots, band], reading)


FRACTIONS = Movable(
    "Digits squeeze out the rivals.",
    "Each dot is a fraction with a denominator of at most Q. The band holds the scores that fit the digits.",
    [Slider("digits of the weight", [1, 2, 3, 4], 2), Slider("bound Q", range(3, 21), 20)],
    _fractions,
)
