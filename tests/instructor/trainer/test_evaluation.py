"""When evaluation happens, how much of it, and that training cannot tell."""

import math
import random

import numpy as np
import pytest

from solutions.ppo import PPO
from tests.instructor.trainer.kit import (
    Corridor,
    Relay,
    each_algorithm,
    outcome,
    prefer,
    team,
    tiny,
)


def test_an_interval_of_two_evaluates_the_second_and_fourth_results():
    trainer = tiny(evaluation_interval=2)
    results = [trainer.train() for _ in range(4)]
    assert ["evaluation" in result for result in results] == [False, True, False, True]
    mean = results[3]["evaluation"]["episode_reward_mean"]
    assert mean == trainer.history[3]["evaluation/episode_reward_mean"] >= 8


def test_an_interval_of_zero_never_evaluates():
    assert "evaluation" not in tiny(evaluation_interval=0).train()


def test_the_latest_evaluation_can_be_attached_to_every_result():
    trainer = tiny(evaluation_interval=2, always_attach_evaluation_results=True)
    first, second, third = (trainer.train()["evaluation"] for _ in range(3))
    assert first.keys() == second.keys() and math.isnan(first["episode_reward_mean"])
    assert third == second and second["episodes"] == 3


@pytest.mark.parametrize(("env", "config"), [(Corridor, {"lengths": (1, 4, 9)}), (Relay, {})])
@pytest.mark.parametrize(
    ("unit", "duration"),
    [("episodes", 1), ("episodes", 7), ("episodes", 103), ("timesteps", 1), ("timesteps", 1009)],
)
def test_the_environment_sees_exactly_the_duration(env, config, unit, duration):
    ends = []
    trainer = tiny(
        env=env,
        env_config=config,
        evaluation_config={"env_config": {"on_step": ends.append}},
        evaluation_duration=duration,
        evaluation_duration_unit=unit,
    )
    trainer.train()
    ((key, evaluation),) = trainer.evaluate().items()
    seen = {"episodes": sum(ends), "timesteps": len(ends)}
    assert key == "evaluation" and seen[unit] == duration
    assert {name: evaluation[name] for name in seen} == seen
    assert evaluation["unfinished_timesteps"] == [*reversed(ends), True].index(True)


def test_short_episodes_are_not_favoured():
    config = {"lengths": (1, 41)}
    trainer = tiny(env=Corridor, env_config=config, num_envs=16, evaluation_duration=4)
    means = [trainer.evaluate()["evaluation"]["episode_len_mean"] for _ in range(60)]
    assert np.mean(means) == pytest.approx(21, abs=4)  # the first four to finish would give 1


@pytest.mark.parametrize(("env", "config"), [(Corridor, {"lengths": (99,)}), (Relay, {})])
def test_an_endless_episode_is_cut_and_reported(env, config):
    trainer = tiny(env=env, env_config=config, eval_max_episode_steps=4)
    evaluation = trainer.evaluate()["evaluation"]
    assert (evaluation["episodes_at_step_limit"], evaluation["timesteps"]) == (3, 12)


@each_algorithm
def test_evaluation_does_not_disturb_training(algorithm):
    normalised = {"normalize_observations": True, "normalize_rewards": True}
    trainer = tiny(algorithm, evaluation_interval=1, explore=True, **normalised)
    trainer.evaluate()
    rows, weights = outcome(trainer, 3)
    rows = [{k: x for k, x in row.items() if not k.startswith("evaluation")} for row in rows]
    assert (rows, weights) == outcome(tiny(algorithm, **normalised), 3)


def test_nor_does_it_disturb_code_that_draws_from_the_global_generators():
    class Careless(Relay):
        def _look(self, leaving):
            return {a: np.random.random(1) for a in super()._look(leaving)}  # noqa: NPY002

    def run(evaluations):
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        cast = {"policies": ["a", "b"], "policy_mapping_fn": lambda _: random.choice("ab")}
        trainer = tiny(PPO, Careless, **cast)
        scores = {repr(trainer.evaluate()) for _ in range(evaluations)}
        return outcome(trainer, 2), len(scores)

    assert run(3) == (run(0)[0], 3)


def test_overrides_apply_to_evaluation_alone():
    trainer = tiny(
        env=Corridor,
        env_config={"lengths": (4,), "pay": 1},
        evaluation_config={"env_config": {"pay": 10}},
    )
    prefer(trainer.policy, 1)
    assert trainer.evaluate()["evaluation"]["episode_reward_mean"] == 40
    assert trainer.train()["AverageReturn"] == 4


def test_evaluation_is_greedy_unless_it_is_told_to_explore():
    def spread(**changes):
        trainer = tiny(env=Corridor, evaluation_duration=20, evaluation_config=changes)
        return trainer.evaluate()["evaluation"]["episode_reward_std"]

    assert spread() == 0 < spread(explore=True)


def test_episodes_are_fresh_unless_a_seed_fixes_them():
    fresh, fixed = (tiny(env="Pendulum-v1", evaluation_config=x) for x in ({}, {"seed": 3}))
    assert fresh.evaluate() != fresh.evaluate() and fixed.evaluate() == fixed.evaluate()


def test_evaluation_may_have_its_own_environment_and_mapping():
    changes = {"env": "CartPole-v1", "policy_mapping_fn": lambda _: "p2"}
    evaluation = team(evaluation_config=changes).evaluate()["evaluation"]
    assert evaluation["policy_reward_mean"] == {"p2": evaluation["episode_len_mean"]}
