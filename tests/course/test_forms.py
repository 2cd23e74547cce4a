"""Answers typed on the page, beside what the prover says of the command that the page gives."""

import shlex

import pytest

from exactattn.course.api import prove_answer
from exactattn.course.catalogue import lessons
from exactattn.lessons import term
from exactattn.prover.notation import text
from tests.prover.spelling import as_python

pytestmark = pytest.mark.browser


def typed(tab, number, answer):
    """The status, all that the form says, and the prover's feedback on the same answer if it was read."""
    shown = tab.locator(f"#answer-{number}").evaluate(
        """(form, answer) => {
            const field = form.querySelector("input");
            field.value = answer;
            field.dispatchEvent(new Event("input"));
            form.requestSubmit();
            const parts = [form.innerText, form.querySelector("pre").textContent];
            return [form.dataset.status, ...parts, form.querySelectorAll(".preview math").length];
        }""",
        answer,
    )
    return dict(zip(("status", "said", "command", "typeset"), shown, strict=True))


def proved(command):
    _, _, lesson, _, number, answer = shlex.split(command)
    return prove_answer(lesson, int(number), answer.removeprefix("--answer="))


def test_page_and_prover_agree_on_every_exercise(tab, book_folder):
    with_prover = tab.viewport_size["width"] > 1000  # the command does not depend on the width
    for lesson in lessons():
        tab.goto((book_folder / f"{lesson.name}.html").as_uri())
        for k, exercise in enumerate(lesson.exercises, 1):
            answer = term(exercise.answer)
            python = (
                as_python(exercise, answer).replace('term("', "(").replace('")', ")").replace("term(", "(")
            )
            for spelling in (text(answer), python, f"-(-({text(answer)}))"):
                got = typed(tab, k, spelling)
                assert got["status"] == "agrees" and got["typeset"], (lesson.name, spelling, got)
                assert "agrees on every test" in got["said"] and got["command"] in got["said"]
                assert not with_prover or proved(got["command"]).status == "correct", got
            for slip in exercise.slips:
                got = typed(tab, k, text(term(slip.answer)))
                assert got["status"] in ("false", "not asked") and slip.hint in got["said"], (
                    lesson.name,
                    got,
                )
                if with_prover:
                    feedback = proved(got["command"])
                    assert (feedback.status, feedback.hint) == (got["status"], slip.hint), got
            wrong = typed(tab, k, f"-3({text(answer)})" if lesson.name != "labels" else "c + a.v")
            assert wrong["status"] == "false" and "your formula" in wrong["said"], (lesson.name, wrong)
            assert "not closed" in typed(tab, k, f"({text(answer)}")["said"]


@pytest.mark.parametrize(
    ("lesson", "status", "answers"),
    [
        (
            "two-tokens",
            "agrees",
            ["a^T W(a+b)", "a'Wa + a'Wb", "a.W(b+a)", "(a+b)^{T} W^T a", "a.T @ W @ [a+b]"],
        ),
        (
            "two-tokens",
            "unread",
            ["aWb", "a + W", "a", "a^2", "c", "a =", "", "<b>a</b>", "constructor", "a/b"],
        ),
        ("probes", "agrees", ["|vi| + |v_{p}|", "abs(v_p) + sqrt(v_i^2)", "||v_i| + |v_p||"]),
        ("three-decides", "agrees", ["n²−1", "-1 + n**2", "(n-1)(n+1)", "-(-n^2 + 1)", "n^3/n - n n^-1"]),
        ("three-decides", "unread", ["n2 - 1", "n^n", "n^0.5", "n^2^2", "e^n", "sqrt n", "n,5", "max(n)"]),
        ("two-queries", "agrees", ["-eps s", "−sε", "-epsilon*s"]),
        ("exact-fractions", "not asked", ["1/(1/(Q-1) - 1/Q)"]),
        ("rotation", "false", ["6/5", "2S", "C/S"]),
        ("stacked", "agrees", ["4P2 - 2P1", "2(2P_2(v, V) - P_1(v,V))"]),
    ],
)
def test_ordinary_notation_is_read(tab, book_folder, lesson, status, answers):
    tab.goto((book_folder / f"{lesson}.html").as_uri())
    for answer in answers:
        got = typed(tab, 1, answer)
        assert got["status"] == status, (answer, got)
        assert status == "unread" or "/n" in answer or bool(proved(got["command"])) == (status == "agrees"), (
            got
        )


def test_a_student_answers_by_keyboard_and_buttons(tab, book_folder):
    tab.goto((book_folder / "logit.html").as_uri())
    form = tab.locator("#answer-2")
    form.get_by_role("button", name="Type b").tap()
    tab.keyboard.type("/2\n")
    assert "agrees on every test" in form.inner_text() and form.locator(".preview mfrac").is_visible()
    tab.locator(".solution summary").last.click()
    assert tab.locator(".solution[open]").count() == 1
    tab.reload()
    assert "agrees on every test" in form.inner_text()
