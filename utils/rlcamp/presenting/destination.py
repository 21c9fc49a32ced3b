"""The folder that an export goes to. It replaces or removes only what an export wrote."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from rlcamp.course.files import write
from rlcamp.errors import InputError

_MANIFEST = ".rlcamp-export.json"


def require_room(folder: Path, names: Iterable[str]) -> None:
    own, in_the_way = _own_files(folder), set()
    for name in names:
        path = folder / name
        if (path.exists() or path.is_symlink()) and name not in own:
            in_the_way.add(path)
        in_the_way |= {each for each in path.parents if each.is_file()}
    if in_the_way:
        raise InputError(
            f"The export would overwrite {', '.join(map(str, sorted(in_the_way)[:5]))}, which it "
            "did not write, or which has been edited since. Move that, or name another folder."
        )


def replace_export(folder: Path, files: dict[str, bytes]) -> None:
    """Write `files`, and remove what is left of an earlier export."""
    require_room(folder, files)
    own = _own_files(folder)
    # First, and with the old digests too, so that an interrupted export can be run again.
    digests = [*own.values(), *map(_digest, files.values())]
    write(folder / _MANIFEST, json.dumps(list(zip([*own, *files], digests, strict=True))))
    for name in own.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        if own.get(name) != _digest(content):
            write(folder / name, content)


def _own_files(folder: Path) -> dict[str, str]:
    manifest = folder / _MANIFEST
    try:
        listed = json.loads(manifest.read_bytes()) if manifest.exists() else []
        return {
            name: digest
            for name, digest in listed
            if (path := folder / name).is_file()
            and path.resolve().is_relative_to(folder.resolve())
            and _digest(path.read_bytes()) == digest
        }
    except (ValueError, TypeError) as error:
        raise InputError(f"{manifest} is damaged. Export to a new folder.") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
