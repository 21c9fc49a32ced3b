"""The trusted side of the sandbox: lay out a scratch folder, watch the child, collect its reply."""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rlcamp.errors import RlcampError
from rlcamp.grading.sandbox import protection
from rlcamp.grading.sandbox.nursery import FAILED, MAX_FILE_BYTES

MAX_THREADS = 64 + 8 * (os.cpu_count() or 1)  # JAX starts a few pools
MAX_SCRATCH_FILES = 1000
MAX_SCRATCH_BYTES = 64 * 2**20

_KEPT_VARIABLES = ("OPENBLAS_", "SYSTEMROOT")
_FIXED_VARIABLES = {
    "PYTHONHASHSEED": "0",  # so that a regrade takes the same path through a set
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",  # each arena counts against the memory limit
    "MPLBACKEND": "agg",
    "JAX_PLATFORMS": "cpu",
}

# rlcamp is loaded from its own folder, so that the folder above it can stay hidden.
_BOOTSTRAP = """
import importlib.util as util, json, sys
config = json.loads(sys.argv[1])
sys.path += config["packages"]
spec = util.spec_from_file_location("rlcamp", config["rlcamp"])
sys.modules["rlcamp"] = module = util.module_from_spec(spec)
spec.loader.exec_module(module)
from rlcamp.grading.sandbox.nursery import serve
serve(config)
"""


@dataclass(frozen=True)
class Limits:
    seconds: float = 10.0  # for one call of a student's function
    megabytes: int = 4096


class Remains(NamedTuple):
    """What a child left behind. All of it is untrusted."""

    reply: bytes
    last_words: str
    stopped_for: str | None  # the limit that it passed, if the host ended it


class Sandbox:
    """Runs `task`, named as "module:function", on one request after another."""

    def __init__(self, kind: str, limits: Limits, task: str, preload: Sequence[str] = ()) -> None:
        self._config = {
            "protection": kind,
            "seconds": limits.seconds,
            "megabytes": limits.megabytes,
            "task": task,
            "preload": list(preload),
            "packages": protection.package_folders(),
            "rlcamp": str(protection.PACKAGE / "__init__.py"),
        }
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, request: Any, files: Mapping[str, bytes], deadline: float) -> Remains:
        """Serve `request` in a scratch folder that holds `files`, within `deadline` seconds."""
        process = self._process or self._start()
        work = self._root / "work"
        (self._root / "request").write_text(json.dumps(request), encoding="utf-8")
        for name, content in files.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_bytes(content)
        try:
            # Opened now: afterwards, these names may stand for anything.
            with (work / "reply").open("w+b") as reply, (work / "last-words").open("w+b") as words:
                assert process.stdin
                process.stdin.write(b"\n")
                stopped_for = self._watch(process, work, deadline)
                data, last_words = reply.read(MAX_FILE_BYTES), words.read(2**16)
            if FAILED in (self._root / "errors").read_bytes():
                raise self._failure()  # only a child that has run no student's code writes there
        except BaseException:
            self.close()
            raise
        if stopped_for or self._gone or not _emptied(work):
            self.close()
        return Remains(data, last_words.decode("ascii", "replace"), stopped_for)

    def close(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            if sys.platform != "win32" and process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
            with suppress(RecursionError):
                self._folder.cleanup()

    def _start(self) -> subprocess.Popen[bytes]:
        self._folder = tempfile.TemporaryDirectory(prefix="rlcamp-box-", ignore_cleanup_errors=True)
        self._root = Path(self._folder.name).resolve()
        work = self._root / "work"
        work.mkdir()
        config = self._config | {"root": str(self._root), "readable": protection.readable_paths()}
        command = [str(protection.PYTHON), "-S", "-s", "-P", "-B", "-c", _BOOTSTRAP]
        if config["protection"] == "bubblewrap":
            command = protection.bubblewrap_command(self._root) + command
        env = {name: x for name, x in os.environ.items() if name.startswith(_KEPT_VARIABLES)}
        env |= dict.fromkeys(["HOME", "TMPDIR", "MPLCONFIGDIR"], str(work)) | _FIXED_VARIABLES
        with (self._root / "errors").open("wb") as errors:
            self._process = process = subprocess.Popen(
                [*command, json.dumps(config)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=work,
                env=env,
                start_new_session=True,
            )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=_relay, args=(process, self._lines), daemon=True).start()
        self._gone = not self._lines.get()
        if self._gone:
            raise self._failure()
        return process

    def _failure(self) -> RlcampError:
        errors = (self._root / "errors").read_text(errors="replace")[-2000:]
        self.close()
        return RlcampError(f"The sandbox did not start, so nothing was graded in it.\n{errors}")

    def _watch(self, process: subprocess.Popen[bytes], work: Path, deadline: float) -> str | None:
        end = time.monotonic() + deadline
        while True:
            with suppress(queue.Empty):
                self._gone = not self._lines.get(timeout=0.02)
                return None
            if time.monotonic() > end:
                return "time"
            if _threads(process.pid) > MAX_THREADS:
                return "threads"
            if _overfull(work):
                return "files"


def _relay(process: subprocess.Popen[bytes], lines: queue.SimpleQueue[bytes]) -> None:
    assert process.stdout and process.stdin
    with process.stdout, process.stdin:
        for line in process.stdout:
            lines.put(line)
    lines.put(b"")


def _threads(pid: int | str) -> int:
    """Count the threads of a process and its descendants. The kernel's own limit spares root."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return len(os.listdir(f"/proc/{pid}/task")) + sum(map(_threads, children))
    except OSError:
        return 0


def _overfull(folder: Path) -> bool:
    waiting, files, size = [str(folder)], 0, 0
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    files, size = files + 1, size + entry.stat(follow_symlinks=False).st_size
                    if files > MAX_SCRATCH_FILES or size > MAX_SCRATCH_BYTES:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except FileNotFoundError:
            continue
        except OSError:  # a folder that is unreadable, or too deep to name, could hide anything
            return True
    return False


def _emptied(folder: Path) -> bool:
    try:
        for path in folder.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
    except OSError, RecursionError:
        return False
    return True
