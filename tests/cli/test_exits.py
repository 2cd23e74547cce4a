"""Exit 1 is a definite no and nothing else, and a time limit or a signal ends every command."""

import fcntl
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import exactattn as ea

pytestmark = pytest.mark.slow

HEAD = {"W": [["1/2", 0], [3, -0.25]], "v": [1, "2/3"]}
COMMAND = [sys.executable, "-m", "exactattn"]
PATIENCE = 60  # seconds, only so that a fault does not hang the tests
FUNCTIONS = """
import atexit, ctypes, fcntl, os, subprocess, sys, threading, time
log = open("log.txt", "a")
def f(X):
    return X[:, 0].mean()
def noisy(X):
    if log.tell() == 0:
        log.write("kept")
        subprocess.run(["echo", "from a subprocess"])
        ctypes.CDLL(None).puts(b"from C")
        atexit.register(print, "at exit")
        threading.Timer(0.3, print, ["from a thread"]).start()
    return f(X)
def leaves_with_0(X):
    os._exit(0)
def leaves_with_1(X):
    os._exit(1)
def crashes(X):
    ctypes.string_at(0)
def throws(X):
    raise GeneratorExit
def sleeps(X):
    time.sleep(100)
def swallows(X):
    try:
        os.kill(os.getpid(), 2)
        time.sleep(100)
    except KeyboardInterrupt:
        return 0.0
def hang():
    lock = open("lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    deaf = "trap '' INT; touch ready; sleep 100"
    subprocess.Popen(["sh", "-c", deaf], pass_fds=[lock.fileno()])
    while not os.path.exists("ready"):
        time.sleep(0.01)
    sum(range(10**11))  # native code that holds the GIL
def hangs(X):
    return hang() if len(X) > 1 else f(X)
def hangs_after_the_write(X):
    os.replace = lambda *paths: os.rename(*paths) or hang()
    return f(X)
def hangs_in_the_write(X):
    os.replace = lambda *_: hang()
    return f(X)
"""


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(HEAD))
    (tmp_path / "box.py").write_text(FUNCTIONS)
    certificate = bytes(ea.certify(HEAD).certificate)
    (tmp_path / "c.json").write_bytes(certificate)
    (tmp_path / "forged.json").write_bytes(certificate.replace(b'"-1/4"', b'"-1/5"'))


def python(tmp_path, program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("checker", ["exactattn check", "exactattn.checker"])
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("c.json 2>&-", 0),
        ("c.json >&- <&-", 0),
        ("forged.json >&- 2>&-", 1),
        ("forged.json >/dev/full 2>&1", 2),
        ("missing.json 2>/dev/full", 2),
    ],
)
def test_a_closed_or_full_stream_gives_no_false_verdict(tmp_path, checker, line, code):
    line = f"{shlex.quote(sys.executable)} -m {checker} {line}"
    assert subprocess.run(line, shell=True, cwd=tmp_path, timeout=PATIENCE).returncode == code


@pytest.mark.parametrize(
    "fault",
    ["exactattn.check = lambda **_: 1 / 0", "sys.modules['typer'] = None", "sys.modules['flint'] = None"],
)
def test_an_internal_error_has_its_own_code(tmp_path, fault):
    program = f"import sys, exactattn; {fault}; from exactattn.__main__ import main; main()"
    done = python(tmp_path, program, "check", "c.json", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (70, "internal-error")
    assert done.stderr.count("\n") == 1


def test_an_internal_error_of_the_checker_is_no_rejection(tmp_path):
    program = (
        "import runpy, exactattn.checker as checker; checker.report = lambda data: 1 / 0;"
        "runpy.run_module('exactattn.checker', run_name='__main__')"
    )
    assert python(tmp_path, program, "c.json").returncode == 70


@pytest.mark.parametrize("function", ["leaves_with_0", "leaves_with_1", "crashes", "throws"])
def test_a_function_that_ends_the_run_gives_no_verdict(cli, function):
    assert cli("recover", f"box.py:{function}", "--dim", 2, "--json", code=70)["status"] == "internal-error"


def test_a_swallowed_interruption_gives_no_verdict(cli):
    cli("recover", "box.py:swallows", "--dim", 1, code=130, timeout=PATIENCE)


@pytest.mark.parametrize("setup", ["pass", "del os.fork"])
def test_only_json_reaches_standard_output(tmp_path, setup):
    program = f"import os, random; {setup}; from exactattn.__main__ import main; main()"
    done = python(tmp_path, program, "recover", "box.py:noisy", "--dim", "2", "--json")
    assert json.loads(done.stdout)["status"] == "estimated"
    assert all(text in done.stderr for text in ("from a subprocess", "from C", "at exit", "from a thread"))
    assert (tmp_path / "log.txt").read_text() == "kept"


@pytest.mark.parametrize(
    "line",
    [
        "certify --dim 64",
        "check c.json --against box.py:sleeps --dim 2",
        "equiv m.json pipe",
        "witness --dim 512 --heads 64",
        "prove",
        "explain --html book",
    ],
)
def test_every_command_has_a_time_limit(cli, tmp_path, line):
    os.mkfifo(tmp_path / "pipe")  # reading it never ends
    assert "--timeout" in cli(*line.split(), "--timeout", 0.01, "--json", code=3, timeout=PATIENCE)["error"]


def test_the_time_limit_holds_without_fork(tmp_path):
    (tmp_path / "slow.py").write_text("def f(X):\n    while True: pass")
    program = "import os, random; del os.fork; from exactattn.__main__ import main; main()"
    assert python(tmp_path, program, "recover", "slow.py:f", "--dim", "2", "--timeout", "1").returncode == 3


def wait_until(condition):
    last = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < last
        time.sleep(0.02)


def is_free(lock: Path):
    with open(lock) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.mark.parametrize(
    ("function", "stop", "code"),
    [
        ("hangs", signal.SIGINT, 130),
        ("hangs_in_the_write", signal.SIGTERM, 130),
        ("hangs", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_a_signal_ends_native_code_and_leaves_nothing_behind(tmp_path, function, stop, code):
    command = [*COMMAND, "recover", f"box.py:{function}", "--dim", "2", "-o", "found.json"]
    run = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    try:
        wait_until((tmp_path / "ready").exists)
        assert any(tmp_path.glob(".exactattn-*")) == (function == "hangs_in_the_write")
        run.send_signal(stop)
        _, printed = run.communicate(timeout=PATIENCE)
    finally:
        run.kill()
    assert run.returncode == code
    assert stop == signal.SIGKILL or "Queries spent" in printed
    wait_until(lambda: is_free(tmp_path / "lock"))  # the function and its subprocess both held it
    assert not any(tmp_path.glob(".exactattn-*")) and not (tmp_path / "found.json").exists()


def test_an_interrupted_recovery_says_what_it_spent(cli, tmp_path):
    (tmp_path / "stop.py").write_text(
        "def f(X):\n    if len(X) > 1: raise KeyboardInterrupt\n    return X[0, 0]"
    )
    printed = cli("recover", "stop.py:f", "--dim", 2, "--journal", "j.db", code=130).stderr
    assert "Queries spent: " in printed and "j.db" in printed


def test_a_stopped_run_says_what_it_had_written(tmp_path):
    command = [*COMMAND, "recover", "box.py:hangs_after_the_write", "--dim", "2", "-o", "found.json"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        wait_until((tmp_path / "ready").exists)
        run.terminate()
        assert "already written to found.json" in run.communicate(timeout=PATIENCE)[1]
    assert ea.load(tmp_path / "found.json").dim == 2


@pytest.mark.parametrize("name", ["own.py", "OWN.PY"])
def test_a_file_that_a_lesson_leaves_open_is_flushed(tmp_path, name):
    lesson = (Path(__file__).parents[2] / "examples" / "own_lesson.py").read_text(encoding="utf-8")
    (tmp_path / name).write_text(
        f'{lesson}\nimport sys, box\nsys.box = box\nbox.log.write("kept")\n', "utf-8"
    )
    subprocess.run([*COMMAND, "prove", name], cwd=tmp_path, check=True, capture_output=True, timeout=PATIENCE)
    assert (tmp_path / "log.txt").read_text() == "kept"
