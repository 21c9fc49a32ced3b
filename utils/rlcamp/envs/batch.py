"""Run copies of an environment side by side.

A copy whose episode ends is reset within the same step. So every row of a rollout is a real
transition, and there are no filler rows to keep out of losses and counts.
"""

from collections.abc import Mapping
from itertools import compress
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from rlcamp.envs.classic import TASKS, ClassicBatch, Step
from rlcamp.envs.making import EnvSpec, is_multi_agent, make
from rlcamp.envs.spaces import Spaces
from rlcamp.errors import InputError
from rlcamp.trees import thawed


class EnvBatch(Protocol):
    spaces: Spaces
    observations: np.ndarray  # [B, D]: what to act on next, after any resets

    def step(self, actions: np.ndarray) -> Step: ...

    def keep(self, copies: np.ndarray) -> None:
        """Go on with only the copies that this mask marks."""

    def close(self) -> None: ...


class LoopBatch:
    """Any environment, one copy after another."""

    def __init__(self, envs: list[gym.Env], rng: np.random.Generator) -> None:
        self._envs = self._all = envs
        self.spaces = Spaces(envs[0].observation_space, envs[0].action_space)
        # Drawn, not seed + i, so that runs with neighbouring seeds share no stream.
        seeds = rng.integers(2**31, size=len(envs)).tolist()
        firsts = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
        self.observations = np.array([self.spaces.flatten(first) for first in firsts])

    def step(self, actions: np.ndarray) -> Step:
        count, flatten = len(self._envs), self.spaces.flatten
        reached, rewards = np.empty_like(self.observations), np.empty(count)
        terminated, truncated = np.empty(count, bool), np.empty(count, bool)
        for i, action in enumerate(self.spaces.to_env(actions)):
            observation, rewards[i], terminated[i], truncated[i], _ = self._envs[i].step(action)
            reached[i] = flatten(observation)
        self.observations = reached.copy()
        for i in (terminated | truncated).nonzero()[0].tolist():
            self.observations[i] = flatten(self._envs[i].reset()[0])
        return Step(reached, rewards, terminated, truncated)

    def keep(self, copies: np.ndarray) -> None:
        self._envs = list(compress(self._envs, copies))
        self.observations = self.observations[copies]

    def close(self) -> None:
        for env in self._all:
            env.close()


def make_copies(env: EnvSpec, count: int, config: Mapping[str, Any], first: Any) -> list[Any]:
    """Return `first` and further new environments, `count` in all."""
    envs = [first, *(make(env, **thawed(config)) for _ in range(count - 1))]
    if len({id(copy.unwrapped) for copy in envs}) < count:
        raise InputError("The env function returns the same object each time; make a new one.")
    return envs


def make_batch(
    env: EnvSpec,
    num_envs: int,
    rng: np.random.Generator,
    config: Mapping[str, Any] | None = None,
    first: Any = None,
) -> EnvBatch:
    """Make `num_envs` copies of an environment, reset and seeded from `rng`.

    `first` is a copy that the caller has made already.
    """
    config = config or {}
    first = make(env, **thawed(config)) if first is None else first
    if is_multi_agent(first):
        raise InputError("This environment has several agents. Give it to a Trainer.")
    if isinstance(env, str) and env in TASKS and not config and _is_gymnasiums_own(first):
        spaces = Spaces(first.observation_space, first.action_space)
        return ClassicBatch(TASKS[env], spaces, first.spec.max_episode_steps, num_envs, rng)
    return LoopBatch(make_copies(env, num_envs, config, first), rng)


def _is_gymnasiums_own(env: Any) -> bool:
    """False if the id has been registered again, as something else."""
    spec = env.spec
    own = str(spec.entry_point).startswith("gymnasium.envs.classic_control")
    return bool(own and spec.max_episode_steps and not spec.kwargs and not spec.additional_wrappers)
