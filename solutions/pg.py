"""Lesson 05: the policy gradient, first by hand (Williams, 1992) and then by an engine."""

from collections.abc import Callable
from typing import Literal

import numpy as np

import rlcamp.functions as F
from rlcamp import log_baseline_statistics
from rlcamp.logs import Metrics
from rlcamp.policies import LinearBaseline, Params, ZeroBaseline
from rlcamp.rollouts import Experience
from rlcamp.shapes import PerAction, StepActions, Steps, Variable
from rlcamp.training import Agent, Count, Fraction, Positive, Settings

from .distributions import log_prob
from .pg_vars import compute_pg_vars
from .returns import compute_cumulative_returns


def score_function_gradient(logits: PerAction, actions: StepActions, weights: Steps) -> PerAction:
    """Return one episode's estimate [A] of the gradient of the return. Plain NumPy, no engine.

    logits:  [A]. This policy is blind: it draws from softmax(logits) in every state.
    actions: [T], the integers that it drew
    weights: [T], how much credit each of those actions gets

    The estimate is a sum over the episode's steps, not a mean, and it points uphill.
    """
    # BEGIN SOLUTION
    scores = np.eye(len(logits))[actions] - F.softmax(logits)
    return weights @ scores
    # END SOLUTION


def reinforce(
    logits: PerAction,
    play: Callable[[PerAction], tuple[StepActions, Steps]],
    discount: float,
    learning_rate: float,
    episodes: int,
) -> PerAction:
    """Return the blind policy's logits [A] after learning from `episodes` episodes.

    logits: [A], where learning starts; to be left as it is
    play:   `play(logits)` plays one episode to its end and returns (actions [T], rewards [T])

    Call `play` once for each episode, and take one step of size `learning_rate` after it. An
    action's weight is the discounted return from its own step on, with no baseline and no
    further factor.
    """
    # BEGIN SOLUTION
    for _ in range(episodes):
        actions, rewards = play(logits)
        returns = compute_cumulative_returns(rewards, np.zeros(len(rewards) + 1), discount)
        gradient = score_function_gradient(logits, actions, np.asarray(returns))
        logits = logits + np.multiply(learning_rate, gradient)
    return logits
    # END SOLUTION


def surrogate_loss(log_probs: Variable, advantages: Variable) -> Variable:
    """Return the surrogate loss, a scalar to minimise: a mean over the N steps, not a sum.

    log_probs:  [N], of the actions taken, under the policy being trained
    advantages: [N], to be used as they come. They are weights: no gradient may flow into them.
    """
    # BEGIN SOLUTION
    return -F.mean(log_probs * F.stop_gradient(advantages))
    # END SOLUTION


class PGSettings(Settings):
    tuned_as = "pg"  # some environments have defaults of their own

    total_steps: Count = 400_000
    rollout_steps: Count = 125
    learning_rate: Positive = 3e-3
    gae_lambda: Fraction = 1.0
    baseline: Literal["linear", "none"] = "linear"


class PG:
    """Given: the policy gradient with a baseline. `Trainer` calls `update` on each rollout."""

    settings_type = PGSettings

    def make_baseline(self, agent: Agent) -> LinearBaseline | ZeroBaseline:
        return LinearBaseline() if agent.settings.baseline == "linear" else ZeroBaseline()

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        discount, gae_lambda = agent.settings.discount, agent.settings.gae_lambda
        trajs = experience.trajectories()
        batch = compute_pg_vars(trajs, agent.policy, agent.baseline, discount, gae_lambda)
        metrics = agent.minimize(
            observations=batch.observations, actions=batch.actions, advantages=batch.advantages
        )
        # Fitted last: a baseline that had seen these returns would bias their advantages.
        agent.baseline.fit(batch.observations, batch.returns)
        return metrics | log_baseline_statistics(batch.baselines, batch.returns)

    def loss(
        self, agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        distribution = agent.policy.distribution(batch["observations"], params["policy"])
        return surrogate_loss(log_prob(distribution, batch["actions"]), batch["advantages"]), {}
