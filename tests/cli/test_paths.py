"""Outputs are checked before the work, against the disk and against the command's other paths."""

import json
import os
import shlex

import pytest

from exactattn.cli.outputs import check_outputs
from exactattn.errors import InputError
from exactattn.files import make_folder

SHARED = {"heads": [{"W": [[1]], "v": [1]}, {"W": [[1]], "v": [2]}]}
needs_proc = pytest.mark.skipif(
    not os.path.isdir("/proc/self"), reason="needs a place that root cannot write"
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("bert", "package"):
        os.mkdir(folder)
    for name in ("w-2.json", "bert/config.json", "bert/model.safetensors"):
        (tmp_path / name).write_text(json.dumps(SHARED))
    for name in ("box.py", "package/__init__.py", "package/inner.py"):
        (tmp_path / name).write_text("def f(X):\n    open('asked', 'w')\n    return X[:, 0].mean()")
    os.link("w-2.json", "hard.json")
    links = {"soft.json": "w-2.json", "ahead": "new", "here": ".", "loop": "loop", "astray": "none/x"}
    for name, target in links.items():
        os.symlink(target, name)


@pytest.mark.parametrize(
    "line",
    [
        "recover box.py:f --dim 2 -o ''",
        pytest.param("recover box.py:f --dim 2 -o /proc/found.json", marks=needs_proc),
        "recover box.py:f --dim 2 -o new --journal ./new",
        "recover box.py:f --dim 2 -o /dev/stdout --json",
        "recover box:f --dim 2 -o box.py",
        "witness --of w-2.json --count 2 -o w.json",
        "witness -o x --smtlib x",
        "equiv w-2.json w-2.json -o p.svg --plot p.svg",
    ],
)
def test_a_bad_output_is_refused_before_anything_is_asked_or_written(cli, tmp_path, line):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    before = contents()
    cli(*shlex.split(line), code=2)
    assert contents() == before


@pytest.mark.parametrize(
    "path",
    [
        "",
        "bert",
        "new/",
        "box.py/x",
        "x" * 300,
        "loop",
        "astray",
        pytest.param("/dev/full", marks=needs_proc),
    ],
    ids=lambda path: path[:10],
)
def test_a_place_that_cannot_be_written_is_refused(path):
    with pytest.raises(InputError):
        check_outputs([path], inputs=[])
    with pytest.raises(InputError):
        check_outputs([], inputs=[], journal=path)


@pytest.mark.parametrize("path", ["", "box.py", pytest.param("/proc", marks=needs_proc)])
def test_a_folder_that_cannot_be_written_is_refused(path):
    with pytest.raises(InputError):
        make_folder(path)


@pytest.mark.parametrize(
    ("outputs", "source"),
    [
        (["hard.json"], "w-2.json"),
        (["w-2.json"], "soft.json"),
        (["new", "ahead"], None),
        (["new", "here/bert/../new"], None),
        (["run.db-wal"], None),
        (["bert/config.json"], "bert"),
        (["bert/config.json"], "bert/model.safetensors"),
        (["package/inner.py"], "package.inner:f"),
        (["package/__init__.py"], "package.inner:f"),
    ],
)
def test_two_names_of_one_file_are_refused(outputs, source):
    with pytest.raises(InputError, match="is also"):
        check_outputs(outputs, inputs=[source], journal="run.db")


def test_harmless_paths_pass_and_leave_no_trace(tmp_path):
    before = set(tmp_path.rglob("*"))
    check_outputs(["bert/new.json", "w-2.json", "ahead", os.devnull, os.devnull], inputs=["bert", "bert"])
    assert set(tmp_path.rglob("*")) == before
