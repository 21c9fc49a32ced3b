"""Measuring policies on fresh episodes, with randomness of their own."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rlcamp.envs import EnvSpec
from rlcamp.rollouts import Episode, play_episodes
from rlcamp.rollouts.multi_agent import MultiAgentSampler
from rlcamp.rollouts.sampling import ONLY_AGENT, Cast, lone_episode, make_sampler


class Trial(NamedTuple):
    """What to play, and for how long."""

    env: EnvSpec
    env_config: Mapping[str, Any]
    duration: int
    unit: str  # "episodes" or "timesteps"
    greedy: bool
    max_episode_steps: int
    seed: np.random.SeedSequence

    def shared_out(self, workers: int) -> list[Trial]:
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
    with _own_global_generators(rng):
        return _play(trial, cast, rng)


@contextmanager
def _own_global_generators(rng: np.random.Generator) -> Iterator[None]:
    """An environment or a mapping that draws from `random` or `np.random` shares those with
    training, which has to find them as it left them."""
    generators: list[Any] = [random, np.random]
    states = random.getstate(), generators[1].get_state(legacy=False)
    for generator in generators:
        generator.seed(int(rng.integers(2**32)))
    try:
        yield
    finally:
        random.setstate(states[0])
        generators[1].set_state(states[1])


def _play(trial: Trial, cast: Cast, rng: np.random.Generator) -> list[Episode]:
    with closing(make_sampler(trial.env, trial.env_config, 1, rng)) as sampler:
        if trial.unit == "timesteps":
            pieces = shares(trial.duration, math.ceil(trial.duration / 1000))
            return [
                x for steps in pieces for x in sampler.sample(cast, steps, trial.greedy).episodes
            ]
        if isinstance(sampler, MultiAgentSampler):
            limit = trial.max_episode_steps
            return [sampler.play_episode(cast, limit, trial.greedy) for _ in range(trial.duration)]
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


def means(returns: Mapping[str, list[float]]) -> dict[str, float]:
    return {policy_id: sum(each) / len(each) for policy_id, each in sorted(returns.items())}


def _returns_by_policy(episodes: list[Episode]) -> dict[str, list[float]]:
    returns = defaultdict(list)
    for episode in episodes:
        for agent, policy_id in episode.policies.items():
            returns[policy_id].append(episode.agent_rewards.get(agent, 0.0))
    return returns


def summary(episodes: list[Episode], trial: Trial | None) -> dict[str, Any]:
    """With no finished episode, the means are NaN."""
    returns = np.array([episode.reward for episode in episodes] or [math.nan])
    lengths = [episode.length for episode in episodes]
    steps = trial.duration if trial and trial.unit == "timesteps" else sum(lengths)
    return {
        "episode_reward_mean": float(returns.mean()),
        "episode_reward_std": float(returns.std()),
        "episode_reward_min": float(returns.min()),
        "episode_reward_max": float(returns.max()),
        "episode_len_mean": sum(lengths) / len(lengths) if lengths else math.nan,
        "episodes": len(episodes),
        "timesteps": steps,
        "unfinished_timesteps": steps - sum(lengths),
        "episodes_at_step_limit": lengths.count(trial.max_episode_steps) if trial else 0,
        "policy_reward_mean": means(_returns_by_policy(episodes)),
    }
