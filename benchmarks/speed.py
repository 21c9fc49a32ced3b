"""Training speed and memory beside the peers: whole processes, taking turns, with equal settings.

python benchmarks/speed.py --sb3 PYTHON [--rejax PYTHON] [--seeds N] [GROUP ...]

Each peer lives in an environment of its own; docs/measurements.md says how to make them. Every
run compiles from nothing, but those marked `cached`. Unix only, for the memory figure.
"""

import argparse
import compileall
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

from speed_cases import EQUAL, GROUPS, RIVER, Case

from rlcamp.course.folder import Course
from rlcamp.training.config import configure

COURSE = Course(Path(__file__).resolve().parents[1])
PEERS = COURSE.root / "benchmarks" / "peers"


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    final_return: float
    warm_rate: float  # steps a second once compiled, where that is known


def measure(command: list[str], steps: int, cache: str) -> Timing:
    variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=PEERS, env=variables) as process:
        assert process.stdout
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds, result = time.perf_counter() - began, json.loads(output)
    warm_rate = steps / result.get("warm_seconds", float("nan"))
    if log_dir := result.get("settings", {}).get("log_dir"):
        with open(Path(log_dir, "progress.csv"), newline="") as file:
            *_, last = rows = list(csv.DictReader(file))
        early = rows[len(rows) // 10]  # by when everything has been compiled
        taken, spent = (float(last[x]) - float(early[x]) for x in ("TotalNSamples", "Seconds"))
        warm_rate = taken / spent
    return Timing(
        seconds - result.get("extra_seconds", 0),
        usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        result["metrics"]["AverageReturn"],
        warm_rate,
    )


def commands(case: Case, seed: int, options: Any, out: Path) -> tuple[dict[str, list[str]], int]:
    """Each side's command, and the steps that it will take."""
    changes = EQUAL.get(case.algorithm, {}) | case.settings | {"seed": seed, "eval_episodes": 0}
    kind = getattr(COURSE.load(f"solutions.{case.algorithm}"), case.algorithm.upper())
    settings = configure(kind.settings_type, case.env, None, changes)[1]
    ours = [sys.executable, "-m", "rlcamp", "train", case.algorithm, case.env, "--solutions"]
    ours += ["--json", *(f"--set={name}={json.dumps(value)}" for name, value in changes.items())]
    engines = [name for name in case.engines if name == "jax" or seed < options.chainer_seeds]
    sides = {name: [*ours, f"--engine={name}", f"--out={out / name}"] for name in engines}
    sides["jax, cached"] = [*ours, f"--out={out / 'cached'}"]
    theirs = [case.algorithm, case.env, json.dumps(settings.as_data())]
    if case.paired:
        sides["sb3"] = [options.sb3, "sb3.py", *theirs]
    if case.paired and case.algorithm == "ppo" and case.env != RIVER and options.rejax:
        sides["rejax"] = [options.rejax, "rejax_ppo.py", *theirs]
    return sides, settings.total_steps


def compare(case: Case, options: Any) -> dict[tuple[str, str], float]:
    """Print one case, and return how many times as fast each of our sides is as each peer."""
    runs = defaultdict(list)
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as folder:
            sides, steps = commands(case, seed, options, Path(folder))
            for side, command in sides.items():
                runs[side].append(measure(command, steps, folder if "jax" in side[:3] else ""))
    medians = {side: Timing(*map(median, zip(*each, strict=True))) for side, each in runs.items()}
    peers = [side for side in medians if side in ("sb3", "rejax")]
    ratios = {
        (side, peer): medians[peer].seconds / medians[side].seconds
        for side in medians
        for peer in peers
        if side not in peers
    }
    print(f"{case.algorithm} on {case.env}, {steps:,} steps {case.label}")
    for side, timing in medians.items():
        leads = "".join(
            f"  {x:.1f} times {peer}" for (who, peer), x in ratios.items() if who == side
        )
        warm = f"  warm {timing.warm_rate:7,.0f} steps/s" if timing.warm_rate > 0 else ""
        print(
            f"  {side:<12}{timing.seconds:6.1f} s {timing.megabytes:5.0f} MB  return "
            f"{timing.final_return:5.0f}{warm}{leads}",
            flush=True,
        )
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--sb3", required=True, type=os.path.abspath)
    parser.add_argument("--rejax", type=os.path.abspath)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--chainer-seeds", type=int, default=1)
    options = parser.parse_args()
    compileall.compile_dir(COURSE.root / "utils", quiet=1)
    for name in options.groups or GROUPS:
        print(f"== {name}: medians of {options.seeds} seed(s)")
        results = [compare(case, options) for case in GROUPS[name]]
        for pair in results[0]:
            each = [ratios[pair] for ratios in results if pair in ratios]
            print(
                f"{name}, {pair[0]}: {geometric_mean(each):.1f} times {pair[1]} "
                f"(geometric mean; the least is {min(each):.1f})"
            )


if __name__ == "__main__":
    main()
