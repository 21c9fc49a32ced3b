"""Every operation of F has the same values and gradients on NumPy, Chainer and JAX."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import special

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.course.guard import Guard, unguard
from rlcamp.policies import mlp
from rlcamp.trees import flatten

ROWS = np.array([2, 0, 3])
WIDE = np.linspace(-1, 1, 12).reshape(3, 4)  # float64, which Chainer would refuse beside float32

# name -> (written with F, the same in plain NumPy); x is [3, 4] and y is [4].
OPERATIONS = {
    "exp": (lambda x, y: F.exp(x), lambda x, y: np.exp(x)),
    "log": (lambda x, y: F.log(x * x + 1), lambda x, y: np.log(x * x + 1)),
    "sqrt": (lambda x, y: F.sqrt(x * x + 1), lambda x, y: np.hypot(x, 1)),
    "square": (lambda x, y: F.square(x), lambda x, y: x**2),
    "abs": (lambda x, y: F.abs(x) + abs(y), lambda x, y: np.abs(x) + np.abs(y)),
    "tanh": (lambda x, y: F.tanh(x), lambda x, y: np.tanh(x)),
    "relu": (lambda x, y: F.relu(x), lambda x, y: x * (x > 0)),
    "sum": (lambda x, y: F.sum(x * y), lambda x, y: (x * y).sum()),
    "sum last": (lambda x, y: F.sum(x, -1, True), lambda x, y: x.sum(1)[:, None]),
    "mean": (lambda x, y: F.mean(x, axis=0) * y, lambda x, y: x.mean(0) * y),
    "mean axes": (lambda x, y: F.mean(x, axis=(0, 1)), lambda x, y: x.mean()),
    "max": (lambda x, y: F.max(x, axis=-1) + F.max(y), lambda x, y: x.max(1) + y.max()),
    "min": (lambda x, y: F.min(x, axis=0) + F.min(y), lambda x, y: x.min(0) + y.min()),
    "logsumexp": (lambda x, y: F.logsumexp(x), lambda x, y: special.logsumexp(x, 1)),
    "log_softmax": (lambda x, y: F.log_softmax(x), lambda x, y: special.log_softmax(x, 1)),
    "log_softmax 1-D": (lambda x, y: F.log_softmax(y), lambda x, y: special.log_softmax(y)),
    "softmax": (lambda x, y: F.softmax(x, axis=0), lambda x, y: special.softmax(x, 0)),
    "select_item": (lambda x, y: F.select_item(x, ROWS), lambda x, y: x[range(3), ROWS]),
    "minimum": (lambda x, y: F.minimum(x, y), np.minimum),
    "minimum constant": (lambda x, y: F.minimum(0.3, x), lambda x, y: np.minimum(x, 0.3)),
    "maximum": (lambda x, y: F.maximum(y, WIDE), lambda x, y: np.maximum(y, WIDE)),
    "clip": (lambda x, y: F.clip(x, -0.5, 0.4), lambda x, y: x.clip(-0.5, 0.4)),
    "clip one side": (lambda x, y: F.clip(x, None, y), np.minimum),
    "greater": (lambda x, y: x * F.greater(x, y), lambda x, y: x * (x > y)),
    "where": (
        lambda x, y: F.where(F.greater(x, 0) & ~F.greater(y, 0), x * y, 2),
        lambda x, y: np.where((x > 0) & (y <= 0), x * y, 2),
    ),
    "reshape": (
        lambda x, y: F.reshape(x, -1) * x.T.reshape(12),
        lambda x, y: x.ravel() * x.T.ravel(),
    ),
    "concat": (lambda x, y: F.concat([x, y[None], WIDE]), lambda x, y: np.vstack([x, y, WIDE])),
    "stack": (lambda x, y: F.stack([x[0], y], 1), lambda x, y: np.stack([x[0], y], 1)),
    "matrix product": (lambda x, y: WIDE.T @ x @ x.T, lambda x, y: WIDE.T @ x @ x.T),
    "vector product": (lambda x, y: x @ y + y @ y, lambda x, y: x @ y + y @ y),
    "constants first": (
        lambda x, y: WIDE - np.float64(2) * y + 1 / (3 + x * x) + 2**x,
        lambda x, y: WIDE - 2 * y + 1 / (3 + x * x) + 2**x,
    ),
}


def test_every_operation_is_tried():
    assert set(F.__all__) - set(OPERATIONS) == {"stop_gradient", "grad"}  # which have their own


@pytest.mark.parametrize("guarded", [False, True], ids=["bare", "guarded"])
@pytest.mark.parametrize("name", OPERATIONS)
def test_values_match_numpy_and_gradients_match_finite_differences(name, guarded, engine):
    ours, plain = OPERATIONS[name]
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(3, 4)), rng.normal(size=4)
    weights = rng.normal(size=np.shape(plain(x, y)))
    np.testing.assert_allclose(ours(x, y), plain(x, y), rtol=1e-12)

    def total(pair):
        result = unguard(ours(*map(Guard, pair))) if guarded else ours(*pair)
        return F.sum(result * weights), result

    (_, value), gradients = engine.value_and_grad(total, (x, y), has_aux=True)
    np.testing.assert_allclose(value, plain(x, y), rtol=1e-5, atol=1e-6)
    for array, gradient in zip((x, y), gradients, strict=True):
        for index in np.ndindex(array.shape):
            sides = []
            for nudge in (1e-6, -2e-6):
                array[index] += nudge
                sides.append(np.sum(plain(x, y) * weights))
            array[index] += 1e-6
            assert gradient[index] == pytest.approx(
                (sides[0] - sides[1]) / 2e-6, rel=1e-4, abs=1e-5
            )


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (F.relu, [0, 1, 1]),
        (F.abs, [1, 1, 1]),
        (F.max, [0, 0.5, 0.5]),
        (lambda x: F.clip(x, 0, 1), [1, 1, 1]),
        (lambda x: F.minimum(x, 1), [1, 1, 1]),
        (lambda x: F.minimum(1, x), [1, 0, 0]),
        (lambda x: x * F.stop_gradient(x), [0, 1, 1]),
        (F.stop_gradient, [0, 0, 0]),
    ],
)
def test_gradients_at_kinks_and_cuts(function, expected, engine):
    _, gradient = engine.value_and_grad(lambda x: F.sum(function(x)), np.array([0.0, 1, 1]))
    assert gradient.tolist() == expected


@pytest.mark.parametrize("pick", [F.minimum, F.maximum])
def test_a_nan_is_never_hidden(pick, engine):
    nan = engine.variable([np.nan])
    assert np.isnan(engines.to_numpy(pick(nan, 1.0))) and np.isnan(engines.to_numpy(pick(1.0, nan)))


def test_select_item_takes_variable_indices_and_refuses_a_column(engine):
    x = engine.variable(WIDE)
    chosen = F.select_item(x, engine.variable(ROWS))
    np.testing.assert_allclose(engines.to_numpy(chosen), WIDE[range(3), ROWS], rtol=1e-6)
    with pytest.raises(ValueError, match="one index per row"):
        F.select_item(x, ROWS[:, None])


@pytest.mark.skipif(not engines.has_chainer(), reason="Chainer is not installed")
def test_chainer_takes_second_derivatives_against_a_constant():
    import chainer

    x = engines.get("chainer").variable([0.5, 2.0])
    (slope,) = chainer.grad([F.sum(F.minimum(x, 1.0) ** 3)], [x], enable_double_backprop=True)
    assert chainer.grad([F.sum(slope)], [x])[0].array.tolist() == [3, 0]
    assert not hasattr(np, "sctypes")


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(hnp.arrays(np.float32, (2, 3), elements=st.floats(-1e4, 1e4, width=32)))
def test_log_softmax_is_stable_on_every_backend(logits):
    expected = special.log_softmax(logits.astype(float), axis=1)
    for x in (logits, engines.get().variable(logits), engines.get("jax").variable(logits)):
        np.testing.assert_allclose(engines.to_numpy(F.log_softmax(x)), expected, 1e-5, 1e-5)


def test_a_missing_operation_gets_the_nearest_name():
    with pytest.raises(AttributeError, match="Did you mean 'log_softmax'"):
        F.logsoftmax  # noqa: B018


@pytest.mark.parametrize("kind", ["numpy", "variable", "guard"])
def test_grad_can_be_differentiated_again(engine, kind):
    x, v = np.array([0.5, -1, 2], np.float32), np.array([1, 2, -3], np.float32)
    point = {"numpy": x, "variable": engine.variable(x), "guard": Guard(engine.variable(x))}[kind]

    def cubic(p):
        return F.sum(p**3) + p[0] * p[1]

    first = F.grad(cubic, point)
    second = F.grad(lambda p: F.sum(F.grad(cubic, p) * v), point)
    unrelated = F.grad(lambda p: cubic(point), point)  # only the argument counts
    got = [engines.to_numpy(unguard(each)) for each in (first, second, unrelated)]
    np.testing.assert_allclose(got, [[-0.25, 3.5, 12], [5, -11, -36], [0, 0, 0]], atol=1e-5)
    with pytest.raises(ValueError, match="scalar"):
        F.grad(F.exp, point)


@pytest.mark.skipif(not engines.has_chainer(), reason="Chainer is not installed")
@pytest.mark.parametrize(
    "name", [*OPERATIONS, "tanh network", "relu network", "grad", "arithmetic"]
)
def test_the_fused_operations_of_training_have_the_plain_ones_gradients(name):
    def network(x, y):
        params = {"w0": x.T, "b0": y[:3], "w1": x, "b1": y}
        return mlp(params, x * x - 1, name.split()[0])

    def second_order(x, y):
        return F.grad(lambda p: F.sum(F.exp(p) * F.log_softmax(p) * y), F.exp(x))

    def arithmetic(x, y):
        column = np.arange(3.0)[:, None]
        return -(2 - x) * x - y + (column * x - column) * (column - y) + (1 + x * x) / (y - 3)

    own = {"grad": second_order, "arithmetic": arithmetic}
    operation = OPERATIONS.get(name, [own.get(name, network)])[0]

    def loss(params, _=None):
        return F.sum(F.tanh(operation(*params) * 0.3 + 0.1)), {}

    rng, engine = np.random.default_rng(0), engines.get("chainer")
    params = [rng.uniform(-1, 1, shape).astype(np.float32) for shape in ((3, 4), 4)]
    (value, _), gradients = engine.value_and_grad(loss, params, has_aux=True)
    metrics, gradient = engine.optimizer(loss, params).gradient({})
    np.testing.assert_allclose(
        [metrics["Loss"], *gradient], [value, *flatten(gradients)], 1e-4, 1e-5
    )
