"""Lesson 13: each patient has a signature of its own, and few seeds prove little."""

import inspect
from functools import partial

import numpy as np
import pytest

from rlcamp import diagnose, probe
from rlcamp.clinic import ward
from rlcamp.clinic.probes import Probe
from rlcamp.demos import clinic as demos
from rlcamp.errors import InputError
from rlcamp.plots.bands import column
from solutions import clinic
from solutions.ppo import PPO

TRUTH = inspect.unwrap(clinic.which_bugs)() | {ward.HEALTHY: "none"}


def read_chart(history):
    """Name a run's bug from its curves alone, as the hints say to."""
    returns, entropy, explained, loss, kl, clipped = (column(history, key) for key in ward.KEYS)
    signs = {
        "no-clip": clipped.max() == 0 and np.median(kl) > 0.03,
        "rate-runs-out": kl[:3].min() > 1e-3 and kl[8:].max() < 1e-4,
        "stale-old-policy": clipped[-10:].mean() > 0.3 and entropy[-1] > 0.6,
        "reward-sign": entropy[12] < 0.2 and returns[12] < 12,
        "entropy-sign": entropy[12] < 0.2 and returns[-1] > 25,
        "stuck-observation": np.abs(explained[-10:]).mean() < 0.1 and returns.max() < 30,
        "drawn-twice": returns[8] < 42 and np.median(explained[5:]) > 0.2,
        "frozen-critic": loss.min() > 0.05 and returns[8] > 42,
        "none": loss.min() < 0.01 and returns[-1] > 200,
    }
    return next((bug for bug, shows in signs.items() if shows), None)


@pytest.mark.parametrize("patient", TRUTH)
def test_signature_shows_in_the_records_and_on_a_new_seed(patient):
    runs = [*ward.recorded(patient), ward.admit(PPO(), patient, seed=7).run(show=False)]
    assert list(map(read_chart, runs)) == [TRUTH[patient]] * 4


@pytest.mark.parametrize(
    ("bug", "change"), [("no-clip", {"clip_range": 0.05}), ("frozen-critic", {"value_coef": 0})]
)
def test_a_setting_changes_nothing_where_the_bug_has_switched_its_part_off(bug, change):
    def last_entropy(patient, **changes):
        trainer = ward.admit(PPO(), patient, total_steps=4096, **changes)
        return trainer.run(show=False)[-1]["Entropy"]

    ill = next(patient for patient in ward.PATIENTS if TRUTH[patient] == bug)
    assert last_entropy(ill, **change) == last_entropy(ill)
    assert last_entropy(ward.HEALTHY, **change) != last_entropy(ward.HEALTHY)


def test_diagnose_finds_some_patients_and_no_healthy_run():
    found = [bool(diagnose(ward.recorded(x)[0]).findings) for x in ward.PATIENTS]
    assert 4 <= sum(found) <= 6
    assert not any(diagnose(run).findings for run in ward.recorded(ward.HEALTHY))


def test_steps_that_are_too_large_show_first_in_the_kl():
    trainer = ward.admit(PPO(), ward.HEALTHY, learning_rate=0.2)
    trainer.run(show=False)
    assert diagnose(trainer).findings[0].kind == "KL blow-up"


def test_only_right_diagnoses_are_confirmed():
    marks = ward.confirm({"A": TRUTH["A"], "B": TRUTH["A"]})
    assert marks == (ward.CONFIRMED, TRUTH["A"], *[None] * 6)
    with pytest.raises(InputError, match="Did you mean 'no-clip'"):
        ward.confirm({"A": "noclip"})


def test_only_the_learners_probe_catches_a_short_sighted_actor():
    class ShortSighted(PPO):
        def run_epochs(self, agent, experience, advantages, **for_critic):
            return super().run_epochs(agent, experience, experience.rewards, **for_critic)

    corridor = {"rooms": 3, "snack": 0.2, "feast": 1.0}
    values = dict(enumerate(clinic.patience_values(**corridor, discount=0.8)))
    rule = partial(clinic.patience_rule, **corridor)
    patience = Probe("patience", rule, values, {0: 1}, discount=0.8, starts=(0, 1, 2))
    assert probe(PPO(), patience).passed
    assert probe(ShortSighted(), ["action", "matching", patience]).failed == ["patience"]


def test_worked_examples():
    assert clinic.patience_values(3, 0.2, 1, 0.8) == pytest.approx([0.64, 0.8, 1])
    picks = np.array([[0, 1, 2], [0, 0, 1], [2, 2, 1], [1, 1, 0], [2, 0, 2]])
    assert clinic.bootstrap_interval(np.array([10, 40, 100]), picks, 0.5) == (30, 70)
    assert clinic.interquartile_mean(np.array([100, 10, 500, 40])) == 70
    new, old = np.array([40, 100, 70]), np.array([10, 40, 90])
    assert clinic.probability_of_improvement(new, old) == pytest.approx(6.5 / 9)


def test_what_the_lesson_says_of_seeds():
    short, longer = ward.recorded_scores().values()
    assert (short.std(), longer.mean() - short.mean()) == pytest.approx((95, 70), abs=5)
    assert clinic.probability_of_improvement(longer, short) == pytest.approx(0.7, abs=0.03)
    trials = demos.repeat_studies(clinic.bootstrap_interval, short, longer)
    three, ten = demos.SEED_COUNTS.index(3), demos.SEED_COUNTS.index(10)
    assert trials.covered[three] == pytest.approx(0.75, abs=0.05)
    assert trials.covered[ten:].min() > 0.88
    assert trials.false_wins[three] > 0.5
    assert trials.false_gaps[three] == pytest.approx(1 / 8, abs=0.04)
    assert trials.true_gaps[ten] < 0.5 < trials.true_gaps[-1]
