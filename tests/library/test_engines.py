import os
import subprocess
import sys

import numpy as np
import pytest

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.errors import InputError, NotFiniteError


def squared_distance(params, batch):
    return F.sum(F.square(params["x"] - batch["goal"])), {"Sum": F.sum(params["x"])}


@pytest.mark.parametrize("max_norm", [None, 0.5])
def test_optimizer_is_adam_as_published(engine, max_norm):
    params = {"x": np.array([1, -2, 0.5], np.float32), "unused": np.ones((2, 2), np.float32)}
    optimizer = engine.optimizer(squared_distance, params, max_norm)
    x, m, v = params["x"].astype(float), 0, 0
    for t, goal in enumerate(np.random.default_rng(0).normal(size=(6, 3)), 1):
        gradient, rate = 2 * (x - goal), 0.1 / t
        norm = np.linalg.norm(gradient)
        expected = {"Sum": x.sum(), "Loss": ((x - goal) ** 2).sum(), "GradNorm": norm}
        assert optimizer.step({"goal": goal}, rate) == pytest.approx(expected, rel=1e-4)
        gradient *= min(1, max_norm / norm) if max_norm else 1
        m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2
        x = x - rate * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        np.testing.assert_allclose(params["x"], x, rtol=1e-4)
    assert (params["unused"] == 1).all()


def test_a_step_that_is_not_finite_changes_nothing(engine):
    upset, calm = ({"x": np.ones(2, np.float32)} for _ in range(2))
    first, second = (engine.optimizer(squared_distance, params) for params in (upset, calm))
    with pytest.raises(NotFiniteError, match="batch entry `goal`"), np.errstate(all="ignore"):
        first.step({"goal": [np.nan, 0.0]}, 0.1)
    for optimizer in (first, second):
        optimizer.step({"goal": [3.0, 0.0]}, 0.1)
    assert upset["x"].tolist() == calm["x"].tolist() == pytest.approx([1.1, 0.9], rel=1e-4)


@pytest.mark.parametrize("bytes_at_once", [2**25, 50])
def test_minibatch_steps_equal_a_loop_of_single_ones(engine, monkeypatch, bytes_at_once):
    monkeypatch.setattr("rlcamp.engines.optimizer._BYTES_AT_ONCE", bytes_at_once)

    def loss(params, batch):
        return batch["weight"] * F.sum(F.square(params - batch["goals"])), {}

    rng = np.random.default_rng(0)
    goals, indices = rng.normal(size=(7, 3)), rng.integers(7, size=(5, 2))
    together, apart = (engine.optimizer(loss, np.ones(3, np.float32), 2.0) for _ in range(2))
    metrics = together.step_each(indices, {"goals": goals, "weight": 0.5}, 0.1)
    singles = [apart.step({"goals": goals[rows], "weight": 0.5}, 0.1) for rows in indices]
    np.testing.assert_allclose(together.params, apart.params, rtol=1e-5)
    assert metrics["Loss"] == pytest.approx(np.mean([each["Loss"] for each in singles]))
    before, goals[indices[-1, 0]] = together.params.copy(), np.nan
    with pytest.raises(NotFiniteError, match="`goals`"), np.errstate(all="ignore"):
        together.step_each(indices, {"goals": goals, "weight": 0.5}, 0.1)
    assert (together.params == before).all() and together.moments.steps == 5


def test_a_gradient_from_elsewhere_makes_the_same_step(engine):
    here, there = (engine.optimizer(squared_distance, {"x": np.ones(2, "f4")}, 1.0) for _ in "ab")
    for goal in ([3.0, 0.0], [-1.0, 0.5]):
        here.step({"goal": goal}, 0.1)
        there.apply(there.gradient({"goal": goal})[1], 0.1)
    np.testing.assert_allclose(there.params["x"], here.params["x"], rtol=1e-6)
    assert (here.params["x"] != 1).all()


def test_optimizers_with_one_key_are_traced_once_and_stay_apart():
    engine, traces = engines.get("jax"), []

    def loss(params, batch):
        traces.append(1)
        return squared_distance(params, batch)

    pair = [engine.optimizer(loss, {"x": np.full(1, x, "f4")}, key="same") for x in (1, 5)]
    assert [each.step({"goal": [3.5]}, 0.1)["Loss"] for each in pair] == [6.25, 2.25]
    assert len(traces) == 1


def test_the_cache_on_disk_never_serves_an_edited_loss(tmp_path):
    script = """
import sys, jax, numpy as np, rlcamp.functions as F
from rlcamp import engines
optimizer = engines.get("jax").optimizer(lambda p, _: (FACTOR * F.sum(p), {}), np.ones(1, "f4"))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
print(optimizer.step({}, 0.1)["Loss"])
"""
    variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    seen = []
    for factor in "225":
        command = [sys.executable, "-c", script.replace("FACTOR", factor)]
        loss = float(subprocess.check_output(command, env=variables))
        seen.append((loss, len(list(tmp_path.glob("*rlcamp_program*")))))
    assert seen == [(2, 1), (2, 1), (5, 2)]


def test_a_new_optimizer_runs_the_code_as_it_is_now(engine):
    def loss(params, batch):
        return F.sum(params), {}

    def edited(params, batch):
        return 5 * F.sum(params), {}

    assert engine.optimizer(loss, np.ones(1, np.float32)).step({}, 0.1)["Loss"] == 1
    loss.__code__ = edited.__code__  # what IPython's autoreload does
    assert engine.optimizer(loss, np.ones(1, np.float32)).step({}, 0.1)["Loss"] == 5


def test_without_chainer_the_eager_engine_is_jax(monkeypatch):
    monkeypatch.setattr(engines, "has_chainer", lambda: False)
    assert engines.get().name == "jax"
    with pytest.raises(InputError, match="setuptools<81"):
        engines.get("chainer")


def test_importing_rlcamp_loads_no_engine():
    code = "import rlcamp, sys; rlcamp.Trainer, rlcamp.check; "
    code += "print({'jax', 'chainer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_compiler_option_that_jax_lacks_is_done_without(monkeypatch):
    from rlcamp.engines import on_jax

    monkeypatch.setattr(on_jax, "_COMPILER_OPTIONS", {"xla_never_heard_of": 1})
    assert engines.get("jax").run("double", lambda x: 2 * x, np.ones(2)).tolist() == [2, 2]


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_a_large_batch_gives_what_its_rows_give(activation):
    from rlcamp.policies.networks import init_mlp, mlp

    rng = np.random.default_rng(0)
    params = init_mlp([3, 200, 2], 1, rng) | {
        "shift": np.ones(3, "f4"),
        "scale": np.full(3, 9, "f4"),
    }
    x = rng.standard_normal((7, 111, 3), np.float32)
    rows = [mlp(params, each, activation) for each in x]
    np.testing.assert_allclose(mlp(params, x, activation), rows, atol=1e-4)
