"""Each result in docs/paper.md has a command that ends in a Coq theorem."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
COMMANDS = re.findall(r"^\| [^|]+ \| `(exactattn [^`]+)` \|", (ROOT / "docs/paper.md").read_text(), re.M)


def test_every_row_has_its_command():
    rows = re.findall(r"^\| (?!Result)", (ROOT / "docs/paper.md").read_text(), re.M)
    assert len(rows) == len(COMMANDS) >= 6 and all(command.endswith("--coq") for command in COMMANDS)


@pytest.mark.coq
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.partition(" -o")[0])
def test_the_command_ends_in_a_theorem(command, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, shell=True, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Coq proves this claim" in done.stdout
