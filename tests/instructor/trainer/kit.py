"""Tiny trainers, environments that count, and exact comparisons."""

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo import ParallelEnv

from rlcamp import Trainer, engines
from rlcamp.envs import MultiAgentCartPole
from rlcamp.training import Callbacks
from solutions.a2c import A2C
from solutions.dqn import DQN
from solutions.impala import IMPALA
from solutions.pg import PG
from solutions.ppo import PPO
from solutions.rnd import RND
from solutions.trpo import TRPO

ALGORITHMS = [PG, A2C, IMPALA, TRPO, PPO, DQN, RND]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
needs_both_engines = pytest.mark.skipif(not engines.has_chainer(), reason="Chainer is missing")

TINY = {
    "engine": "chainer" if engines.has_chainer() else "jax",
    "num_envs": 2,
    "rollout_steps": 16,
    "steps_per_iteration": 32,
    "hidden_sizes": [8],
    "eval_episodes": 3,
}
_WHERE_KNOWN = {
    **{"epochs": 2, "minibatch_size": 16, "critic_epochs": 1, "cg_iterations": 2},
    **{"learning_starts": 8, "gradient_steps": 2, "buffer_size": 80, "target_update_interval": 2},
}


def tiny(algorithm=A2C, env="CartPole-v1", **settings):
    known = {k: x for k, x in _WHERE_KNOWN.items() if k in algorithm.settings_type.model_fields}
    return Trainer(algorithm(), env, **TINY | known | settings)


def by_number(agent):
    return f"p{agent[-1]}"


def team(algorithm=A2C, size=3, **settings):
    """`agent_0` is played by `p0`, and so on."""
    cast = {
        "env_config": {"num_agents": size},
        "policies": [f"p{number}" for number in range(size)],
        "policy_mapping_fn": by_number,
    }
    return tiny(algorithm, MultiAgentCartPole, **cast | settings)


def weights(trainer, policy_id=None):
    return {name: x.tobytes() for name, x in trainer.get_policy(policy_id).params.items()}


def outcome(trainer, iterations=0):
    """Train, and return the history and all weights in a form that `==` compares to the bit."""
    for _ in range(iterations):
        trainer.train()
    rows = [{k: repr(x) for k, x in row.items() if k != "Seconds"} for row in trainer.history]
    return rows, {policy_id: weights(trainer, policy_id) for policy_id in trainer.policy_ids}


def prefer(policy, action):
    """Make a policy all but certain of one action."""
    policy.params["b1"][...] = 50 * (np.arange(2) == action)


class Recorder(Callbacks):
    def __init__(self):
        self.episodes = []

    def on_episode_end(self, trainer, episode):
        self.episodes.append(episode)


class Corridor(gym.Env):
    """Episodes of one of `lengths`, drawn at each reset. A step pays `pay` times the action."""

    observation_space, action_space = gym.spaces.Box(0, 1e4, (1,)), gym.spaces.Discrete(2)

    def __init__(self, lengths=(5,), pay=1.0, on_step=None):
        self.lengths, self.pay, self.on_step = lengths, pay, on_step

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.choice(self.lengths)
        return np.array([self.left], np.float32), {}

    def step(self, action):
        self.left -= 1
        if self.on_step:
            self.on_step(self.left == 0)
        return np.array([self.left], np.float32), self.pay * action, bool(self.left == 0), False, {}


class Relay(ParallelEnv):
    """Each agent is there from one step to another. It sees the time, and earns its number."""

    def __init__(self, lives=((0, 2), (0, 5), (3, 6)), on_step=None):
        self.lives = {f"agent_{number}": life for number, life in enumerate(lives)}
        self.possible_agents, self.on_step = list(self.lives), on_step

    def observation_space(self, agent):
        return Corridor.observation_space

    def action_space(self, agent):
        return Corridor.action_space

    def reset(self, seed=None, options=None):
        self.time = 0
        return self._look([]), {}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.time += 1
        seen = self._look(actions)
        if self.on_step:
            self.on_step(not self.agents)
        over = {agent: agent not in self.agents for agent in actions}
        rewards = {agent: float(agent[-1]) for agent in actions}
        return seen, rewards, over, dict.fromkeys(actions, False), {}

    def _look(self, leaving):
        self.agents = [a for a, (first, last) in self.lives.items() if first <= self.time < last]
        seen = {agent: np.array([self.time], np.float32) for agent in [*self.agents, *leaving]}
        return seen | {"common": "PettingZoo allows this key, which is no agent's"}
