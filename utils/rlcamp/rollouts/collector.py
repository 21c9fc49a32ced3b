"""The acting loop."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from rlcamp.envs import EnvSpec, Spaces, make_batch
from rlcamp.errors import InputError, NotFiniteError
from rlcamp.policies import Policy
from rlcamp.rollouts.episodes import EpisodeStatistics
from rlcamp.rollouts.experience import Experience

Seed = int | np.random.SeedSequence | np.random.Generator


class Collector:
    """Acts in `num_envs` copies of an environment. Each rollout goes on where the last stopped."""

    def __init__(
        self,
        env: EnvSpec,
        num_envs: int = 1,
        seed: Seed = 0,
        env_config: Mapping[str, Any] | None = None,
        first: Any = None,
    ) -> None:
        self._rng = np.random.default_rng(seed)
        self.envs = make_batch(env, num_envs, self._rng, env_config, first)
        self.spaces = self.envs.spaces
        self.episodes = EpisodeStatistics()
        self.finished: list[tuple[float, int]] = []  # the last rollout's returns and lengths

    def collect(self, policy: Policy, steps: int, greedy: bool = False) -> Experience:
        """Take `steps` steps in every copy; with `greedy`, always the likeliest action."""
        require_fit(policy, self.spaces)
        rows, outputs = [], []
        for _ in range(steps):
            observations = self.envs.observations
            distribution = policy.distribution(observations)
            actions = distribution.mode() if greedy else distribution.sample(self._rng)
            reached, rewards, terminated, truncated = self.envs.step(actions)
            rows.append((observations, actions, rewards, terminated, truncated, reached))
            outputs.append(distribution)
        columns: list[Any] = [np.array(column) for column in zip(*rows, strict=True)]
        columns.append(policy.family(*map(np.array, zip(*outputs, strict=True))))
        experience = Experience(*columns)
        require_sound(experience)
        self.finished = self.episodes.record(experience.rewards, experience.ended)
        return experience

    def close(self) -> None:
        self.envs.close()


def require_sound(experience: Experience) -> None:
    """Name the earliest NaN: once one is in the loop, it spreads to all the others."""
    in_causal_order = [
        ("an observation from the environment", experience.observations),
        *(("the policy's output", array) for array in experience.distributions),
        ("the policy's action", experience.actions),
        ("a reward from the environment", experience.rewards),
        ("an observation from the environment", experience.next_observations),
    ]
    found = [
        (int(step), order, int(env), source)
        for order, (source, array) in enumerate(in_causal_order)
        if not np.isfinite(array).all()
        for step, env, *_ in np.argwhere(~np.isfinite(array))[:1]
    ]
    if found:
        step, _, env, source = min(found)
        raise NotFiniteError(f"{source} is a NaN or an infinity (copy {env}, rollout step {step})")


def play_episodes(
    policy: Policy,
    env: EnvSpec,
    episodes: int,
    seed: Seed = 0,
    greedy: bool = True,
    env_config: Mapping[str, Any] | None = None,
    max_steps: int = 10_000,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the returns and the lengths of exactly `episodes` fresh episodes.

    Each is the first episode of its own copy of the environment. Taking whichever end first
    would favour short ones. An episode that lasts `max_steps` is counted as it stands.
    """
    rng = np.random.default_rng(seed)
    returns, lengths = np.zeros(episodes), np.zeros(episodes, int)
    for first in range(0, episodes, 100):
        playing = np.arange(first, min(first + 100, episodes))
        with closing(make_batch(env, len(playing), rng, env_config)) as envs:
            require_fit(policy, envs.spaces)
            for _ in range(max_steps):
                distribution = policy.distribution(envs.observations)
                step = envs.step(distribution.mode() if greedy else distribution.sample(rng))
                returns[playing] += step.rewards
                lengths[playing] += 1
                if not np.isfinite(distribution[0].sum() + step.rewards.sum()):
                    raise NotFiniteError("a reward or the policy's output is a NaN or an infinity")
                if (ended := step.terminated | step.truncated).all():
                    break
                if ended.any():
                    playing = playing[~ended]
                    envs.keep(~ended)
    return returns, lengths


def require_fit(policy: Policy, spaces: Spaces, who: str = "The environment") -> None:
    if hasattr(policy, "spaces") and policy.spaces.sizes != spaces.sizes:
        raise InputError(f"{who} has {spaces}, but its policy was made for {policy.spaces}.")
