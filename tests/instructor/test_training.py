"""The Trainer and `rlcamp train`."""

import csv
import json

import numpy as np
import pytest

from rlcamp import Trainer, engines
from rlcamp.errors import InputError, NotFiniteError, RlcampError
from solutions.a2c import A2C
from solutions.impala import IMPALA

SMALL = {"num_envs": 4, "rollout_steps": 25, "steps_per_iteration": 100, "hidden_sizes": [16]}


def test_actors_fall_behind_by_the_lag_and_then_catch_up():
    trainer = Trainer(IMPALA(), "CartPole-v1", policy_lag=2, **SMALL)
    stale = [trainer.train()["AverageAbsLogRatio"] > 1e-6 for _ in range(7)]
    assert stale == [False, True, True, False, True, True, False]


def test_the_budget_is_kept_and_every_iteration_is_logged(tmp_path):
    with Trainer(A2C(), "Pendulum-v1", total_steps=250, log_dir=tmp_path, **SMALL) as trainer:
        history = trainer.run(show=False)
    rows = list(csv.DictReader((tmp_path / "progress.csv").read_text().splitlines()))
    assert [row["TotalNSamples"] for row in rows] == ["100", "200", "248"]
    assert rows[-1]["AverageReturn"] == ""  # no episode has ended
    assert float(rows[-1]["AveragePolicyStd[0]"]) == history[-1]["AveragePolicyStd[0]"]
    assert trainer.train()["TotalNSamples"] == 348


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"learningrate": 1}, "Did you mean 'learning_rate'"),
        ({"engine": "chainr"}, "Did you mean 'chainer'"),
        ({"discount": 1.5}, "discount cannot be 1.5"),
        ({"learning_rate": float("nan")}, "learning_rate cannot be nan"),
        ({"num_envs": True}, "num_envs cannot be True"),
        ({"hidden_sizes": [64, 0]}, "hidden_sizes.1 cannot be 0"),
        ({"num_envs": 10**9}, "the limit is"),
        ({"total_steps": 3}, "too few"),
        ({"tensorboard": True}, "needs a log_dir"),
    ],
)
def test_bad_settings_are_named(settings, says):
    with pytest.raises(InputError, match=says):
        Trainer(A2C(), "CartPole-v1", **settings)


@pytest.mark.parametrize("engine", ["jax", engines.get().name])
@pytest.mark.parametrize(
    ("code", "says"),
    [
        (
            "def value_loss(values, targets): return F.mean(F.log(-1 - values**2))",
            "ValueLoss is nan",
        ),
        ("def n_step_targets(values, *_): return np.sqrt(-1 - values**2)", "`targets`"),
    ],
)
def test_a_nan_stops_training_and_says_where_it_arose(solved, answer, code, says, engine):
    line = answer("a2c", code)
    trainer = Trainer(solved.load("labs.a2c").A2C(), "CartPole-v1", engine=engine, **SMALL)
    with pytest.raises(NotFiniteError, match=rf"(?s)iteration 1.*{says}.*labs/a2c.py, line {line}"):
        trainer.train()
    assert all(np.isfinite(array).all() for array in trainer.policy.params.values())


def test_a_stub_stops_training_by_name(instructors):
    with pytest.raises(RlcampError, match=r"returns\.bootstrap_time_limits is not written yet"):
        Trainer(instructors.load("labs.a2c").A2C(), "CartPole-v1").train()


def test_an_edited_lab_trains_with_its_new_code(solved, answer):
    def value_loss():
        return Trainer(solved.load("labs.a2c").A2C(), "CartPole-v1", **SMALL).train()["ValueLoss"]

    before = value_loss()
    answer("a2c", "old = value_loss\ndef value_loss(*args): return 2 * old(*args)")
    assert value_loss() == pytest.approx(2 * before)


def test_train_prints_json_alone(solved, answer, rlcamp):
    answer("a2c", "print('a debug print')")
    settings = ["total_steps=1e3", "num_envs=4", "hidden_sizes=[8, 8]", "Max-Grad-Norm = None"]
    options = [word for setting in settings for word in ("--set", setting)]
    result = rlcamp("train", "A2C", "CartPole-v1", "--seed", 2, "--json", *options)
    report = json.loads(result.stdout)
    assert report["steps"] == 1000 and 5 < report["eval_return_mean"] <= 500
    assert report["evaluation"]["episodes"] == 100
    assert [report["settings"][key] for key in ("seed", "hidden_sizes", "max_grad_norm")] == [
        *(2, [8, 8], None)
    ]
    assert len(list(solved.root.glob("runs/*/progress.csv"))) == 1


def test_train_shows_a_table_and_warns_of_a_known_mistake(solved, answer, rlcamp):
    answer("pg", "old = surrogate_loss\ndef surrogate_loss(*args): return -old(*args)")
    result = rlcamp(
        "train", "pg", "CartPole-v1", "--set", "total_steps=4000", "--set", "eval_episodes=0"
    )
    assert "pg.surrogate_loss: loss-sign" in result.stderr and "AverageReturn" in result.stderr
    assert "Trained for 4,000 steps" in result.stdout and "Greedy" not in result.stdout


@pytest.mark.parametrize(
    ("code", "says"),
    [("while True: pass", "never ends"), ("raise SystemExit", "sys.exit"), ("[][0]", "IndexError")],
)
def test_train_explains_a_broken_lab(solved, answer, rlcamp, monkeypatch, code, says):
    monkeypatch.setenv("RLCAMP_TIME_LIMIT", "2")
    line = answer("a2c", f"def n_step_targets(*_):\n    {code}") + 1
    result = rlcamp("train", "a2c", "CartPole-v1")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert says in result.stderr and f"labs/a2c.py, line {line}" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("imapla CartPole-v1", "Did you mean 'impala'"),
        ("a2c CartPol", "Did you mean 'CartPole-v1'"),
        ("a2c CartPole-v1 --set discont=0.9", "Did you mean 'discount'"),
        ("a2c CartPole-v1 --set discount", "KEY=VALUE"),
        ("a2c CartPole-v1 --set discount=0,9", "discount cannot be"),
        ("a2c CartPole-v1 --seed 1 --set seed=2", "given twice"),
    ],
)
def test_train_refuses_bad_input_and_leaves_nothing(instructors, rlcamp, arguments, says):
    result = rlcamp("train", "--solutions", *arguments.split())
    assert result.returncode == 2 and says in result.stderr
    assert not (instructors.root / "runs").exists()
