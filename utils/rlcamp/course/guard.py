"""A variable that allows only what works on every engine, and explains the rest.

Chainer forgives `x.array` and JAX forgives `x.mean()`, but each fails on the other engine, and a
Python `if` on a value fails only once JAX compiles it. The checks hand these guards to
differentiable exercises, so the verdict is the same on whichever engine is inside.
"""

import operator
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

import rlcamp.functions as F
from rlcamp.errors import RlcampError, is_users_file
from rlcamp.functions.backends import NUMPY, backend_of
from rlcamp.trees import tree_map


class NotPortableError(RlcampError, TypeError):
    """Code that would not train on both engines."""

    def __init__(self, mistake: str, text: str) -> None:
        super().__init__(text)
        self.mistake = mistake


def unguard(tree: Any) -> Any:
    return tree_map(lambda x: x._inside if isinstance(x, Guard) else x, tree)


def _instead(name: str) -> str:
    name = {
        "amax": "max",
        "amin": "min",
        "concatenate": "concat",
        "take_along_axis": "select_item",
    }.get(name, name)
    if name in F.__all__:
        return f"Write F.{name}(...) instead."
    return f"Use + - * / ** @ and the functions of F instead: {', '.join(F.__all__)}."


def _numpy_call(name: str = "") -> NoReturn:
    called = f"np.{name} was called" if name else "A NumPy function was called"
    raise NotPortableError(
        "numpy-on-variable",
        f"{called} on a variable. NumPy would drop the record of how the variable was computed, "
        f"so no gradient could flow, and JAX could not compile it. {_instead(name)}",
    )


def _branch(*_: Any) -> NoReturn:
    raise NotPortableError(
        "branch-on-variable",
        "Python was asked about a variable's value, by a comparison, an `if`, or its own min or "
        "max. JAX compiles your function before any value exists, so Python cannot choose. "
        "Let the engine choose for each element: F.minimum, F.maximum, F.clip, or "
        "F.where(F.greater(a, b), x, y).",
    )


def _leaves_graph(how: str) -> NoReturn:
    raise NotPortableError(
        "leaves-the-graph",
        f"{how} takes the bare numbers out of a variable. No gradient flows through them, and "
        "while JAX compiles your function they do not exist yet. Keep to variables and F; to cut "
        "the gradient on purpose, write F.stop_gradient(x). To look at a variable, print(x).",
    )


def _forwarded(function: Callable[..., Any], swapped: bool = False) -> Any:
    def method(*operands: Any) -> Guard:
        return Guard(function(*unguard(operands[::-1] if swapped else operands)))

    return method


def _primitive(name: str) -> Callable[..., Guard]:
    def call(*arguments: Any, **options: Any) -> Guard:
        inner = unguard(arguments)
        operands = inner[0] if name in ("concat", "stack") else inner
        return Guard(getattr(backend_of(*operands), name)(*inner, **options))

    return call


def _grad(function: Callable[[Guard], Any], x: Guard) -> Guard:
    return Guard(F.grad(lambda point: unguard(function(Guard(point))), unguard(x)))


class Guard:
    rlcamp_backend = SimpleNamespace(**{n: _primitive(n) for n in vars(NUMPY)} | {"grad": _grad})
    __array_priority__ = 1000  # so that `array * guard` comes to __rmul__

    def __init__(self, inside: Any) -> None:
        self._inside = inside
        self.shape, self.ndim = np.shape(inside), np.ndim(inside)
        self.size, self.dtype = inside.size, inside.dtype

    __add__, __radd__ = _forwarded(operator.add), _forwarded(operator.add, True)
    __sub__, __rsub__ = _forwarded(operator.sub), _forwarded(operator.sub, True)
    __mul__, __rmul__ = _forwarded(operator.mul), _forwarded(operator.mul, True)
    __truediv__, __rtruediv__ = _forwarded(operator.truediv), _forwarded(operator.truediv, True)
    __pow__, __rpow__ = _forwarded(operator.pow), _forwarded(operator.pow, True)
    __matmul__, __rmatmul__ = _forwarded(operator.matmul), _forwarded(operator.matmul, True)
    __and__, __or__ = _forwarded(operator.and_), _forwarded(operator.or_)
    __neg__, __invert__ = _forwarded(operator.neg), _forwarded(operator.invert)
    __abs__ = _forwarded(operator.abs)
    reshape = _forwarded(lambda x, *shape: x.reshape(*shape))
    transpose = _forwarded(lambda x, *axes: x.transpose(*axes))
    T = property(_forwarded(lambda x: x.T))

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _branch
    __eq__ = __ne__ = _branch
    __hash__ = object.__hash__

    def __getitem__(self, key: Any) -> Guard:
        parts = key if isinstance(key, tuple) else (key,)
        masked = any(isinstance(part, Guard) and part.dtype == bool for part in parts)
        if masked or isinstance(key, list) or any(isinstance(part, range) for part in parts):
            raise NotPortableError(
                "index-not-portable",
                "JAX cannot index a variable with a range, a bare list, or a mask that depends on "
                "a variable. Write np.arange for range, np.array for a list, and F.where for a "
                "mask; F.select_item picks one entry from each row.",
            )
        return Guard(self._inside[unguard(key)])

    def __len__(self) -> int:
        return len(self._inside)

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return str(self._inside)

    def __float__(self) -> NoReturn:
        _leaves_graph("float(), or a function from `math`,")

    def __index__(self) -> NoReturn:
        raise NotPortableError(
            "leaves-the-graph",
            "A variable is used as a plain integer, such as an index into a list or a NumPy array. "
            "While JAX compiles your function it has no value yet. To pick one entry from each "
            "row, write F.select_item(x, indices).",
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _numpy_call()

    def __array_function__(self, function: Any, _types: Any, arguments: Any, _options: Any) -> Any:
        if function in (np.shape, np.ndim) or (function is np.size and len(arguments) == 1):
            return getattr(self, function.__name__)
        _numpy_call(f"{function.__module__}.{function.__name__}".removeprefix("numpy."))

    def __setitem__(self, *_: Any) -> NoReturn:
        raise NotPortableError(
            "writes-into-variable",
            "A variable cannot be changed in place. Build a new one, with F.where or F.stack.",
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not is_users_file(sys._getframe(1).f_code.co_filename):
            raise AttributeError(name)  # a library is probing what this is
        if name in ("array", "data", "item", "tolist", "numpy"):
            _leaves_graph(f"`.{name}`")
        advice = _instead({"detach": "stop_gradient", "unchain": "stop_gradient"}.get(name, name))
        raise NotPortableError(
            "method-on-variable", f"`.{name}` is not something that both engines have. {advice}"
        )
