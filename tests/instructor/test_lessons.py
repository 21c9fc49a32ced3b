"""Every lesson keeps to the form in docs/authors.md, and runs under nbval once it is solved."""

import ast
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest

from rlcamp.course import copies
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key
from rlcamp.jupyter.browser import chromium
from tests.instructor.loopback import run_on_loopback

COURSE = Course(Path(__file__).parents[2])
KEY = Key.read(COURSE.keys)
LESSONS = {path.stem: path for path in copies.lessons(COURSE).values()}

each_lesson = pytest.mark.parametrize("lesson", LESSONS)


def cells(lesson, kind=None):
    notebook = nbformat.read(LESSONS[lesson], as_version=4)
    return [cell for cell in notebook.cells if kind in (None, cell.cell_type)]


def checked(cell):
    match = re.fullmatch(r'check\("([\w.]+)"\)', cell.source.strip())
    return match[1] if match and cell.cell_type == "code" else None


def test_every_lab_has_its_lesson():
    assert {lab.lesson for lab in KEY.labs.values()} == set(copies.lessons(COURSE))


# With a browser, browser/test_decks.py runs every lesson, so two are enough here.
@pytest.mark.parametrize("lesson", ["01_returns", "04_gradients"] if chromium() else LESSONS)
def test_runs_solved_under_nbval(lesson, solved):
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "-q", f"notebooks/{lesson}.ipynb"]
    if "%%needs_ray" in LESSONS[lesson].read_text("utf-8"):
        result = run_on_loopback(*command)
    else:
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]
    assert re.search(r"^\d+ passed( in|, \d+ warning)", result.stdout, re.MULTILINE), result.stdout


@pytest.mark.as_committed
@each_lesson
def test_is_committed_without_outputs_and_marked_for_slides(lesson):
    assert not any(cell.outputs or cell.execution_count for cell in cells(lesson, "code"))
    assert all(cell.metadata.get("slideshow", {}).get("slide_type") for cell in cells(lesson))


@pytest.mark.as_committed
@each_lesson
def test_sets_each_exercise_in_order_with_a_card(lesson):
    found = []
    for before, cell in pairwise(cells(lesson)):
        if (name := checked(cell)) and name not in found:
            found.append(name)
            lab, _, function = name.partition(".")
            assert f"Exercise: `{function}`" in before.source
            assert f"](../labs/{lab}.py)" in before.source
            assert "Difficulty" in before.source
    assert found == [name for name, each in KEY.exercises.items() if each.lesson == int(lesson[:2])]


@pytest.mark.as_committed
@each_lesson
def test_has_a_picture_short_prose_and_a_close(lesson):
    prose = [cell.source for cell in cells(lesson, "markdown")]
    pictures = re.findall(r"!\[([^\]]*)\]\((figures/[^)]+)\)", "\n".join(prose))
    assert re.search(r"!\[.+\]\(figures/", "\n".join(prose[:2]), re.DOTALL)
    assert all(len(alt) > 20 and (COURSE.notebooks / file).is_file() for alt, file in pictures)
    for heading in ("## Recap", "## Questions", "## Papers"):
        assert any(text.startswith(heading) for text in prose), heading
    for text in prose:
        words = re.findall(r"[A-Za-z]{2,}", re.sub(r"\$\$?.*?\$\$?", "", text, flags=re.DOTALL))
        assert len(words) <= 220 or "<details>" in text or "\n|" in text, text[:80]


@pytest.mark.as_committed
@each_lesson
def test_cells_import_the_lab_code_that_they_use(lesson):
    """A name imported by an earlier cell would go on running the code from before an edit."""
    sources = [re.sub(r"^%%needs_\w+", "", cell.source) for cell in cells(lesson, "code")]
    trees = [list(ast.walk(ast.parse(source))) for source in sources]
    imported = [
        {
            alias.asname or alias.name
            for node in tree
            if isinstance(node, ast.ImportFrom) and node.module.startswith("labs")
            for alias in node.names
        }
        for tree in trees
    ]
    for tree, own, source in zip(trees, imported, sources, strict=True):
        used = {node.id for node in tree if isinstance(node, ast.Name)}
        assert used & set().union(*imported) <= own, source
