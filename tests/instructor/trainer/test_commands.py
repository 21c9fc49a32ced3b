"""`rlcamp train` with --config, --out and --resume, and `rlcamp play`."""

import csv
import json
import shlex
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from rlcamp.cli import app
from rlcamp.errors import InputError
from rlcamp.training import Checkpoint
from tests.instructor.trainer.kit import TINY, Corridor, prefer, team, tiny

TRAIN = "train a2c --solutions --config run.toml"
WORLD = """
import signal
from gymnasium.envs.classic_control import CartPoleEnv
from pathlib import Path

class World(CartPoleEnv):
    steps = 0

    def step(self, action):
        World.steps += 1
        if World.steps == 70 and Path("interrupt").exists():
            Path("interrupt").unlink()
            signal.raise_signal(signal.SIGINT)
        print("a debug print")
        return super().step(action)
"""


@pytest.fixture
def run(instructors, monkeypatch):
    """Run the command in this process, in a scratch course that has a run.toml."""
    settings = TINY | {"total_steps": 96}
    Path("run.toml").write_text("".join(f"{k} = {json.dumps(x)}\n" for k, x in settings.items()))
    Path("my_world.py").write_text(WORLD)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def invoke(line):
        output = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).stdout
        return json.loads(output) if "--json" in line else output

    yield invoke
    sys.modules.pop("my_world", None)


def logged_steps(folder):
    rows = csv.DictReader(Path(folder, "progress.csv").read_text().splitlines())
    return [int(row["TotalNSamples"]) for row in rows]


@pytest.mark.parametrize("how", ["--resume out", "--out out --resume", "--resume {checkpoint}"])
def test_a_run_resumes_with_its_own_settings(run, how):
    first = run(f"{TRAIN} CartPole-v1 --out out --set discount=0.9 --json")
    assert Checkpoint("out").path == Path(first["checkpoint"]) and first["steps"] == 96
    more = run(f"train a2c --solutions {how.format(**first)} --set total_steps=160 --json")
    assert (more["steps"], more["settings"]["discount"]) == (160, 0.9)
    assert logged_steps("out") == [32, 64, 96, 128, 160]
    assert "reached total_steps already" in run("train a2c --solutions --resume out")
    assert logged_steps("out") == [32, 64, 96, 128, 160]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (f"{TRAIN} CartPole-v1 --out out", "holds an earlier run"),
        (f"{TRAIN} --resume", "needs a checkpoint's path"),
        (f"{TRAIN} --resume latest", "no checkpoint at latest"),
        (f"{TRAIN} Acrobot-v1 --resume out", "does not fit"),
        (TRAIN, "Name an environment"),
        ("play out --policy p9", "no policy 'p9'"),
        ("play out --env Acrobot-v1", "its policy was made for 4"),
        ("play out --gif run.toml", "exists already"),
        ("play run.toml", "not an rlcamp checkpoint"),
    ],
)
def test_a_refusal_leaves_the_run_as_it_was(run, line, says):
    run(f"{TRAIN} CartPole-v1 --out out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    with pytest.raises(InputError, match=says):
        run(line)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_none_is_a_word_where_a_setting_has_that_choice(run):
    line = "train pg CartPole-v1 --solutions --config run.toml --json"
    settings = run(f"{line} --set baseline=none --set max_grad_norm=none")["settings"]
    assert (settings["baseline"], settings["max_grad_norm"]) == ("none", None)


def test_ctrl_c_saves_and_says_how_to_go_on(run, rlcamp):
    Path("interrupt").touch()
    line = f"{TRAIN} my_world:World --out 'my run' --set total_steps=320 --json"
    result = rlcamp(*shlex.split(line))
    assert (result.returncode, result.stdout) == (130, "") and "Traceback" not in result.stderr
    assert logged_steps("my run")[:2] == [32, 64]
    advice = result.stderr.partition("To go on, add: ")[2].splitlines()[0]
    assert run(f"{line} {advice}")["steps"] == 320
    assert logged_steps("my run") == list(range(32, 321, 32))


def test_a_checkpoint_never_chooses_code_to_run(run):
    advice = run(f"{TRAIN} my_world:World --out out").partition("To watch it: rlcamp ")[2]
    assert run(f"{advice} --json")["episodes"][0]["steps"] >= 8
    tiny(evaluation_config={"env": "my_world:World"}).save("judged")
    for line in ("play out", f"{TRAIN} --resume out", f"{TRAIN} --resume judged"):
        with pytest.raises(InputError, match="never runs code"):
            run(line)


def test_what_could_not_be_saved_is_asked_for(run):
    tiny(env="Pendulum-v1", env_config={"g": np.float32(3)}).save("odd")
    with pytest.raises(InputError, match="env_config was not plain data"):
        run("play odd")
    team(size=2).save("team")
    for line in (f"{TRAIN} --resume team", "play team --env"):
        with pytest.raises(InputError, match="functions are not saved"):
            run(f"{line} rlcamp.envs:MultiAgentCartPole")


def test_play_shows_the_saved_agent(run):
    trainer = tiny()
    prefer(trainer.policy, 1)
    trainer.save("out")
    env, steps = gym.make("CartPole-v1"), 1
    env.reset(seed=5)
    while not env.step(1)[2]:
        steps += 1
    report = run("play out --seed 4 --episodes 2 --json")
    assert report["episodes"][1] == {"return": steps, "steps": steps}
    with Image.open(report["gif"]) as gif:
        assert gif.n_frames > 2
    assert "checkpoint-000001-2.gif" in run("play out")


def test_many_policies_train_resume_and_play_from_a_file(run):
    with Path("run.toml").open("a") as file:
        file.write('policies = ["a", "b"]\n[policy_mapping_fn]\nagent_0 = "b"\nagent_1 = "a"\n')
    env = "rlcamp.envs:MultiAgentCartPole"
    run(f"{TRAIN} {env} --out out")
    more = run(f"train a2c {env} --solutions --resume out --set total_steps=128 --json")
    assert {"learner/a/Loss", "learner/b/Loss"} < more["metrics"].keys()
    (episode,) = run(f"play out --env {env} --json")["episodes"]
    assert episode["steps"] < episode["return"] <= 2 * episode["steps"]


def test_play_reports_returns_where_there_is_nothing_to_draw(run):
    trainer = tiny(env=Corridor)
    prefer(trainer.policy, 1)
    trainer.save("corridor")
    assert "return 5 in 5" in run(f"play corridor --env {Corridor.__module__}:Corridor")
    tiny().save("out")
    Path("my_world.py").write_text("import gymnasium\nmake = lambda: gymnasium.make('CartPole-v1')")
    assert "draws no pictures" in run("play out --env my_world:make")
    with pytest.raises(InputError, match="draws no pictures"):
        run("play out --env my_world:make --gif new.gif")
