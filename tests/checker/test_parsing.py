"""Every field of a file is read, and a wrong one is named."""

import contextlib
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactattn.checker import Rejected, Unreadable, verify
from exactattn.checker.parsing import text
from tests.checker.helpers import (
    NAMES,
    SAMPLES,
    W,
    change,
    encode,
    places,
    refused,
    sample,
)


@pytest.mark.parametrize("name", NAMES)
def test_released_certificates_are_accepted(name):
    assert verify((SAMPLES / f"certificate-1-{name}.json").read_bytes())
    assert verify(json.dumps(sample(name)).replace("/3", " / 3").encode("utf-16"))


@given(st.sampled_from(NAMES), st.floats(0, 0.99))
def test_a_truncated_file(name, share):
    data = encode(sample(name))
    with pytest.raises(Unreadable, match="cut short"):
        verify(data[: int(share * len(data))])


def test_a_dropped_query_breaks_the_count():
    certificate = sample("exact")
    certificate["transcript"].pop()
    with pytest.raises(Rejected, match="queries: claimed"):
        verify(encode(certificate))


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("exact", ("claim", "max_denominator"), 2**66, "does not separate"),
        ("exact", ("claim", "max_denominator"), 2, "denominator of at most"),
        ("exact", ("claim", "max_denominator"), -5, "does not separate"),
        ("exact", ("claim", "radius"), "1e-200", "give only"),
        ("exact", ("claim", "radius"), -1, "give only"),
        ("exact", ("claim", "status"), "enclosed", "claim.status"),
        ("enclosed", ("claim", "status"), "exact", "claim.status"),
        ("enclosed", ("claim", "radius"), "1e-7", "give only"),
        ("exact", ("assumptions", "bias"), False, "assumes no bias"),
        ("exact", ("assumptions", "bias"), 1, "true or false"),
        ("cross", ("assumptions", "bias"), True, "c: no query"),
        ("cross", ("assumptions", "max_rank"), None, "cross"),
        ("cross", ("assumptions", "max_rank"), 3, "cross"),
        ("cross", ("assumptions", "max_rank"), 1, "at most 1 rows"),
        ("exact", ("assumptions", "max_rank"), 2, "cross"),
        ("cross", ("cross", "inverse"), [[0, 0], [0, 0]], "invertible"),
        ("cross", ("cross", "inverse"), [[1], [1]], "list of 2"),
        ("cross", ("cross", "rows"), [0, 0], "invertible"),
        ("cross", ("cross", "rows"), [0, 2], "no query"),
        ("cross", ("cross", "columns"), [0, 2], "no query"),
        ("cross", ("cross", "rows"), [0, 3], "cross.rows"),
        ("exact", ("assumptions", "max_rank"), -1, "max_rank"),
        ("exact", ("plan", "pivot"), 2, "plan.pivot"),
        ("exact", ("plan", "signs"), [0, -2], "plan.signs: expected"),
        ("exact", ("transcript", 1, "input"), [{"-1": 1}], "integer"),
        ("exact", ("transcript", 1), [], "expected an object"),
        ("exact", ("model", "c"), "1e-1001", "exponent"),
        ("exact", ("model", "scale"), 1, None),
        ("exact", ("model", "scale"), 0, "non-zero scale"),
        ("exact", ("model", "scale"), "1/sqrt(0)", "positive"),
        ("exact", ("plan", "signs"), [0, 0], "no query"),
        ("exact", ("plan", "signs"), [-1, 1], "0 at the pivot"),
        ("exact", ("plan", "pivot"), -1, "plan.pivot"),
        ("exact", ("transcript", 0, "answer"), [1, 0], "lower end"),
        ("exact", ("transcript", 1, "input"), [{"00": 1}], "integer"),
        ("exact", ("transcript", 1, "input"), [{"2": 1}], "integer"),
        ("exact", ("transcript", 1, "input"), [[1, 0]], "each token"),
        ("exact", ("transcript", 1, "input"), [], "list of 1 to"),
        ("exact", ("model", "c"), "1e1001", "exponent"),
        ("exact", ("model", "c"), "1/0", "finite number"),
        ("exact", ("model", "c"), "1 2", "finite number"),
        ("exact", ("model", "c"), True, "finite number"),
        pytest.param("exact", ("model", "c"), "1" * 10_001, "digits", id="digits"),
        ("exact", ("model", "v"), [1], "sizes"),
        ("exact", ("format",), "exactattn.certificate/4", "later release"),
        ("exact", ("kind",), "other", "kind"),
        ("witness", ("claim", "distinct"), True, "share their scores"),
        ("witness-length-2", ("claim", "length"), 3, "claimed equal"),
        ("witness-length-2", ("claim", "length"), None, "claimed equal"),
        ("different", ("claim", "verdict"), "equal", "claim.verdict"),
        ("equal", ("claim", "verdict"), "different", "claim.verdict"),
        ("equal", ("claim", "verdict"), "close", "claim.verdict"),
        ("different", ("separation", "input"), [{}, {}], "separation.left: claimed"),
        ("different", ("separation", "output"), 1, "separation.output"),
        ("different", ("separation", "left"), [-1000, 1000], "overlap"),
        ("different", ("separation", "right"), [999, 1000], "separation.right: claimed"),
        ("witness-length-2", ("separation", "left"), [-1000, 1000], "overlap"),
    ],
)
def test_one_false_field(name, path, value, message):
    certificate = sample(name)
    change(certificate, path, lambda _: value)
    refused(certificate, message)


def test_nothing_unknown_or_doubled_is_skipped():
    refused(sample("exact") | {"note": "proved by hand"}, "unknown key 'note'")
    refused({key: x for key, x in sample("exact").items() if key != "plan"}, "'plan' is missing")
    with pytest.raises(Unreadable, match="twice"):
        verify(encode(sample("equal")).replace(b'"kind"', b'"left": 1, "kind"'))


@pytest.mark.parametrize("extra", [{"K": W, "Q": W}, {"V": W, "O": W}])
def test_a_head_has_one_reading(extra):
    certificate = sample("exact")
    certificate["model"] |= extra
    refused(certificate, "expected W or both")


def test_the_limits_on_a_file():
    data = encode(sample("equal"))
    for limit in ("MAX_BYTES", "MAX_PARTS"):
        with mock.patch.object(text, limit, 10), pytest.raises(Unreadable, match="past the limit"):
            verify(data)
    with pytest.raises(Unreadable, match="not a certificate"):
        verify(b"[]")


JUNK = st.sampled_from(
    [None, True, [], {}, [[]], "", "x", -1, 0, "1e1000", "1e-1000", 4097, {"0": 1}, [1, 1]]
)


@settings(max_examples=300)
@given(st.sampled_from(NAMES), JUNK, st.integers(0, 3), st.data())
def test_junk_anywhere_never_crashes_the_checker(name, junk, climb, source):
    certificate = sample(name)
    path = source.draw(st.sampled_from(list(places(certificate))))
    change(certificate, path[: max(1, len(path) - climb)], lambda _: junk)
    with contextlib.suppress(Rejected):
        assert verify(encode(certificate))
