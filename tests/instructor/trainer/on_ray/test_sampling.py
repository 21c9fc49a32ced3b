"""Workers on one private Ray, which these tests share."""

import os
import sys
import time
from importlib import import_module

import gymnasium as gym
import numpy as np
import psutil
import pytest

from rlcamp import Trainer
from rlcamp.course import copies
from rlcamp.course.folder import Course
from rlcamp.errors import InputError, RlcampError
from rlcamp.training.workers.cluster import Connection
from solutions.a2c import A2C
from solutions.a3c import A3C
from solutions.impala import IMPALA
from solutions.ppo import PPO
from tests.instructor.trainer.kit import (
    ALGORITHMS,
    Corridor,
    Recorder,
    outcome,
    prefer,
    team,
    tiny,
    weights,
)
from tests.instructor.trainer.on_ray.processes import (
    assert_only_loopback_listens,
    kill_a_worker,
    worker_pids,
)


@pytest.fixture(scope="module", autouse=True)
def _ray(_on_loopback):
    connection = Connection(None)
    yield
    connection.close()


def tell(path):
    """Return a function that notes the id of the process that calls it."""

    def note(*_):
        with path.open("a") as file:
            print(os.getpid(), file=file)

    path.touch()
    return note


def told(path):
    return [int(pid) for pid in path.read_text().split()]


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, A3C])
def test_every_algorithm_learns_from_synchronous_workers(tmp_path, algorithm):
    seen = []

    class Watched(algorithm):
        def update(self, agent, experience):
            now = agent.policy.distribution(experience.observations)
            np.testing.assert_allclose(experience.distributions, now, 1e-4, 1e-6)
            seen.append(experience.rewards.shape)
            return super().update(agent, experience)

    config = {"on_step": tell(tmp_path / "steps")}
    settings = {"num_envs": 3, "total_steps": 3 * 48, "asynchronous": False, "policy_lag": 0}
    with tiny(Watched, Corridor, env_config=config, num_workers=2, **settings) as trainer:
        before = weights(trainer)
        assert trainer.run(show=False)[-1]["TotalNEpisodes"] == 3 * 9
        pids, steps = worker_pids(trainer.actors.pool), told(tmp_path / "steps")
    assert seen == [(16, 3)] * 3 and weights(trainer) != before
    assert [steps.count(pid) for pid in pids] == [48, 96] and len(steps) == trainer.steps


WORLD = """
import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv
from rlcamp.policies import Policy

def pay():
    return 3.0

class World(CartPoleEnv):
    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, pay(), *rest

class Mine(Policy):
    pass

gym.register("Short-v0", "my_world:World", max_episode_steps=4)
gym.register("Stock-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=2)
"""


def test_code_that_workers_cannot_import_reaches_them(tmp_path, monkeypatch, request):
    course = copies.solved_copy(Course(request.config.rootpath), tmp_path / "course")
    with (course.labs / "a2c.py").open("a") as lab:
        lab.write("\ndef value_loss(values, targets):\n    return 0 * F.mean(values) + 123\n")
    (tmp_path / "my_world.py").write_text(WORLD)
    monkeypatch.syspath_prepend(tmp_path)
    algorithm, world = course.load("labs.a3c").A3C, import_module("my_world")
    algorithm.policy_type = world.Mine
    for path in (*course.labs.glob("*.py"), tmp_path / "my_world.py"):
        path.unlink()
    evaluation = {"evaluation_num_workers": 1, "evaluation_config": {"env": "Stock-v0"}}
    try:
        with tiny(algorithm, "my_world:Short-v0", num_workers=1, **evaluation) as trainer:
            result = trainer.train()
            assert (result["ValueLoss"], result["AverageReturn"]) == (123, 12)
            assert trainer.evaluate()["evaluation"]["episode_len_mean"] == 2
    finally:
        course.forget()
        del sys.modules["my_world"]


def test_policies_and_checkpoints_reach_the_workers(tmp_path):
    recorder, league = Recorder(), ["p0"]
    cast = {"policies": ["p0"], "policy_mapping_fn": lambda _: league[-1], "callbacks": recorder}
    with team(PPO, num_workers=2, policy_map_capacity=1, **cast) as trainer:
        assert list(trainer.train()["learner"]) == ["p0"]
        league.append("p1")
        trainer.add_policy("p1")
        assert list(trainer.train()["learner"]) == ["p1"]
        trainer.add_policy("p2", policy_mapping_fn=lambda a: f"p{a[-1]}", policies_to_train=["p0"])
        frozen = weights(trainer, "p1")
        prefer(trainer.get_policy("p2"), 1)
        assert [list(trainer.train()["learner"]) for _ in range(6)] == [["p0"]] * 6
        assert recorder.episodes[-1].agent_rewards["agent_2"] < 12
        assert weights(trainer, "p1") == frozen
        trainer.remove_policy("p0", policy_mapping_fn=lambda _: "p2", policies_to_train=["p2"])
        assert trainer.train()["learner"]["p2"]["AveragePolicyProb[1]"] > 0.999
        prefer(trainer.get_policy("p2"), 0)
        assert trainer.train()["learner"]["p2"]["AveragePolicyProb[0]"] > 0.999

        trainer.reassign(policy_mapping_fn=lambda _: "p1", policies_to_train=["p1"])
        path, runs = trainer.save(tmp_path), []
        for _ in range(2):
            trainer.restore(path)
            runs.append(outcome(trainer, 2))
        assert runs[0] == runs[1] and runs[0][1]["p1"] != frozen


def test_a_killed_worker_is_replaced():
    with tiny(num_workers=2) as trainer:
        assert trainer.train()["WorkerRestarts"] == 0
        before = worker_pids(trainer.actors.pool)
        kill_a_worker(trainer.actors.pool)
        result, after = trainer.train(), worker_pids(trainer.actors.pool)
        assert (result["WorkerRestarts"], result["TotalNSamples"]) == (1, 64)
        assert after[0] != before[0] and after[1] == before[1]
        assert psutil.Process(after[0]).nice() == psutil.Process().nice()
        assert_only_loopback_listens()
    with pytest.raises(RlcampError, match="have been stopped"):
        trainer.train()


@pytest.mark.parametrize(
    ("on_step", "error", "says"),
    [
        (lambda _: os._exit(1), RlcampError, "died 3 times in a row"),
        (lambda _: 1 / 0, ZeroDivisionError, "in step"),
    ],
)
def test_a_fault_in_the_environment_is_reported(on_step, error, says):
    trainer = tiny(env=Corridor, env_config={"on_step": on_step}, num_workers=1)
    with trainer, pytest.raises(error, match=says):
        trainer.train()


@pytest.mark.parametrize("algorithm", [IMPALA, A3C])
def test_asynchronous_workers_solve_cartpole_though_one_is_killed(algorithm):
    def solves(seed):
        with Trainer(
            algorithm(), "CartPole-v1", seed=seed, num_workers=2, create_env_on_driver=True
        ) as trainer:
            while trainer.steps < trainer.settings.total_steps:
                result = trainer.train()
                if result["Iteration"] == 1:
                    assert 0 < result["PolicyLag"] < 1  # both workers took part from the start
                if result["Iteration"] == 5:
                    kill_a_worker(trainer.actors.pool)
                due = result["Iteration"] % 5 == 0 and result["AverageReturn"] > 200
                if due and trainer.evaluate()["evaluation"]["episode_reward_mean"] >= 475:
                    assert result["WorkerRestarts"] == 1
                    return True
        return False

    assert solves(0) or solves(1)  # the order of arrival differs from run to run


def test_a3cs_workers_compute_the_gradients_and_keep_to_the_budget(tmp_path):
    note = tell(tmp_path / "updates")

    class Watched(A3C):
        def update(self, agent, experience):
            note()
            return super().update(agent, experience)

    with tiny(Watched, total_steps=5 * 32 + 6) as trainer:
        history, pids = trainer.run(show=False), worker_pids(trainer.actors.pool)
        assert (trainer.steps, trainer.agent.updates) == (166, 6)
        assert len(told(tmp_path / "updates")) == 6 and set(told(tmp_path / "updates")) == {*pids}
        assert [row["PolicyLag"] for row in history[:2]] == [0, 1]
    with pytest.raises(InputError, match="nothing to normalise by"):
        tiny(A3C, normalize_rewards=True)


def test_one_a3c_worker_makes_a2cs_updates():
    with tiny(A3C, num_workers=1, total_steps=96) as sending:
        with tiny(A2C, config=dict(sending.settings, asynchronous=False)) as sampling:
            sampling.run(show=False)
        start = sending.policy.get_weights()
        assert {row["PolicyLag"] for row in sending.run(show=False)} == {0}
    for name, array in sending.agent.baseline.params.items():
        np.testing.assert_allclose(array, sampling.agent.baseline.params[name], atol=1e-6)
    np.testing.assert_allclose(sending.policy.params["w0"], sampling.policy.params["w0"], atol=1e-6)
    assert np.abs(sending.policy.params["w0"] - start["w0"]).max() > 1e-4


@pytest.mark.parametrize("source", ["settings", "driver", "worker"])
def test_where_spaces_come_from(tmp_path, source):
    note, driver = tell(tmp_path / "made"), os.getpid()

    def factory():
        note()
        env = Corridor()
        env.observation_space = gym.spaces.Box(0, 2 if os.getpid() == driver else 3, (1,))
        return env

    settings = {"create_env_on_driver": source != "worker"}
    if source == "settings":
        settings["observation_space"] = gym.spaces.Box(0, 1, (1,))
        settings["action_space"] = Corridor.action_space
    with tiny(env=factory, num_workers=1, **settings) as trainer:
        high = trainer.policy.observation_space.high
        assert high == {"settings": 1, "driver": 2, "worker": 3}[source]
        assert (driver in told(tmp_path / "made")) == (source == "driver")
        if source == "worker":
            with pytest.raises(ValueError, match=r"create_env_on_driver=True.*evaluation_num_work"):
                trainer.evaluate()
        else:
            assert trainer.evaluate()["evaluation"]["episodes"] == 3


@pytest.mark.parametrize(
    ("unit", "duration", "steps", "workers"), [("episodes", 7, 35, 2), ("timesteps", 23, 23, 1)]
)
def test_evaluation_workers_play_exactly_the_duration(tmp_path, unit, duration, steps, workers):
    with tiny(
        env=Corridor,
        evaluation_num_workers=2,
        evaluation_duration=duration,
        evaluation_duration_unit=unit,
        evaluation_config={"env_config": {"on_step": tell(tmp_path / "steps")}},
    ) as trainer:
        prefer(trainer.policy, 1)
        evaluation, pids = trainer.evaluate()["evaluation"], told(tmp_path / "steps")
        assert (evaluation[unit], evaluation["episode_reward_mean"]) == (duration, 5)
        assert (len(pids), len(set(pids) - {os.getpid()})) == (steps, workers)
        psutil.Process(pids[0]).kill()
        prefer(trainer.policy, 0)
        assert trainer.evaluate()["evaluation"]["episode_reward_mean"] == 0


def test_evaluation_runs_while_training_does(tmp_path):
    """Each side waits for the other to have begun, so one after the other would never end."""

    def meet(mine, theirs):
        def on_step(_):
            (tmp_path / mine).touch()
            while not (tmp_path / theirs).exists():
                time.sleep(0.01)

        return {"env_config": {"on_step": on_step}}

    class Impatient:
        def on_episode_end(self, trainer, episode):
            assert trainer.evaluate()["evaluation"]["episodes"] == 3

    with tiny(
        env=Corridor,
        evaluation_interval=1,
        evaluation_num_workers=1,
        evaluation_parallel_to_training=True,
        evaluation_config=meet("evaluating", "training"),
        callbacks=Impatient,
        **meet("training", "evaluating"),
    ) as trainer:
        assert [trainer.train()["evaluation"]["episodes"] for _ in range(2)] == [3, 3]
    assert weights(trainer) == outcome(tiny(env=Corridor), 2)[1]["default"]
