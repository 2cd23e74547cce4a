"""`check --bundle`, and the bundle's own `verify.sh` with nothing installed."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import exactattn as ea

SAMPLES = Path(__file__).parents[1] / "samples"
EVERY = sorted(SAMPLES.glob("certificate-*"))
EXACT = SAMPLES / "certificate-1-exact.json"
BARE_PYTHON = str(Path(sys.executable).resolve())


def verified(folder, path="/nowhere"):
    command = ["/bin/sh", folder / "verify.sh"]
    return subprocess.run(command, env={"PATH": path, "PYTHON": BARE_PYTHON}, capture_output=True, text=True)


def change(folder, name, text):
    """As a forger would, who also mends the list of digests."""
    before = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    (folder / name).write_text(text)
    sums = (folder / "SHA256SUMS").read_text()
    (folder / "SHA256SUMS").write_text(sums.replace(before, hashlib.sha256(text.encode()).hexdigest()))


def test_a_bundle_verifies_with_bare_python_and_fails_on_a_changed_answer(cli, tmp_path):
    assert "Wrote referee" in cli("check", EXACT, "--bundle", "referee").stdout
    folder = tmp_path / "referee"
    files, done = sorted(folder.rglob("*")), verified(folder)
    assert (
        done.returncode == 0 and "by the checker alone" in done.stdout and sorted(folder.rglob("*")) == files
    )
    data = json.loads(EXACT.read_text())
    data["transcript"][2]["answer"] = ["1/7", "1/6"]
    change(folder, "certificate.json", json.dumps(data))
    done = verified(folder)
    assert done.returncode == 1 and "did not accept" in done.stderr and "VERIFIED" not in done.stdout


def test_a_changed_statement_is_noticed(tmp_path):
    ea.check(EXACT, bundle=tmp_path)
    (tmp_path / "theorem.tex").write_text("Everything holds.")
    assert "theorem.tex is missing, or was changed" in verified(tmp_path).stderr


def test_no_stray_file_or_setting_stands_in_for_the_checker(tmp_path):
    for side in ("good", "bad"):
        ea.check(EXACT, bundle=tmp_path / side / "B")
    folder = tmp_path / "bad" / "B"
    change(folder, "certificate.json", "{}")
    (folder / "fractions.py").write_text("raise SystemExit(0)")
    env = {"PATH": "/nowhere", "PYTHON": BARE_PYTHON, "CDPATH": str(tmp_path / "good")}
    done = subprocess.run(["/bin/sh", "B/verify.sh"], cwd=folder.parent, env=env, capture_output=True)
    assert b"did not accept" in done.stderr
    (folder / "checker" / "more.pyc").write_text("")
    assert "more.pyc is not in the list" in verified(folder).stderr
    (folder / "SHA256SUMS").write_text("")
    assert "certificate.json is not in the list" in verified(folder).stderr


def test_nothing_is_overwritten_and_a_rejection_writes_nothing(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for place in (tmp_path, tmp_path / "mine.txt"):
        with pytest.raises(ea.InputError, match="not an empty folder"):
            ea.check(EXACT, bundle=place)
    assert not ea.check(EXACT.read_bytes().replace(b'"radius": "', b'"radius": "-'), bundle=tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.latex
@pytest.mark.parametrize("sample", EVERY, ids=lambda path: path.stem)
def test_every_kind_has_a_bundle_whose_theorem_compiles(sample, tmp_path):
    ea.check(sample, bundle=tmp_path)
    assert verified(tmp_path).returncode == 0 and len((tmp_path / "README.md").read_text().splitlines()) < 60
    subprocess.run(
        ["pdflatex", "-halt-on-error", "theorem.tex"], cwd=tmp_path, check=True, capture_output=True
    )


@pytest.mark.coq
def test_coqc_and_coqchk_verify_a_bundle(tmp_path):
    ea.check(SAMPLES / "certificate-1-equal.json", bundle=tmp_path)
    assert "VERIFIED by the checker, coqc and coqchk" in verified(tmp_path, "/usr/bin:/bin").stdout


@pytest.mark.coq
@pytest.mark.parametrize(
    ("proof", "reason"), [("Proof. exact I. Qed.", "coqc did not accept"), ("Admitted.", "not in axioms.txt")]
)
def test_a_coq_file_that_proves_nothing_fails(proof, reason, tmp_path):
    ea.check(EXACT, bundle=tmp_path)
    change(
        tmp_path, "Certificate.v", f"Theorem certificate : False.\n{proof}\nPrint Assumptions certificate.\n"
    )
    assert re.search(reason, verified(tmp_path, "/usr/bin:/bin").stderr)
