"""An environment as a user would write one, in plain Python. Both sides of speed.py import it."""

from typing import Any

import gymnasium as gym
import numpy as np


class River(gym.Env):
    """Keep a boat in the middle of a river whose current changes."""

    observation_space = gym.spaces.Box(-10, 10, (3,), np.float32)
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.place, self.speed, self.current = self.np_random.uniform(-0.5, 0.5), 0.0, 0.0
        return self.look(), {}

    def step(self, action: Any) -> Any:
        self.current = 0.95 * self.current + self.np_random.normal(0, 0.1)
        self.speed = 0.9 * self.speed + 0.1 * (int(action) - 1 + self.current)
        self.place += 0.1 * self.speed
        return self.look(), 1 - abs(self.place), abs(self.place) > 1, False, {}

    def look(self) -> np.ndarray:
        return np.array([self.place, self.speed, self.current], np.float32)


gym.register("River-v0", "river:River", max_episode_steps=200)
