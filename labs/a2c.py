"""Lesson 06: advantage actor-critic (Mnih et al., 2016)."""

import numpy as np

import rlcamp.functions as F
from rlcamp import log_baseline_statistics
from rlcamp.logs import Metrics
from rlcamp.policies import MLPBaseline, Params
from rlcamp.rollouts import Experience
from rlcamp.shapes import PerEnv, Rollout, Variable
from rlcamp.training import Agent, Count, NonNegative, Positive, Settings

from .distributions import entropy, log_prob
from .pg import surrogate_loss
from .returns import bootstrap_time_limits


def n_step_targets(
    values: Rollout, final_value: PerEnv, discounts: Rollout, rewards: Rollout, n: int
) -> Rollout:
    """Return the n-step target of each step, [T, B]. Plain NumPy.

    values:      [T, B], the value of the state in which each step began
    final_value: [B], the value of the state after the last row
    discounts:   [T, B], 0 at an episode's last step
    rewards:     [T, B]
    n:           at least 1, and possibly more than T

    A target takes n real rewards and then a value. Where fewer than n rows are left, it takes
    those that are, and then `final_value`.
    """
    # Replace the next line with your code.
    raise NotImplementedError("a2c.n_step_targets is not written yet.")


def value_loss(values: Variable, targets: Variable) -> Variable:
    """Return the critic's mean squared error, a scalar, with no factor of one half.

    values:  [N], the critic's predictions
    targets: [N]. The critic moves toward them: no gradient may flow into them.
    """
    # Replace the next line with your code.
    raise NotImplementedError("a2c.value_loss is not written yet.")


def add_entropy_bonus(loss: Variable, entropies: Variable, entropy_coef: float) -> Variable:
    """Return a new scalar to minimise: `loss`, with a bonus for an undecided policy.

    loss:         a scalar
    entropies:    [N], the policy's entropy in each state
    entropy_coef: what one nat of mean entropy is worth
    """
    # Replace the next line with your code.
    raise NotImplementedError("a2c.add_entropy_bonus is not written yet.")


def a2c_loss(
    log_probs: Variable,
    entropies: Variable,
    values: Variable,
    targets: Variable,
    value_coef: float,
    entropy_coef: float,
) -> Variable:
    """Return the one scalar that trains both actor and critic. The four variables are [N].

    It has three parts: the surrogate loss, the value loss weighted by `value_coef`, and the
    entropy bonus. An action's advantage is its target's excess over the value, not normalised.
    """
    # Replace the next line with your code.
    raise NotImplementedError("a2c.a2c_loss is not written yet.")


class ActorCriticSettings(Settings):
    value_scale: Positive = 20.0  # the critic's output is multiplied by this
    value_coef: NonNegative = 0.5
    entropy_coef: NonNegative = 0.01


class A2CSettings(ActorCriticSettings):
    tuned_as = "a2c"  # some environments have defaults of their own

    total_steps: Count = 384_000
    rollout_steps: Count = 32
    learning_rate: Positive = 1.5e-3
    n_steps: Count = 32


def make_critic(agent: Agent) -> MLPBaseline:
    """Given: a second network, of the same size as the policy's, with one output."""
    inputs, settings = agent.spaces.observation_size, agent.settings
    return MLPBaseline.create(
        inputs, agent.rng, settings.hidden_sizes, settings.value_scale, settings.activation
    )


def critic_view(agent: Agent, experience: Experience) -> tuple[Rollout, PerEnv, Rollout, Rollout]:
    """Given: a rollout as (values, final_value, discounts, rewards), time limits repaired."""
    values = agent.baseline.predict(experience.observations)
    next_values = agent.baseline.predict(experience.next_observations)
    rewards, discounts = bootstrap_time_limits(
        experience.rewards,
        experience.terminated,
        experience.truncated,
        next_values,
        agent.settings.discount,
    )
    return values, next_values[-1], np.asarray(discounts), np.asarray(rewards)


def network_outputs(
    agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
) -> tuple[Variable, Variable, Variable]:
    """Given: run both networks on a batch, for (log_probs, entropies, values), each [N]."""
    distribution = agent.policy.distribution(batch["observations"], params["policy"])
    values = agent.baseline.predict(batch["observations"], params["baseline"])
    return log_prob(distribution, batch["actions"]), entropy(distribution), values


class A2C:
    """Given: one gradient step for actor and critic after each short rollout."""

    settings_type: type[A2CSettings] = A2CSettings

    def make_baseline(self, agent: Agent) -> MLPBaseline:
        return make_critic(agent)

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        values, final_value, discounts, rewards = critic_view(agent, experience)
        targets = n_step_targets(values, final_value, discounts, rewards, agent.settings.n_steps)
        steps = experience.flat()
        metrics = agent.minimize(
            observations=steps.observations, actions=steps.actions, targets=np.ravel(targets)
        )
        return metrics | log_baseline_statistics(values, targets)

    def loss(
        self, agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        log_probs, entropies, values = network_outputs(agent, params, batch)
        value_coef, entropy_coef = agent.settings.value_coef, agent.settings.entropy_coef
        loss = a2c_loss(log_probs, entropies, values, batch["targets"], value_coef, entropy_coef)
        return loss, {"ValueLoss": value_loss(values, batch["targets"])}
