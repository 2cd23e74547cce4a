import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import exactattn as ea
from exactattn.errors import require

ROOT = Path(__file__).parents[2]
HEAD = {"W": [["1/2", 0], [3, -0.25]], "v": [1, "2/3"]}
COMMAND = [sys.executable, "-m", "exactattn"]
FUNCTIONS = """
import os, signal
import numpy as np
print("loading")
def f(X):
    print("called")
    weights = np.exp(X @ X[-1] - (X @ X[-1]).max())
    return weights @ X[:, 0] / weights.sum()
def loud(X):
    raise ValueError("[bold]\\x1b[31m")
def interrupt(X):
    os.kill(os.getpid(), signal.SIGINT)
"""


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(HEAD))
    (tmp_path / "other.json").write_text(json.dumps(HEAD | {"W": [[1, 0], [3, -0.25]]}))
    (tmp_path / "box.py").write_text(FUNCTIONS)
    (tmp_path / "kept.json").write_text("kept")


def test_certify_then_check(cli, tmp_path):
    result = cli("certify", "m.json", "-o", "c.json", "--json")
    assert [result[key] for key in ("status", "queries", "validation_queries", "error_bound")] == [
        "exact",
        14,
        8,
        0,
    ]
    assert (tmp_path / "c.json").read_bytes() == bytes(ea.certify(HEAD).certificate)
    assert cli("check", "c.json", "--against", "m.json", "--json")["accepted"]
    assert "transcript[2]" in cli("check", "c.json", "--against", "other.json", code=1).stdout


@pytest.mark.parametrize(("edit", "code"), [(("", ""), 0), (('"-1/4"', '"-1/5"'), 1), (("]\n}", ""), 2)])
def test_the_checker_runs_with_nothing_installed(tmp_path, edit, code):
    (tmp_path / "c.json").write_text(bytes(ea.certify(HEAD).certificate).decode().replace(*edit))
    done = subprocess.run(
        [sys.executable, "-S", "-O", "-m", "exactattn.checker", tmp_path / "c.json"], cwd=ROOT
    )
    assert done.returncode == code


@pytest.mark.parametrize("target", ["box.py:f", "box:f"])
def test_a_talkative_function_does_not_spoil_the_json(cli, tmp_path, target):
    assert cli("recover", target, "--dim", 2, "--json", "-o", "found.json")["status"] == "estimated"
    assert ea.equiv(tmp_path / "found.json", {"W": [[1, 0], [0, 1]], "v": [1, 0]}, rtol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        ("certify missing.json", 2, "missing.json: No such file"),
        ("certify m.json --max-queries 3", 3, "--max-queries"),
        ("certify m.json --heads 2 --answers float64", 2, "`recover`"),
        ("certify m.json --dimm 2", 2, "--dim"),
        ("recover box.py:g --dim 2", 2, "no function 'g'"),
        ("recover box.py:loud --dim 2", 2, r"[bold]\x1b[31m"),
        ("recover box.py:interrupt --dim 2", 130, ""),
        ("recover kept.json", 2, "also the input"),
        ("witness --distinct", 1, "no witness exists"),
        ("witness --plot p.bmp", 2, ".png"),
    ],
)
def test_failures_are_short_and_keep_the_old_output(cli, tmp_path, arguments, code, text):
    done = cli(*arguments.split(), "-o", "kept.json", code=code)
    assert text in done.stdout + done.stderr
    assert (tmp_path / "kept.json").read_text() == "kept"


def test_errors_are_json_too(cli):
    assert cli("check", "m.json", "--json", code=2)["status"] == "error"


@pytest.mark.slow
def test_witness_takes_its_constraints_as_flags(cli):
    assert len(cli("witness", "--twin-heads", 3, "--json")["right"]["heads"]) == 3
    assert cli("witness", "--orthogonal", "--json", code=1)["status"] == "none"


def test_certify_states_its_claim_in_latex(cli, tmp_path):
    assert "Proposition" in cli("certify", "--dim", 2, "--latex", "-o", "c.json", "--json")["latex"]
    assert ea.check(tmp_path / "c.json")


@pytest.mark.slow
def test_witness_writes_every_file(cli, tmp_path):
    result = cli(
        "witness", "--count", 2, "-o", "w.json", "--smtlib", "w.smt2", "--plot", "w.svg", "--latex", "--json"
    )
    assert len(result["witnesses"]) == 2
    assert r"\begin{pmatrix}" in result["latex"]
    assert ea.check(tmp_path / "w.json") and ea.check(tmp_path / "w-2.json")
    assert "(check-sat)" in (tmp_path / "w.smt2").read_text()
    assert "<svg" in (tmp_path / "w-2.svg").read_text()


def test_equiv_exits_by_verdict(cli):
    assert cli("equiv", "m.json", "m.json", "--json")["verdict"] == "equal"
    assert len(cli("equiv", "m.json", "other.json", "--json", code=1)["input"]) == 2


def test_a_failed_write_leaves_no_half_written_file(cli, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    before = set(tmp_path.iterdir())
    assert (
        "nothing was changed"
        in cli("certify", "m.json", "-o", "kept.json", code=2, preexec_fn=small_disk, env=env).stderr
    )
    assert (tmp_path / "kept.json").read_text() == "kept"
    assert set(tmp_path.iterdir()) == before


def test_a_closed_pipe_and_a_full_device_leave_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
    if os.path.exists("/dev/full"):
        with open("/dev/full", "w") as full:
            done = subprocess.run([*COMMAND, "certify", "--dim", "1"], stdout=full, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "certify" in done.stdout
    assert not any(f" {name}" in done.stderr for name in ("numpy", "sympy", "z3", "flint", "rich"))


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(ea.InputError, match=r'pip install "\.\[nuclear\]"'):
        require("cvxpy", "nuclear")
