"""PettingZoo's parallel API, and other people's environments."""

import os
from importlib import import_module

import gymnasium as gym
import numpy as np
import pytest

from rlcamp.envs import MultiAgentCartPole
from rlcamp.envs.descriptions import described, from_description
from rlcamp.errors import InputError, NotFiniteError
from rlcamp.rollouts.sampling import Cast, make_sampler
from solutions.ppo import PPO
from tests.instructor.trainer.kit import Corridor, Relay, by_number, outcome, tiny, weights


def outside(name):
    return import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


@pytest.mark.filterwarnings("error::UserWarning")
def test_cartpoles_pass_pettingzoos_own_tests():
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(MultiAgentCartPole(num_agents=4), num_cycles=200)
    parallel_seed_test(lambda: MultiAgentCartPole(num_agents=4))


def test_poles_fall_at_different_times():
    env, counts = MultiAgentCartPole(num_agents=4), set()
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    while env.agents:
        counts.add(len(env.agents))
        env.step({agent: rng.integers(2) for agent in env.agents})
    assert len(counts) > 2


def test_each_agent_contributes_the_steps_of_its_own_life():
    policy, sampler = (
        tiny(env=Corridor).policy,
        make_sampler(Relay, {}, 1, np.random.default_rng(0)),
    )
    sample = sampler.sample(
        Cast(lambda a: "even" if a != "agent_1" else "odd", lambda _: policy), 7
    )
    even = sample.experiences["even"].flat()  # agent_0 twice, and then agent_2
    assert even.observations.ravel().tolist() == [0, 1, 0, 3, 4, 5]
    assert even.next_observations.ravel().tolist() == [1, 2, 1, 4, 5, 6]
    assert even.rewards.tolist() == [0, 0, 0, 2, 2, 2]
    assert even.terminated.tolist() == [0, 1, 0, 0, 0, 1]
    assert even.truncated.tolist() == [0, 0, 1, 0, 0, 0]  # where the rollout ended
    (episode,) = sample.episodes
    assert (sample.steps, episode.length, episode.reward) == (7, 6, 11)
    assert episode.agent_rewards == {"agent_0": 0, "agent_1": 5, "agent_2": 6}


def test_a_nan_from_a_game_stops_training_and_evaluation():
    class Broken(Relay):
        def step(self, actions):
            seen, _, *rest = super().step(actions)
            return seen, dict.fromkeys(actions, np.nan), *rest

    trainer = tiny(env=Broken)
    for call in (trainer.train, trainer.evaluate):
        with pytest.raises(NotFiniteError, match="a reward"):
            call()


def test_agents_of_one_size_keep_their_own_bounds():
    class Uneven(Relay):
        def action_space(self, agent):
            return gym.spaces.Discrete(2, start=10 * int(agent[-1]))

    trainer = tiny(env=Uneven, policies=["p0", "p1", "p2"], policy_mapping_fn=by_number)
    assert [trainer.compute_single_action([0], f"p{n}") // 10 for n in range(3)] == [0, 1, 2]


def test_ppo_improves_on_mpe2():
    env = outside("mpe2.simple_v3").parallel_env
    settings = {"num_envs": 8, "rollout_steps": 50, "epochs": 4, "minibatch_size": 100}
    trainer = tiny(
        PPO, env, total_steps=8000, learning_rate=0.01, discount=0.9, hidden_sizes=[32], **settings
    )
    history = trainer.run(show=False)
    assert history[-1]["AverageReturn"] > 0.6 * history[3]["AverageReturn"]  # both are negative


@pytest.mark.parametrize("continuous", [False, True])
def test_mpe2_agents_with_different_spaces_get_their_own_policies(tmp_path, continuous):
    module = outside("mpe2.simple_speaker_listener_v4")
    settings = {"env_config": {"continuous_actions": continuous}}
    with pytest.raises(InputError, match=r"The agents differ.*policy_mapping_fn"):
        tiny(PPO, module.parallel_env, **settings)
    settings |= {"policies": ["speaker", "listener"], "policy_mapping_fn": lambda a: a[:-2]}
    trainer, other = (tiny(PPO, module.parallel_env, seed=n, **settings) for n in (0, 1))
    assert trainer.get_policy("speaker").observation_space.shape == (3,)
    assert trainer.get_policy("listener").observation_space.shape == (11,)
    before = weights(trainer, "speaker")
    assert set(trainer.train()["learner"]) == {"speaker", "listener"}
    assert weights(trainer, "speaker") != before
    assert trainer.evaluate()["evaluation"]["timesteps"] == 3 * 25
    other.restore(trainer.save(tmp_path))
    assert outcome(other) == outcome(trainer)
    other.reassign(policy_mapping_fn=lambda _: "speaker")
    with pytest.raises(InputError, match="'listener_0' has 11 observed numbers"):
        other.train()


def test_an_environment_that_takes_turns_is_refused():
    with pytest.raises(InputError, match="parallel_env"):
        tiny(env=outside("mpe2.simple_v3").env)


@pytest.mark.parametrize("way", ["bare", "wrapped", "id"])
def test_an_old_gym_environment_trains_through_shimmy(way):
    old, shimmy = outside("gym"), outside("shimmy")
    env, config = {
        "bare": (old.make, {"id": "MountainCar-v0"}),
        "wrapped": (shimmy.GymV26CompatibilityV0, {"env_id": "MountainCar-v0"}),
        "id": ("shimmy:GymV26Environment-v0", {"env_id": "MountainCar-v0"}),
    }[way]
    trainer, again = (tiny(env=env, env_config=config) for _ in range(2))
    assert outcome(trainer, 2) == outcome(again, 2)
    assert trainer.evaluate()["evaluation"]["episode_len_mean"] == 200  # its time limit


def test_spaces_survive_their_description():
    spaces = gym.spaces
    parts = [
        ("z", spaces.Box(np.float32([-np.inf, 0.1]), np.float32([1e38, np.inf]))),
        ("a", spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary([2, 2])])),
        ("m", spaces.Box(0, 255, (2, 2), np.uint8)),
        ("k", spaces.MultiDiscrete([2, 3], start=[1, 0])),
    ]
    again = from_description(described(spaces.Dict(parts)))
    assert list(again.items()) == parts
