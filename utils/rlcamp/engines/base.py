"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcamp.functions.backends import to_numpy
from rlcamp.shapes import Variable

if TYPE_CHECKING:
    from rlcamp.engines.optimizer import Loss, Optimizer


def as_engine_array(values: Any) -> np.ndarray:
    """Return `values` in the types that both engines compute in: float32, int32 or bool."""
    array = to_numpy(values)
    if array.dtype.kind == "b":
        return array
    return array.astype(np.int32 if array.dtype.kind in "iu" else np.float32, copy=False)


class Engine(ABC):
    """Makes variables, gradients and optimisers."""

    name: str

    @abstractmethod
    def variable(self, values: Any) -> Variable:
        """Wrap an array as this engine's variable. Floats become float32 and integers int32."""

    @abstractmethod
    def value_and_grad(
        self, function: Callable[[Any], Any], params: Any, has_aux: bool = False
    ) -> tuple[Any, Any]:
        """Run `function(params)` eagerly; return its value and its gradient, as NumPy arrays.

        `params` is an array, or a dict or tuple of them, and the gradient has the same form.
        With `has_aux`, the function returns a pair, and its first item is differentiated.
        """

    @abstractmethod
    def run(self, key: Hashable, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function`, which may use only `F`, on NumPy `arguments`; return NumPy arrays.

        This engine object may compile the function once, and use that for every call with `key`.
        """

    @abstractmethod
    def optimizer(
        self, loss: "Loss", params: Any, max_grad_norm: float | None = None, key: Hashable = None
    ) -> "Optimizer":
        """Return an optimiser of `params` for `loss(params, batch)`.

        Optimisers with one `key` promise to have the same loss, and share its compiled code.
        """

    def __repr__(self) -> str:
        return f"<the {self.name} engine>"
