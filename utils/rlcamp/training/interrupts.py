"""Let Ctrl-C land between updates, where an agent is whole."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 1.0  # seconds; after that, code that may never end is stopped wherever it is


@contextmanager
def held_back(patience: float = PATIENCE) -> Iterator[Callable[[], bool]]:
    """Yield a function that says whether Ctrl-C was pressed. It takes effect on leaving."""
    timers: list[threading.Timer] = []

    def hold(*_: object) -> None:
        if timers:
            raise KeyboardInterrupt
        timers.append(threading.Timer(patience, _thread.interrupt_main))
        timers[0].start()

    ours = threading.current_thread() is threading.main_thread()
    ours &= signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, hold)
    try:
        yield lambda: bool(timers)
    finally:
        for timer in timers:
            timer.cancel()
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if timers:
        raise KeyboardInterrupt
