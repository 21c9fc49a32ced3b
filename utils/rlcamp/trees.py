"""Apply a function to every array in nested dicts, lists and (named) tuples."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rlcamp.errors import NotFiniteError


def tree_map(function: Callable[[Any], Any], tree: Any) -> Any:
    """Return a tree of the same form, with `function` applied to each leaf."""
    if isinstance(tree, dict):
        return {key: tree_map(function, branch) for key, branch in tree.items()}
    if isinstance(tree, (list, tuple)):
        branches = [tree_map(function, branch) for branch in tree]
        return type(tree)(*branches) if hasattr(tree, "_fields") else type(tree)(branches)
    return function(tree)


def named_leaves(tree: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each leaf with its dotted path, in the order that `tree_map` visits them."""
    if not isinstance(tree, (dict, list, tuple)):
        yield name, tree
        return
    keys = tree if isinstance(tree, dict) else getattr(tree, "_fields", range(len(tree)))
    for key, branch in zip(keys, tree.values() if isinstance(tree, dict) else tree, strict=True):
        yield from named_leaves(branch, f"{name}.{key}" if name else str(key))


def leaves(tree: Any) -> list[Any]:
    if not isinstance(tree, (dict, list, tuple)):
        return [tree]
    branches = tree.values() if isinstance(tree, dict) else tree
    return [leaf for branch in branches for leaf in leaves(branch)]


def thawed(tree: Any) -> Any:
    """Return a tree whose dicts and lists are new, and free to be changed."""
    return tree_map(lambda leaf: leaf, tree)


def refill(tree: Any, new_leaves: Any) -> Any:
    """Return a tree of the same form that holds `new_leaves`."""
    remaining = iter(new_leaves)
    return tree_map(lambda _: next(remaining), tree)


def flatten(tree: Any) -> np.ndarray:
    """Return all the numbers of a tree of NumPy arrays as one new float32 vector."""
    return np.concatenate([array.ravel() for array in leaves(tree)], dtype=np.float32)


def unflatten(tree: Any, flat: Any) -> Any:
    """Undo `flatten`: cut `flat`, which may be a variable, into a tree shaped like `tree`."""
    end = 0

    def piece(array: np.ndarray) -> Any:
        nonlocal end
        end += array.size
        return flat[end - array.size : end].reshape(array.shape)

    return tree_map(piece, tree)


def overwrite(tree: Any, flat: np.ndarray) -> None:
    """Copy the numbers of `flat` into the arrays that `tree` already has."""
    end = 0
    for array in leaves(tree):
        end += array.size
        array[...] = flat[end - array.size : end].reshape(array.shape)


def require_finite(**trees: Any) -> None:
    """Raise `NotFiniteError` with the name of the first argument that holds a NaN or infinity."""
    for name, tree in trees.items():
        if not all(np.isfinite(array).all() for array in leaves(tree)):
            raise NotFiniteError(f"`{name}` holds a NaN or an infinity")
