"""Train the solutions on many seeds, one process to a core. Shared by the scripts here."""

import json
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlcamp import Trainer
from rlcamp.course.folder import Course
from rlcamp.logs import Metrics
from rlcamp.plots.bands import REFERENCE_FOLDER, band_of

HEAVY_LAG = 250
CARTPOLE, ACROBOT, PENDULUM, LANDER = "CartPole-v1", "Acrobot-v1", "Pendulum-v1", "LunarLander-v3"
SOLVED = {CARTPOLE: 475, ACROBOT: -100, PENDULUM: -200, LANDER: 200}

_TASKS = {
    "pg": [CARTPOLE, ACROBOT, PENDULUM],
    "a2c": [CARTPOLE, ACROBOT, PENDULUM],
    "impala": [CARTPOLE, ACROBOT, PENDULUM],
    "trpo": [CARTPOLE, ACROBOT, PENDULUM],
    "ppo": [CARTPOLE, ACROBOT, PENDULUM, LANDER],
    "dqn": [CARTPOLE, ACROBOT],
    "rnd": [CARTPOLE],
}

# name -> (lab, environment, settings)
RUNS: dict[str, tuple[str, str, dict[str, Any]]] = {
    **{
        f"{lab}-{env.partition('-')[0].lower()}": (lab, env, {})
        for lab, envs in _TASKS.items()
        for env in envs
    },
    "impala-cartpole-lag": ("impala", CARTPOLE, {"policy_lag": HEAVY_LAG}),
    "impala-cartpole-lag-uncorrected": (
        "impala",
        CARTPOLE,
        {"policy_lag": HEAVY_LAG, "vtrace": False},
    ),
}


class Run(NamedTuple):
    history: list[Metrics]
    greedy_return: float
    recipe: dict[str, Any]


def train(lab: str, env: str, settings: dict[str, Any], seed: int) -> Run:
    module = Course(Path(__file__).parents[1]).load(f"solutions.{lab}")
    with Trainer(getattr(module, lab.upper())(), env, seed=seed, **settings) as trainer:
        history = trainer.run(show=False)
        score = trainer.evaluate()["evaluation"]["episode_reward_mean"]
        return Run(history, score, trainer.recipe())


def train_seeds(name: str, seeds: Iterable[int], **changes: Any) -> list[Run]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    lab, env, settings = RUNS[name]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(partial(train, lab, env, settings | changes), seeds))


def record_band(name: str, runs: Sequence[Run], decimals: int = 1) -> None:
    """Keep the runs' spread, at up to 100 step counts, as the reference band `name`."""
    band = band_of([run.history for run in runs])
    keep = np.unique(np.linspace(0, len(band.steps) - 1, 100).round().astype(int))
    curves = {part: getattr(band, part)[keep].round(decimals).tolist() for part in band._fields[:4]}
    record = {"recipe": runs[0].recipe, "seeds": band.seeds, **curves}
    (REFERENCE_FOLDER / f"{name}.json").write_text(json.dumps(record) + "\n")
