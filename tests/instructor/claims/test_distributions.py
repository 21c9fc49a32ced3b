"""Lesson 04's six formulas against SciPy and against samples, and what the lesson says of them."""

import numpy as np
import pytest
from scipy import special, stats

import rlcamp.functions as F
from rlcamp.demos.distributions import Estimate, copies, kl_both_ways
from rlcamp.demos.gradients import descend
from rlcamp.demos.live.distributions import two_bells
from rlcamp.policies import Categorical, Gaussian
from solutions import distributions as formulas
from solutions.checks.distributions import LAB
from solutions.gradients import gradient_step

LOG_2 = np.log(2)


def row(*numbers):
    return np.array([numbers], float)


def test_categorical_formulas_match_scipy():
    rng = np.random.default_rng(0)
    old, new = rng.normal(0, 3, (2, 6, 4))
    p, q = special.softmax([old, new], axis=-1)
    actions = rng.integers(4, size=6)
    expected = stats.multinomial.logpmf(np.eye(4)[actions], 1, p)
    assert formulas.categorical_log_prob(old, actions) == pytest.approx(expected)
    assert formulas.categorical_entropy(old) == pytest.approx(stats.entropy(p, axis=1))
    assert formulas.categorical_kl(old, new) == pytest.approx(stats.entropy(p, q, axis=1))


def test_gaussian_formulas_match_scipy():
    mean, log_std, new_mean, new_log_std, actions = np.random.default_rng(0).normal(size=(5, 4, 3))
    p, q = stats.norm(mean, np.exp(log_std)), stats.norm(new_mean, np.exp(new_log_std))
    log_probs = formulas.gaussian_log_prob(mean, log_std, actions)
    assert log_probs == pytest.approx(p.logpdf(actions).sum(axis=1))
    assert formulas.gaussian_entropy(log_std) == pytest.approx(p.entropy().sum(axis=1))
    # The log-ratio is quadratic, so Gauss-Hermite quadrature takes its expectation exactly.
    nodes, weights = special.roots_hermitenorm(5)
    points = mean + p.std() * nodes[:, None, None]
    expected = np.average(p.logpdf(points) - q.logpdf(points), axis=0, weights=weights).sum(axis=1)
    assert formulas.gaussian_kl(mean, log_std, new_mean, new_log_std) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("function", "mistake", "arguments", "wrong", "right"),
    [
        ("gaussian_log_prob", "std-used-as-variance", ([0], [LOG_2], [2]), -2.2655, -2.1121),
        ("gaussian_log_prob", "log-prob-of-clipped-action", ([0], [0], [2]), -1.4189, -2.9189),
        ("gaussian_entropy", "entropy-half-log-std", ([LOG_2],), 1.7655, 2.1121),
        ("gaussian_entropy", "entropy-constant-once", ([0, 0],), 1.4189, 2.8379),
        ("gaussian_kl", "kl-direction", ([0], [0], [0], [LOG_2]), 0.8069, 0.3181),
    ],
)
def test_reported_mistakes_and_their_right_values(function, mistake, arguments, wrong, right):
    (exercise,) = (each for each in LAB.exercises if each.solution.__name__ == function)
    (variant,) = (each.forms[0] for each in exercise.mistakes if each.name == mistake)
    arrays = [row(*numbers) for numbers in arguments]
    assert exercise.solution(*arrays) == pytest.approx([right], abs=1e-4)
    assert variant(*arrays) == pytest.approx([wrong], abs=1e-4)


def test_worked_examples():
    log_probs = formulas.categorical_log_prob(copies([2, 1, 0], 3), np.arange(3))
    assert log_probs == pytest.approx([-0.408, -1.408, -2.408], abs=5e-4)
    assert formulas.categorical_entropy(row(2, 1, 0)) == pytest.approx([0.832], abs=5e-4)
    assert formulas.categorical_kl(row(2, 1, 0), row(1, 1, 1)) == pytest.approx([0.266], abs=5e-4)
    huge = copies([300, 150, 0], 3).astype(np.float32)
    assert formulas.categorical_log_prob(huge, np.arange(3)) == pytest.approx([0, -150, -300])


@pytest.mark.parametrize(
    ("p", "q", "there", "back"),
    [
        (Categorical(copies([0, 0, 0])), Categorical(copies([0, 0, -6])), 1.596, 0.397),
        (Gaussian(copies([0]), copies([0])), Gaussian(copies([2]), copies([LOG_2])), 0.818, 2.807),
    ],
)
def test_samples_agree_with_the_formulas_and_kl_is_not_symmetric(p, q, there, back):
    for old, new, divergence in ((p, q, there), (q, p, back)):
        assert formulas.kl(old, new)[0] == pytest.approx(divergence, abs=5e-4)
        actions = old.sample(np.random.default_rng(1))
        log_probs = formulas.log_prob(old, actions)
        for estimate in (
            Estimate(-log_probs, formulas.entropy(old)[0]),
            Estimate(log_probs - formulas.log_prob(new, actions), formulas.kl(old, new)[0]),
        ):
            margin = 4 * estimate.standard_errors[-1] + 1e-9
            assert estimate.running_means[-1] == pytest.approx(estimate.formula, abs=margin)


@pytest.mark.parametrize("seed", range(3))
def test_imitation_widens_first_and_ends_at_the_best_fit(seed):
    shown = np.random.default_rng(seed).normal(2, 0.5, (200, 1)).astype(np.float32)
    column = np.ones_like(shown)

    def mean_surprise(theta):
        return -F.mean(formulas.gaussian_log_prob(theta[0] * column, theta[1] * column, shown))

    means, log_stds = descend(mean_surprise, gradient_step, [-1, 0], 0.1, 100).T
    assert np.exp(log_stds[10]) > 2
    assert means[10] < 0.5
    assert [means[-1], np.exp(log_stds[-1])] == pytest.approx([shown.mean(), shown.std()], abs=1e-3)


def test_the_draws_agree_with_the_kl_in_each_direction():
    p, q = Categorical(copies([0, 0, 0])), Categorical(copies([0, 0, -6]))
    estimates = kl_both_ways(formulas.log_prob, formulas.kl, p, q)
    for name, expected in (("KL(p ‖ q)", 1.596), ("KL(q ‖ p)", 0.397)):
        assert estimates[name].formula == pytest.approx(expected, abs=0.001)
        assert estimates[name].samples.mean() == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("mean", "std", "expected"),
    [(1, 1, [0.5, 0.5]), (2, 1, [2, 2]), (0, 0.5, [0.81, 0.32]), (2, 3, [0.88, 4.9])],
)
def test_the_bells_kl_is_quadratic_in_the_move_and_larger_from_the_wider(mean, std, expected):
    axes = two_bells(formulas.gaussian_log_prob, formulas.gaussian_kl)(mean, std).axes[1]
    assert [bar.get_height() for bar in axes.patches] == pytest.approx(expected, abs=0.005)
    assert axes.lines[0].get_ydata() == pytest.approx(expected, abs=0.005)
