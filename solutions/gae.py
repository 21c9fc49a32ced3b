"""Lesson 03: generalized advantage estimation (Schulman et al., 2016).

As in lesson 01, a discount of 0 marks an episode's last step, and no function changes its inputs.
"""

import numpy as np

from rlcamp.shapes import Array, BatchMajor, BatchMajorAndOne, PerEnv, Rollout, Steps, StepsAndOne

from .returns import compute_cumulative_returns, discounted_returns


def td_errors(
    values: Rollout, final_value: PerEnv, discounts: Rollout, rewards: Rollout
) -> Rollout:
    """Return the TD error of each step, [T, B].

    values:      [T, B], the value of the state in which each step began
    final_value: [B], the value of the state after the last row
    discounts:   [T, B]
    rewards:     [T, B]
    """
    # BEGIN SOLUTION
    next_values = np.concatenate([values[1:], [final_value]])
    return rewards + discounts * next_values - values
    # END SOLUTION


def compute_advantages(
    rewards: Steps, baselines: StepsAndOne, discount: float, gae_lambda: float
) -> Steps:
    """Return the GAE advantage of each step of one trajectory, [T]. They are not normalised.

    rewards:    [T]
    baselines:  [T + 1], the value of each state, with the one after the final step last
    discount:   gamma
    gae_lambda: lambda, from 0 (trust the values) to 1 (trust the rewards)
    """
    # BEGIN SOLUTION
    errors = rewards + np.multiply(discount, baselines[1:]) - baselines[:-1]
    return compute_cumulative_returns(errors, np.zeros(len(baselines)), discount * gae_lambda)
    # END SOLUTION


def generalized_advantage_estimation(
    values: Rollout,
    final_value: PerEnv,
    discounts: Rollout,
    rewards: Rollout,
    td_lambda: float = 1.0,
    time_major: bool = True,
) -> Rollout:
    """Return the GAE advantage of each step in each environment. They are not normalised.

    The first four arguments are those of `td_errors`. With `time_major=False`, values, discounts
    and rewards are [B, T] instead of [T, B], and so is the result.
    """
    # BEGIN SOLUTION
    if not time_major:
        values, discounts, rewards = map(np.transpose, (values, discounts, rewards))
    errors = td_errors(values, final_value, discounts, rewards)
    fading = np.multiply(td_lambda, discounts)
    advantages = discounted_returns(errors, fading, np.zeros(np.shape(final_value)))
    return advantages if time_major else np.transpose(advantages)
    # END SOLUTION


def td_lambda_returns(
    values: Rollout, final_value: PerEnv, discounts: Rollout, rewards: Rollout, td_lambda: float
) -> Rollout:
    """Return the TD(lambda) return of each step, [T, B]: the target for a value function.

    The first four arguments are those of `td_errors`.
    """
    # BEGIN SOLUTION
    gae = generalized_advantage_estimation(values, final_value, discounts, rewards, td_lambda)
    return np.add(gae, values)
    # END SOLUTION


def normalize_advantages(advantages: Array) -> Array:
    """Return the advantages, of any shape, shifted and scaled to mean 0 and deviation 1.

    Both statistics are over all elements, and the deviation is the population's (ddof 0).
    Add 1e-8 to it, so that equal advantages come out as zeros.
    """
    # BEGIN SOLUTION
    advantages = np.asarray(advantages, float)
    return (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    # END SOLUTION


def compute_return_and_advantage(
    discount_factor: float,
    lambda_: float,
    rewards: BatchMajor,
    discounts: BatchMajor,
    value_preds: BatchMajorAndOne,
    use_gae: bool = True,
) -> tuple[BatchMajor, BatchMajor]:
    """Return (returns, normalised advantages), both [B, T]. Mind the layout: it is batch-major.

    discount_factor: gamma
    rewards:         [B, T]
    discounts:       [B, T], still to be multiplied by gamma: 0 at an episode's last step, and
                     usually 1 elsewhere
    value_preds:     [B, T + 1], with the value after the final step last

    With `use_gae`, the returns are TD(lambda) returns. Without it they are plain discounted
    returns, and `lambda_` plays no part. Either way, an advantage is a return's excess over the
    value, and only the advantages are normalised.
    """
    # BEGIN SOLUTION
    values, final_value = np.transpose(value_preds)[:-1], np.transpose(value_preds)[-1]
    discounts = discount_factor * np.transpose(discounts)
    td_lambda = lambda_ if use_gae else 1.0
    returns = td_lambda_returns(values, final_value, discounts, np.transpose(rewards), td_lambda)
    return np.transpose(returns), np.transpose(normalize_advantages(returns - values))
    # END SOLUTION
