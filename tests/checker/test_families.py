"""Certificates about families, and the two arithmetics behind them."""

import re
from fractions import Fraction
from functools import reduce

import pytest
import sympy
from flint import arb, ctx, fmpq
from hypothesis import given
from hypothesis import strategies as st

from exactattn import checker
from exactattn.checker.formulas import FUNCTIONS
from exactattn.checker.kernel.balls import Ball
from exactattn.checker.kernel.families.polynomials import Polynomials
from exactattn.checker.kernel.families.reals import Reals
from exactattn.checker.wording.formulas import Notation, written
from exactattn.checker.work import Work
from exactattn.families.reading import read_family
from tests.checker.families import FORGERIES, certificate, encoded, forged
from tests.checker.helpers import SAMPLES


def refusal(data, kind=checker.Rejected):
    with pytest.raises(kind) as raised:
        checker.verify(data if isinstance(data, bytes) else encoded(data))
    return str(raised.value)


@pytest.mark.parametrize(("name", "edit"), FORGERIES)
def test_a_changed_formula_value_input_or_rank_is_rejected(name, edit):
    assert checker.verify(encoded(certificate(name)))
    checker.read(data := forged(name, edit))  # it is well formed, so the kernel must refuse it
    assert "not show" in refusal(data)


@pytest.mark.parametrize("rank", [0, 1, 3])
def test_the_claimed_rank_is_that_of_the_evidence(rank):
    data = certificate("temperature")
    data["claim"]["rank"] = rank
    assert "rank" in refusal(data) or "symmetries" in refusal(data)


def test_false_fields_and_invariants_are_rejected():
    only_T = {"steps": [["parameter", 0], ["number", "0"]], "outputs": [0, 1, 1]}
    data = certificate("temperature")
    data["symmetries"]["invariants"] = only_T
    assert "invariants" in refusal(data)
    data = certificate("temperature")
    [field] = data["symmetries"]["fields"]
    field["outputs"][2] = field["outputs"][0]
    assert "fields" in refusal(data)
    data["symmetries"]["fields"] = [only_T | {"outputs": [1, 1, 1]}]
    assert "symmetries.inverse" in refusal(data)


def test_twins_that_are_nowhere_defined_witness_nothing():
    data = certificate("temperature")
    del data["rank"], data["symmetries"]
    data["claim"]["rank"] = 0
    steps = data["family"]["formulas"]["1"]["steps"]
    steps += [["number", "-1"], ["log", len(steps)]]
    assert "not shown to be defined" in refusal(data)


def test_a_rank_must_be_on_the_inputs_of_the_claim():
    data = certificate("one-head") | {"inputs": [[[1]], [[1], [1]]]}
    assert "not among" in refusal(data)


def with_steps(name, more):
    data = certificate(name)
    formula = data["family"]["formulas"]["1"]
    formula["steps"] += more(len(formula["steps"]))
    formula["outputs"] = [len(formula["steps"]) - 1]
    return data


def squarings(first):
    return lambda n: [*first(n), *(["product", k, k] for k in range(n + len(first(n)) - 1, n + 5_000))]


@pytest.mark.parametrize("name", ["one-head", "temperature"])
@pytest.mark.parametrize(
    ("more", "said"),
    [
        (lambda n: [["exp", n]], "earlier step"),
        (lambda n: [["exp", n + 1], ["exp", n]], "earlier step"),
        (lambda n: [["gamma", 0]], "expected one of"),
        (lambda n: [["sum", 0]], "expected one of"),
        (lambda n: [[["exp"], 0]], "expected one of"),
        (lambda n: [["parameter", 9]], "parameter"),
        (lambda n: [["input", 1]], "input"),
        (lambda n: [["number", "1"]] * 100_001, "100000 items"),
        (squarings(lambda n: [["number", "3"]]), "past the limit"),
        (lambda n: [["number", "3"], *(["exp", k] for k in range(n, n + 9))], "past the limit"),
        (lambda n: [["number", "1e900"], ["sin", n]], "more work"),
    ],
)
def test_a_malformed_or_explosive_formula_is_refused(name, more, said):
    assert said in refusal(with_steps(name, more), checker.Unreadable)


def test_a_polynomial_that_explodes_is_refused():
    def near_a_half(n):
        small = [["input", 0], ["number", "1e-20"], ["product", n, n + 1]]
        return [*small, ["number", "1/2"], ["sum", n + 2, n + 3]]

    data = with_steps("temperature", squarings(near_a_half))
    del data["rank"], data["symmetries"]
    data["claim"]["rank"] = 0
    assert "more work" in refusal(data, checker.Unreadable)


def test_a_name_cannot_pass_for_a_formula_or_reach_the_terminal():
    data = certificate("one-head")
    data["family"]["parameters"] = ["exp(v)\x1b[2J", "v"]
    shown = "\n".join(checker.report(encoded(data)))
    assert "'exp(v)\\x1b[2J'" in shown and "\x1b" not in shown


@pytest.mark.parametrize("name", ["rank", "witness"])
def test_the_samples_of_the_third_format_open(name):
    assert checker.verify((SAMPLES / f"certificate-3-family-{name}.json").read_bytes())


def test_an_older_format_holds_no_family():
    assert "certificate/3" in refusal(certificate("one-head") | {"format": "exactattn.certificate/2"})


@pytest.mark.parametrize("function", FUNCTIONS)
@given(st.fractions(-12, 12, max_denominator=1000), st.sampled_from([0, 1, 2**40, 2**88]), st.integers(-1, 1))
def test_a_ball_holds_what_arb_finds_at_its_ends_and_middle(function, middle, radius, side):
    reals = Reals(96, Work(0))
    x = Ball(reals.of(middle).middle, radius)
    with ctx.workprec(600):
        point = arb(fmpq(x.middle + side * radius, 2**96))
        truth = (
            1 / point
            if function == "reciprocal"
            else abs(point)
            if function == "abs"
            else getattr(point, function)()
        )
        try:
            y = reals.apply(function, x)
        except checker.Rejected:
            assert function in ("reciprocal", "log") and middle < Fraction(1, 50)
        else:
            assert abs(truth * 2**96 - y.middle) <= arb(y.radius) + 1e-30
            assert radius > 1 or function == "erf" or y.radius < 2**40


def test_a_rounded_value_is_marked():
    data = certificate("one-head")
    data["rank"]["point"][0] = str(Fraction(data["rank"]["point"][0]) + Fraction(1, 3**80))
    assert re.search(r"point: \w+ = ~", "\n".join(checker.report(encoded(data))))


def test_keys_that_python_would_hash_alike_are_kept_apart():
    algebra = Polynomials(Work(0))
    [x] = algebra.unknowns("input", 1)
    multiples = (algebra.multiply(x, algebra.number(Fraction(k * (2**61 - 1)))) for k in range(1, 50))
    assert len({hash(monomial) for p in multiples for monomial in algebra.apply("exp", p)}) == 49


def test_comparing_polynomials_is_paid_for():
    algebra = Polynomials(work := Work(0))
    p = reduce(algebra.add, algebra.unknowns("input", 100))
    before = work.left
    assert algebra.less(p, dict(p)) == {} and before - work.left > 100


def test_the_printed_formula_is_the_function_of_the_steps():
    a, b, x = sympy.symbols("a b x")
    formula = (
        sympy.Max(a * x - b, 0) / sympy.sqrt(2) - (a - x) ** 2 * sympy.exp(-(b - 2 * x) / 3) - x / (a - b)
    )
    family = read_family(lambda X: formula.xreplace({x: X[0]}), 1, [1]).family
    definitions, [text] = written(family.formulas[1], Notation("ab", 1, str, entry="x", step="s{}"))
    found = sympy.sympify(text)
    for name, definition in reversed(definitions):
        found = found.subs(name, sympy.sympify(definition))
    point = {a: 1.5, b: -0.25, x: 0.75}
    assert float(found.subs(point)) == pytest.approx(float(formula.subs(point)))
