"""What stands under `proved` is what was checked."""

from dataclasses import replace

import pytest
from exactattn.proofs import converse, logit

import exactattn as ea
from exactattn.lessons import check_answer, term
from exactattn.prover.steps import Coq


def test_a_false_caption_is_not_printed_as_proved():
    lesson = replace(logit.LESSON, claim="One query determines everything.")
    result = ea.prove(lesson)
    assert (
        result
        and "everything" not in repr(result)
        and "Claim: If a·v ≠ 0, then read(a, b) = aᵀWb." in repr(result)
    )
    assert "everything" not in result.to_json()["lessons"][0]["claim"]
    assert "which nothing checks. One query determines everything." in " ".join(
        repr(ea.explain(lesson)).split()
    )


def test_a_step_in_coq_says_that_only_its_name_was_found():
    in_coq = next(part for part in converse.LESSON.body if isinstance(part, Coq))
    (verdict,) = ea.prove(replace(converse.LESSON, conclusion=[in_coq])).lessons
    assert verdict.label.value == "Coq name" and "has a theorem named" in verdict.claim


@pytest.mark.parametrize("answer", [lambda: 10**4400, lambda: term(10**900) ** 5], ids=["number", "power"])
def test_an_answer_of_thousands_of_digits_gets_feedback(answer):
    assert check_answer(logit.LESSON.exercises[0], answer()).status == "not asked"


def test_a_wrong_answer_too_large_to_print_is_refuted_all_the_same():
    assert check_answer(logit.LESSON.exercises[0], "7 + cos(exp(exp(99)))").status == "false"
