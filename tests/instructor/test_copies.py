"""What leaves the repository: a release, a wheel, an sdist, a git install."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import nbformat
import pytest

from rlcamp.course import copies
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key
from rlcamp.errors import InputError

COURSE = Course(Path(__file__).parents[2])
SECRET = "next_values = np.concatenate([values[1:], [final_value]])"


def run(*command, **options):
    env = {name: value for name, value in os.environ.items() if name != "RLCAMP_COURSE"}
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=env, **options
    )


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def fill_in(folder, *labs):
    for lab in labs:
        shutil.copy(COURSE.solutions / f"{lab}.py", folder / "labs")


@pytest.fixture
def checkout(tmp_path):
    """An instructor's checkout, in which the answers have been typed into labs/."""
    ignored = shutil.ignore_patterns(".venv*", ".git", ".rlcamp", ".*_cache", "__pycache__", "runs")
    root = shutil.copytree(COURSE.root, tmp_path / "checkout", ignore=ignored)
    fill_in(root, "gae")
    assert SECRET in (root / "labs/gae.py").read_text()
    return Course(root)


def test_a_release_holds_no_answer(checkout, tmp_path):
    lesson = copies.lessons(checkout)[3]
    notebook = nbformat.read(lesson, as_version=4)
    cell = next(cell for cell in notebook.cells if cell.cell_type == "code")
    cell.outputs = [nbformat.v4.new_output("stream", text=SECRET)]
    nbformat.write(notebook, lesson)
    copies.release(checkout, tmp_path / "out")
    paths = list((tmp_path / "out").rglob("*"))
    assert not {"solutions", "instructor", ".git"} & {path.name for path in paths}
    assert not [path for path in paths if path.is_file() and SECRET.encode() in path.read_bytes()]
    with pytest.raises(InputError, match="not empty"):
        copies.release(checkout, tmp_path / "out")


def test_a_release_refuses_a_stale_key(checkout, tmp_path, rlcamp):
    with (checkout.solutions / "tour.py").open("a") as file:
        file.write("# new\n")
    assert "tour.json" in rlcamp("release", tmp_path / "out", cwd=checkout.root).stderr
    assert not (tmp_path / "out").exists()


def test_nbval_grades_lesson_03_in_a_release(tmp_path, rlcamp):
    out = tmp_path / "out"
    assert rlcamp("release", out, "--reveal", "returns", cwd=COURSE.root).returncode == 0
    nbval = sys.executable, "-m", "pytest", "--nbval-lax", "notebooks/03_gae.ipynb"
    on_stubs = run(*nbval, cwd=out)
    assert on_stubs.returncode == 1 and "gae.td_errors does not pass yet (todo)" in on_stubs.stdout
    fill_in(out, "gae")
    succeed(*nbval, cwd=out)
    with (out / "labs/gae.py").open("a") as file:
        file.write("def normalize_advantages(a): return (a - a.mean(0)) / (a.std(0) + 1e-8)")
    (row,) = json.loads(rlcamp("check", "normalize_advantages", "--json", cwd=out).stdout)
    assert row["mistake"] == "normalise-wrong-axis"


@pytest.mark.installs
@pytest.mark.skipif(os.name == "nt", reason="kills a process group")
def test_run_py_recovers_from_an_interrupted_install(tmp_path):
    out = tmp_path / "a folder"
    copies.release(COURSE, out)
    command = [sys.executable, out / "run.py", "check", "tour", "--json"]
    with subprocess.Popen(command, start_new_session=True) as first:
        while first.poll() is None and not list(out.glob(".venv/lib/*/site-packages/numpy")):
            time.sleep(0.05)
        os.killpg(first.pid, signal.SIGKILL)
    second = run(*command, cwd=tmp_path)
    assert "did not finish" in second.stderr
    assert [row["status"] for row in json.loads(second.stdout)] == ["todo", "todo"]
    assert run(*command).stderr == ""
    assert " passed" in succeed(sys.executable, out / "run.py", "test", "-k", "mdps")


@pytest.mark.skipif(os.name == "nt", reason="a shell script stands in for the old Python")
def test_run_py_leaves_an_environment_with_an_old_python_alone(tmp_path):
    copies.release(COURSE, tmp_path / "out")
    old = tmp_path / "out/.venv/bin/python"
    old.parent.mkdir(parents=True)
    old.write_text("#!/bin/sh\nexit 1\n")
    old.chmod(0o755)
    result = run(sys.executable, tmp_path / "out/run.py", "check")
    assert result.returncode == 1 and "has an older Python. Delete that folder" in result.stderr
    assert old.exists()


@pytest.mark.installs
def test_plain_pip_installs_a_wheel_and_a_git_url_without_chainer(checkout, tmp_path):
    venv, dist = tmp_path / "venv", tmp_path / "dist"
    scripts = venv / ("Scripts" if os.name == "nt" else "bin")
    succeed(sys.executable, "-m", "venv", venv)
    succeed(scripts / "pip", "install", "build")
    succeed(scripts / "python", "-m", "build", "--outdir", dist, checkout.root)
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(sdist) as tarred:
        files = {name: zipped.read(name) for name in zipped.namelist()}
        files |= {member.name: tarred.extractfile(member).read() for member in tarred}
    assert not [
        name for name, data in files.items() if "solutions" in name or SECRET.encode() in data
    ]

    git = "git", "-C", checkout.root, "-c", "user.name=test", "-c", "user.email=test@example.com"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "test"]):
        succeed(*git, *arguments)
    for number, source in ((4, wheel), (5, f"git+{checkout.root.as_uri()}")):
        succeed(scripts / "pip", "uninstall", "-y", "rlcamp")
        succeed(scripts / "pip", "install", source)
        assert run(scripts / "pip", "show", "chainer").returncode == 1
        home = tmp_path / f"workspace{number}"
        succeed(scripts / "rlcamp", "init", home)
        rows = json.loads(run(scripts / "rlcamp", "check", "--json", cwd=home).stdout)
        assert {row["status"] for row in rows} == {"todo"}
        fill_in(home, *Key.read(COURSE.keys).labs)
        lesson = copies.lessons(Course(home))[number]
        kernel = "--nbval-current-env"
        succeed(scripts / "python", "-m", "pytest", "--nbval-lax", kernel, lesson, cwd=home)
