"""Each command's help groups all its options, and its examples work."""

import shlex
import shutil
from pathlib import Path

import pytest

from exactattn.cli.help import PAGES

TESTED_WITH_THEIR_TOOLS = {"mark", "coq-library"}
ANSWER_NO = {"identify", "equiv"}


@pytest.mark.parametrize("command", PAGES)
def test_every_option_stands_under_a_purpose(cli, command):
    page = cli(command, "--help").stdout
    assert "Other options" not in page and "--json" in page
    assert f"Examples:\n  exactattn {command}" in page


@pytest.mark.docs
def test_the_examples_run(cli, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    for command, page in PAGES.items():
        for example in [] if command in TESTED_WITH_THEIR_TOOLS else page.examples:
            assert cli(*shlex.split(example), code=int(command in ANSWER_NO)).stdout


def test_help_lists_no_option_that_its_command_refuses(cli):
    certify, recover = (cli(command, "--help").stdout for command in ("certify", "recover"))
    for word in ("--norm ", "--eps", "--residual"):
        assert word in recover and word not in certify
    assert all(word in certify for word in ("--hidden", "nuclear", "labels"))
    assert "--latex" in certify and "--latex" not in recover
