"""Measuring policies on fresh episodes, with randomness of their own."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rlcamp.envs import EnvSpec
from rlcamp.rollouts import Episode, play_episodes
from rlcamp.rollouts.sampling import (
    ONLY_AGENT,
    Cast,
    SingleAgentSampler,
    lone_episode,
    make_sampler,
)


class Trial(NamedTuple):
    """What to play, and for how long."""

    env: EnvSpec
    env_config: Mapping[str, Any]
    duration: int
    unit: str  # "episodes" or "timesteps"
    greedy: bool
    max_episode_steps: int
    seed: np.random.SeedSequence

    def shared_out(self, workers: int) -> list["Trial"]:
        """Timesteps stay together: each further stream would lose its last, unfinished episode."""
        parts = min(workers, self.duration) if self.unit == "episodes" else 1
        return [
            self._replace(duration=share, seed=seed)
            for share, seed in zip(
                shares(self.duration, parts), self.seed.spawn(parts), strict=True
            )
        ]


def shares(total: int, parts: int) -> list[int]:
    return [(total + part) // parts for part in range(parts)]


def play(trial: Trial, cast: Cast) -> list[Episode]:
    """Play for exactly the trial's duration.

    Episodes never race each other, which would favour the short ones: they run one after
    another, or each in its own copy of the environment.
    """
    rng, cast = np.random.default_rng(trial.seed), cast._replace(policy=cache(cast.policy))
    with closing(make_sampler(trial.env, trial.env_config, 1, rng)) as sampler:
        if trial.unit == "timesteps":
            pieces = shares(trial.duration, math.ceil(trial.duration / 1000))
            return [
                x for steps in pieces for x in sampler.sample(cast, steps, trial.greedy).episodes
            ]
        if not isinstance(sampler, SingleAgentSampler):
            return [_one_episode(sampler, cast, trial) for _ in range(trial.duration)]
    players = [cast.policy_for(ONLY_AGENT) for _ in range(trial.duration)]
    episodes = []
    for policy_id in dict.fromkeys(players):
        returns, lengths = play_episodes(
            cast.policy(policy_id),
            trial.env,
            players.count(policy_id),
            rng,
            trial.greedy,
            trial.env_config,
            trial.max_episode_steps,
        )
        pairs = zip(returns.tolist(), lengths.tolist(), strict=True)
        episodes += [lone_episode(*pair, policy_id) for pair in pairs]
    return episodes


def _one_episode(sampler: Any, cast: Cast, trial: Trial) -> Episode:
    for _ in range(trial.max_episode_steps):
        if episodes := sampler.sample(cast, 1, trial.greedy).episodes:
            return episodes[0]
    return sampler.cut_short()[0]


def rewards_by_policy(episodes: Iterable[Episode]) -> dict[str, float]:
    """Each policy's mean return, over the agents that it played."""
    returns = defaultdict(list)
    for episode in episodes:
        for agent, policy_id in episode.policies.items():
            returns[policy_id].append(episode.agent_rewards.get(agent, 0.0))
    return {policy_id: sum(each) / len(each) for policy_id, each in sorted(returns.items())}


def summary(episodes: list[Episode], trial: Trial | None) -> dict[str, Any]:
    """With no finished episode, the means are NaN."""
    returns = np.array([episode.reward for episode in episodes] or [math.nan])
    lengths = [episode.length for episode in episodes]
    by_steps = trial is not None and trial.unit == "timesteps"
    return {
        "episode_reward_mean": float(returns.mean()),
        "episode_reward_std": float(returns.std()),
        "episode_reward_min": float(returns.min()),
        "episode_reward_max": float(returns.max()),
        "episode_len_mean": sum(lengths) / len(lengths) if lengths else math.nan,
        "episodes": len(episodes),
        "timesteps": trial.duration if trial and by_steps else sum(lengths),
        "episodes_at_step_limit": lengths.count(trial.max_episode_steps) if trial else 0,
        "policy_reward_mean": rewards_by_policy(episodes),
    }
