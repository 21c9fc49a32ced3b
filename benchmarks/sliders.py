"""How long each live demo takes to redraw, in CPU time, PNG encoding included.

python benchmarks/sliders.py [LESSON ...]

Each lesson runs solved, up to its last demo. A demo is drawn without its cache, at every corner of
its sliders and at every value of each slider alone.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

from jupyter_client.manager import start_new_kernel
from matplotlib.figure import Figure

from rlcamp.course import copies
from rlcamp.course.folder import Course
from rlcamp.plots.sliders import Demo, Slider

HERE = Path(__file__).resolve().parent
_TIMED = "timed demo: "
_PREPARE = f"""
import runpy, rlcamp.plots
rlcamp.plots.explore = runpy.run_path({str(HERE / "sliders.py")!r})["time_demo"]
"""


def time_demo(draw: Callable[..., Figure], alt: str, /, **sliders: Slider) -> None:
    """Stands in for `plots.explore` in the lesson's kernel."""
    demo = Demo(draw, alt, sliders)
    sizes = [len(slider.values) for slider in sliders.values()]
    positions = set(product(*((0, size - 1) for size in sizes)))
    for which, size in enumerate(sizes):
        positions |= {(*demo.start[:which], i, *demo.start[which + 1 :]) for i in range(size)}
    seconds = {}
    for position in sorted(positions):
        began = time.process_time()
        demo.render(position)
        seconds[demo.caption(position)] = time.process_time() - began
    print(_TIMED + json.dumps([list(sliders), seconds]))


def time_lesson(path: Path) -> None:
    cells = copies.read_notebook(path)["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    while sources and "explore(" not in sources[-1]:
        sources.pop()
    if not sources:
        return
    printed: list[str] = []

    def listen(message: dict[str, Any]) -> None:
        printed.append(message["content"].get("text", ""))

    manager, client = start_new_kernel(cwd=str(path.parent))
    try:
        for source in (_PREPARE, *sources):
            reply = client.execute_interactive(source, output_hook=listen)["content"]
            if reply["status"] != "ok":
                sys.exit(f"{path.name} stopped with {reply['ename']}: {reply['evalue']}\n{source}")
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    for line in "".join(printed).splitlines():
        if line.startswith(_TIMED):
            names, seconds = json.loads(line.removeprefix(_TIMED))
            slowest = max(seconds, key=seconds.get)
            print(
                f"{path.stem} ({', '.join(names)}): median {median(seconds.values()):.2f} s "
                f"of {len(seconds)}; slowest {seconds[slowest]:.2f} s, at {slowest}",
                flush=True,
            )


def main() -> None:
    chosen = set(map(int, sys.argv[1:]))
    with tempfile.TemporaryDirectory() as folder:
        course = copies.solved_copy(Course(HERE.parent), Path(folder))
        for number, path in copies.lessons(course).items():
            if number in chosen or not chosen:
                time_lesson(path)


if __name__ == "__main__":
    main()
