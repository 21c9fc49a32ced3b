"""The two forms of recorded experience: a block `[T, B]`, and a list of trajectories."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rlcamp.policies import Distribution
from rlcamp.trees import tree_map


class Trajectory(NamedTuple):
    """Consecutive steps from one episode."""

    observations: np.ndarray  # [T, D]
    actions: np.ndarray  # [T] integers, or [T, action dimensions]
    rewards: np.ndarray  # [T]
    last_observation: np.ndarray  # [D]: where the last action led
    finished: bool  # terminated; False if a time limit or the rollout's end cut it short
    distributions: dict[str, np.ndarray]  # the acting policy's outputs by name, each [T, ...]


class Experience(NamedTuple):
    """T steps in each of B environments. Every array starts `[T, B]`."""

    observations: np.ndarray
    actions: np.ndarray  # as drawn, before any clipping to the environment's bounds
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    next_observations: np.ndarray  # where each action really led: never a reset observation
    distributions: Distribution  # what the actions were drawn from

    @property
    def ended(self) -> np.ndarray:
        """Whether each step was its episode's last, for either reason."""
        return self.terminated | self.truncated

    def flat(self) -> Experience:
        """The same steps as N = T * B samples, in the order of `ravel()`."""
        return tree_map(lambda array: array.reshape(-1, *array.shape[2:]), self)

    def repeated_to(self, steps: int) -> Experience:
        """A rollout of `steps` rows, in which the first ones come round again after the last.

        The seam is marked as a time limit, so every estimate stays what it was. This spares JAX
        from compiling again for a rollout of an unusual length.
        """
        rows = np.arange(steps) % len(self.rewards)
        longer = tree_map(lambda array: array[rows], self)
        longer.truncated[rows == len(self.rewards) - 1] = True
        return longer

    def trajectories(self) -> list[Trajectory]:
        """Cut at every episode's end and at the rollout's, keeping every step."""
        steps, pieces = len(self.rewards), []
        parameters = self.distributions._asdict()
        for env, ended in enumerate(self.ended.T):
            for start, stop in pairwise([0, *np.flatnonzero(ended[:-1]) + 1, steps]):
                span, last = (slice(start, stop), env), (stop - 1, env)
                pieces.append(
                    Trajectory(
                        self.observations[span],
                        self.actions[span],
                        self.rewards[span],
                        self.next_observations[last],
                        bool(self.terminated[last]),
                        {name: array[span] for name, array in parameters.items()},
                    )
                )
        return pieces
