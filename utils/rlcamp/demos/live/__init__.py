"""The demos with sliders. Each takes lab functions, and returns a `draw` for `plots.explore`."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

Draw = Callable[..., Figure]

EXACT_MARK: dict[str, Any] = {"marker": "x", "color": "black", "linestyle": "", "zorder": 4}


def panels(*widths: float) -> tuple[Figure, Any]:
    """Return a figure that fits a slide, and its axes side by side in these proportions."""
    figure = Figure(figsize=(9.4, 3.1), layout="constrained")
    return figure, figure.subplots(1, len(widths), width_ratios=widths)
