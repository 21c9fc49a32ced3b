"""What a novelty detector needs of a rollout: observations as rows of numbers, and the rewards.

A rollout here is an `Experience`, a `Trajectory`, any other named tuple, dataclass or dict with
`observations` and `rewards`, or a list of those, which count as one after another in time.
"""

import copy
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rlcamp.errors import InputError, NotFiniteError, unknown

Preprocessor = Callable[[np.ndarray], Any]
Preprocessing = Mapping[Any, Preprocessor] | Preprocessor | None
Path = tuple[Any, ...]  # the keys that lead to one part of a Dict or Tuple space
Parts = dict[Path, np.ndarray]  # each part of N observations, [N, *shape]


class Features:
    """Joins an observation's parts into one vector; Discrete parts become one-hot.

    `preprocessing` has a function for any key of a Dict space ("outer.inner" for a nested one),
    or is one function for every part. It gets that part of N observations, `[N, *shape]` in the
    part's own type, and returns N rows of numbers, always of one size. It is called once here, on
    made-up observations, to learn that size.
    """

    def __init__(self, space: Space, preprocessing: Preprocessing = None) -> None:
        self._spaces = dict(_parts_of(space))
        if not self._spaces:
            raise InputError(f"{space} is empty: there is nothing to observe.")
        self._width = sum(map(spaces.flatdim, self._spaces.values()))
        self._functions = _functions_for(list(self._spaces), preprocessing)
        with np.errstate(all="ignore"):
            blocks = self._blocks({path: _examples(x) for path, x in self._spaces.items()})
        self._sizes = {path: block.shape[1] for path, block in blocks.items()}
        self.size = sum(self._sizes.values())
        if not self.size:
            raise InputError("No number is left of an observation, after its preprocessing.")

    def __call__(self, observations: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """Return `[N, size]`, from flat observations or from arrays laid out like the space.

        `shape` is how the N observations are arranged, such as `(T, B)`; by default, in a row.
        """
        return self._rows(self._parts(observations, shape))

    def reached(self, rollout: Any) -> np.ndarray:
        """Return a row for each reward: where its step led or, if that is not recorded, began."""
        if isinstance(rollout, list):
            return np.concatenate([self.reached(piece) for piece in rollout])
        shape = rewards_of(rollout).shape
        if name := _field_name(rollout, "next_observation"):
            return self(_field(rollout, name), shape)
        if not (name := _field_name(rollout, "observation")):
            raise InputError(f"This {type(rollout).__name__} has no field `observations`.")
        parts = self._parts(_field(rollout, name), shape)
        if name := _field_name(rollout, "last_observation"):
            for path, last in self._parts(_field(rollout, name), shape[1:]).items():
                parts[path] = np.concatenate([parts[path][len(last) :], last])
        return self._rows(parts)

    def _rows(self, parts: Parts) -> np.ndarray:
        blocks = self._blocks(parts)
        for path, block in blocks.items():
            if block.shape[1] != self._sizes[path]:
                raise InputError(
                    f"Preprocessing has to make rows of one size. For {_name(path)} it made "
                    f"{self._sizes[path]} numbers at first, and now {block.shape[1]}."
                )
            if not np.isfinite(block).all():
                raise NotFiniteError(f"{_name(path)}, as the networks see it, is not finite")
        return np.concatenate(list(blocks.values()), axis=1)

    def _parts(self, observations: Any, shape: tuple[int, ...] | None) -> Parts:
        if () in self._spaces or not _is_nested(observations):
            array = _numbers(observations, "The observations")
            shape = array.shape[:1] if shape is None else shape
            if _fits(array, *shape, self._width):
                return self._cut(array.reshape(-1, self._width))
        parts = {}
        for path, space in self._spaces.items():
            array = _numbers(_look_up(observations, path), f"The values of {_name(path)}")
            shape = array.shape[:1] if shape is None else shape
            if not _fits(array, *shape, *space.shape):
                raise InputError(
                    f"There should be one value of {_name(path)} from {space} for each step, "
                    f"which makes the shape {(*shape, *space.shape)}, not {array.shape}."
                )
            parts[path] = array.reshape(math.prod(shape), *space.shape)
        return parts

    def _cut(self, flat: np.ndarray) -> Parts:
        """Undo the flattening that a collector's observations have been through."""
        parts, end = {}, 0
        for path, space in self._spaces.items():
            columns = flat[:, end : (end := end + spaces.flatdim(space))]
            if _is_categorical(space):
                starts, sizes = _categories(space)
                groups = np.split(columns, np.cumsum(sizes)[:-1], axis=1)
                if any(x.shape[1] > 1 and (np.count_nonzero(x, axis=1) != 1).any() for x in groups):
                    raise InputError(f"In flat observations, {_name(path)} has to be one-hot.")
                columns = starts + np.stack([group.argmax(axis=1) for group in groups], axis=1)
            parts[path] = columns.reshape(len(flat), *space.shape)
        return parts

    def _blocks(self, parts: Parts) -> Parts:
        blocks = {}
        for path, values in parts.items():
            count, space = len(values), self._spaces[path]
            if not count:
                raise InputError("There are no observations.")
            if function := self._functions.get(path):
                result = function(values.astype(space.dtype))  # a copy, which it may change
                values = _numbers(result, f"The results of preprocessing {_name(path)}")
                if values.shape[:1] != (count,):
                    raise InputError(
                        f"Preprocessing got {count} observations of {_name(path)}, and has to "
                        f"return as many rows, not the shape {values.shape}."
                    )
            elif _is_categorical(space):
                starts, sizes = _categories(space)
                pairs = zip((values.reshape(count, -1) - starts).T, sizes, strict=True)
                values = np.hstack([x[:, None] == np.arange(size) for x, size in pairs])
                if values.sum() < count * len(sizes):
                    raise InputError(f"A value of {_name(path)} is not in {space}.")
            blocks[path] = values.reshape(count, -1).astype(np.float32, copy=False)
        return blocks


def rewards_of(rollout: Any) -> np.ndarray:
    """Return a rollout's rewards as an array, with time first."""
    if isinstance(rollout, list) and rollout:
        pieces = [np.atleast_1d(rewards_of(piece)) for piece in rollout]
        if len({piece.shape[1:] for piece in pieces}) > 1:
            raise InputError("The rollouts in a list need the same number of environments.")
        return np.concatenate(pieces)
    if not (name := _field_name(rollout, "reward")):
        raise InputError(
            "A rollout is an Experience, a Trajectory, or another record with the fields "
            f"`observations` and `rewards`. This {type(rollout).__name__} has no `rewards`."
        )
    rewards = _numbers(_field(rollout, name), "The rewards")
    if not rewards.size:
        raise InputError("The rollout has no steps.")
    return rewards


def with_rewards(rollout: Any, rewards: np.ndarray) -> Any:
    """Return a rollout of the same type that shares all but its rewards. Floats keep their type."""
    if isinstance(rollout, list):
        ends = np.cumsum([rewards_of(piece).size for piece in rollout])
        shares = np.split(np.ravel(rewards), ends[:-1])  # one even for an empty list
        return list(map(with_rewards, rollout, shares, strict=False))
    old, name = rewards_of(rollout), _field_name(rollout, "reward")
    rewards = np.reshape(rewards, old.shape).astype(old.dtype if old.dtype.kind == "f" else float)
    change = {name: rewards[()]}
    if isinstance(rollout, Mapping):
        return {**rollout, **change}
    if hasattr(rollout, "_replace"):
        return rollout._replace(**change)
    changed = copy.copy(rollout)
    assign = object.__setattr__ if dataclasses.is_dataclass(rollout) else setattr  # even if frozen
    assign(changed, name, change[name])
    return changed


def _field_name(record: Any, singular: str) -> str:
    """The plural or the singular, whichever the record has; "" if neither."""
    return next((x for x in (f"{singular}s", singular) if _field(record, x) is not None), "")


def _field(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def _parts_of(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        inner = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in inner:
            yield from _parts_of(part, (*path, key))
    elif isinstance(space, (spaces.Box, spaces.MultiBinary)) or _is_categorical(space):
        yield path, space
    else:
        raise InputError(
            f"The space of {_name(path)} is {space!r}. It has to be Gymnasium's Box, Discrete, "
            "MultiDiscrete or MultiBinary, or a Dict or Tuple of those."
        )


def _functions_for(paths: list[Path], preprocessing: Any) -> dict[Path, Preprocessor]:
    if preprocessing is None or callable(preprocessing):
        return dict.fromkeys(paths if preprocessing else [], preprocessing)
    if not isinstance(preprocessing, Mapping):
        raise InputError(f"preprocessing is a function or a dict of them, not {preprocessing!r}.")
    named: dict[str, list[Path]] = {}
    for path in paths:
        for depth in range(1, len(path) + 1):
            named.setdefault(_dotted(path[:depth]), []).append(path)
    functions: dict[Path, Preprocessor] = {}
    for key in sorted(preprocessing, key=lambda key: len(str(key))):  # the innermost name wins
        if str(key) not in named:
            raise unknown("feature", str(key), named)
        if not (callable(function := preprocessing[key]) or function is None):
            raise InputError(f"The preprocessing of {key!r} has to be a function: {function!r}.")
        functions |= dict.fromkeys(named[str(key)], function)
    return functions


def _examples(space: Any) -> np.ndarray:
    """Two values that lie in the space. Sampling would move its random generator on."""
    if isinstance(space, spaces.Box):
        value = np.clip(1, space.low, space.high)
    else:
        value = getattr(space, "start", 0)
    return np.full((2, *space.shape), value, space.dtype)


def _is_nested(x: Any) -> bool:
    """Whether `x` is laid out like a Dict or Tuple space, or is a list of things that are."""
    return any(map(_is_nested, x[:1])) if isinstance(x, list) else isinstance(x, (Mapping, tuple))


def _look_up(observations: Any, path: Path) -> Any:
    if not path:
        return observations
    if isinstance(observations, list) and _is_nested(observations):
        return [_look_up(each, path) for each in observations]
    if isinstance(observations, (Mapping, tuple)):
        keys = observations if isinstance(observations, Mapping) else range(len(observations))
        if path[0] in keys:
            return _look_up(observations[path[0]], path[1:])
    raise InputError(
        f"The observations lack {_name(path)}. Give an array for each part of the space, or one "
        "flattened observation for each step."
    )


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{what} are not all of one shape.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} have to be an array of real numbers, not {values!r:.80}.")
    return array


def _fits(array: np.ndarray, *shape: int) -> bool:
    """Compare shapes, but for axes of length 1."""
    return [n for n in array.shape if n != 1] == [n for n in shape if n != 1]


def _is_categorical(space: Space) -> bool:
    return isinstance(space, (spaces.Discrete, spaces.MultiDiscrete))


def _categories(space: Any) -> tuple[np.ndarray, np.ndarray]:
    return np.ravel(space.start), np.ravel(space.nvec if hasattr(space, "nvec") else space.n)


def _dotted(path: Path) -> str:
    return ".".join(map(str, path))


def _name(path: Path) -> str:
    return f"the feature {_dotted(path)!r}" if path else "the observation"
