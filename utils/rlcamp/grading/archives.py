"""List the files in a folder or a zip, nested zips included. Nothing is unpacked to disk."""

import io
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from rlcamp.errors import InputError

MAX_ENTRIES = 20_000  # for one student, and each of these too
MAX_UNPACKED_BYTES = 200 * 2**20
MAX_SOURCE_BYTES = 2**20
MAX_NESTING = 3

_JUNK = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".ipynb_checkpoints", "__pycache__"}
_JUNK |= {".git", ".venv", "venv", ".venv.lock", ".rlcamp", ".pytest_cache", ".ruff_cache"}
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)


class RefusedError(InputError):
    """One student's hand-in cannot be taken."""


class DamagedError(RefusedError):
    """A zip cannot be opened."""


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[Any]]
    is_folder: bool = False
    objection: str | None = None  # why it must not be read

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_zip(self) -> bool:
        return self.path.lower().endswith(".zip") and not self.is_folder

    def under(self, *parts: str, dropping: int = 0) -> Entry:
        return replace(self, parts=(*parts, *self.parts[dropping:]))

    def read(self, limit: int) -> bytes:
        if self.size > limit:
            raise RefusedError(f"{self.path} is larger than the limit of {limit // 2**20} MB")
        try:
            with self.open() as file:
                return file.read(self.size + 1)
        except _UNREADABLE as error:
            raise RefusedError(f"{self.path} cannot be read ({error})") from error


def _is_junk(name: str) -> bool:
    return name.lower() in _JUNK or name.startswith("._")


def _text(name: str) -> str:
    """macOS writes an accent as a character of its own; a file name may be no text at all."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def in_folder(folder: Path, leave_out: Path) -> Iterator[Entry]:
    waiting: list[tuple[Path, tuple[str, ...]]] = [(folder, ())]
    while waiting:
        here, above = waiting.pop()
        try:
            paths = [path for path in sorted(here.iterdir()) if not _is_junk(path.name)]
            modes = [path.lstat() for path in paths]
        except OSError as error:
            yield Entry(above, 0, io.BytesIO, True, f"cannot be read ({error.strerror})")
            continue
        for path, status in zip(paths, modes, strict=True):
            parts, is_folder = (*above, _text(path.name)), stat.S_ISDIR(status.st_mode)
            if is_folder and path.resolve() == leave_out.resolve():
                continue
            objection = None if is_folder or stat.S_ISREG(status.st_mode) else "is a link"
            yield Entry(parts, status.st_size, partial(path.open, "rb"), is_folder, objection)
            if is_folder:
                waiting.append((path, parts))


def in_zip(file: Path | IO[bytes], name: str) -> list[Entry]:
    try:
        try:
            archive = zipfile.ZipFile(file, metadata_encoding="utf-8")  # macOS does not flag it
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(file)
    except _UNREADABLE as error:
        raise DamagedError(f"{name} is not a readable zip ({error})") from error
    entries = []
    for info in archive.infolist():
        path = _text(info.filename).replace("\\", "/")
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        objection = None
        if ".." in parts or re.match("/|[A-Za-z]:/", path):
            objection = "leads out of its archive"
        elif not parts or any(map(_is_junk, parts)):
            continue
        elif stat.S_ISLNK(info.external_attr >> 16):
            objection = "is a link"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            objection = "is compressed by an unusual method, whose output cannot be limited"
        opener = partial(archive.open, info)
        entries.append(Entry(parts, info.file_size, opener, path.endswith("/"), objection))
    return entries


def unpacked(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """Return one student's files with each zip's in its place, and a line for each damaged zip."""
    files, damaged, count, size = [], [], 0, 0
    waiting = [(entry, 0) for entry in entries]
    for entry, depth in waiting:
        count, size = count + 1, size + entry.size
        if entry.objection:
            raise RefusedError(f"{entry.path} {entry.objection}")
        if count > MAX_ENTRIES or size > MAX_UNPACKED_BYTES:
            raise RefusedError(
                f"it is past the limits of {MAX_ENTRIES:,} files and "
                f"{MAX_UNPACKED_BYTES // 2**20} MB unpacked"
            )
        if entry.is_folder:
            continue
        if not entry.is_zip:
            files.append(entry)
            continue
        if depth == MAX_NESTING:
            raise RefusedError(f"{entry.path} is past the limit of {MAX_NESTING} nested zips")
        try:
            inside = in_zip(io.BytesIO(entry.read(MAX_UNPACKED_BYTES)), entry.path)
        except DamagedError as error:
            damaged.append(str(error))
        else:
            waiting += [(each.under(*entry.parts), depth + 1) for each in inside]
    return files, damaged
