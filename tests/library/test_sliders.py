import subprocess
import sys

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pytest
from IPython.core import display_functions

from rlcamp.errors import InputError
from rlcamp.plots import Slider, explore
from rlcamp.plots.sliders import Demo

WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture
def shown(monkeypatch):
    """Everything that is displayed or updated, in order."""
    outputs = []
    monkeypatch.delenv("RLCAMP_STILL", raising=False)
    for module in (display_functions, sys.modules["IPython.display"]):
        monkeypatch.setattr(module, "display", lambda data, **_: outputs.append(data))
    return outputs


@pytest.fixture
def line():
    def draw(slope):
        figure, axes = plt.subplots(figsize=(2, 1), layout="constrained")
        draw.calls.append((slope, axes))
        if slope < 0:
            raise ValueError("slope < 0")
        axes.plot([0, slope])
        return figure

    draw.calls = []
    return draw


def control(shown):
    state = {"panel": f"IPY_MODEL_{shown[0][WIDGET]['model_id']}"}
    return ipywidgets.widget_serialization["from_json"](state, None)["panel"].children[0]


def test_a_move_redraws_and_a_return_comes_from_the_cache(shown, line):
    explore(line, "A line.", slope=Slider("slope m", [1, 2, 3], 2))
    control(shown).index = 2
    control(shown).index = 1
    first, moved, back = shown[1:]
    assert [slope for slope, _ in line.calls] == [2, 3]
    assert 'alt="A line. Shown at slope m: 3."' in moved["text/html"]
    assert back == first


def test_an_error_takes_the_figures_place_until_the_next_move(shown, line):
    before = plt.get_fignums()
    explore(line, "A line.", slope=Slider("slope", [-1, 1], 1))
    control(shown).index = 0
    page = shown[-1]["text/html"]
    assert "ValueError: slope &lt; 0" in page and "test_sliders.py, line" in page
    assert "aspect-ratio:192/96" in page and "<img" not in page
    assert plt.get_fignums() == before
    control(shown).index = 1
    assert "<img" in shown[-1]["text/html"]


def test_an_error_in_the_first_draw_fails_the_cell(shown, line):
    with pytest.raises(ValueError, match="slope < 0"):
        explore(line, "A line.", slope=Slider("slope", [-1, 1]))
    with pytest.raises(InputError, match="return its Figure"):
        explore(lambda slope: None, "Nothing.", slope=Slider("slope", [1, 2]))
    assert not shown


def test_a_still_is_one_picture_with_its_values(shown, line, monkeypatch):
    monkeypatch.setenv("RLCAMP_STILL", "1")
    explore(line, "A line.", slope=Slider("slope", np.linspace(0, 1, 11), 0.3))
    (still,) = shown
    assert "<img" in still["text/html"] and "<em>slope: 0.3.</em>" in still["text/html"]


def test_the_axes_stay_put_when_their_labels_change(line):
    Demo(line, "A line.", {"slope": Slider("slope", [1, 50_000])}).picture((1,))
    first, second = (axes.get_position().bounds for _, axes in line.calls)
    assert second == pytest.approx(first)


@pytest.mark.parametrize(("values", "start"), [([1], 1), ([1, 1.0], 1), ([1, 2], 3)])
def test_a_slider_refuses_values_that_it_cannot_offer(values, start):
    with pytest.raises(InputError, match="'slope'"):
        Slider("slope", values, start)


def test_importing_plots_does_not_import_the_widgets():
    code = "import sys, rlcamp.plots; sys.exit('ipywidgets' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
