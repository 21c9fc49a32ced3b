"""Saving and restoring, and files that cannot be restored."""

import io
import json
import pickle
import signal
import subprocess
import sys
import zipfile
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

from rlcamp.errors import InputError
from rlcamp.rollouts import Collector
from rlcamp.training import Checkpoint
from solutions.a2c import A2C
from solutions.dqn import DQN
from solutions.ppo import PPO
from tests.instructor.trainer.kit import (
    TINY,
    Corridor,
    each_algorithm,
    needs_both_engines,
    outcome,
    team,
    tiny,
    weights,
)

NORMALISED = {"normalize_observations": True, "normalize_rewards": True}


def entries(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(contents, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        for name, content in contents.items():
            file.writestr(name, content)
    return buffer.getvalue()


def restored(trainer, folder, algorithm=A2C, **settings):
    return tiny(algorithm, resume=trainer.save(folder), seed=99, **settings)


@each_algorithm
def test_a_restored_agent_learns_exactly_as_the_saved_one_would(tmp_path, algorithm):
    saved = tiny(algorithm, **NORMALISED)
    outcome(saved, 3)
    again = restored(saved, tmp_path, algorithm, **NORMALISED)
    assert outcome(again) == outcome(saved) and again.steps == 96
    collector = Collector("CartPole-v1", 2)
    for _ in range(3):
        experience = collector.collect(saved.policy, 16)
        assert again.agent.learn(experience) == saved.agent.learn(experience)
    assert weights(again) == weights(saved) and again.evaluate() == saved.evaluate()


@each_algorithm
def test_two_restores_continue_identically_whatever_came_before(tmp_path, algorithm):
    first = team(algorithm, size=2, evaluation_interval=2)
    outcome(first, 3)
    path = first.save(tmp_path)
    first.train()
    other = team(algorithm, size=2, evaluation_interval=2, seed=5, policy_map_capacity=1)
    for trainer in (first, other):
        trainer.restore(path)
        again = entries(trainer.save(tmp_path)) | {"manifest.json": None}
        assert again == entries(path) | {"manifest.json": None}
        trainer.add_policy("late")
    assert outcome(first, 2) == outcome(other, 2) and first.history[-1]["Iteration"] == 5


def test_the_optimiser_resumes(tmp_path):
    def step(trainer, gradient):
        before = trainer.policy.params["w0"][0, 0].item()
        optimizer = trainer.agent.optimizer
        optimizer.apply(np.full_like(optimizer.moments.mean, gradient), learning_rate=1)
        return trainer.policy.params["w0"][0, 0] - before

    saved = tiny(max_grad_norm=None)
    step(saved, +1)
    assert step(restored(saved, tmp_path, max_grad_norm=None), -1) == pytest.approx(0.0526, 1e-2)


def test_the_normaliser_resumes(tmp_path):
    saved = tiny(env=Corridor, **NORMALISED)
    saved.agent.observation_moments.add([0, 0, 0])
    moments = restored(saved, tmp_path, env=Corridor, **NORMALISED).agent.observation_moments
    moments.add([4])
    assert moments.mean == [1]


def test_epsilon_resumes(tmp_path):
    schedule = {"total_steps": 128, "exploration_fraction": 0.5, "final_epsilon": 0}
    saved = tiny(DQN, **schedule)
    outcome(saved, 2)
    again = restored(saved, tmp_path, DQN, **schedule)
    assert again.policy.epsilon == 0.5 and again.agent.memory.replay.size == 64
    again.train()
    assert again.policy.epsilon == 0


def test_the_history_keeps_its_gaps_infinities_and_integers(tmp_path):
    odd = type("Odd", (), {"on_train_result": lambda _, result, **__: result.update(X=np.inf)})
    saved = team(evaluation_interval=2, callbacks=odd)
    outcome(saved, 3)
    assert repr(team(resume=saved.save(tmp_path)).history) == repr(saved.history)


def test_a_trainer_with_one_policy_restores_three_and_keeps_its_mapping(tmp_path):
    saved = team()
    saved.train()
    trainer = team(policies=["p0"], policy_mapping_fn=lambda _: "p1")
    trainer.restore(str(saved.save(str(tmp_path))))
    assert outcome(trainer) == outcome(saved) and trainer.policy_ids == ["p0", "p1", "p2"]
    assert list(trainer.train()["learner"]) == ["p1"]


@pytest.mark.parametrize(("setting", "learns"), [(None, "p1"), (["p0"], "p1"), (["p2"], "p2")])
def test_who_learns_is_restored_unless_the_setting_has_changed(tmp_path, setting, learns):
    saved = team(policies_to_train=["p0"])
    saved.reassign(policies_to_train=["p1"])
    trainer = team(policies_to_train=setting, resume=saved.save(tmp_path))
    assert list(trainer.train()["learner"]) == [learns]


@needs_both_engines
@pytest.mark.parametrize(("writer", "reader"), [("jax", "chainer"), ("chainer", "jax")])
def test_a_checkpoint_crosses_engines(tmp_path, writer, reader):
    saved = tiny(A2C, "Pendulum-v1", engine=writer, **NORMALISED)
    outcome(saved, 2)
    other = restored(saved, tmp_path, env="Pendulum-v1", engine=reader, **NORMALISED)
    assert weights(other) == weights(saved) and other.evaluate() == saved.evaluate()
    experience = Collector("Pendulum-v1", 2).collect(saved.policy, 16)
    for trainer in (saved, other):
        trainer.agent.learn(experience)
    for name, array in saved.policy.params.items():
        np.testing.assert_allclose(other.policy.params[name], array, atol=1e-5)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_policy_acts_without_its_trainer(tmp_path, algorithm):
    trainer, seen = team(algorithm), np.random.default_rng(0).normal(size=(5, 4)).astype("f")
    outcome(trainer, 2)
    policy = Checkpoint(trainer.save(tmp_path)).policy("p1")
    np.testing.assert_array_equal(
        policy.distribution(seen), trainer.get_policy("p1").distribution(seen)
    )


def test_a_folder_stands_for_its_latest_and_logs_are_never_lost(tmp_path):
    trainer = tiny(log_dir=tmp_path)
    paths = [trainer.train() and trainer.save(tmp_path) for _ in range(2)]
    assert tiny(resume=tmp_path).steps == 64
    trainer.restore(paths[0])
    outcome(trainer, 2)
    lines = {path.name: len(path.read_text().splitlines()) for path in tmp_path.glob("*.csv")}
    assert lines == {"progress.csv": 1 + 3, "progress-1.csv": 1 + 2}


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_during_a_save_leaves_the_last_checkpoint_whole(tmp_path):
    code = f"""
import sys; sys.path[:] = {sys.path!r}
import numpy as np
from tests.instructor.trainer.kit import team
trainer = team()
trainer.train()
trainer.save(sys.argv[1])
trainer.train()
write, written = np.lib.format.write_array, []
def stall(*arguments, **options):
    written.append(write(*arguments, **options))
    if len(written) == 20:
        print("midway", flush=True)
        input()
np.lib.format.write_array = stall
trainer.save(sys.argv[1])"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as process:
        assert process.stdout.readline() == b"midway\n"
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert [path.name for path in tmp_path.glob("checkpoint*")] == ["checkpoint-000001.zip"]
    trainer = team(resume=tmp_path)
    assert trainer.steps == 32 and trainer.save(tmp_path).name == "checkpoint-000002.zip"


class Step(namedtuple("Step", "reward")):
    pass


def test_state_that_cannot_be_kept_is_named(tmp_path):
    trainer = tiny()
    trainer.agent.memory = {"seen": {1, 2}}
    with pytest.raises(InputError, match="memory/seen, a set, cannot be saved"):
        trainer.save(tmp_path)
    assert not list(tmp_path.iterdir())
    trainer.agent.memory = [Step(1.0)]
    with pytest.raises(InputError, match="memory/0 is an object"):
        restored(trainer, tmp_path)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    trainer = team(size=2, seed=1)
    trainer.train()
    return trainer.save(tmp_path_factory.mktemp("sound"))


def with_manifest(path, **changes):
    contents = entries(path)
    manifest = json.loads(contents["manifest.json"]) | changes
    return zipped(contents | {"manifest.json": json.dumps(manifest)})


def with_last_array(path, array):
    contents, buffer = entries(path), io.BytesIO()
    np.save(buffer, array)
    return zipped(contents | {list(contents)[-1]: buffer.getvalue()})


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda path: b"", "damaged"),
        (lambda path: path.read_bytes()[:-30], "damaged"),
        (lambda path: path.read_bytes()[:2000], "damaged"),
        (lambda path: pickle.dumps({"weights": 1}), "not an rlcamp checkpoint"),
        (lambda path: zipped({"data": "{}"}), "not an rlcamp checkpoint"),
        (lambda path: zipped(dict(list(entries(path).items())[:-1])), "damaged"),
        (lambda path: zipped({"manifest.json": bytes(10**6)}, zipfile.ZIP_DEFLATED), "unpack"),
        (lambda path: with_manifest(path, format=2), "format 2, and this rlcamp reads format 1"),
        (lambda path: with_manifest(path, policies=[]), "damaged"),
        (lambda path: with_last_array(path, np.zeros(3)), r"has shape \(3,\)"),
        (lambda path: with_last_array(path, np.array([print])), "allow_pickle"),
    ],
)
def test_a_damaged_file_leaves_the_trainer_as_it_was(tmp_path, sound, spoil, says):
    trainer, spared = team(size=2), team(size=2)
    (tmp_path / "bad.zip").write_bytes(spoil(sound))
    outcome(trainer, 1)
    with pytest.raises(InputError, match=says) as caught:
        trainer.restore(tmp_path / "bad.zip")
    assert "bad.zip" in str(caught.value) and outcome(trainer, 1) == outcome(spared, 2)


def test_a_flipped_bit_is_refused_or_is_in_a_field_that_nothing_reads(tmp_path, sound):
    trainer, expected, rng = team(size=2), outcome(team(resume=sound)), np.random.default_rng(0)
    refused = 0
    for place in rng.integers(sound.stat().st_size, size=150):
        content, before = bytearray(sound.read_bytes()), outcome(trainer)
        content[place] ^= 1 << rng.integers(8)
        (tmp_path / "bad.zip").write_bytes(content)
        try:
            trainer.restore(tmp_path / "bad.zip")
        except InputError:
            refused += 1
            assert outcome(trainer) == before
        else:
            assert outcome(trainer) == expected
            trainer = team(size=2)
    assert refused > 100


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"algorithm": PPO}, "written by A2C, and this is PPO"),
        ({"hidden_sizes": [9]}, r"hidden_sizes=\[8\], not \[9\]"),
        ({"activation": "relu", "value_scale": 3}, "activation=tanh, not relu; value_scale="),
        ({"normalize_observations": True}, "normalize_observations=False"),
        ({"env": "Acrobot-v1"}, "is for 4 observed numbers.*the environment has 6"),
    ],
)
def test_a_mismatched_file_leaves_the_trainer_as_it_was(sound, settings, says):
    trainer = tiny(**settings)
    with pytest.raises(InputError, match=says):
        trainer.restore(sound)
    assert outcome(trainer, 1) == outcome(tiny(**settings), 1)


def test_places_that_cannot_be_used_are_named(tmp_path, sound):
    for nowhere in (tmp_path, tmp_path / "missing.zip"):
        with pytest.raises(InputError, match="no checkpoint at"):
            tiny().restore(nowhere)
    with pytest.raises(InputError, match="cannot be written"):
        tiny().save(sound)


def test_a_checkpoint_of_format_1_still_opens():
    """Do not write this file again: if the test fails, so will every user's checkpoints."""
    path = Path(__file__).parent / "data" / "format-1.zip"
    trainer = team(
        DQN, size=2, resume=path, **Checkpoint(path).settings | {"engine": TINY["engine"]}
    )
    assert trainer.steps == 64 and trainer.agent.memory.replay.size == 61
    values = trainer.get_policy("p1").q_values(np.full(4, 0.1, np.float32))
    np.testing.assert_allclose(values, [0.206545, 0.362017], rtol=1e-4)
    assert trainer.train()["Iteration"] == 3
