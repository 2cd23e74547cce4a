"""A cited theorem is shown as cited, and nothing proved rests on it."""

import json
from dataclasses import replace

import pytest
from exactattn.proofs import one_token

from exactattn.course.book import book
from exactattn.course.notebooks import notebook
from exactattn.course.page import page
from exactattn.course.results import Proof
from exactattn.prover.checking import Checker
from exactattn.prover.lesson import Citation, cited, deduction
from exactattn.prover.terms import exp, reals

(t,) = reals("t")
QUOTED = Citation("Primes abound.", "Euclid <IX.20>")
LESSON = replace(one_token.LESSON, body=[*one_token.LESSON.body, QUOTED])


def test_a_lesson_that_only_quotes_is_proved_and_says_what_it_quotes():
    proof = Proof([Checker().verdict(LESSON)])
    assert proof and "cited, not checked and not used: Euclid" in repr(proof)
    (verdict,) = json.loads(json.dumps(proof.to_json()))["lessons"]
    assert verdict["cited"] == [{"statement": "Primes abound.", "source": "Euclid <IX.20>"}]
    assert len(verdict["steps"]) == len(Checker().verdict(one_token.LESSON).findings)


def test_every_form_of_the_page_says_cited():
    made = page(LESSON, Checker())
    html = book([made])["one-token.html"]
    for shown in (made.text(solution=False), html, notebook(made)):
        assert all(words in shown for words in ("Cited theorem.", "Primes abound.", "cited: Euclid"))
    assert "<IX" not in html


def test_nothing_can_rest_on_a_citation():
    with pytest.raises(TypeError, match="can use only"):
        deduction("", exp(t) > 0, using=[QUOTED])
    with pytest.raises(ValueError, match="conclusion"):
        replace(LESSON, conclusion=[QUOTED])


def test_a_conclusion_that_rests_on_a_step_taken_on_trust_is_not_proved():
    trusted = cited("", exp(t) >= t**2, t >= 0)
    middle = deduction("", exp(3) >= 9, using=[trusted.at({t: 3})])
    last = deduction("", exp(3) > 8, using=[middle])
    verdict = Checker().verdict(replace(LESSON, body=[QUOTED, middle, last], conclusion=[last]))
    assert (verdict.status, verdict.label.value) == ("undecided", "cited")
