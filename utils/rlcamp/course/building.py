"""Bring labs/ up to date with solutions/, leaving a learner's work alone."""

from dataclasses import dataclass, field
from pathlib import Path

from rlcamp.course.files import LABS_INIT, holds, write
from rlcamp.course.folder import Course
from rlcamp.course.keys import LabKey, read_lab
from rlcamp.course.recording import declared_labs, record_lab, same_key
from rlcamp.errors import InputError


@dataclass
class BuildReport:
    outdated: list[Path] = field(default_factory=list)  # written, unless it was a dry run
    edited: list[Path] = field(default_factory=list)  # someone's work: never written


def build(course: Course, only: list[str] | None = None, dry_run: bool = False) -> BuildReport:
    report, changes = BuildReport(), {}
    labs = declared_labs(course, only)
    for name, lab in labs.items():
        key_path, lab_path = course.keys / f"{name}.json", course.labs / f"{name}.py"
        fresh, stored = record_lab(course, name, lab), _stored(key_path)
        if not holds(lab_path, fresh.stub):
            if not lab_path.exists() or (stored and holds(lab_path, stored.stub)):
                changes[lab_path] = fresh.stub
            else:
                report.edited.append(lab_path)
        if stored is None or not same_key(stored, fresh):
            changes[key_path] = fresh.to_json()
    if not (course.labs / "__init__.py").exists():
        changes[course.labs / "__init__.py"] = LABS_INIT
    orphans = [] if only else [path for path in course.keys.glob("*.json") if path.stem not in labs]
    report.outdated = [*changes, *orphans]
    if not dry_run:
        for path, text in changes.items():
            write(path, text)
        for path in orphans:
            path.unlink()
    return report


def _stored(path: Path) -> LabKey | None:
    try:
        return read_lab(path)
    except FileNotFoundError, InputError:
        return None
