"""DeepSea (Osband et al., 2020): a task that random exploration cannot solve."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlcamp.errors import InputError

MAX_SIZE = 100


class DeepSea(gym.Env):
    """A diver starts at the top left of a `size` x `size` grid, and sinks one row at each step.

    One action moves it left, for nothing, and the other right, for 0.01 / `size`. Which is which
    differs from cell to cell, as `mapping_seed` decides. Moving right at every step finds the
    treasure, worth 1, so the best return is 0.99. The observation marks the diver's cell, and is
    all zeros once the episode is over.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012 - Gymnasium's form

    def __init__(
        self, size: int = 20, mapping_seed: int = 0, render_mode: str | None = None
    ) -> None:
        if not _is_whole(size) or not 1 <= size <= MAX_SIZE:
            raise InputError(f"DeepSea's size is a whole number, 1 to {MAX_SIZE}, not {size!r}.")
        if not _is_whole(mapping_seed):
            raise InputError(f"mapping_seed is a whole number from 0, not {mapping_seed!r}.")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"DeepSea's only render_mode is 'rgb_array', not {render_mode!r}.")
        self.size, self.render_mode = int(size), render_mode
        self.observation_space = gym.spaces.Box(0, 1, (size, size), np.float32)
        self.action_space = gym.spaces.Discrete(2)
        self.goes_right = np.random.default_rng(mapping_seed).integers(2, size=(size, size))
        self.row = self.column = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.row = self.column = 0
        return self._observation(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self.row == self.size:
            raise InputError("The episode is over. Call reset() before the next step.")
        if getattr(action, "size", 1) != 1 or action not in (0, 1):
            raise InputError(f"DeepSea's actions are 0 and 1, not {action!r}.")
        right = bool(action == self.goes_right[self.row, self.column])
        treasure = right and self.column == self.size - 1
        self.row += 1
        self.column = min(self.column + 1, self.size - 1) if right else max(self.column - 1, 0)
        reward = treasure - right * 0.01 / self.size
        return self._observation(), reward, bool(self.row == self.size), False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        depth = np.linspace(1, 0.3, self.size)[:, None, None] * np.ones((1, self.size, 1))
        picture = (depth * (86, 180, 233)).astype(np.uint8)
        picture[-1, -1] = 230, 159, 0
        picture[min(self.row, self.size - 1), self.column] = 255
        return picture.repeat(16, axis=0).repeat(16, axis=1)

    def _observation(self) -> np.ndarray:
        observation = np.zeros((self.size, self.size), np.float32)
        if self.row < self.size:
            observation[self.row, self.column] = 1
        return observation


def _is_whole(x: Any) -> bool:
    return isinstance(x, (int, np.integer)) and not isinstance(x, bool) and bool(x >= 0)


gym.register("DeepSea-v0", f"{__name__}:DeepSea")
