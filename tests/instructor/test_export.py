"""`rlcamp export`, on small lessons. browser/test_decks.py exports the real ones."""

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rlcamp import notebook
from rlcamp.errors import InputError
from rlcamp.presenting import destination, markup


def lesson(course, name, prose, code):
    cells = [new_markdown_cell(prose), new_code_cell(code)]
    nbformat.write(new_notebook(cells=cells), course.notebooks / f"{name}.ipynb")


def test_export_runs_solved_links_pages_and_keeps_text_as_text(instructors, rlcamp, tmp_path):
    prose = (
        "# A <script>x</script>\n[b](91_b.ipynb) [c](01_returns.ipynb) ![far](https://a.invalid/x)"
    )
    lesson(instructors, "90_a", prose, "import os\nprint('<u>', os.environ['RLCAMP_STILL'])")
    lesson(instructors, "91_b", "# B", "import rlcamp\nrlcamp.check('gae.td_errors')")
    result = rlcamp("export", "--out", tmp_path / "site", "--lessons", "90-91")
    assert result.returncode == 0, result.stderr
    a, b, index = (
        BeautifulSoup((tmp_path / f"site/{name}.html").read_bytes(), "html.parser")
        for name in ("90_a", "91_b", "index")
    )
    assert a.h1.text == index.select_one(".lessons a").text == "A <script>x</script>"
    assert a.select_one(".output").text == "<u> 1" and not a.select("main :is(script, u, img)")
    assert [link["href"] for link in a.select("main a")] == ["91_b.html"]
    assert "td_errors: passed" in b.text and b.select_one("[rel=prev]")["href"] == "90_a.html"


def test_without_solutions_it_runs_your_labs_and_names_the_cell_that_fails(solved, answer, rlcamp):
    answer("tour", "def total_reward(rewards): raise ValueError('mine')")
    lesson(solved, "90_a", "# A", "import rlcamp\nrlcamp.check('tour.total_reward')")
    result = rlcamp("export", "--lessons", "90")
    assert result.returncode == 1 and not (solved.root / "site").exists()
    for words in ("your own labs", "90_a.ipynb stopped in code cell 1", "ValueError: mine"):
        assert words in result.stderr


@pytest.mark.parametrize("lessons", ["3-1", "one", "", "77"])
def test_lessons_that_do_not_exist_are_refused(solved, rlcamp, lessons):
    result = rlcamp("export", "--lessons", lessons)
    assert result.returncode == 2 and "lesson" in result.stderr


def test_only_its_own_files_are_replaced_or_removed(tmp_path):
    (tmp_path / "mine").write_text("mine")
    destination.replace_export(tmp_path, {"a": b"1", "stale": b"1", "edited": b"1"})
    (tmp_path / "edited").write_text("by me")
    for name in ("mine", "edited", "mine/inside"):
        with pytest.raises(InputError, match="would overwrite"):
            destination.replace_export(tmp_path, {"a": b"2", name: b"2"})
    assert (tmp_path / "a").read_text() == "1"
    destination.replace_export(tmp_path, {"a": b"2"})
    left = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert left == {"a": "2", "mine": "mine", "edited": "by me"}


def test_markdown_leaves_formulas_and_code_alone():
    text = "| $|a_1| < b_1$ | `$x$` |\n|-|-|\n\n<details><summary>$c*d*e$</summary></details>"
    soup = BeautifulSoup(markup.markdown(text), "html.parser")
    assert [x.text for x in soup.select("th")] == [r"\(|a_1| < b_1\)", "$x$"]
    assert soup.select_one("summary .formula").text == r"\(c*d*e\)"


def test_a_cell_that_needs_ray_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setattr(notebook, "find_spec", lambda name: None)
    notebook._needs_ray("", "raise SystemExit")
    assert "python run.py extras" in capsys.readouterr().out
