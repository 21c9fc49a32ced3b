"""Figures: one style, learning curves with bands, episodes as animations, and live demos."""

from rlcamp.plots.animation import animate
from rlcamp.plots.bands import Band, band_of, reference_band
from rlcamp.plots.curves import plot_metrics, plot_runs
from rlcamp.plots.sliders import Slider, explore
from rlcamp.plots.style import COLORS, Picture, show, use_style

__all__ = [
    "COLORS",
    "Band",
    "Picture",
    "Slider",
    "animate",
    "band_of",
    "explore",
    "plot_metrics",
    "plot_runs",
    "reference_band",
    "show",
    "use_style",
]
