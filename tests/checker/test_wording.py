"""The sentences say what was checked, and no more."""

from exactattn.checker import verify
from tests.checker.helpers import encode, flat, pair, refused, sample


def test_a_rejection_shows_the_place_the_claim_and_the_derivation():
    certificate = sample("exact")
    certificate["model"]["W"][0][1] = "7/3"
    refused(certificate, r"W\[.\]\[1\]: claimed .* give only .*transcript\[\d+\] answers .* the model gives")


def test_a_statement_says_no_more_than_was_checked():
    certificate = sample("exact")
    certificate["claim"] = {"status": "exact", "radius": f"1.{'0' * 20}1e-39", "max_denominator": 10**19 - 1}
    within, unique = verify(encode(certificate))
    assert "within 1.00000000001e-39 of this model in each entry of W, u, v and c" in within
    assert unique.endswith(f"at most {10**19 - 1}.")
    assert verify(encode(sample("exact")))[1].endswith("at most 2^64.")
    assert "differs by at least 0.2684" in verify(encode(sample("witness-length-2")))[-1]
    long_one = {"W": [[0]], "v": [1], "scale": f"{10**70}/{10**70}"}
    assert "(with this model's scale," in verify(encode(flat(model=long_one)))[0]
    certificate = pair({"W": [[0]], "v": [1]}, {"W": [[0]], "v": [900]}) | {"claim": {"verdict": "different"}}
    ends = {"left": [0, 1], "right": [f"1.{'9' * 20}", 1000]}
    certificate["separation"] = {"input": [{"0": 1}], "output": 0, **ends}
    assert verify(encode(certificate))[0].endswith("differs by at least 0.999999999999.")


def test_text_from_the_file_is_not_printed_raw():
    certificate = flat(model={"W": [[0]], "v": [1], "scale": "\r\n−1\x1c/\u2028 1\x85"})
    certificate["claim"]["radius"] = "1000e−3"
    statement, _ = verify(encode(certificate))
    assert "(with scale -1/1," in statement
    assert statement.isascii() and statement.isprintable()
    refused(certificate | {"\x1b[2J": 1}, r"unknown key '\\x1b")
