"""Count episodes as rollouts come in."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np


class Episode(NamedTuple):
    """One finished episode."""

    reward: float  # undiscounted, and summed over the agents
    length: int
    agent_rewards: dict[Any, float]
    policies: dict[Any, str]  # the id of the policy that each agent ended with


class EpisodeStatistics:
    """The undiscounted returns and the lengths of the latest episodes, and running totals."""

    saved = ("returns", "lengths", "total_episodes", "total_steps")

    def __init__(self, window: int | None = 100) -> None:
        self.returns: deque[float] = deque(maxlen=window)
        self.lengths: deque[int] = deque(maxlen=window)
        self.total_episodes = 0
        self.total_steps = 0
        # Each environment's episode in progress; they take their width from the first rollout.
        self._return_so_far = np.zeros(1)
        self._length_so_far = np.zeros(1, int)

    def add(self, reward: float, length: int) -> None:
        """Count an episode that was followed elsewhere."""
        self.returns.append(reward)
        self.lengths.append(length)
        self.total_episodes += 1

    def record(self, rewards: np.ndarray, ended: np.ndarray) -> list[tuple[float, int]]:
        """Add the next `[T, B]` steps, and return each finished episode's return and length.

        Episodes may span any number of calls.
        """
        steps, envs = np.shape(rewards)
        earned = self._return_so_far + np.cumsum(rewards, axis=0, dtype=float)
        counted, began = np.zeros(envs), np.zeros(envs, int) - self._length_so_far
        finished = []
        for t, env in zip(*np.nonzero(ended), strict=True):
            finished.append((float(earned[t, env] - counted[env]), int(t + 1 - began[env])))
            self.add(*finished[-1])
            counted[env], began[env] = earned[t, env], t + 1
        self._return_so_far, self._length_so_far = earned[-1] - counted, steps - began
        self.total_steps += steps * envs
        return finished
