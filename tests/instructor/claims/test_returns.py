"""What lesson 01 says about its examples and figures."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rlcamp.demos import returns as demos
from rlcamp.demos.live import returns as live
from solutions.checks import returns as checks
from solutions.returns import bootstrap_time_limits, compute_cumulative_returns, discounted_returns

LAB = discounted_returns, bootstrap_time_limits


def first_case(exercise):
    return next(iter(exercise.cases(np.random.default_rng(0)))).arguments


def merged(rollout):
    return rollout._replace(terminated=rollout.ended)


def test_the_worked_examples_are_the_first_cases():
    assert_allclose(compute_cumulative_returns(**first_case(checks.single)), [4, 6, 8])
    assert_allclose(discounted_returns(**first_case(checks.batched)), [[4, 5.5], [6, 5], [8, 2]])
    rewards, discounts = bootstrap_time_limits(**first_case(checks.limits))
    assert_allclose([rewards[:, 0], discounts[:, 0]], [[1, 4, 3], [0.5, 0, 0]])
    assert_allclose(discounted_returns(rewards, discounts, np.array([10.0]))[:, 0], [3, 4, 3])


@pytest.mark.parametrize(("delay", "flip"), [(10, 0.79), (100, 0.98)])
def test_the_choice_flips_with_the_discount(delay, flip):
    figure = demos.plot_choice(compute_cumulative_returns, take=[1], wait=[0] * delay + [10])
    (label,) = figure.axes[0].texts
    assert label.get_text().endswith(f"γ = {flip}")
    assert label.xy[0] == pytest.approx(0.1 ** (1 / delay), abs=0.002)


@pytest.mark.parametrize("guess", [0, 10, 15])
def test_the_error_of_a_guess_fades_by_the_discount(guess):
    returns = demos.endless_returns(compute_cumulative_returns, guess, discount=0.9, steps=40)
    assert_allclose(returns - 10, (guess - 10) * 0.9 ** np.arange(40, 0, -1), atol=1e-9)


def test_cartpole_returns_count_down_to_each_fall():
    rollout = demos.cartpole_rollout(steps=60, envs=4)
    assert (rollout.rewards == 1).all() and not rollout.truncated.any()
    returns = demos.rollout_returns(*LAB, rollout, np.full((60, 4), 7.0), 0.9)
    for column, terminated in zip(returns.T, rollout.terminated.T, strict=True):
        falls = np.flatnonzero(terminated)
        assert len(falls) > 0
        steps = np.arange(falls[-1] + 1)
        left = falls[np.searchsorted(falls, steps)] - steps + 1
        assert_allclose(column[steps], 10 * (1 - 0.9**left))


@pytest.mark.parametrize("seed", range(3))
def test_a_balanced_pole_is_worth_100_unless_the_flags_are_merged(seed):
    rollout = demos.cartpole_rollout(steps=1200, envs=1, seed=seed, skilled=True)
    assert np.flatnonzero(rollout.ended).tolist() == [499, 999]
    next_values = np.full((1200, 1), 100.0)
    assert_allclose(demos.rollout_returns(*LAB, rollout, next_values, 0.99), 100)
    wrong = demos.rollout_returns(*LAB, merged(rollout), next_values, 0.99)
    assert_allclose(wrong[[100, 200, 499], 0], [98, 95, 1], atol=0.3)


@pytest.mark.parametrize("seed", range(5))
def test_merged_flags_shrink_the_values_and_flip_the_decision(seed):
    mdp, policy = demos.orchard()
    exact, walks = mdp.values(policy), demos.walk(mdp, policy, time_limit=20, seed=seed)
    right = demos.estimate_values(*LAB, mdp, walks)
    wrong = demos.estimate_values(*LAB, mdp, merged(walks))
    assert_allclose(exact[[1, 7]], [7.5, 12.3], atol=0.05)
    assert_allclose(right, exact, rtol=0.07)
    assert_allclose(wrong[[1, 7]], [3.1, 4.4], atol=0.35)
    assert (exact - wrong).argmax() == 7
    assert mdp.discount * wrong[1] < mdp.rewards[0, 0] < mdp.discount * right[1]


def test_merged_flags_raise_the_values_where_steps_cost():
    mdp, policy = demos.orchard()
    mdp = replace(mdp, rewards=np.full((8, 2), -1.0))
    walks = demos.walk(mdp, policy, time_limit=20)
    assert (demos.estimate_values(*LAB, mdp, merged(walks)) > mdp.values(policy) + 3).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_loss_is_about_the_horizon_over_the_time_limit(seed):
    errors = demos.errors_by_limit(*LAB, [10, 100, 200], seed=seed)
    assert_allclose(errors[demos.RIGHT], 0, atol=3)
    assert_allclose(errors[demos.WRONG], [-83, -20, -10], atol=3.5)


@pytest.mark.parametrize(("discount", "better"), [(0.97, "take"), (0.98, "wait")])
def test_a_wait_of_100_steps_wins_from_a_horizon_of_50(discount, better):
    choice = live.horizon(compute_cumulative_returns)(discount, wait=100).axes[1]
    assert choice.patches[1].get_height() == pytest.approx(10 * discount**100)
    assert choice.get_title() == f"Better to {better}"


@pytest.mark.parametrize(("limit", "choice"), [(5, "leave"), (30, "leave"), (50, "walk on")])
def test_the_bug_spoils_the_choice_under_limits_below_50(limit, choice):
    labels = live.time_limit(*LAB)(limit, discount=0.95).axes[1].get_xticklabels()
    assert [label.get_text().split("\n")[1] for label in labels] == ["walk on", choice]
