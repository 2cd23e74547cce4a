"""Separating inputs for layers, against Arb."""

import random
from fractions import Fraction

import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

from exactattn.checker import Unreadable, establish, read, verify
from exactattn.checker.kernel.balls import Ball, Precision
from exactattn.checker.kernel.layers.evaluation import _output, evaluate
from exactattn.checker.kernel.layers.scoring import Scorer
from exactattn.checker.kernel.layers.turns import turns
from exactattn.checker.layers import Prompt, Run
from exactattn.checker.work import Work
from exactattn.numbers.balls import arb_precision
from tests.checker.helpers import encode, refused
from tests.checker.layers import DIM, any_layer, different, edited, enclosure, entries, equal, random_layer

ZEROS = [0] * DIM
ANGLES = st.fractions(0, 10**6, max_denominator=10**9).filter(bool)


def exactly(x):
    return arb(fmpq(*Fraction(x).as_integer_ratio()))


@given(ANGLES, st.integers(-(2**25), 2**25), st.integers(1, 200))
def test_turns_are_within_two_units(theta, start, bits):
    offsets = range(start, start + 40)
    with arb_precision(400):
        for offset, cosine, sine in zip(offsets, *turns(theta, offsets, bits, Work(0)), strict=True):
            true_sine, true_cosine = exactly(theta * offset).sin_cos()
            assert abs(true_cosine * 2**bits - cosine) < 2 and abs(true_sine * 2**bits - sine) < 2


BALLS = st.builds(Ball, st.integers(-5000, 5000), st.integers(0, 300))


@given(BALLS, BALLS, st.sampled_from([-1, 0, 1]), st.sampled_from([-1, 1]), st.fractions(-50, 50))
def test_each_operation_holds_the_result_for_the_ends_of_its_balls(x, y, x_end, y_end, factor):
    precision, eps = Precision(8, Work(0)), abs(factor) + Fraction(1, 1000)
    with arb_precision(200):
        a, b = arb(x.middle + x_end * x.radius) / 256, arb(y.middle + y_end * y.radius) / 256
        for ball, true in [
            (precision.product(x, y), a * b),
            (precision.scaled(factor, x), exactly(factor) * a),
            (precision.tanh(x), a.tanh()),
            (precision.root(-eps), -exactly(eps).sqrt()),
            (precision.inverse_rms([x, y], eps), ((a * a + b * b) / 2 + exactly(eps)).rsqrt()),
        ]:
            assert abs(true * 256 - ball.middle) < ball.radius + 2**-100


@pytest.mark.parametrize("seed", range(40))
def test_the_enclosure_holds_the_output_at_any_precision(seed):
    rng = random.Random(seed)
    data = any_layer(rng)
    if seed % 5 == 0:  # the other ways to write a head
        plain = dict.fromkeys(data["heads"][0].keys() - {"cap", "offset_bias", "mask", "window", "K", "Q"})
        data = edited(data, **plain | {"u": entries(rng, DIM), "v": entries(rng, DIM, 2)})
        data = edited(data, W=entries(rng, DIM, DIM), K=None, Q=None) if seed % 2 else data
    runs = [(rng.choice([ZEROS, entries(rng, DIM), [40, 0, -9]]), rng.randint(1, 5)) for _ in range(3)]
    X = [x for x, count in runs for _ in range(count)]
    layer = read(encode(equal(data, data))).left
    at = rng.randrange(len(X)) if layer.mask else len(X) - 1
    prompt = Prompt(tuple(Run({i: Fraction(e) for i, e in enumerate(x) if e}, n) for x, n in runs), at)
    low, high = enclosure(data, X, at, output=1, bits=200)
    found = [_output(layer, prompt, 1, Scorer(Precision(bits, Work(0)))) for bits in (6, 20)]
    found.append(evaluate(layer, prompt, 1, 100, Work(0)))
    assert all(middle - radius <= high and low <= middle + radius for middle, radius in found)
    assert found[-1].radius <= Fraction(1, 2**100)


@pytest.mark.parametrize("rotation", [{}, {"frequencies": [1]}])
def test_the_rounding_of_a_tiny_key_counts_beside_a_huge_query(rotation):
    data = {"K": [["1/3000000"], [0]], "Q": [[10**6], [0]], "v": [1]} | rotation
    prompt = Prompt((Run({0: Fraction(5)}, 1), Run({0: Fraction(1)}, 1)), 1)
    middle, radius = _output(read(encode(equal(data, data))).left, prompt, 0, Scorer(Precision(24, Work(0))))
    low, high = enclosure(data, [[5], [1]])
    assert Fraction(1, 1000) < abs(middle - low) and middle - radius <= low <= high <= middle + radius


def windows(features, window):
    rng = random.Random(1)
    left = edited(random_layer(rng, features, heads=1), window=window)
    runs = [(entries(rng, DIM), 1), (ZEROS, window - 1), (entries(rng, DIM), 1)]
    return left, edited(left, window=None), runs


@pytest.mark.parametrize("features", [["rotary"], ["rotary", "biases", "cap", "norm", "offset_bias"]])
def test_a_window_of_4096_takes_a_small_file(features):
    data = encode(different(*windows(features, 4096)))
    [sentence] = verify(data)
    assert len(data) < 3000
    assert "4,097 tokens, read at the last token with a causal mask on both sides" in sentence


def test_a_run_that_does_not_rotate_costs_the_same_at_any_length():
    left = {"W": [[0]], "v": [1], "window": 2**24, "offset_bias": [0, 0, 0]}
    separation = {"input": [{"0": 2**24 + 1}, {"token": [0], "count": 2**24}], "output": 0}
    separation |= {"left": [0, 0], "right": ["0.999999999", "1.000000001"]}
    certificate = equal(left, {"W": [[0]], "v": [1]}) | {"claim": {"verdict": "different"}}
    assert establish(encode(certificate | {"separation": separation})).prompt.length == 2**24 + 1


def test_a_long_run_that_rotates_is_refused_before_any_of_it_is_scored():
    certificate = different(*windows(["rotary", "biases"], 4))
    certificate["separation"]["input"][1]["count"] = 2**25
    certificate["left"]["heads"][0]["window"] = 2**24
    refused(certificate, "more work", Unreadable)


def masks():
    rng = random.Random(2)
    left = random_layer(rng, ["rotary"], heads=1)
    return left, edited(left, mask="bidirectional"), [(entries(rng, DIM), 1), (entries(rng, DIM), 1)]


def test_masks_are_separated_at_an_earlier_token():
    certificate = different(*masks(), at=0)
    certificate["claim"]["shortest"] = True
    separation, shorter = verify(encode(certificate))
    assert "token 0 (counted from 0) with a causal mask on the left and a bidirectional mask on" in separation
    assert "at every token, on all real inputs of at most 1 token" in shorter
    refused(different(*masks(), at=1), "overlap")


def test_a_separation_is_refused_where_a_side_has_no_output():
    certificate = different(*masks(), at=0)
    del certificate["right"]["heads"][0]["mask"]
    refused(certificate, "right states no mask")
    certificate["left"]["heads"][0]["mask"] = "cross"
    del certificate["separation"]["input"][1]
    refused(certificate, "left is cross-attention")


def test_shortest_is_held_to_the_window():
    left, right, runs = windows(["rotary", "offset_bias"], 5)
    shortest = {"claim": {"verdict": "different", "shortest": True}}
    assert "at most 5 tokens" in verify(encode(different(left, right, runs) | shortest))[1]
    refused(different(left, right, [(ZEROS, 1), *runs]) | shortest, "at most 6 token")


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("direction", [-1, 1])
def test_an_interval_that_just_misses_is_refused(side, direction):
    certificate = different(*windows(["rotary", "biases", "qk_norm", "cap", "norm"], 3))
    assert verify(encode(certificate))
    interval = certificate["separation"][side]
    interval[:] = [end + direction * Fraction(1, 2**58) for end in interval]
    refused(certificate, f"separation.{side}: claimed")


def test_a_transformer_is_separated_from_a_layer():
    left = {"W": [[1, 0], [2, 1]], "A": [[1, -1, 2], [1, -3, 0]], "w": [1, 5, -2]}
    right = {"W": [[1, 0], [2, 1]], "v": [1, 1], "cap": 1}
    assert verify(encode(different(left, right, [([1, 2], 2), ([-1, 1], 1)])))
    refused(equal(left, right), "Transformer")
