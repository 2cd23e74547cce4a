"""True certificates about families, and false ones made from them."""

import copy
import json
from fractions import Fraction
from functools import cache

import exactattn as ea


@cache
def _written(name, dim, length):
    return bytes(ea.identify(name, dim, length=length).certificate)


def certificate(name, dim=1, length=2):
    """Without its census, which has forgeries of its own."""
    return {key: part for key, part in json.loads(_written(name, dim, length)).items() if key != "census"}


def encoded(data):
    return json.dumps(data).encode()


def _moved(text):
    return str(Fraction(text) + Fraction(1, 8))


def _steps(data):
    return data["family"]["formulas"]["2"]["steps"]


def drop_the_division(data):
    """T multiplies the scores, and no longer divides them."""
    T = _steps(data).index(["parameter", 0])
    _steps(data)[_steps(data).index(["reciprocal", T])] = ["sum", T, T]


def tie_two_parameters(data):
    for formula in data["family"]["formulas"].values():
        formula["steps"] = [
            ["parameter", 1] if step == ["parameter", 0] else step for step in formula["steps"]
        ]


def move_left(data):
    data["witnesses"][0]["left"][1] = _moved(data["witnesses"][0]["left"][1])


def move_right(data):
    step = data["witnesses"][0]["right"]["steps"][-1]
    step[1] = _moved(step[1])


def same_member(data):
    witness = data["witnesses"][0]
    witness["right"] = {"steps": [["number", x] for x in witness["left"]], "outputs": [0, 1, 2]}


def negative_temperature(data):
    witness = data["witnesses"][0]
    right = [str(-Fraction(x)) for x in witness["left"][:2]] + witness["left"][2:]
    witness["right"] = {"steps": [["number", x] for x in right], "outputs": [0, 1, 2]}


def repeat_an_input(data):
    data["rank"]["rows"][1] = data["rank"]["rows"][0]


def silence_the_point(data):
    data["rank"]["point"][-1] = "0"


def widen_the_box(data):
    data["rank"]["radius"] = "2"


def claim_full_rank(data):
    """With a third row that adds nothing, and any inverse."""
    rank = data["rank"]
    rank["rows"].append({"input": [["1/2"], ["1/3"]], "output": 0})
    rank["columns"] += {0, 1, 2} - {*rank["columns"]}
    rank["inverse"] = [[*row, "0"] for row in rank["inverse"]] + [["0", "0", "1"]]
    data["claim"] = {"verdict": "locally-identifiable", "rank": 3}
    del data["witnesses"], data["symmetries"]


FALSE = {
    "temperature": (
        drop_the_division,
        move_left,
        move_right,
        same_member,
        negative_temperature,
        claim_full_rank,
    ),
    "one-head": (tie_two_parameters, repeat_an_input, silence_the_point, widen_the_box),
}
FORGERIES = [(name, edit) for name, edits in FALSE.items() for edit in edits]


def forged(name, edit):
    edit(data := copy.deepcopy(certificate(name)))
    return encoded(data)
