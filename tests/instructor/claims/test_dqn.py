"""What lesson 10 claims, against exact values, and what its given class relies on."""

from collections import deque

import gymnasium as gym
import numpy as np
import pytest

import rlcamp.functions as F
from rlcamp import Trainer, engines
from rlcamp.demos import dqn as demo
from rlcamp.demos.live import dqn as live
from rlcamp.errors import InputError
from rlcamp.rollouts import ReplayBuffer
from solutions import dqn
from solutions.a2c import value_loss
from solutions.dqn import DQN, double_q_targets, huber_loss, q_targets, update_target
from solutions.values import epsilon_greedy, q_learning_update

QUICK_TO_START = "chainer" if engines.has_chainer() else "jax"
SMALL = {"num_envs": 2, "rollout_steps": 16, "total_steps": 192, "hidden_sizes": (8,)}
LEARNING = SMALL | {"learning_starts": 0, "gradient_steps": 4, "engine": QUICK_TO_START}


def test_the_examples_by_hand():
    discounts = dqn.replay_discounts(np.array([0, 1, 0], bool), np.array([0, 0, 1], bool), 0.5)
    rewards = np.array([1.0, 2, 4])
    online = np.array([[1, 6, 2], [3, 1, 5], [7, 2, 4]])
    target = np.array([[8, 2, 4], [2, 7, 3], [6, 1, 3]])
    assert q_targets(rewards, discounts, online, target).tolist() == [5, 2, 7]
    assert double_q_targets(rewards, discounts, online, target).tolist() == [2, 2, 7]
    assert huber_loss(np.array([4.0, 8, 3]), np.array([5.0, 2, 7]), 2) == 5.5
    drawn = dqn.sample_replay({"r": np.array([1, 2, 4, 0])}, 3, np.array([0.9, 0.2, 0.7]))
    assert drawn["r"].tolist() == [4, 1, 4]
    moved = update_target({"w": np.array([0, 4, 8])}, {"w": np.array([4, 4, 0])}, 0.25)
    assert moved["w"].tolist() == [1, 4, 6]


def test_one_update_moves_one_entry_of_a_table_and_all_of_a_network():
    table, network = demo.one_update(q_learning_update).values()
    assert np.flatnonzero(table).tolist() == [28]
    assert network[28] == pytest.approx(table[28], abs=1e-4)
    assert network.min() > 0.1


def test_a_network_forgets_what_is_not_replayed():
    short, long = (
        np.abs(demo.walk_the_corridor(dqn.sample_replay, value_loss, rows) - demo.CORRIDOR_VALUES)
        for rows in (4, 100)
    )
    assert short[-4:].mean() < 0.25 < 0.6 < short[24:33].max()
    assert long.mean() < 0.08


@pytest.mark.parametrize(
    ("interval", "rate", "low", "high"),
    [(1, 1, 1e6, np.inf), (10, 1, 0, 0.01), (20, 1, 0, 0.01), (1, 0.1, 0, 0.01), (200, 1, 3, 5)],
)
def test_a_target_network_stops_the_spiral_and_a_slow_one_lags(interval, rate, low, high):
    values = demo.chase(q_targets, update_target, interval, rate)
    assert low <= np.abs(values - [9, 10])[-250:].max() < high


@pytest.mark.parametrize(("threshold", "value"), [(1, 94.7), (10, 47.4), (15.9, 16.8), (1e6, 16.8)])
def test_a_small_huber_threshold_overlooks_rare_terminations(threshold, value):
    values = demo.learn_tightrope(q_targets, huber_loss, threshold)
    assert values[-1] == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize(("actions", "bias"), [(1, 0), (2, np.pi**-0.5), (8, 1.424), (32, 2.070)])
def test_plain_targets_are_off_by_the_mean_of_the_largest_normal(actions, bias):
    for shared in (0, 0.5, 1):
        plain, double = (
            live.noisy_targets(f, actions, 0, shared) for f in (q_targets, double_q_targets)
        )
        assert plain.mean() == pytest.approx(bias, abs=0.03)
        assert double.mean() == pytest.approx(shared * bias, abs=0.03)
        assert (double <= plain).all()


def test_double_targets_are_too_low_when_the_best_action_leads_a_little():
    bias = {lead: live.noisy_targets(double_q_targets, 8, lead, 0).mean() for lead in (1, 2, 4)}
    assert max(bias[1], bias[2]) < -0.5 < -0.1 < bias[4]


@pytest.mark.parametrize("seed", range(3))
def test_overestimation_compounds_unless_double_q_has_a_lag(seed):
    exact = demo.close_calls().optimal_values().mean()
    (plain, plain_earns), (double, double_earns), (no_lag, _) = (
        np.array(demo.fit_with_errors(make_targets, fits, seed=seed))[:, -15:].mean(axis=1)
        for make_targets, fits in [(q_targets, 2), (double_q_targets, 2), (double_q_targets, 1)]
    )
    assert exact == pytest.approx(11.4, abs=0.05)
    assert [plain - exact, no_lag - exact] == pytest.approx([6.3, 6.3], abs=0.5)
    assert [double, double_earns, plain_earns] == pytest.approx([10, 10, 10], abs=0.7)


@pytest.mark.parametrize(("interval", "rate"), [(1, 1.0), (3, 1.0), (1, 0.2)])
def test_double_q_changes_a_run_only_if_the_target_network_lags(interval, rate):
    lag = {"target_update_interval": interval, "target_update_rate": rate}
    lag["normalize_observations"] = False  # or the running statistics move on after each copy
    weights = []
    for double_q in (False, True):
        with Trainer(DQN(), "CartPole-v1", double_q=double_q, **LEARNING, **lag) as trainer:
            trainer.run(show=False)
            weights.append(trainer.policy.params["w1"])
    assert np.array_equal(*weights) == (interval == rate == 1)


def test_the_cartpole_run_has_no_second_opinion_and_overshoots_the_ceiling():
    with Trainer(DQN(), "CartPole-v1") as trainer:
        settings, last = trainer.settings, trainer.run(show=False)[-1]
    assert (settings.target_update_interval, settings.target_update_rate) == (1, 1)
    assert (settings.discount, settings.huber_threshold) == (0.99, 100)
    assert 100 < last["AverageQ"] < 140


class Counter(gym.Env):
    """It counts from 0 to 3, and there ends its episode with the given flags."""

    observation_space = gym.spaces.Box(0, 3, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, terminated, truncated):
        self.flags = terminated, truncated

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.count += 1
        flags = self.flags if self.count == 3 else (False, False)
        return np.full(1, self.count, np.float32), 1.0, *flags, {}


@pytest.mark.parametrize(
    ("terminated", "truncated", "last"), [(False, True, 0.5), (True, False, 0), (True, True, 0)]
)
def test_the_buffer_holds_true_last_observations_and_cuts_only_at_terminations(
    terminated, truncated, last
):
    settings = SMALL | {"discount": 0.5, "learning_starts": 1000}
    with Trainer(DQN(), lambda: Counter(terminated, truncated), **settings) as trainer:
        trainer.run(show=False)
        replay = trainer.agent.memory.replay
    names = "observations", "next_observations", "rewards", "discounts"
    rows = np.column_stack([replay.storage[name][: replay.size] for name in names])
    assert replay.size == SMALL["total_steps"]
    assert np.unique(rows, axis=0).tolist() == [[0, 1, 1, 0.5], [1, 2, 1, 0.5], [2, 3, 1, last]]


@pytest.mark.parametrize("capacity", [1, 7, 50])
@pytest.mark.parametrize("first", [2, 60])
def test_the_buffer_keeps_what_a_deque_would(capacity, first):
    buffer, expected, total = ReplayBuffer(capacity), deque(maxlen=capacity), 0
    for count in [first, 1, 3, 0, 5, 7, 16, 2, 30, 120, 4, 49, 1]:
        ids = total + 1 + np.arange(count)
        total += count
        buffer.add(ids=ids, pairs=np.column_stack([ids / 2, -ids]))
        expected.extend((i, i / 2, -i) for i in ids)
        rows = np.column_stack([buffer.storage[name][: buffer.size] for name in ("ids", "pairs")])
        assert sorted(map(tuple, rows)) == list(expected)


@pytest.mark.parametrize("epsilon", [0, 0.05, 0.3, 1])
def test_a_q_policy_is_epsilon_greedy(epsilon):
    with Trainer(DQN(), "Acrobot-v1", **SMALL) as trainer:
        policy = trainer.policy
    policy.epsilon = epsilon
    observations = np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
    observations[0] = 0  # where an untrained network's values all tie
    expected = [epsilon_greedy(row, epsilon) for row in policy.q_values(observations)]
    chances = F.softmax(policy.distribution(observations).logits)
    np.testing.assert_allclose(chances, expected, atol=1e-5)


def test_box_actions_are_refused_before_training():
    with pytest.raises(InputError, match=r"needs Discrete ones, but these are Box"):
        Trainer(DQN(), "Pendulum-v1")
