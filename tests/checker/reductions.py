"""Certificates of Transformers and from labels, and ways to forge them."""

import copy
import json
from fractions import Fraction
from functools import cache

import exactattn as ea

TRANSFORMER = {"W": [["1/2", -1], [2, "1/3"]], "A": [[1, -2, 1], [1, 1, "1/2"]], "w": [1, "-2/3", 2]}
HEAD = {"W": [["1/2", -1], [2, "1/3"]], "v": [3, -2]}
BIASED = HEAD | {"u": ["1/4", -1], "c": "3/2", "scale": "1/sqrt(2)"}
RUNS = {
    "transformer": (TRANSFORMER, {}),
    "labels": (HEAD, {"answers": "labels"}),
    "biased-labels": (BIASED, {"answers": "labels"}),
}


@cache
def _written(name):
    target, options = RUNS[name]
    return json.loads(bytes(ea.certify(target, max_length=4, **options).certificate))


def certificate(name):
    return copy.deepcopy(_written(name))


def encoded(data):
    return json.dumps(data).encode()


def _moved(holder, key, by):
    holder[key] = str(Fraction(holder[key]) + Fraction(by))


def _only_enclosed(data):
    data["claim"] = {"status": "enclosed", "radius": data["claim"]["radius"]}


def score_off(data):
    _moved(data["model"]["W"][0], 1, "1/1000")


def score_off_and_only_enclosed(data):
    score_off(data)
    _only_enclosed(data)


def radius_too_small(data):
    data["claim"]["radius"] = "1e-300"


def denominators_too_small(data):
    data["claim"]["max_denominator"] = 2


def fractions_not_separated(data):
    data["claim"]["max_denominator"] = str(2**200)


def unit_off(data):
    _moved(data["model"]["w"], 0, "1/1000")
    _only_enclosed(data)


def lone_answer_off(data):
    """One of those beside a kink."""
    answer = data["transcript"][14]["answer"]
    _moved(answer, 0, "1e-9"), _moved(answer, 1, "1e-9")
    _only_enclosed(data)


def fresh_answer_off(data):
    answer = data["transcript"][0]["answer"]
    _moved(answer, 0, 1), _moved(answer, 1, 1)


def value_off(data):
    _moved(data["model"]["v"], 1, "1/1000")
    _only_enclosed(data)


def fresh_label_flipped(data):
    data["transcript"][-1]["label"] *= -1


# The reduction goes through for these, so they can be printed for Coq, which must refuse them itself.
_OF_BOTH = [
    score_off,
    score_off_and_only_enclosed,
    radius_too_small,
    denominators_too_small,
    fractions_not_separated,
]
FORGERIES = [
    *(("transformer", edit) for edit in (*_OF_BOTH, unit_off, lone_answer_off, fresh_answer_off)),
    *(
        (name, edit)
        for name in ("labels", "biased-labels")
        for edit in (*_OF_BOTH, value_off, fresh_label_flipped)
    ),
]


def forged(name, edit):
    edit(data := certificate(name))
    return data
