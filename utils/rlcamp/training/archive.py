"""States in a zip file: JSON for the plain values, and NumPy's .npy for each array. No pickle."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rlcamp.training.state import State

MAX_GROWTH = 200  # how many times larger than the file its contents may be


@contextmanager
def writing(path: Path, durable: bool = True) -> Iterator[zipfile.ZipFile]:
    """Yield a new archive, which appears at `path` whole or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                yield archive
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def reading(path: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    if sum(entry.file_size for entry in archive.infolist()) > MAX_GROWTH * path.stat().st_size:
        archive.close()
        raise ValueError(f"it would unpack to over {MAX_GROWTH} times its size")
    return archive


def write_state(archive: zipfile.ZipFile, part: str, state: State) -> None:
    arrays = {name: x for name, x in state.items() if isinstance(x, np.ndarray)}
    plain = {name: x for name, x in state.items() if name not in arrays}
    archive.writestr(f"{part}.json", json.dumps({"arrays": list(arrays), "values": plain}))
    for number, array in enumerate(arrays.values()):
        with archive.open(f"{part}/{number}.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array(file, array, allow_pickle=False)


def read_state(archive: zipfile.ZipFile, part: str) -> State:
    index = json.loads(archive.read(f"{part}.json"))
    state: dict[str, Any] = index["values"]
    for number, name in enumerate(index["arrays"]):
        whole = io.BytesIO(archive.read(f"{part}/{number}.npy"))  # so its checksum is tested first
        state[name] = np.lib.format.read_array(whole, allow_pickle=False)
    return state
