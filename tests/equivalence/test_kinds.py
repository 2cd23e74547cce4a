"""What a script can rely on: every result has a status, and every cause a kind."""

import pickle

import pytest

import exactattn as ea

HEAD = {"W": [[1, 2], [3, 4]], "v": [1, 2]}


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        (HEAD | {"W": [[1, 3], [2, 4]]}, "layout"),
        (HEAD | {"scale": 3}, "scale"),
        (HEAD | {"W": [[1, 2], [3, 5]]}, "scores"),
        (HEAD | {"u": [1, 0]}, "scores"),
        (HEAD | {"v": [1, 3]}, "values"),
        (HEAD | {"c": 1}, "constant"),
        (HEAD | {"cap": 5}, "cap"),
        ({"heads": [HEAD, HEAD | {"scale": 2}]}, "heads"),
        (lambda X: ea.load(HEAD | {"scale": 3})(X), "scale"),
    ],
)
def test_a_cause_has_a_kind(other, kind):
    result = ea.equiv(HEAD, other)
    assert (result.status, result.cause.kind, result.to_json()["kind"]) == ("different", kind, kind)
    assert pickle.loads(pickle.dumps(result.cause)).kind == kind


def test_every_result_has_the_status_of_its_json():
    recovery = ea.certify(HEAD)
    results = {
        "exact": recovery,
        "accepted": ea.check(recovery.certificate),
        "equal": ea.equiv(HEAD, HEAD),
        "consistent": ea.equiv(HEAD, lambda X: ea.load(HEAD)(X)),
        "found": ea.witness(),
        "locally-identifiable": ea.identify("one-head", dim=1),
        "proved": ea.prove("one-token"),
    }
    for status, result in results.items():
        assert result.status == result.to_json()["status"] == status


@pytest.mark.parametrize("size", ["1", "1e400", "1e-400"])
def test_heads_pair_off_where_float64_cannot_tell_them_apart(size):
    def heads(*entries):
        return {"heads": [{"W": [[size]], "v": [1], "scale": f"1.{'0' * 30}{x}"} for x in entries]}

    result = ea.equiv(heads("1", "5"), heads("5000001", "1000001"), rtol="1e-36")
    assert result.status == "close" and 0 < result.distance < 1e-36
