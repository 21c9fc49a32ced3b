"""How often RND and plain PPO find DeepSea's treasure, on seeds that played no part in tuning.

python benchmarks/deep_sea.py [--record]

Every run has 10,000 episodes in a sea of size 20. --record keeps RND's runs as its reference band.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from seeds import Run, record_band, train

from rlcamp.course.folder import Course
from rlcamp.rollouts import Episode
from rlcamp.training.config import tuned_defaults

ENV = "DeepSea-v0"
SEEDS = range(1000, 1010)
TREASURE = 0.5  # only an episode that finds it earns more


class Returns(list[float]):
    """A callback that keeps every episode's return: the logs have only the last 100."""

    def on_episode_end(self, *, episode: Episode, **_: Any) -> None:
        self.append(episode.reward)


def dive(lab: str, settings: dict[str, Any], seed: int) -> tuple[Run, int | None]:
    """Train once. Also return the number of the first episode that found the treasure."""
    returns = Returns()
    run = train(lab, ENV, settings | {"callbacks": [returns]}, seed)
    assert len(returns) == 10_000, len(returns)
    return run, next((n for n, x in enumerate(returns, 1) if x > TREASURE), None)


def contenders() -> dict[str, tuple[str, dict[str, Any]]]:
    rnd = Course(Path(__file__).parents[1]).load("solutions.rnd")
    tuned = tuned_defaults(rnd.RNDSettings, ENV)
    shared = {name: x for name, x in tuned.items() if name in rnd.PPOSettings.model_fields}
    return {
        "RND": ("rnd", {}),
        "PPO, RND's settings": ("ppo", shared),
        "PPO, its own defaults": ("ppo", {"total_steps": tuned["total_steps"]}),
    }


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| | Finds it | First find: median (range) | Greedy policy takes it |\n|---|---|---|---|")
    for name, (lab, settings) in contenders().items():
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            runs, firsts = zip(*pool.map(partial(dive, lab, settings), SEEDS), strict=True)
        found, of = [first for first in firsts if first], f"of {len(SEEDS)}"
        when = f"{np.median(found):,.0f} ({min(found):,} to {max(found):,})" if found else "never"
        kept = sum(run.greedy_return > TREASURE for run in runs)
        print(f"| {name} | {len(found)} {of} | {when} | {kept} {of} |", flush=True)
        if lab == "rnd" and "--record" in sys.argv:
            record_band("rnd-deepsea", runs, decimals=3)


if __name__ == "__main__":
    main()
