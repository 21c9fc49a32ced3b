"""What lesson 05 says about the short corridor, its worked examples and CartPole."""

from pathlib import Path

import nbformat
import numpy as np
import pytest

import rlcamp.functions as F
from rlcamp import Trainer, engines
from rlcamp.demos import policy_gradient as demo
from rlcamp.demos.live import policy_gradient as live
from rlcamp.errors import RlcampError
from rlcamp.plots import reference_band
from rlcamp.plots.bands import matching_reference
from rlcamp.policies import LinearBaseline, Policy
from solutions.distributions import categorical_log_prob
from solutions.pg import PG, reinforce, score_function_gradient, surrogate_loss
from solutions.pg_vars import compute_pg_vars

LESSON = Path(__file__).parents[3] / "notebooks/05_policy_gradient.ipynb"
P = 0.75


def to_go(episode):
    return np.cumsum(episode.rewards[::-1])[::-1]


@pytest.fixture(scope="module")
def samples():
    episodes, values, q = demo.walks(P, 20_000), demo.exact_values(P), demo.exact_action_values(P)
    weights = {
        "whole": lambda e: np.full(len(e.rewards), e.rewards.sum()),
        "to go": to_go,
        "baseline": lambda e: to_go(e) - values[e.states],
        "action value": lambda e: to_go(e) - q[e.states, e.actions],
        "own mean": lambda e: to_go(e) - to_go(e).mean(),
        "plus 100": lambda e: to_go(e) + 100,
    }
    return {
        name: demo.estimates(score_function_gradient, P, episodes, weigh)
        for name, weigh in weights.items()
    }


def three_standard_errors(sample):
    return 3 * sample.std() / np.sqrt(len(sample))


def test_the_corridor_has_its_published_values():
    grid = np.linspace(0.01, 0.99, 981)
    returns = np.array([demo.exact_return(p) for p in grid])
    np.testing.assert_allclose(returns, -4 / grid - 2 / (1 - grid))
    assert grid[returns.argmax()] == pytest.approx(demo.BEST_P, abs=1e-3)
    assert returns.max() == pytest.approx(-11.657, abs=1e-3)
    assert [round(demo.exact_return(p)) for p in (0.05, 0.95)] == [-82, -44]


@pytest.mark.parametrize("p", [0.1, P, 0.9])
def test_the_exact_gradient_is_the_slope_of_the_exact_return(p):
    nudged = [F.softmax(demo.logits_for(p) + np.array([0, h]))[1] for h in (-1e-5, 1e-5)]
    below, above = map(demo.exact_return, nudged)
    assert demo.exact_gradient(p) == pytest.approx((above - below) / 2e-5, rel=1e-6)


@pytest.mark.parametrize("name", ["whole", "to go", "baseline", "plus 100"])
def test_what_is_settled_before_the_action_adds_no_bias(samples, name):
    sample = samples[name]
    assert sample.mean() == pytest.approx(-14 / 3, abs=three_standard_errors(sample))


@pytest.mark.parametrize(("name", "share"), [("action value", 0), ("own mean", 0.5)])
def test_a_baseline_that_knows_the_action_loses_the_gradient(samples, name, share):
    assert samples[name].mean() / demo.exact_gradient(P) == pytest.approx(share, abs=0.1)


def test_a_critic_biases_the_gradient_only_through_the_states_ahead():
    episodes, exact = demo.walks(P, 20_000), demo.exact_values(P)
    wrong = exact + np.array([0, 10, 0])

    def estimates(own, ahead):
        def td_errors(e):
            return e.rewards + np.append(ahead[e.states[1:]], 0) - own[e.states]

        return demo.estimates(score_function_gradient, P, episodes, td_errors)

    right, own, ahead = estimates(exact, exact), estimates(wrong, exact), estimates(exact, wrong)
    for sample, mean in [(right, -14 / 3), (own, -14 / 3), (ahead, 16 / 3)]:
        assert sample.mean() == pytest.approx(mean, abs=three_standard_errors(sample))
    assert own.var() > 2 * right.var()


def test_one_episode_is_very_noisy(samples):
    assert np.mean(samples["whole"] > 1e-6) == pytest.approx(0.5, abs=0.03)
    assert samples["whole"].std() / -demo.exact_gradient(P) == pytest.approx(10, abs=1.5)


def test_reward_to_go_and_a_good_baseline_each_halve_the_variance(samples):
    whole, ahead, baseline = (samples[name].var() for name in ("whole", "to go", "baseline"))
    assert whole > 2 * ahead > 4 * baseline
    assert whole / baseline == pytest.approx(6, abs=1)
    assert samples["plus 100"].var() > whole


@pytest.mark.parametrize(("seed", "start"), [(10, 0.15), (11, 0.15), (12, 0.9), (13, 0.9)])
def test_reinforce_climbs_to_the_top_from_either_side(seed, start):
    logits = reinforce(demo.logits_for(start), demo.Player(seed), 1.0, 1e-4, 3000)
    assert demo.exact_return(F.softmax(logits)[1]) > -12.2


def test_a_large_step_loses_the_goal_and_the_error_says_why():
    with pytest.raises(RlcampError, match="smaller learning rate"):
        reinforce(demo.logits_for(0.15), demo.Player(0), 1.0, 1e-2, 3000)


def test_the_engine_agrees_with_the_gradient_by_hand():
    logits, actions, weights = np.log([1, 3]), np.array([1, 0, 1]), np.float32([-3, -2, -1])
    _, gradient = engines.get().value_and_grad(
        lambda z: surrogate_loss(categorical_log_prob(F.stack([z] * 3), actions), weights), logits
    )
    np.testing.assert_allclose(score_function_gradient(logits, actions, weights), [-0.5, 0.5])
    np.testing.assert_allclose(-3 * gradient, [-0.5, 0.5], rtol=1e-5)


def test_the_batch_by_hand():
    baseline = LinearBaseline(np.array([1.0, 0.0, 0.0]))
    batch = compute_pg_vars(demo.example_trajectories(), Policy({}), baseline, 0.5, 0.5)
    np.testing.assert_allclose(batch.baselines, [3, 2, 5])
    np.testing.assert_allclose(batch.returns, [4, 6, 7])
    np.testing.assert_allclose(engines.to_numpy(batch.advantages), [-1.22, 1.22, 0], atol=0.005)


@pytest.mark.as_committed
@pytest.mark.skipif(not engines.has_chainer(), reason="the loop is written in Chainer")
def test_the_written_out_loop_passes_300_while_its_loss_stays_near_0(capsys):
    cells = [c.source for c in nbformat.read(LESSON, 4).cells if c.cell_type == "code"]
    setup, loop = [cell.removeprefix("%%needs_chainer") for cell in cells if "optimizer" in cell]
    exec((setup + loop).replace("from labs", "from solutions"), {"np": np})
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert float(rows[-1][3]) > 300
    assert all(abs(float(row[5])) < 0.1 for row in rows)


def test_the_default_run_has_a_band_whose_every_seed_ends_solved():
    with Trainer(PG(), "CartPole-v1") as trainer:
        band = matching_reference(trainer.recipe())
    np.testing.assert_array_equal(band.low, reference_band("pg-cartpole").low)
    assert band.seeds == 20
    assert band.low[-1] > 475


def test_a_baselines_scale_moves_the_mean_only_if_it_knows_the_action():
    draw = live.baselines(score_function_gradient, P, demo.walks(P, 20_000), to_go)
    for baseline in live.BASELINES:
        means, variances = (axes.lines[-2].get_ydata() for axes in draw(baseline, 1).axes[1:])
        shares = 1 - live.SCALES if baseline == "Q(s, a)" else 1
        np.testing.assert_allclose(means, shares * demo.exact_gradient(P), atol=0.3)
        assert live.SCALES[variances.argmin()] in (1, 1.25)
        assert variances[[0, -1]].min() > variances[live.SCALES == 0] > 2 * variances.min()
