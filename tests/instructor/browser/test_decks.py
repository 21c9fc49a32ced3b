"""Every lesson is run once, as a deck. That run also supplies its exported page."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell

from rlcamp.course import copies
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key
from rlcamp.jupyter.browser import offline_page, served
from rlcamp.presenting import destination, site
from rlcamp.presenting.rehearsal import rehearse
from tests.instructor.loopback import INSIDE, pytest_on_loopback

COURSE = Course(Path(__file__).parents[3])
LESSONS = copies.lessons(COURSE)


def solution_lines():
    lines = set()
    for lab in Key.read(COURSE.keys).labs.values():
        text = (COURSE.solutions / f"{lab.name}.py").read_text("utf-8")
        lines |= {x.strip() for x in text.splitlines() if x.strip() not in lab.stub}
    return {line for line in lines if len(line) > 40}


def write_deck(course, *cells):
    for cell in cells:
        cell.metadata.setdefault("slideshow", {"slide_type": "slide"})
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(cells), metadata=kernel)
    nbformat.write(notebook, course.notebooks / "99_trial.ipynb")


def kind(name):
    return {"metadata": {"slideshow": {"slide_type": name}}}


@pytest.mark.parametrize("number", LESSONS)
def test_lesson_runs_fits_its_slides_and_exports(number, tmp_path, request):
    if "%%needs_ray" in LESSONS[number].read_text("utf-8") and not os.environ.get(INSIDE):
        pytest_on_loopback(f"{__file__}::{request.node.name}")
        return
    result = rehearse(COURSE, number)
    assert not result.problems, "\n".join(result.problems)
    code = [x for x in result.notebook["cells"] if x["cell_type"] == "code"]
    assert all(cell["execution_count"] for cell in code)

    name = LESSONS[number].stem
    files = site.fixed_files(COURSE, [name])
    files |= site.pages({name: result.notebook}, files)
    for file in (x for x in files if x.endswith(".html")):
        soup = BeautifulSoup(files[file], "html.parser")
        text = soup.get_text()
        assert not [line for line in solution_lines() if line in text]
        assert "[Picture:" not in text and all(img.get("alt") for img in soup.select("img"))
        links = {link["href"].partition("#")[0] for link in soup.select("a[href]")}
        assert {link for link in links if link and ":" not in link} <= files.keys()


def test_the_check_finds_what_an_audience_could_not_read(solved):
    write_deck(
        solved,
        new_markdown_cell("# Long, but it can be broken\n\n" + "A paragraph.\n\n" * 20),
        new_markdown_cell(r"$\nosuchmacro{x}$"),
        new_code_cell("print('a line\\n' * 90)"),
        new_code_cell("1 / 0"),
    )
    result = rehearse(solved, 99)
    assert result.pages[:2] == ["01", "01b"]
    report = "\n".join(result.problems)
    for problem in ("02.*formula", "03.*overflows", "03.*text shrinks", "04.*ZeroDivisionError"):
        assert re.search(f"slide {problem}", report), report
    assert "slide 01" not in report


def test_a_lecture(instructors):
    demo = (
        "import matplotlib.pyplot as plt\nfrom rlcamp.plots.sliders import Slider, explore\n"
        "def draw(n):\n    figure, axes = plt.subplots()\n    axes.plot(range(n))\n"
        "    return figure\nexplore(draw, 'A line.', n=Slider('n', [2, 3, 4]))"
    )
    card = "> ### Exercise: `td_errors`\n> **About** 7 minutes [labs/gae.py](../labs/gae.py)"
    write_deck(
        instructors,
        new_code_cell("import rlcamp\nrlcamp.start()\nruns = 0", **kind("skip")),
        new_markdown_cell("# Predict"),
        new_code_cell("runs += 1\nprint('run', runs)", **kind("fragment")),
        new_markdown_cell("Only for the speaker.", **kind("notes")),
        new_code_cell(demo),
        new_markdown_cell(card),
        new_code_cell("rlcamp.check('gae.td_errors')", **kind("-")),
        new_code_cell("from labs.gae import td_errors\ntd_errors(None, None, None, None)"),
    )
    files = [x for x in instructors.root.rglob("*") if x.is_file()]
    before = [path.read_bytes() for path in files]
    with served(instructors.root, "slides", 99) as address, offline_page() as page:

        def press(key, then=None):
            page.keyboard.press(key)
            page.wait_for_function("rlcampDeck.settled")
            if then:
                page.get_by_text(then).locator("visible=true").first.wait_for()

        def secrets():
            return [line for line in solution_lines() if line in page.text_content("body")]

        page.goto(address)
        page.wait_for_function("window.rlcampDeck?.settled")
        assert not page.get_by_text("run 1").is_visible()
        press("ArrowRight", "run 1")
        press("Shift+Enter", "run 2")
        assert "Only for the speaker." not in page.inner_text(".deck-stage")
        with page.expect_popup() as popup:
            press("s")
        assert "Only for the speaker." in popup.value.inner_text("main")
        assert "+ 7 min exercises" in popup.value.inner_text("header")
        popup.value.close()

        press("PageDown")
        first = page.locator('img[alt$="n: 2."]').get_attribute("src")
        box = page.locator(".noUi-base").bounding_box()
        page.locator(".noUi-handle").hover()
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"], box["y"], steps=4)
        page.mouse.up()
        assert page.locator('img[alt$="n: 4."]').get_attribute("src") != first

        press("PageDown", "gae.td_errors: passed")
        press("PageDown", "Traceback")
        assert "solution of gae" in page.inner_text(".deck-stage") and not secrets()
        press("PageUp")
        page.get_by_role("link", name="labs/gae.py").click()
        page.locator(".jp-FileEditor").get_by_text("td_errors is not written yet").wait_for()
        assert not secrets()
        page.get_by_text("Back to the slides").click()
        press("Shift+A", "An answer")
        page.get_by_text("def td_errors(").locator("visible=true").wait_for()
        assert secrets()
        page.evaluate("rlcampDeck.panel.context.save()")
    assert [path.read_bytes() for path in files] == before


def test_exported_pages_work_from_a_folder(tmp_path):
    """Formulas and quizzes are in the prose, so this needs no run."""
    notebooks = {path.stem: copies.read_notebook(path) for path in LESSONS.values()}
    files = site.fixed_files(COURSE, notebooks)
    destination.replace_export(tmp_path, files | site.pages(notebooks, files))
    with offline_page() as page:
        missing = []
        page.on("requestfailed", lambda request: missing.append(request.url))
        page.goto((tmp_path / "index.html").as_uri())
        page.locator("body[data-typeset]").wait_for()
        link = page.locator(".lessons a").first
        for name in notebooks:
            link.click()
            page.wait_for_url(f"**/{name}.html")
            page.locator("body[data-typeset]").wait_for()
            unrendered = ".formula:not(:has(.MathJax)), .noError, .merror, .mtext[style*=red]"
            assert page.locator(unrendered).all_text_contents() == [], name
            option = page.locator("details").last
            assert not option.locator("p").first.is_visible()
            option.locator("summary").click()
            assert option.locator("p").first.is_visible()
            link = page.locator("a[rel=next]").first
        assert not link.count() and set(missing) <= {"about:blank"}  # MathJax probes with it
