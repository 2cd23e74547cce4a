"""The checker on members of a family: series, eliminations, the local claim and a census."""

import json
import re
from fractions import Fraction

import pytest
import sympy
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn import checker
from exactattn.checker.formulas import Formula, Step, outputs
from exactattn.checker.kernel.families.reals import Reals
from exactattn.checker.kernel.members.ring import Ring
from exactattn.checker.kernel.members.series import Expansions
from exactattn.checker.work import Work
from exactattn.families.arithmetics import BALLS
from exactattn.numbers.balls import arb_precision
from tests.checker.families import encoded
from tests.checker.helpers import SAMPLES
from tests.checker.members import FAMILIES, FORGERIES, a, certificate, forged


class OpenRing(Ring):
    def atom_for(self, atom):
        if atom not in self.atoms:
            self.adjoin(atom)
        return super().atom_for(atom)


@st.composite
def formulas(draw):
    steps = [
        Step("parameter", detail=0),
        Step("parameter", detail=1),
        Step("input", detail=0),
        Step("number", detail=Fraction(5, 2)),
    ]
    for _ in range(draw(st.integers(2, 7))):
        operation = draw(st.sampled_from(["sum", "product", "product", "exp", "reciprocal", "log"]))
        other = [draw(st.integers(0, len(steps) - 1))] if operation in ("sum", "product") else []
        steps.append(Step(operation, (draw(st.sampled_from([2, len(steps) - 1, len(steps) - 1])), *other)))
    return Formula(steps, range(len(steps)))


def value_of(p, variables):
    terms = (x * sympy.prod([variables[ord(name)] for name in m], start=arb(1)) for m, x in p.terms.items())
    return sum(terms, arb(0)) / p.bottom


@settings(max_examples=150)
@given(
    formulas(),
    st.lists(st.sampled_from([-2, -1, 0, 1, 2]), min_size=2, max_size=2),
    st.integers(1, 4),
    st.integers(4, 9),
)
def test_a_series_holds_the_value_that_arb_gives(formula, theta, count, scale):
    ring, x = OpenRing([0, 0], Fraction(2), [], Reals(64, Work(0))), Fraction(-3, 2**scale)
    while True:  # the steps that have a series
        try:
            every = Expansions(ring, scale, count).of(formula, (x,))
            break
        except checker.Rejected:
            formula = Formula(formula.steps[:-1], range(len(formula.steps) - 1))
    with arb_precision(512):
        variables = [*map(arb, theta)]
        for atom in ring.atoms:
            variables.append(BALLS.apply(atom.function, value_of(atom.argument, variables)))
        epsilon = arb(2) ** -scale
        for (terms, rest), y in zip(
            every, outputs(formula, BALLS, variables, [BALLS.number(x)]), strict=True
        ):
            total = sum(epsilon**k * value_of(p, variables) for k, p in enumerate(terms))
            assert y.is_finite() and not abs(y - total) > rest * epsilon**count


def test_the_examples_use_every_rule():
    text = " ".join(json.dumps(certificate(name).get("elimination")) for name in FAMILIES)
    rules = {"coefficient", "sum", "estimate", "reciprocal", "logarithm", "member", "absurd", "either"}
    assert rules <= set(re.findall(r'\["(\w+)"', text))
    assert [certificate(name)["claim"]["status"] for name in FAMILIES] == ["exact"] * 5 + ["local"]


@pytest.mark.parametrize(("name", "edit"), FORGERIES)
def test_a_false_claim_is_rejected(name, edit):
    with pytest.raises(checker.Rejected) as failure:
        checker.establish(forged(name, edit))
    assert not isinstance(failure.value, checker.Unreadable)


@pytest.mark.parametrize("name", ["square", "sink"])
def test_no_twin_line_or_answer_can_be_dropped(name):
    parts = (lambda x: x["members"], lambda x: x["transcript"], lambda x: x["elimination"]["trace"]["lines"])
    for part in parts:
        for index in range(len(part(certificate(name)))):
            del part(data := certificate(name))[index]
            with pytest.raises(checker.Rejected):
                checker.establish(encoded(data))


def test_a_bound_cannot_be_raised_past_a_twin():
    def box(X, bits):  # a = 1 and a = 99 give the same
        return 99 * X[0][0]

    result = ea.certify(box, family=lambda X: a * (100 - a) * X[0], dim=1, length=1, answers="exact")
    assert (result.status, result.values, result.twins) == ("exact", {"a": 1}, [])
    data = json.loads(bytes(result.certificate))
    for bound, is_true in [("98", True), ("99", False), ("1000", False)]:
        data["elimination"]["bound"] = bound
        assert ea.check(encoded(data)).accepted == is_true


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([["sum", [[0, {"": "1"}]]]], "line 0"),
        ([["estimate", {"9": "1"}]], "line 0"),
        ([["estimate", {"0 1": "1", "1 0": "1"}]], "twice"),
        ([["logarithm", 0, 0, "1"]], "line 0"),
        ([["coefficient", 99, "1", [[0, "1"]]]], "0 to 15"),
        ([["guess"]], "expected coefficient"),
        (
            [["estimate", {"0": "1", "1": "1", "": "1"}]]
            + [["sum", [[k, {"0 0 0": "1", "1": "3/7", "": "1"}]]] for k in range(900)],
            "work",
        ),
    ],
)
def test_a_malformed_or_explosive_trace_is_refused(lines, words):
    data = certificate("square")
    data["elimination"]["trace"] = {"lines": lines, "end": ["member", 0, [0, 0]]}
    with pytest.raises(checker.Unreadable, match=words):
        checker.establish(encoded(data))


def test_a_census_lists_only_members_that_are_the_same_function():
    """On one token −a is a twin. The formula on two tokens is then changed, so that it is none."""
    data = json.loads(bytes(ea.identify(lambda X: a**2 * X[0], 1, length=2).certificate))
    assert "its 1 twin give" in checker.verify(encoded(data))[-1]
    repeated = json.loads(json.dumps(data))
    for key in ("members", "inverses"):
        repeated["census"][key].append(repeated["census"][key][0])
    formula = data["family"]["formulas"]["2"]
    formula["outputs"] = [formula["steps"].index(["parameter", 0])]
    for forgery in (data, repeated):
        assert ea.check(encoded(forgery)).status == "rejected"


@pytest.mark.parametrize("name", ["exact", "local", "census"])
def test_the_samples_open(name):
    assert checker.report((SAMPLES / f"certificate-3-family-{name}.json").read_bytes())
