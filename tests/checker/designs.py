"""True certificates from given tokens, and false ones made from them."""

import json
from fractions import Fraction
from functools import cache

import numpy as np

import exactattn as ea

HEAD = {"W": [["1/2", -1], [2, "1/3"]], "v": [1, "-3/2"]}
BIASED = HEAD | {"u": [1, "-1/2"], "c": 2}
TIED = {"W": [[1, 2, 0], [3, "1/2", -1], [2, 0, 1]], "v": [1, 1, 1]}
TABLE = [[1, 0], [0, 1], [2, 2], [-1, "1/2"]]


def entries(head, inputs):
    model = ea.load(head)
    return [{"input": X, "answer": [*map(str, model.enclose(X, 300))]} for X in inputs]


_LONE = [[[1, 0]], [[0, 1]]]
_SCATTERED = [[[1, 2], [1, 0]], [[2, 0], [0, 1]], [[0, 0], [1, 1]], [[-1, 1], [1, -1], [1, -1]]]
RUNS = {
    "by-last": lambda: ea.certify(HEAD, vocabulary=TABLE),
    "biased": lambda: ea.certify(BIASED, vocabulary=TABLE, tolerance="1e-9"),
    "thirds": lambda: ea.certify(TIED, vocabulary=[*np.eye(3).tolist(), [1, 1, 1]]),
    "at-once": lambda: ea.certify(transcript=entries(HEAD, _LONE + _SCATTERED)),
    "plane": lambda: ea.certify(HEAD, vocabulary=np.eye(2)),
    "answers": lambda: ea.certify(transcript=entries(HEAD, _LONE + _SCATTERED[:3])),
}


@cache
def _written(name):
    return bytes(RUNS[name]().certificate)


def certificate(name):
    return json.loads(_written(name))


def _head(model):
    return model["heads"][0] if "heads" in model else model


def _move(row, k, step="1/1000"):
    row[k] = str(Fraction(row[k]) + Fraction(step))


def entry_off(data):
    _move(_head(data["model"])["W"][1], 0)


def radius_too_small(data):
    data["claim"]["radius"] = "1e-12" if data["claim"]["status"] == "enclosed" else "1e-900"


def one_answer_twice(data):
    used = data["plan"]["scores"][0]["answers"]
    used[1] = used[0]


def vague_answer(data):
    data["transcript"][data["plan"]["scores"][0]["answers"][-1]]["answer"] = [-99, 99]


def pair_as_a_value(data):
    data["plan"]["values"]["answers"][0] = data["plan"]["scores"][0]["answers"][0]


def columns_mixed(data):
    first, second = (system["answers"] for system in data["plan"]["scores"][:2])
    first[-1], second[-1] = second[-1], first[-1]


def lasts_not_undone(data):
    data["plan"]["last_inverse"][0] = {}


def same_heads(data):
    data["right"] = data["left"]


def right_off(data):
    _move(_head(data["right"])["W"][1], 1)


def other_values(data):
    _move(_head(data["right"])["v"], 0)


def other_plane(data):
    _move(data["plane"]["normal"], 0)


def zeros_not_kept(data):
    for side in ("left", "right"):
        for row in _head(data[side])["W"]:
            _move(row, 1)


_OF_ANY_DESIGN = (entry_off, radius_too_small, one_answer_twice, vague_answer, pair_as_a_value)
FORGERIES = [
    *((name, edit) for name in ("by-last", "biased", "thirds", "at-once") for edit in _OF_ANY_DESIGN),
    *(("by-last", edit) for edit in (columns_mixed, lasts_not_undone)),
    *((name, edit) for name in ("plane", "answers") for edit in (same_heads, right_off, other_values)),
    *(("plane", edit) for edit in (other_plane, zeros_not_kept)),
]


def forged(name, edit):
    edit(data := certificate(name))
    return json.dumps(data).encode()
