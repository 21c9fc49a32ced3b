"""Running statistics, for keeping what a network sees near a scale of 1."""

from typing import Any

import numpy as np

REWARD_LIMIT = 10.0  # after scaling


class RunningMoments:
    """The mean and the deviation of everything seen so far, merged as in Chan et al. (1979)."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.count = 0
        self.mean, self.variance = np.zeros(shape), np.ones(shape)

    @property
    def std(self) -> np.ndarray:
        """Never 0, so it is safe to divide by."""
        return np.sqrt(self.variance + 1e-8)

    def add(self, values: Any) -> None:
        """Take in an array whose last dimensions are `shape`."""
        rows = np.reshape(values, (-1, *self.mean.shape))
        self.count += len(rows)
        share, gap = len(rows) / self.count, rows.mean(axis=0, dtype=float) - self.mean
        within = (1 - share) * self.variance + share * rows.var(axis=0, dtype=float)
        self.variance[...] = within + share * (1 - share) * gap**2
        self.mean[...] += share * gap


class RewardScaler:
    """Divides rewards by the deviation of each episode's discounted sum so far."""

    saved = ("moments", "so_far")

    def __init__(self, discount: float) -> None:
        self.discount, self.moments = discount, RunningMoments()
        self.so_far: np.ndarray | None = None

    def __call__(self, rewards: np.ndarray, ended: np.ndarray) -> np.ndarray:
        so_far, sums = self.so_far, np.empty(rewards.shape)
        if so_far is None or so_far.shape != rewards.shape[1:]:
            so_far = np.zeros(rewards.shape[1:])
        for t, kept in enumerate(self.discount * ~ended):
            sums[t] = so_far + rewards[t]
            so_far = sums[t] * kept
        self.so_far = so_far
        self.moments.add(sums)
        return np.clip(rewards / self.moments.std, -REWARD_LIMIT, REWARD_LIMIT)
