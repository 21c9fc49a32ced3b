"""Run lessons from top to bottom, several at once, each in a scratch copy of its own."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from rlcamp.course.copies import read_notebook
from rlcamp.course.folder import Course
from rlcamp.errors import RlcampError
from rlcamp.presenting.scratch import scratch_course

CELL_MINUTES = 20


def run_lessons(
    course: Course, paths: Sequence[Path], jobs: int, report: Callable[[str], None]
) -> dict[str, Any]:
    """Return the executed notebooks by name, or raise an error that names each one that failed."""
    stop, notebooks, failures = threading.Event(), {}, []
    with ThreadPoolExecutor(jobs) as pool:
        runs = {pool.submit(_run, course, path, stop): path for path in paths}
        try:
            for done, run in enumerate(as_completed(runs), 1):
                try:
                    notebooks[runs[run].stem] = run.result()
                except RlcampError as error:
                    failures.append(f"notebooks/{runs[run].name} {error}")
                outcome = "failed" if run.exception() else "ran"
                report(f"[{done}/{len(runs)}] {runs[run].stem} {outcome}")
        finally:  # after Ctrl-C, a lesson ends with the cell that it is in
            stop.set()
            pool.shutdown(cancel_futures=True)
    if failures:
        advice = "Nothing was written. Mend that, or choose other lessons with --lessons."
        raise RlcampError("\n\n".join([*sorted(failures), advice]))
    return dict(sorted(notebooks.items()))


def _run(course: Course, path: Path, stop: threading.Event) -> Any:
    notebook = nbformat.v4.to_notebook(read_notebook(path))
    begun: list[str] = []

    def note(cell: Any, **_: Any) -> None:
        if stop.is_set():
            raise RlcampError("was interrupted.")
        begun.append(cell.source)

    with scratch_course(course) as scratch:
        # With no folders to search, the kernel is this Python and not one that the user registered.
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        client = NotebookClient(
            notebook,
            manager,
            timeout=60 * CELL_MINUTES,
            startup_timeout=300,
            coalesce_streams=True,
            on_cell_execute=note,
        )
        env = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "RLCAMP_STILL": "1"}
        try:
            return client.execute(
                cwd=str(scratch.notebooks), env=env, stderr=subprocess.DEVNULL, cleanup_kc=True
            )
        except CellExecutionError as error:
            cause = re.sub(r"\x1b\[[\d;]*m", "", f"{error.ename}: {error.evalue}")
        except CellTimeoutError:
            cause = f"It was still running after {CELL_MINUTES} minutes."
        except DeadKernelError:
            cause = "The kernel died."
    code = "\n".join(f"    {line}" for line in begun[-1].splitlines()[:8])
    raise RlcampError(f"stopped in code cell {len(begun)}:\n{code}\n{cause[:1500]}")
