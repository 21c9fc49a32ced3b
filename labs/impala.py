"""Lesson 07: IMPALA (Espeholt et al., 2018), an actor-critic that learns from stale actors."""

import numpy as np

from rlcamp import log_baseline_statistics
from rlcamp.logs import Metrics
from rlcamp.policies import MLPBaseline, Params
from rlcamp.rollouts import Experience
from rlcamp.shapes import Variable
from rlcamp.training import Agent, Count, Fraction, NonNegative, Positive, Whole

from .a2c import (
    ActorCriticSettings,
    add_entropy_bonus,
    critic_view,
    make_critic,
    network_outputs,
    value_loss,
)
from .distributions import log_prob
from .pg import surrogate_loss
from .vtrace import from_importance_weights


def impala_loss(
    log_probs: Variable,
    entropies: Variable,
    values: Variable,
    vs: Variable,
    pg_advantages: Variable,
    value_coef: float,
    entropy_coef: float,
) -> Variable:
    """Return the one scalar that trains both actor and critic. The five variables are [N].

    log_probs, entropies, values: from the learner's networks as they are now
    vs, pg_advantages:            from V-trace. No gradient may flow into either.

    The three parts and their weights are those of `a2c_loss`.
    """
    # Replace the next line with your code.
    raise NotImplementedError("impala.impala_loss is not written yet.")


class IMPALASettings(ActorCriticSettings):
    tuned_as = "impala"

    total_steps: Count = 486_400
    num_envs: Count = 8
    rollout_steps: Count = 32
    discount: Fraction = 0.98
    learning_rate: Positive = 7e-4
    policy_lag: Whole = 4
    asynchronous: bool = True  # on real workers (lesson 12), the lag is whatever it comes to
    vtrace: bool = True  # False: pretend that the learner's own policy chose the actions
    clip_rho_threshold: NonNegative | None = 1.0
    # Looser than the paper's 1: this weight is in no product, so it adds little variance, and
    # under heavy lag a tight clip lets the critic's errors bias the policy's gradient.
    clip_pg_rho_threshold: NonNegative | None = 10.0
    clip_c_threshold: NonNegative | None = 1.0
    td_lambda: Fraction = 1.0


class IMPALA:
    """Given: A2C's step, on rollouts from actors up to `policy_lag` updates behind."""

    settings_type = IMPALASettings

    def make_baseline(self, agent: Agent) -> MLPBaseline:
        return make_critic(agent)

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        settings, steps = agent.settings, experience.flat()
        values, final_value, discounts, rewards = critic_view(agent, experience)
        now = agent.policy.distribution(steps.observations)
        target = np.reshape(log_prob(now, steps.actions), values.shape)
        behaviour = np.reshape(log_prob(steps.distributions, steps.actions), values.shape)
        vs, pg_advantages = from_importance_weights(
            behaviour if settings.vtrace else target,
            target,
            discounts,
            rewards,
            values,
            final_value,
            settings.clip_rho_threshold,
            settings.clip_pg_rho_threshold,
            settings.clip_c_threshold,
            settings.td_lambda,
        )
        metrics = agent.minimize(
            observations=steps.observations,
            actions=steps.actions,
            vs=np.ravel(vs),
            pg_advantages=np.ravel(pg_advantages),
        )
        metrics["AverageAbsLogRatio"] = np.abs(target - behaviour).mean()
        return metrics | log_baseline_statistics(values, vs)

    def loss(
        self, agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        log_probs, entropies, values = network_outputs(agent, params, batch)
        vs, pg_advantages = batch["vs"], batch["pg_advantages"]
        value_coef, entropy_coef = agent.settings.value_coef, agent.settings.entropy_coef
        loss = impala_loss(
            log_probs, entropies, values, vs, pg_advantages, value_coef, entropy_coef
        )
        return loss, {"ValueLoss": value_loss(values, vs)}
