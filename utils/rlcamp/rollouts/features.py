"""From a rollout's observations to the rows of numbers that a novelty detector looks at."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rlcamp.errors import InputError, NotFiniteError, unknown

Preprocessor = Callable[[np.ndarray], Any]


class Features:
    """Joins an observation's parts into one vector; Discrete parts become one-hot.

    `preprocessing` has a function for any key of a Dict space, or is one function for any other
    space. It gets that part of N observations, `[N, *shape]` in the part's own type, and returns
    N rows of numbers.
    """

    def __init__(
        self, space: Space, preprocessing: Mapping[str, Preprocessor] | Preprocessor | None = None
    ) -> None:
        self._parts = dict(_parts_of(space))
        keys = [str(path[0]) for path in self._parts if path]
        if isinstance(preprocessing, Mapping):
            for name in preprocessing.keys() - set(keys):
                raise unknown("feature", str(name), dict.fromkeys(keys))
        self._preprocessing = preprocessing
        zeros = np.zeros((2, spaces.flatdim(space)), np.float32)
        with np.errstate(all="ignore"):
            self.size = self._join(self._cut(zeros)).shape[1]

    def __call__(self, observations: Any, count: int) -> np.ndarray:
        """Return `[count, size]`, from flat observations or from arrays laid out like the space."""
        width = sum(map(spaces.flatdim, self._parts.values()))
        if isinstance(observations, (Mapping, tuple)) or np.size(observations) != count * width:
            parts = {path: _part(observations, path, x, count) for path, x in self._parts.items()}
        else:
            parts = self._cut(np.reshape(observations, (count, width)))
        rows = self._join(parts)
        if not np.isfinite(rows).all():
            raise NotFiniteError("an observation is a NaN or an infinity, after its preprocessing")
        return rows

    def _cut(self, flat: np.ndarray) -> dict[tuple, np.ndarray]:
        """Undo the flattening that a rollout's observations have been through."""
        parts, end = {}, 0
        for path, space in self._parts.items():
            columns = flat[:, end : (end := end + spaces.flatdim(space))]
            if _is_categorical(space):
                starts, sizes = _categories(space)
                groups = np.split(columns, np.cumsum(sizes)[:-1], axis=1)
                columns = starts + np.stack([group.argmax(axis=1) for group in groups], axis=1)
            parts[path] = columns.reshape(-1, *space.shape).astype(space.dtype, copy=False)
        return parts

    def _join(self, parts: dict[tuple, np.ndarray]) -> np.ndarray:
        blocks = []
        for path, values in parts.items():
            count, function, space = len(values), self._preprocessing, self._parts[path]
            if isinstance(function, Mapping):
                function = function.get(str(path[0])) if path else None
            if function is not None:
                values = np.asarray(function(values.copy()))
                if values.shape[:1] != (count,):
                    raise InputError(
                        f"Preprocessing got {count} observations of {_name(path)}, and has to "
                        f"return as many rows, not the shape {values.shape}."
                    )
            elif _is_categorical(space):
                starts, sizes = _categories(space)
                chosen = (values.reshape(count, -1) - starts).T
                pairs = zip(chosen, sizes, strict=True)
                values = np.hstack([x[:, None] == np.arange(size) for x, size in pairs])
            blocks.append(values.reshape(count, -1))
        return np.concatenate(blocks, axis=1, dtype=np.float32)


def reached_observations(experience: Any) -> Any:
    """Where each step of an `Experience` or a `Trajectory` led; failing that, where it began."""
    if hasattr(experience, "next_observations"):
        return experience.next_observations
    if hasattr(experience, "last_observation"):
        return np.concatenate([experience.observations[1:], [experience.last_observation]])
    return experience.observations


def _parts_of(space: Any, path: tuple = ()) -> Any:
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        inner = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in inner:
            yield from _parts_of(part, (*path, key))
    elif isinstance(space, (spaces.Box, spaces.MultiBinary)) or _is_categorical(space):
        yield path, space
    else:
        raise InputError(f"{_name(path)} comes from {space}, which is not a block of numbers.")


def _part(observations: Any, path: tuple, space: Any, count: int) -> np.ndarray:
    try:
        for key in path:
            observations = observations[key]
        return np.reshape(observations, (count, *space.shape))
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(
            f"There are {count} rewards, so {_name(path)} should hold as many values from {space}."
        ) from error


def _is_categorical(space: Space) -> bool:
    return isinstance(space, (spaces.Discrete, spaces.MultiDiscrete))


def _categories(space: Any) -> tuple[np.ndarray, np.ndarray]:
    return np.ravel(space.start), np.ravel(space.nvec if hasattr(space, "nvec") else space.n)


def _name(path: tuple) -> str:
    return f"the feature {'.'.join(map(str, path))!r}" if path else "the observation"
