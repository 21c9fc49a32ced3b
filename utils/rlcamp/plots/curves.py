"""Learning curves."""

from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlcamp.logs import Metrics
from rlcamp.plots.bands import Band, band_of, column
from rlcamp.plots.style import STYLE

History = Sequence[Metrics]


def label_axes(axes: Axes, key: str) -> None:
    axes.set_xlabel("environment steps")
    axes.set_ylabel({"AverageReturn": "return (mean of last 100 episodes)"}.get(key, key))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def draw_band(axes: Axes, band: Band, label: str, color: str | None = None) -> None:
    """Draw the median over a band from the lowest seed to the highest."""
    if band.seeds > 1:
        label += f" (median and range of {band.seeds} seeds)"
    (line,) = axes.plot(band.steps, band.median, color=color, label=label, linewidth=1.5)
    axes.fill_between(band.steps, band.low, band.high, color=line.get_color(), alpha=0.2, lw=0)


@mpl.rc_context(STYLE)
def plot_runs(runs: Mapping[str, Sequence[History] | Band], key: str = "AverageReturn") -> Figure:
    """Compare groups of runs: each label maps to one history per seed, or to a recorded band."""
    figure = Figure()
    axes = figure.subplots()
    for label, group in runs.items():
        draw_band(axes, group if isinstance(group, Band) else band_of(group, key), label)
    label_axes(axes, key)
    figure.legend(loc="outside upper left", fontsize=9)
    figure.set_figheight(3.2 + 0.2 * len(runs))
    return figure


@mpl.rc_context(STYLE)
def plot_metrics(runs: Mapping[str, History], keys: Sequence[str]) -> Figure:
    """Draw a panel for each metric in `keys`, with a line for each labelled run."""
    columns = 2 if len(keys) == 4 else min(len(keys), 3)
    rows = -(-len(keys) // columns)
    figure = Figure(figsize=(8.4, 0.4 + 2.3 * rows))
    for i, key in enumerate(keys):
        axes = figure.add_subplot(rows, columns, i + 1)
        for label, history in runs.items():
            steps, values = column(history, "TotalNSamples"), column(history, key)
            known = ~np.isnan(values)  # an evaluation is in only some of the rows
            axes.plot(steps[known], values[known], label=label, linewidth=1.5)
        label_axes(axes, key)
        axes.set_ylabel(key)
    if len(runs) > 1:
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper left", ncols=len(runs))
    return figure
