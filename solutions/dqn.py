"""Lesson 10: deep Q-learning (Mnih et al., 2015), with double Q (van Hasselt et al., 2016).

All but `huber_loss` are plain NumPy.
"""

from dataclasses import dataclass

import numpy as np

import rlcamp.functions as F
from rlcamp.logs import Metrics
from rlcamp.policies import GreedyBaseline, Params, QPolicy
from rlcamp.rollouts import Experience, ReplayBuffer
from rlcamp.shapes import Array, Variable
from rlcamp.training import Agent, Count, Fraction, Positive, Settings, Whole


def replay_discounts(terminated: Array, truncated: Array, discount: float) -> Array:
    """Return the discount to store with each of N transitions, as floats [N].

    terminated, truncated: [N], booleans. Both may be true of one transition.

    A transition is stored with the observation that it really led to, and is replayed alone.
    Its discount is what the value of that observation will be multiplied by.
    """
    # BEGIN SOLUTION
    return np.where(terminated, 0.0, discount)
    # END SOLUTION


def sample_replay(storage: dict[str, Array], size: int, draws: Array) -> dict[str, Array]:
    """Return N stored transitions, chosen uniformly and with replacement, under the same keys.

    storage: arrays that all start [capacity]; row i of each belongs to transition i
    size:    only this many rows, the first ones, have been filled
    draws:   [N], random numbers in [0, 1). Cut that interval into `size` equal parts, one for
             each row in order; a draw picks the row whose part it falls in.

    Each array of the result starts [N], in the order of the draws.
    """
    # BEGIN SOLUTION
    rows = (draws * size).astype(int)
    return {name: array[rows] for name, array in storage.items()}
    # END SOLUTION


def q_targets(
    rewards: Array, discounts: Array, next_q_online: Array, next_q_target: Array
) -> Array:
    """Return the original DQN's target for each of N transitions, [N].

    rewards:       [N]
    discounts:     [N], each transition's own: gamma is in it already, and it is 0 if terminated
    next_q_online: [N, A], the action values of the next observation, from the network that learns
    next_q_target: [N, A], the same from the target network

    It gets both networks' values so that it can swap places with `double_q_targets`.
    """
    # BEGIN SOLUTION
    return rewards + discounts * next_q_target.max(axis=1)
    # END SOLUTION


def update_target(target: Params, online: Params, rate: float) -> Params:
    """Return new target parameters, each moved the share `rate` of the way to the online one.

    Both are dicts of arrays with the same keys, in any order. Leave them as they are.
    """
    # BEGIN SOLUTION
    return {name: (1 - rate) * array + rate * online[name] for name, array in target.items()}
    # END SOLUTION


def huber_loss(predictions: Variable, targets: Variable, threshold: float) -> Variable:
    """Return the mean Huber loss, a scalar. Both variables are [N].

    An error of up to `threshold` costs half its square. From there on the cost grows in a
    straight line, with no jump in value or slope. No gradient may flow into `targets`.
    """
    # BEGIN SOLUTION
    errors = predictions - F.stop_gradient(targets)
    within = F.clip(errors, -threshold, threshold)
    return F.mean(within * (errors - 0.5 * within))
    # END SOLUTION


def double_q_targets(
    rewards: Array, discounts: Array, next_q_online: Array, next_q_target: Array
) -> Array:
    """Return double DQN's target for each of N transitions, [N].

    The arguments are those of `q_targets`. One network chooses the next action (of equal
    ones, any), and the other says what it is worth.
    """
    # BEGIN SOLUTION
    chosen = next_q_online.argmax(axis=1)
    return rewards + discounts * next_q_target[np.arange(len(chosen)), chosen]
    # END SOLUTION


class DQNSettings(Settings):
    tuned_as = "dqn"

    total_steps: Count = 99_840
    num_envs: Count = 8
    rollout_steps: Count = 32
    normalize_observations: bool = True
    value_scale: Positive = 30.0  # the network's output is multiplied by this, as a critic's is
    learning_rate: Positive = 3e-3
    learning_rate_decay: Fraction = 1.0
    max_grad_norm: Positive | None = 10.0
    buffer_size: Count = 100_000
    learning_starts: Whole = 1000  # steps to store before the first gradient step
    gradient_steps: Count = 32  # after each rollout
    minibatch_size: Count = 256
    huber_threshold: Positive = 100.0
    double_q: bool = True
    target_update_interval: Count = 2  # in rollouts
    target_update_rate: Fraction = 1.0
    final_epsilon: Fraction = 0.1
    exploration_fraction: Fraction = 0.15  # epsilon falls from 1 over this share of total_steps


@dataclass
class Memory:
    replay: ReplayBuffer
    target: Params


class DQN:
    """Given: store each rollout, then fit the Q network to targets from replayed transitions."""

    settings_type = DQNSettings
    policy_type = QPolicy
    replays = True

    def make_baseline(self, agent: Agent) -> GreedyBaseline:
        return GreedyBaseline(agent.policy)

    def make_memory(self, agent: Agent) -> Memory:
        agent.policy.params["value_scale"][0] = agent.settings.value_scale
        return Memory(ReplayBuffer(agent.settings.buffer_size), agent.policy.get_weights())

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        settings, memory, steps = agent.settings, agent.memory, experience.flat()
        discounts = replay_discounts(steps.terminated, steps.truncated, settings.discount)
        memory.replay.add(
            observations=steps.observations,
            actions=steps.actions,
            rewards=steps.rewards,
            discounts=discounts,
            next_observations=steps.next_observations,
        )
        metrics = {"Epsilon": agent.policy.epsilon}
        if memory.replay.size >= min(settings.learning_starts, settings.buffer_size):
            metrics |= self.replay(agent)
            if (agent.updates + 1) % settings.target_update_interval == 0:
                online, rate = agent.policy.params, settings.target_update_rate
                moved = update_target(memory.target, online, rate)
                memory.target = {name: np.array(x, np.float32) for name, x in moved.items()}
            ends = (0, settings.exploration_fraction), (1, settings.final_epsilon)
            agent.policy.epsilon = np.interp(agent.progress, *ends)
        return metrics

    def replay(self, agent: Agent) -> Metrics:
        """Draw all of this update's minibatches at once, fix their targets, and step on each."""
        settings, memory = agent.settings, agent.memory
        draws = agent.rng.random(settings.gradient_steps * settings.minibatch_size)
        drawn = sample_replay(memory.replay.storage, memory.replay.size, draws)
        batch = {name: np.asarray(rows) for name, rows in drawn.items()}
        reached = batch["next_observations"].astype(np.float32)
        target = agent.policy.q_values(reached, memory.target)
        online = agent.policy.q_values(reached)
        make_targets = double_q_targets if settings.double_q else q_targets
        return agent.minimize_each(
            np.arange(len(draws)).reshape(-1, settings.minibatch_size),
            observations=batch["observations"],
            actions=batch["actions"],
            targets=make_targets(batch["rewards"], batch["discounts"], online, target),
        )

    def loss(
        self, agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        q_values = agent.policy.q_values(batch["observations"], params["policy"])
        taken = F.select_item(q_values, batch["actions"])
        loss = huber_loss(taken, batch["targets"], agent.settings.huber_threshold)
        return loss, {"AverageQ": F.mean(taken)}
