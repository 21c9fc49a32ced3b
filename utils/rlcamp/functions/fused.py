"""Chainer operations for training, each of which is a single node in the graph.

Chainer spends far longer on a node than NumPy does on a small array, and its own backward passes
are made of further nodes. These go back in plain NumPy, so they have first derivatives only.
"""

import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import chainer
import numpy as np

from rlcamp.functions.backends import NUMPY, backend_of, one_in_each_row, to_numpy
from rlcamp.shapes import Variable

PullBack = Callable[[np.ndarray], np.ndarray]  # the output's gradient -> one input's


class _Node(chainer.FunctionNode):
    def __init__(self, output: Variable, traced: list[tuple[Variable, PullBack]]) -> None:
        """Join the graph as `apply` would, without its checks for devices and layouts."""
        self.inputs = tuple([x.node for x, _ in traced])
        self._pull_backs = [pull_back for _, pull_back in traced]
        self.rank = max([node.rank for node in self.inputs])
        self.outputs = (weakref.ref(output.node),)
        output.node.creator_node = self

    def backward(self, wanted: tuple[int, ...], outputs: tuple[Variable]) -> list[Variable]:
        gradient = outputs[0].array
        return [
            variable(_summed_to(self._pull_backs[i](gradient), self.inputs[i].shape))
            for i in wanted
        ]


def _operator(name: str, fused: Callable[..., Variable], reflected: bool = False) -> Any:
    def method(*operands: Variable) -> Variable:
        if backend_of(operands[0]).dense is not _dense:  # within `F.grad`, or outside training
            return getattr(chainer.Variable, name)(*operands)
        return fused(*operands[::-1] if reflected else operands)

    return method


def _values(x: Variable) -> Any:
    """A plain number stays one, so that it does not widen float32."""
    return x if isinstance(x, (int, float)) else to_numpy(x)


def _add(a: Variable, b: Variable) -> Variable:
    return _node(_values(a) + _values(b), (a, np.asarray), (b, np.asarray))


def _subtract(a: Variable, b: Variable) -> Variable:
    return _node(_values(a) - _values(b), (a, np.asarray), (b, np.negative))


def _multiply(a: Variable, b: Variable) -> Variable:
    x, y = _values(a), _values(b)
    return _node(x * y, (a, lambda g: g * y), (b, lambda g: g * x))


class _Variable(chainer.Variable):
    """A Chainer variable whose commonest operators are single nodes too."""

    __add__, __radd__ = _operator("__add__", _add), _operator("__radd__", _add)
    __mul__, __rmul__ = _operator("__mul__", _multiply), _operator("__rmul__", _multiply)
    __sub__ = _operator("__sub__", _subtract)
    __rsub__ = _operator("__rsub__", _subtract, reflected=True)
    __neg__ = _operator("__neg__", lambda x: _multiply(x, -1))


def variable(array: np.ndarray) -> Variable:
    """Wrap a float32 array, unchecked."""
    made = _Variable.__new__(_Variable)
    made._init_impl(array, None, None, None, True, True, False, None, None)
    return made


def _node(value: Any, *inputs: tuple[Any, PullBack]) -> Variable:
    """Record that `value` came from these inputs. With no variable among them, it is a constant."""
    value = np.asarray(value, np.float32)
    traced = [pair for pair in inputs if isinstance(pair[0], chainer.Variable)]
    if not traced:
        return value
    output = variable(value)
    _Node(output, traced)
    return output


def _summed_to(gradient: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Undo broadcasting."""
    gradient = np.asarray(gradient, np.float32)
    if gradient.shape == shape:
        return gradient
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    return gradient.sum(tuple(i for i, size in enumerate(padded) if size == 1)).reshape(shape)


def _dense(x: Variable, weights: Variable, biases: Variable, activation: str | None) -> Variable:
    inputs, matrix = to_numpy(x), to_numpy(weights)
    y = NUMPY.dense(inputs, matrix, to_numpy(biases), activation)
    known: list[np.ndarray] = []

    def before_bend(gradient: np.ndarray) -> np.ndarray:
        if activation and not known:
            known.append(gradient * (1 - y * y if activation == "tanh" else y > 0))
        return known[0] if activation else gradient

    return _node(
        y,
        (x, lambda g: before_bend(g).dot(matrix.T)),
        (weights, lambda g: inputs.T.dot(before_bend(g))),
        (biases, lambda g: np.ones(len(y), np.float32).dot(before_bend(g))),
    )


def _where(condition: Any, a: Variable, b: Variable) -> Variable:
    first = to_numpy(condition).astype(bool, copy=False)
    return _node(
        np.where(first, to_numpy(a), to_numpy(b)),
        (a, lambda g: np.where(first, g, 0)),
        (b, lambda g: np.where(first, 0, g)),
    )


def _sum(x: Variable, axis: Any, keepdims: bool, scale: float = 1) -> Variable:
    kept = x.array.sum(axis, keepdims=True) * scale
    return _node(
        kept if keepdims else kept.squeeze(axis),
        (x, lambda g: np.full(x.shape, scale * g.reshape(kept.shape), np.float32)),
    )


def _mean(x: Variable, axis: Any, keepdims: bool) -> Variable:
    count = x.size if axis is None else np.take(x.shape, axis).prod().item()
    return _sum(x, axis, keepdims, 1 / count)


def _exp(x: Variable) -> Variable:
    y = np.exp(x.array)
    return _node(y, (x, lambda g: g * y))


def _log_softmax(x: Variable, axis: int) -> Variable:
    y = NUMPY.log_softmax(x.array, axis)
    return _node(y, (x, lambda g: g - np.exp(y) * g.sum(axis, keepdims=True)))


def _select(x: Variable, indices: Any) -> Variable:
    key = one_in_each_row(indices)

    def scatter(gradient: np.ndarray) -> np.ndarray:
        whole = np.zeros(np.shape(x), np.float32)
        whole[key] = gradient
        return whole

    return _node(to_numpy(x)[key], (x, scatter))


OPERATIONS = SimpleNamespace(
    dense=_dense,
    where=_where,
    sum=_sum,
    mean=_mean,
    exp=_exp,
    log_softmax=_log_softmax,
    select=_select,
    reshape=lambda x, shape: _node(x.array.reshape(shape), (x, lambda g: g.reshape(x.shape))),
    stop_gradient=to_numpy,
)
