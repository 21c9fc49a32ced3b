"""How long a learner waits: start-up, checks, one run by each interface, lessons and the export.

python benchmarks/waiting.py
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from live_plot import kernel

from rlcamp.course import copies
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key

COURSE = Course(Path(__file__).resolve().parents[1])


def process_seconds(course: Course, *arguments: object, repeats: int = 5) -> float:
    def once() -> float:
        began = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, cwd=course.root, check=True, capture_output=True)
        return time.perf_counter() - began

    return median(once() for _ in range(repeats))


def checks_in_a_kernel(course: Course) -> None:
    names = list(Key.read(course.keys).exercises)
    with kernel(course) as cell:
        runs = {name: [cell(f"rlcamp.check({name!r})") for _ in range(6)] for name in names}
    warm = {name: median(seconds[1:]) for name, seconds in runs.items()}
    slowest = max(warm, key=warm.__getitem__)
    print(f"check() in a warm notebook: median {median(warm.values()):.3f} s of {len(warm)}")
    print(f"  the slowest, {slowest}: {warm[slowest]:.3f} s")
    print(f"  the slowest first call: {max(seconds[0] for seconds in runs.values()):.3f} s")


def one_run_three_ways(course: Course) -> None:
    code = "from labs.ppo import PPO; import rlcamp; _ = rlcamp.Trainer(PPO(), 'CartPole-v1').run()"
    command = process_seconds(course, "-m", "rlcamp", "train", "ppo", "CartPole-v1")
    script = process_seconds(course, "-c", code)
    with kernel(course) as cell:
        first, *later = (cell(code) for _ in range(6))
    print(f"PPO on CartPole: rlcamp train {command:.1f} s; a script {script:.1f} s")
    print(f"  a notebook's first run {first:.1f} s; later ones {median(later):.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        course = copies.solved_copy(COURSE, Path(folder))
        seconds = partial(process_seconds, course)
        print(f"python -c pass: {seconds('-c', 'pass'):.3f} s")
        print(f"python -c 'import rlcamp': {seconds('-c', 'import rlcamp'):.3f} s")
        for name in (["gae.compute_advantages"], ["pg.surrogate_loss"], []):
            direct = seconds("-m", "rlcamp", "check", *name)
            by_run_py = seconds(COURSE.root / "run.py", "check", *name)
            print(f"rlcamp check {''.join(name)}: {direct:.2f} s; by run.py {by_run_py:.2f} s")
        checks_in_a_kernel(course)
        one_run_three_ways(course)
        for path in copies.lessons(course).values():
            solved = seconds("-m", "pytest", "--nbval-lax", path, repeats=1)
            print(f"{path.name}, solved, under nbval: {solved:.0f} s", flush=True)
        print(f"rlcamp export: {seconds('-m', 'rlcamp', 'export', repeats=1):.0f} s")


if __name__ == "__main__":
    main()
