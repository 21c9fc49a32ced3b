"""What lesson 06 says about its examples, its figures and its logs."""

import numpy as np
import pytest

from rlcamp import Trainer, plots
from rlcamp.demos import actor_critic as demos
from rlcamp.demos.live import actor_critic as live
from rlcamp.plots.bands import column, matching_reference
from solutions.a2c import A2C, a2c_loss, add_entropy_bonus, n_step_targets, value_loss
from solutions.distributions import categorical_entropy


def test_the_examples_by_hand():
    values, rewards = np.array([3.0, 5.0, 6.0]), np.array([[1.0], [2.0], [4.0]])
    targets = n_step_targets(values[:, None], [8.0], np.full((3, 1), 0.5), rewards, 2).ravel()
    log_probs, entropies = np.array([-1.0, -0.5, -1.0]), np.array([0.6, 0.5, 0.1])
    assert targets == pytest.approx([3.5, 6, 8])
    assert value_loss(values, targets) == pytest.approx(1.75)
    assert add_entropy_bonus(2.0, entropies, 0.1) == pytest.approx(1.96)
    assert a2c_loss(log_probs, entropies, values, targets, 0.4, 0.1) == pytest.approx(1.66)


@pytest.mark.parametrize("seed", range(3))
def test_long_targets_suit_a_poor_critic_and_short_ones_a_good_critic(seed):
    poor, good = (demos.target_errors(n_step_targets, error, seed=seed) for error in (10, 1))
    assert poor.bias == pytest.approx(poor.exact_bias, abs=0.15)
    assert poor.bias[[0, 3]] == pytest.approx([9, 4.3], abs=0.15)
    assert (np.diff(poor.noise) > 0).all()
    assert (poor.ns[poor.total.argmin()], good.ns[good.total.argmin()]) == (32, 1)


def test_without_the_cut_the_loss_is_halved_and_so_are_the_values():
    cut, uncut = (demos.fit_critic(n_step_targets, value_loss, cut) for cut in (True, False))
    truth = demos.true_walk_values()
    assert cut.errors[-1] < 0.1
    assert 0.25 < uncut.errors[-1] < 0.33
    assert 0.4 < uncut.values @ truth / (truth @ truth) < 0.6
    assert 0.4 < uncut.final_loss / cut.final_loss < 0.65


@pytest.mark.parametrize(
    ("beta", "expected"), [(0.1, [0.881, 0.119, 0]), (1, [0.457, 0.374, 0.168])]
)
def test_the_bonus_leads_to_the_softmax_of_the_rewards(beta, expected):
    assert demos.best_bandit_policy(beta) == pytest.approx(expected, abs=1e-3)
    learned = demos.fit_bandit(categorical_entropy, add_entropy_bonus, beta)
    assert learned == pytest.approx(expected, abs=3e-3)


def test_a_healthy_run_meets_the_milestone_and_its_logs_read_as_told():
    trainer = Trainer(A2C(), "CartPole-v1")
    history = trainer.run(show=False)
    entropy, explained = column(history, "Entropy"), column(history, "ExplainedVariance")
    losses = column(history, "ValueLoss")
    assert matching_reference(trainer.recipe()) is not None
    assert history[-1]["AverageReturn"] > 450
    assert entropy.min() > 0.3
    assert entropy[-10:].mean() == pytest.approx(0.5, abs=0.1)
    assert explained.max() > 0.8
    assert np.median(explained[-30:]) < 0
    assert np.median(losses[-10:]) < 1 < 100 < losses.max()
    assert np.median(column(history, "GradNorm")) > 2
    upright = np.zeros((1, 4), np.float32)
    assert trainer.agent.baseline.predict(upright) == pytest.approx([100], abs=5)


def test_long_targets_learn_faster_at_the_start():
    long, short = (
        Trainer(A2C(), "CartPole-v1", total_steps=81_920, n_steps=n).run(show=False)[-1]
        for n in (32, 1)
    )
    assert long["AverageReturn"] > short["AverageReturn"] + 50


def test_a_hasty_run_collapses_within_four_updates_and_ends_below_the_band():
    settings = {"learning_rate": 0.2, "total_steps": 61_440, "steps_per_iteration": 512}
    history = Trainer(A2C(), "CartPole-v1", **settings).run(show=False)
    entropy, band = column(history, "Entropy"), plots.reference_band("a2c-cartpole")
    assert entropy[0] == pytest.approx(np.log(2), abs=0.01)
    assert entropy[4] < 0.1
    assert np.median(entropy[4:]) < 0.03
    assert history[-1]["AverageReturn"] < np.interp(61_440, band.steps, band.low)


@pytest.mark.parametrize(
    ("beta", "lead", "top"), [(0, 0.05, 1), (0.1, 0.2, 0.881), (0.2, 0.4, 0.881), (0.4, 0.2, 0.622)]
)
def test_the_top_of_the_hill_depends_on_the_lead_over_beta(beta, lead, top):
    policy = live.entropy_bonus(categorical_entropy, add_entropy_bonus)(beta, lead).axes[1]
    assert policy.patches[0].get_height() == pytest.approx(top, abs=0.002)
    assert policy.lines[0].get_ydata()[0] == pytest.approx(top, abs=0.001)
