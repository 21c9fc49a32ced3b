"""Hold a function's arguments to the same bounds as settings, such as `Count` and `Positive`."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, get_origin

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from rlcamp.errors import InputError
from rlcamp.training.settings import Count, Whole

Sizes = Annotated[tuple[Count, ...], Field(max_length=32)]
Seed = Annotated[Whole | np.random.Generator | np.random.SeedSequence | None, Field()]


def validated[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Raise an `InputError` for any argument that breaks the bounds in its `Annotated` type."""
    signature = inspect.signature(function)

    @cache
    def adapter(name: str) -> TypeAdapter[Any]:
        config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        return TypeAdapter(signature.parameters[name].annotation, config=config)

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if get_origin(signature.parameters[name].annotation) is Annotated:
                try:
                    bound.arguments[name] = adapter(name).validate_python(value)
                except ValidationError as error:
                    reason = error.errors()[0]["msg"].removeprefix("Value error, ")
                    raise InputError(f"{name} cannot be {value!r}. {reason}.") from None
        return function(*bound.args, **bound.kwargs)

    return checked
