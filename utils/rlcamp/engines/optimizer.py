"""The part of an optimiser that the engines share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rlcamp.engines.base import as_engine_array
from rlcamp.errors import NotFiniteError
from rlcamp.shapes import Variable
from rlcamp.trees import flatten, leaves, named_leaves, overwrite, tree_map

# loss(params, batch) -> (a scalar to minimise, scalars to log)
Loss = Callable[[Any, Any], tuple[Variable, dict[str, Variable]]]
Batch = dict[str, np.ndarray]

ADAM_EPSILON = 1e-8
_BYTES_AT_ONCE = 2**25  # of minibatches laid out for an engine


class Moments(NamedTuple):
    """Adam's memory, in one form for both engines."""

    steps: np.ndarray
    mean: np.ndarray
    square: np.ndarray


class Optimizer(ABC):
    """Adam, with the gradient's norm clipped, on a tree of NumPy arrays that it changes in place.

    The arrays stay NumPy's, so a policy that holds them acts with no engine in its way. Whatever
    meets a loss or a gradient that is not finite raises `NotFiniteError`, and changes nothing.
    """

    saved = ("moments",)

    def __init__(self, loss: Loss, params: Any, max_grad_norm: float | None) -> None:
        self.loss, self.params, self.max_grad_norm = loss, params, max_grad_norm
        self._arrays = leaves(params)
        zeros = np.zeros_like(flatten(params))
        self.moments = Moments(np.zeros((), np.int32), zeros, zeros.copy())

    def step(self, batch: dict[str, Any], learning_rate: float) -> dict[str, float]:
        """Take one step on `batch`, and return the loss's metrics with `Loss` and `GradNorm`."""
        stack = {name: as_engine_array(values)[None] for name, values in batch.items()}
        return self._descend_all([(1, stack)], learning_rate)

    def step_each(
        self, indices: Any, batch: dict[str, Any], learning_rate: float
    ) -> dict[str, float]:
        """Take a step for each row of `indices` [K, M], on those samples; return mean metrics.

        A scalar in `batch` goes to every step as it is.
        """
        indices, batch = np.asarray(indices, int), _as_arrays(batch)
        sample_bytes = sum(array[:1].nbytes for array in batch.values() if array.ndim)
        count = max(1, _BYTES_AT_ONCE // max(1, sample_bytes * indices.shape[1]))

        def stack(rows: np.ndarray) -> tuple[int, Batch]:
            return len(rows), {
                name: array.take(rows, axis=0) if array.ndim else np.full(len(rows), array)
                for name, array in batch.items()
            }

        chunks = (indices[first : first + count] for first in range(0, len(indices), count))
        return self._descend_all(map(stack, chunks), learning_rate)

    def gradient(self, batch: dict[str, Any]) -> tuple[dict[str, float], np.ndarray]:
        """Return the metrics and the flat gradient that `apply` takes, without a step."""
        batch = _as_arrays(batch)
        metrics, gradient = self._gradient(flatten(self._arrays), batch)
        numbers = {name: float(value) for name, value in metrics.items()}
        if not np.isfinite(numbers["Loss"] + numbers["GradNorm"]):
            raise NotFiniteError(self._what_is_not_finite(batch, numbers))
        return numbers, np.asarray(gradient)

    def apply(self, gradient: np.ndarray, learning_rate: float) -> None:
        """Take one step along a gradient that was computed elsewhere."""
        flat = flatten(self._arrays)
        self._commit(*self._adam(flat, self.moments, gradient, np.float32(learning_rate)))

    @abstractmethod
    def _gradient(self, flat: np.ndarray, batch: Batch) -> tuple[dict[str, Any], Any]:
        """Return the metrics and the flat gradient, at the parameters `flat`."""

    @abstractmethod
    def _adam(self, flat: Any, moments: Moments, gradient: Any, rate: Any) -> tuple[Any, Moments]:
        """Return the parameters and the moments after one step, changing no argument."""

    @abstractmethod
    def _descend(
        self, flat: Any, moments: Moments, count: int, stack: Batch, rate: Any
    ) -> tuple[Any, Moments, list[str], np.ndarray]:
        """Both of those for each of `count` stacked batches. Adds the metrics' names and table."""

    def _descend_all(self, stacks: Iterable[tuple[int, Batch]], rate: float) -> dict[str, float]:
        flat, moments, tables = flatten(self._arrays), self.moments, []
        for count, stack in stacks:
            flat, moments, names, table = self._descend(
                flat, moments, count, stack, np.float32(rate)
            )
            sound = np.isfinite(table[:, names.index("Loss")] + table[:, names.index("GradNorm")])
            if not sound.all():
                first = sound.argmin()
                batch = {name: array[first] for name, array in stack.items()}
                metrics = dict(zip(names, table[first].tolist(), strict=True))
                raise NotFiniteError(self._what_is_not_finite(batch, metrics))
            tables.append(table)
        self._commit(flat, moments)
        table = np.concatenate(tables)
        return dict(zip(names, (table.sum(axis=0) / len(table)).tolist(), strict=True))

    def _commit(self, flat: Any, moments: Moments) -> None:
        overwrite(self._arrays, np.asarray(flat))
        self.moments = Moments(*map(np.asarray, moments))

    def _what_is_not_finite(self, batch: Batch, metrics: dict[str, float]) -> str:
        for kind, tree in (("parameter", self.params), ("batch entry", batch)):
            for name, array in named_leaves(tree):
                if not np.isfinite(array).all():
                    return f"the {kind} `{name}` holds a NaN or an infinity"
        if np.isfinite(metrics["Loss"]):
            return (
                "the loss is finite but its gradient is not; look for a square root or a "
                "logarithm at 0, or a value that has grown huge"
            )
        # Once more on NumPy, which reports each invalid operation as it happens.
        self.loss(tree_map(np.copy, self.params), batch)
        terms = [f"{name} is {value}" for name, value in metrics.items() if not np.isfinite(value)]
        return f"the loss is not finite, though its batch is ({', '.join(terms)})"


def _as_arrays(batch: dict[str, Any]) -> Batch:
    return {name: as_engine_array(values) for name, values in batch.items()}
