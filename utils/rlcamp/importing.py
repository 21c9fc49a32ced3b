"""Import large libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports(freeze: bool = False) -> Iterator[None]:
    """Pause the garbage collector, which would search the growing heap again and again.

    With `freeze`, it never searches what exists by the end. That is for a process of our own.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if freeze:
            gc.freeze()
        if collecting:
            gc.enable()
