"""What a trainer remembers beside its agents."""

from collections.abc import Container

import numpy as np

from rlcamp.logs import Metrics
from rlcamp.rollouts import Episode, EpisodeStatistics

WINDOW = 100


class Books:
    """Counters, results, and a generator for each purpose, so that none disturbs another."""

    saved = (
        *("acting", "creating", "evaluating", "answering"),
        *("episodes", "policy_returns", "iteration", "seconds", "evaluation"),
    )

    def __init__(self, seed: int) -> None:
        acting, self.first_policy, *others = np.random.SeedSequence(seed).spawn(5)
        self.acting = np.random.default_rng(acting)
        self.evaluating, self.creating, self.answering = map(np.random.default_rng, others)
        self.episodes = EpisodeStatistics(WINDOW)
        self.policy_returns: dict[str, list[float]] = {}  # the latest of each policy
        self.iteration, self.seconds = 0, 0.0
        self.evaluation: dict | None = None  # the latest
        self.history: list[Metrics] = []  # a checkpoint keeps it in an entry of its own

    def add(self, episode: Episode, policy_ids: Container[str]) -> None:
        """Count a training episode. A policy that has been removed since it played is left out."""
        self.episodes.add(episode.reward, episode.length)
        for agent, policy_id in episode.policies.items():
            if policy_id in policy_ids:
                returns = self.policy_returns.setdefault(policy_id, [])
                returns.append(episode.agent_rewards.get(agent, 0.0))
                del returns[:-WINDOW]
