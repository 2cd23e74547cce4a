"""Lessons in files of the user's own."""

import json
import re
import sys
from pathlib import Path

import pytest

import exactattn
import exactattn.lessons

ROOT = Path(__file__).parents[2]
SOURCE = (ROOT / "examples" / "own_lesson.py").read_text(encoding="utf-8")
WITH_PART = ("from exactattn.lessons import *\n" + SOURCE.replace("{", "{{").replace("}", "}}")).replace(
    "body=[", "body=[{}, "
)


def written(tmp_path, source, name="mine.py"):
    (tmp_path / name).write_text(source, encoding="utf-8")
    return tmp_path / name


@pytest.mark.slow
def test_the_commands_take_a_file(cli, tmp_path):
    written(tmp_path, f"print('noise')\n{SOURCE}")
    assert cli("prove", "mine.py", "--json")["lessons"][0]["name"] == "ties"
    shown = cli("explain", "mine.py").stdout
    assert "Spotting a zero score" in shown and "explain mine.py --solution" in " ".join(shown.split())


def test_a_careless_lesson_is_not_proved_and_gets_a_hint(tmp_path):
    result = exactattn.prove(written(tmp_path, SOURCE.replace("    ne(a.T @ v, 0),\n", "")))
    assert result.status == "refuted" and "a·v ≠ 0" in dict(result.lessons[0].findings)["step 2"].hint


def test_a_notebook_runs_away_from_the_files_that_it_was_made_from(tmp_path, monkeypatch):
    neighbour = written(tmp_path, "TITLE = 'Borrowed'", "my_titles.py")
    path = written(
        tmp_path, "import my_titles\n" + SOURCE.replace('"Spotting a zero score"', "my_titles.TITLE")
    )
    search_path = list(sys.path)
    assert exactattn.explain(path, html=tmp_path / "book", notebooks=tmp_path / "notes")
    assert "Borrowed" in (tmp_path / "book" / "ties.html").read_text(encoding="utf-8")
    assert sys.path == search_path and "my_titles" not in sys.modules
    path.unlink()
    neighbour.unlink()
    monkeypatch.chdir(tmp_path / "notes")
    names = {}
    for cell in json.loads(Path("ties.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec(cell["source"].replace("from IPython.display import SVG", ""), names)
    assert names["result"].status == "proved"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "defines no LESSON"),
        ("LESSON = 3", "LESSON is 3"),
        ("\nLESSON = (", "line 2"),
        ("\n\nundefined", "line 3: NameError"),
        ("raise SystemExit(0)", "line 1: the file exits"),
        ("\0", "null bytes"),
        (SOURCE.replace("eq(mean, b.T", "mean == (b.T"), r"line \d+: .*Write eq\(x, y\)"),
        (SOURCE.replace('"ties"', '"../ties"'), "no page can be called"),
        (SOURCE.replace('"ties"', '"index"'), "no page can be called"),
        (SOURCE.replace('"ties"', "None"), "are text"),
        (SOURCE.replace("conclusion=[tie]", "conclusion=tie"), "is a list"),
        (SOURCE.replace("showing=[a.T @ v,", "showing=[two_tokens.s,"), "an example shows s"),
        (WITH_PART.format("Plot('', score, (0, 1), [score])"), "one real symbol"),
        (WITH_PART.format("Plot('', two_tokens.s, (0, 1), [score])"), "a plot depends on a"),
        (WITH_PART.format("Definitions('', [score])"), "made by Function"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, source, words):
    with pytest.raises(exactattn.InputError, match=rf"mine\.py.*{words}"):
        exactattn.prove(written(tmp_path, source))


def test_encodings(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    assert exactattn.lessons.load_lesson(tmp_path / "mine.py").name == "ties"
    (tmp_path / "mine.py").write_text(SOURCE, encoding="utf-16")
    with pytest.raises(exactattn.InputError, match="save it as UTF-8"):
        exactattn.lessons.load_lesson(tmp_path / "mine.py")


def test_a_missing_file_is_bad_input(cli):
    assert "check the path" in cli("explain", "absent.py", code=2).stderr


def test_the_guide_has_every_public_name():
    page = (ROOT / "docs" / "writing-lessons.md").read_text(encoding="utf-8")
    assert [name for name in exactattn.lessons.__all__ if not re.search(rf"`{name}[`(]", page)] == []
