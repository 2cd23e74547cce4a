"""What answers and steps earn: proofs, counterexamples and hints."""

import shlex
from dataclasses import replace

import pytest
from exactattn.proofs import exact_fractions, length_three, logit, lower_bound, two_tokens
from exactattn.proofs.model import W1, W2, W, a, b, f, sigma, t, v, x
from typer.testing import CliRunner

from exactattn.cli import app
from exactattn.lessons import (
    Exercise,
    Slip,
    blank,
    both,
    check,
    check_answer,
    cited,
    deduction,
    dot,
    eq,
    exp,
    identity,
    ne,
    reals,
    term,
)

SWAPPED = two_tokens.LESSON.exercises[0]
DIVISOR = logit.LESSON.exercises[0]
INSIDE = a.T @ W @ (a + b)
SIGNAL = ne(a.T @ v, 0)
SOLVED = DIVISOR.filled(a.T @ v)


def test_a_row_times_a_column_is_a_number():
    assert a.T @ W @ b == a.T @ (W @ b) == dot(a, W * b)
    assert a.T @ v == a @ v == dot(a, v)
    assert (a @ b.T).shape == W.shape
    assert check(identity("", eq((W @ a).T @ W1 @ W2.T @ b, dot(W * a, W1 * (W2.T * b)))))
    assert check(identity("", eq(a.T @ W @ b, b.T @ W @ a))).status == "refuted"


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: identity("", t + t == 2 * t), r"eq\(x, y\)"),
        (lambda: deduction("", eq(t / t, 1), t != 0), r"ne\(x, y\)"),
        (lambda: both(t == 1, t > 0), r"eq\(x, y\)"),
        (lambda: sigma(a.T * W * b), "@"),
        (lambda: eq(a.T * W * b, 0), "with @"),
        (lambda: a @ W, r"a\.T @ W"),
        (lambda: t(t - 1), r"t \* \(t - 1\)"),
        (lambda: a * v, r"dot\(x, y\)"),
        (lambda: t ^ 2, r"x\*\*2"),
        (lambda: identity(eq(t, t), t > 0), "reason in words"),
        (lambda: check(eq(t, t)), "takes a step"),
        (lambda: Exercise("", eq(t, t), {}, 1, ""), r"blank\(\)"),
        (lambda: replace(logit.LESSON, exercises=[replace(DIVISOR, names={})]), "add that to `names`"),
        (lambda: Exercise("", eq(t, blank()), [t], t, ""), "name in Python"),
        (lambda: Exercise("", eq(t, blank()), {"t": t, "a": a}, t, "", [Slip(a, "")]), "own kind"),
    ],
)
def test_a_mistake_in_the_writing_says_what_to_write(mistake, words):
    with pytest.raises(TypeError, match=words):
        mistake()


@pytest.mark.parametrize(
    "answer",
    [
        INSIDE,
        a.T @ W @ a + b.T @ W.T @ a,
        SWAPPED.filled(INSIDE),
        eq(dot(v, a) * sigma(INSIDE) + dot(b, v), f(b, a + b)),
        identity("", SWAPPED.filled(INSIDE)),
    ],
)
def test_a_right_answer_passes_in_any_form(answer):
    assert check_answer(SWAPPED, answer).status == "correct"


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        (..., "unanswered", "σ(?)"),
        (a.T @ W @ b == 0, "not asked", "eq(x, y)"),
        ("a W b", "not asked", "not a formula"),
        (a.T * W * b, "not asked", "@"),
        (t, "not asked", "it uses t"),
        (eq(x, x), "not asked", "something else"),
        (eq(f(b, a + b), f(b, a + b)), "not asked", "is true, but is not what was asked"),
        (two_tokens.formula, "not asked", "is true, but is not what was asked"),
        (eq(f(b, a + b), f(a + b, b)), "false", "W = [1 2; 0 −1]"),
        (-INSIDE, "false", "sign"),
        (INSIDE ** (10**9), "not asked", "too long"),
        (INSIDE * (a.T @ a) / (a.T @ a), "not shown", "You divided by a·a. An answer must be defined"),
        (cited("", SWAPPED.filled(INSIDE)), "not shown", "true, but not shown from these steps"),
        (deduction("", SWAPPED.filled(INSIDE), SWAPPED.filled(INSIDE)), "not asked", "it supposes"),
        (identity("", SWAPPED.filled(INSIDE), SIGNAL), "not asked", "it supposes a·v ≠ 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_answer_is_told_why(answer, status, words):
    feedback = check_answer(SWAPPED, answer)
    assert not feedback and feedback.status == status
    assert words in " ".join(f"{feedback.detail} {feedback.hint}".split())


def test_a_side_of_the_goal_cannot_be_handed_back_in_disguise():
    exercise, Q = exact_fractions.LESSON.exercises[0], exact_fractions.Q
    assert check_answer(exercise, Q**2 - Q)
    assert "restates" in check_answer(exercise, 1 / (1 / (Q - 1) - 1 / Q)).detail
    assert "not worked out" in check_answer(exercise, 1 / (-1 / Q + 1 / (Q - 1))).detail


def test_a_weak_bound_passes_only_if_any_answer_will_do():
    exercise = length_three.LESSON.exercises[0]
    assert check_answer(exercise, 5).status == "not asked"
    assert check_answer(replace(exercise, unique=False), 5)
    assert not check_answer(replace(exercise, unique=False), term("1/10"))
    assert 'term("1/3")' in check_answer(exercise, 1 / 3).hint


def test_a_wrong_model_answer_does_not_pass():
    assert check_answer(replace(SWAPPED, answer=a.T @ W @ b), a.T @ W @ b).status == "false"


def test_a_step_as_an_answer_needs_its_hypothesis_and_its_reasons():
    assert check_answer(DIVISOR, deduction("", SOLVED, SIGNAL, using=[two_tokens.formula]))
    careless = check_answer(DIVISOR, deduction("", SOLVED, using=[two_tokens.formula]))
    assert careless.status == "not shown" and "You divided by a·v" in careless.hint
    bare = check_answer(DIVISOR, deduction("", SOLVED, SIGNAL))
    assert (bare.status, bare.detail) == ("not shown", "true, but not shown from these steps")


def test_plain_steps_get_hints():
    s, u = reals("s u")
    cancelled = deduction("", eq(s, u), eq(s * dot(a, v), u * dot(a, v)))
    for step, status, words in [
        (deduction("", SOLVED, using=[two_tokens.formula]), "undecided", "You divided by a·v"),
        (identity("", SOLVED), "undecided", "You divided by a·v"),
        (cancelled, "refuted", "You divided by a·v"),
        (identity("", two_tokens.LESSON.false_variant.claim), "refuted", "transposed W"),
        (deduction("", eq(exp(s + u), exp(s) * exp(u))), "undecided", "True, but not shown from these steps"),
        (identity("", eq(s, 2), eq(2 * s, 4), numbers={s: 2}), "undecided", "Write deduction"),
    ]:
        finding = check(step)
        assert finding.status == status and words in finding.hint and "Hint:" in repr(finding)
    assert check(identity("", eq(s + 1, s))).hint == ""


def test_a_goal_of_two_parts_shows_the_part_that_fails():
    (symmetric,) = lower_bound.LESSON.exercises
    assert "where Wᵀ = " in check_answer(symmetric, W).detail
    assert "and aᵀWa = " in check_answer(symmetric, W + W.T).detail


@pytest.mark.parametrize(
    ("typed", "code", "said"),
    [
        ("a.T @ W @ (a + b)", 0, "correct"),
        ("0.5 * a * (W * (2*b + 2*a))", 0, "correct"),
        ("a.T @ W @ b", 1, "The order matters"),
        ("a^T W b", 2, "not a formula"),
        ("aᵀW(a + b)", 2, "x.T @ M @ y for xᵀMy"),
        ("a·b", 2, "dot(x, y) for x·y"),
        ("a^2", 2, "write a power as"),
        ("__import__('os').system('touch ran')", 2, "means nothing here"),
        ("a.__class__", 2, "means nothing here"),
        ("(a @ b)**10**9", 2, "whole number"),
        ("-" * 900 + "a", 2, "error"),
        ("a + W", 2, "in the answer"),
    ],
    ids=lambda x: str(x)[:20],
)
def test_an_answer_given_as_text_is_parsed_and_never_run(typed, code, said):
    done = CliRunner().invoke(app, ["prove", "two-tokens", f"--answer={typed}"])
    assert done.exit_code == code and said in " ".join(done.output.split())


@pytest.mark.parametrize(
    "words", ["logit --answer b", "logit --answer b --exercise 3", "--answer b", "logit --exercise 1"]
)
def test_an_answer_needs_its_exercise(words):
    assert CliRunner().invoke(app, ["prove", *words.split()]).exit_code == 2


def test_a_lesson_ends_in_the_command_that_checks_an_answer():
    page = CliRunner().invoke(app, ["explain", "logit"]).output
    command = next(line for line in page.splitlines() if "--answer" in line)
    assert CliRunner().invoke(app, shlex.split(command.replace("FORMULA", "dot(a, v)"))[1:]).exit_code == 0
