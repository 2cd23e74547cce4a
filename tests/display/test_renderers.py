"""Every renderer draws every block, and none lets text act as markup."""

import io
import os
from typing import get_args
from xml.etree import ElementTree

import pytest

import exactattn as ea
from exactattn.display.blocks import Block, Figure, Formulas, Grid, Heading, Listing, Prose, Stamp, Typeset
from exactattn.display.hypertext import to_html
from exactattn.display.markdown import to_markdown
from exactattn.display.report import Report
from exactattn.display.terminal import to_text

SUM = Typeset(["aaaa", " + bbbb"], ["a", "+b"], ["<mi>a</mi>", "<mo>+</mo><mi>b</mi>"])


def holding(words):
    figure = Figure(words, "<svg/>", ["•"])
    return [words, Heading(words), Prose(words, words), Stamp(words, "proved"), figure, Grid("W", [[words]])]


def test_each_medium_draws_each_block():
    blocks = [*holding("needle"), Listing("needle", "coq"), Formulas([SUM], "needle")]
    assert set(map(type, blocks)) == set(get_args(Block))
    for block in blocks:
        for drawn in (to_text(["title"], [block], 80), to_html(block), to_markdown(block)):
            assert "needle" in drawn


@pytest.mark.parametrize("block", holding("<script>&\x1b[2J"), ids=lambda block: type(block).__name__)
def test_text_stays_text(block):
    assert "\x1b" not in to_text(["\x1b"], [block], 80)
    assert "<script" not in to_html(block) + to_markdown(block)


def test_only_an_author_has_markup():
    assert ElementTree.fromstring(to_html(Prose("run `x`"))).find("code").text == "x"
    assert ElementTree.fromstring(to_html("run `x`")).text == "run `x`"


def test_formulas_break_between_their_pieces():
    assert to_text(["t"], [Formulas([SUM, SUM], "if")], 80) == "t\n\n    if  aaaa + bbbb,   aaaa + bbbb"
    assert to_text(["t"], [Formulas([SUM], "if")], 14) == "t\n\n    if  aaaa\n           + bbbb"


def test_matrices_follow_their_introduction():
    report = Report("t", ["Left:", Grid("W", [["1", "20"], ["30", "4"]]), Grid("c", [["5"]]), "End."])
    assert report.text() == "t\n\nLeft:\n  W = [  1  20 ]\n      [ 30   4 ]\n  c = 5\n\nEnd."


@pytest.mark.slow
def test_a_report_loses_nothing_on_a_narrow_terminal(cli, monkeypatch):
    printed = cli(
        "identify", "temperature", "--dim", 1, code=1, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "T -> T*s" in printed.stdout and "?" not in printed.stdout
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    print(ea.witness(1), ea.explain("logit"))
    assert b"W0 = " in stream.buffer.getvalue() and b"logit(sigma(t)) = t" in stream.buffer.getvalue()
