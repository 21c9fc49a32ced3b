"""A learning curve that grows in the notebook while an agent trains."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from IPython.display import DisplayHandle
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rlcamp.logs import Metrics
from rlcamp.logs.statistics import rounded_return
from rlcamp.plots.bands import Band, column
from rlcamp.plots.curves import draw_band, label_axes
from rlcamp.plots.style import COLORS, STYLE, Picture

_STYLE = STYLE | {"figure.constrained_layout.use": False}  # it would double each redraw
_SHARE_OF_TIME = 0.05  # at most this much of a run goes on redrawing
_SHORTEST_PAUSE = 0.25


class _Curve:
    """Draws the axes again only when their limits move: they cost far more than the line."""

    @mpl.rc_context(_STYLE)
    def __init__(self, title: str, total_steps: int, reference: Band | None) -> None:
        self._title, self._figure = title, Figure(dpi=144)
        self._canvas: Any = FigureCanvasAgg(self._figure)
        self._axes = axes = self._figure.add_axes((0.125, 0.14, 0.835, 0.68))
        if reference is not None:
            draw_band(axes, reference, "correct code", COLORS["grey"])
        (self._line,) = axes.plot([], [], color=COLORS["blue"], label="this run")
        label_axes(axes, "AverageReturn")
        axes.set_xlim(0, total_steps)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize=9, borderpad=0)
        self._heading = self._figure.text(0.125, 0.94, title, fontsize=11, parse_math=False)
        self._line.set_animated(True)
        self._heading.set_animated(True)
        self._without_line, self._backdrop = axes.dataLim.frozen(), None

    def picture(self, history: list[Metrics]) -> Picture:
        steps, returns = column(history, "TotalNSamples"), column(history, "AverageReturn")
        self._line.set_data(steps, returns)
        if history and np.isfinite(returns[-1]):
            now = f"return {rounded_return(returns[-1])} after {steps[-1]:,.0f} steps"
            self._heading.set_text(f"{self._title}: {now}")
        if self._move_limits(returns[np.isfinite(returns)]) or self._backdrop is None:
            with mpl.rc_context(_STYLE):
                self._canvas.draw()
            self._backdrop = self._canvas.copy_from_bbox(self._figure.bbox)
        self._canvas.restore_region(self._backdrop)
        self._figure.draw_artist(self._line)
        self._figure.draw_artist(self._heading)
        png = io.BytesIO()
        pixels = np.asarray(self._canvas.buffer_rgba())
        Image.fromarray(pixels).convert("RGB").save(png, "png", compress_level=1)
        alt = f"Learning curve of {self._heading.get_text()}."
        return Picture(png.getvalue(), alt, width=round(96 * self._figure.get_figwidth()))

    def _move_limits(self, returns: np.ndarray) -> bool:
        """Make room for the curve, unless it fits already and all that is drawn fills the axes."""
        if not len(returns):
            return False
        low = min(returns.min(), self._without_line.y0)
        high = max(returns.max(), self._without_line.y1)
        bottom, top = self._axes.get_ylim()
        if bottom <= low and high <= top and top - bottom <= 2 * (high - low):
            return False
        margin = 0.1 * (high - low) or 0.1 * abs(high) or 0.1
        return (bottom, top) != self._axes.set_ylim(low - margin, high + margin)


@contextmanager
def live_curve(
    title: str, history: list[Metrics], total_steps: int, reference: Band | None = None
) -> Iterator[Callable[[], None]]:
    """Plot `history`, and yield a function to call whenever it has grown."""
    curve, handle = _Curve(title, total_steps, reference), DisplayHandle()
    handle.display(curve.picture(history))
    due = time.perf_counter() + _SHORTEST_PAUSE

    def refresh() -> None:
        nonlocal due
        began = time.perf_counter()
        if began >= due:
            handle.update(curve.picture(history))
            due = began + max(_SHORTEST_PAUSE, (time.perf_counter() - began) / _SHARE_OF_TIME)

    try:
        yield refresh
    finally:
        handle.update(curve.picture(history))
