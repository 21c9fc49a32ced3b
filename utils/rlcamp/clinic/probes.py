"""Probe environments: tasks so small that the answer is known, each needing one more ability.

All have the same observations, so that one compiled loss serves them all.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from rlcamp.errors import InputError

ROOMS = 4
OBSERVATIONS = np.eye(ROOMS, dtype=np.float32)  # one for each room

# (room, action) -> (the next room, the reward, whether the episode has terminated)
Rule = Callable[[int, Any], tuple[int, float, bool]]


@dataclass(frozen=True)
class Probe:
    """A task in rooms 0 to 3, and what an agent must have learned of it. Keep values near 1."""

    name: str
    rule: Rule
    values: Mapping[int, float] = field(default_factory=dict)  # the optimal value of some rooms
    actions: Mapping[int, float] = field(default_factory=dict)  # the best action in some rooms
    discount: float = 0.6
    starts: Sequence[int] = (0,)
    time_limit: int | None = None
    continuous: bool = False  # the action is a number from -2 to 2, and not 0 or 1
    off_policy: bool = False  # the untrained policy does all the acting
    task: str = ""
    suspect: str = ""  # where to look if this is the first probe to fail

    def __post_init__(self) -> None:
        if not (self.values or self.actions):
            raise InputError(f"The probe {self.name!r} expects nothing. Give values or actions.")
        for room in (*self.values, *self.actions, *self.starts):
            self.require_room(room)
        if not self.continuous and set(self.actions.values()) - {0, 1}:
            raise InputError(f"The probe {self.name!r} has only the actions 0 and 1.")

    def require_room(self, room: Any) -> None:
        if room not in range(ROOMS):
            raise InputError(
                f"The probe {self.name!r} uses room {room!r}, but rooms are 0 to {ROOMS - 1}."
            )


class ProbeEnv(gym.Env):
    """A probe as a Gymnasium environment. The observation marks the agent's room with a 1."""

    def __init__(self, probe: Probe) -> None:
        self.probe, self.room, self.steps = probe, 0, 0
        self.observation_space = gym.spaces.Box(0, 1, (ROOMS,), np.float32)
        self.action_space = (
            gym.spaces.Box(-2, 2, (1,), np.float32) if probe.continuous else gym.spaces.Discrete(2)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        starts = self.probe.starts
        self.room, self.steps = starts[int(self.np_random.random() * len(starts))], 0
        return OBSERVATIONS[self.room].copy(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = float(action[0]) if self.probe.continuous else int(action)
        room, reward, terminated = self.probe.rule(self.room, action)
        self.probe.require_room(room)
        self.room, self.steps = int(room), self.steps + 1
        truncated = self.steps == self.probe.time_limit
        return OBSERVATIONS[self.room].copy(), float(reward), bool(terminated), truncated, {}


# For probes that are not about time: whatever leaks in from the future is too small to fail them.
_NO_FUTURE = 0.01

PROBES = (
    Probe(
        "constant",
        lambda room, action: (room, 1, True),
        values={0: 1},
        discount=_NO_FUTURE,
        task="One step, which pays 1.",
        suspect="The critic cannot learn a single number. Look at the value loss and its sign, at "
        "whether a target holds its own step's reward, and at whether the critic is trained.",
    ),
    Probe(
        "observation",
        lambda room, action: (1 - room, 1 - 2 * room, True),
        values={0: 1, 1: -1},
        starts=(0, 1),
        discount=_NO_FUTURE,
        task="One step, which pays 1 in room 0 and -1 in room 1.",
        suspect="Targets do not reach the observations that they belong to. Look for [N] against "
        "[N, 1] in the loss, a transposed [T, B], or the next observation in place of this one.",
    ),
    Probe(
        "episode end",
        lambda room, action: (room, 1, True),
        values={0: 1},
        task="One step, which pays 1, but now the future counts.",
        suspect="Value leaks in from beyond the end of an episode. After a terminal step, neither "
        "the last observation nor the next episode is worth anything.",
    ),
    Probe(
        "discount",
        lambda room, action: (1, room, room == 1),
        values={0: 0.6, 1: 1},
        task="Two steps; the second pays 1. The discount is 0.6.",
        suspect="Reward travels back wrongly. For room 0, a value of 1 means no discount, 0.36 "
        "means that it is applied twice, and 0 that the future is dropped.",
    ),
    Probe(
        "rollout end",
        lambda room, action: (room, 0.4, False),
        values={0: 1},
        task="Every step pays 0.4, for ever. The discount is 0.6.",
        suspect="The future is lost where a rollout stops. Look at the final value that the "
        "targets start from, and at whether a target network is ever updated.",
    ),
    Probe(
        "time limit",
        lambda room, action: (1, 0.4 * room, False),
        values={0: 0.6, 1: 1},
        time_limit=2,
        task="Room 1 would pay 0.4 for ever, but a time limit stops the episode.",
        suspect="A time limit is mishandled. For room 1, a value of 0.4 means that it counts as "
        "a terminal state, and about 0.6 that the next episode's start stands in for the future.",
    ),
    Probe(
        "action",
        lambda room, action: (room, action, True),
        actions={0: 1},
        discount=_NO_FUTURE,
        task="One step; action 1 pays 1, and action 0 nothing.",
        suspect="The policy does not follow the reward. Near 0%, a sign is wrong. Near 50%, no "
        "gradient reaches the policy, or actions are paired with other steps' advantages.",
    ),
    Probe(
        "matching",
        lambda room, action: (room, action == room, True),
        actions={0: 0, 1: 1},
        starts=(0, 1),
        discount=_NO_FUTURE,
        task="One step; action 0 pays in room 0, and action 1 in room 1.",
        suspect="The policy learns one action for all rooms. Look at whether each action is "
        "paired with the observation in which it was taken.",
    ),
    Probe(
        "continuous",
        lambda room, action: (room, -abs(action - (room - 0.5)), True),
        actions={0: -0.5, 1: 0.5},
        starts=(0, 1),
        discount=_NO_FUTURE,
        continuous=True,
        task="One step; the action is a number, best at -0.5 in room 0 and at 0.5 in room 1.",
        suspect="Discrete actions work and continuous ones do not. Look at the Gaussian's "
        "log-probability and KL, and at whether actions are changed before they are learned from.",
    ),
    Probe(
        "off-policy",
        lambda room, action: (1, action * room, room == 1),
        values={0: 0.6, 1: 1},
        off_policy=True,
        task="Two steps; action 1 pays 1 in the second. The actor never learns.",
        suspect="The values are not those of the policy being learned. At half of what they "
        "should be, they are the actor's: look at the importance weights, or at DQN's maximum.",
    ),
)
