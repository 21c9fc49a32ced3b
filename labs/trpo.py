"""Lesson 08: the natural gradient (Kakade, 2001) and TRPO (Schulman et al., 2015).

Here a policy's parameters are one flat vector of P numbers.
"""

from collections.abc import Callable

import numpy as np

import rlcamp.functions as F
from rlcamp import log_baseline_statistics
from rlcamp.logs import Metrics
from rlcamp.policies import Distribution, MLPBaseline, Params
from rlcamp.rollouts import Experience
from rlcamp.shapes import Array, Variable
from rlcamp.training import Agent, Count, Fraction, NonNegative, Positive, Settings
from rlcamp.trees import flatten, overwrite, require_finite, unflatten

from .a2c import critic_view, make_critic, value_loss
from .distributions import kl, log_prob
from .gae import normalize_advantages, td_lambda_returns


def surrogate_objective(
    log_probs: Variable, old_log_probs: Variable, advantages: Variable
) -> Variable:
    """Return a new policy's estimated gain, judged from the old one's steps: a scalar to maximise.

    log_probs:     [N], of the actions taken, under the new policy
    old_log_probs: [N], under the policy that took them
    advantages:    [N], to be used as they come

    It is a mean over the N steps. Log-probabilities may be in the minus hundreds. The last two
    arguments are recorded data, so only the gradient for `log_probs` is checked.
    """
    # Replace the next line with your code.
    raise NotImplementedError("trpo.surrogate_objective is not written yet.")


def fisher_vector_product(
    mean_kl: Callable[[Variable], Variable], params: Variable, vector: Variable, damping: float
) -> Variable:
    """Return the damped Fisher matrix times `vector`, [P], without ever forming the matrix.

    mean_kl: maps parameters [P] to a scalar. Its Hessian at `params` is the Fisher matrix.
    params:  [P]
    vector:  [P]
    damping: added to each entry of the matrix's diagonal

    The arrays are variables, so use `F`. `F.grad(function, x)` gives a gradient that can itself be
    differentiated. The result is to be exact, and not a finite difference.
    """
    # Replace the next line with your code.
    raise NotImplementedError("trpo.fisher_vector_product is not written yet.")


def conjugate_gradient(product: Callable[[Array], Array], target: Array, iterations: int) -> Array:
    """Return the x [P] that conjugate gradient reaches from zeros, for `product(x) == target`.

    product:    multiplies a vector [P] by a symmetric, positive definite matrix
    target:     [P], to be left as it is
    iterations: how many steps to take. Before each, stop if the residual's squared length is
                below 1e-10: there is nothing left to solve.

    Plain NumPy.
    """
    # Replace the next line with your code.
    raise NotImplementedError("trpo.conjugate_gradient is not written yet.")


def trust_region_step(direction: Array, product: Callable[[Array], Array], max_kl: float) -> Array:
    """Return `direction` [P], scaled so that the quadratic model of its KL equals `max_kl`.

    direction: [P], to be left as it is
    product:   multiplies a vector [P] by the Fisher matrix

    A short direction is stretched. One of all zeros gives a step of all zeros. Plain NumPy.
    """
    # Replace the next line with your code.
    raise NotImplementedError("trpo.trust_region_step is not written yet.")


def line_search(
    measure: Callable[[Array], tuple[float, float]],
    params: Array,
    step: Array,
    max_kl: float,
    tries: int,
    shrink: float,
) -> Array:
    """Return the parameters [P] to go on with. Plain NumPy.

    measure: `measure(candidate)` returns (gain, kl), both relative to `params`
    params:  [P], to be left as it is
    step:    [P], likewise

    Try the whole step from `params`, then `shrink` times that, and so on: `tries` candidates in
    all. Take the first whose gain is above 0 and whose KL is at most `max_kl`; a NaN is neither.
    If there is none, the policy stays where it was.
    """
    # Replace the next line with your code.
    raise NotImplementedError("trpo.line_search is not written yet.")


class TRPOSettings(Settings):
    tuned_as = "trpo"

    num_envs: Count = 16
    rollout_steps: Count = 128
    normalize_observations: bool = True
    normalize_rewards: bool = True
    gae_lambda: Fraction = 0.95
    max_kl: Positive = 0.01
    max_kl_decay: Fraction = 0.9  # the share of max_kl that is gone by total_steps
    damping: NonNegative = 0.1
    cg_iterations: Count = 10
    fisher_stride: Count = 4  # the Fisher matrix is measured on one step in this many
    line_search_tries: Count = 10
    line_search_shrink: Fraction = 0.8
    value_scale: Positive = 1.0
    critic_epochs: Count = 5  # learning_rate and these two are the critic's alone
    minibatch_size: Count = 128


class TRPO:
    """Given: the longest natural-gradient step that the KL bound allows, then the critic's turn."""

    settings_type = TRPOSettings

    def make_baseline(self, agent: Agent) -> MLPBaseline:
        return make_critic(agent)

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        view = critic_view(agent, experience)  # values, final_value, discounts, rewards
        targets = np.ravel(td_lambda_returns(*view, agent.settings.gae_lambda))
        values, steps = view[0].ravel(), experience.flat()
        metrics = self.improve_policy(agent, steps, normalize_advantages(targets - values))
        size = min(agent.settings.minibatch_size, len(targets))
        count = agent.settings.critic_epochs * (len(targets) // size)
        indices = agent.rng.integers(len(targets), size=(count, size))
        metrics |= agent.minimize_each(indices, observations=steps.observations, targets=targets)
        return metrics | log_baseline_statistics(values, targets)

    def improve_policy(self, agent: Agent, steps: Experience, advantages: Array) -> Metrics:
        settings, start = agent.settings, flatten(agent.policy.params)
        max_kl = settings.max_kl * (1 - settings.max_kl_decay * agent.progress)
        old = agent.policy.distribution(steps.observations)
        behaviour = np.asarray(log_prob(steps.distributions, steps.actions))
        advantages = np.asarray(advantages)
        some = steps.observations[agent.rng.permutation(len(behaviour))[:: settings.fisher_stride]]

        def product(vector: Array) -> Array:
            return agent.run(self.fisher_product, start, np.asarray(vector), some)

        def surrogate(distribution: Distribution) -> float:
            log_probs = np.asarray(log_prob(distribution, steps.actions))
            return float(surrogate_objective(log_probs, behaviour, advantages))

        def measure(candidate: Array) -> tuple[float, float]:
            new = self.at(agent, np.asarray(candidate, np.float32), steps.observations)
            return surrogate(new) - before, float(np.mean(kl(old, new)))

        before = surrogate(old)
        batch = steps.observations, steps.actions, behaviour, advantages
        gradient = agent.run(self.gradient, start, *batch)
        direction = np.asarray(conjugate_gradient(product, gradient, settings.cg_iterations))
        step = np.asarray(trust_region_step(direction, product, max_kl))
        tries, shrink = settings.line_search_tries, settings.line_search_shrink
        end = np.asarray(line_search(measure, start, step, max_kl, tries, shrink))
        require_finite(gradient=gradient, direction=direction, step=step, parameters=end)
        gain, divergence = measure(end)
        overwrite(agent.policy.params, end)
        share = float(np.linalg.norm(end - start) / (np.linalg.norm(step) + 1e-12))
        return {"SurrogateGain": gain, "KL": divergence, "MaxKL": max_kl, "StepFraction": share}

    def at(self, agent: Agent, flat: Variable, observations: Variable) -> Distribution:
        """What the policy would do if its parameters were `flat`."""
        return agent.policy.distribution(observations, unflatten(agent.policy.params, flat))

    def gradient(self, agent: Agent, flat: Variable, *batch: Variable) -> Variable:
        observations, actions, old_log_probs, advantages = batch

        def objective(point: Variable) -> Variable:
            log_probs = log_prob(self.at(agent, point, observations), actions)
            return surrogate_objective(log_probs, old_log_probs, advantages)

        return F.grad(objective, flat)

    def fisher_product(
        self, agent: Agent, flat: Variable, vector: Variable, observations: Variable
    ) -> Variable:
        old = self.at(agent, F.stop_gradient(flat), observations)

        def mean_kl(point: Variable) -> Variable:
            return F.mean(kl(old, self.at(agent, point, observations)))

        return fisher_vector_product(mean_kl, flat, vector, agent.settings.damping)

    def loss(
        self, agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        values = agent.baseline.predict(batch["observations"], params["baseline"])
        loss = value_loss(values, batch["targets"])
        return loss, {"ValueLoss": loss}
