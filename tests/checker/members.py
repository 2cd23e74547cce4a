"""True certificates about a member of a family, and false ones made from them."""

import copy
import json
from fractions import Fraction
from functools import cache

import sympy

import exactattn as ea

a, b, m = sympy.symbols("a b m")

# Each family is small, and needs one rule that the others do not.
FAMILIES = {
    "square": lambda X: a**2 * X[0] + b * X[0] ** 2,  # either
    "cube": lambda X: sympy.exp(a**3 * X[0]),  # absurd, by a square
    "sign": lambda X: sympy.Symbol("T", positive=True) ** 2 * X[0],  # absurd, by the range
    "sink": lambda X: 1 / (1 + sympy.exp(m + a * X[0])),  # reciprocal and logarithm
    "root": lambda X: sympy.sqrt(2 + a * X[0]),  # estimate, and the series of log
    "local": lambda X: sympy.sin(a * X[0]) + b * X[0] ** 2,
}


@cache
def _written(name):
    return bytes(ea.certify(family=FAMILIES[name], dim=1, length=1, seed=3).certificate)


def certificate(name):
    return json.loads(_written(name))


def _trace(data):
    return data["elimination"]["trace"]


def _shifted(text, amount):
    return str(Fraction(text) + amount)


def drop_the_twin_and_its_case(data):
    del data["members"][1]
    for case in _trace(data)["end"][4:]:
        case["end"][1] = 0


def replace_the_twin(data):
    data["members"][1][1] = _shifted(data["members"][1][1], 1)


def assume_one_factor(data):
    end = _trace(data)["end"]
    end[3], end[5] = end[2], end[4]


def move_the_member(data):
    data["members"][0][0] = _shifted(data["members"][0][0], Fraction(1, 10**6))


def move_the_answers(data):
    for entry in data["transcript"]:
        entry["answer"] = [str(Fraction(end) * Fraction(1001, 1000)) for end in entry["answer"]]


def widen_the_answers(data):
    for entry in data["transcript"]:
        entry["answer"] = [
            _shifted(end, Fraction(sign, 1000)) for end, sign in zip(entry["answer"], (-1, 1), strict=True)
        ]


def allow_either_sign(data):
    data["family"]["signs"] = [0]


def make_it_a_square(data):
    """The formula has a·a in place of a·a·a."""
    steps = data["family"]["formulas"]["1"]["steps"]
    cube = next(
        step for step in steps if step[0] == "product" and steps[step[1]] == ["product", step[2], step[2]]
    )
    cube[1] = cube[2]


def allow_long_fractions(data):
    data["claim"]["max_denominator"] = str(2**400)


def widen_the_reach(data):
    data["neighbourhood"]["reach"] = "4"


FALSE = {
    "square": (drop_the_twin_and_its_case, replace_the_twin, assume_one_factor, allow_long_fractions),
    "cube": (make_it_a_square, move_the_member),
    "sign": (allow_either_sign,),
    "sink": (move_the_answers, widen_the_answers),
    "root": (move_the_answers,),
    "local": (move_the_member, move_the_answers, widen_the_answers, widen_the_reach),
}
FORGERIES = [(name, edit) for name, edits in FALSE.items() for edit in edits]


def forged(name, edit):
    edit(data := copy.deepcopy(certificate(name)))
    return json.dumps(data).encode()
