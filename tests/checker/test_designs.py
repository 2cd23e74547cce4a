"""Recovery from any tokens, and two heads that those do not tell apart."""

import json

import pytest

from exactattn.checker import Rejected, Unreadable, verify
from tests.checker.designs import FORGERIES, RUNS, certificate, forged


@pytest.mark.parametrize("name", RUNS)
def test_true_claims_are_accepted(name):
    assert verify(json.dumps(certificate(name)).encode())


def test_the_runs_take_the_paths_that_they_are_named_for():
    assert (
        "last_inverse" in certificate("by-last")["plan"]
        and "last_inverse" not in certificate("at-once")["plan"]
    )
    thirds = certificate("thirds")
    used = (thirds["transcript"][k] for system in thirds["plan"]["scores"] for k in system["answers"])
    assert any(len(entry["input"]) == 3 for entry in used)
    assert "plane" in certificate("plane") and "transcript" in certificate("answers")


@pytest.mark.parametrize(("name", "edit"), FORGERIES)
def test_false_claims_are_rejected(name, edit):
    with pytest.raises(Rejected) as failure:
        verify(forged(name, edit))
    assert not isinstance(failure.value, Unreadable)


@pytest.mark.parametrize("used", [[], [0], [0, 99], [0, -1], [0, 1, 2]])
def test_a_system_that_is_not_square_is_unreadable(used):
    data = certificate("by-last")
    data["plan"]["values"]["answers"] = used
    with pytest.raises(Unreadable):
        verify(json.dumps(data).encode())
