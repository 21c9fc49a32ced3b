"""Inputs and outputs as plain JSON data, so that they can be stored or cross between processes."""

import dataclasses
import json
import re
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from rlcamp.errors import InputError
from rlcamp.functions.backends import is_variable, to_numpy

MAX_NUMBERS = 200_000
MAX_DEPTH = 12

# The only classes that stored data can call, each with the module that it comes from.
INPUT_TYPES = {
    **dict.fromkeys(["Policy", "LinearBaseline", "MLPBaseline"], "rlcamp.policies"),
    **dict.fromkeys(["Categorical", "Gaussian"], "rlcamp.policies"),
    "Trajectory": "rlcamp.rollouts",
    "Moments": "rlcamp.course.props_rnd",
    **dict.fromkeys(["Hills", "ScriptedGame"], "rlcamp.course.props"),
    **dict.fromkeys(["Bowl", "MatrixProduct", "Hillside"], "rlcamp.course.props_trpo"),
}


class VariableValues(np.ndarray):
    """The values of what was an engine's variable."""


class Record(NamedTuple):
    """What was a named tuple or a dataclass."""

    kind: str
    fields: dict[str, Any]


class Opaque(NamedTuple):
    """What had no plain form, such as a generator."""

    kind: str


def encode(value: Any) -> Any:
    """Return `value` as JSON data. Raises `InputError` if it is absurdly large or deep."""
    numbers = 0

    def visit(x: Any, depth: int) -> Any:
        nonlocal numbers
        x = str(x) if isinstance(x, np.str_) else x
        is_array = isinstance(x, (np.ndarray, np.generic)) or is_variable(x)
        array = to_numpy(x) if is_array else None
        numbers += 1 if array is None else array.size
        if numbers > MAX_NUMBERS or depth > MAX_DEPTH:
            raise InputError(
                f"The result is far too big: over {MAX_NUMBERS:,} numbers or {MAX_DEPTH} levels."
            )
        if array is not None:
            if array.dtype.kind == "O":
                return visit(array.tolist(), depth + 1)
            if array.dtype.kind not in "biuf":
                return {"opaque": f"array of {array.dtype}"}
            array = array.astype(float) if array.dtype.itemsize > 8 else array
            data = {
                "array": array.ravel().tolist(),
                "shape": array.shape,
                "dtype": array.dtype.name,
            }
            return {**data, "variable": True} if is_variable(x) else data
        if x is None or isinstance(x, (bool, float)):
            return x
        if isinstance(x, int):
            return x if abs(x) < 2**63 else {"opaque": "huge integer"}
        if isinstance(x, str):
            return x[:200]
        if isinstance(x, dict):
            return {"dict": {str(key): visit(item, depth + 1) for key, item in x.items()}}
        if names := _field_names(x):
            fields = {name: visit(getattr(x, name), depth + 1) for name in names}
            return {"record": type(x).__name__, "fields": fields}
        if isinstance(x, (list, tuple)) or type(x).__name__ == "deque":
            return [visit(item, depth + 1) for item in x]
        return {"opaque": type(x).__name__}

    return visit(value, 0)


def _field_names(x: Any) -> list[str]:
    if dataclasses.is_dataclass(type(x)):
        return [field.name for field in dataclasses.fields(x) if field.init]
    return list(getattr(x, "_fields", ())) if isinstance(x, tuple) else []


def decode(data: Any, objects: bool = False) -> Any:
    """Undo `encode`. With `objects`, a record becomes its class from `INPUT_TYPES` again."""
    if isinstance(data, list):
        return [decode(item, objects) for item in data]
    if not isinstance(data, dict):
        return data
    if "array" in data:
        if not re.fullmatch(r"bool|(u?int|float)\d\d?", data["dtype"]):
            raise ValueError("not a plain dtype")
        array = np.array(data["array"], data["dtype"]).reshape(data["shape"])
        return array.view(VariableValues) if data.get("variable") else array
    if "opaque" in data:
        return Opaque(str(data["opaque"])[:200])
    if "dict" in data:
        return {key: decode(item, objects) for key, item in data["dict"].items()}
    fields = decode({"dict": data["fields"]}, objects)
    if objects:
        return getattr(import_module(INPUT_TYPES[data["record"]]), data["record"])(**fields)
    return Record(str(data["record"])[:200], fields)


def to_bytes(data: Any) -> bytes:
    """Return one line of JSON. Half of a surrogate pair, which a lab may print, becomes `?`."""
    return json.dumps(data, ensure_ascii=False).encode(errors="replace") + b"\n"


def rounded(data: Any, digits: int = 7) -> Any:
    """Return encoded data with its floats shortened, to keep the stored keys small."""
    if isinstance(data, float):
        return float(f"{data:.{digits}g}")
    if isinstance(data, (list, tuple)):
        return [rounded(item, digits) for item in data]
    if isinstance(data, dict):
        return {key: rounded(item, digits) for key, item in data.items()}
    return data


def size(data: Any) -> int:
    """Count the numbers in encoded data."""
    if isinstance(data, dict):
        return len(data["array"]) if "array" in data else size(list(data.values()))
    return sum(map(size, data)) if isinstance(data, list) else int(not isinstance(data, str))
