"""The simplest environment with many agents."""

from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from rlcamp.errors import InputError

MAX_AGENTS = 1000


class MultiAgentCartPole(ParallelEnv):
    """`agent_0`, `agent_1` ... each balance a pole of their own, and drop out when it falls."""

    metadata = {"name": "multi_agent_cartpole", "render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012

    def __init__(self, num_agents: int = 2, render_mode: str | None = None) -> None:
        if not isinstance(num_agents, (int, np.integer)) or not 1 <= num_agents <= MAX_AGENTS:
            raise InputError(
                f"num_agents is a whole number, 1 to {MAX_AGENTS}, not {num_agents!r}."
            )
        self.possible_agents = [f"agent_{number}" for number in range(num_agents)]
        self.agents: list[str] = []
        self.render_mode = render_mode
        self._carts = {
            agent: gym.make("CartPole-v1", render_mode=render_mode, disable_env_checker=True)
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> gym.Space:
        return self._carts[agent].observation_space

    def action_space(self, agent: str) -> gym.Space:
        return self._carts[agent].action_space

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self.agents = list(self.possible_agents)
        seeds: Any = [None] * len(self.agents)
        if seed is not None:
            seeds = np.random.SeedSequence(seed).generate_state(len(self.agents)).tolist()
        observations = {
            agent: self._carts[agent].reset(seed=own)[0]
            for agent, own in zip(self.agents, seeds, strict=True)
        }
        return observations, {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> Any:
        steps = {agent: self._carts[agent].step(actions[agent]) for agent in self.agents}
        self.agents = [agent for agent, step in steps.items() if not (step[2] or step[3])]
        return tuple({agent: step[part] for agent, step in steps.items()} for part in range(5))

    def render(self) -> np.ndarray | None:
        if self.render_mode is None:
            return None
        frames: list[Any] = [cart.render() for cart in self._carts.values()]
        return np.concatenate([frame[150:330] for frame in frames])

    def close(self) -> None:
        for cart in self._carts.values():
            cart.close()
