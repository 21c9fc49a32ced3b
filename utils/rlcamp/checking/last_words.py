"""When a learner's code hangs or crashes, its process ends. This finds out where it was."""

import faulthandler
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from rlcamp.errors import users_line

if TYPE_CHECKING:
    from rlcamp.checking.attempt import Watch

# The limit's factor for a lab's imports, and on JAX, which compiles each new operation.
PATIENCE = 3
_GRACE = 0.2  # seconds between the alarm and the watchdog

real_exit = os._exit


def arm(file: IO[str], seconds: float) -> "Watch":
    """In the process that runs the code: write its stack to `file` at a crash or `os._exit`.

    Returns a guard that does the same, and ends the process, when the code inside it is too slow.
    An alarm does that between two instructions, when the stack holds still. Behind it stands a
    watchdog thread, which reaches into loops written in C, but can misread a stack that moves.
    """

    def traced_exit(status: int) -> None:
        faulthandler.dump_traceback(file, all_threads=False)
        real_exit(status)

    def time_is_up(*_: object) -> None:
        os.write(file.fileno(), b"Timeout\n")
        traced_exit(1)

    def set_alarm(delay: float) -> None:
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, time_is_up)
            signal.setitimer(signal.ITIMER_REAL, delay)

    @contextmanager
    def watch(stage: str) -> Iterator[None]:
        limit = seconds * (PATIENCE if stage == "import" or "jax" in sys.modules else 1)
        faulthandler.dump_traceback_later(limit + _GRACE, exit=True, file=file)
        set_alarm(limit)
        try:
            yield
        finally:
            set_alarm(0)
            faulthandler.cancel_dump_traceback_later()

    faulthandler.enable(file, all_threads=False)
    os._exit = traced_exit  # type: ignore[assignment]
    return watch


def stack(report: str, read_line: Callable[[str, int], str]) -> list[traceback.FrameSummary]:
    """Return the frames in the last words of a process, outermost first."""
    frames = []
    for escaped, number, function in re.findall(r'File "(.*)", line (\d{1,9}) in (.*)', report):
        file = _unescaped(escaped)
        line = read_line(file, int(number))
        frames.append(traceback.FrameSummary(file, int(number), function, line=line))
    return frames[::-1]


def post_mortem(
    report: str, frames: list[traceback.FrameSummary], lab: str, limit: str
) -> dict[str, Any]:
    """Return the attempt that the process did not live to report. `limit` describes its time."""
    text = "The code ended Python itself, by a crash or a call such as os._exit()."
    if report.startswith("Timeout"):
        text = (
            "The code was still running when its time was up, and was stopped. Is there a "
            f"loop that never ends? ({limit})"
        )
    place = users_line(frames) or f"labs/{lab}.py"
    called = [f"{Path(frame.filename).stem}.{frame.name}" for frame in frames]
    fault = {"status": "error", "mistake": None, "text": text, "place": place}
    return {"fault": fault, "called": called, "fatal": True}


def _unescaped(filename: str) -> str:
    """The fault handler writes ASCII only: undo its escapes, as in a home folder with an accent."""
    escape = r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})"
    return re.sub(escape, lambda match: chr(int(match[1][1:], 16)), filename)
