"""The machinery of steps: what it accepts, and above all what it refuses."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from exactattn.proofs import logit, one_token
from exactattn.proofs.model import W1, W2, W, a, b, sigma, v

import exactattn
from exactattn.course import plots
from exactattn.errors import Undecided
from exactattn.prover import solver
from exactattn.prover.checking import Checker
from exactattn.prover.lesson import (
    Coq,
    Example,
    Method,
    Plot,
    blank,
    cited,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.notation import LATEX, MATHML, pieces, text
from exactattn.prover.symbolic_execution import as_term, explore
from exactattn.prover.terms import (
    between,
    cos,
    det,
    dot,
    eq,
    exp,
    integers,
    inverse,
    log,
    ne,
    reals,
    sin,
    softmax,
    sqrt,
    term,
)
from exactattn.prover.values import Values

s, t = reals("s t")
(k,) = integers("k")


def status(step):
    return Checker().check(step).status


def lesson_of(*steps):
    return replace(one_token.LESSON, body=steps, conclusion=steps[-1:])


@pytest.mark.parametrize("kind", [identity, deduction])
@pytest.mark.parametrize(
    "claim",
    [
        eq(sigma(-t), sigma(t)),
        eq(dot(a, W * b), dot(b, W * a)),
        eq(W1 * W2, W2 * W1),
        eq(dot(softmax(-a), b), dot(softmax(a), b)),
        eq(dot(abs(a), b), dot(a, b)),
        eq(dot(abs(a + b), v), dot(abs(a - b), v)),
        eq(det(-W + W1), det(W + W1)),
        eq(sqrt(t**2), t),
    ],
    ids=text,
)
def test_a_wrong_step_is_refuted_with_numbers(kind, claim):
    verdict = Checker().verdict(lesson_of(kind("", claim)))
    assert verdict.status == "refuted"
    assert dict(verdict.findings)["step 1"].detail.startswith("false at ")


@pytest.mark.parametrize("kind", [identity, deduction])
@pytest.mark.parametrize(
    ("claim", "condition"),
    [
        (eq(t / t, 1), ne(t, 0)),
        (eq(exp(log(t)), t), t > 0),
        (eq(sqrt(t) ** 2, t), t >= 0),
        (eq(dot(t * a, b / t), dot(a, b)), ne(t, 0)),
        (eq(logit.weight(a, b), sigma(dot(a, W * b))), ne(dot(a, v), 0)),
    ],
    ids=text,
)
def test_nothing_cancels_without_its_condition(kind, claim, condition):
    assert status(kind("", claim)) == "undecided"
    assert status(identity("", claim, condition)) == "proved"


def test_an_inverse_needs_a_determinant():
    claim = eq(dot(a, W * inverse(W) * b), dot(a, b))
    assert status(identity("", claim)) == status(deduction("", claim)) == "undecided"
    assert status(identity("", claim, ne(det(W), 0))) == "proved"


@pytest.mark.parametrize("kind", [identity, deduction])
def test_contradictory_hypotheses_prove_nothing(kind):
    assert Checker().verdict(lesson_of(kind("", eq(t, t), t > 1, t < 0))).status == "refuted"
    # z3 can satisfy these, since it knows too little of exp and of cos.
    for impossible in (exp(s + t) > exp(s) * exp(t), cos(s) ** 2 + sin(s) ** 2 < 1):
        finding = Checker().check(kind("", eq(t, t), impossible))
        assert (finding.status, "hypotheses" in finding.detail) == ("undecided", True)


def test_a_false_model_of_exp_is_no_counterexample():
    assert status(deduction("", eq(exp(s + t), exp(s) * exp(t)))) == "undecided"


def test_unknown_is_neither_yes_nor_no(monkeypatch):
    monkeypatch.setattr(solver, "EFFORT", (("qfnra-nlsat", 1),))
    result = exactattn.prove("one-token", dim=1)
    assert [lesson.status for lesson in result.lessons] == ["undecided", "undecided"]
    assert "unknown" in repr(result) and not result


def test_a_step_is_no_better_than_what_it_uses():
    false = deduction("", t > t)
    assert status(deduction("", eq(term(1) + s, s + 1), using=[false])) == "undecided"
    assert status(deduction("", s > 0, using=[false])) == "undecided"
    trusted = cited("", exp(t) >= t**2, t >= 0)
    lesson = lesson_of(deduction("", exp(2) >= 4, using=[trusted.at({t: 2})]))
    assert (lesson.label, Checker().verdict(lesson).status) == (Method.CITED, "undecided")


def test_an_instance_keeps_its_hypotheses_and_its_kinds():
    lemma = deduction("", t > 0, t > 1)
    assert status(deduction("", s > 0, using=[lemma.at({t: s})])) == "refuted"
    whole = deduction("", k >= 1, k > 0)
    for step, changes in [(whole, {k: s}), (whole, {k: k / 2}), (lemma, {t: a})]:
        with pytest.raises(TypeError, match="own kind"):
            status(deduction("", eq(s, s), using=[step.at(changes)]))


def test_the_label_is_the_weakest_beneath_the_conclusion():
    square, alone = identity("", eq((t + 1) ** 2, t**2 + 2 * t + 1)), deduction("", t**2 >= 0)
    assert lesson_of(square, alone).label is Method.Z3
    assert lesson_of(deduction("", t**2 + 2 * t + 1 >= 0, using=[square])).label is Method.SYMPY
    assert lesson_of(square, Coq("", "probes_recover")).label is Method.COQ


def test_a_coq_step_names_a_shipped_theorem():
    assert "`make coq`, not `prove`" in Checker().check(Coq("", "probes_recover")).detail
    assert status(Coq("", "probes")) == "undecided"


def test_examples_are_checked_both_ways():
    assert status(Example("", exp(t) > 2, {t: 1})) == "proved"
    assert status(Example("", exp(t) > 3, {t: 1})) == "refuted"
    assert status(Example("", eq(1 / (1 / t), t), {t: 0})) == "undecided"
    assert status(Example("", s > t, {t: 0})) == "undecided"
    assert status(counterexample("", exp(t) > 2, numbers={t: 1}, showing=[])) == "refuted"
    assert status(counterexample("", t > 5, t > 2, numbers={t: 1}, showing=[])) == "refuted"


def test_numbers_too_close_to_call_are_not_equal():
    assert Values({t: f"1/{10**400}"}).holds(eq(exp(t), 1)) is not True


def test_a_chained_comparison_is_not_silently_halved():
    with pytest.raises(TypeError, match="between"):
        deduction("", 0 < t < 1)


@pytest.mark.parametrize(
    ("formula", "written"),
    [
        (s - (t - 1), "s − (t − 1)"),
        (s / (t * s), "s/(t s)"),
        (s / t * s, "(s/t) s"),
        (-((s + t) ** 2), "−(s + t)²"),
        ((-s) ** 2, "(−s)²"),
        (s * 2, "s × 2"),
        (s / term("1/2"), "s/(1/2)"),
        (dot(a + b, W * b) * dot(a, v), "((a + b)ᵀWb) (a·v)"),
        ((W1 * W2).T, "(W₁W₂)ᵀ"),
        (between(0, t, 1), "0 ≤ t ≤ 1"),
    ],
)
def test_brackets_keep_the_meaning(formula, written):
    assert text(formula) == written


def test_the_other_notations():
    assert "".join(pieces(sigma(s / t) <= 1, LATEX)).replace(" ", "") == r"\sigma(\frac{s}{t})\le1"
    assert ">&lt;</mo>" in "".join(pieces(s < t, MATHML))


def test_roots_have_a_bar_and_a_blank_has_a_box():
    formula = sqrt(s + t) * blank()
    assert text(formula) == "√(s + t) ?"
    assert "".join(pieces(formula, LATEX)) == r"\sqrt{s + t}\,\boxed{?}"
    assert re.fullmatch('<msqrt>[^(]*</msqrt>.*class="blank".*', "".join(pieces(formula, MATHML)))


def test_only_the_brackets_around_a_fraction_grow():
    (written,) = pieces(exp(exp(s) / t), MATHML)
    assert re.findall(r'stretchy="(\w+)"', written) == ["true", "false", "false", "true"]


def test_a_multiple_or_a_sum_of_rows_is_written_with_one_transpose():
    for row, column in [(-a.T, -a), (2 * a.T, 2 * a), (a.T / t, a / t), (a.T - b.T, a - b)]:
        assert row @ W @ b == column.T @ W @ b


def test_a_long_key_takes_a_row_for_each_curve():
    def rows(*curves):
        return len(
            set(re.findall(r'(?:solid|broken)" d="M\S+ \S+,(\S+)"', plots.svg(Plot("", t, (0, 1), curves))))
        )

    assert (rows(t, t**2), rows(t, sum(exp(k * t) for k in range(3)))) == (1, 2)


def test_exploring_takes_each_possible_path_once():
    def run(path):
        x = path.unknown(t)
        return "never" if x > 2 and x < 1 else "high" if x > 2 else "low" if x else "zero"

    paths = list(explore(solver.Solver(), [], run))
    assert sorted(name for _, name in paths) == ["high", "low", "zero"]
    for number, wanted in [(3, "high"), (2, "low"), (0, "zero")]:
        assert [name for given, name in paths if all(map(Values({t: number}).holds, given))] == [wanted]


def test_exploring_notices_what_it_cannot_follow():
    def forever(path):
        x = path.unknown(t)
        while x > 0:
            pass

    with pytest.raises(Undecided, match="comparisons"):
        list(explore(solver.Solver(), [], forever))
    with pytest.raises(ZeroDivisionError):
        list(explore(solver.Solver(), [], lambda path: 1 / path.unknown(t)))
    ((_, result),) = explore(solver.Solver(), [t > 0], lambda path: 2 - 1 / path.unknown(t))
    assert text(as_term(result)) == "2 − 1/t"


def test_threads_share_no_solver():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(exactattn.prove, ["one-token", "cross", "zero-values", "exact-fractions"]))
