"""Spaces as JSON data."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces


def _compact(bounds: np.ndarray) -> Any:
    """As text, since JSON has no infinity; and once, where all the bounds are the same."""
    return str(bounds.flat[0]) if np.unique(bounds).size == 1 else bounds.astype(str).tolist()


def described(space: Space) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "parts": [[k, described(x)] for k, x in space.spaces.items()]}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": [described(part) for part in space.spaces]}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "n": np.asarray(space.n).tolist()}
    box: Any = space if isinstance(space, spaces.Box) else spaces.flatten_space(space)
    low, high = (_compact(bounds + 0) for bounds in (box.low, box.high))
    return {"kind": "Box", "low": low, "high": high, "shape": box.shape, "dtype": box.dtype.name}


def from_description(data: dict[str, Any]) -> Space:
    kind = data["kind"]
    if kind == "Dict":
        return spaces.Dict([(key, from_description(part)) for key, part in data["parts"]])
    if kind == "Tuple":
        return spaces.Tuple(map(from_description, data["parts"]))
    if kind == "Box":
        shape, dtype = tuple(data["shape"]), np.dtype(data["dtype"])
        parsed = np.int8 if dtype.kind == "b" else dtype
        low, high = (
            np.full(shape, np.array(data[x]).astype(parsed), dtype) for x in ("low", "high")
        )
        return spaces.Box(low, high, shape, dtype.type)
    simple: Any = {
        x.__name__: x for x in (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
    }
    return simple[kind](**{name: value for name, value in data.items() if name != "kind"})
