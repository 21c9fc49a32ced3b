"""What lesson 09 says about its examples, its figures and the class that it gives."""

import math
from functools import partial

import numpy as np
import pytest

import rlcamp.functions as F
from rlcamp import Trainer, engines
from rlcamp.demos import ppo as demos
from rlcamp.demos.live.ppo import objective_and_slope
from rlcamp.plots.bands import column
from rlcamp.trees import flatten
from solutions import ppo
from solutions.distributions import categorical_log_prob, gaussian_log_prob
from solutions.ppo import PPO, approximate_kl, clip_fraction, clipped_surrogate_loss
from solutions.trpo import surrogate_objective

clipped = partial(clipped_surrogate_loss, clip_range=0.2)
TINY = {"num_envs": 4, "rollout_steps": 16, "hidden_sizes": (8,), "learning_rate": 0.05}


def unclipped(*steps):
    return -surrogate_objective(*steps)


def test_the_examples_by_hand():
    new, old, advantages = np.log([0.55, 0.6, 0.4]), np.log([0.5, 0.4, 0.2]), np.array([1, 2, -1.0])
    assert clipped(new, old, advantages) == pytest.approx(-0.5)
    gradient = F.grad(lambda x: clipped(x, old, advantages), new)
    assert gradient == pytest.approx([-1.1 / 3, 0, 2 / 3], abs=1e-5)
    assert approximate_kl(new, old) == pytest.approx(0.135, abs=5e-4)
    assert clip_fraction(new, old, 0.2) == pytest.approx(2 / 3)
    shuffles = np.array([[3, 0, 4, 1, 2], [2, 4, 1, 0, 3]])
    assert ppo.minibatch_indices(shuffles, 2).tolist() == [[3, 0], [4, 1], [2, 4], [1, 0]]


@pytest.mark.parametrize(
    ("advantage", "heights", "slopes"),
    [(2, [1, 2.2, 2.4], [2, 2, 0]), (-2, [-1.6, -2.2, -4], [0, -2, -2])],
)
def test_the_objective_is_flat_only_where_its_advantage_pushes(advantage, heights, slopes):
    drawn = objective_and_slope(clipped_surrogate_loss, np.array([0.5, 1.1, 2]), advantage, 0.2)
    np.testing.assert_allclose(drawn, [heights, slopes], atol=1e-5)


@pytest.mark.parametrize("seed", range(2))
def test_both_estimators_are_unbiased_and_ours_is_the_quieter_only_nearby(seed):
    near, far = (
        demos.kl_estimates(approximate_kl, gaussian_log_prob, shift, seed=seed)
        for shift in (0.1, 2)
    )
    for result in (near, far):
        for estimates in result.by_name.values():
            error = estimates.std() / math.sqrt(len(estimates))
            assert estimates.mean() == pytest.approx(result.exact, abs=4 * error)
    plain, ours = near.by_name.values()
    assert np.mean(plain < 0) == pytest.approx(1 / 3, abs=0.05)
    assert ours.min() > 0
    assert plain.std() / ours.std() == pytest.approx(14, abs=1.5)
    plain, ours = far.by_name.values()
    assert ours.std() > 2 * plain.std()


def test_the_clip_halts_the_drift_but_is_no_wall():
    free, held = (demos.one_rollout(x, categorical_log_prob, seed=1) for x in (unclipped, clipped))
    np.testing.assert_allclose(free[5], held[5], atol=1e-5)
    assert approximate_kl(free[60], free[0]) > 2 * approximate_kl(free[30], free[0]) > 0.2
    for epoch in (30, 60):
        assert approximate_kl(held[epoch], held[0]) == pytest.approx(0.04, abs=0.01)
    assert clip_fraction(held[60], held[0], 0.2) > 0.5


def test_unclipped_epochs_lead_at_first_and_then_stick():
    once, free, held = (
        demos.many_rollouts(loss, categorical_log_prob, epochs, seed=1)
        for loss, epochs in ((clipped, 1), (unclipped, 60), (clipped, 60))
    )
    assert once[5].mean() < held[5].mean() < free[5].mean()
    assert once[-1].mean() < free[-1].mean() < held[-1].mean() - 0.05
    assert demos.stuck(free) == pytest.approx(0.3, abs=0.1)
    assert demos.stuck(held) < 0.1


def test_degrees_saturate_a_layer_and_normalised_inputs_do_not():
    degrees = demos.pendulum_observations(seed=1) * [1, 1, 180 / np.pi]
    assert demos.saturated(degrees) > 0.8
    assert demos.saturated((degrees - degrees.mean(0)) / degrees.std(0)) < 0.05


def test_pendulum_in_pence_is_learned_only_with_scaled_rewards():
    scaled, raw = (
        demos.pendulum_in_pence(PPO(), normalize_rewards=on).run(show=False) for on in (True, False)
    )
    assert np.nanmax(column(scaled, "AverageReturn")) > -50_000
    assert np.nanmax(column(raw, "AverageReturn")) < -100_000
    assert raw[-1]["GradNorm"] > 1000 * scaled[-1]["GradNorm"]


def test_a_decaying_rate_arrives_early_and_ends_nearest():
    aim = partial(demos.aim, clipped, gaussian_log_prob, seed=1)
    large, small, decaying = aim(0.05), aim(0.01), aim(0.05, decay=0.95)
    assert max(large[25], decaying[25]) < 0.25 < small[-1]
    assert decaying[-1] / large[-1] == pytest.approx(0.5, abs=0.15)


def test_the_clip_range_changes_nothing_in_a_single_step():
    settings = TINY | {"total_steps": 192, "epochs": 1, "minibatch_size": 64}
    narrow, wide = (Trainer(PPO(), "Pendulum-v1", clip_range=x, **settings) for x in (0.01, 0.9))
    for trainer in (narrow, wide):
        assert trainer.run(show=False)[-1]["ApproxKL"] == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(flatten(narrow.agent.params), flatten(wide.agent.params), atol=1e-6)


@pytest.mark.parametrize("engine", engines.NAMES if engines.has_chainer() else ["jax"])
def test_a_decaying_clip_range_is_a_plain_number_and_compiles_once(engine, monkeypatch):
    calls = []

    def in_log_space(log_probs, old_log_probs, advantages, clip_range):
        calls.append(clip_range)
        change = log_probs - old_log_probs
        held = F.clip(change, math.log(1 - clip_range), np.log(1 + clip_range))
        return -F.mean(F.minimum(F.exp(change) * advantages, F.exp(held) * advantages))

    monkeypatch.setattr(ppo, "clipped_surrogate_loss", in_log_space)
    monkeypatch.setattr(ppo, "clip_fraction", lambda new, old, size: 0 * F.mean(new) + size)
    settings = TINY | {"total_steps": 320, "steps_per_iteration": 64, "epochs": 2}
    trainer = Trainer(
        PPO(), "CartPole-v1", engine=engine, clip_range=0.2, clip_range_decay=1, **settings
    )
    in_force = [row["ClipFraction"] for row in trainer.run(show=False)]
    assert in_force == pytest.approx([0.2, 0.16, 0.12, 0.08, 0.04])
    assert engine != "jax" or len(calls) == 10
