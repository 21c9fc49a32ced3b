"""Which exercises count, and for how much."""

import math
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcamp.course.keys import Key
from rlcamp.errors import InputError, unknown
from rlcamp.grading.tables import read_text

_FIELDS = ("title", "labs", "points")


@dataclass(frozen=True)
class Assignment:
    title: str
    points: dict[str, float]  # for each exercise, in the course's order

    @property
    def labs(self) -> list[str]:
        return list(dict.fromkeys(name.partition(".")[0] for name in self.points))

    @property
    def total(self) -> float:
        return sum(self.points.values())

    @classmethod
    def choose(cls, key: Key, file: Path | None = None, labs: str | None = None) -> Assignment:
        """Read a TOML file, or take the comma-separated `labs`, or else the whole course."""
        if file and labs:
            raise InputError("Give --labs or --assignment, not both: the file has its own labs.")
        if file is None:
            return cls._from({} if labs is None else {"labs": labs}, key)
        try:
            if not (data := tomllib.loads(read_text(file))):
                raise InputError('It is empty. It needs a line such as labs = ["gae"].')
            return cls._from(data, key)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{file} is not valid TOML: {error}") from error
        except InputError as error:
            raise InputError(f"In {file}: {error}") from error

    @classmethod
    def _from(cls, data: dict[str, Any], key: Key) -> Assignment:
        fields = {name.lower(): value for name, value in data.items()}
        for name in fields:
            if name not in _FIELDS:
                raise unknown("field", name, _FIELDS)
        if len(fields) < len(data):
            raise InputError("A field is given twice.")
        names = fields.get("labs", list(key.labs))
        if isinstance(names, str):
            names = names.replace(",", " ").split()
        if not names or not isinstance(names, list) or not all(isinstance(x, str) for x in names):
            raise InputError('labs must name at least one lab, as in labs = ["returns", "gae"].')
        chosen = {exercise.name for name in names for exercise in key.select(name)}
        points = {name: float(x.points) for name, x in key.exercises.items() if name in chosen}
        if not isinstance(given := fields.get("points", {}), dict):
            raise InputError('points must be a table, with lines such as "gae.td_errors" = 2.')
        seen = set()
        for name, value in _flattened(given):
            exercise = key.one(name).name
            if exercise not in points or exercise in seen:
                why = "twice" if exercise in seen else "but is not in labs"
                raise InputError(f"{exercise} is given points {why}.")
            if type(value) not in (int, float) or not 0 <= value < math.inf:
                raise InputError(f"The points of {name} must be a number from 0 up, not {value!r}.")
            points[exercise] = float(value)
            seen.add(exercise)
        return cls(str(fields.get("title", "rlcamp")), points)


def _flattened(table: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """In TOML, `gae.td_errors = 2` without quotes makes a table called gae."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{above}{name}.")
        else:
            yield above + name, value
