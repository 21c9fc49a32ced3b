"""What lesson 07 claims, against literal sums and exact values."""

from itertools import product

import numpy as np
import pytest

from rlcamp import plots
from rlcamp.demos import vtrace as demo
from rlcamp.demos.live import vtrace as live
from rlcamp.envs import random_mdp
from solutions.gae import td_lambda_returns
from solutions.impala import IMPALASettings, impala_loss
from solutions.pg import score_function_gradient
from solutions.returns import discounted_returns
from solutions.vtrace import (
    clip_weights,
    from_importance_weights,
    importance_weights,
    vtrace_advantages,
)


def by_the_papers_sum(log_ratios, discounts, rewards, values, bootstrap, rho_bar, pg_bar):
    """Equation 1 of Espeholt et al. (2018) for one environment, term by term, with c-bar 1."""
    steps, w, values = len(rewards), np.exp(log_ratios), [*values, bootstrap]
    vs = list(values)
    for s in range(steps):
        for t in range(s, steps):
            trace = np.prod([discounts[i] * min(1, w[i]) for i in range(s, t)])
            error = rewards[t] + discounts[t] * values[t + 1] - values[t]
            vs[s] += trace * min(rho_bar, w[t]) * error
    qs = [rewards[s] + discounts[s] * vs[s + 1] for s in range(steps)]
    return vs[:-1], [min(pg_bar, w[s]) * (qs[s] - values[s]) for s in range(steps)]


@pytest.mark.parametrize("envs", [1, 4])
def test_the_recursion_is_the_papers_sum(envs):
    count = np.arange(5.0 * envs).reshape(5, envs)
    log_ratios = 5 * (count / count.size - 0.5)
    discounts = np.tile(0.9 / np.arange(1, envs + 1), (5, 1))
    arrays = discounts, count, count / envs, np.arange(envs) + 1.0
    got = from_importance_weights(np.full((5, envs), -3.0), log_ratios - 3, *arrays, 3.7, 2.2)
    for b in range(envs):
        expected = by_the_papers_sum(*(x[..., b] for x in (log_ratios, *arrays)), 3.7, 2.2)
        np.testing.assert_allclose(np.array(got)[..., b], expected, rtol=0, atol=1e-5)


def test_the_example_by_hand():
    mu, pi, discounts, rewards, values = np.array(
        [[0.5, 0.25, 0.5], [0.25, 0.75, 0.25], [0.5] * 3, [1, 2, 4], [2, 4, 2]]
    )[..., None]
    vs, advantages = from_importance_weights(
        np.log(mu), np.log(pi), discounts, rewards, values, np.array([8.0]), 2, 2
    )
    assert vs.ravel() == pytest.approx([2.375, 3.5, 5])
    assert advantages.ravel() == pytest.approx([0.375, 1, 3])
    log_probs, entropies = np.array([-1, -0.5, -1.5]), np.full(3, 0.5)
    loss = impala_loss(log_probs, entropies, *map(np.ravel, (values, vs, advantages)), 0.5, 0.1)
    assert loss == pytest.approx(3.307, abs=5e-4)


@pytest.mark.parametrize("td_lambda", [0, 0.8, 1])
def test_on_policy_the_targets_are_td_lambda_returns(td_lambda):
    rng = np.random.default_rng(0)
    rewards, values, log_probs = rng.normal(size=(3, 30, 4))
    discounts, final = rng.choice([0, 0.9], (30, 4), p=[0.1, 0.9]), rng.normal(size=4)
    vs, _ = from_importance_weights(
        log_probs, log_probs, discounts, rewards, values, final, 2.5, 1, 1.5, td_lambda
    )
    assert vs == pytest.approx(td_lambda_returns(values, final, discounts, rewards, td_lambda))
    if td_lambda == 1:
        assert vs == pytest.approx(discounted_returns(rewards, discounts, final))


@pytest.mark.parametrize("c_bar", [0, 0.5, 1, None])
@pytest.mark.parametrize("rho_bar", [0.3, 1, 2, None])
def test_the_fixed_point_is_the_value_of_the_clipped_policy(rho_bar, c_bar):
    """Exactly: every path of three steps is counted, with its chance under mu."""
    rng = np.random.default_rng(1)
    mdp = random_mdp(3, 2, 0.9, rng)
    mu = np.array([[0.8, 0.2], [0.3, 0.7], [0.6, 0.4]])
    pi = np.array([[0.1, 0.9], [0.8, 0.2], [0.3, 0.7]])
    paths = np.array(list(product(*[range(3)] * 4, *[range(2)] * 3))).T
    states, actions = paths[:4], paths[4:]
    taken = states[:-1], actions
    chances = np.prod(mu[taken] * mdp.transitions[*taken, states[1:]], axis=0)

    def largest_mean_correction(policy):
        values = mdp.values(policy / policy.sum(axis=1, keepdims=True))[states]
        vs, _ = from_importance_weights(
            *(np.log(mu[taken]), np.log(pi[taken]), np.full(actions.shape, 0.9)),
            *(mdp.rewards[taken], values[:-1], values[-1], rho_bar, 1, c_bar),
        )
        return np.abs(np.bincount(states[0], chances * (vs[0] - values[0]))).max()

    assert largest_mean_correction(pi if rho_bar is None else np.minimum(rho_bar * mu, pi)) < 1e-12
    assert largest_mean_correction(mu if rho_bar is None else pi) > 1e-3


@pytest.mark.parametrize("seed", [0, 1])
def test_rho_bar_decides_where_the_critic_goes_and_c_bar_how_fast(seed):
    walk = demo.OffPolicyWalk(seed=seed)
    fits = {
        pair: walk.fit(from_importance_weights, *pair)[:, 2]
        for pair in product([0.25, 0.5, 1, 2, 3, 6], [0, 1, 2])
    }
    for (rho_bar, _), curve in fits.items():
        assert curve[-1] == pytest.approx(walk.exact_values(rho_bar)[2], abs=0.03)
    of_mu, of_pi = walk.mdp.values(walk.mu)[2], walk.mdp.values(walk.pi)[2]
    assert (of_mu, of_pi) == pytest.approx((-0.6, 0.6), abs=0.01)
    assert [walk.exact_values(x)[2] for x in (0.25, 1, 3)] == pytest.approx([of_mu, 0, of_pi])
    assert all(fits[3, 0][n] < fits[3, 1][n] < fits[3, 2][n] for n in range(1, 5))


@pytest.mark.parametrize("seed", range(3))
def test_weights_mend_one_step_and_a_few_runs_take_over_twenty(seed):
    game = demo.choices(1, 100_000, seed=seed)
    weights = importance_weights(game.log_mu, game.log_pi)
    assert (game.rewards.mean(), np.mean(weights * game.rewards)) == pytest.approx((2, 4), abs=0.08)
    runs = demo.choices(20, 10_000, seed=seed)
    weights = importance_weights(runs.log_mu, runs.log_pi)
    one, five, twenty = (demo.weight_shares(weights, n)[99] for n in (1, 5, 20))
    assert one < 0.04 and 0.35 < five < 0.65 and twenty > 0.9


def test_only_the_lowest_threshold_stops_the_noise_from_growing():
    whole, two, one = (demo.product_moments(clip_weights, x) for x in (None, 2, 1))
    assert whole.mean == pytest.approx(np.ones(20))
    assert whole.deviation[-1] ** 2 == pytest.approx(23e6, rel=0.01)
    assert (np.diff(two.deviation) > 0).all() and (np.diff(one.deviation) < 0).all()
    assert one.mean[-1] < two.mean[-1] < 0.01


def test_without_weights_the_baseline_leaks_into_the_gradient():
    full, clipped, none = (
        demo.gradient_estimates(vtrace_advantages, score_function_gradient, weights, [0, 1])
        for weights in ([1 / 3, 3], [1 / 3, 1], [1, 1])
    )
    assert full == pytest.approx([0.75, 0.75])
    assert none == pytest.approx([-0.25, 0.25])
    assert np.diff(clipped) == pytest.approx(np.diff(none) / 4)


def test_under_heavy_lag_the_recorded_runs_end_higher_with_vtrace():
    corrected = plots.reference_band("impala-cartpole-lag")
    uncorrected = plots.reference_band("impala-cartpole-lag-uncorrected")
    assert corrected.seeds == uncorrected.seeds == 20
    early = np.searchsorted(corrected.steps, 180_000)
    assert uncorrected.median[early] > corrected.median[early]
    assert corrected.median[-1] > 495 and 200 < uncorrected.median[-1] < 300
    assert corrected.low[-1] < 400 and uncorrected.high[-1] > 475


def test_the_settings_that_the_lesson_quotes():
    settings = IMPALASettings()
    assert settings.total_steps == 1900 * settings.num_envs * settings.rollout_steps
    assert (settings.policy_lag, settings.clip_pg_rho_threshold) == (4, 10)
    assert settings.clip_rho_threshold == settings.clip_c_threshold == 1


@pytest.mark.parametrize(
    ("lag", "rho_bar", "middle"),
    [(0, 0.25, 0.6), (2, 1, 0.56), (10, 1, 0), (10, 3, 0.6), (10, 0.25, -0.6)],
)
def test_lag_and_rho_bar_set_the_end_and_c_bar_the_noise(lag, rho_bar, middle):
    draw, noises = live.clips_and_lag(from_importance_weights), []
    for c_bar in (0, 2):
        states, sweeps = draw(lag, rho_bar, c_bar).axes
        *_, exact, critic = (line.get_ydata() for line in states.lines)
        assert exact[2] == pytest.approx(middle, abs=0.005)
        assert critic == pytest.approx(exact, abs=0.03)
        noises.append(float(sweeps.get_title().split()[-1].rstrip(")")))
    assert noises[1] > 1.5 * noises[0]
