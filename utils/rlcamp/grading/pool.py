"""Spread submissions over a few long-lived pytest processes."""

import json
import os
import queue
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlcamp.errors import RlcampError

if TYPE_CHECKING:
    from rlcamp.grading.marker import Job


def notebook_for(folder: Path, job: "Job", exercises: Sequence[str]) -> str:
    """A first cell that names the submission, and then one for each exercise."""
    opening = "from rlcamp.grading.marker import Marker\n\n"
    opening += f"marker = Marker({str(folder)!r}, **{asdict(job)!r})"
    sources = [opening, *(f"marker.mark({name!r})" for name in exercises)]
    blank: Any = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [blank | {"source": source} for source in sources]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


class _Pytest:
    def __init__(self, scratch: str) -> None:
        self._errors = Path(scratch, "errors")
        env = {name: x for name, x in os.environ.items() if not name.startswith("PYTEST_")}
        # IPYTHONDIR keeps the instructor's own start-up files and history out of it.
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "IPYTHONDIR": scratch}
        env |= {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1", "TMPDIR": scratch}
        with self._errors.open("wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "rlcamp.grading.pool_plugin", scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=scratch,
                env=env,
                text=True,
            )
        self._notebook = Path(scratch, "submission.ipynb")

    def run(self, notebook: str) -> list[dict[str, Any]]:
        assert self._process.stdin and self._process.stdout
        self._notebook.write_text(notebook, encoding="utf-8")
        with suppress(OSError):
            print(json.dumps(str(self._notebook)), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        reply = json.loads(line or "{}")
        if "marks" not in reply:
            trouble = reply.get("trouble") or self._errors.read_text(errors="replace")
            raise RlcampError(
                "The grader itself failed. The results so far are saved, and the same command "
                f"resumes.\n{trouble[-3000:]}"
            )
        return reply["marks"]

    def close(self) -> None:
        """End the process. Its kernel sees that and exits, and the sandbox with it."""
        self._process.kill()
        self._process.wait()


def run_notebooks(
    folders: Sequence[Path], job: "Job", exercises: Sequence[str], jobs: int
) -> Generator[tuple[Path, list[dict[str, Any]]]]:
    """Yield each submission's marks as they arrive."""
    idle: queue.SimpleQueue[_Pytest] = queue.SimpleQueue()

    def run(folder: Path) -> tuple[Path, list[dict[str, Any]]]:
        process = idle.get()
        try:
            return folder, process.run(notebook_for(folder, job, exercises))
        finally:
            idle.put(process)

    with ExitStack() as stack:
        threads = ThreadPoolExecutor(jobs)
        stack.callback(threads.shutdown, cancel_futures=True)
        for _ in range(min(jobs, len(folders))):
            scratch = tempfile.TemporaryDirectory(prefix="rlcamp-", ignore_cleanup_errors=True)
            process = _Pytest(stack.enter_context(scratch))
            stack.callback(process.close)
            idle.put(process)
        for future in as_completed(threads.submit(run, folder) for folder in folders):
            yield future.result()
