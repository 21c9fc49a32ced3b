"""Take the docs' pictures: a named mistake, a live demo on a slide, and the example class's page.

python docs/screenshots.py      (needs the playwright package, and chromium on PATH)
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rlcamp.course import copies
from rlcamp.jupyter.browser import offline_page, served

IMAGES = Path(__file__).resolve().parent / "images"

WRONG_ANSWER = """\
    returns = np.zeros(len(rewards))
    for t in range(len(rewards)):
        returns[t] = discount**t * rewards[t]
    return returns
"""


def diagnosis() -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder)
        copies.init(workspace)
        lab = workspace / "labs/returns.py"
        lab.write_text(re.sub(r"    # Replace.*\n.*\n", WRONG_ANSWER, lab.read_text(), count=1))
        with served(workspace, "lab", 1) as address, offline_page(1700, 680) as page:
            page.goto(address)
            page.get_by_text("| Idle").wait_for()
            page.get_by_role("menuitem", name="Run", exact=True).click()
            page.get_by_text("Run All Cells", exact=True).click()
            card = page.get_by_text("discount-without-sum").first
            card.wait_for(state="attached")
            for _ in range(4):  # cells take their true height only once they are in view
                card.evaluate("card => card.scrollIntoView({block: 'center'})")
                page.wait_for_timeout(700)
            page.screenshot(path=IMAGES / "diagnosis.png")


def live_demo() -> None:
    with served(IMAGES.parents[1], "slides", 3) as address, offline_page() as page:
        page.goto(address)
        page.wait_for_function("window.rlcampDeck")
        page.evaluate(
            """rlcampDeck.go(rlcampDeck.slides.findIndex(({ cells }) =>
                cells.some((cell) => /explore/.test(cell.model.sharedModel.getSource()))))"""
        )
        page.wait_for_function("rlcampDeck.settled")
        page.evaluate("rlcampDeck.endsPage || rlcampDeck.step(1)")
        before = page.locator(".rlcamp-demo img").get_attribute("alt")
        page.locator(".noUi-handle").first.press("ArrowRight")
        page.locator(".rlcamp-demo").get_by_alt_text(before).wait_for(state="detached")
        page.wait_for_timeout(1000)  # the handle glides
        page.screenshot(path=IMAGES / "demo.png")


def class_page() -> None:
    with tempfile.TemporaryDirectory() as folder:
        example = Path(folder, "example")
        grade = f"-m rlcamp grade {example}/submissions.zip --out {example}/graded"
        for command in (f"benchmarks/example_class.py {example}", f"{grade} --labs returns,gae"):
            subprocess.run([sys.executable, *command.split()], cwd=IMAGES.parents[1], check=True)
        with offline_page(1100, 1050) as page:
            page.goto((example / "graded/class.html").as_uri())
            page.screenshot(path=IMAGES / "class.png")


if __name__ == "__main__":
    diagnosis()
    live_demo()
    class_page()
