"""The learner's loop in JupyterLab."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest

from rlcamp.course.keys import Key
from rlcamp.jupyter.browser import offline_page, served

TRAINING = """\
from labs.pg import PG
trainer = rlcamp.Trainer(PG(), "CartPole-v1", total_steps=10**9)
trainer.run();"""


def test_fail_mend_pass_and_interrupt(solved):
    key = Key.read(solved.keys)
    (solved.labs / "tour.py").write_text(key.labs["tour"].stub, encoding="utf-8")
    path = solved.notebooks / "00_tour.ipynb"
    lesson = nbformat.read(path, as_version=4)
    card = next(cell for cell in lesson.cells if "Exercise: `total_reward`" in cell.source)
    sources = [
        "import rlcamp\nrlcamp.start()\nrlcamp.check('tour.total_reward')",
        TRAINING,
        "steps = trainer.steps\ntrainer.train()\nprint('goes on:', trainer.steps > steps > 0)",
        "rlcamp.progress()",
    ]
    lesson.cells = [card, *map(nbformat.v4.new_code_cell, sources)]
    nbformat.write(lesson, path)

    with served(solved.root, "lab", 0) as address, offline_page(1500, 1700) as page:

        def run(index):
            page.locator(".jp-CodeCell .cm-content").nth(index).click()
            page.keyboard.press("Control+Enter")

        def answer(line):
            page.get_by_role("link", name="labs/tour.py").first.click()
            page.locator(".jp-FileEditor .cm-focused").wait_for()
            page.keyboard.press("Shift+End")
            page.keyboard.insert_text(line)
            page.locator(".jp-CodeCell .cm-content").first.click()  # leaving the file saves it
            page.locator('.lm-TabBar-tab:not(.jp-mod-dirty):has-text("tour.py")').wait_for()
            run(0)

        with pytest.raises(HTTPError, match="403"):
            build_opener(ProxyHandler({})).open(address.partition("/lab")[0] + "/api/contents")
        page.goto(address)
        page.get_by_text("| Idle").wait_for()
        page.locator('.lm-TabBar-tab:has-text("tour.py") .lm-TabBar-tabCloseIcon').click()
        answer("return np.mean(rewards)")
        page.get_by_text("✗ tour.total_reward: mean-not-sum").wait_for()
        notebook, editor = (
            page.locator(x).bounding_box() for x in (".jp-Notebook", ".jp-FileEditor")
        )
        assert editor["x"] >= notebook["x"] + notebook["width"]

        assert not page.get_by_text("Hint 2 of 3").is_visible()
        page.get_by_text("Hint 1 of 3").click()
        assert page.get_by_text("Hint 2 of 3").is_visible()
        assert not page.get_by_text("Hint 3 of 3").is_visible()
        answer("return np.sum(rewards)")
        page.get_by_text("✓ tour.total_reward: passed").wait_for()

        run(1)
        curve = page.locator('img[alt^="Learning curve"][alt*=" after "]')
        curve.wait_for()
        page.locator('.jp-NotebookPanel [data-command="notebook:interrupt-kernel"]').click()
        page.get_by_text("| Idle").wait_for()
        run(2)
        page.get_by_text("goes on: True").wait_for()
        assert curve.is_visible()

        run(3)
        page.get_by_role("link", name="tour.split_episodes").click()
        page.locator(".jp-FileEditor .cm-focused").wait_for()
        assert "split_episodes" in page.evaluate(
            "getSelection().anchorNode.parentNode.closest('.cm-line').textContent"
        )
        page.get_by_role("link", name="01", exact=True).click()
        page.locator('.lm-TabBar-tab:has-text("01_returns.ipynb")').wait_for()
