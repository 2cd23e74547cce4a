"""The claims about Transformers and from labels. Rivals are evaluated in Arb."""

import random
from fractions import Fraction

import pytest

import exactattn as ea
from exactattn.checker import Contradiction, Rejected, derive_radius, establish, verify
from tests.checker.reductions import FORGERIES, RUNS, TRANSFORMER, certificate, encoded, forged


def dense(entry, dim=2):
    return [[Fraction(x.get(str(i), 0)) for i in range(dim)] for x in entry["input"]]


def fits(model, entry):
    low, high = model.enclose(dense(entry), 900)
    if "label" in entry:
        return (low > 0) == (entry["label"] > 0)
    return low <= Fraction(entry["answer"][1]) and Fraction(entry["answer"][0]) <= high


def widened(data, by):
    for entry in data["transcript"]:
        low, high = map(Fraction, entry["answer"])
        entry["answer"] = [str(low - by), str(high + by)]
    return data


def nudged(value, size, rng):
    if isinstance(value, list):
        return [nudged(x, size, rng) for x in value]
    return Fraction(value) + size * Fraction(rng.randint(-100, 100), 100)


@pytest.mark.parametrize("name", RUNS)
def test_a_true_certificate_is_exact(name):
    claim = establish(encoded(certificate(name)))
    assert claim.is_admissible and claim.max_denominator >= 1024


@pytest.mark.parametrize(("name", "edit"), FORGERIES)
def test_a_forgery_is_rejected(name, edit):
    with pytest.raises(Rejected):
        verify(encoded(forged(name, edit)))


def swapped(data):
    data["brackets"][4].reverse()


def other_last_token(data):
    data["brackets"][3][1] = data["brackets"][5][1]


def other_direction(data):
    data["brackets"][3][1] = data["brackets"][4][1]


def long_steps(data):
    data["lines"]["step"] = [str(64 * Fraction(x)) for x in data["lines"]["step"]]


@pytest.mark.parametrize(
    ("name", "edit", "reason"),
    [
        ("labels", swapped, "brackets"),
        ("labels", other_last_token, "brackets"),
        ("labels", other_direction, "brackets"),
        ("labels", lambda data: data["brackets"].insert(0, data["brackets"].pop(1)), "brackets"),
        ("labels", lambda data: data.update(pivot=1), "pivot"),
        ("labels", lambda data: data["transcript"][0].update(label=0), "expected 1 or -1"),
        ("labels", lambda data: data.update(format="exactattn.certificate/2"), "format"),
        ("biased-labels", lambda data: data["assumptions"].update(bias=False), "brackets"),
        ("transformer", long_steps, "four steps"),
        ("transformer", lambda data: data["lines"].update(step=[0, 0]), "do not bend"),
        ("transformer", lambda data: data["lines"].update(start=[1, 3]), "missing"),
        (
            "transformer",
            lambda data: data.update(piece=[-Fraction(x).numerator for x in data["piece"]]),
            "piece",
        ),
        ("transformer", lambda data: widened(data, 1), "do not bend"),
        ("transformer", lambda data: data["model"]["w"].__setitem__(0, 0), "one head"),
        ("transformer", lambda data: data.update(model={"W": [[1, 0], [0, 1]], "v": [1, 1]}), "Transformer"),
    ],
)
def test_evidence_of_the_wrong_form_is_named(name, edit, reason):
    with pytest.raises(Rejected, match=reason):
        verify(encoded(forged(name, edit)))


def test_equal_jumps_cannot_pair_the_kinks():
    """|x| + |y| along (1, 1): a rival could swap the two kinks from one line to the next."""
    model = ea.load({"W": [[0, 0], [0, 0]], "A": [[1, 0], [0, 1]], "w": [1, 1]})
    step, starts = Fraction(1, 8), [(0, 3), (1, 3), (0, 4)]
    points = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    points += [(x - t + k * step, y - t + k * step) for x, y in starts for t in (x, y) for k in range(-2, 3)]
    data = certificate("transformer") | {
        "lines": {"start": [0, 3], "step": ["1/8", "1/8"]},
        "queries": len(points) + 4,
    }
    data["model"] = {"W": [[0, 0], [0, 0]], "A": [[1, 0], [0, 1]], "w": [1, 1]}
    data["transcript"] = data["transcript"][-4:] + [
        {"input": [{"0": str(x), "1": str(y)}], "answer": [*map(str, model.enclose([[x, y]]))]}
        for x, y in points
    ]
    with pytest.raises(Rejected, match="too nearly alike"):
        verify(encoded(data))


@pytest.mark.parametrize("name", ["labels", "biased-labels"])
def test_no_head_just_outside_the_radius_gives_the_labels(name):
    data, rng = certificate(name), random.Random(name)
    radius, keys = derive_radius(encoded(data)), [key for key in "Wvuc" if key in data["model"]]
    assert all(fits(ea.load(data["model"]), entry) for entry in data["transcript"])
    for _ in range(60):
        size = radius * rng.choice([0, Fraction(1, 10**4), 1])
        rival = data["model"] | {key: nudged(data["model"][key], size, rng) for key in keys}
        rival["v"][0], key = 1, rng.choice(keys)
        outside = rng.choice([-1, 1]) * radius * Fraction(101, 100)
        if key == "c":
            rival["c"] = Fraction(data["model"]["c"]) + outside
        else:
            i = rng.randrange(2)
            row, own = (side[key][i] if key == "W" else side[key] for side in (rival, data["model"]))
            row[1] = Fraction(own[1]) + outside
        assert not all(fits(ea.load(rival), entry) for entry in data["transcript"])


def test_no_transformer_just_outside_the_radius_gives_the_answers():
    """The answers are widened, so that the radius is not 0 and rivals well inside it do fit."""
    width, rng = Fraction(1, 10**20), random.Random(0)
    data = widened(certificate("transformer"), width)
    radius = derive_radius(encoded(data))
    signs = [1 if Fraction(w) > 0 else -1 for w in TRANSFORMER["w"]]
    B = [
        [Fraction(x) * abs(Fraction(w)) for x, w in zip(row, TRANSFORMER["w"], strict=True)]
        for row in TRANSFORMER["A"]
    ]

    def gives_the_answers(size, outside):
        rival = {"W": nudged(TRANSFORMER["W"], size, rng), "A": nudged(B, size, rng), "w": signs}
        key, own = rng.choice([("W", TRANSFORMER["W"]), ("A", B)])
        i, j = rng.randrange(2), rng.randrange(len(own[0]))
        rival[key][i][j] = Fraction(own[i][j]) + rng.choice([-1, 1]) * outside
        model = ea.load(rival)
        return all(fits(model, entry) for entry in data["transcript"][8:])

    assert gives_the_answers(width / 1000, 0) and radius < Fraction(1, 10**12)
    assert not any(gives_the_answers(size, radius * Fraction(101, 100)) for size in [0, width, radius] * 20)


@pytest.mark.parametrize("seed", range(12))
def test_a_transformer_that_gives_the_answers_is_within_the_radius(seed):
    """The other way round: the answers are widened just enough to admit a rival."""
    data, rng, size = certificate("transformer"), random.Random(seed), Fraction(1, 10**15)
    key = "WA"[seed % 2]
    rival = data["model"] | {key: nudged(data["model"][key], size, rng)}
    model = ea.load(rival)
    for entry in data["transcript"]:
        ends = [*map(Fraction, entry["answer"]), *model.enclose(dense(entry), 300)]
        entry["answer"] = [str(min(ends)), str(max(ends))]
    weights = [abs(Fraction(w)) if key == "A" else 1 for w in data["model"]["w"]]
    rows = zip(rival[key], data["model"][key], strict=True)
    moved = max(
        abs(x - Fraction(y)) * w for ours, own in rows for x, y, w in zip(ours, own, weights, strict=False)
    )
    assert moved <= derive_radius(encoded(data))


@pytest.mark.parametrize("tokens", [[{"0": 5, "1": 7}], [{"0": 1}, {"1": 1}, {"0": -1}]])
def test_an_answer_that_no_rival_gives_is_a_contradiction(tokens):
    data = certificate("transformer")
    data["claim"] = {"status": "enclosed", "radius": 1}
    data["transcript"].append({"input": tokens, "answer": [1000, 1001]})
    with pytest.raises(Contradiction):
        verify(encoded(data | {"queries": data["queries"] + 1}))
