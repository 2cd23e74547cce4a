import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import mpmath
import numpy as np
import pytest

import exactattn as ea
from tests import reference

HEAD = {"W": [["1/2", 0], [3, -0.25]], "v": [1, "2/3"]}
SAMPLES = Path(__file__).parents[1] / "samples"
BOX = """
import os, signal
import exactattn
from exactattn.models.random import random_model

ask, LAST = exactattn.open_oracle(random_model(32), answers=os.environ["ANSWERS"]), int(os.environ["LAST"])
log = os.open("asked.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def f(X, bits=None):
    if ask.queries == LAST:
        os.kill(os.getpid(), signal.SIGKILL)
    os.write(log, f"{X if bits else X.tolist()}\\n".encode())
    return ask(X, bits)
"""


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "run.journal"


def box(W, calls, fails_at=None):
    """`calls` is a one-entry list that counts."""
    inner = reference.numpy_function(W, [1.0, 2.0, 3.0])

    def f(X):
        if calls[0] == fails_at:
            raise ConnectionError("the service is down")
        calls[0] += 1
        return inner(X)

    return f


@pytest.mark.slow
@pytest.mark.parametrize("answers", ["exact", "float64"])
def test_a_killed_run_resumes_and_asks_only_a_sample_again(cli, tmp_path, answers):
    (tmp_path / "box.py").write_text(BOX)
    command = f"recover box.py:f --dim 32 --answers {answers} --journal j.db".split()
    cli(*command, code=-signal.SIGKILL, env=os.environ | {"ANSWERS": answers, "LAST": "530"})
    result = cli(*command, "--json", env=os.environ | {"ANSWERS": answers, "LAST": "-1"})
    asked = (tmp_path / "asked.txt").read_text().splitlines()
    assert result["status"] == ("exact" if answers == "exact" else "estimated")
    assert result["replayed_queries"] == 530
    assert len(set(asked)) + 8 == len(asked) == result["queries"] >= 32 * 33


def test_an_exception_loses_nothing_and_says_what_was_spent(journal):
    W, calls = np.arange(9.0).reshape(3, 3) / 9, [0]
    with pytest.raises(
        ea.InputError, match=r"(?s)service is down.*Queries spent: 16\..*run\.journal"
    ) as failure:
        ea.recover(box(W, calls, fails_at=15), dim=3, journal=journal)
    assert failure.value.queries == 16
    resumed, plain = ea.recover(box(W, calls), dim=3, journal=journal), ea.recover(box(W, [0]), dim=3)
    assert (resumed.replayed_queries, resumed.queries, calls[0]) == (15, plain.queries + 8, plain.queries + 8)
    assert np.array_equal(resumed.W, plain.W) and "from the journal" in repr(resumed)


def test_a_budget_can_be_raised_and_the_certificate_is_the_same(journal):
    assert ea.certify(HEAD, max_queries=5, journal=journal).status == "undecided"
    resumed = ea.certify(HEAD, journal=journal)
    assert resumed.replayed_queries == 2 + 2 + 1
    assert resumed.certificate == ea.certify(HEAD).certificate
    assert ea.certify(HEAD, journal=journal).replayed_queries == resumed.queries - resumed.validation_queries


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"bias": True},
        {"answers": "float32"},
        {"low_rank": True},
        {"target": HEAD | {"v": [1, 1]}},
    ],
)
def test_a_journal_of_other_options_or_another_model_is_refused(journal, change):
    ea.recover(HEAD, journal=journal)
    before = journal.read_bytes()
    with pytest.raises(ea.InputError, match="another target"):
        ea.recover(**{"target": HEAD, "journal": journal} | change)
    assert journal.read_bytes() == before


@pytest.mark.parametrize("max_queries", [None, 2, 14])
def test_a_journal_of_another_function_never_gives_a_model(journal, max_queries):
    W = np.arange(9.0).reshape(3, 3) / 9
    ea.recover(box(W, [0]), dim=3, journal=journal, max_queries=max_queries)
    W[0, 0] = 5
    other = reference.numpy_function(W, [4.0, 2.0, 3.0])
    with pytest.raises(ea.InputError, match="another target"):
        ea.recover(other, dim=3, journal=journal)


def test_the_same_code_with_other_weights_is_another_target(journal):
    ea.recover(box(np.eye(3), [0]), dim=3, journal=journal)
    with pytest.raises(ea.InputError, match="another target"):
        ea.recover(box(2 * np.eye(3), [0]), dim=3, journal=journal)


def test_a_mended_function_is_asked_a_sample_again_and_validated_afresh(journal):
    calls = [0]
    f = box(np.eye(3), calls)
    first = ea.recover(f, dim=3, journal=journal)
    second = ea.recover(lambda X: f(X), dim=3, journal=journal)
    assert (second.replayed_queries, calls[0]) == (first.queries - 8, first.queries + 8 + 8)


@pytest.mark.parametrize("entry", [(0, 0), (2, 5), (7, 3)])
@pytest.mark.parametrize("budget", [None, 70])
def test_a_change_that_only_the_answers_show_never_gives_the_old_weights(journal, entry, budget):
    W = np.eye(8)

    def f(X):
        return reference.numpy_function(W, np.arange(1.0, 9))(X)

    ea.recover(f, dim=8, journal=journal, max_queries=budget)
    W[entry] += 0.5
    try:
        result = ea.recover(f, dim=8, journal=journal)
    except ea.InputError as refusal:
        assert "another target" in str(refusal)
    else:
        assert np.allclose(result.W.astype(float), W)


def test_a_resumed_run_can_still_be_a_mismatch(journal):
    def two_heads(X):
        return box(np.eye(3), [0])(X) + box(np.ones((3, 3)), [0])(X)

    assert ea.recover(two_heads, dim=3, journal=journal, max_queries=10).status == "undecided"
    assert ea.recover(two_heads, dim=3, journal=journal).status == "mismatch"


def test_a_function_that_holds_an_mpmath_context_resumes(journal):
    context = mpmath.MPContext()

    def f(X, bits):
        context.prec = bits
        return reference.output(HEAD, X, bits + 128)

    for replayed in (0, 6):
        result = ea.certify(f, dim=2, answers="exact", journal=journal)
        assert (result.status, result.replayed_queries) == ("exact", replayed)


def test_a_query_asked_twice_keeps_both_answers(journal):
    draws = iter([0.25, 0.75, 0.5, 0.5])
    for replayed in (0, 2):
        ask = ea.open_oracle(lambda X: next(draws), dim=1, tolerance=0.25, journal=journal)
        assert (ask([[1]]), ask([[1]]), ask.replayed_queries) == (0.25, 0.75, replayed)


@pytest.mark.parametrize("kind", ["text", "database", "damaged"])
def test_what_is_no_journal_is_refused_and_left_alone(journal, kind):
    if kind == "text":
        journal.write_text('{"W": [[1]], "v": [2]}')
    else:
        if kind == "damaged":
            ea.certify(HEAD, journal=journal)
        with closing(sqlite3.connect(journal)) as store, store:
            store.execute("UPDATE answers SET answer = '[1]'" if kind == "damaged" else "CREATE TABLE t (x)")
    before = journal.read_bytes()
    with pytest.raises(ea.InputError, match="cannot be used as a journal"):
        ea.certify(HEAD, journal=journal)
    assert journal.read_bytes() == before


@pytest.mark.parametrize("answers", ["exact", "float64"])
def test_released_journals_open_whole(journal, answers):
    shutil.copy(SAMPLES / f"journal-1-{answers}.sqlite", journal)
    ask = ea.open_oracle(HEAD, answers=answers, journal=journal)
    X = [[1, "1/2"], [-1, 2]]
    assert float(ask(X)) == pytest.approx(float(reference.output(HEAD, X)))
    assert ask.replayed_queries == 1


@pytest.mark.parametrize("answers", ["exact", "float64"])
def test_released_journals_resume_for_a_function_that_repeats_their_answers(journal, answers):
    shutil.copy(SAMPLES / f"journal-1-{answers}.sqlite", journal)
    ask = ea.open_oracle(ea.open_oracle(HEAD, answers=answers), dim=2, answers=answers, journal=journal)
    ask([[1, "1/2"], [-1, 2]])
    assert ask.replayed_queries == 1
