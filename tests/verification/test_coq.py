"""`check --coq`. The tests that are not marked need no Coq."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import exactattn as ea
from exactattn import checker
from exactattn.verification.coq import proving, statement
from exactattn.verification.coq.library import compiled_library
from exactattn.verification.coq.proving import prove_source, source_of
from exactattn.verification.coq.tools import compile_file
from tests.verification.certificates import KINDS, encoded, tampered, true_certificate

SAMPLES = Path(__file__).parents[1] / "samples"
COVERED = sorted(
    x for x in SAMPLES.glob("certificate-*") if not re.search("transformers|layers|family", x.name)
)
SLOW = ("many-heads", "exact-biased", "cross")
EXACT = SAMPLES / "certificate-1-exact.json"


def test_without_coq_the_message_says_how_to_install_it(cli, tmp_path):
    done = cli("check", EXACT, "--coq", "kept.v", code=2, env=os.environ | {"PATH": str(tmp_path)})
    assert "apt-get install coq" in done.stderr and "Theorem" in (tmp_path / "kept.v").read_text()


def test_what_is_not_covered_is_refused_by_name(cli, monkeypatch):
    assert "Transformers" in cli("check", "--coq", SAMPLES / "certificate-1-transformers.json", code=2).stderr
    with pytest.raises(ea.InputError, match=r"with \.v"):
        ea.check(EXACT, coq="proof.txt")
    monkeypatch.setattr(statement, "MOST_ENTRIES", 10)
    with pytest.raises(ea.InputError, match="at most 10;"):
        ea.check(EXACT, coq=True)


def test_a_rejected_certificate_is_not_sent_to_coq():
    data = dict(tampered(true_certificate("exact")))["entry_off"]
    result = ea.check(encoded(data), coq=True)
    assert not result and result.coq is None and "coq" not in result.to_json()


def test_another_major_version_is_refused_by_name(monkeypatch):
    monkeypatch.setattr("exactattn.verification.coq.library.run", lambda *_, folder: "9.0.0 5.2.1")
    with pytest.raises(ea.InputError, match=r"needs Coq 8\.16 to 8\.20.*coq-released"):
        ea.check(ea.certify(dim=1).certificate, coq=True)


def test_coq_is_not_credited_with_the_replay(monkeypatch):
    monkeypatch.setattr(proving, "prove_source", lambda *_: "Coq proves this claim.")
    head = {"W": [[1]], "v": [2]}
    *_, in_coq, replayed = ea.check(ea.certify(head).certificate, against=head, coq=True).statements
    assert in_coq.startswith("Coq proves") and replayed.startswith("Not in Coq")


def test_only_numbers_reach_the_source():
    data = true_certificate("exact")
    clean = source_of(encoded(data), None)
    data["claim"]["radius"] = f"\n {data['claim']['radius']}\u00a0"
    assert source_of(encoded(data), None) == clean and clean.isascii()
    assert "Abort" not in source_of(encoded(data), '*) Abort. (* ".v')


@pytest.mark.parametrize("sample", COVERED, ids=lambda path: path.stem)
def test_the_statement_does_not_mention_the_checker(sample):
    claim = re.search(r"\* The claim \*.*?^Proof\.", source_of(sample.read_bytes(), None), re.S | re.M)[0]
    assert "Theorem" in claim and not re.search(
        r"check|Recovery\.|Pairs\.|Ambiguity\.|Labels\.|Transformers\.|plan\b", claim
    )


@pytest.mark.parametrize(
    "printed",
    [
        "",
        "Axioms:\nUint63.add_spec : True\nmine : False",
        "Axioms:\nUint63.wish : False",
        "Axioms:\nPrimFloat.add\n  : float",
        "Axioms:\nloop is assumed to be guarded.",
        "Section Variables:\nx : False",
    ],
)
def test_any_other_assumption_fails(monkeypatch, printed):
    monkeypatch.setattr(proving, "compiled_library", lambda progress: Path())
    monkeypatch.setattr(proving, "compile_file", lambda *_: "Closed under the global context")
    monkeypatch.setattr(proving, "axioms_of_applied", lambda _: printed)
    with pytest.raises(ea.Undecided):
        ea.check(EXACT, coq=True)


@pytest.mark.coq
@pytest.mark.parametrize("sample", COVERED, ids=lambda path: path.stem)
def test_released_certificates_are_proved(sample):
    assert ea.check(sample, coq=True).coq == "proved"


@pytest.mark.coq
def test_the_kept_file_compiles_as_its_header_says(cli, tmp_path):
    assert (
        cli("check", SAMPLES / "certificate-1-witness.json", "--coq", "Mine.v", "--json")["coq"] == "proved"
    )
    command = re.search(r"coqc .*", (tmp_path / "Mine.v").read_text())[0]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, shell=True, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    assert (tmp_path / "Mine.vo").exists()


@pytest.mark.coq
def test_an_unfinished_proof_is_caught():
    source = source_of((SAMPLES / "certificate-1-equal.json").read_bytes(), None)
    with pytest.raises(ea.Undecided, match="rests on certificate"):
        prove_source(re.sub(r"(?s)Proof\..*Qed\.", "Admitted.", source))


@pytest.mark.coq
@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        *((kind, "entry_off") for kind in ("witness", "witness-length-2", "equal", "exact", "cross")),
        ("different", "sides_alike"),
        ("enclosed", "radius_too_small"),
        ("many-heads", "probe_missing"),
    ],
)
def test_coq_alone_refuses_a_false_certificate(kind, edit):
    data = dict(tampered(true_certificate(kind)))[edit]
    with pytest.raises(ea.Undecided, match="Coq did not prove"):
        prove_source(source_of(encoded(data), None))


def coq_verdicts(certificates, folder):
    """Whether each computation in a certificate's proof gives true, all in one run of Coq."""
    text = "From ExactAttn Require Import Certified.Claims.\n"
    text += (
        "From ExactAttn Require Certified.Recovery Certified.Pairs Certified.Transformers Certified.Labels.\n"
    )
    for index, data in enumerate(certificates):
        body = re.search(r"(?s)\(\*\* \* The data.*Qed\.", source_of(encoded(data), None))[0]
        report = (
            "match goal with |- ?check = true => let verdict := eval vm_compute in check in "
            f'idtac "verdict {index}" verdict end; admit'
        )
        body = body.replace("vm_cast_no_check (eq_refl true)", report).replace("Qed.", "Abort.")
        text += f"Module M{index}.\n{body}\nEnd M{index}.\n"
    (folder / "Many.v").write_text(text)
    printed = compile_file("Many.v", folder, compiled_library())
    return [
        set(re.findall(rf"^verdict {index} (\w+)", printed, re.M)) == {"true"}
        for index in range(len(certificates))
    ]


def holds(data):
    """Whether the Python checker finds the claim true. It rejects an enclosure of no model, which is."""
    try:
        checker.establish(encoded(data))
    except checker.Contradiction:
        return data["claim"].get("status") == "enclosed"
    except checker.Rejected:
        return False
    return True


@pytest.mark.coq
@pytest.mark.parametrize("kind", KINDS)
def test_the_two_checkers_agree(kind, tmp_path):
    """On over 100 certificates in all."""
    named = []
    for seed in range(1 if kind in SLOW else 3):
        data = true_certificate(kind, seed)
        named += [(f"{seed} {name}", edited) for name, edited in [("true", data), *tampered(data)]]
    python = {name: holds(data) for name, data in named}
    assert dict(zip(python, coq_verdicts([data for _, data in named], tmp_path), strict=True)) == python
    assert python["0 true"] and not all(python.values())
