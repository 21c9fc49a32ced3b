"""The solutions pass every probe, and each probe is the first to fail under a bug of its kind."""

import json
from importlib import import_module

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from typer import Typer
from typer.testing import CliRunner

from rlcamp import probe
from rlcamp.cli import clinic
from rlcamp.clinic.probes import PROBES, Probe, ProbeEnv
from rlcamp.clinic.ward import setting, with_bug
from rlcamp.errors import InputError
from solutions.a2c import A2C
from solutions.dqn import DQN
from solutions.impala import IMPALA
from solutions.pg import PG

NAMES = [each.name for each in PROBES]


@pytest.mark.parametrize("lab", ["pg", "a2c", "impala", "trpo", "ppo", "dqn", "rnd"])
def test_solution_passes(lab):
    report = probe(getattr(import_module(f"solutions.{lab}"), lab.upper())())
    assert report.passed, report
    skipped = [outcome.probe for outcome in report.outcomes if outcome.status == "skip"]
    assert skipped == {"dqn": ["continuous"], "impala": []}.get(lab, ["off-policy"])


def spoiling(field, change):
    return lambda agent, steps: steps._replace(**{field: change(steps)})


def never_terminates(agent, steps):
    return steps._replace(terminated=np.zeros_like(steps.terminated), truncated=steps.ended)


def last_row_terminates(steps):
    return np.concatenate([steps.terminated[:-1], np.ones_like(steps.terminated[-1:])])


def resets_as_next_observations(steps):
    return np.concatenate([steps.observations[1:], steps.next_observations[-1:]])


def blind_policy(agent, steps):
    for array in agent.policy.params.values():
        if len(array) == steps.observations.shape[-1]:
            array[...] = 0


@pytest.mark.parametrize(
    ("first", "kind", "bug"),
    [
        ("constant", A2C, setting(value_coef=0.0)),
        ("observation", A2C, spoiling("rewards", lambda x: np.roll(x.rewards, 1, axis=1))),
        ("episode end", DQN, never_terminates),
        ("discount", A2C, setting(discount=1.0)),
        ("rollout end", A2C, spoiling("terminated", last_row_terminates)),
        ("time limit", DQN, spoiling("terminated", lambda x: x.ended)),
        ("time limit", A2C, spoiling("next_observations", resets_as_next_observations)),
        ("action", A2C, spoiling("actions", lambda x: 1 - x.actions)),
        ("matching", A2C, blind_policy),
        ("continuous", A2C, spoiling("actions", lambda x: np.abs(x.actions))),
        ("off-policy", IMPALA, setting(vtrace=False)),
    ],
)
def test_planted_bug_fails_its_own_probe_first(first, kind, bug):
    report = probe(with_bug(kind(), bug), NAMES[: NAMES.index(first) + 1])
    assert report.failed == [first], report
    assert f"Start with `{first}`" in repr(report)
    assert f"<code>{first}</code>" in report._repr_html_()


def test_a_nan_fails_the_probe_and_no_critic_skips_it():
    report = probe(with_bug(A2C(), spoiling("rewards", lambda x: x.rewards * np.nan)), "constant")
    assert report.failed == ["constant"] and "NaN" in repr(report)
    assert probe(PG(), "constant", baseline="none").outcomes[0].status == "skip"


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("task", PROBES, ids=NAMES)
def test_is_a_gymnasium_environment(task):
    check_env(ProbeEnv(task), skip_render_check=True)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: probe(A2C), "algorithm object"),
        (lambda: probe(A2C(), "time-limit"), "Did you mean 'time limit'"),
        (lambda: probe(A2C(), discount=0.9), "discount of its own"),
        (lambda: Probe("idle", PROBES[0].rule), "expects nothing"),
        (lambda: probe(A2C(), Probe("far", lambda *_: (4, 0, True), {0: 0})), "uses room 4"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_command_finds_a_bug_in_the_given_code_that_no_check_covers(solved):
    path = solved.labs / "dqn.py"
    source = path.read_text(encoding="utf-8")
    path.write_text(source.replace("(steps.terminated,", "(steps.ended,"), encoding="utf-8")
    app = Typer()
    app.command()(clinic.probe)
    result = CliRunner().invoke(app, ["dqn", "--json"])
    outcomes = json.loads(result.stdout)["outcomes"]
    assert [x["probe"] for x in outcomes if x["status"] == "fail"] == ["time limit"]
    assert result.exit_code == 1
