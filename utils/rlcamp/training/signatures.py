"""Refuse a user's function that could not be called, before training depends on it."""

import inspect
from collections.abc import Callable
from typing import Any

from rlcamp.errors import InputError


def require_call(function: Callable[..., Any], rule: str, /, *args: Any, **kwargs: Any) -> None:
    """Raise an `InputError` that states `rule`, unless `function` takes these arguments."""
    try:
        # A decorator may supply arguments of its own, so it is the outermost one that counts.
        signature = inspect.signature(function, follow_wrapped=False)
    except TypeError, ValueError:  # some built-in functions do not say
        return
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise InputError(f"{rule}, but this one takes {signature}: {error}.") from None
