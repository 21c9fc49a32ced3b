"""Call an exercise's function on one case, and write down what it did as plain data.

Recording a key and checking an answer both come through here.
"""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.course import plain
from rlcamp.course.guard import Guard, NotPortableError, unguard
from rlcamp.engines.base import as_engine_array
from rlcamp.errors import RlcampError
from rlcamp.trees import leaves, tree_map

RESULT = "result"
GRADIENT = "gradient for "


@dataclass(frozen=True)
class Interface:
    """How an exercise's function is called, and what comes back."""

    positional: tuple[str, ...]  # arguments passed by position; the rest go by keyword
    outputs: tuple[str, ...] = ()  # the names of the parts, if it returns a tuple
    named: bool = False  # whether that tuple must be a named one
    differentiable: bool = False  # arrays come as variables, and gradients are compared
    uses_engine: bool = False
    gradients: Sequence[str] | None = None  # the arguments whose gradients count; None: all


def observe(function: Callable[..., Any], interface: Interface, inputs: Any) -> dict[str, Any]:
    """Return `{"parts": ..., "changed": ...}`: the outputs by name, and the inputs it altered."""

    def call(arguments: dict[str, Any]) -> Any:
        rest = {name: x for name, x in arguments.items() if name not in interface.positional}
        result = function(*(arguments[name] for name in interface.positional), **rest)
        if result is None:
            raise RlcampError("The function returns nothing. Is its `return` missing?")
        return result

    arguments = plain.decode(inputs, objects=True)
    before = {name: plain.encode(value) for name, value in arguments.items()}
    if interface.differentiable:
        compared = interface.gradients
        run = _with_gradients if compared is None or compared else _on_variables
        parts = run(call, plain.decode(inputs, objects=True))
        if compared:
            parts = {x: parts[x] for x in (RESULT, *(GRADIENT + name for name in compared))}
        with redirect_stdout(io.StringIO()):
            # Training also runs it on NumPy, where `x *= 2` alters an array, though not a scalar.
            call({n: x[()] if isinstance(x, np.ndarray) else x for n, x in arguments.items()})
    else:
        parts = _split(call(arguments), interface)
    changed = [name for name, value in arguments.items() if plain.encode(value) != before[name]]
    return {"parts": {name: plain.encode(x) for name, x in parts.items()}, "changed": changed}


def _split(result: Any, interface: Interface) -> dict[str, Any]:
    if interface.named:
        if all(hasattr(result, name) for name in interface.outputs):
            return {name: getattr(result, name) for name in interface.outputs}
    elif isinstance(result, (tuple, list)) and 0 < len(result) == len(interface.outputs):
        return dict(zip(interface.outputs, result, strict=True))
    return {RESULT: result}


def _on_variables(call: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    arrays = {name: x for name, x in arguments.items() if isinstance(x, np.ndarray)}
    guards = {name: Guard(engines.get().variable(x)) for name, x in arrays.items()}
    return {RESULT: tree_map(engines.to_numpy, unguard(call(arguments | guards)))}


def _with_gradients(call: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    arrays = {n: as_engine_array(x) for n, x in arguments.items() if isinstance(x, np.ndarray)}
    floats = {name: array for name, array in arrays.items() if array.dtype.kind == "f"}

    def scalar(variables: dict[str, Any]) -> tuple[Any, Any]:
        result = call(arguments | {name: Guard(x) for name, x in (arrays | variables).items()})
        if isinstance(result, (list, tuple, dict)) and any(
            map(engines.is_variable, leaves(result))
        ):
            raise NotPortableError(
                "several-variables",
                f"The function returns a {type(result).__name__} of variables, and training needs "
                "a single one. F.stack joins a list of variables into one.",
            )
        if not isinstance(result, Guard):
            constant.append(result)
            return np.float32(0), ()
        # Unequal weights, so that an error in one element's gradient cannot cancel another's.
        weights = (1 + np.arange(result.size) % 4).astype(np.float32).reshape(result.shape)
        return unguard((F.sum(result * weights), result))

    constant: list[Any] = []
    (_, result), gradients = engines.get().value_and_grad(scalar, floats, has_aux=True)
    parts = {GRADIENT + name: gradient for name, gradient in gradients.items()}
    return {RESULT: constant[0] if constant else result, **parts}
