"""Whether two decoded outputs agree. Float32 arithmetic passes; a list stands for an array."""

from typing import Any

import numpy as np

from rlcamp.course.plain import Opaque, Record, VariableValues

RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 1e-5  # times the largest expected magnitude, if that is over 1


def as_numbers(value: Any) -> np.ndarray | None:
    """Return `value` as an array of floats, or None if it is not a regular block of numbers."""
    if isinstance(value, (Record, Opaque)):
        return None
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def near(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Compare element by element."""
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    with np.errstate(all="ignore"):
        return np.isclose(got, expected, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE * scale, True)


def agrees(got: Any, expected: Any) -> bool:
    if isinstance(expected, Record):
        same_kind = isinstance(got, Record) and got.kind == expected.kind
        return same_kind and agrees(got.fields, expected.fields)
    if isinstance(expected, dict):
        same_keys = isinstance(got, dict) and got.keys() == expected.keys()
        return same_keys and all(agrees(got[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        sized = isinstance(got, list) or (isinstance(got, np.ndarray) and got.ndim > 0)
        return sized and len(got) == len(expected) and all(map(agrees, got, expected, strict=True))
    if isinstance(expected, VariableValues):
        if not isinstance(got, VariableValues):
            return False
        if got.dtype != expected.dtype and not got.dtype.kind == expected.dtype.kind == "i":
            return False
    numbers, wanted = as_numbers(got), as_numbers(expected)
    if wanted is None:
        return type(got) is type(expected) and got == expected
    same_shape = numbers is not None and numbers.shape == wanted.shape
    return same_shape and bool(near(np.asarray(numbers), wanted).all())
