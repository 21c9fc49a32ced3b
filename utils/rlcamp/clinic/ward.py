"""Lesson 13's patients: PPO on CartPole, with silent bugs planted in it from outside."""

import json
import zlib
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rlcamp.errors import InputError, unknown

if TYPE_CHECKING:
    from rlcamp.logs import Metrics
    from rlcamp.rollouts import Experience
    from rlcamp.training import Agent, Algorithm, Trainer

RECORDS = Path(__file__).with_name("records.json")  # written by benchmarks/patients.py
KEYS = ("AverageReturn", "Entropy", "ExplainedVariance", "ValueLoss", "ApproxKL", "ClipFraction")
TASK = "CartPole-v1"
CONFIRMED = "a diagnosis that fits the curves"

# Spelt out, so that the records do not depend on how the defaults are tuned.
SETTINGS: dict[str, Any] = {
    "total_steps": 40_960,
    "steps_per_iteration": 1024,
    "num_envs": 16,
    "rollout_steps": 64,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "learning_rate": 2e-3,
    "learning_rate_decay": 0.5,
    "epochs": 8,
    "minibatch_size": 256,
    "clip_range": 0.2,
    "entropy_coef": 0.0,
    "normalize_observations": False,
}

# A bug runs before each update. It may tamper with the agent, and may return a spoilt rollout.
Bug = Callable[["Agent", "Experience"], "Experience | None"]


def with_bug(algorithm: "Algorithm", bug: Bug) -> "Algorithm":
    """Return an algorithm of the same kind, in which `bug` runs before each update."""
    kind = type(algorithm)

    def update(self: Any, agent: "Agent", experience: "Experience") -> "Metrics":
        return kind.update(self, agent, bug(agent, experience) or experience)

    patient: Any = object.__new__(type(kind.__name__, (kind,), {"update": update}))
    vars(patient).update(vars(algorithm))
    return patient


def setting(**changes: Any) -> Bug:
    """A bug that acts like these settings, valid or not."""

    def bug(agent: "Agent", _: "Experience") -> None:
        agent.settings = agent.settings.model_copy(update=changes)

    return bug


def _reward_sign(_: "Agent", experience: "Experience") -> "Experience":
    return experience._replace(rewards=-experience.rewards)


def _drawn_twice(agent: "Agent", experience: "Experience") -> "Experience":
    return experience._replace(actions=experience.distributions.sample(agent.rng))


def _stale_old_policy(_: "Agent", experience: "Experience") -> "Experience":
    untrained: Any = experience.distributions  # whose outputs are all but 0, in every state
    return experience._replace(distributions=untrained._make(map(np.zeros_like, untrained)))


def _rate_runs_out(agent: "Agent", _: "Experience") -> None:
    left = max(1 - agent.progress * agent.settings.num_envs / 2, 1e-3)
    agent.progress = (1 - left) / agent.settings.learning_rate_decay


class StuckObservation(gym.Wrapper):
    """Shows an episode's first observation at every step, like a buffer that is not refreshed."""

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.first, info = self.env.reset(**options)
        return self.first, info

    def step(self, action: Any) -> Any:
        return self.first, *self.env.step(action)[1:]


BUGS: dict[str, Bug] = {
    "reward-sign": _reward_sign,
    "drawn-twice": _drawn_twice,
    "stuck-observation": setting(),  # this one is in the environment
    "frozen-critic": setting(value_coef=0.0),
    "entropy-sign": setting(entropy_coef=-0.5),
    "no-clip": setting(clip_range=1e9),
    "stale-old-policy": _stale_old_policy,
    "rate-runs-out": _rate_runs_out,
}

# In a scrambled order, so that a glance at this file spoils nothing.
_CASES = dict(zip("ABCDEFGH", sorted(BUGS, key=lambda x: zlib.crc32(x.encode())), strict=True))
PATIENTS = tuple(_CASES)
HEALTHY = "healthy"


def admit(algorithm: "Algorithm", patient: str, **changes: Any) -> "Trainer":
    """Return a trainer for a PPO with the bug of a patient: "A" to "H", or "healthy".

    `changes` are settings, such as `seed`.
    """
    from rlcamp.training import Trainer

    _require_patient(patient, HEALTHY)
    env: Any = TASK
    if patient != HEALTHY:
        algorithm = with_bug(algorithm, BUGS[_CASES[patient]])
    if _CASES.get(patient) == "stuck-observation":
        env = _stuck_task
    return Trainer(algorithm, env, **SETTINGS | changes)


def _stuck_task() -> gym.Env:
    return StuckObservation(gym.make(TASK))


def recorded(patient: str) -> "list[list[Metrics]]":
    """Return a patient's recorded histories, one for each seed."""
    _require_patient(patient, HEALTHY)
    return [
        [dict(zip(run, row, strict=True)) for row in zip(*run.values(), strict=True)]
        for run in json.loads(RECORDS.read_bytes())["patients"][patient]
    ]


def recorded_scores() -> dict[str, np.ndarray]:
    """Return two pools of healthy runs' greedy returns, by how many steps they trained for."""
    pools = json.loads(RECORDS.read_bytes())["scores"]
    return {name: np.array(scores) for name, scores in pools.items()}


def confirm(diagnoses: Mapping[str, str | None]) -> tuple[str | None, ...]:
    """Return each patient's diagnosis in turn, with `CONFIRMED` in place of those that are right.

    So a check can show what it expected without giving the answer away.
    """
    if not isinstance(diagnoses, Mapping):
        raise InputError('Return a dict from patients to bugs, as in {"A": "the bug\'s name"}.')
    given = {str(patient).strip().upper(): bug for patient, bug in diagnoses.items() if bug}
    for patient, bug in given.items():
        _require_patient(patient)
        given[patient] = "-".join(str(bug).lower().replace("_", " ").split())
        if given[patient] not in BUGS:
            raise unknown("bug", str(bug), BUGS)
    return tuple(CONFIRMED if given.get(x) == _CASES[x] else given.get(x) for x in PATIENTS)


def confirmed(answer: Callable[[], Any]) -> Callable[[], tuple[str | None, ...]]:
    """Decorate a function that returns diagnoses, so that they go through `confirm`."""
    return wraps(answer)(lambda: confirm(answer()))


def _require_patient(patient: str, *others: str) -> None:
    if patient not in (*PATIENTS, *others):
        raise unknown("patient", str(patient), [*PATIENTS, *others])
