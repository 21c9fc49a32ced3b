"""Differentiable operations that work alike on NumPy arrays, Chainer variables and JAX arrays.

    import rlcamp.functions as F

Beside these functions, a variable has `+ - * / ** @`, `abs`, `len`, indexing, `.shape`, `.ndim`,
`.size`, `.dtype`, `.T`, `.transpose` and `.reshape`. Code that keeps to this list runs on every
engine. Where a function has a kink, all engines take the same gradient there.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rlcamp.errors import unknown as _unknown
from rlcamp.functions.backends import backend_of as _on
from rlcamp.shapes import Variable

Axis = int | tuple[int, ...] | None

__all__ = [
    "abs",
    "clip",
    "concat",
    "exp",
    "grad",
    "greater",
    "log",
    "log_softmax",
    "logsumexp",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "relu",
    "reshape",
    "select_item",
    "softmax",
    "sqrt",
    "square",
    "stack",
    "stop_gradient",
    "sum",
    "tanh",
    "where",
]


def exp(x: Variable) -> Variable:
    """e to the power of each element."""
    return _on(x).exp(x)


def log(x: Variable) -> Variable:
    """The natural logarithm of each element."""
    return _on(x).log(x)


def sqrt(x: Variable) -> Variable:
    """The square root of each element."""
    return _on(x).sqrt(x)


def square(x: Variable) -> Variable:
    """Each element times itself."""
    return x * x


def abs(x: Variable) -> Variable:
    """The absolute value of each element. Its gradient at 0 is 1."""
    return maximum(x, -x)


def tanh(x: Variable) -> Variable:
    """The hyperbolic tangent of each element."""
    return _on(x).tanh(x)


def relu(x: Variable) -> Variable:
    """Each element, or 0 where it is negative. Its gradient at 0 is 0."""
    return _on(x).relu(x)


def sum(x: Variable, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The sum along `axis`, or of all elements."""
    return _on(x).sum(x, axis=axis, keepdims=keepdims)


def mean(x: Variable, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The mean along `axis`, or of all elements."""
    return _on(x).mean(x, axis=axis, keepdims=keepdims)


def max(x: Variable, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The largest element along `axis`, or of all. Equal largest elements share the gradient."""
    return _on(x).max(x, axis=axis, keepdims=keepdims)


def min(x: Variable, axis: Axis = None, keepdims: bool = False) -> Variable:
    """The smallest element along `axis`, or of all."""
    return -max(-x, axis, keepdims)


def logsumexp(x: Variable, axis: Axis = -1, keepdims: bool = False) -> Variable:
    """log(sum(exp(x))) along `axis`, without overflow."""
    peak = stop_gradient(max(x, axis, keepdims=True))
    logarithm = log(sum(exp(x - peak), axis, keepdims))
    return logarithm + reshape(peak, logarithm.shape)


def log_softmax(x: Variable, axis: int = -1) -> Variable:
    """Turn logits into log-probabilities along `axis`, without overflow."""
    return _on(x).log_softmax(x, axis=axis)


def softmax(x: Variable, axis: int = -1) -> Variable:
    """Turn logits into probabilities along `axis`."""
    return exp(log_softmax(x, axis))


def select_item(x: Variable, indices: Variable) -> Variable:
    """Pick one entry from each row: `[N, A]` and integers `[N]` give `[N]`."""
    if np.shape(x)[:-1] != np.shape(indices):
        raise ValueError(
            f"F.select_item needs one index per row, but got rows of shape {np.shape(x)} "
            f"and indices of shape {np.shape(indices)}."
        )
    return _on(x, indices).select(x, stop_gradient(indices))


def minimum(a: Variable, b: Variable) -> Variable:
    """The smaller of each pair. In a tie the gradient goes to `a`."""
    return _on(a, b).minimum(a, b)


def maximum(a: Variable, b: Variable) -> Variable:
    """The larger of each pair. In a tie the gradient goes to `a`."""
    return _on(a, b).maximum(a, b)


def clip(x: Variable, low: Variable, high: Variable) -> Variable:
    """Hold each element within `[low, high]`; None leaves a side open. No gradient outside."""
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def greater(a: Variable, b: Variable) -> Variable:
    """Where `a > b`, as booleans for `where`. They combine with `&`, `|` and `~`."""
    return _on(a, b).greater(a, b)


def where(condition: Variable, a: Variable, b: Variable) -> Variable:
    """`a` where `condition` holds and `b` elsewhere: an `if` for each element."""
    return _on(condition, a, b).where(condition, a, b)


def reshape(x: Variable, shape: int | Sequence[int]) -> Variable:
    """The same elements in another shape."""
    return _on(x).reshape(x, (shape,) if isinstance(shape, int) else tuple(shape))


def concat(xs: Sequence[Variable], axis: int = 0) -> Variable:
    """Join variables along an existing axis."""
    return _on(*xs).concat(list(xs), axis=axis)


def stack(xs: Sequence[Variable], axis: int = 0) -> Variable:
    """Join variables of one shape along a new axis."""
    return _on(*xs).stack(list(xs), axis=axis)


def stop_gradient(x: Variable) -> Variable:
    """The same values, cut off from how they were computed: no gradient flows back through."""
    return _on(x).stop_gradient(x)


def grad(function: Callable[[Variable], Variable], x: Variable) -> Variable:
    """The gradient at `x` of a function that returns a scalar, with the shape of `x`.

    It is a variable like any other, so it can be differentiated in turn.
    """

    def scalar(point: Variable) -> Variable:
        value = function(point)
        if np.shape(value) != ():
            raise ValueError(f"F.grad needs a function with a scalar value, not {np.shape(value)}.")
        return value

    if not callable(function):
        raise ValueError(
            "F.grad takes a function and a point, as in F.grad(lambda p: F.sum(p * p), x). It "
            "was given a value in place of the function."
        )
    return _on(x).grad(scalar, x)


def __getattr__(name: str) -> None:
    raise AttributeError(f"{_unknown('operation', name, __all__)} F has: {', '.join(__all__)}.")
