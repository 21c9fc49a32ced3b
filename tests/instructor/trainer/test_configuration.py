"""Keyword arguments, TOML files, and what `env` may be."""

import copy
import subprocess
import sys

import gymnasium as gym
import pydantic
import pytest

from rlcamp import Trainer
from rlcamp.errors import InputError
from solutions.a2c import A2C, A2CSettings
from solutions.ppo import PPO
from tests.instructor.trainer.kit import TINY, Corridor, each_algorithm, outcome, tiny

TOML = f"""
env = "Pendulum-v1"
engine = "{TINY["engine"]}"
hidden_sizes = [8]
activation = "ReLU"
num_envs = 2
Rollout-Steps = 16
steps_per_iteration = 32
max_grad_norm = "none"

[env_config]
g = 5.0
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_file_gives_the_run_that_keywords_do(tmp_path, encoding, newline):
    (tmp_path / "run.toml").write_text(TOML, encoding, newline=newline)
    written = Trainer(A2C(), config=tmp_path / "run.toml")
    typed = tiny(A2C, "Pendulum-v1", activation="relu", max_grad_norm=None, env_config={"g": 5.0})
    assert outcome(written, 2) == outcome(typed, 2) != outcome(tiny(A2C, "Pendulum-v1"), 2)


def test_keywords_beat_the_file_which_beats_tuned_defaults(tmp_path):
    (tmp_path / "run.toml").write_text("discount = 0.5\nepochs = 2")
    path = str(tmp_path / "run.toml")
    settings = Trainer(PPO(), "Pendulum-v1", path, epochs=3, **TINY).settings
    assert (settings.discount, settings.epochs) == (0.5, 3)
    assert settings.total_steps != PPO.settings_type().total_steps


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"discount = 0,9", "line 1"),
        ("seed = 1\ndiscount =\xa00.9".encode(), "line 2, there is a non-breaking space"),
        ("activation = “relu”".encode(), "curly"),
        (b"explore = True", "in lower case"),
        (b"max_grad_norm = None", '"none", in quotes'),
        (b"discont = 0.9", "Did you mean 'discount'"),
        (b"num_envs = 2\nnum-envs = 3", "num_envs twice"),
        ("seed = 1".encode("utf-16"), "not UTF-8"),
        (b"x = " + b"[" * 50 + b"]" * 50, "nested"),
        (b"[evaluation_config]\nexplor = true", "In evaluation_config.*'explore'"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, says):
    if content:
        (tmp_path / "run.toml").write_bytes(content)
    with pytest.raises(InputError, match=says):
        Trainer(A2C(), "CartPole-v1", tmp_path / "run.toml")


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"config": 5}, "a TOML file's path or a dict"),
        ({"policies": "p0"}, "policies cannot be 'p0'"),
        ({"policies": {"p0": None}}, "a list of ids"),
        ({"gamma": 0.9}, "Did you mean 'discount'"),
        ({"lr": 0.1}, "Did you mean 'learning_rate'"),
        ({"policy_mapping_fn": lambda agent, episode: "p0"}, "id alone.*'episode'"),
        ({"env": lambda config: Corridor()}, r"called as env\(\*\*env_config\).*'config'"),
        ({"env": Corridor, "env_config": {"length": 3}}, "unexpected keyword argument 'length'"),
        ({"policies": ["a", "a"]}, "twice"),
        ({"policies": ["a"], "policies_to_train": ["b"]}, "no policy 'b'"),
        ({"policy_mapping_fn": "p0"}, "policy_mapping_fn cannot be"),
        ({"policy_map_capacity": 0}, "policy_map_capacity cannot be 0"),
        ({"evaluation_duration_unit": "timesteps"}, "needs an evaluation_duration"),
        ({"evaluation_parallel_to_training": True}, "evaluation_num_workers=1"),
        ({"action_space": Corridor.action_space}, "both"),
        ({"num_workers": 3}, "at least num_workers"),
        ({"ray_address": "127.0.0.1:6379"}, "needs num_workers"),
        ({"env": Corridor()}, "a function that makes a new environment"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, says):
    with pytest.raises(InputError, match=says):
        tiny(**settings)


def test_a_labs_own_validator_is_reported():
    class Picky(A2CSettings):
        @pydantic.model_validator(mode="after")
        def _refuse(self):
            raise ValueError("These never go together")

    with pytest.raises(InputError, match="These never go together"):
        Picky.parse({})


@each_algorithm
def test_validating_twice_changes_nothing_and_spares_the_callers_object(algorithm):
    given = {
        "env_config": {"sizes": [1, 2], "deep": {"limit": float("inf")}},
        "evaluation_config": {"env_config": {"other": 1}, "explore": True},
        "policies": ["a", "b"],
        "policy_mapping_fn": {"agent_0": "b"},
        "log_dir": "~/logs",
    }
    before, parse = copy.deepcopy(given), algorithm.settings_type.parse
    once = parse(given)
    assert parse(once) == once == parse(once.as_data()) and given == before
    assert "~" not in str(once.log_dir)
    given["env_config"]["sizes"].append(3)
    given["policies"].append("c")
    assert once == parse(before)


def test_settings_are_frozen():
    settings = A2CSettings.parse({"env_config": {"deep": {}}})
    with pytest.raises(ValueError, match="frozen"):
        settings.discount = 0.5
    with pytest.raises(TypeError, match="frozen"):
        settings.env_config["deep"]["more"] = 1


def test_a_factory_gets_its_own_copy_of_env_config():
    seen = []

    def factory(*, lengths):
        seen.append(list(lengths))
        lengths.append(lengths.pop() + 1)
        return Corridor(lengths)

    config = {"env": factory, "env_config": {"lengths": [3]}} | TINY
    assert Trainer(A2C(), config=config).train()["AverageEpisodeLength"] == 4
    assert seen == [[3], [3]] and config["env_config"] == {"lengths": [3]} and "env" in config


def test_spaces_in_the_settings_come_first_and_have_to_fit():
    wide = gym.spaces.Box(-1, 1, (7,))
    trainer = tiny(observation_space=wide, action_space=gym.spaces.Discrete(2))
    assert trainer.policy.observation_space == wide
    with pytest.raises(InputError, match=r"has 4 observed numbers.*made for 7"):
        trainer.train()


def test_without_workers_ray_is_never_imported(tmp_path):
    code = f"""
import sys
from tests.instructor.trainer.kit import team
with team(evaluation_interval=1, policy_map_capacity=1) as trainer:
    trainer.train()
    trainer.restore(trainer.save({str(tmp_path)!r}))
print("ray" in sys.modules)"""
    code = f"import sys; sys.path[:] = {sys.path!r}{code}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_workers_without_ray_say_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match="Workers need Ray"):
        tiny(num_workers=2)
