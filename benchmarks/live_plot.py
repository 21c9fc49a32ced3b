"""What the live plot costs: one training cell in a fresh kernel, with the plot and without.

python benchmarks/live_plot.py

The cell makes the trainer and runs it, so JAX's import and compiling count. Medians of five seeds.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from jupyter_client.manager import start_new_kernel

from rlcamp.course import copies
from rlcamp.course.folder import Course

COURSE = Course(Path(__file__).resolve().parents[1])
RUNS = [("ppo", "CartPole-v1"), ("a2c", "CartPole-v1"), ("trpo", "MountainCar-v0")]


@contextmanager
def kernel(course: Course, **variables: str) -> Iterator[Callable[[str], float]]:
    """Start a lesson's kernel, and yield a function that runs a cell and returns its seconds."""
    manager, client = start_new_kernel(cwd=str(course.notebooks), env=os.environ | variables)

    def cell(code: str) -> float:
        began = time.perf_counter()
        reply = client.execute_interactive(code, output_hook=lambda _: None)
        assert reply["content"]["status"] == "ok", code
        return time.perf_counter() - began

    try:
        cell("import rlcamp; from rlcamp import plots; rlcamp.start()")
        yield cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def cell_seconds(course: Course, lab: str, env: str, seed: int, show: bool) -> float:
    with kernel(course, JAX_COMPILATION_CACHE_DIR="") as cell:
        trainer = f"rlcamp.Trainer({lab.upper()}(), {env!r}, seed={seed})"
        return cell(f"from labs.{lab} import {lab.upper()}; _ = {trainer}.run(show={show})")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        course = copies.solved_copy(COURSE, Path(folder, "course"))
        for lab, env in RUNS:
            pairs = [
                [cell_seconds(course, lab, env, seed, show) for show in (False, True)]
                for seed in range(5)
            ]
            plain, live = map(median, zip(*pairs, strict=True))
            print(f"{lab} on {env}: {plain:.2f} s; live {live:.2f} s, {live / plain - 1:+.0%}")


if __name__ == "__main__":
    main()
