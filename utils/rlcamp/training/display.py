"""What a run shows while it trains."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from rlcamp.logs import Metrics

if TYPE_CHECKING:
    from rlcamp.plots import Band


def live_display(
    recipe: dict[str, Any], history: list[Metrics], reference: "Band | None"
) -> AbstractContextManager[Callable[[], None]]:
    """A curve in a notebook, and a table anywhere else."""
    view = f"{recipe['algorithm']} on {recipe['env']}", history, recipe["total_steps"]
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        from rlcamp.plots.bands import matching_reference
        from rlcamp.plots.live import live_curve

        return live_curve(*view, reference or matching_reference(recipe))
    from rlcamp.logs.terminal import terminal_progress

    return terminal_progress(*view)
