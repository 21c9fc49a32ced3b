"""An object's state as a flat table of arrays and plain values, and back again.

An object names the attributes that make up its state in `saved`; otherwise all of them count.
Functions, spaces and settings are not state.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space

from rlcamp.engines import Engine
from rlcamp.envs import Spaces
from rlcamp.errors import InputError
from rlcamp.training.settings import Settings, is_plain

State = dict[str, Any]

_NOT_STATE = (Space, Spaces, Settings, Engine)
# These stand for a container, whose items follow under its name.
_TABLE, _LIST, _TUPLE, _OBJECT = "<table>", "<list>", "<tuple>", "<object>"
_CONTAINERS = (dict, list, tuple, deque)


def _form(x: Any) -> str:
    if isinstance(x, (list, deque)):
        return _LIST
    return _TABLE if isinstance(x, dict) else _TUPLE if type(x) is tuple else _OBJECT


def _children(x: Any) -> dict[Any, Any] | None:
    if isinstance(x, dict):
        return x
    if isinstance(x, (list, tuple, deque)):
        return dict(enumerate(x))
    if hasattr(x, "saved"):
        return {name: getattr(x, name) for name in x.saved}
    if hasattr(x, "__dict__"):
        return {name: value for name, value in vars(x).items() if _is_state(value)}
    return None


def _is_state(x: Any) -> bool:
    return hasattr(x, "saved") or not (callable(x) or isinstance(x, _NOT_STATE))


def _walk(x: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(x, np.random.Generator):
        yield name, x.bit_generator.state
    elif isinstance(x, (np.ndarray, np.generic)) and not x.dtype.hasobject:
        yield name, np.asarray(x)  # a scalar too, which so keeps its precision
    elif not isinstance(x, _CONTAINERS) and is_plain(x):
        yield name, x
    elif not _is_state(x):
        return
    elif (children := _children(x)) is None or not all(isinstance(k, (str, int)) for k in children):
        raise InputError(
            f"{name.lstrip('/')}, a {type(x).__name__}, cannot be saved. Keep state in arrays, "
            "numbers, lists, dicts with plain keys, and objects made of those."
        )
    else:
        yield name, {_form(x): list(children)}
        for key, child in children.items():
            yield from _walk(child, f"{name}/{key}")


def state_of(x: Any) -> State:
    """The arrays in the result are the object's own, not copies."""
    return dict(_walk(x, ""))


def load_state(x: Any, state: State, name: str = "") -> Any:
    """Give a newly made `x` the saved state, in place where possible, and return it.

    An array of one shape is filled in place, since an optimiser may hold it too. What starts as
    None, or as an empty array or container, takes whatever form was saved.
    """
    if name not in state:
        if _is_state(x):
            raise InputError(f"it has nothing for {name.lstrip('/')}")
        return x
    saved = state[name]
    if isinstance(x, np.random.Generator):
        x.bit_generator.state = saved
    elif isinstance(x, np.ndarray) and x.size:
        if np.shape(saved) != x.shape or not isinstance(saved, np.ndarray):
            raise InputError(f"its {name.lstrip('/')} has shape {np.shape(saved)}, not {x.shape}")
        if not x.flags.writeable:
            return saved.astype(x.dtype)
        x[...] = saved
    elif isinstance(saved, dict):
        return _load_children(x, state, name)
    elif isinstance(saved, np.ndarray):
        return saved.copy() if saved.ndim else saved[()]
    else:
        return saved
    return x


def _load_children(x: Any, state: State, name: str) -> Any:
    (form, keys), *_ = state[name].items()
    if x is None and form not in (_TABLE, _LIST, _TUPLE):
        raise InputError(
            f"{name.lstrip('/')} is an object that a new agent does not have, so it cannot be "
            "made again. Create it in make_memory, or keep it as arrays, tuples or dicts"
        )
    present = _children(x) or {}
    wanted = present if hasattr(x, "saved") else dict.fromkeys([*keys, *present])
    loaded = {key: load_state(present.get(key), state, f"{name}/{key}") for key in wanted}
    if x is None:
        return loaded if form == _TABLE else (list if form == _LIST else tuple)(loaded.values())
    if isinstance(x, tuple):
        return getattr(x, "_make", tuple)(loaded.values())
    if isinstance(x, (list, deque)):
        x.clear()
        x.extend(loaded.values())
    elif isinstance(x, dict):
        x.update(loaded)
    else:
        vars(x).update(loaded)
    return x
