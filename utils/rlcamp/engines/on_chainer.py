"""The eager engine."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import chainer
import numpy as np

from rlcamp.engines.base import Engine, as_engine_array
from rlcamp.engines.optimizer import ADAM_EPSILON, Batch, Loss, Moments, Optimizer
from rlcamp.functions import fused
from rlcamp.functions.backends import fusing, to_numpy
from rlcamp.shapes import Variable
from rlcamp.trees import flatten, leaves, refill, tree_map, unflatten


def _gradients(scalar: Variable, variables: list[Variable]) -> list[np.ndarray]:
    if np.shape(scalar) != ():
        raise TypeError(f"A gradient needs a scalar, but got shape {np.shape(scalar)}.")
    if isinstance(scalar, chainer.Variable):
        scalar.backward()
    return [np.zeros_like(x.array) if x.grad_var is None else x.grad_var.array for x in variables]


class ChainerOptimizer(Optimizer):
    def __init__(self, loss: Loss, params: Any, max_grad_norm: float | None) -> None:
        super().__init__(loss, params, max_grad_norm)
        self._link = chainer.Link()
        self._link.add_param("flat", initializer=0, shape=self.moments.mean.shape)
        self._rule = chainer.optimizers.Adam().setup(self._link)
        if max_grad_norm:
            self._rule.add_hook(chainer.optimizer_hooks.GradientClipping(max_grad_norm))
        self._link.flat.grad = np.ones_like(self.moments.mean)
        self._rule.update()  # which makes the state that `_adam` fills in

    def _gradient(self, flat: np.ndarray, batch: Batch) -> tuple[dict[str, Any], Any]:
        variables = [fused.variable(piece) for piece in unflatten(self._arrays, flat)]
        with fusing(), chainer.using_config("type_check", False):
            value, metrics = self.loss(refill(self.params, variables), batch)
            gradient = flatten(_gradients(value, variables))
        metrics, value = tree_map(to_numpy, metrics), to_numpy(value)
        return {**metrics, "Loss": value, "GradNorm": np.linalg.norm(gradient)}, gradient

    def _adam(self, flat: Any, moments: Moments, gradient: Any, rate: Any) -> tuple[Any, Moments]:
        parameter, steps = self._link.flat, int(moments.steps)
        parameter.array, parameter.grad = flat.copy(), gradient.copy()
        state = parameter.update_rule.state
        state["m"], state["v"] = moments.mean.copy(), moments.square.copy()
        parameter.update_rule.t, self._rule.alpha = steps, float(rate)
        # Chainer adds epsilon before Adam's bias correction, and Optax after it.
        self._rule.eps = ADAM_EPSILON * math.sqrt(1 - self._rule.beta2 ** (steps + 1))
        self._rule.update()
        return parameter.array, Moments(np.array(steps + 1, np.int32), state["m"], state["v"])

    def _descend(
        self, flat: Any, moments: Moments, count: int, stack: Batch, rate: Any
    ) -> tuple[Any, Moments, list[str], np.ndarray]:
        rows = []
        for step in range(count):
            metrics, gradient = self._gradient(flat, {name: x[step] for name, x in stack.items()})
            rows.append(list(metrics.values()))
            if not np.isfinite(metrics["GradNorm"]):
                break
            flat, moments = self._adam(flat, moments, gradient, rate)
        return flat, moments, list(metrics), np.array(rows, np.float32)


class ChainerEngine(Engine):
    name = "chainer"

    def variable(self, values: Any) -> Variable:
        array = as_engine_array(values)
        return chainer.Variable(array, requires_grad=array.dtype.kind == "f")

    def value_and_grad(
        self, function: Callable[[Any], Any], params: Any, has_aux: bool = False
    ) -> tuple[Any, Any]:
        variables = tree_map(lambda x: self.variable(np.asarray(to_numpy(x), np.float32)), params)
        value = function(variables)
        gradients = _gradients(value[0] if has_aux else value, leaves(variables))
        return tree_map(to_numpy, value), refill(params, map(np.array, gradients))

    def run(self, key: Hashable, function: Callable[..., Any], *arguments: Any) -> Any:
        # They stay NumPy's, as a batch does, so a graph is built only within `F.grad`.
        with chainer.using_config("type_check", False):
            return tree_map(to_numpy, function(*tree_map(as_engine_array, arguments)))

    def optimizer(
        self, loss: Loss, params: Any, max_grad_norm: float | None = None, key: Hashable = None
    ) -> Optimizer:
        return ChainerOptimizer(loss, params, max_grad_norm)
