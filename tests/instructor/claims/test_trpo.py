"""What lesson 08 claims, against explicit matrices and exact solutions."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import rlcamp.functions as F
from rlcamp import Trainer, engines
from rlcamp.checking.diagnosis import judge
from rlcamp.course.guard import NotPortableError
from rlcamp.course.observe import observe
from rlcamp.course.props_trpo import Bowl, Hillside
from rlcamp.course.recording import record_exercise
from rlcamp.demos import trpo as demo
from rlcamp.demos.live import trpo as live
from rlcamp.demos.policy_gradient import exact_return
from rlcamp.envs import Spaces
from rlcamp.rollouts import Collector
from rlcamp.training import Agent
from rlcamp.trees import flatten, overwrite
from solutions import trpo
from solutions.checks.trpo import fisher
from solutions.distributions import categorical_kl, gaussian_kl, kl, log_prob
from solutions.trpo import (
    TRPO,
    TRPOSettings,
    conjugate_gradient,
    fisher_vector_product,
    line_search,
    surrogate_objective,
    trust_region_step,
)


@pytest.fixture(params=engines.NAMES)
def engine(request):
    if request.param == "chainer" and not engines.has_chainer():
        pytest.skip("Chainer is not installed")
    return request.param


def small_agent(spaces, engine, **settings):
    settings = TRPOSettings(engine=engine, hidden_sizes=(5,), **settings)
    return Agent(TRPO(), spaces, settings, np.random.default_rng(0))


def test_the_examples_by_hand():
    new, old = np.log([[0.25, 0.75, 0.25], [0.5, 0.25, 0.5]])
    assert surrogate_objective(new, old, np.array([4, 1, -1])) == pytest.approx(1.5)
    matrix, target, origin = np.array([[2.0, 1], [1, 1]]), np.array([2.0, 0]), np.zeros(2)
    product = fisher_vector_product(Bowl(origin, matrix), origin, np.array([1.0, 2]), 0.1)
    assert product == pytest.approx([4.1, 3.2])
    path = demo.iterates(conjugate_gradient, matrix, target, 3)
    assert path.tolist() == [[0, 0], [1, 0], [2, -2], [2, -2]]
    step = trust_region_step(path[-1], matrix.dot, 0.02)
    assert step == pytest.approx([0.2, -0.2])
    start = np.array([1.0, 2])
    measure = Hillside(start, target, 7.5, 1.5)
    table = [measure(start + share * step) for share in (1, 0.5, 0.25)]
    np.testing.assert_allclose(table, [(-0.2, 0.12), (0.05, 0.03), (0.0625, 0.0075)])
    assert line_search(measure, start, step, 0.02, 3, 0.5) == pytest.approx([1.05, 1.95])


@pytest.mark.parametrize(("slope", "end"), [(1, 0.5), (-1, 0)])
def test_the_search_heeds_the_bound_and_rolls_back(slope, end):
    found = line_search(lambda x: (slope * x[0], x[0] ** 2), np.zeros(1), np.ones(1), 0.5, 2, 0.5)
    assert found == [end]


@pytest.mark.parametrize(
    "actions", [Discrete(3), Box(-1, 1, (2,))], ids=["categorical", "gaussian"]
)
def test_the_classs_product_is_the_explicit_fisher_matrix_times_the_vector(engine, actions):
    agent = small_agent(Spaces(Box(-9, 9, (3,)), actions), engine, damping=0.3)
    size = len(flatten(agent.policy.params))
    overwrite(agent.policy.params, agent.rng.normal(0, 0.5, size))
    states = agent.rng.standard_normal((7, 3), np.float32)
    network, vector = demo.SmallNetwork(agent.policy, states, log_prob), agent.rng.normal(size=size)
    got = agent.run(agent.algorithm.fisher_product, network.params, vector, states)
    assert np.abs(network.fisher @ vector).max() > 0.1
    np.testing.assert_allclose(got, network.fisher @ vector + 0.3 * vector, rtol=1e-4, atol=1e-5)


def test_the_product_gets_the_same_verdicts_on_both_engines(engine, monkeypatch):
    key = record_exercise("trpo", 8, fisher, seed=1)
    chosen = engines.get(engine)
    monkeypatch.setattr(engines, "get", lambda: chosen)
    del key.cases[2:]  # JAX compiles each operation anew for each size
    for variant in key.variants:
        del variant.outputs[2:]

    def verdict(answer):
        outcomes = [observe(answer, key.interface, x.inputs) | {"printed": ""} for x in key.cases]
        found = judge(key, {"outcomes": outcomes, "place": ""})
        return found.status, found.mistake

    for answer in (fisher.solution, *fisher.other_answers):
        assert verdict(answer) == ("pass", None)
    for mistake in fisher.mistakes:
        assert {verdict(form) for form in mistake.forms} == {("fail", mistake.name)}


def test_a_product_that_builds_the_matrix_is_refused():
    def row_by_row(mean_kl, params, vector, damping):
        rows = [F.grad(lambda x, i=i: F.grad(mean_kl, x)[i], params) for i in range(len(params))]
        return F.sum(F.stack(rows) * vector, axis=1) + damping * vector

    key = record_exercise("trpo", 8, fisher, seed=1, mistakes=False)
    largest = [case for case in key.cases if not case.edge][-1]
    with pytest.raises(NotPortableError, match="row by row"):
        observe(row_by_row, key.interface, largest.inputs)


def test_equal_steps_differ_in_kl_and_the_models_ellipses_hardly_do():
    discs, ellipses = [], []
    for place in demo.PLACES:
        mean_kl = demo.game_kl(categorical_kl, place)
        rim = demo.model_rim(fisher_vector_product, mean_kl, place, 0.01)
        discs.append(demo.kls_from(categorical_kl, place, place + 0.5 * demo.CIRCLE))
        ellipses.append(demo.kls_from(categorical_kl, place, rim))
    assert np.max(discs) > 20 * np.min(discs)
    assert 0.007 < np.min(ellipses) < np.max(ellipses) < 0.014


def test_the_model_of_a_gaussians_kl_holds_for_small_steps_only():
    changes, zeros = np.array([-1, -0.1, 0.1]), np.zeros((3, 1))
    far, *near = gaussian_kl(zeros, zeros, zeros, changes[:, None]) / changes**2
    assert far > 2 and near == pytest.approx([1, 1], abs=0.08)


def test_the_surrogate_is_right_nearby_and_wrong_far_away():
    near, far = demo.promised_gains(surrogate_objective, 0.3, np.array([0.301, 0.92]))
    assert near == pytest.approx(exact_return(0.301) - exact_return(0.3), rel=0.05)
    assert exact_return(0.92) < exact_return(0.3) < 0 < exact_return(0.3) + far


def test_conjugate_gradient_nears_the_exact_solve_and_ten_iterations_get_most_of_the_gain():
    network = demo.SmallNetwork.create(log_prob)
    assert len(network.params) == 139
    gradient = network.random_gradient()
    product = fisher_vector_product(network.mean_kl(kl), network.params, gradient, 0.0)
    np.testing.assert_allclose(product, network.fisher @ gradient, atol=1e-6)
    curves = [
        demo.convergence(conjugate_gradient, network.fisher, gradient, damping)
        for damping in (0.1, 0.01, 0.001)
    ]
    errors, gains = np.transpose(curves, (1, 0, 2))
    assert errors[0, 9] < errors[1, 9] < 0.3 < errors[2, 9]
    assert errors[:, -1].max() < 0.01
    assert gains[:, 0].max() < 0.9 < gains[:, 9].min()


def test_only_the_undamped_natural_gradient_ignores_the_units():
    answers = fisher_vector_product, conjugate_gradient, categorical_kl
    natural = live.natural_paths(*answers, dampings=[])
    exact = live.START + live.NATURAL_RATE * np.arange(live.UPDATES + 1)[:, None] * [2, 1]
    for scale in (0.25, 1, 4):
        np.testing.assert_allclose(
            demo.chances(natural(scale, 0.0)), demo.chances(exact), atol=1e-3
        )

    def payout(path):
        return demo.expected_payout(path)[-1]

    assert payout(exact) > 1.9
    assert all(0.9 < payout(live.plain_path(1, rate)) < 1 for rate in (1, 4, 16))
    assert payout(live.plain_path(4, 1)) > 1.9
    assert payout(natural(1, 0.1)) < 1


@pytest.mark.parametrize(("max_kl", "excess", "tries"), [(0.05, 3.02, 3), (0.001, 1.13, 2)])
def test_the_search_mends_what_the_model_gets_wrong(max_kl, excess, tries):
    _, tried, end = live.search(trust_region_step, line_search, categorical_kl, max_kl, 0.8)
    kls = demo.kls_from(categorical_kl, live.NEARLY_SURE, tried) / max_kl
    assert kls[0] == pytest.approx(excess, abs=0.01)
    assert len(kls) == tries and kls[-1] <= 1 < kls[-2]
    assert end.tolist() == tried[-1].tolist()


def agent_and_steps(env, engine, **settings):
    collector = Collector(env, num_envs=8, seed=0)
    agent = small_agent(collector.spaces, engine, **settings)
    return agent, lambda: collector.collect(agent.policy, 16).flat()


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_every_accepted_update_keeps_to_the_bound(env, engine):
    agent, play = agent_and_steps(env, engine, max_kl=0.2, damping=0.01, fisher_stride=16)
    shares = []
    for _ in range(8):
        steps = play()
        metrics = agent.algorithm.improve_policy(agent, steps, agent.rng.normal(size=128))
        moved = np.mean(kl(steps.distributions, agent.policy.distribution(steps.observations)))
        assert moved <= 0.2 + 1e-6
        assert metrics["KL"] == pytest.approx(moved, abs=1e-5)
        assert (metrics["SurrogateGain"] > 0) == (metrics["StepFraction"] > 0)
        shares.append(metrics["StepFraction"])
    assert any(0 < share < 0.9 for share in shares)  # or the line search was never put to the test


def test_a_failed_search_leaves_the_weights_the_same_to_the_bit(engine, monkeypatch):
    agent, play = agent_and_steps("Pendulum-v1", engine, line_search_tries=3)
    monkeypatch.setattr(trpo, "trust_region_step", lambda *given: -trust_region_step(*given))
    before = flatten(agent.policy.params).tobytes()
    metrics = agent.algorithm.improve_policy(agent, play(), agent.rng.normal(size=128))
    assert flatten(agent.policy.params).tobytes() == before
    assert metrics["StepFraction"] == 0


def test_on_pendulum_the_natural_direction_gains_more_within_the_same_bound():
    gains = []
    for settings in ({}, {"cg_iterations": 1}):
        with Trainer(TRPO(), "Pendulum-v1", **settings) as trainer:
            rows = [trainer.train() for _ in range(15)]
        assert all(row["KL"] <= row["MaxKL"] for row in rows)
        gains.append(sum(row["SurrogateGain"] for row in rows))
    assert gains[0] > 1.3 * gains[1] > 0


def test_on_pendulum_the_plain_gradient_needs_far_more_experience():
    def steps_to_reach(score, **settings):
        with Trainer(TRPO(), "Pendulum-v1", **settings) as trainer:
            while trainer.steps < trainer.settings.total_steps:
                if trainer.train()["AverageReturn"] > score:
                    break
            return trainer.steps

    assert steps_to_reach(-600, cg_iterations=1) > 2 * steps_to_reach(-600)
