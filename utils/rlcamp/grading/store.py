"""What an output folder remembers between runs: the secret seed, its key, and each result."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rlcamp.course.files import write
from rlcamp.course.folder import Course
from rlcamp.course.recording import declared_labs, record_lab
from rlcamp.errors import InputError
from rlcamp.grading.sandbox.protection import PACKAGE

FORMAT = 1


def digest(files: Mapping[str, bytes]) -> str:
    listing = [(name, hashlib.sha256(files[name]).hexdigest()) for name in sorted(files)]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()[:32]


def new_secret() -> str:
    return json.dumps({"format": FORMAT, "seed": secrets.randbits(128)})


class Store:
    def __init__(self, out: Path) -> None:
        self.folder = out.resolve() / ".grading"
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Name a folder for --out.")
        ours = ("grades.csv", "gradebook.csv", "class.html", "feedback", "gradescope")
        if not self.folder.exists() and (held := [x for x in ours if (out / x).exists()]):
            raise InputError(f"{out} holds a {held[0]} that rlcamp did not write. Name another.")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def seed(self) -> int:
        path = self.folder / "secret.json"
        if not path.exists():
            write(path, new_secret())
        try:
            secret = json.loads(path.read_bytes())
            if secret["format"] != FORMAT:
                raise ValueError(
                    f"it has format {secret['format']}, and this rlcamp reads {FORMAT}"
                )
            return int(secret["seed"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} cannot be read: {error}. Delete it for a new seed."
            ) from error

    def fingerprint(self, course: Course) -> str:
        """Change with anything that can change a verdict: the seed, the solutions, the grader."""
        folders = [course.solutions, *(PACKAGE / x for x in ("course", "checking", "grading"))]
        paths = [(folder, path) for folder in folders for path in folder.rglob("*.py")]
        files = {str(path.relative_to(top.parent)): path.read_bytes() for top, path in paths}
        return digest(files | {"seed": str(self.seed()).encode()})

    def record_key(self, course: Course, labs: list[str], assigned: list[str]) -> Path:
        """Return the folder of the secret key for these labs, recording it if need be."""
        terms = [self.fingerprint(course), labs, assigned]
        folder = self.folder / "keys" / digest({"": json.dumps(terms).encode()})
        if missing := [lab for lab in labs if not (folder / f"{lab}.json").exists()]:
            for lab, declared in declared_labs(course, missing).items():
                key = record_lab(course, lab, declared, self.seed(), mistakes=lab in assigned)
                write(folder / f"{lab}.json", key.to_json())
        return folder

    def stage(self, name: str, files: Mapping[str, bytes]) -> Path:
        folder = self.folder / "waiting" / name
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            write(folder / path, content)
        return folder

    def clear_stage(self) -> None:
        shutil.rmtree(self.folder / "waiting", ignore_errors=True)

    def result(self, name: str) -> list[dict[str, Any]] | None:
        try:
            return json.loads((self.folder / "results" / f"{name}.json").read_bytes())
        except FileNotFoundError, ValueError:  # cut short by a power failure: grade it again
            return None

    def save(self, name: str, marks: list[dict[str, Any]]) -> None:
        write(self.folder / "results" / f"{name}.json", json.dumps(marks))

    def publish(self, files: Iterable[tuple[str, str]]) -> list[Path]:
        """Write the reports, and remove the last run's other ones. Return backups of any edits."""
        out, ledger, backups = self.folder.parent, self.folder / "written", []
        earlier = {path.name: path for path in ledger.glob("*")}

        def set_aside(path: Path, entry: Path) -> None:
            content = path.read_bytes() if path.is_file() else None
            known = entry.read_text("utf-8").split("\n")[1:] if entry.exists() else []
            if content is not None and (mark := digest({"": content})) not in known:
                backups.append(path.with_stem(f"{path.stem}-edited-{mark[:6]}"))
                path.replace(backups[-1])

        for name, text in files:
            entry = ledger / digest({name: b""})
            set_aside(out / name, entry)
            old = (out / name).read_bytes() if (out / name).is_file() else b""
            # Both versions are noted first, so that a kill in between looks like no edit.
            write(entry, "\n".join([name, digest({"": old}), digest({"": text.encode()})]))
            write(out / name, text)
            earlier.pop(entry.name, None)
        for entry in earlier.values():
            if not entry.name.startswith("."):
                stale = out / entry.read_text("utf-8").partition("\n")[0]
                set_aside(stale, entry)
                stale.unlink(missing_ok=True)
            entry.unlink()
        return backups
