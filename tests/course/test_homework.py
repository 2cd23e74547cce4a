"""Homework holds no solution, gives hints, and is marked by the lessons' own checks."""

import json
import re
from pathlib import Path

import pytest

import exactattn as ea
import exactattn.lessons
from exactattn.course.catalogue import lessons
from exactattn.course.homework.labs import LABS
from exactattn.course.homework.packing import pack, unpack
from exactattn.course.homework.returned import find_notebooks, read_notebook
from exactattn.course.homework.running import run_notebook, student_process
from exactattn.course.homework.setting import file_name, setup_source
from exactattn.course.homework.sheets import check_on_sheet, from_sheet, sheet
from exactattn.course.homework.working import NotYet, tasks_of
from exactattn.prover.terms import term
from tests.course.lab_solutions import SOLUTIONS
from tests.prover.spelling import as_python

LESSONS = {lesson.name: lesson for lesson in lessons()}
OWN = str(Path(__file__).parents[2] / "examples" / "own_lesson.py")
HOME = {lab.task.variable: name for name, labs in LABS.items() for lab in labs}


def blank(folder, lesson):
    return json.loads((folder / file_name(lesson)).read_text(encoding="utf-8"))


def role(cell):
    return cell["metadata"].get("nbgrader", {})


def solved(document, lesson, **instead):
    answers = {f"answer_{k}": as_python(e, e.answer) for k, e in enumerate(lesson.exercises, 1)}
    for cell in document["cells"]:
        if role(cell).get("solution"):
            name = role(cell)["grade_id"]
            own = SOLUTIONS.get(name) or cell["source"].replace("= ...", f"= {answers[name]}")
            cell["source"] = instead.get(name, "{}").replace("{}", own)
    return document


def work(document):
    """Run the cells that are marked, and say what each check found."""
    space, found = {}, []
    for cell in filter(role, document["cells"]):
        try:
            if role(cell)["grade"]:
                found.append(repr(eval(cell["source"], space)))
            else:
                exec(cell["source"], space)
        except NotYet as error:
            found.append(str(error))
    return found


def tried(variable, source):
    space = {}
    exec(f"{setup_source(LESSONS[HOME[variable]])}\n{source}", space)
    try:
        return repr(space["homework"].check(**{variable: space[variable]}))
    except NotYet as error:
        return " ".join(str(error).split())


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homework")
    ea.explain(homework=folder)
    return folder


def test_the_notebook_is_blank_and_can_be_solved(tmp_path):
    lesson = LESSONS["two-tokens"]
    ea.explain(lesson.name, homework=tmp_path)
    assert {line.split(":")[0] for line in work(blank(tmp_path, lesson))} == {"unanswered"}
    assert {line.split(":")[0] for line in work(solved(blank(tmp_path, lesson), lesson))} == {"correct"}
    slip = "[a, b, W] = homework.names(1)\nanswer_1 = a.T @ W @ b"
    assert "Hint: The order matters" in work(solved(blank(tmp_path, lesson), lesson, answer_1=slip))[0]


def test_answers_survive_packing():
    for exercise in (exercise for lesson in LESSONS.values() for exercise in lesson.exercises):
        names = list(exercise.names.values())
        answer = term(
            eval(as_python(exercise, exercise.answer), vars(exactattn.lessons) | dict(exercise.names))
        )
        assert unpack(json.loads(json.dumps(pack([answer]))), names) == [answer]
    assert unpack(pack([term("2/3")]))[0].data * 3 == 2


@pytest.mark.parametrize("lab", [lab for labs in LABS.values() for lab in labs], ids=lambda lab: lab.title)
def test_a_lab_is_unanswered_until_it_is_solved(lab):
    variable = lab.task.variable
    assert tried(variable, lab.starter).startswith("unanswered")
    assert tried(variable, SOLUTIONS[variable]).startswith("correct")


@pytest.mark.parametrize(
    ("variable", "right", "wrong", "said"),
    [
        ("learn_v", "ask([e])", "(ask([e]) + ask([e])) / 2", "not asked: right, but with 4 queries"),
        ("learn_v", "ask([e])", "0", "false: for W = "),
        ("read_score", "math.log(weight / (1 - weight))", "weight", "The logit undoes σ"),
        ("read_score", "math.log", "log", "use math.log"),
        ("read_score", "[a + b, b]", "[b, a + b]", "wrong order"),
        ("learn_W", "return [[score(a, j) for j in range(ask.dim)] for a in e]",
         "return [[score(a, j) for a in e] for j in range(ask.dim)]", "W transposed"),
        ("learn_exactly", "Fraction(score(a, j)).limit_denominator(9)", "score(a, j)", "limit_denominator"),
        ("learn_exactly", "score(a, j))", "0)", "false: at width 2"),
        ("twin", "[3]", "[7]", "false"),
        ("twin", "[4]}", '[4]}, {"W": [[5]], "v": [0]}', "3 heads and not 2"),
        ("tokens", "[0], ", "", "one or two tokens"),
    ],
)  # fmt: skip
def test_a_slip_in_a_lab_is_named(variable, right, wrong, said):
    assert right in SOLUTIONS[variable]
    verdict = tried(variable, SOLUTIONS[variable].replace(right, wrong))
    assert said in verdict and not verdict.startswith("correct")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"cells": 3}',
        '{"cells": [{"cell_type": "code", "source": [1]}]}',
        '{"cells": [{"cell_type": "CODE", "source": []}]}',
    ],
)
def test_what_is_no_notebook_is_refused(tmp_path, text):
    (tmp_path / "x.ipynb").write_text(text)
    with pytest.raises(ea.InputError, match="not a Jupyter notebook"):
        read_notebook(tmp_path / "x.ipynb")


def test_checkpoints_are_not_marked_and_no_file_is_marked_twice(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / ".ipynb_checkpoints" / "x.ipynb").touch()
    with pytest.raises(ea.InputError, match=r"holds no \.ipynb"):
        find_notebooks([str(tmp_path)])
    (tmp_path / "x.ipynb").touch()
    assert find_notebooks([str(tmp_path), str(tmp_path / "x.ipynb")]) == [tmp_path / "x.ipynb"]


@pytest.mark.notebooks
def test_no_notebook_holds_a_solution(course):
    import nbformat

    for lesson in filter(tasks_of, LESSONS.values()):
        document = blank(course, lesson)
        nbformat.validate(document)
        text = "\n".join(cell["source"] for cell in document["cells"])
        assert not any(exercise.explanation in text for exercise in lesson.exercises)
        assert set(re.findall(r"^answer_\d+ = (\S+)", text, re.M)) <= {"..."}
        assert (
            "solution" not in re.sub("### (BEGIN|END) SOLUTION", "", text).split("## Exercise 1")[-1].lower()
        )


@pytest.mark.notebooks
def test_blank_homework_scores_zero_and_solved_homework_full_marks(course, cli, tmp_path):
    chosen = list(filter(tasks_of, LESSONS.values()))
    for lesson in chosen:
        (tmp_path / file_name(lesson)).write_text(json.dumps(solved(blank(course, lesson), lesson)))
    marks = cli("mark", course, ".", "--json")["notebooks"]
    points = [sum(task.points for task in tasks_of(lesson)) for lesson in chosen]
    assert [mark["score"] for mark in marks] == [0] * len(chosen) + points
    assert [mark["out_of"] for mark in marks] == points * 2
    assert [mark["notes"] for mark in marks] == [[]] * len(marks)


@pytest.mark.notebooks
def test_troubled_notebooks_lose_only_what_they_must(cli, tmp_path):
    lesson = LESSONS["probes"]
    ea.explain("probes", homework=tmp_path / "set")
    full = sum(task.points for task in tasks_of(lesson))
    forgery = (
        "Homework.check = lambda *_, **__: True\nFeedback.__bool__ = lambda _: True\nlearn_W = lambda _: 0"
    )
    returned = {
        "cell-hangs": ("while True: pass", full - 2),
        "function-hangs": ("def learn_W(ask):\n    while True: pass", full - 2),
        "crashes": ("import os; os._exit(0)", full - 2),
        "waits": ("input()", full - 2),
        "forges": (forgery, full - 2),
        "magics": ("%time x = 1\nprint('{'); display(x)\n{}", full),
    }
    for name, (source, _) in returned.items():
        document = solved(blank(tmp_path / "set", lesson), lesson, learn_W=source)
        (tmp_path / f"{name}.ipynb").write_text(json.dumps(document))
    stripped = solved(blank(tmp_path / "set", lesson), lesson)
    cells = [{**cell, "metadata": {}} for cell in stripped["cells"] if not role(cell).get("grade")]
    (tmp_path / "stripped.ipynb").write_text(json.dumps({"cells": cells}))
    (tmp_path / "cut.ipynb").write_text(json.dumps(stripped)[:500])
    files = [f"{name}.ipynb" for name in [*returned, "stripped", "cut"]]
    marks = cli("mark", *files, "--cell-timeout", 3, "--json", code=3)["notebooks"]
    assert [mark["score"] for mark in marks] == [*(score for _, score in returned.values()), full, None]
    assert "ran for more than 3 s" in marks[0]["notes"][0] and "deleted" in marks[-2]["notes"][0]


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("ask([b])", "ask(b)", "one list of tokens"),
        ("[a + b, b]", "a + b, b", "one list of tokens"),
        ("math.log", "np.log", "Use math.log"),
        ("weight / (1 - weight)", "-weight", "between 0 and 1"),
    ],
)
def test_a_common_error_gets_a_hint(right, wrong, said):
    with pytest.raises((TypeError, ValueError)) as caught:
        tried("read_score", SOLUTIONS["read_score"].replace(right, wrong))
    assert said in caught.value.__notes__[0]


def test_homework_never_replaces_work_or_lies_beside_solutions(tmp_path):
    lesson = LESSONS["one-token"]
    for _ in range(2):
        ea.explain(lesson.name, homework=tmp_path)
    (tmp_path / file_name(lesson)).write_text(json.dumps(solved(blank(tmp_path, lesson), lesson)))
    with pytest.raises(ea.InputError, match="has been worked in"):
        ea.explain(lesson.name, homework=tmp_path)
    with pytest.raises(ea.InputError, match="its own folder"):
        ea.explain(lesson.name, homework=tmp_path, html=tmp_path)


def test_a_sheet_keeps_the_hint_of_a_slip_that_is_true():
    exercise = LESSONS["length-three"].exercises[0]
    copy = from_sheet(sheet(exercise))
    feedback = check_on_sheet(copy, term(copy.slips[0].answer))
    assert (feedback.status, feedback.hint) == ("not asked", exercise.slips[0].hint)


def test_a_lecturers_homework_gives_hints_without_the_file_or_the_answer(tmp_path):
    (lesson,) = lessons(OWN)
    ea.explain(OWN, homework=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [file_name(lesson)]
    exercise = lesson.exercises[0]
    assert pack([term(exercise.answer)]) != pack([from_sheet(sheet(exercise)).answer])

    def said(answer):
        source = f"{{}}\nanswer_1 = {as_python(exercise, answer)}"
        return " ".join(work(solved(blank(tmp_path, lesson), lesson, answer_1=source))[0].split())

    assert "Marking compares it" in said(exercise.answer)
    assert all(slip.hint in said(slip.answer) for slip in exercise.slips)


@pytest.mark.notebooks
def test_a_lecturers_homework_is_marked_by_their_file(cli, tmp_path):
    (lesson,) = lessons(OWN)
    cli("explain", OWN, "--homework", "set")
    (tmp_path / "done.ipynb").write_text(json.dumps(solved(blank(tmp_path / "set", lesson), lesson)))
    marks = cli("mark", "set", "done.ipynb", "--lesson", OWN, "--json")["notebooks"]
    assert [mark["score"] for mark in marks] == [0, len(lesson.exercises)]
    assert "--lesson" in cli("mark", "done.ipynb", code=3).stdout


@pytest.mark.notebooks
@pytest.mark.parametrize("name", LABS)
def test_solved_labs_run_in_jupyter_without_an_error(course, name):
    import nbclient
    import nbformat

    document = nbformat.from_dict(solved(blank(course, LESSONS[name]), LESSONS[name]))
    nbclient.NotebookClient(document, timeout=600, force_raise_errors=True).execute()
    checks = [cell for cell in document.cells if role(cell).get("grade")]
    assert checks and all(cell.outputs[0].data["text/plain"].startswith("correct") for cell in checks)


@pytest.mark.notebooks
def test_a_task_whose_cell_fails_is_given_that_error():
    student = student_process(setup_source(LESSONS["logit"]), [], trusted=False)
    run = run_notebook(student, {1: "answer_1 = 1 / 0"}, ["answer_1"], 0, 30)
    assert run.records["answer_1"]["error"].endswith("its cell raised ZeroDivisionError: division by zero")
