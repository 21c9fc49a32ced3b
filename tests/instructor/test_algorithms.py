"""What holds for every algorithm. Many-seed results are in benchmarks/learning.py."""

import tomllib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rlcamp.training
from rlcamp import Trainer, engines
from rlcamp.course.keys import Key
from rlcamp.errors import InputError
from rlcamp.plots.bands import matching_reference
from rlcamp.rollouts import Collector
from solutions.a2c import A2C, critic_view
from solutions.dqn import DQN
from solutions.impala import IMPALA
from solutions.pg import PG
from solutions.ppo import PPO
from solutions.rnd import RND
from solutions.trpo import TRPO

ALGORITHMS = {kind.__name__.lower(): kind for kind in (PG, A2C, IMPALA, TRPO, PPO, DQN, RND)}
TUNED = [
    (path.stem, env)
    for path in sorted((Path(rlcamp.training.__file__).parent / "defaults").glob("*.toml"))
    for env in tomllib.loads(path.read_text())
    if path.stem in ALGORITHMS
]
each_algorithm = pytest.mark.parametrize("lab", ALGORITHMS)


def small(lab, **changes):
    extra = {"learning_starts": 0, "gradient_steps": 4} if lab == "dqn" else {}
    extra |= {"cg_iterations": 3, "critic_epochs": 2} if lab == "trpo" else {}
    extra |= {"epochs": 2, "minibatch_size": 50} if lab in ("ppo", "rnd") else {}
    sizes = {"num_envs": 4, "rollout_steps": 25, "steps_per_iteration": 100, "hidden_sizes": [16]}
    return sizes | extra | changes


def numbers(history):
    return [[row[key] for key in sorted(row) if key != "Seconds"] for row in history]


@pytest.mark.parametrize(
    ("lab", "env", "goal", "budget"),
    [
        *((lab, "CartPole-v1", 475, 500_000) for lab in ("pg", "a2c", "impala")),
        *((lab, "CartPole-v1", 475, 100_000) for lab in ("trpo", "ppo", "dqn")),
        ("ppo", "Acrobot-v1", -100, 300_000),
        ("trpo", "Acrobot-v1", -100, 200_000),
        ("dqn", "Acrobot-v1", -100, 100_000),
        *((lab, "Pendulum-v1", -200, 200_000) for lab in ("trpo", "ppo")),
    ],
)
def test_defaults_solve_the_task_within_its_budget(lab, env, goal, budget):
    def solves(seed):
        trainer = Trainer(ALGORITHMS[lab](), env=env, seed=seed)
        trainer.run(show=False)
        assert trainer.steps == trainer.settings.total_steps <= budget
        return trainer.evaluate()["evaluation"]["episode_reward_mean"] >= goal

    # A run's last digits differ between machines, and one seed in twenty may fall short.
    assert solves(0) or (solves(1) and solves(2))


@pytest.mark.parametrize(
    ("lab", "env"), [*TUNED, *((lab, "CartPole-v1") for lab in ("pg", "a2c", "impala"))]
)
def test_tuned_defaults_have_a_current_band(lab, env):
    if env.startswith("Lunar"):
        pytest.importorskip("Box2D")
    assert matching_reference(Trainer(ALGORITHMS[lab](), env).recipe()).seeds >= 10


def test_tuned_defaults_give_way_and_other_environments_get_general_ones():
    tuned = Trainer(PPO(), "Pendulum-v1", gae_lambda=0.5).settings
    general = Trainer(PPO(), "MountainCarContinuous-v0").settings
    assert (tuned.gae_lambda, tuned.activation) == (0.5, "relu")
    assert general == PPO.settings_type.parse({}) and general.discount != tuned.discount


@pytest.mark.skipif(not engines.has_chainer(), reason="Chainer is not installed")
@pytest.mark.parametrize(
    ("lab", "env"),
    [
        *((lab, "CartPole-v1") for lab in ALGORITHMS),
        *((lab, "Pendulum-v1") for lab in ALGORITHMS if lab != "dqn"),
        ("a2c", "FrozenLake-v1"),
    ],
)
def test_both_engines_take_the_same_steps(lab, env):
    settings = small(lab, total_steps=360)  # the last rollout is a short one
    jax, chainer = (Trainer(ALGORITHMS[lab](), env, engine=x, **settings) for x in engines.NAMES)
    start = jax.policy.copy()
    np.testing.assert_allclose(numbers(jax.run(False)), numbers(chainer.run(False)), 2e-3, 2e-4)
    for name, array in jax.policy.params.items():
        np.testing.assert_allclose(array, chainer.policy.params[name], 1e-4, 5e-5)
    if env != "FrozenLake-v1":  # where nothing may have been earned yet
        assert np.abs(jax.policy.params["w1"] - start.params["w1"]).max() > 1e-4


@each_algorithm
def test_one_seed_gives_one_run_whatever_is_evaluated(lab):
    settings = small(lab, engine=engines.get().name, eval_episodes=3)
    first, again, other = (
        Trainer(ALGORITHMS[lab](), "CartPole-v1", seed=seed, **settings) for seed in (3, 3, 4)
    )
    for _ in range(3):
        again.evaluate()
        for trainer in (first, again, other):
            trainer.train()
    np.testing.assert_array_equal(numbers(first.history), numbers(again.history))
    assert numbers(first.history) != numbers(other.history)


class Forever(gym.Env):
    """Pays 1 a step in a single state. Only a time limit, or `terminate`, ends an episode."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, terminate):
        self.terminate = terminate

    def reset(self, **_):
        return 0, {}

    def step(self, action):
        return 0, 1.0, self.terminate, True, {}


@each_algorithm
def test_a_time_limit_is_not_the_end_of_the_world(lab):
    settings = small(lab, discount=0.5, total_steps=15_000, learning_rate=1e-2)
    settings |= {"normalize_rewards": False, "normalize_observations": False}
    for terminate, value in ((False, 2), (True, 1)):
        trainer = Trainer(
            ALGORITHMS[lab](), Forever, env_config={"terminate": terminate}, **settings
        )
        trainer.run(show=False)
        guess = trainer.agent.baseline.predict(np.ones(1, np.float32))
        assert guess == pytest.approx(value, abs=0.03)


@each_algorithm
def test_answers_that_return_lists_and_plain_tuples_train_alike(solved, answer, lab):
    def history():
        algorithm = getattr(solved.load(f"labs.{lab}"), lab.upper())()
        env = "CartPole-v1" if lab == "dqn" else "Pendulum-v1"
        settings = small(lab, total_steps=300, engine=engines.get().name)
        return numbers(Trainer(algorithm, env, **settings).run(False))

    before = history()
    plain = """def plain(x):
    if isinstance(x, dict): return {name: plain(item) for name, item in x.items()}
    return tuple(map(plain, x)) if isinstance(x, tuple) else np.asarray(x).tolist()"""
    for key in Key.read(solved.keys).exercises.values():
        if not key.interface.uses_engine:
            wrap = f"(lambda f: lambda *args: plain(f(*args)))({key.function})"
            answer(key.lab, f"{plain}\n{key.function} = {wrap}")
    np.testing.assert_allclose(history(), before, 1e-3, 1e-4)


@each_algorithm
def test_actions_that_it_cannot_handle_are_refused_before_training(lab):
    def env():
        made = Forever(True)
        made.action_space = gym.spaces.Box(-1, 1) if lab == "dqn" else gym.spaces.MultiBinary(2)
        return made

    with pytest.raises(InputError, match="Discrete"):
        Trainer(ALGORITHMS[lab](), env)


def test_normalised_networks_see_the_run_so_far_at_unit_scale():
    seen = []

    class Watched(PPO):
        def update(self, agent, experience):
            seen.append(experience.flat().observations)
            now = agent.policy.distribution(seen[-1])  # still the policy that acted
            np.testing.assert_allclose(now.mean, experience.flat().distributions.mean, atol=1e-5)
            return super().update(agent, experience)

    trainer = Trainer(Watched(), "Pendulum-v1", **small("ppo", total_steps=300))
    trainer.run(show=False)
    for params in (trainer.policy.params, trainer.agent.baseline.params):
        scaled = (np.concatenate(seen) - params["shift"]) * params["scale"]
        np.testing.assert_allclose([scaled.mean(0), scaled.std(0)], [[0] * 3, [1] * 3], atol=1e-4)


def test_scaled_rewards_make_the_unit_of_reward_irrelevant():
    def weights(unit, normalize):
        def env():
            return gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda r: unit * r)

        settings = small("ppo", total_steps=300, normalize_rewards=normalize)
        trainer = Trainer(PPO(), env, **settings)
        assert trainer.run(show=False)[-1]["TotalNSamples"] == 300
        return trainer.agent.baseline.params["w1"]

    np.testing.assert_allclose(weights(1, True), weights(0.01, True), atol=1e-4)
    assert np.abs(weights(1, False) - weights(0.01, False)).max() > 1e-3


def test_a_short_rollout_that_is_repeated_keeps_its_targets():
    from solutions.returns import discounted_returns

    agent = Trainer(A2C(), "CartPole-v1").agent
    short = Collector("CartPole-v1", 4).collect(agent.policy, 20)

    def returns(experience):
        _, final_value, discounts, rewards = critic_view(agent, experience)
        return discounted_returns(rewards, discounts, final_value)

    longer = returns(short.repeated_to(45))
    np.testing.assert_allclose(longer[:40], np.tile(returns(short), (2, 1)), rtol=1e-5)
    assert not short.truncated.any()
