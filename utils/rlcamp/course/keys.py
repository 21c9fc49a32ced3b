"""Answer keys: all that a check needs, with the outputs of the solutions and none of their code."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from rlcamp.course.observe import Interface
from rlcamp.errors import InputError, unknown

FORMAT = 1

Parts = dict[str, Any]  # encoded outputs, by name


@dataclass(frozen=True)
class CaseKey:
    note: str
    edge: bool
    inputs: Any
    expected: Parts


@dataclass(frozen=True)
class VariantKey:
    name: str
    why: str
    outputs: list[Parts | None]  # for each case; None where it was large, or the variant raised


@dataclass(frozen=True)
class ExerciseKey:
    lab: str
    function: str
    lesson: int
    points: int
    needs: list[str]
    hints: list[str]
    interface: Interface
    cases: list[CaseKey]  # ordinary ones first, each kind from small to large
    variants: list[VariantKey]

    @property
    def name(self) -> str:
        return f"{self.lab}.{self.function}"


@dataclass(frozen=True)
class LabKey:
    name: str
    lesson: int
    position: int
    algorithm: str | None
    stub: str
    exercises: list[ExerciseKey]

    def to_json(self) -> str:
        """One exercise to a line, so that a change to one shows as such in a diff."""
        head = {"format": FORMAT, **asdict(self)}
        lines = [json.dumps(exercise, separators=(",", ":")) for exercise in head.pop("exercises")]
        return json.dumps(head)[:-1] + ', "exercises": [\n' + ",\n".join(lines) + "\n]}\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> LabKey:
        data = json.loads(text)
        if (version := data.pop("format")) != FORMAT:
            raise ValueError(f"it has format {version}, and this rlcamp reads format {FORMAT}")
        for exercise in data["exercises"]:
            exercise["interface"] = Interface(**exercise["interface"])
            exercise["cases"] = [CaseKey(**case) for case in exercise["cases"]]
            exercise["variants"] = [VariantKey(**variant) for variant in exercise["variants"]]
        return cls(**data | {"exercises": [ExerciseKey(**each) for each in data["exercises"]]})


class Key:
    """The keys of a whole course, in the order that it is taught."""

    def __init__(self, labs: list[LabKey]) -> None:
        self.labs = {lab.name: lab for lab in sorted(labs, key=lambda x: (x.lesson, x.position))}
        self.exercises = {each.name: each for lab in self.labs.values() for each in lab.exercises}

    @classmethod
    def read(cls, folder: Path) -> Key:
        paths = [path for path in folder.glob("*.json") if path.stem.isidentifier()]
        if not paths:
            raise InputError(f"{folder} holds no answer key. An instructor runs `rlcamp build`.")
        return cls([read_lab(path) for path in paths])

    def lab_called(self, name: str) -> LabKey | None:
        return self.labs.get(_tidy(name))

    def select(self, name: str | None) -> list[ExerciseKey]:
        """Return the exercises meant by `lab`, `lab.function` or `function`; with None, all."""
        if name is None:
            return list(self.exercises.values())
        if lab := self.lab_called(name):
            return lab.exercises
        found = [x for x in self.exercises.values() if _tidy(name) in (x.name, x.function)]
        if not found:
            raise unknown("lab or exercise", name, [*self.labs, *self.exercises])
        return found

    def labs_used_by(self, labs: Iterable[str]) -> list[str]:
        """Return these labs and all that their stubs import, in the course's order."""
        used = list(labs)
        for name in used:
            imported = re.findall(r"^from \.(\w+) import", self.labs[name].stub, re.MULTILINE)
            used += [each for each in imported if each not in used]
        return [name for name in self.labs if name in used]

    def one(self, name: str) -> ExerciseKey:
        found = self.select(name)
        if len(found) > 1:
            choices = ", ".join(exercise.name for exercise in found)
            raise InputError(f"{name!r} has several exercises. Name one of: {choices}.")
        return found[0]


def _tidy(name: str) -> str:
    """Accept a name as people type it: `GAE`, `labs/gae.py`, `labs.gae.td_errors`."""
    name = name.strip().lower().replace("\\", "/").removeprefix("./").removesuffix(".py")
    return name.removeprefix("labs/").removeprefix("labs.")


def read_algorithm(folder: Path, name: str) -> LabKey:
    """Return the key of the lab with this algorithm, without the time and memory of all others."""
    for path in folder.glob("*.json"):
        if path.stem == _tidy(name) and (lab := read_lab(path)).algorithm:
            return lab
    labs = Key.read(folder).labs.values()
    raise unknown("algorithm", name, [lab.name for lab in labs if lab.algorithm])


def read_lab(path: Path) -> LabKey:
    status = path.stat()
    return _read_lab(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def _read_lab(path: Path, *_version: int) -> LabKey:
    try:
        return LabKey.from_json(path.read_bytes())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"The answer key {path} cannot be read: {error}. Copy it again from the course."
        ) from error
