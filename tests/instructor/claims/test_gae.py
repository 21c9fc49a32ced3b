"""Lesson 03 says what its figures show, and its numbers are right."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rlcamp.demos import gae as demos
from rlcamp.demos.live import gae as live
from rlcamp.envs import gridworld
from solutions.gae import (
    compute_advantages,
    compute_return_and_advantage,
    generalized_advantage_estimation,
    normalize_advantages,
    td_errors,
    td_lambda_returns,
)

TF_AGENTS = [2.0808625, 1.13775, 0.145, -0.9, -2, 0.56016475, -0.16355, -1.01, -2]


@pytest.mark.parametrize("time_major", [True, False])
def test_reproduces_tf_agents(time_major):
    turn = np.transpose if time_major else np.asarray
    discounts = turn([[1, 1, 1, 1, 0, 0.9, 0.9, 0.9, 0]])
    ones = np.ones(discounts.shape)
    for final_value in (3.0, 0.0):  # the vector cannot see it
        advantages = generalized_advantage_estimation(
            3 * ones, np.array([final_value]), discounts, ones, 0.95, time_major
        )
        assert_allclose(advantages, turn([TF_AGENTS]))


def test_the_examples_by_hand():
    values, final_value = np.array([[3.0, 4], [10, 7], [6, 3]]), np.array([8.0, 2])
    discounts = np.array([[0.5, 0.5], [0.5, 0], [0.5, 0.5]])
    rewards = np.array([[1.0, 3], [2, 5], [4, 1]])
    rollout = values, final_value, discounts, rewards
    assert_allclose(td_errors(*rollout).T, [[3, -5, 2], [2.5, -2, -1]])
    advantages = generalized_advantage_estimation(*rollout, 0.8)
    assert_allclose(advantages.T, [[1.32, -4.2, 2], [1.7, -2, -1]])
    for td_lambda, returns in {0: [6, 5, 8], 0.8: [4.32, 5.8, 8], 1: [4, 6, 8]}.items():
        assert_allclose(td_lambda_returns(*rollout, td_lambda)[:, 0], returns)
    assert_allclose(normalize_advantages([1, 2, 6]), [-0.93, -0.46, 1.39], atol=0.005)
    batch = rewards.T[:1], np.ones((1, 3)), np.array([[3.0, 10, 6, 8]])
    assert_allclose(compute_return_and_advantage(0.5, 0.8, *batch)[0], [[4.32, 5.8, 8]])
    assert_allclose(compute_return_and_advantage(0.5, 0.8, *batch, use_gae=False)[0], [[4, 6, 8]])


@pytest.mark.parametrize("td_lambda", [0, 0.3, 0.9, 1])
def test_the_recursion_is_the_weighted_mean_of_n_step_estimates(td_lambda):
    rng, steps, discount = np.random.default_rng(0), 12, 0.9
    rewards, values = rng.normal(size=steps), rng.normal(size=steps + 1)
    means = []
    for t in range(steps):
        estimates = [
            np.polyval([values[t + n], *rewards[t : t + n][::-1]], discount) - values[t]
            for n in range(1, steps - t + 1)
        ]
        means.append(demos.estimate_weights(td_lambda, steps - t) @ estimates)
    assert_allclose(compute_advantages(rewards, values, discount, td_lambda), means)


def test_the_worst_action_in_the_good_state_beats_the_best_in_the_bad():
    world = gridworld()
    values = world.values(world.uniform_policy())
    q_values = values[:, None] + world.advantages(world.uniform_policy())
    assert q_values[0].min() > 0 > q_values[22].max()
    assert values.std() == pytest.approx(2.5, abs=0.05)


def test_a_perfect_critic_credits_the_step_before_the_reward():
    walk = demos.stroll(td_errors, ["up", "left", "down", "up", "up", "right", "down", "up"])
    assert_allclose(walk.errors, walk.exact, atol=1e-9)
    assert (walk.errors.argmax(), walk.rewards.argmax()) == (4, 5)
    assert walk.errors[5] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("seed", range(2))
def test_lambda_trades_bias_for_variance(seed):
    result = demos.tradeoff(generalized_advantage_estimation, critic_error=2, seed=seed)
    assert (np.diff(result.variance) > 0).all()
    assert (np.diff(result.squared_bias[::4]) < 0).all()
    assert result.variance[0] == pytest.approx(0, abs=1e-9)
    assert result.squared_bias[-1] < 0.03 * result.total[-1]
    assert result.best_lambda == pytest.approx(0.6, abs=0.11)
    assert 0.3 < result.total.min() / result.total[[0, -1]].min() < 0.6


@pytest.mark.parametrize("seed", range(2))
def test_a_worse_critic_wants_a_larger_lambda(seed):
    results = [demos.tradeoff(generalized_advantage_estimation, e, seed) for e in (0, 1, 2, 4)]
    assert_allclose([each.best_lambda for each in results], [0, 0.3, 0.6, 0.85], atol=0.11)
    assert_allclose([each.total[-1] for each in results], results[0].total[-1], rtol=0.02)
    assert results[0].squared_bias.max() < 0.15


@pytest.mark.parametrize("seed", range(2))
def test_the_walk_is_learned_best_in_between(seed):
    assert_allclose(demos.walk_values(), (np.arange(1, 20) - 10) / 10, atol=1e-9)
    learned = [demos.learn_walk(td_lambda_returns, x, seed=seed) for x in (0, 0.4, 0.8, 0.9, 1)]
    errors = np.array([each.errors.min() for each in learned])
    assert errors[[2, 3]].max() < 0.85 * errors[[0, 1, 4]].min()
    best = [each.best for each in learned]
    assert best == sorted(best, reverse=True) and best[0] > best[2] > best[4]
    slow, noisy = (each.tables[each.best, :, 7:12] for each in (learned[0], learned[-1]))
    assert np.abs(slow).mean() < 0.02
    assert noisy.std(axis=0).min() > 5 * slow.std(axis=0).max()


def test_normalising_removes_the_scale_of_the_rewards():
    small, large = (generalized_advantage_estimation(*demos.grid_rollout(x), 0.95) for x in (1, 5))
    assert large.std() == pytest.approx(5 * small.std())
    assert_allclose(normalize_advantages(large), normalize_advantages(small), atol=1e-6)


def test_the_critic_moves_the_estimates_at_lambda_0_and_not_at_1():
    draw = live.bias_and_variance(generalized_advantage_estimation, [2, 4])

    def misses(td_lambda, critic_error):
        exact, estimates = draw(td_lambda, critic_error).axes[0].lines[0].get_data()
        return estimates - exact

    assert misses(0, 2).std() > 1
    assert_allclose(misses(0, 4), 2 * misses(0, 2), atol=1e-9)
    assert_allclose(misses(1, 4), misses(1, 2), atol=0.15)
