"""Certificates from given tokens, tied to their vocabulary and proved in Coq."""

import json
import re
from fractions import Fraction

import numpy as np
import pytest

import exactattn as ea
from exactattn.verification.coq import designs
from exactattn.verification.coq.proving import prove_source, source_of
from tests.checker.designs import (
    FORGERIES,
    HEAD,
    RUNS,
    TABLE,
    certificate,
    forged,
    vague_answer,
    zeros_not_kept,
)


def written(name):
    return json.dumps(certificate(name)).encode()


def test_a_certificate_is_tied_to_its_vocabulary_and_its_target():
    assert ea.check(written("by-last"), vocabulary=TABLE, against=HEAD)
    assert not ea.check(written("by-last"), vocabulary=np.eye(2))
    assert not ea.check(written("by-last"), vocabulary=TABLE, against=HEAD | {"v": [1, 1]})
    assert ea.check(written("plane"), vocabulary=np.eye(2)) and not ea.check(
        written("plane"), vocabulary=TABLE
    )


def test_rows_outside_the_plane_are_never_confirmed():
    assert not ea.check(written("plane"), vocabulary=[[1, 0], [0, 1], [3, 3], [10_000, -9_999]])
    with pytest.raises(ea.Undecided, match="only near"):
        ea.check(written("plane"), vocabulary=[[1, 0], [0, 1], [0.5, 0.5000001]])


def test_an_enclosure_says_whether_its_model_gives_the_answers():
    data = certificate("biased")
    assert ea.check(written("biased")).statements[1] == "This model gives those answers."
    assert "admissible (entries model)" in source_of(written("biased"), None)
    _, high = data["transcript"][-1]["answer"]
    data["transcript"][-1]["answer"] = [high, str(Fraction(high) + Fraction(1, 10**12))]
    assert "may be none" in ea.check(json.dumps(data).encode()).statements[1]
    assert "admissible (entries model)" not in source_of(json.dumps(data).encode(), None)


def test_large_systems_are_not_sent_to_coq(monkeypatch):
    monkeypatch.setattr(designs, "MOST_PRODUCTS", 10)
    with pytest.raises(ea.InputError, match="at most 10 products"):
        ea.check(written("by-last"), coq=True)


@pytest.mark.coq
def test_coq_alone_proves_each_claim_and_refuses_each_forgery():
    """In one file, since Coq takes longer to start than to check them."""
    true = [source_of(written(name), None) for name in RUNS]
    # The larger runs take one forgery each, and a model outside its class is refused before any file is made.
    quick = [each for each in FORGERIES if each[0] not in ("biased", "thirds") or each[1] is vague_answer]
    readable = (each for each in quick if each[1] is not zeros_not_kept)
    false = [source_of(forged(*each), None).replace("\nQed.", "\nFail Qed.\nAbort.") for each in readable]
    modules = [
        f"Module M{k}.\n{re.sub(r'^(From|Print) .*', '', source, flags=re.M)}End M{k}.\n"
        for k, source in enumerate(true + false)
    ]
    header = "".join(re.findall(r"^From .*\n", source_of(written("plane"), None), flags=re.M))
    assert prove_source(header + "".join(modules) + "Print Assumptions M0.certificate.\n")


@pytest.mark.coq
def test_coq_proves_that_two_members_give_the_answers():
    entries = [{"input": [[1]], "answer": 2}]
    result = ea.certify(transcript=entries, family="one-head", tolerance="1e-9")
    assert result.status == "not-identifiable" and ea.check(result.certificate, coq=True).coq == "proved"
