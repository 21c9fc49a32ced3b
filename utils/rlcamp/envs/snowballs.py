"""A game for two, small enough to be solved exactly: game theory's silent duel."""

from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv
from scipy.optimize import linprog

from rlcamp.errors import InputError

MAX_STEPS = 100
WAIT, THROW = 0, 1


class SnowballDuel(ParallelEnv):
    """`player_0` and `player_1` walk toward each other in the dark, with one snowball each.

    At each step both choose at once: wait (0) or throw (1). A throw at step n, counted from 1,
    hits with chance n / steps, and a snowball still held at the last step is thrown. The first to
    hit earns 1 and the other -1. If both hit at once, or both miss, each earns 0.

    A miss goes unnoticed. A player observes only the number of steps taken, plus `steps` once its
    own snowball has gone. So all that matters in a policy is its *strategy*, `[steps]`: the chance
    that each step is the one at which it throws.
    """

    metadata = {"name": "snowball_duel", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, steps: int = 10) -> None:
        if not isinstance(steps, (int, np.integer)) or not 2 <= steps <= MAX_STEPS:
            raise InputError(f"steps is a whole number, 2 to {MAX_STEPS}, not {steps!r}.")
        self.steps = int(steps)
        self.hit_chances = np.arange(1, steps + 1) / steps
        self.possible_agents = ["player_0", "player_1"]
        self.agents: list[str] = []
        self._observations: gym.Space = gym.spaces.Discrete(2 * steps)
        self._actions: dict[str, gym.Space] = {
            agent: gym.spaces.Discrete(2) for agent in self.possible_agents
        }
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> gym.Space:
        return self._observations

    def action_space(self, agent: str) -> gym.Space:
        return self._actions[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.agents, self._armed = list(self.possible_agents), list(self.possible_agents)
        self._taken = 0
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> Any:
        if not self.agents:
            raise InputError("No duel is under way. Call reset() to begin one.")
        if any(actions.get(agent) not in (WAIT, THROW) for agent in self.agents):
            raise InputError(f"Each player waits (0) or throws (1), but got {actions!r}.")
        players, last = self.agents, self._taken == self.steps - 1
        throwers = [agent for agent in self._armed if last or actions[agent] == THROW]
        hitters = [x for x in throwers if self._rng.random() < self.hit_chances[self._taken]]
        self._armed = [agent for agent in self._armed if agent not in throwers]
        if over := bool(hitters) or not self._armed:
            self.agents = []
        else:
            self._taken += 1
        return (
            self._observe(),
            {agent: float(2 * (agent in hitters) - len(hitters)) for agent in players},
            dict.fromkeys(players, over),
            dict.fromkeys(players, False),
            {agent: {} for agent in players},
        )

    def _observe(self) -> dict[str, np.int64]:
        return {
            agent: np.int64(self._taken + self.steps * (agent not in self._armed))
            for agent in self.possible_agents
        }

    def win_chances(self) -> np.ndarray:
        """`[steps, steps]`: the chance that a throw at the row's step beats one at the column's."""
        mine, theirs = self.hit_chances[:, None], self.hit_chances
        return np.where(mine < theirs, mine, (1 - theirs) * mine)

    def payoffs(self) -> np.ndarray:
        """`[steps, steps]`: the mean reward of a throw at the row's step against the column's."""
        wins = self.win_chances()
        return wins - wins.T

    def strategy(self, policy: Any) -> np.ndarray:
        """Return the strategy of a policy that draws its actions."""
        logits = np.asarray(policy.distribution(np.eye(2 * self.steps, dtype=np.float32)).logits)
        lead = (logits[:, THROW] - logits[:, WAIT])[: self.steps - 1].astype(float)
        still_armed = np.exp(-np.logaddexp(0, lead).cumsum())
        return -np.diff(still_armed, prepend=1, append=0)

    def exploitability(self, strategy: Any) -> float:
        """The mean reward of the best reply to `strategy`. It is 0 for perfect play."""
        return float(np.max(self.payoffs() @ strategy))

    def equilibrium(self) -> np.ndarray:
        """Return a strategy against which no reply earns more than 0."""
        zeros = np.zeros(self.steps)
        return linprog(zeros, self.payoffs(), zeros, np.ones((1, self.steps)), [1]).x
