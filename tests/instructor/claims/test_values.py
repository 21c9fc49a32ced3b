"""What lesson 02 says about its examples and figures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rlcamp.demos import values as demo
from rlcamp.demos.live import values as live
from rlcamp.envs import gridworld
from solutions import values

GRID, HILL = gridworld(), demo.hill()
GRID_MODEL, HILL_MODEL = (GRID.transitions, GRID.rewards), (HILL.transitions, HILL.rewards)
RANDOM = GRID.uniform_policy()
BELOW_B, UP, LEFT = 8, 0, 2


def test_the_sweeps_by_hand():
    coin = np.array([[0.5, 0.5], [0, 1], [1, 0]])
    q_values = values.action_values(*HILL_MODEL, np.array([4, 6, 48]), 0.5)
    assert_allclose(q_values, [[4, 3], [6, 13.5], [48, 3]])
    assert_allclose(
        [values.evaluate_policy(*HILL_MODEL, coin, 0.5, k) for k in (1, 2, 3, 50)],
        [[1, 0, 48], [1.25, 12, 48], [4.3125, 15, 48], [20 / 3, 16, 48]],
    )
    assert_allclose(
        [values.value_iteration(*HILL_MODEL, 0.5, k) for k in (1, 2, 3, 50)],
        [[2, 3, 48], [3, 12.75, 48], [6.375, 15.1875, 48], [8, 16, 48]],
    )


def test_the_rounds_by_hand():
    picker = np.array([[1.0, 0.0]] * 3)
    policies = [values.policy_iteration(*HILL_MODEL, picker, 0.5, n, 50) for n in range(4)]
    assert_allclose(
        [HILL.values(policy) for policy in policies],
        [[4, 6, 48], [4, 16, 48], [8, 16, 48], [8, 16, 48]],
    )


def test_both_of_sutton_and_bartos_tables_are_reproduced():
    random = values.evaluate_policy(*GRID_MODEL, RANDOM, 0.9, 200)
    optimal = values.value_iteration(*GRID_MODEL, 0.9, 200)
    assert_array_equal(random.round(1), demo.BOOK_RANDOM)
    assert_array_equal(optimal.round(1), demo.BOOK_OPTIMAL)
    assert_allclose(random, GRID.values(RANDOM), atol=1e-6)
    assert_allclose(optimal, GRID.optimal_values(), atol=1e-6)


def test_a_sweep_shrinks_the_largest_error_by_the_discount():
    estimates = [values.evaluate_policy(*GRID_MODEL, RANDOM, 0.9, k) for k in range(40)]
    errors = np.array([demo.largest_error(each, GRID.values(RANDOM)) for each in estimates])
    assert (errors[1:] <= 0.9 * errors[:-1] + 1e-12).all()


def test_policy_iteration_takes_three_rounds():
    policies = [values.policy_iteration(*GRID_MODEL, RANDOM, 0.9, n, 200) for n in (1, 2, 3)]
    first, second, third = map(GRID.values, policies)
    assert (first > GRID.values(RANDOM) + 10).all()
    assert demo.largest_error(second, GRID.optimal_values()) > 0.1
    assert_allclose(third, GRID.optimal_values())
    assert (policies[0][BELOW_B].argmax(), policies[2][BELOW_B].argmax()) == (UP, LEFT)


@pytest.mark.parametrize("seed", range(10))
def test_three_rounds_are_enough_however_rounding_breaks_the_ties(seed):
    rng, policy = np.random.default_rng(seed), RANDOM
    for _ in range(3):
        q_values = values.action_values(*GRID_MODEL, GRID.values(policy), 0.9)
        policy = values.greedy_policy(q_values + rng.normal(0, 1e-6, q_values.shape))
    assert_allclose(GRID.values(policy), GRID.optimal_values())


def test_going_left_narrowly_beats_the_nearer_prize():
    q_values = values.action_values(*GRID_MODEL, GRID.optimal_values(), 0.9)
    assert_array_equal(q_values[BELOW_B, [LEFT, UP]].round(1), [17.8, 17.5])


def test_td_learns_from_the_ends_and_a_middling_step_size_ends_best():
    small, middling, large = (
        demo.learn_random_walk(values.td_update, alpha, runs=5) for alpha in (0.02, 0.1, 0.5)
    )
    assert_allclose(middling.exact, np.linspace(-0.9, 0.9, 19), atol=1e-9)
    early = np.abs(middling.tables[2]).mean(axis=0)
    assert min(early[0], early[-1]) > 10 * early[7:12].max()
    assert large.errors[2].mean() < middling.errors[2].mean() < small.errors[2].mean()
    assert middling.errors[-1].max() < min(0.15, small.errors[-1].min(), large.errors[-1].min())


def test_exploring_finds_the_optimum_and_costs_reward():
    never, little, half, always = (
        demo.learn_gridworld(values.q_learning_update, values.epsilon_greedy, epsilon, runs=3)
        for epsilon in (0.0, 0.1, 0.5, 1.0)
    )
    assert_array_equal(never.optimal_cells[-1], 5)
    assert 15 < np.median(little.optimal_cells[-1]) < 25
    assert_array_equal([half.optimal_cells[-1], always.optimal_cells[-1]], 25)
    assert_array_equal(half.q_values.max(axis=2).round(1), [demo.BOOK_OPTIMAL] * 3)
    income = little.rewards.mean()
    assert never.rewards.mean() < 0.6 * income
    assert 0.4 * income < half.rewards.mean() < 0.6 * income
    assert always.rewards.mean() < 0.1 * income


def test_the_arrow_below_b_settles_at_sweep_29_before_the_values_do():
    def arrow(discount, sweeps):
        table = values.value_iteration(*GRID_MODEL, discount, sweeps)
        return values.action_values(*GRID_MODEL, table, discount)[BELOW_B].argmax()

    assert [arrow(0.9, k) for k in (27, *range(29, 41))] == [UP] + [LEFT] * 12
    assert arrow(0.7, 40) == UP
    draw = live.sweeping(values.value_iteration, values.action_values, values.greedy_policy)
    yours, _, curve = draw(sweeps=29, discount=0.9).axes
    assert "from 25 cells" in yours.get_title() and curve.get_title() == "Off by up to 1.2"
    guarantee, errors, _ = (line.get_ydata() for line in curve.lines)
    assert_allclose(errors, guarantee, rtol=1e-5)
