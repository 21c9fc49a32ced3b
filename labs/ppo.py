"""Lesson 09: proximal policy optimisation (Schulman et al., 2017)."""

from collections.abc import Callable

import numpy as np

import rlcamp.functions as F
from rlcamp import log_baseline_statistics
from rlcamp.logs import Metrics
from rlcamp.policies import MLPBaseline, Params
from rlcamp.rollouts import Experience
from rlcamp.shapes import Array, Rollout, Variable
from rlcamp.training import Agent, Count, Fraction, NonNegative, Positive

from .a2c import (
    ActorCriticSettings,
    add_entropy_bonus,
    critic_view,
    make_critic,
    network_outputs,
    value_loss,
)
from .distributions import log_prob
from .gae import normalize_advantages, td_lambda_returns


def clipped_surrogate_loss(
    log_probs: Variable, old_log_probs: Variable, advantages: Variable, clip_range: float
) -> Variable:
    """Return PPO's clipped loss, a scalar to minimise: a mean over the N steps.

    log_probs:     [N], of the actions taken, under the policy being trained
    old_log_probs: [N], under the policy that took them
    advantages:    [N], to be used as they come
    clip_range:    epsilon, a plain number between 0 and 1

    The old log-probabilities and the advantages are recorded data: training never asks for their
    gradients, and only the one for `log_probs` is checked.
    """
    # Replace the next line with your code.
    raise NotImplementedError("ppo.clipped_surrogate_loss is not written yet.")


def approximate_kl(log_probs: Variable, old_log_probs: Variable) -> Variable:
    """Return an estimate of KL(old || new), a scalar, from N actions that the old policy drew.

    Both arguments are [N] variables. Use the lesson's unbiased estimator whose every term is at
    least 0. The result is only logged, so its gradient is not checked.
    """
    # Replace the next line with your code.
    raise NotImplementedError("ppo.approximate_kl is not written yet.")


def clip_fraction(log_probs: Variable, old_log_probs: Variable, clip_range: float) -> Variable:
    """Return the share of the N steps whose ratio is outside the clip range, on either side.

    The arguments are those of `clipped_surrogate_loss`, variables included. The result is a scalar
    from 0 to 1. A ratio exactly on an edge may count either way.
    """
    # Replace the next line with your code.
    raise NotImplementedError("ppo.clip_fraction is not written yet.")


def minibatch_indices(shuffles: Array, minibatch_size: int) -> Array:
    """Return the samples for each gradient step, as a row of an integer array. Plain NumPy.

    shuffles:       [E, N], for each of E epochs the numbers 0 to N - 1 in a random order
    minibatch_size: at most N

    Go through the epochs in order, and cut each from its start into minibatches. What is left at
    an epoch's end, too little for a whole minibatch, is dropped. The result is
    [minibatches, minibatch_size], for all the epochs together.
    """
    # Replace the next line with your code.
    raise NotImplementedError("ppo.minibatch_indices is not written yet.")


class PPOSettings(ActorCriticSettings):
    tuned_as = "ppo"

    total_steps: Count = 307_200
    num_envs: Count = 16
    rollout_steps: Count = 64
    learning_rate: Positive = 1e-3
    normalize_observations: bool = True
    normalize_rewards: bool = True
    value_scale: Positive = 1.0
    entropy_coef: NonNegative = 0.0
    gae_lambda: Fraction = 0.95
    epochs: Count = 8
    minibatch_size: Count = 256
    clip_range: Positive = 0.2
    clip_range_decay: Fraction = 0.0  # the share of clip_range that is gone by total_steps

    @property
    def clip_ranges(self) -> list[float]:
        """The clip range in each of the run's equal stages: ten if it decays, or else one."""
        stages = 10 if self.clip_range_decay else 1
        return [self.clip_range * (1 - self.clip_range_decay * i / stages) for i in range(stages)]


def values_and_targets(agent: Agent, experience: Experience) -> tuple[Rollout, Rollout]:
    """Given: the critic's values, and its TD(lambda) targets."""
    values, final_value, discounts, rewards = critic_view(agent, experience)
    targets = td_lambda_returns(values, final_value, discounts, rewards, agent.settings.gae_lambda)
    return values, np.asarray(targets)


class PPO:
    """Given: several epochs of small steps on each rollout, held near it by the clip."""

    settings_type: type[PPOSettings] = PPOSettings

    def make_baseline(self, agent: Agent) -> MLPBaseline:
        return make_critic(agent)

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        values, targets = values_and_targets(agent, experience)
        metrics = self.run_epochs(agent, experience, targets - values, targets=targets.ravel())
        return metrics | log_baseline_statistics(values, targets)

    def run_epochs(
        self, agent: Agent, experience: Experience, advantages: Array, **for_critic: Array
    ) -> Metrics:
        settings, steps, count = agent.settings, experience.flat(), experience.rewards.size
        shuffles = np.array([agent.rng.permutation(count) for _ in range(settings.epochs)])
        stages = len(settings.clip_ranges)
        return agent.minimize_each(
            minibatch_indices(shuffles, min(settings.minibatch_size, count)),
            observations=steps.observations,
            actions=steps.actions,
            old_log_probs=log_prob(steps.distributions, steps.actions),
            advantages=np.ravel(normalize_advantages(advantages)),
            stage=min(int(agent.progress * stages), stages - 1),
            **for_critic,
        )

    def loss(
        self, agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        log_probs, entropies, values = network_outputs(agent, params, batch)
        old, critic_loss = batch["old_log_probs"], value_loss(values, batch["targets"])

        def with_clip_range(function: Callable[..., Variable], *arguments: Variable) -> Variable:
            # JAX fixes a plain number when it compiles. So it gets every stage, and picks one.
            results = [function(*arguments, each) for each in agent.settings.clip_ranges]
            return F.stack(results)[batch["stage"]] if len(results) > 1 else results[0]

        loss = with_clip_range(clipped_surrogate_loss, log_probs, old, batch["advantages"])
        loss = loss + agent.settings.value_coef * critic_loss
        return add_entropy_bonus(loss, entropies, agent.settings.entropy_coef), {
            "ValueLoss": critic_loss,
            "ApproxKL": approximate_kl(log_probs, old),
            "ClipFraction": with_clip_range(clip_fraction, log_probs, old),
        }
