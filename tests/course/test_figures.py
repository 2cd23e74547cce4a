"""The numbers in the book's figures, at every setting, against the library's own models."""

import math
import re
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
from exactattn.proofs import NAMES, isolation, model
from mpmath import sigmoid

from exactattn.course.figures import many_heads, one_head
from exactattn.course.figures.movable import figure_html
from exactattn.course.figures.places import MOVABLE, PLAYGROUNDS
from exactattn.course.figures.playground import FIRST_GAME, ZERO_GAME, playground_html
from exactattn.models import Head, Model


def says(reading, expected):
    """Whether the decimals in the text are these numbers, rounded."""
    written = re.findall(r"-?\d+\.\d+", reading.replace("−", "-"))
    return len(written) == len(expected) and all(
        abs(float(text) - value) <= 0.5001 * 10.0 ** -len(text.split(".")[1])
        for text, value in zip(written, expected, strict=True)
    )


def weight(score, length=2):
    """The first token's weight, as the answer of a head to which only that token has a value."""
    return Head(W=[[0, 1], [0, 0]], v=[1, 0])([[1, 0], *[[0, score]] * (length - 1)])


def attention(degrees):
    W, v = (np.array(model.SMALL[symbol]) for symbol in (model.W, model.v))
    angle = math.radians(degrees)
    X = np.array([[1.5, 0.5], [-1.5, 0.5], [math.cos(angle), math.sin(angle)]])
    # Give each token a coordinate of its own, which the scores ignore. Its mean is that token's weight.
    marked = np.hstack([X, np.eye(3)])
    weights = [Head(W=np.pad(W, (0, 3)), v=unit)(marked) for unit in np.eye(5)[2:]]
    return [*np.column_stack([weights, X @ v]).flat, Head(W=W, v=v)(X)]


def contest(lead, shift):
    first = Head(W=[[0, 1], [0, 0]], v=[0, -1])([[shift + lead, 0], [shift, 1]]) + 1
    return [first, 1 - first]


def reading(score, signal):
    answer = Head(W=[[0, score], [0, 0]], v=[signal, 1])([[1, 1], [0, 1]])
    return [answer, weight(score), score] if signal else []


def noise(score, error):
    below, above = max(weight(score) - error, 0), min(weight(score) + error, 1)
    if below == 0 or above == 1:
        return [below, above]
    low, high = (2 * math.atanh(2 * p - 1) for p in (below, above))
    return [below, above, low, high, (high - low) / (above - below)]


def pair(score, length):
    plus, minus, average = weight(score, length), weight(-score, length), 2 * weight(0, length)
    return [plus, minus, average, plus + minus - average]


def jumps(degrees, length):
    numbers = isolation.MODEL
    heads = [Head(W=numbers[W], v=numbers[v]) for W, v in [(model.W1, model.v1), (model.W2, model.v2)]]
    a = length * np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
    b, both = np.array(numbers[model.b]), Model(heads)
    weights = [float(sigmoid(a @ numbers[W] @ b)) for W in (model.W1, model.W2)]
    return [*weights, (both([a + b, b]) - both([b])) / length]


@pytest.mark.parametrize(
    ("figure", "expected"),
    [
        (one_head.ATTENTION, attention),
        (one_head.CONTEST, contest),
        (one_head.READING, reading),
        (one_head.NOISE, noise),
        (many_heads.PAIR, pair),
        (many_heads.JUMPS, jumps),
    ],
    ids=lambda x: getattr(x, "__name__", ""),
)
def test_every_frame_has_the_librarys_numbers(figure, expected):
    for setting in figure.settings():
        assert says(figure.draw(*setting).reading, expected(*setting)), setting


def test_a_wrong_number_would_be_noticed():
    assert not says(many_heads.PAIR.draw(2, 3).reading, pair(2, 2))


def test_the_fractions_left_are_those_with_the_same_digits():
    weights = {x: weight(float(x)) for x in {Fraction(m, q) for q in range(1, 21) for m in range(2 * q)}}
    for places, bound in one_head.FRACTIONS.settings():
        digits = round(weights[Fraction(2, 3)], places)
        left = [x for x, p in weights.items() if x.denominator <= bound and round(p, places) == digits]
        ending = "only 2/3." if len(left) == 1 else f"leaves {len(left)} fractions."
        assert one_head.FRACTIONS.draw(places, bound).reading.endswith(ending)


def test_without_scripts_a_figure_shows_its_first_setting():
    figure = many_heads.PAIR
    root, first = ElementTree.fromstring(figure_html(figure)), figure.draw(2, 3)
    assert [p.text for p in root.iter("p") if p.get("hidden") is None] == [first.reading]
    assert len(root.findall(".//g[@display='inline']")) == len(first.layers) + 1  # and the handle


@pytest.mark.parametrize("game", [FIRST_GAME, ZERO_GAME])
def test_the_game_on_paper_can_be_won(game):
    rows = ElementTree.fromstring(playground_html(game)).findall("div[@class='on-paper']//tr[td]")
    tokens = [np.array(re.findall(r"\d+", row[0].text), float).reshape(-1, 2) for row in rows]
    answers = [float(row[1].text.replace("−", "-")) for row in rows]
    v = np.array(answers[:2])
    probes, scores = [], []
    for (first, b), answer in zip(tokens[2:], answers[2:], strict=True):
        p = (answer - b @ v) / ((first - b) @ v)
        probes.append(np.outer(first - b, b).flatten())
        scores.append(math.log(p / (1 - p)))
    assert list(v) == game.v and np.allclose(np.linalg.solve(probes, scores), np.ravel(game.W), atol=1e-3)


def test_every_figure_has_its_lesson():
    assert {*MOVABLE, *PLAYGROUNDS} <= set(NAMES)
