"""The live curve reuses its axes, and still shows what a fresh drawing would."""

import io

import numpy as np
import pytest
from PIL import Image

from rlcamp.plots.bands import Band
from rlcamp.plots.live import _Curve

BAND = Band(np.array([0, 1000]), np.array([0, 400]), np.array([5, 450]), np.array([9, 500]), 10)


def history(returns):
    return [{"TotalNSamples": 100 * i, "AverageReturn": x} for i, x in enumerate(returns, 1)]


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.data)))


def test_within_the_band_the_axes_are_drawn_once_and_old_lines_leave_no_trace(monkeypatch):
    rows, curve, draws = history([20, 100, 90, 480]), _Curve("PPO", 1000, BAND), []
    draw = curve._canvas.draw
    monkeypatch.setattr(curve._canvas, "draw", lambda: draws.append(draw()))
    pictures = [curve.picture(rows[:count]) for count in range(5)]
    assert len(draws) == 1 and len({picture.data for picture in pictures}) == 5
    assert (pixels(pictures[-1]) == pixels(_Curve("PPO", 1000, BAND).picture(rows))).all()


@pytest.mark.parametrize("band", [None, BAND])
@pytest.mark.parametrize(
    "returns", [[np.nan, -900, -1500, -100], [0.001, 0.002, 0.99], [0, 0], [-200, -200], [5, 5000]]
)
def test_the_curve_is_always_in_view_and_large_enough_to_read(returns, band):
    curve = _Curve("PPO", 1000, band)
    for count in range(len(returns) + 1):
        picture = curve.picture(history(returns[:count]))
    shown = [*returns, *([0, 500] if band else [])]
    (bottom, top), low, high = curve._axes.get_ylim(), np.nanmin(shown), np.nanmax(shown)
    assert bottom <= low <= high <= top and (low == high or top - bottom <= 2 * (high - low))
    assert f"return {returns[-1]}" in picture.alt
