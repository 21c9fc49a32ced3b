"""`--set KEY=VALUE`."""

import ast
import json
from typing import Any

from rlcamp.errors import InputError


def read_assignments(assignments: list[str], flags: dict[str, Any]) -> dict[str, Any]:
    """A value is JSON or a Python literal, or else plain text. `flags` are the other options."""
    from rlcamp.training.config import setting_name

    settings = {name: value for name, value in flags.items() if value is not None}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not name:
            raise InputError(f"--set takes KEY=VALUE, as in discount=0.9, not {assignment!r}.")
        if len(text) > 1000:
            raise InputError(f"The value for {name} is longer than 1,000 characters.")
        name = setting_name(name)
        value: Any = text
        for parse in (json.loads, ast.literal_eval):
            try:
                value = None if text.lower() == "none" else parse(text)
                break
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                continue
        if settings.setdefault(name, value) != value and flags.get(name) is not None:
            raise InputError(f"{name} is given twice: as {settings[name]!r} and as {value!r}.")
        settings[name] = value
    return settings
