"""Translate between an environment's spaces and the flat arrays of a network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rlcamp.errors import InputError


class Spaces:
    """Observations become flat float32 vectors: Discrete ones one-hot, Dict ones joined."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        if not observation_space.is_np_flattenable:
            raise InputError(
                f"Observations from {observation_space} have no fixed size. "
                "rlcamp takes Box and Discrete observations, and Dicts or Tuples of them."
            )
        if not isinstance(action_space, (spaces.Discrete, spaces.Box)):
            raise InputError(
                f"rlcamp's policies have Discrete or Box actions, but these are {action_space}."
            )
        self.observation_space = observation_space
        self.action_space: spaces.Discrete | spaces.Box = action_space
        self.discrete = isinstance(action_space, spaces.Discrete)
        self.observation_size = int(spaces.flatdim(observation_space))
        self.action_size = int(spaces.flatdim(action_space))

    @property
    def sizes(self) -> tuple[int, int, bool]:
        """All that a network depends on. A policy can act wherever these are equal."""
        return self.observation_size, self.action_size, self.discrete

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spaces) and (
            (self.observation_space, self.action_space)
            == (other.observation_space, other.action_space)
        )

    def __hash__(self) -> int:
        return hash(self.sizes)

    def __repr__(self) -> str:
        kind = "discrete actions" if self.discrete else "action dimensions"
        return f"{self.observation_size} observed numbers and {self.action_size} {kind}"

    def flatten(self, observation: Any) -> np.ndarray:
        """Return a new array `[observation_size]`: some environments reuse theirs."""
        if not isinstance(self.observation_space, spaces.Box):
            observation = spaces.flatten(self.observation_space, observation)
        return np.array(observation, np.float32).ravel()

    def checked(self, observation: Any) -> np.ndarray:
        """`flatten`, for an observation that may not be one of ours."""
        try:
            flat, space = self.flatten(observation), self.observation_space
            if isinstance(space, spaces.Discrete) and observation < space.start:
                raise IndexError  # NumPy would count from the end
        except ValueError, TypeError, LookupError, AttributeError:
            flat = np.zeros(0, np.float32)
        if flat.size != self.observation_size or not np.isfinite(flat).all():
            raise InputError(
                f"{observation!r:.200} is not one observation from {self.observation_space}."
            )
        return flat

    def to_env(self, actions: np.ndarray) -> Sequence[Any]:
        """Turn a batch of the policy's actions into the environment's own.

        Only this copy is clipped to the bounds: learning needs the action as it was drawn.
        """
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            return (actions + space.start).tolist()
        bounded = np.clip(actions.reshape(-1, *space.shape), space.low, space.high)
        return list((bounded if space.dtype.kind == "f" else bounded.round()).astype(space.dtype))
