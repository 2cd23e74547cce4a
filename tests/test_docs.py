"""The README, the manual, the docstrings and the examples run as they are written."""

import doctest
import importlib
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import exactattn as ea
from exactattn.course.results import AnswerStatus
from exactattn.errors import EXIT_CODES

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
COMMAND_IN_A_ROW = re.compile(r"^\| (.*?) \| `((?:exactattn|python|pytest) .*?)` \|", re.M)
NEEDS_NETWORK = "needs the network"


def blocks(page):
    """The language and text of each fenced block; then each table row's command, noted by its first cell."""
    text = page.read_text(encoding="utf-8")
    yield from re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)
    for purpose, command in COMMAND_IN_A_ROW.findall(text):
        yield "console", f"$ {command}  # {purpose}\n"


def shell(script):
    """Run in the current folder, as if the environment were active and the folder a clone."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    return subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)


def run_command(command, shown):
    """It exits as its comment says, or with 0, and prints what is shown, where `...` stands for anything."""
    done = shell(command)
    code = re.search(r"#.*exit (\d)", command)
    assert done.returncode == (int(code[1]) if code else 0), f"{command}\n{done.stdout}{done.stderr}"
    if command.startswith("exactattn witness"):  # another version of z3 may find another pair
        shown = re.sub(r" = .*", " = ...", shown)
    printed = done.stdout + done.stderr if done.returncode == 2 else done.stdout
    matches = doctest.OutputChecker().check_output(shown.rstrip(), printed.rstrip(), doctest.ELLIPSIS)
    assert matches or not shown, f"{command}\n{printed}"


def run_block(language, text):
    if language == "console":
        assert text.startswith("$ ")
        for command, shown in re.findall(r"^\$ (.*\n(?:>.*\n)*)((?:(?!\$ ).*\n)*)", text, re.M):
            run_command(re.sub(r"\n> ?", "\n", command), shown)
    elif language == "sh" and text.startswith("make "):  # these start the tests, so it is CI that runs them
        assert set(re.findall(r"^make \w+", text, re.M)) <= set((ROOT / ".ci/run").read_text().splitlines())
    elif language == "sh":
        run_command(f"set -e\n{text}", shown="")
    elif language == "python":
        exec(text, {})
    elif language == "json":
        for line in text.splitlines():
            Path("shown.json").write_text(line)
            assert ea.load("shown.json").dim
    elif language == "coq":  # from a file that an earlier command wrote
        assert any(text in path.read_text(encoding="utf-8") for path in Path().glob("*.v"))
    else:
        assert language == "text" and "exactattn" not in text, f"no test runs this block:\n{text}"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.docs
@pytest.mark.parametrize("page", [x for x in PAGES if x.name != "paper.md"], ids=lambda page: page.name)
def test_every_block_runs(page, clone):
    """test_paper.py runs the commands of paper.md."""
    for language, text in blocks(page):
        run_block(language, text)


@pytest.mark.parametrize(
    ("language", "text"),
    [("console", "$ echo 1\n2\n"), ("console", "$ true  # exit 1\n"), ("sh", "false\ntrue\n"), ("py", "1\n")],
)
def test_a_wrong_block_is_noticed(language, text):
    with pytest.raises(AssertionError):
        run_block(language, text)


def test_the_witness_that_is_shown_is_one():
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    numbers = [int(x) for x in re.findall(r"^  [Wv][₀₁] = +(-?\d+)$", page, re.M)]
    heads = [ea.Head([[W]], [v]) for W, v in zip(numbers[::2], numbers[1::2], strict=True)]
    assert numbers[:4] != numbers[4:]
    assert ea.equiv(ea.Model(heads[:2]), ea.Model(heads[2:])).verdict == "equal"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_what_exists(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in README.read_text("utf-8")] == []


def needs(example):
    text = example.read_text(encoding="utf-8")
    return [pytest.mark.torch] * ("import torch" in text) + [pytest.mark.hub] * (NEEDS_NETWORK in text)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.name, marks=needs(path))
        for path in sorted((ROOT / "examples").glob("*.py"))
    ],
)
def test_examples_run(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out


def test_docstrings_run():
    modules = {importlib.import_module(getattr(ea, name).__module__) for name in ea.__all__}
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)


def test_every_verdict_has_a_row_that_says_what_is_trusted():
    claims = re.findall(r"^\| (.*?) \|", (ROOT / "docs" / "trust.md").read_text(encoding="utf-8"), re.M)
    verdicts = {status for status, code in EXIT_CODES.items() if code in (0, 1, 3)} | {
        *get_args(AnswerStatus)
    }
    assert verdicts - set(re.findall(r"`(.*?)`", " ".join(claims))) == set()


def test_the_api_page_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in ea.__all__ if not re.search(rf"`{name}[`(]", page)] == []
