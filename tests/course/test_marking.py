"""Marking does no harm, and nbgrader can release and grade the homework."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import exactattn as ea
from exactattn.course.catalogue import lessons
from exactattn.course.homework.setting import file_name
from tests.course.lab_solutions import SOLUTIONS
from tests.course.test_homework import LESSONS, OWN, blank, role, solved
from tests.prover.spelling import as_python

pytestmark = pytest.mark.notebooks
LESSON = LESSONS["two-tokens"]


@pytest.fixture
def hand_in(tmp_path):
    """Solved homework in a folder of its own, with further cells at its end."""

    def write(*sources):
        ea.explain(LESSON.name, homework=(folder := tmp_path / "returned"))
        document = solved(blank(folder, LESSON), LESSON)
        document["cells"] += [{"cell_type": "code", "source": source} for source in sources]
        (folder / file_name(LESSON)).write_text(json.dumps(document))
        return folder

    return write


def errors(mark):
    return [note.partition(" raised ")[2].partition(":")[0] for note in mark["notes"]]


def test_a_notebook_is_marked_without_reaching_anything_of_the_lecturers(cli, tmp_path, hand_in):
    (home := tmp_path / "home").mkdir()
    (home / "grades.txt").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = {
            f"open({str(home / 'grades.txt')!r}).read()": "FileNotFoundError",
            f"open({str(home / 'planted.txt')!r}, 'w')": "FileNotFoundError",
            "open(exactattn.__file__, 'a')": "Error",
            "open('link.py').read()": "FileNotFoundError",
            "import os; os.environ['TOKEN']": "KeyError",
            f"import socket; socket.create_connection({server.getsockname()}, 2)": "ConnectionRefusedError",
            "bytearray(3 * 2**30)": "MemoryError",
            "for k in range(3): open(f'big{k}', 'wb').write(bytes(2**25))": "OSError",
            "import subprocess; [subprocess.Popen(['sleep', '5']) for _ in range(16)]": "BlockingIOError",
        }
        folder = hand_in(*attempts, "print('x' * 10**8)")
        (folder / "link.py").symlink_to(home / "grades.txt")
        environment = os.environ | {"HOME": str(home), "TOKEN": "private"}
        (mark,) = cli("mark", folder, "--json", env=environment)["notebooks"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert mark["score"] == mark["out_of"] and not (home / "planted.txt").exists()
    assert all(found.endswith(kind) for found, kind in zip(errors(mark), attempts.values(), strict=True))


@pytest.mark.parametrize("flags", [[], ["--trusted"]])
def test_a_notebook_imports_its_own_files_and_plots(cli, hand_in, flags):
    plot = "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.savefig('p.png'); plt.show()"
    folder = hand_in("import helper; assert helper.x == 1", plot, f"%matplotlib inline\n{plot}")
    (folder / "helper.py").write_text("x = 1")
    assert cli("mark", folder, "--json", *flags)["notebooks"][0]["notes"] == []


def test_the_lecturers_lesson_is_not_shown_to_a_notebook_beside_it(cli, hand_in):
    folder = hand_in("open('own.py')")
    (folder / "own.py").write_bytes(Path(OWN).read_bytes())
    (mark,) = cli("mark", folder, "--lesson", folder / "own.py", "--json")["notebooks"]
    assert errors(mark) == ["FileNotFoundError"]


def test_without_a_sandbox_nothing_is_run(cli, tmp_path, hand_in):
    folder, environment = hand_in(f"open({str(tmp_path / 'ran')!r}, 'w')"), os.environ | {"PATH": ""}
    assert "install bubblewrap" in cli("mark", folder, code=2, env=environment).stderr
    assert not (tmp_path / "ran").exists()
    cli("mark", folder, "--trusted", env=environment)
    assert (tmp_path / "ran").exists()


def nbgrader(course, *arguments, **environment):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    environment["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(command, cwd=course, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def score(course, student):
    from nbgrader.api import Gradebook

    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        return book.find_submission("set", student).score


def submit(course, student, lesson, fill):
    document = blank(course / "release" / "set", lesson)
    for cell in (cell for cell in document["cells"] if role(cell).get("solution")):
        cell["source"] = fill(role(cell)["grade_id"], "".join(cell["source"]))
    (folder := course / "submitted" / student / "set").mkdir(parents=True)
    (folder / file_name(lesson)).write_text(json.dumps(document))


def answering(lesson):
    answers = {f"answer_{k}": as_python(e, e.answer) for k, e in enumerate(lesson.exercises, 1)}

    def fill(name, source):
        assert name in source
        return SOLUTIONS.get(name) or source.replace(
            "raise NotImplementedError()", f"{name} = {answers[name]}"
        )

    return fill


def test_nbgrader_releases_and_grades_the_homework(tmp_path):
    lesson = LESSONS["logit"]
    ea.explain(lesson.name, homework=tmp_path / "source" / "set")
    nbgrader(tmp_path, "generate_assignment", "set")
    submit(tmp_path, "idle", lesson, lambda name, source: source)
    submit(tmp_path, "keen", lesson, answering(lesson))
    nbgrader(tmp_path, "autograde", "set")
    assert (score(tmp_path, "idle"), score(tmp_path, "keen")) == (0, 4)


def test_nbgrader_gives_no_marks_for_what_is_not_shown(tmp_path):
    (lesson,) = lessons(OWN)
    ea.explain(OWN, homework=tmp_path / "source" / "set")
    nbgrader(tmp_path, "generate_assignment", "set")
    submit(tmp_path, "keen", lesson, answering(lesson))
    nbgrader(tmp_path, "autograde", "set")
    assert score(tmp_path, "keen") == 0
    nbgrader(tmp_path, "autograde", "set", "--force", EXACTATTN_LESSON=OWN)
    assert score(tmp_path, "keen") == len(lesson.exercises)
