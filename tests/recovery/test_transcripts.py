"""What recorded answers prove."""

import json
import random
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import exactattn as ea
from exactattn.models.random import random_model
from tests.checker.designs import entries

MODEL = random_model(3, seed=1)


@cache
def recorded():
    found = json.loads(bytes(ea.certify(MODEL).certificate))["transcript"]
    random.Random(0).shuffle(found)
    return found


def place_of(length):
    return next(k for k, entry in enumerate(recorded()) if len(entry["input"]) == length)


def test_a_certificates_answers_are_certified_again_in_any_order():
    result = ea.certify(transcript=recorded(), dim=3)
    assert result.status == "exact" and result.queries == 0 and ea.equiv(result.model, MODEL)


@pytest.mark.parametrize("length", [1, 2])
def test_a_missing_answer_gives_two_heads_and_the_query_that_settles_it(length):
    kept = [entry for k, entry in enumerate(recorded()) if k != place_of(length) and len(entry["input"]) < 3]
    result = ea.certify(transcript=kept, dim=3)
    assert result.status == "not-identifiable" and ea.check(result.certificate)
    assert len(result.next_queries) == 1 and not ea.equiv(**result.witness)
    completed = ea.certify(transcript=kept + entries(MODEL, result.next_queries), dim=3)
    assert completed.status == "exact" and ea.equiv(completed.model, MODEL)


@pytest.mark.parametrize("digits", [0, 12, 40])
@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_changed_answer_is_named_among_a_few(length, digits):
    changed, k = [dict(entry) for entry in recorded()], place_of(length)
    changed[k]["answer"] = [Fraction(end) + Fraction(1, 10**digits) for end in changed[k]["answer"]]
    result = ea.certify(transcript=changed, dim=3)
    assert result.status == "mismatch" and f"entry {k}" in result.suspects and len(result.suspects) <= 5


def floats_of(model, lengths, count):
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=(lengths[k % len(lengths)], model.dim)) / 2 for k in range(count)]
    return [{"input": X.tolist(), "answer": float(model(X))} for X in inputs]


def test_floats_prove_nothing_without_a_tolerance():
    data = floats_of(MODEL, [1, 2, 2, 4], 40)
    with pytest.raises(ea.InputError, match="tolerance"):
        ea.certify(transcript=data)
    assert ea.recover(transcript=data).status == "estimated"
    result = ea.certify(transcript=data, tolerance="1e-12")
    assert result.status == "enclosed" and abs(result.W - MODEL.heads[0].W).max() <= result.error_bound


def test_long_inputs_alone_give_the_local_claim():
    result = ea.certify(transcript=floats_of(random_model(1), [3, 4], 12), tolerance="1e-13")
    assert result.status == "local" and "Distant members are not ruled out" in " ".join(result.statements)
    assert "lone tokens and to pairs" in " ".join(result.statements)


def test_two_heads_are_never_one():
    assert not ea.certify(transcript=floats_of(random_model(2, heads=2), [1, 2, 2], 30), tolerance="1e-12")


def test_two_answers_to_one_input_are_a_mismatch():
    data = floats_of(MODEL, [1, 2, 2], 30)
    again = data[1] | {"answer": data[1]["answer"] + 2.1e-9}
    result = ea.certify(transcript=[*data, again], tolerance="1e-9")
    assert result.status == "mismatch" and list(result.suspects) == ["entry 1", "entry 30"]


def test_a_vague_value_calls_for_a_better_token():
    result = ea.certify(transcript=[{"input": [["1e-10"]], "answer": "1e-10"}], tolerance="1e-9")
    assert result.status == "not-identifiable" and result.next_queries == [[[1]]]
