"""The table behind `rlcamp.functions`: what each primitive is called in each library."""

import operator
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlcamp.shapes import Variable

_chainer_backend: ContextVar[SimpleNamespace] = ContextVar("chainer_backend")
_SAME_NAME = ("exp", "log", "sqrt", "tanh", "sum", "mean", "max", "where", "reshape", "stack")


def _picker(where: Any, values: Any, keeps_first: Any) -> Callable[[Variable, Variable], Variable]:
    """Build minimum or maximum from `where`: one rule for ties, and a NaN is never hidden."""

    def pick(a: Variable, b: Variable) -> Variable:
        first, second = values(a), values(b)
        return where(keeps_first(first, second) | (first != first), a, b)

    return pick


def _numpy_log_softmax(x: Variable, axis: int) -> np.ndarray:
    shifted = x - np.asarray(x).max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True))


def one_in_each_row(indices: Variable) -> tuple[np.ndarray, ...]:
    return (*np.indices(np.shape(indices), sparse=True), to_numpy(indices))


def _numpy_grad(function: Callable[[Variable], Variable], x: Variable) -> np.ndarray:
    """NumPy has no gradients of its own, so this borrows the eager engine's."""
    backend = _chainer() if find_spec("chainer") else _jax()
    return to_numpy(backend.grad(function, np.asarray(x, np.float32)))


def _dense(x: Variable, weights: Variable, biases: Variable, activation: str | None) -> Variable:
    y = x @ weights + biases
    return getattr(backend_of(y), activation)(y) if activation else y


def _numpy_dense(x: Variable, weights: Variable, biases: Variable, activation: str | None) -> Any:
    """The same, with no array to spare: acting runs this at every step."""
    y = x.dot(weights)
    y += biases
    if activation == "tanh":
        np.tanh(y, out=y)
    elif activation:
        np.maximum(y, np.zeros(len(biases), y.dtype), out=y)  # twice as quick as with a plain 0
    return y


NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in (*_SAME_NAME, "minimum", "maximum", "greater")},
    concat=np.concatenate,
    log_softmax=_numpy_log_softmax,
    select=lambda x, indices: np.asarray(x)[one_in_each_row(indices)],
    stop_gradient=np.asarray,
    relu=lambda x: np.maximum(x, 0.0),
    dense=_numpy_dense,
    grad=_numpy_grad,
)


@cache
def _jax() -> SimpleNamespace:
    import jax
    import jax.numpy as jnp

    def select(x: Variable, indices: Variable) -> Variable:
        """By a mask: the gradient of an index is a loop, slow both to compile and to run."""
        size = np.shape(x)[-1]
        chosen = jnp.asarray(indices)[..., None]
        return jnp.where((chosen == np.arange(size)) | (chosen == np.arange(-size, 0)), x, 0).sum(
            -1
        )

    return SimpleNamespace(
        **{name: getattr(jnp, name) for name in (*_SAME_NAME, "greater")},
        minimum=_picker(jnp.where, jnp.asarray, operator.le),
        maximum=_picker(jnp.where, jnp.asarray, operator.ge),
        concat=jnp.concatenate,
        log_softmax=jax.nn.log_softmax,
        select=select,
        stop_gradient=jax.lax.stop_gradient,
        relu=jax.nn.relu,
        dense=_dense,
        grad=lambda function, x: jax.grad(function)(jnp.asarray(x, float)),
    )


@cache
def _chainer() -> SimpleNamespace:
    import chainer
    import chainer.functions as C

    def floats(xs: list[Variable]) -> list[Variable]:
        """Chainer wants variables of one float type where the others take any mixture."""
        kinds = [x.dtype for x in xs if isinstance(x, chainer.Variable) and x.dtype.kind == "f"]
        dtype = np.result_type(*kinds) if kinds else np.dtype(np.float32)
        return [
            (x if x.dtype == dtype else C.cast(x, dtype))
            if isinstance(x, chainer.Variable) and x.dtype.kind == "f"
            else chainer.as_variable(np.asarray(to_numpy(x), dtype))
            for x in xs
        ]

    def where(condition: Variable, a: Variable, b: Variable) -> Variable:
        shape = np.broadcast_shapes(np.shape(condition), np.shape(a), np.shape(b))
        chosen = np.broadcast_to(to_numpy(condition).astype(bool), shape)
        return C.where(chosen, *(C.broadcast_to(x, shape) for x in floats([a, b])))

    def largest(x: Variable, axis: Any, keepdims: bool) -> Variable:
        peaks = ~(x.array < x.array.max(axis, keepdims=True))
        shares = where(peaks, x, 0.0) / peaks.sum(axis, keepdims=True)
        return C.sum(shares, axis, keepdims)

    def on_floats(function: Any) -> Any:
        return lambda x, **options: function(floats([x])[0], **options)

    def grad(function: Callable[[Variable], Variable], x: Variable) -> Variable:
        (x,) = floats([x])
        # A new node, so that only the function's own argument counts, as on JAX.
        point = C.identity(x) if x.requires_grad else chainer.Variable(x.array)
        with _using(_chainer()):  # the fused operations have no second derivatives
            value = function(point)
        if isinstance(value, chainer.Variable) and value.requires_grad:
            (gradient,) = chainer.grad([value], [point], enable_double_backprop=True)
            if gradient is not None:
                return gradient
        return chainer.as_variable(np.zeros_like(x.array))

    return SimpleNamespace(
        **{
            n: on_floats(getattr(C, n))
            for n in ("exp", "log", "sqrt", "tanh", "relu", "sum", "mean")
        },
        dense=_dense,
        grad=grad,
        max=largest,
        minimum=_picker(where, to_numpy, operator.le),
        maximum=_picker(where, to_numpy, operator.ge),
        greater=lambda a, b: to_numpy(a) > to_numpy(b),
        where=where,
        reshape=C.reshape,
        concat=lambda xs, axis: C.concat(floats(xs), axis),
        stack=lambda xs, axis: C.stack(floats(xs), axis),
        # Shifted first: Chainer's own rounds large logits coarsely.
        log_softmax=lambda x, axis: C.log_softmax(
            x - x.array.max(axis, keepdims=True), axis % x.ndim
        ),
        select=lambda x, indices: chainer.as_variable(x)[one_in_each_row(indices)],
        # Integers have no gradient to stop, and only as a bare array can they index a Variable.
        stop_gradient=lambda x: chainer.Variable(x.array) if x.dtype.kind == "f" else x.array,
    )


@cache
def _fused() -> SimpleNamespace:
    from rlcamp.functions.fused import OPERATIONS

    picks = {"minimum": operator.le, "maximum": operator.ge}
    pickers = {name: _picker(OPERATIONS.where, to_numpy, keep) for name, keep in picks.items()}
    return SimpleNamespace(**vars(_chainer()) | vars(OPERATIONS) | pickers)


@contextmanager
def _using(backend: SimpleNamespace) -> Iterator[None]:
    token = _chainer_backend.set(backend)
    try:
        yield
    finally:
        _chainer_backend.reset(token)


def fusing() -> AbstractContextManager[None]:
    """Within this, Chainer variables get the quicker operations of `rlcamp.functions.fused`."""
    return _using(_fused())


@cache
def _backend_of_type(kind: type) -> Any:
    if hasattr(kind, "rlcamp_backend"):
        return kind.rlcamp_backend
    libraries = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if "chainer" in libraries:
        return _chainer_backend
    return _jax() if libraries & {"jax", "jaxlib"} else NUMPY


def backend_of(*operands: Variable) -> Any:
    """Return the backend of the first operand that is a variable, or else NumPy's."""
    for operand in operands:
        backend = _backend_of_type(type(operand))  # type: ignore[arg-type]
        if backend is _chainer_backend:
            return backend.get(None) or _chainer()
        if backend is not NUMPY:
            return backend
    return NUMPY


def is_variable(x: object) -> bool:
    """Tell whether `x` belongs to an engine."""
    return backend_of(x) is not NUMPY


def to_numpy(x: Variable) -> np.ndarray:
    """Return the values of a variable, an array, a list or a number."""
    return np.asarray(getattr(x, "array", x))
