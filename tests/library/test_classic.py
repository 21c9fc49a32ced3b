"""The quick CartPole, Acrobot and Pendulum are Gymnasium's, step for step."""

import gymnasium as gym
import numpy as np
import pytest

from rlcamp.envs import make_batch
from rlcamp.envs.batch import LoopBatch
from rlcamp.envs.classic import TASKS, ClassicBatch

each_task = pytest.mark.parametrize("name", TASKS)


def pumping(name, observations, rng):
    """Actions that reach the speed limits and the goal, with some noise."""
    spin = observations[:, -1] + rng.normal(0, 0.5, len(observations))
    if name == "Pendulum-v1":
        return (3 * np.sign(spin) * rng.random(len(spin)))[:, None].astype(np.float32)
    return (spin > 0) * (2 if name == "Acrobot-v1" else 1)


@pytest.mark.parametrize("copies", [3, 24])  # on floats, and on arrays
@each_task
def test_every_step_matches_gymnasium(name, copies):
    rng, theirs = np.random.default_rng(0), gym.make(name).unwrapped
    ours, ended = make_batch(name, copies, rng), 0
    assert isinstance(ours, ClassicBatch)
    theirs.reset()
    for _ in range(420):
        states, actions = ours._state.T.copy(), pumping(name, ours.observations, rng)
        step = ours.step(actions)
        for i in range(3):
            theirs.reset()
            theirs.state = states[i]
            reached, reward, terminated, *_ = theirs.step(ours.spaces.to_env(actions)[i])
            np.testing.assert_allclose(step.next_observations[i], reached, atol=1e-5)
            assert step.rewards[i] == pytest.approx(reward, abs=1e-6)
            assert step.terminated[i] == terminated
        going_on = ~(step.terminated | step.truncated)
        assert (ours.observations[going_on] == step.next_observations[going_on]).all()
        assert (ours.observations[~going_on] != step.next_observations[~going_on]).any(1).all()
        ended += (~going_on[:3]).sum()
    assert ended >= 3


def test_acrobot_keeps_to_gymnasiums_speed_limits():
    ours, theirs = make_batch("Acrobot-v1", 1, np.random.default_rng(0)), gym.make("Acrobot-v1")
    theirs.reset()
    limits, at_limit = np.array([4 * np.pi, 9 * np.pi]), np.zeros(2, bool)
    for state in np.random.default_rng(0).uniform(-1, 1, (100, 4)) * [3, 3, *limits]:
        ours._state[:, 0] = theirs.unwrapped.state = state
        reached = ours.step(np.array([2])).next_observations[0]
        np.testing.assert_allclose(reached, theirs.step(2)[0], atol=1e-4)
        at_limit |= np.isclose(np.abs(reached[4:]), limits)
    assert at_limit.all()


@each_task
def test_starts_and_time_limits_match_gymnasium(name):
    theirs, ours = gym.make(name), make_batch(name, 2000, np.random.default_rng(0))
    starts = np.array([theirs.reset(seed=seed)[0] for seed in range(2000)])
    expected, got = (np.percentile(x, [1, 25, 75, 99], axis=0) for x in (starts, ours.observations))
    assert (np.abs(got - expected) <= 0.06 * np.ptp(starts, axis=0)).all()
    assert (ours._deadlines == theirs.spec.max_episode_steps).all()


def test_a_changed_environment_is_left_to_gymnasium(monkeypatch):
    rng = np.random.default_rng(0)
    assert isinstance(make_batch("Pendulum-v1", 2, rng, {"g": 1.6}), LoopBatch)
    moon = gym.envs.registration.EnvSpec(
        "Pendulum-v1", gym.spec("Pendulum-v1").entry_point, max_episode_steps=9, kwargs={"g": 1.6}
    )
    monkeypatch.setitem(gym.registry, "Pendulum-v1", moon)
    assert isinstance(make_batch("Pendulum-v1", 2, rng), LoopBatch)
