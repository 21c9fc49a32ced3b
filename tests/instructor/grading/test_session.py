"""Whole runs: from `rlcamp submit` to the gradebook, interrupted, repeated and bundled."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from rlcamp.course.folder import Course
from rlcamp.course.keys import Key
from rlcamp.course.recording import declared_labs, record_lab
from rlcamp.grading.sections import sections

ROOT = Path(__file__).parents[3]
KEY = Key.read(ROOT / "labs/keys")
RIGHT = "def total_reward(rewards): return sum(rewards)\n"
ONE = "--labs", "total_reward"


def write_class(folder, **students):
    for name, text in students.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "tour.py").write_text(text)
    return folder


def test_all_that_passes_the_check_passes_grading(
    solved, answer, rlcamp, grade, tmp_path, protection
):
    (solved.root / "aid.py").write_text("def add(xs): return sum(xs)")
    answer("tour", "import aid\ndef total_reward(rewards): return aid.add(rewards)")
    (tmp_path / "in").mkdir()
    total = sum(exercise.points for exercise in KEY.exercises.values())
    assert f"{total} of {total} points" in rlcamp("submit", "--out", tmp_path / "in/me.zip").stdout
    assert rlcamp("submit", "--out", tmp_path / "in/me.zip").returncode == 2
    graded = grade(tmp_path / "in", tmp_path / "out", "--sandbox", protection)
    assert graded.rows["me"] == {name: str(x.points) for name, x in KEY.exercises.items()} | {
        "total": str(total)
    }
    assert protection in graded.said.lower()


# The public key already holds every answer that these can give.
FEW_ANSWERS = {"league.policy_for_agent", "league.should_freeze"}


@pytest.mark.parametrize("lab", KEY.labs)
def test_a_secret_key_has_fresh_inputs(lab):
    fresh = record_lab(Course(ROOT), lab, declared_labs(Course(ROOT), [lab])[lab], seed=2**100)
    for exercise in fresh.exercises:
        public = KEY.exercises[exercise.name].cases
        if exercise.name == "clinic.which_bugs":  # a quiz, which takes no input
            continue
        known = [case.inputs for case in public]
        pairs = zip(exercise.cases, public, strict=False)
        surprises = [x.inputs not in known and x.expected != old.expected for x, old in pairs]
        assert sum(surprises) >= 2, exercise.name
        if exercise.name not in FEW_ANSWERS:
            answers = [case.expected for case in public]
            assert sum(x.expected not in answers for x in exercise.cases) >= 2, exercise.name


def test_every_exercise_has_a_section_to_teach_again():
    assert set(sections(Course(ROOT))) == set(KEY.exercises)


def test_a_regrade_redoes_only_what_changed_and_keeps_the_instructors_work(grade, tmp_path):
    students = {
        "a": RIGHT,
        "b": "def total_reward(rewards): return 0",
        "=c": RIGHT + "#",
        "gone": "",
    }
    download, out = write_class(tmp_path / "in", **students), tmp_path / "out"
    first = grade(download, out, *ONE)
    assert [(name, row["total"]) for name, row in first.rows.items()] == [
        *[("'=c", "1"), ("a", "1"), ("b", "0"), ("gone", "0")]
    ]
    seed = (out / ".grading/secret.json").read_text()
    with (out / "adjustments.csv").open("a") as file:
        file.write("b,total_reward,0.5,nearly\n'=c,,-0.25,late\n")
    with (out / "grades.csv").open("a") as file:
        file.write("my own note\n")
    write_class(download, a="def total_reward(rewards): return 1")
    shutil.rmtree(download / "gone")
    for said in ("Graded 1, and 2 unchanged", "Graded 0, and 3 unchanged"):
        again = grade(download, out, *ONE)
        assert said in again.said
        assert {name: row["total"] for name, row in again.rows.items()} == {
            **{"'=c": "0.75", "a": "0", "b": "0.5"}
        }
    assert (out / ".grading/secret.json").read_text() == seed
    assert "nearly" in (out / "feedback/b.html").read_text("utf-8")
    assert not (out / "feedback/gone.html").exists()
    (backup,) = out.glob("grades-edited-*.csv")
    assert "my own note" in backup.read_text()


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_killed_midway_it_resumes_to_the_same_grades(grade, tmp_path, how):
    slow = "import time\ndef total_reward(rewards): time.sleep(0.03); return sum(rewards) * {}\n#{}"
    download = write_class(tmp_path / "in", **{f"s{i}": slow.format(i % 2, i) for i in range(8)})
    out = tmp_path / "out"
    command = grade.command(download, out, *ONE, "--jobs", 1)
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(out.glob(".grading/results/*.json"))) < 2:
            time.sleep(0.01)
        process.send_signal(getattr(signal, how))
        assert how == "SIGKILL" or "the same command resumes" in process.stderr.read()
    saved = len(list(out.glob(".grading/results/*.json")))
    assert 2 <= saved < 8 and not (out / "grades.csv").exists()
    assert f"Graded {8 - saved}, and {saved} unchanged" in grade(download, out, *ONE).said
    straight = grade(download, tmp_path / "straight", *ONE)
    assert (out / "grades.csv").read_bytes() == (straight.out / "grades.csv").read_bytes()
    assert [row["total"] for row in straight.rows.values()] == ["0", "1"] * 4


def working_in(folder):
    """The processes whose current folder is under `folder`."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [link] * (str(folder) in os.readlink(link))
    return found


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_leaves_no_process_and_no_scratch(grade, tmp_path, protection, how):
    hang = "def total_reward(rewards):\n    open('begun', 'w')\n    while True: pass"
    download, scratch = write_class(tmp_path / "in", a=hang), tmp_path / "scratch"
    scratch.mkdir()
    command = grade.command(
        download, tmp_path / "out", *ONE, "--sandbox", protection, "--timeout", 99
    )
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        while process.poll() is None and not list(scratch.glob("*/*/work/begun")):
            time.sleep(0.05)
        assert working_in(scratch)
        process.send_signal(getattr(signal, how))
    for _ in range(200):
        if working_in(scratch):
            time.sleep(0.1)
    assert working_in(scratch) == [] and not list(scratch.rglob("*.py"))


def test_a_penalty_alone_gives_a_refused_student_no_mark(grade, tmp_path):
    download = write_class(tmp_path / "in", a=RIGHT)
    (download / "b.zip").write_text("damaged")
    (tmp_path / "book.csv").write_text("Student,ID,Section,W (1)\na,1,,\nb,2,,5\n")
    (tmp_path / "late.csv").write_text("student,exercise,points\nb,,-1\n")
    options = "--gradebook", tmp_path / "book.csv", "--adjustments", tmp_path / "late.csv"
    graded = grade(download, tmp_path / "out", *ONE, *options)
    assert (graded.out / "gradebook.csv").read_text().split()[-2:] == ["a,1,,1", "b,2,,5"]


def test_trusted_code_is_graded_and_the_reports_say_so(grade, tmp_path):
    graded = grade(write_class(tmp_path / "in", a=RIGHT), tmp_path / "out", *ONE, "--trust")
    assert graded.rows["a"]["total"] == "1"
    for name in ("class.html", "feedback/a.html", "gradescope/a/results.json"):
        assert "Sandbox: NONE" in (graded.out / name).read_text("utf-8")


def test_a_grades_csv_of_someone_elses_is_not_overwritten(rlcamp, tmp_path):
    (tmp_path / "grades.csv").write_text("mine")
    download = write_class(tmp_path / "in", a=RIGHT)
    result = rlcamp("grade", download, "--out", tmp_path, "--trust", cwd=ROOT)
    assert result.returncode == 2 and (tmp_path / "grades.csv").read_text() == "mine"


def test_the_example_class_goes_from_download_to_gradebook(grade, tmp_path):
    folder = tmp_path / "example"
    subprocess.run([sys.executable, ROOT / "benchmarks/example_class.py", folder, "3"], check=True)
    options = "--assignment", folder / "week1.toml", "--gradebook", folder / "canvas.csv"
    graded = grade(folder / "submissions.zip", folder / "out", *options)
    book = (graded.out / "gradebook.csv").read_text("utf-8").splitlines()[2:]
    full = float(graded.rows["student001"]["total"])
    expected = [round(100 * float(row["total"]) / full, 2) for row in graded.rows.values()]
    assert [float(line.rpartition(",")[2]) for line in book] == expected and min(expected) < 100


def test_the_gradescope_bundle_grades_a_submission(grade, rlcamp, tmp_path):
    assert rlcamp("bundle", tmp_path / "b.zip", "--labs", "tour", cwd=ROOT).returncode == 0
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        bundle.extractall(tmp_path / "source")
    (tmp_path / "source/course/.venv").symlink_to(sys.prefix)  # in place of running setup.sh
    (tmp_path / "results").mkdir()
    write_class(tmp_path, submission=RIGHT)
    env = os.environ | {"AUTOGRADER": str(tmp_path)}
    subprocess.run(["bash", tmp_path / "source/run_autograder"], env=env, check=True)
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert results["score"] == 1
    assert [(x["name"], x["status"], x["visibility"]) for x in results["tests"]] == [
        ("tour.total_reward", "passed", "visible"),
        ("tour.split_episodes", "failed", "visible"),
    ]
