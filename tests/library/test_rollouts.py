"""Acting: time limits, final observations, resets, seeds and spaces."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from rlcamp.envs import make
from rlcamp.errors import InputError, NotFiniteError
from rlcamp.policies import Categorical, Gaussian, LinearBaseline, Policy
from rlcamp.rollouts import Collector, EpisodeStatistics, play_episodes


class Counter(gym.Env):
    """Observes and pays its step number, in one array that it reuses."""

    observation_space = spaces.Box(0, 100, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, terminates_at=None, limit=None):
        self.terminates_at, self.limit = terminates_at, limit
        self.state, self.received = np.zeros(1, np.float32), []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state[0] = 0
        return self.state, {}

    def step(self, action):
        self.received.append(action)
        self.state += 1
        t = self.state[0]
        return self.state, t, t == self.terminates_at, t == self.limit, {}


def collect(env, steps, num_envs=1, seed=0, **config):
    collector = Collector(env, num_envs, seed, config)
    policy = Policy.create(collector.spaces, np.random.default_rng(0), (8,))
    return collector.collect(policy, steps), collector, policy


@pytest.mark.parametrize(
    ("config", "terminated", "truncated"),
    [
        ({"terminates_at": 3}, True, False),
        ({"limit": 3}, False, True),
        ({"terminates_at": 3, "limit": 3}, True, True),
    ],
)
def test_episode_ends_keep_the_true_final_observation(config, terminated, truncated):
    experience, collector, _ = collect(Counter, 7, **config)
    assert experience.observations.ravel().tolist() == [0, 1, 2, 0, 1, 2, 0]
    assert experience.next_observations.ravel().tolist() == [1, 2, 3, 1, 2, 3, 1]
    assert experience.rewards.ravel().tolist() == [1, 2, 3, 1, 2, 3, 1]  # no filler row
    assert experience.terminated.ravel().tolist() == [0, 0, terminated] * 2 + [0]
    assert experience.truncated.ravel().tolist() == [0, 0, truncated] * 2 + [0]
    assert (list(collector.episodes.lengths), list(collector.episodes.returns)) == ([3, 3], [6, 6])
    pieces = [(len(t.rewards), t.finished, *t.last_observation) for t in experience.trajectories()]
    assert pieces == [(3, terminated, 3), (3, terminated, 3), (1, False, 1)]


@pytest.mark.parametrize("num_envs", [1, 4])
def test_cartpole_is_truncated_at_exactly_500_steps(num_envs):
    balancer = Policy({"w0": np.array([[0, 0.1], [0, 0.5], [0, 5], [0, 1]]), "b0": np.zeros(2)})
    experience = Collector("CartPole-v1", num_envs).collect(balancer, 1001, greedy=True)
    assert not experience.terminated.any()
    assert np.flatnonzero(experience.truncated[:, -1]).tolist() == [499, 999]


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_one_seed_gives_one_rollout_and_neighbours_share_nothing(env):
    first, again, other = (collect(env, 30, 4, seed)[0] for seed in (1, 1, 2))
    assert all(np.array_equal(a, b) for a, b in zip(first[:6], again[:6], strict=True))
    for mine in first.observations.swapaxes(0, 1):
        assert not any(np.array_equal(mine, x) for x in other.observations.swapaxes(0, 1))


def test_only_the_environment_gets_clipped_actions():
    env = Counter()
    env.action_space = spaces.Box(-0.1, 0.1, (2, 3))
    experience, _, _ = collect(lambda: env, 5)
    assert np.abs(experience.actions).max() > 1
    expected = experience.actions.clip(-0.1, 0.1).reshape(5, 2, 3)
    np.testing.assert_array_equal(env.received, expected)
    assert all(env.action_space.contains(action) for action in env.received)


def test_dict_observations_and_offset_discrete_spaces():
    class Mixed(Counter):
        observation_space = spaces.Dict(
            cell=spaces.Discrete(3, start=5), xy=spaces.Box(0, 9, (1, 2))
        )
        action_space = spaces.Discrete(2, start=-1)

        def reset(self, **_):
            return {"xy": np.array([[1, 2]]), "cell": 6}, {}

        def step(self, action):
            self.received.append(action)
            return {"cell": 7, "xy": np.array([[3, 4]])}, 0, False, False, {}

    env = Mixed()
    experience, _, _ = collect(lambda: env, 20)
    assert experience.observations[:2, 0].tolist() == [[0, 1, 0, 1, 2], [0, 0, 1, 3, 4]]
    assert env.received == (experience.actions[:, 0] - 1).tolist()


def test_stored_distributions_are_those_that_acted():
    experience, _, policy = collect("Pendulum-v1", 6, 3)
    for stored, fresh in zip(
        experience.distributions, policy.distribution(experience.observations), strict=True
    ):
        np.testing.assert_allclose(stored, fresh, atol=1e-6)


def test_samples_follow_their_distributions():
    rng, logits = np.random.default_rng(0), np.array([1.0, -1, 0.3])
    draws = Categorical(np.tile(logits, (40_000, 1))).sample(rng)
    np.testing.assert_allclose(np.bincount(draws) / 40_000, special.softmax(logits), atol=0.01)
    draws = Gaussian(np.tile([1.0, -2], (40_000, 1)), np.log([0.5, 3])).sample(rng)
    np.testing.assert_allclose([draws.mean(0), draws.std(0)], [[1, -2], [0.5, 3]], atol=0.05)


def test_linear_baseline_recovers_a_quadratic():
    x = np.random.default_rng(0).normal(size=(50, 4, 2))
    returns, baseline = 3 + 2 * x[..., 0] - x[..., 1] ** 2, LinearBaseline()
    assert not baseline.predict(x).any()
    baseline.fit(x, returns)
    assert baseline.predict(np.array([2.0, 3.0])) == pytest.approx(-2, abs=1e-2)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 12))
def test_episode_statistics_do_not_depend_on_where_rollouts_are_cut(seed, envs, chunk):
    rng = np.random.default_rng(seed)
    rewards, ended = rng.normal(size=(30, envs)), rng.random((30, envs)) < 0.3
    episodes = EpisodeStatistics(window=None)
    for t in range(0, 30, chunk):
        episodes.record(rewards[t : t + chunk], ended[t : t + chunk])
    expected, running = [], [[] for _ in range(envs)]
    for t, env in np.ndindex(30, envs):
        running[env].append(rewards[t, env])
        if ended[t, env]:
            expected.append(running[env])
            running[env] = []
    assert list(episodes.lengths) == [len(episode) for episode in expected]
    assert list(episodes.returns) == pytest.approx([sum(episode) for episode in expected])
    assert (episodes.total_episodes, episodes.total_steps) == (len(expected), 30 * envs)


def test_evaluation_does_not_favour_short_episodes():
    class ShortOrLong(Counter):
        def reset(self, **options):
            result = super().reset(**options)
            self.terminates_at = self.np_random.choice([1, 41])
            return result

    policy = collect(Counter, 1)[2]
    returns, lengths = play_episodes(policy, ShortOrLong, 250)
    assert len(lengths) == 250 and set(returns) == {1, 861}
    assert 17 < lengths.mean() < 25
    assert play_episodes(policy, Counter, 2, max_steps=25)[1].tolist() == [25, 25]


def test_a_nan_from_the_environment_is_traced_to_it():
    def broken():
        return gym.wrappers.TransformReward(Counter(), lambda r: np.nan if r == 3 else r)

    with pytest.raises(NotFiniteError, match=r"a reward from the environment.*step 2"):
        collect(broken, 5)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("cartpole", "Did you mean 'CartPole-v1'"),
        ("CartPole-v7", "Did you mean 'CartPole-v1'"),
        ("Pendulm-v1", "Did you mean 'Pendulum-v1'"),
        ("no such thing!", "There is no environment"),
        (Counter(), "a function that makes a new environment"),
        (lambda: gym.make_vec("CartPole-v1"), "must return one gymnasium.Env"),
    ],
)
def test_what_is_not_an_environment_is_explained(env, message):
    with pytest.raises(InputError, match=message):
        make(env)


def test_unsupported_actions_and_shared_environments_are_refused():
    env = Counter()
    with pytest.raises(InputError, match="same object"):
        Collector(lambda: env, 2)
    env.action_space = spaces.MultiBinary(3)
    with pytest.raises(InputError, match="Discrete or Box actions"):
        Collector(lambda: env)
