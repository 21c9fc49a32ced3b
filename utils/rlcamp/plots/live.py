"""A learning curve that grows in the notebook while an agent trains."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import matplotlib as mpl
import numpy as np
from IPython.display import DisplayHandle
from matplotlib.figure import Figure

from rlcamp.logs import Metrics
from rlcamp.plots.bands import Band, column
from rlcamp.plots.curves import draw_band, label_axes
from rlcamp.plots.style import COLORS, STYLE, Picture

_STYLE = STYLE | {"figure.constrained_layout.use": False}  # it would double each redraw
_SHARE_OF_TIME = 0.1  # at most this much of a run goes on redrawing


@contextmanager
def live_curve(
    title: str, history: list[Metrics], total_steps: int, reference: Band | None = None
) -> Iterator[Callable[[], None]]:
    """Plot `history`, and yield a function to call whenever it has grown."""
    with mpl.rc_context(_STYLE):
        figure = Figure()
        axes = figure.add_axes((0.125, 0.14, 0.835, 0.68))
        if reference is not None:
            draw_band(axes, reference, "correct code", COLORS["grey"])
        (line,) = axes.plot([], [], color=COLORS["blue"], label="this run")
        label_axes(axes, "AverageReturn")
        axes.set_xlim(0, total_steps)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize=9, borderpad=0)
        heading = figure.text(0.125, 0.94, title, fontsize=11, parse_math=False)
    handle, due = DisplayHandle(), 0.0

    @mpl.rc_context(_STYLE)
    def picture(dpi: int) -> Picture:
        steps, returns = column(history, "TotalNSamples"), column(history, "AverageReturn")
        line.set_data(steps, returns)
        axes.relim()
        axes.autoscale_view(scalex=False)
        if history and np.isfinite(returns[-1]):
            heading.set_text(f"{title}: return {returns[-1]:.1f} after {steps[-1]:,.0f} steps")
        return Picture.of(figure, f"Learning curve of {heading.get_text()}.", dpi)

    def refresh() -> None:
        nonlocal due
        began = time.perf_counter()
        if began >= due:
            handle.update(picture(dpi=96))
            due = began + max(0.4, (time.perf_counter() - began) / _SHARE_OF_TIME)

    handle.display(picture(dpi=96))
    try:
        yield refresh
    finally:
        handle.update(picture(dpi=150))
