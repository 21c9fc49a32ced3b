"""What lesson 11 says about its examples and its figures."""

import numpy as np
import pytest

from rlcamp import Trainer
from rlcamp.demos import exploration as demos
from rlcamp.demos.live import exploration as live
from rlcamp.plots.bands import matching_reference
from rlcamp.rollouts import RunningMoments
from solutions.rnd import (
    RND,
    RandomNetworkDistillation,
    intrinsic_targets,
    novelty_bonus,
    predictor_loss,
    running_returns,
    scale_bonuses,
)


def test_the_examples_by_hand():
    outputs = np.array([[1.0, 0], [2, 1], [0, 3]]), np.array([[1.0, 1], [1, 0], [2, 3]])
    bonuses = novelty_bonus(*outputs)[:, None]
    returns = running_returns(bonuses, np.array([2.0]), 0.5)
    scaled = scale_bonuses(bonuses, returns, RunningMoments())
    values, ended = np.array([[3.0], [5], [6]]), np.array([[False], [True], [False]])
    targets = intrinsic_targets(values, np.array([8.0]), bonuses, ended, 0.5, 0.5)
    assert bonuses.ravel() == pytest.approx([1, 2, 4])
    assert predictor_loss(*outputs) == pytest.approx(7 / 3)
    assert returns.ravel() == pytest.approx([2, 3, 5.5])
    assert scaled.ravel() == pytest.approx([0.68, 1.36, 2.72], abs=0.005)
    assert targets.ravel() == pytest.approx([3.625, 5.5, 8])


def test_the_running_return_and_its_spread_on_the_smallest_examples():
    bonuses = np.array([[1.0], [3.0]])
    scaled = scale_bonuses(bonuses, running_returns(bonuses, np.zeros(1), 0.5), RunningMoments())
    assert scaled.ravel() == pytest.approx([0.8, 2.4])
    sums = running_returns(np.array([[1, 0], [0, 0]]), np.zeros(2), 0.5)
    assert sums.tolist() == [[1, 0], [0.5, 0]]


def test_each_row_halves_the_random_divers_on_the_diagonal():
    dives = demos.random_dives()
    still_on = np.diag(dives.visits())
    assert still_on[:7] == pytest.approx(10_000 / 2 ** np.arange(7), rel=0.2)
    assert 12 <= np.flatnonzero(still_on)[-1] <= 14
    assert dives.first_find is None


def test_the_bonus_ranks_states_by_their_visits():
    _, bonuses = demos.bonus_by_visits(novelty_bonus, predictor_loss)
    medians = np.median(bonuses.reshape(7, 10), axis=1)
    assert (np.diff(medians) < 0).all()
    assert medians[1] > medians[0] / 2
    assert medians[5] < medians[0] / 100


def test_the_bonus_fades_where_the_agent_is_and_comes_back_where_it_was():
    camps = live.snapshots(novelty_bonus, predictor_loss).camps
    start, move, end = camps[[0, live.STEPS.index(live.MOVE), -1]]
    assert move[0] < start[0] / 100
    assert move[1] > start[1] / 5
    assert end[1] < start[1] / 100
    assert end[0] > 10 * move[0]


def test_scaling_brings_networks_together_and_leaves_the_fall():
    raw, scaled = np.stack(list(demos.bonus_scales(RandomNetworkDistillation).values()), axis=1)
    assert (raw.max(axis=0) / raw.min(axis=0)).min() > 5
    apart = scaled.max(axis=0) / scaled.min(axis=0)
    assert apart[0] < 1.5
    assert np.median(apart) < 2.5
    assert (scaled[:, -1] < scaled[:, 0] / 5).all()


def test_the_bonus_finds_and_keeps_a_treasure_that_plain_ppo_does_not_come_near():
    curious = demos.trained_dives(RND(), episodes=3000, size=14)
    plain = demos.trained_dives(RND(), episodes=1000, bonus_coef=0)
    assert curious.returns[-100:].mean() > 0.9
    assert not plain.visits()[:, 17:].any()


def test_the_default_run_has_its_band_and_the_band_meets_the_milestone():
    band = matching_reference(Trainer(RND(), "DeepSea-v0").recipe())
    assert band is not None, "run benchmarks/deep_sea.py --record"
    assert band.low[-1] > 0.9
