"""`explain`: the terminal, the book and the notebooks."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest
from exactattn.proofs import NAMES, logit, model, one_token
from typer.testing import CliRunner

import exactattn
from exactattn.cli import app
from exactattn.course.book import OPENING, book
from exactattn.course.catalogue import lessons
from exactattn.course.notebooks import notebook, work_through
from exactattn.course.notes import lecture_notes
from exactattn.course.page import page
from exactattn.display.variables import runs
from exactattn.prover.checking import Checker
from exactattn.prover.lesson import identity
from exactattn.prover.terms import eq


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    return exactattn.explain(html=folder, notebooks=folder)


@pytest.fixture
def folder(everything):
    return Path(everything.files[0]).parent


def body_of(text):
    return ElementTree.fromstring(text[text.index("<body>") : text.index("</html>")])


def test_every_lesson_is_proved(everything):
    found = [(x["name"], x["status"]) for x in everything.to_json()["lessons"]]
    assert everything and found == [(name, "proved") for name in NAMES]


def test_the_terminal_hides_the_solution():
    shown = CliRunner().invoke(app, ["explain", "logit"]).stdout
    assert "read(a, b) = aᵀWb" in shown and "weakest label beneath the conclusion: sympy identity" in shown
    assert "Solution" not in shown and "--solution" in shown
    solved = CliRunner().invoke(app, ["explain", "logit", "--solution", "--json"]).stdout
    assert " ".join(logit.LESSON.solution.text.split()[:5]) in json.loads(solved)["text"].split("Solution")[1]


def test_the_book_is_whole_and_needs_no_network(folder):
    texts = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.html")}
    order = [OPENING, *(f"{name}.html" for name in NAMES)]
    assert [
        link.get("href") for link in body_of(texts["index.html"]).findall(".//ul[@class='contents']/li/a")
    ] == order
    for this, following in pairwise(order):
        assert body_of(texts[this]).find("nav/a[@rel='next']").get("href") == following
    for text in texts.values():
        for target, place in re.findall(r'(?:href|src)="(?!data:)([^"#]*)#?([^"]*)"', text):
            assert not target or (folder / target).is_file()
            assert not place or f'id="{place}"' in texts.get(target, text)
    for lesson in lessons():
        solutions = body_of(texts[f"{lesson.name}.html"]).findall(".//details[@class='solution']")
        assert len(solutions) == len(lesson.exercises)
        assert all(each.get("open") is None and list(each.iter("math")) for each in solutions)
    [font] = re.findall(r'url\("?([^")]*)|@import', (folder / "book.css").read_text(encoding="utf-8"))
    assert (folder / font).is_file()


def test_steps_link_to_the_steps_they_use(folder):
    steps = body_of((folder / "logit.html").read_text(encoding="utf-8")).iter("section")
    links = [[link.get("href") for link in step.findall("p[@class='note']/a")][1:] for step in steps][:4]
    assert links == [[], [], ["two-tokens.html#step-4"], ["logit.html#step-2", "logit.html#step-3"]]
    alone = book([page(logit.LESSON, Checker())])["logit.html"]
    assert "step 4 of “Two tokens give a sigmoid”" in alone and "two-tokens.html" not in alone


def test_the_terminal_lists_the_parts(everything):
    listed = re.findall(r"^  (\S+)  ", everything.text, re.MULTILINE)
    assert listed == list(NAMES) and "Part 1. One head, exactly (Theorem 4.1):" in everything.text


def test_a_lesson_in_no_part_comes_last():
    mine = replace(one_token.LESSON, name="mine")
    made = book([page(mine, Checker()), page(logit.LESSON, Checker())])
    headings = [heading.text for heading in body_of(made["index.html"]).iter("h2")]
    assert headings[:2] == ["Part 1. One head, exactly", "Further lessons"]
    assert "<h1>2. " in made["mine.html"]


def test_only_a_failed_check_gets_a_badge(folder):
    assert 'class="stamp' not in (folder / "logit.html").read_text(encoding="utf-8")
    wrong = identity("A slip.", eq(model.t, 2 * model.t))
    made = book([page(replace(logit.LESSON, body=[wrong], conclusion=[wrong]), Checker())])
    step = body_of(made["logit.html"]).find(".//section")
    assert step[-1].get("class") == "stamp refuted" and "by sympy" not in "".join(step.itertext())
    assert "logit is refuted" in made["index.html"] and "Every lesson here" not in made["index.html"]


def test_text_is_escaped():
    nasty = "<script>alert(1)</script> & $x$"
    lesson = replace(one_token.LESSON, title=nasty, idea=nasty, claim=nasty, exercise=nasty)
    made = page(lesson, Checker())
    for name, text in book([made]).items():
        assert not name.endswith(".html") or "<script>" not in text
        assert name not in ("index.html", "one-token.html") or nasty in "".join(body_of(text).itertext())
    assert "<script" not in notebook(made) and "$x$" not in notebook(made)


@pytest.mark.slow
def test_core_dependencies_give_the_same_bytes(folder, tmp_path):
    """In another process, with another hash seed, and with the optional packages out of reach."""
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['matplotlib', 'nbformat', 'IPython', 'scipy', 'cvxpy']))\n"
        "import exactattn\n"
        "assert exactattn.explain('two-tokens', html='.', notebooks='.')\n"
    )
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    exactattn.explain("two-tokens", html=tmp_path / "again")
    assert (tmp_path / "two-tokens.ipynb").read_bytes() == (folder / "two-tokens.ipynb").read_bytes()
    assert (tmp_path / "two-tokens.html").read_bytes() == (tmp_path / "again/two-tokens.html").read_bytes()


def test_bad_destinations(tmp_path):
    (tmp_path / "file").write_text("mine")
    for options in ({"html": tmp_path / "file"}, {"notebooks": ""}, {"html": True}, {"solution": True}):
        with pytest.raises(exactattn.InputError):
            exactattn.explain(**options)
    assert (tmp_path / "file").read_text() == "mine"


def test_a_student_can_change_the_numbers(capsys):
    work_through(logit.LESSON.example, {"W": [[0, "1/3"], [0, 0]]})
    assert "read(a, b) = 1/3" in capsys.readouterr().out
    work_through(logit.LESSON.example, {"v": [0, 1]})
    assert "read(a, b) is undefined" in capsys.readouterr().out
    for numbers in ({"V": [1, 2]}, {"v": ["__import__('os')", 1]}, {"v": [1, 2, 3]}, {"v": 1}, {"v": []}):
        with pytest.raises(exactattn.InputError):
            work_through(logit.LESSON.example, numbers)


def test_notebook_formulas_are_plain_latex(folder):
    for name in NAMES:
        cells = json.loads((folder / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
        formulas = [x for cell in cells for x in re.findall(r"\$(.*?)\$", cell["source"])]
        assert formulas and all(x.isascii() and x.count("{") == x.count("}") for x in formulas)


@pytest.mark.notebooks
@pytest.mark.parametrize("name", NAMES)
def test_the_notebooks_run(folder, name):
    import nbclient
    import nbformat

    document = nbformat.read(folder / f"{name}.ipynb", as_version=4)
    nbformat.validate(document)
    nbclient.NotebookClient(document, timeout=600).execute()
    assert all(cell.outputs for cell in document.cells[2:] if cell.cell_type == "code")
    assert document.cells[-1].outputs[0].data["text/plain"].startswith("proved")


def test_a_conclusion_shows_its_hypotheses_and_what_is_left_out(everything):
    said = {p.lesson.name: " ".join(p.text(False).split("Conclusion")[1].split()) for p in everything.pages}
    assert (
        "Here m and n are whole numbers" in said["two-queries"] and "where Promise ⇔ B ≥ 1" in said["noise"]
    )
    assert "Left to Coq. Step 7" in said["converse"] and "Cited. The theorem above" in said["lower-bound"]
    assert all("Left out." in said[name] for name in ("labels", "rotation", "cross", "two-queries"))
    assert not any(step.method.value == "Coq name" for p in everything.pages for step in p.lesson.conclusion)


def test_a_term_is_linked_at_its_first_use_alone(folder):
    links = body_of((folder / "logit.html").read_text(encoding="utf-8")).findall(".//a[@class='term']")
    places = [link.get("href") for link in links]
    assert "glossary.html#sigmoid" in places and len(set(places)) == len(places)


@pytest.mark.parametrize(
    ("sentence", "variables"),
    [
        ("Choose an a whose signal a·v is not zero, as a rule.", ["a", "a", "v"]),
        (
            "A head's W, or Wb, is in `a b c`. It's z′₁ and ε_W; ReLU is not, nor log₂.",
            ["W", "Wb", "z′₁", "ε_W"],
        ),
    ],
)
def test_variables_are_told_from_words(sentence, variables):
    found = list(runs(sentence))
    assert [run for run, is_one in found if is_one] == variables and "".join(
        run for run, _ in found
    ) == sentence


def test_a_book_does_not_show_its_authors_folder(tmp_path):
    own = Path(__file__).parents[2] / "examples" / "own_lesson.py"
    written = exactattn.explain(own, html=tmp_path).files
    assert not any(str(own.parent).encode() in Path(path).read_bytes() for path in written)


@pytest.mark.latex
def test_lecture_notes_compile_and_keep_text_as_text(everything, tmp_path):
    nasty = r"\input{secret} & $x$ 100% #1 ~ ^ 日本 `\end{document}`"
    own = page(replace(one_token.LESSON, title=nasty, idea=nasty), Checker())
    notes = lecture_notes([*everything.pages, own], solution=True)
    (tmp_path / "notes.tex").write_text(notes, encoding="ascii")
    subprocess.run(["pdflatex", "-halt-on-error", "notes.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert notes.count("U+") == 4 and notes.count(r"\end{document}") == 1


@pytest.mark.parametrize("name", ["index", "glossary", "search"])
def test_no_lesson_takes_the_place_of_the_books_own_pages(name):
    with pytest.raises(exactattn.InputError, match="another name"):
        book([page(replace(one_token.LESSON, name=name), Checker())])
